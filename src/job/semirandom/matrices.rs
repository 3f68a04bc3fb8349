//! A job's matrices: their checks, their cost and their theory.

use super::matrix_file::{DiagonalUse, OwnShare};
use super::matrix_settings::MatrixSettings;
use super::quantities::*;
use crate::ensemble::structure::Variances;
use crate::ensemble::user::{Header, UserMatrix};
use crate::ensemble::{
    Demand, Ensemble, EnsembleAndLaw, EntryLaw, Family, LawCost, MatrixCost, SpectralLaw, Spike, Spiked,
};
use crate::ensemble::{Parameter, Parameters, Patterns, ResolventMethod, ResolventMoments, ResolventPoints};
use crate::error::{Collective, Result, require};
use crate::input::MatrixFile;
use crate::local_law::Deviations;
use crate::memory_free::iteration::STEP_FLOPS_PER_SITE;
use crate::operator::Blocks;
use crate::operator::dense::Precision;
use crate::parallel::Comm;
use crate::quantity::Record;
use crate::runner::{Cost, MemorySaving, Phase, Sampling};
use crate::setting::Choice;
use crate::store::{Remarks, Streamed};
use std::rc::Rc;

const LARGEST_N: usize = 1 << 48;
/// A dense phase takes a time in proportion to N²(N + this), as its panels and new pages cost O(N²).
/// `benches/long.py plans` checks it against runs at N = 8192.
const PANEL_ROWS: f64 = 1000.0;
/// The part of that which stays on one thread: the pivots, and making the lists of tiles.
const SERIAL_ROWS: f64 = 40.0;

/// The matrices of a checked job, before anything large is read.
pub struct MatrixPlan {
    pub(super) settings: MatrixSettings,
    pub n: usize,
    /// Whether N is known: `--theory-only` can do without it.
    pub is_sized: bool,
    /// The job's, with what the checks and `--save-matrix` add to it.
    pub demand: Demand,
    /// The columns of M that the local-law check sees.
    pub(super) checked_columns: usize,
    /// Whether that check also makes a histogram of their entries.
    pub counts_entries: bool,
    /// Whether the job finds a spectral law where the ensemble has no limiting one.
    pub needs_law: bool,
    /// Of sites that behave alike.
    pub classes: usize,
    seed: u64,
    source: Source,
    /// On the files of a spectrum, a profile or a population.
    remarks: Remarks,
}

/// J without its spike.
enum Source {
    Named { ensemble: Rc<dyn Ensemble>, with_rademacher_entries: Box<dyn Ensemble> },
    File { file: Box<MatrixFile>, header: Header },
}

/// A job's matrix, with what its files have shown.
pub struct Loaded {
    pub ensemble: Rc<dyn Ensemble>,
    /// The diagonal of the user's matrix, if that is the field.
    pub field: Option<Vec<f64>>,
    pub remarks: Remarks,
}

/// The ensemble that a job samples, with the moments of its resolvent at the job's λ.
pub struct Matrices {
    pub ensemble: EnsembleAndLaw,
    pub moments: ResolventMoments,
    /// Whether a sample fails if it has no M. If not, it only goes without the local-law check.
    pub needs_resolvent: bool,
}

