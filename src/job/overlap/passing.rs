//! `--method amp`: its flags, its cost, and one instance's record.

use super::engine::sizes;
use super::observables::{matrix_axes, suffix};
use super::stored::block_axes;
use super::theory::{steps_axis, subset_error};
use crate::bayes::message_passing::data::{Data, extent};
use crate::bayes::message_passing::{Measured, Plan, Run, Solver, Status};
use crate::bayes::replica::branches::Start;
use crate::bayes::replica::network::Network;
use crate::error::{Collective, Error, Result, require};
use crate::model::planted::{Model, Stack, Top};
use crate::numeric::small::{Matrix, inner, trace};
use crate::record::{Axis, Record};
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
    pub struct PassingSettings under "Message passing (--method amp)" {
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

impl PassingSettings {
    /// `chosen` says whether the method is `amp`.
    pub fn check(&self, model: &Model, chosen: bool) -> Result<()> {
        require!(
            chosen || *self == Self::default(),
            "--iterations, --tolerance, --damping and --start need --method amp"
        );
        self.plan(model, false).map(drop)
    }

    /// `perturbed` says whether there is a side channel.
    pub fn plan(&self, model: &Model, perturbed: bool) -> Result<Plan> {
        let (steps, damping) = (self.iterations.unwrap_or(DEFAULT_STEPS), self.damping.unwrap_or(0.0));
        let most = MOST_KEPT / (model.rank().pow(2) * model.ratios().len()).max(64);
        require!(steps <= most, "--iterations can be at most {most} here");
        require!((0.0..1.0).contains(&damping), "--damping must be at least 0 and below 1, not {damping}");
        let tolerance = self.tolerance.unwrap_or(DEFAULT_TOLERANCE);
        require!(tolerance > 0.0 && tolerance.is_finite(), "--tolerance must be above 0, not {tolerance}");
        let matrix = match model {
            Model::Stack(Stack { top, .. }) => matches!(top, Top::Spike { order: 2, .. }),
            Model::Asymmetric { factors, .. } => factors.len() == 2,
        };
        let start = self.start.unwrap_or(if matrix && !perturbed { Start::Spectral } else { Start::Prior });
        require!(matrix || start != Start::Spectral, "--start spectral needs a spiked matrix: a tensor of order 2");
        Ok(Plan { start, steps, damping, tolerance })
    }
}

/// Message passing on each instance.
pub struct Passing {
    /// The model that the algorithm assumes.
    model: Model,
    network: Network,
    flags: PassingSettings,
    subset: Vec<usize>,
    /// Whether each rank first holds the whole instance, to read or to save it.
    pub whole: bool,
}

impl Passing {
    pub fn new(model: Model, flags: &PassingSettings, subset: Vec<usize>, whole: bool) -> Result<Self> {
        let network = Network::new(&model).map_err(|reason| Error::input(reason).at("--method amp"))?;
        Ok(Self { model, network, flags: flags.clone(), subset, whole })
    }

    /// Two products, each of a multiplication and an addition, per stored value and column.
    fn flops_per_step(&self, n: usize) -> f64 {
        4.0 * extent(&self.model, n).0 * self.model.rank() as f64
    }

    pub fn cost(&self, n: usize, ranks: usize) -> Cost {
        let ((values, rows), rank) = (extent(&self.model, n), self.model.rank() as f64);
        let steps = self.flags.iterations.unwrap_or(DEFAULT_STEPS) as f64;
        let sites: f64 = self.model.rows(n).iter().map(|&rows| rows as f64).sum();
        let vectors = 8.0 * rank * (sites + if self.network.order().is_some() { 0.0 } else { rows });
        // The state and its last good copy, and each thread's sums.
        let copies = 24.0 + 5.0 * rayon::current_num_threads() as f64;
        let whole = if self.whole { 8.0 * sizes(&self.model, n).0 } else { 0.0 };
        Cost {
            memory: (8.0 * values + 48.0 * rows) / ranks as f64 + copies * vectors + whole,
            flops: steps * self.flops_per_step(n),
            traffic: if ranks > 1 { 4.0 * steps * vectors } else { 0.0 },
            alternatives: Vec::new(),
        }
    }

    /// Collective.
    pub fn sample(&self, data: &Data, context: &Context) -> Collective<Sample> {
        let plan = self.flags.plan(&self.model, !data.has_no_side_channel()).map_err(Error::on_every_rank)?;
        if plan.start == Start::Informed && data.signal.is_none() {
            return Err(Error::input("--start informed needs the signal, which the instance lacks").on_every_rank());
        }
        let solver = Solver { network: &self.network, data, comm: context.comm, key: context.key };
        let beginning = context.phase("start", 0.0, || solver.begin(plan.start));
        let start_steps = beginning.steps;
        let run = context.phase("iterate", 0.0, || solver.run(plan, beginning));
        // The work is known only now, and phases of one name add up.
        context.phase("iterate", run.changes.len() as f64 * self.flops_per_step(data.n), || ());

        let mut record = Record::default();
        self.model
            .studied()
            .enumerate()
            .for_each(|(index, block)| self.put_block(&mut record, (index, block), data, &run, plan));
        let changes = (0..=plan.steps).map(|t| run.changes.get(t.wrapping_sub(1)).copied().unwrap_or(f64::NAN));
        record.put(
            "amp/change",
            "root mean square of mᵗ − mᵗ⁻¹, relative to the signal",
            &[steps_axis(plan.steps)],
            changes.collect(),
        );
        for (path, description, value) in [
            ("amp/status", "0 converged, 1 out of steps, 2 diverged", f64::from(run.status as u8)),
            ("amp/start_steps", "passes over the data that the start took", start_steps as f64),
            ("posterior/steps", "steps up to the last good iterate", run.changes.len() as f64),
            ("posterior/converged", "1 if message passing came to rest", f64::from(run.status == Status::Converged)),
            (
                "posterior/aligned",
                "1 if the estimate was turned by the symmetry that fits the signal best",
                f64::from(run.aligned),
            ),
        ] {
            record.put_scalar(path, description, value);
        }
        let failure = match (run.status, self.flags.tolerance) {
            (Status::Diverged, _) => Some(format!(
                "diverged at step {}, and the iterate before it is kept; try --damping 0.5, and check that the \
                 model fits the data",
                run.changes.len() + 1
            )),
            (Status::OutOfSteps, Some(tolerance)) => Some(format!(
                "did not reach --tolerance {tolerance:e} in {} steps; raise --iterations or --damping",
                plan.steps
            )),
            _ => None,
        };
        Ok(Sample { record, failure })
    }

    /// The last good iterate takes the place of the posterior mean.
    fn put_block(&self, record: &mut Record, (index, block): (usize, usize), data: &Data, run: &Run, plan: Plan) {
        let (rank, own) = (self.model.rank(), &run.signal_squares[block]);
        let (Measured { overlap, square, variance }, axes) =
            (&run.history[run.changes.len()][block], matrix_axes(rank));
        let errors = own - overlap - overlap.t() + square;
        let matrix_error = inner(own, own) - 2.0 * inner(overlap, overlap) + inner(square, square);
        let mut put = |path: &str, description: &str, axes: &[Axis], values: Vec<f64>| {
            record.put(&format!("{path}{}", suffix(index)), description, axes, values);
        };
        let flat = |matrix: &Matrix| matrix.iter().copied().collect::<Vec<_>>();
        put("posterior/overlap", "Xᵀm/n, with m the last iterate", &axes, flat(overlap));
        put("posterior/replica_overlap", "mᵀm/n", &axes, flat(square));
        put("posterior/lambda", "λ", &axes, flat(&data.side_precisions[block]));
        put("posterior/mmse_matrix", "(X − m)ᵀ(X − m)/n", &axes, flat(&errors));
        put("posterior/mmse", "‖X − m‖²/n", &[], vec![trace(&errors)]);
        put(
            "posterior/subset_mmse",
            "the error of the sum of the subset's columns",
            &[],
            vec![subset_error(&errors, &self.subset)],
        );
        put("posterior/matrix_mmse", "‖XXᵀ − mmᵀ‖²/n²", &[], vec![matrix_error]);
        put("posterior/variance", "Tr V, the error that message passing itself expects", &[], vec![trace(variance)]);
        // A run at rest stays where it is, while one that diverged has no later iterates.
        let later = if run.status == Status::Diverged { overlap * f64::NAN } else { overlap.clone() };
        let path =
            (0..=plan.steps).flat_map(|t| flat(run.history.get(t).map_or(&later, |blocks| &blocks[block].overlap)));
        put("posterior/overlap_by_step", "Xᵀmᵗ/n", &[&[steps_axis(plan.steps)], &axes[..]].concat(), path.collect());
        if self.whole {
            put(
                "estimate/mean",
                "the last good iterate m",
                &block_axes(&self.model, data.n, block),
                flat(&run.means[block]),
            );
        }
    }
}
