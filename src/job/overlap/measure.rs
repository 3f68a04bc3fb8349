//! One instance's posterior, by enumeration or by sampling.

use super::engine::Engine;
use super::observables::{Replicas, matrix_axes, suffix};
use super::stored::block_axes;
use crate::bayes::moments::{Moments, Probe};
use crate::gibbs::enumeration::Enumeration;
use crate::gibbs::mcmc::mixing::Mixing;
use crate::gibbs::mcmc::{self, Chain, Schedule};
use crate::model::gibbs::kernels::gram;
use crate::model::gibbs::posterior::Posterior;
use crate::model::instance::Instance;
use crate::model::planted::Model;
use crate::model::side::SideData;
use crate::operator::vector::dot;
use crate::record::{Axis, Record};
use crate::runner::context::Context;
use crate::store::sample::Sample;
use std::ops::Range;

/// Without `--sweeps`, chains that have not mixed are run again this many times as long.
const LENGTHENINGS: [usize; 2] = [4, 16];

/// What an engine finds in one posterior.
struct Findings {
    /// Per studied block, the independent estimates of its moments.
    estimates: Vec<Vec<Moments>>,
    draws: Vec<Vec<f64>>,
    /// With its standard error.
    log_partition: (f64, f64),
    mixing: Option<Mixing>,
}

/// How the posterior of each instance is measured.
pub struct Measurement {
    pub engine: Engine,
    /// The model that the posterior assumes.
    pub student: Model,
    /// Whether that is the model of the data.
    pub matched: bool,
    pub subset: Vec<usize>,
    pub draws: usize,
    pub keep_mean: bool,
}

/// One instance, with what both engines need of it.
struct Case<'a> {
    instance: &'a Instance,
    context: &'a Context<'a>,
    posterior: Posterior<'a>,
    /// The signal as a state of the posterior, if it is known.
    planted: Option<Vec<Vec<f64>>>,
    /// Each studied block's probe, and its place among the observed variables.
    probes: Vec<(Probe<'a>, Range<usize>)>,
}

/// ‖Q‖² and the entries of Q for each block, with `landmark` in place of the signal if there is one.
fn overlaps(probes: &[(Probe, Range<usize>)], draw: &[f64], landmark: Option<&[f64]>) -> Vec<f64> {
    let of_block = |(probe, span): &(Probe, Range<usize>)| {
        let overlap = probe.overlap(landmark.map_or(probe.signal, |all| &all[span.clone()]), &draw[span.clone()]);
        [dot(&overlap, &overlap)].into_iter().chain(overlap)
    };
    probes.iter().flat_map(of_block).collect()
}

impl Case<'_> {
    /// Collective.
    fn run_chains(&self, posterior: &Posterior, schedule: &Schedule, lengthen: bool) -> (Vec<Chain>, Mixing) {
        let Context { key, comm, .. } = *self.context;
        let attempt = |factor: usize| {
            let schedule = Schedule { sweeps: schedule.sweeps * factor, ..*schedule };
            let chains = mcmc::run(posterior, &schedule, self.planted.as_deref(), key, comm);
            // Without a signal, the overlap with any one configuration shows the slow modes.
            let (landmark, probes) = (chains[0].draws().next_back().filter(|_| self.planted.is_none()), &self.probes);
            let mixing = Mixing::of(&chains, &schedule, comm, |draw| overlaps(probes, draw, landmark));
            (chains, mixing)
        };
        let longer = |last: (_, Mixing), factor| if last.1.mixed || !lengthen { last } else { attempt(factor) };
        LENGTHENINGS.into_iter().fold(attempt(1), longer)
    }

    /// Σ Tr(λXᵀX)/2 over the studied blocks.
    fn side_energy(&self) -> f64 {
        let of_block = |((probe, _), side): (&(Probe, _), &SideData)| {
            gram(probe.signal, probe.signal, probe.rank).iter().zip(&side.lambda).map(|(a, b)| a * b).sum::<f64>()
        };
        self.probes.iter().zip(&self.instance.sides).map(of_block).sum::<f64>() / 2.0
    }
}

impl Measurement {
    fn enumerate(&self, case: &Case) -> Findings {
        let Context { key, comm, .. } = *case.context;
        let sum = Enumeration::new(&case.posterior, comm);
        let moments = |((probe, _), block): (&(Probe, _), usize)| match case.posterior.group_of(block) {
            Some(group) => vec![Moments::from_marginals(probe, &sum, group)],
            None => vec![Moments::from_states(probe, &sum, comm)],
        };
        let estimates = case.probes.iter().zip(self.student.studied()).map(moments).collect();
        Findings { estimates, draws: sum.draws(key, self.draws), log_partition: (sum.log_partition, 0.0), mixing: None }
    }