impl MatrixPlan {
    /// `implied_n` is the size that another input suggests.
    pub fn new(
        settings: &MatrixSettings,
        sampling: &Sampling,
        implied_n: Option<usize>,
        mut demand: Demand,
    ) -> Result<Self> {
        settings.check()?;
        let file = settings.matrix.as_ref().map(|file| settings.file.open(file, sampling.n)).transpose()?;
        let mut remarks = Remarks::default();
        let (spectrum, eigenvalues) = settings.read_spectrum(&mut remarks)?;
        let size = file.as_ref().map(MatrixFile::n).or(sampling.n).or(implied_n).or(eigenvalues);
        require!(size.is_some() || sampling.theory_only, "give the size with -n");
        let has_variances = settings.structure.has_variances(settings.accepted_structure());
        require!(size.is_some() || !has_variances, "give the size with -n, as this ensemble depends on it");
        let n = size.unwrap_or(1);
        require!((1..=LARGEST_N).contains(&n), "-n must be between 1 and 2^48, not {n}");
        require!(
            sampling.n.is_none_or(|given| given == n),
            "the matrix has {n} rows, which differs from -n; leave -n out"
        );
        let given = settings.parameters(n, spectrum, &mut remarks)?;
        let classes = match (&given.variances, &given.population) {
            (Variances::Profile(profile), _) => profile.classes(),
            (_, population) => population.as_ref().map_or(1, |population| population.classes()),
        };
        let (normalize, signed) = (settings.normalize, given.signed);
        let source = match (file, settings.ensemble) {
            (Some(file), _) => {
                let (name, may_be_zero) = (settings.describe(), demand.method == ResolventMethod::Unused);
                let header = Header { name, n, sparse_entries: file.sparse_entries(), normalize, signed, may_be_zero };
                Source::File { file: file.into(), header }
            }
            (None, Some(family)) => {
                let ensemble = (family.ensemble)(&given)?.into();
                check_power_of_two(family, n)?;
                let with_rademacher_entries =
                    (family.ensemble)(&Parameters { entries: EntryLaw::Rademacher, ..given })?;
                Source::Named { ensemble, with_rademacher_entries }
            }
            (None, None) => unreachable!("the settings' check asks for one of them"),
        };
        let is_stored = settings.uses(Parameter::ResolventMethod) && demand.method.entry_bytes().is_some();
        let checked_columns = if is_stored { n } else { settings.probes.min(n) };
        if demand.local_law && !is_stored {
            demand.products += 2 * checked_columns;
        }
        demand.visits_rows |= settings.save_matrix;
        Ok(Self {
            settings: settings.clone(),
            n,
            is_sized: size.is_some(),
            demand,
            checked_columns,
            counts_entries: false,
            needs_law: true,
            classes,
            seed: sampling.seed,
            source,
            remarks,
        })
    }

    pub fn usable_ranks(&self, available: usize) -> usize {
        let needs_powers_of_two = self.settings.ensemble.is_some_and(|family| family.needs_powers_of_two);
        if needs_powers_of_two { 1 << available.min(self.n).ilog2() } else { available }
    }

    /// For a job that itself holds so many vectors.
    pub fn cost(&self, ranks: usize, vectors: f64) -> Cost {
        self.cost_of(self.demand, ranks, vectors)
    }

    /// Of the `unspiked` matrix, with the job's spike.
    fn with_spike(&self, ranks: usize, demand: Demand, unspiked: impl Fn(Demand) -> MatrixCost) -> MatrixCost {
        if self.settings.structure.spike.is_some() {
            Spike::cost(self.n, ranks, demand, unspiked)
        } else {
            unspiked(demand)
        }
    }

    /// Of J and M alone.
    pub fn matrix_cost(&self, ranks: usize, demand: Demand) -> MatrixCost {
        self.with_spike(ranks, demand, |demand| match &self.source {
            Source::Named { ensemble, .. } => ensemble.cost(ranks, demand),
            Source::File { header, .. } => header.cost(ranks, demand),
        })
    }

