//! `--method amp`: its settings, its cost, and one instance's run.

use super::quantities::axes::{block_axes, of_factor};
use super::quantities::sample::{AMP_RUN, CHANGE, OBSERVABLES, OVERLAP_BY_STEP, POSTERIOR_MEAN, START_STEPS};
use crate::bayes::amp_observables::{change_by_step, last_iterate, overlap_by_step};
use crate::bayes::message_passing::data::{Data, extent};
use crate::bayes::message_passing::{Plan, Run, Solver, Status};
use crate::bayes::replica::branches::Start;
use crate::error::{Collective, Error, Result, require};
use crate::model::denoisers::Denoisers;
use crate::model::planted::Model;
use crate::runner::context::Context;
use crate::runner::job::Cost;
use crate::setting::settings;
use crate::store::sample::Sample;

const DEFAULT_STEPS: usize = 200;
const DEFAULT_TOLERANCE: f64 = 1e-6;
/// The entries of Q that one instance may keep over all its steps.
const MOST_KEPT: usize = 1 << 22;

settings! {
    #[derive(PartialEq)]
    pub struct AmpSettings under "Message passing (--method amp)" {
        /// The most steps [default: 200]
        iterations: Option<usize> as "T",
        /// Stop once a step changes the estimate by less than this, relative to the signal; if given, a
        /// sample that never gets there fails [default: 1e-6]
        tolerance: Option<f64>,
        /// The share of the old fields that a step keeps [default: 0]
        pub damping: Option<f64> as "SHARE",
        /// The first estimate [default: spectral for a matrix without a side channel, else prior]
        start: Option<Start>,
    }
}

impl AmpSettings {
    /// `chosen` says whether the method is `amp`.
    pub fn check(&self, model: &Model, chosen: bool) -> Result<()> {
        require!(
            chosen || *self == Self::default(),
            "--iterations, --tolerance, --damping and --start need --method amp"
        );
        self.plan(model, false).map(drop)
    }

    /// Checks the settings, and fills in their defaults.
    pub fn plan(&self, model: &Model, has_side_channel: bool) -> Result<Plan> {
        let steps = self.iterations.unwrap_or(DEFAULT_STEPS);
        let most = MOST_KEPT / (model.components().pow(2) * model.ratios().len()).max(64);
        require!(steps <= most, "--iterations can be at most {most} here");
        let damping = self.damping.unwrap_or(0.0);
        require!((0.0..1.0).contains(&damping), "--damping must be at least 0 and below 1, not {damping}");
        let tolerance = self.tolerance.unwrap_or(DEFAULT_TOLERANCE);
        require!(tolerance > 0.0 && tolerance.is_finite(), "--tolerance must be above 0, not {tolerance}");
        let is_matrix = model.tensor().is_some_and(|tensor| tensor.order == 2);
        let start = self.start.unwrap_or(if is_matrix && !has_side_channel { Start::Spectral } else { Start::Prior });
        require!(is_matrix || start != Start::Spectral, "--start spectral needs a spiked matrix: a tensor of order 2");
        Ok(Plan { start, steps, damping, tolerance })
    }

    /// Why a run counts as failed, if it does.
    fn failure(&self, run: &Run, plan: Plan) -> Option<String> {
        match run.status {
            Status::Converged => None,
            Status::OutOfSteps => self.tolerance.map(|tolerance| {
                format!(
                    "did not reach --tolerance {tolerance:e} in {} steps; raise --iterations or --damping",
                    plan.steps
                )
            }),
            Status::Diverged => Some(format!(
                "diverged at step {}, and the iterate before it is kept; try --damping 0.5, and check that the \
                 model fits the data",
                run.changes.len() + 1
            )),
        }
    }
}

/// How AMP runs on each instance.
pub struct AmpMethod {
    /// Those of the model that AMP assumes.
    denoisers: Denoisers,
    settings: AmpSettings,
    subset: Vec<usize>,
    /// Whether instances are read or saved, so that each rank first holds a whole one and the last iterate is stored.
    has_instance_file: bool,
}

impl AmpMethod {
    pub fn new(student: &Model, settings: &AmpSettings, subset: &[usize], has_instance_file: bool) -> Result<Self> {
        let denoisers = Denoisers::new(student).map_err(|reason| Error::input(reason).at("--method amp"))?;
        Ok(Self { denoisers, settings: settings.clone(), subset: subset.to_vec(), has_instance_file })
    }

    /// Two products, each of a multiplication and an addition, per stored value and column.
    fn flops_per_step(&self, n: usize) -> f64 {
        4.0 * extent(&self.denoisers.model, n).0 * self.denoisers.model.components() as f64
    }

    pub fn cost(&self, n: usize, ranks: usize) -> Cost {
        let model = &self.denoisers.model;
        let (values, rows) = extent(model, n);
        let steps = self.settings.iterations.unwrap_or(DEFAULT_STEPS) as f64;
        let sites: f64 = model.rows(n).iter().map(|&rows| rows as f64).sum();
        let vectors = 8.0 * model.components() as f64 * (sites + if model.tensor().is_some() { 0.0 } else { rows });
        // The state and its last good copy, and each thread's sums.
        let copies = 24.0 + 5.0 * rayon::current_num_threads() as f64;
        let whole_instance =
            if self.has_instance_file { 8.0 * (model.design_entries(n) + model.observed_entries(n)) } else { 0.0 };
        Cost {
            memory: (8.0 * values + 48.0 * rows) / ranks as f64 + copies * vectors + whole_instance,
            flops: steps * self.flops_per_step(n),
            traffic: if ranks > 1 { 4.0 * steps * vectors } else { 0.0 },
            alternatives: Vec::new(),
        }
    }

    /// Runs AMP on one instance. Collective.
    pub fn sample(&self, data: &Data, context: &Context) -> Collective<Sample> {
        let model = &self.denoisers.model;
        let plan = self.settings.plan(model, !data.has_no_side_channel()).map_err(Error::on_every_rank)?;
        if plan.start == Start::Informed && data.signal.is_none() {
            return Err(Error::input("--start informed needs the signal, which the instance lacks").on_every_rank());
        }
        let solver = Solver { network: &self.denoisers, data, comm: context.comm, key: context.key };
        let beginning = context.phase("start", 0.0, || solver.begin(plan.start));
        let start_steps = beginning.steps;
        let run = context.phase("iterate", 0.0, || solver.run(plan, beginning));
        // The work is known only now, and phases of one name add up.
        context.phase("iterate", run.changes.len() as f64 * self.flops_per_step(data.n), || ());

        let mut record = AMP_RUN.record(&run);
        record.store(&START_STEPS, &start_steps);
        record.store(&CHANGE, &change_by_step(&run, plan.steps));
        for (factor, block) in model.studied().enumerate() {
            let observables = last_iterate(&run, block, &data.side_precisions[block], &self.subset);
            record.merge(OBSERVABLES.record_as(&observables, |quantity| of_factor(quantity, factor)));
            record.store(&of_factor(&OVERLAP_BY_STEP, factor), &overlap_by_step(&run, block, plan.steps));
            if self.has_instance_file {
                let mean = run.means[block].iter().copied().collect();
                record.store_over(&of_factor(&POSTERIOR_MEAN, factor), block_axes(model, data.n, block), mean);
            }
        }
        Ok(Sample { record, failure: self.settings.failure(&run, plan) })
    }
}
