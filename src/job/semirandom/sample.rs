//! The steps that every sample of `tap`, `amp` and `local-law` goes through.

use super::matrices::{Matrices, MatrixPlan};
use super::quantities::{CHECKS, COUPLING, ENTRY_HISTOGRAM};
use crate::checkpoint::{Checkpoint, Halt, StateWriter};
use crate::ensemble::{CentredResolvent, Coupling, Ensemble, MissingResolvent, ResolventMoments};
use crate::local_law::{EntryHistogram, LocalLaw};
use crate::operator::{Failure, Outcome, Sites};
use crate::quantity::Record;
use crate::runner::Context;
use crate::store::Sample;

/// The part of a checkpoint that holds the finished local-law check, or why it failed.
const LOCAL_LAW: &str = "local-law check";

/// One sample's J and M.
pub struct Drawn<'a> {
    pub coupling: &'a dyn Coupling,
    pub resolvent: &'a dyn CentredResolvent,
    /// Of one product with M.
    pub product_flops: f64,
    /// What is saved through it includes M and the finished check.
    pub checkpoint: Checkpoint<'a>,
}

impl MatrixPlan {
    /// Draws the J that `context` names, forms M, checks the local law, and lets the job `run`. Collective.
    pub fn sample(
        &self,
        context: &Context,
        matrices: &Matrices,
        run: impl FnOnce(&Drawn, &mut Record) -> Outcome<()>,
    ) -> Sample {
        let mut record = Record::default();
        let outcome = self.fill(&mut record, context, matrices, run);
        Sample { record, failure: outcome.err().map(|failure| failure.0) }
    }

    fn fill(
        &self,
        record: &mut Record,
        context: &Context,
        Matrices { ensemble, moments, needs_resolvent }: &Matrices,
        run: impl FnOnce(&Drawn, &mut Record) -> Outcome<()>,
    ) -> Outcome<()> {
        let (sites, checkpoint) = (Sites::new(self.n, context.comm), context.checkpoint);
        let cost = ensemble.cost(context.comm.size(), self.demand);
        let missing = MissingResolvent::restore(sites, checkpoint)?;
        let coupling = &*context.phase("generate", cost.draw_flops, || {
            let coupling = ensemble.draw(sites, context.key, self.demand);
            if missing.is_none() { coupling.form(checkpoint) } else { Ok(()) }.map(|()| coupling)
        })?;
        let resolvent = context.phase("resolvent", cost.resolvent_flops, || {
            let formed = match missing {
                Some(missing) => Err(missing.cause),
                None if moments.variance.is_finite() => coupling.resolvent(*moments, checkpoint),
                None => Err(Failure::on_edge()),
            };
            formed.unwrap_or_else(|cause| Box::new(MissingResolvent { sites, cause }))
        });
        checkpoint.check()?;
        let mut histogram = self.counts_entries.then(EntryHistogram::default);
        let mut check = || {
            let measure =
                || check_local_law(&*resolvent, *moments, self.checked_columns, histogram.as_mut(), checkpoint);
            self.demand.local_law.then(|| context.phase("local_law", cost.square_flops, measure)).transpose()
        };
        // The check comes first, so that the iterates need no place in its checkpoints; but it must not
        // change which matrix a seed gives.
        let checks_last = ensemble.is_drawn_by_its_products();
        let early_law = if checks_last { None } else { check()? };
        let save_finished = |state: &mut StateWriter| {
            resolvent.save(state);
            early_law.iter().for_each(|law| state.value(LOCAL_LAW, law));
        };
        let mut outcome = checkpoint.holding(&save_finished, |checkpoint| {
            run(&Drawn { coupling, resolvent: &*resolvent, product_flops: cost.product_flops, checkpoint }, record)
        });
        checkpoint.check()?;
        match if checks_last { check()? } else { early_law } {
            Some(Ok(law)) => {
                record.merge(CHECKS.record(&law));
                record.store(&ENTRY_HISTOGRAM, &histogram.map(|own| own.summed(context.comm).density()));
            }
            Some(Err(failure)) if *needs_resolvent => outcome = outcome.and(Err(failure)),
            _ => {}
        }
        drop(resolvent);
        outcome.and(self.save_matrix(context, coupling))
    }

    /// As [`Self::sample`], for a job that needs J alone. Collective.
    pub fn sample_without_resolvent(
        &self,
        context: &Context,
        ensemble: &dyn Ensemble,
        run: impl FnOnce(&dyn Coupling, &mut Record) -> Outcome<()>,
    ) -> Sample {
        let (sites, mut record) = (Sites::new(self.n, context.comm), Record::default());
        let coupling = &*context.phase("generate", 0.0, || ensemble.draw(sites, context.key, self.demand));
        let outcome = run(coupling, &mut record);
        let saved = context.checkpoint.check().map_or(Ok(()), |()| self.save_matrix(context, coupling));
        Sample { record, failure: outcome.and(saved).err().map(|failure| failure.0) }
    }

    /// It must come last, because it draws the rest of a lazy Haar matrix. Collective.
    fn save_matrix(&self, context: &Context, coupling: &dyn Coupling) -> Outcome<()> {
        if !self.settings.save_matrix {
            return Ok(());
        }
        let first_site = coupling.sites().own().start;
        let mut write = |row: usize, values: &[f64]| context.sink.write(&COUPLING.path, row, first_site, values);
        context.phase("save_matrix", 0.0, || coupling.visit_rows(&mut write))
    }
}

/// The check of an earlier launch, or a new one. Collective.
fn check_local_law(
    resolvent: &dyn CentredResolvent,
    moments: ResolventMoments,
    columns: usize,
    histogram: Option<&mut EntryHistogram>,
    checkpoint: Checkpoint,
) -> Result<Outcome<LocalLaw>, Halt> {
    if let Some(law) = checkpoint.restore(LOCAL_LAW, |state| state.value(LOCAL_LAW))? {
        return Ok(law);
    }
    let measure = |checkpoint: Checkpoint| LocalLaw::measure(resolvent, moments, columns, histogram, checkpoint);
    let law = checkpoint.holding(&|state| resolvent.save(state), measure);
    resolvent.forget_earlier_solves();
    checkpoint.check().map(|()| law)
}