    fn sample(&self, case: &Case, schedule: &Schedule, lengthen: bool) -> Findings {
        let (chains, mixing) = case.run_chains(&case.posterior, schedule, lengthen);
        let draws_of = |chain: usize| chains[chain % chains.len()].draws();
        let estimate = |(probe, span): &(Probe, Range<usize>)| {
            let block = |chain| draws_of(chain).map(|draw| &draw[span.clone()]);
            let moments = |chain| Moments::sampled(probe, block(chain).zip(block(chain + 1)));
            mcmc::for_each_chain(chains.len(), case.context.comm, moments)
        };
        let spread_out =
            (0..self.draws).filter_map(|index| draws_of(index).nth(index * draws_of(0).len() / self.draws));
        Findings {
            estimates: case.probes.iter().map(estimate).collect(),
            draws: spread_out.map(<[f64]>::to_vec).collect(),
            log_partition: mcmc::log_partition(&chains),
            mixing: Some(mixing),
        }
    }

    /// ln Z at λ = 0. If the chains for it have not mixed, theirs are the diagnostics to keep.
    fn unperturbed(&self, case: &Case, found: &mut Findings) -> f64 {
        if case.instance.sides.iter().flat_map(|side| &side.lambda).all(|&entry| entry == 0.0) {
            return found.log_partition.0;
        }
        match &self.engine {
            Engine::Exact(_) => {
                Enumeration::new(&case.posterior.without_side_channel(), case.context.comm).log_partition
            }
            Engine::Mcmc { free_energy: false, .. } => f64::NAN,
            Engine::Mcmc { schedule, lengthen, .. } => {
                let (chains, mixing) = case.run_chains(&case.posterior.without_side_channel(), schedule, *lengthen);
                found.mixing = found.mixing.filter(|_| mixing.mixed).or(Some(mixing));
                mcmc::log_partition(&chains).0
            }
        }
    }

    fn put_free_energy(&self, record: &mut Record, case: &Case, found: &mut Findings) {
        let ((log_partition, error), n) = (found.log_partition, case.instance.n as f64);
        let planted = case.planted.as_ref().filter(|_| self.matched);
        let signal_energy = planted.map_or(f64::NAN, |state| case.posterior.observed_energy(state));
        for (name, description, value) in [
            ("log_partition", "ln Z", log_partition),
            ("free_energy", "F = −(ln Z)/n", -log_partition / n),
            ("mutual_information", "F − H(X)/n", -(log_partition + signal_energy) / n),
            ("free_energy_shift", "F(0) − F(λ)", (log_partition - self.unperturbed(case, found)) / n),
            ("side_energy", "Tr(λXᵀX)/2n", case.side_energy() / n),
        ] {
            record.put_scalar(&format!("posterior/{name}"), description, value);
        }
        if let Some(mixing) = found.mixing {
            mixing.put(record, "mixing");
            record.put_scalar("mixing/free_energy_error", "standard error of F, from the chains", error / n);
        }
    }

    /// The arrays of the studied block of this index.
    fn put_block(&self, record: &mut Record, case: &Case, found: &Findings, index: usize) {
        let ((probe, span), suffix) = (&case.probes[index], suffix(index));
        let replicas = Replicas { probe, estimates: &found.estimates[index] };
        replicas.put(record, &suffix, &self.subset);
        let (axes, lambda) = (matrix_axes(probe.rank), &case.instance.sides[index].lambda);
        record.put(&format!("posterior/lambda{suffix}"), "λ", &axes, lambda.iter().copied().collect());
        if self.draws > 0 {
            let axes = [&[Axis::counting("draw", self.draws)], &axes[..]].concat();
            let overlaps = found.draws.iter().flat_map(|draw| probe.overlap(probe.signal, &draw[span.clone()]));
            record.put(&format!("draws/overlap{suffix}"), "Q of a posterior draw", &axes, overlaps.collect());
        }
        if self.keep_mean {
            let axes = block_axes(&self.student, case.instance.n, self.student.studied().start + index);
            record.put(&format!("estimate/mean{suffix}"), "the posterior mean ⟨x⟩", &axes, replicas.mean());
        }
    }

    /// Collective.
    pub fn measure(&self, instance: &Instance, context: &Context) -> Sample {
        let unknown = |rows: usize| vec![f64::NAN; rows * self.student.rank()];
        let signal =
            instance.signal.clone().unwrap_or_else(|| self.student.rows(instance.n).into_iter().map(unknown).collect());
        let studied = signal[self.student.studied()].iter().zip(&instance.sides);
        let probes = studied.scan(0, |end, (x, side)| {
            *end += x.len();
            Some((Probe::new(x, side), *end - x.len()..*end))
        });
        let posterior = Posterior::new(&self.student, instance);
        let planted = instance.signal.as_ref().map(|signal| posterior.state_of(signal));
        let case = Case { instance, context, posterior, planted, probes: probes.collect() };
        let mut found = match &self.engine {
            Engine::Exact(_) => self.enumerate(&case),
            Engine::Mcmc { schedule, lengthen, .. } => self.sample(&case, schedule, *lengthen),
        };
        if found.log_partition.0 == f64::NEG_INFINITY {
            return Sample { failure: Some("no state of the prior gives these labels".into()), ..Sample::default() };
        }
        let mut record = Record::default();
        (0..case.probes.len()).for_each(|index| self.put_block(&mut record, &case, &found, index));
        self.put_free_energy(&mut record, &case, &mut found);
        Sample { record, failure: None }
    }
}