    /// As [`Self::cost`], under another demand.
    pub fn cost_of(&self, demand: Demand, ranks: usize, vectors: f64) -> Cost {
        let n = self.n as f64;
        let by_method = |method: ResolventMethod| self.matrix_cost(ranks, Demand { method, ..demand });
        // Finding an own law takes J in the form for many products, which a sample may do without.
        let is_named = matches!(self.source, Source::Named { .. });
        let for_law = if is_named && self.finds_own_law() { self.stored_cost(ranks).memory } else { 0.0 };
        let memory = |cost: MatrixCost| cost.memory.max(for_law) + vectors * 8.0 * n / ranks as f64;
        let method = ResolventMethod::Iterative { tolerance: self.settings.solve_tolerance };
        let saving =
            |flags, cost: MatrixCost| MemorySaving { flags, memory: memory(cost), shared_memory: cost.shared_memory };
        let mut savings = vec![
            saving("--precision single", by_method(ResolventMethod::DenseSingle)),
            saving("--resolvent iterative", by_method(method)),
        ];
        if let Source::Named { with_rademacher_entries, .. } = &self.source {
            let cost = self
                .with_spike(ranks, Demand { method, ..demand }, |demand| with_rademacher_entries.cost(ranks, demand));
            savings.push(saving("--resolvent iterative --entries rademacher", cost));
        }
        let cost = by_method(demand.method);
        savings.dedup_by_key(|saving| saving.memory);
        savings.retain(|saving| saving.memory < memory(cost));
        let stepping = demand.products as f64 * (cost.product_flops + STEP_FLOPS_PER_SITE * n);
        let flops = cost.draw_flops + cost.resolvent_flops + cost.square_flops + stepping;
        let has_checkpoints =
            !matches!(&self.source, Source::Named { ensemble, .. } if ensemble.is_drawn_by_its_products());
        let checkpoint = has_checkpoints.then_some(cost.checkpoint + vectors * 8.0 * n);
        let blocks = Blocks::new(self.n, ranks, 0);
        let dense = |name: &'static str, flops: f64, width: usize| Phase {
            steps: if flops > 0.0 { self.n.div_ceil(width) } else { 1 },
            ..self.dense_phase(name, flops)
        };
        let probes = Phase { steps: self.checked_columns.max(1), ..Phase::new("local_law", cost.product_flops) };
        let square_flops = cost.square_flops * Precision::usual(self.n).relative_time();
        let phases = vec![
            dense("generate", cost.draw_flops, blocks.gram_width()),
            dense("resolvent", cost.resolvent_flops, blocks.panel_width()),
            if square_flops > 0.0 { dense("local_law", square_flops, blocks.gram_width()) } else { probes },
            Phase { steps: demand.products.max(1), ..Phase::new("iterate", stepping) },
        ];
        let MatrixCost { shared_memory, traffic, node_traffic, messages, .. } = cost;
        let memory = memory(cost);
        Cost {
            memory,
            shared_memory,
            flops,
            traffic,
            node_traffic,
            messages,
            checkpoint,
            phases,
            savings,
            ..Cost::default()
        }
    }

    /// A phase of dense arithmetic, in one step.
    pub fn dense_phase(&self, name: &'static str, flops: f64) -> Phase {
        let n = self.n as f64;
        Phase { serial_flops: flops * (SERIAL_ROWS / n).min(1.0), ..Phase::new(name, flops * (1.0 + PANEL_ROWS / n)) }
    }

    /// The number of patterns that J is made of, if it is.
    pub fn patterns(&self) -> Option<usize> {
        let Source::Named { ensemble, .. } = &self.source else { return None };
        ensemble.patterns().map(Patterns::count)
    }

    pub fn streamed(&self) -> Option<Streamed> {
        self.settings.save_matrix.then(|| Streamed::of(&COUPLING, &[self.n, self.n]))
    }

    /// `None` if a sample's own eigenvalues have to stand in for it.
    pub fn limiting_law(&self) -> Option<SpectralLaw> {
        let Source::Named { ensemble, .. } = &self.source else { return None };
        ensemble.spectral_law()
    }

    /// Whether a product with J takes far less than N² flops, although it is given entry by entry.
    pub fn is_sparse(&self) -> bool {
        match &self.source {
            Source::Named { ensemble, .. } => ensemble.is_sparse(),
            Source::File { header, .. } => header.sparse_entries.is_some(),
        }
    }

    fn stored_cost(&self, ranks: usize) -> MatrixCost {
        self.matrix_cost(ranks, Demand::of_products(0))
    }

    fn finds_own_law(&self) -> bool {
        self.needs_law && self.limiting_law().is_none()
    }

    /// Of finding the spectral law, on one rank.
    pub fn law_cost(&self) -> LawCost {
        if self.finds_own_law() { LawCost::new(self.n, self.stored_cost(1)) } else { LawCost::default() }
    }

    /// Whether the user's matrix brings the field along, as its diagonal.
    pub fn has_field(&self) -> bool {
        matches!(&self.source, Source::File { file, .. } if self.settings.file.diagonal_use(file) == DiagonalUse::Field)
    }

    /// Reads the user's matrix, if there is one. `has_spins` says whether it couples Ising spins. Collective.
    pub fn load(&self, has_spins: bool, comm: &Comm) -> Collective<Loaded> {
        let (unspiked, field, remarks): (Rc<dyn Ensemble>, _, _) = match &self.source {
            Source::Named { ensemble, .. } => (Rc::clone(ensemble), None, self.remarks.clone()),
            Source::File { file, header } => {
                let OwnShare { rows, field, remarks } = self.settings.file.read(file, has_spins, comm)?;
                (Rc::new(UserMatrix::new(header.clone(), rows, comm)?), field, remarks)
            }
        };
        let ensemble = match self.settings.structure.spike() {
            Some(spike) => Rc::new(Spiked { unspiked, spike, n: self.n }),
            None => unspiked,
        };
        Ok(Loaded { ensemble, field, remarks })
    }

    /// The loaded `ensemble`, with a spectral law that holds at the `points`. Collective.
    pub fn with_law(
        &self,
        ensemble: Rc<dyn Ensemble>,
        points: ResolventPoints,
        comm: &Comm,
    ) -> Collective<EnsembleAndLaw> {
        EnsembleAndLaw::new(ensemble, self.n, self.seed, points, comm)
    }

    /// What a job without M stores of the spectral law.
    pub fn law_theory(&self, law: &SpectralLaw) -> Record {
        let spike = self.settings.structure.spike();
        let mut record = spike.map(|spike| SPIKE_THEORY.record(&spike.outlier(law))).unwrap_or_default();
        record.store(&EDGE, &law.edge());
        record.store(&SIZE, &self.is_sized.then_some(self.n));
        let is_of_a_sample = matches!(self.source, Source::Named { .. }) && self.limiting_law().is_none();
        record.store(&LAW_IS_SAMPLED, &is_of_a_sample.then_some(true));
        record
    }

    /// What theory says of M, whichever job uses it.
    pub fn theory(&self, Matrices { ensemble, moments, .. }: &Matrices) -> Record {
        let mut record = self.law_theory(&ensemble.law);
        record.merge(RESOLVENT_THEORY.record(moments));
        let error = ensemble.law_error(&|x| moments.excess(x));
        record.store(&CENTRE.stderr(), &error.as_ref().map_or(0.0, |error| error.mean));
        record.merge(error.map(|error| LAW_ESTIMATE.record(&error)).unwrap_or_default());
        if self.demand.local_law && self.is_sized {
            record.merge(TYPICAL_DEVIATIONS.record(&Deviations::typical(moments, self.n, self.checked_columns)));
            record.store(&CHECKED_COLUMNS, &self.checked_columns);
        }
        record
    }
}

fn check_power_of_two(family: Family, n: usize) -> Result<()> {
    let names = |needs_powers_of_two: bool| {
        let fast = Family::ALL.iter().filter(|other| !other.uses.contains(&Parameter::ResolventMethod));
        let names: Vec<_> =
            fast.filter(|other| other.needs_powers_of_two == needs_powers_of_two).map(|other| other.name).collect();
        names.split_last().map_or(String::new(), |(last, others)| format!("{} and {last}", others.join(", ")))
    };
    require!(
        n.is_power_of_two() || !family.needs_powers_of_two,
        "{} need N to be a power of two, such as {}, not {n}; {} take any N",
        names(true),
        n.next_power_of_two(),
        names(false)
    );
    Ok(())
}
