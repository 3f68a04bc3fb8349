//! The job `overlap`: a Bayesian model's overlap matrix, errors and free energy.

mod engine;
mod flags;
mod measure;
mod observables;
mod passing;
mod report;
mod statements;
mod stored;
mod summary;
mod theory;
mod theory_report;

use crate::bayes::message_passing::data::Data;
use crate::error::{Collective, Error, Result, require};
use crate::model::channel::Channel;
use crate::model::instance::Instance;
use crate::model::planted::Model;
use crate::model::side::SideChannel;
use crate::parallel::Comm;
use crate::record::Record;
use crate::runner::context::Context;
use crate::runner::job::{Cost, Job, JobKind, Prepared, Sampler, Sampling, SizedSummary, Spec};
use crate::runner::report::Report;
use crate::setting::{Input, InputFile, choices, settings};
use crate::store::sample::{Sample, Streamed};
use engine::{ChainSettings, Engine};
use flags::ModelSettings;
use measure::Measurement;
use passing::{Passing, PassingSettings};
use stored::InstanceFile;
use theory::TheorySettings;

/// No block can have more rows than this and fit in memory.
const MOST_ROWS: usize = 1 << 40;
const MOST_DRAWS: usize = 4096;

choices! {
    enum Method {
        /// Sum over all states, up to 2^32 of them
        Exact = "exact",
        /// Sample independent replicas
        Mcmc = "mcmc",
        /// Pass messages, which gives the posterior mean at large n outside hard phases
        Amp = "amp",
    }
}

settings! {
    pub struct OverlapSpec {
        #[serde(flatten)]
        sampling: Sampling,
        /// How the posterior is computed
        method: Option<Method>,
        /// The snr that the posterior assumes, if it is not that of the data
        student_snr: Option<f64> as "SNR",
        /// The columns, from 0, whose sum has its MMSE measured [default: all]
        subset: Vec<usize> as "K,…",
        /// Posterior draws of Q that are stored per instance, for its histogram
        draws: usize = 8,
        /// Store each instance's data, and its posterior mean
        save_instance: bool,
        /// Read the instances from a file in the layout of --save-instance; the signal may be missing
        instance: Option<InputFile> as "FILE",
        #[serde(flatten)]
        model: ModelSettings,
        #[serde(flatten)]
        chains: ChainSettings,
        #[serde(flatten)]
        passing: PassingSettings,
        #[serde(flatten)]
        theory: TheorySettings,
    }
}

/// What is done with each instance.
enum Solver {
    /// `--theory-only`.
    Nothing,
    Posterior(Measurement),
    Passing(Passing),
}

struct OverlapJob {
    /// With the size, K and α that an instance file implies.
    settings: OverlapSpec,
    /// The model of the data.
    model: Model,
    side: SideChannel,
    file: Option<InstanceFile>,
    solver: Solver,
}

impl OverlapSpec {
    /// The model that the posterior assumes.
    fn student(&self) -> Result<Model> {
        let flags = ModelSettings { snr: self.student_snr.unwrap_or(self.model.snr), ..self.model.clone() };
        flags.model().map_err(|error| error.at("--student-snr"))
    }

    fn is_matched(&self) -> bool {
        self.student_snr.is_none_or(|snr| snr == self.model.snr)
    }

    fn solver(&self, model: &Model) -> Result<Solver> {
        if self.sampling.theory_only {
            return Ok(Solver::Nothing);
        }
        let n = self.sampling.n.ok_or_else(|| Error::input("give the size with -n, or use --theory-only"))?;
        require!(n >= 1, "-n must be at least 1");
        require!(model.rows(n).iter().all(|&rows| rows <= MOST_ROWS), "-n and --alpha give over 2^40 rows");
        require!(self.draws <= MOST_DRAWS, "--draws can be at most {MOST_DRAWS}");
        let (rank, student) = (model.rank(), self.student()?);
        let subset: Vec<_> = (0..rank).filter(|k| self.subset.is_empty() || self.subset.contains(k)).collect();
        require!(subset.len() >= self.subset.len(), "--subset must list different columns from 0 to {}", rank - 1);
        let engine = match self.method.ok_or_else(|| Error::input("choose --method exact, mcmc or amp"))? {
            Method::Amp => {
                let whole = self.save_instance || self.instance.is_some();
                return Passing::new(student, &self.passing, subset, whole).map(Solver::Passing);
            }
            Method::Exact => Engine::exact(&student, n)?,
            Method::Mcmc => Engine::mcmc(&student, n, &self.chains)?,
        };
        let (matched, keep_mean) = (self.is_matched(), self.save_instance || self.instance.is_some());
        Ok(Solver::Posterior(Measurement { engine, student, matched, subset, draws: self.draws, keep_mean }))
    }
}

pub const OVERLAP: JobKind = JobKind::new::<OverlapSpec>(
    "overlap",
    "Measure a Bayesian model's overlap matrix, errors and free energy",
    "density draws free-energy model no-theory order prior replicas samples save-instance seed side \
     side-exponent snr theory-only",
);

impl Spec for OverlapSpec {
    fn kind(&self) -> &'static JobKind {
        &OVERLAP
    }

    fn sampling(&self) -> &Sampling {
        &self.sampling
    }

    fn inputs(&self) -> Vec<Input> {
        let instance = self.instance.as_ref().map(|name| Input::new("instance", name));
        self.model.inputs().into_iter().chain(instance).collect()
    }

    fn job(&self) -> Result<Box<dyn Job>> {
        let mut settings = self.clone();
        let file = self.instance.as_ref().map(|file| InstanceFile::open(&file.0)).transpose()?;
        if let Some(file) = &file {
            let n = file.complete(&mut settings.model)?;
            require!(self.sampling.n.is_none_or(|given| given == n), "the instance has n = {n}; leave -n out");
            settings.sampling.n = Some(n);
        }
        let model = settings.model.model()?;
        self.theory.check(&settings.model, self.sampling.theory_only)?;
        self.passing.check(&model, self.method == Some(Method::Amp))?;
        let (side, solver) = (settings.model.side(model.rank())?, settings.solver(&model)?);
        let job = OverlapJob { settings, model, side, file, solver };
        job.file.as_ref().map_or(Ok(()), |file| file.check(&job.model, job.n(), self.sampling.samples))?;
        Ok(Box::new(job))
    }

    fn summarise(&self, samples: &mut dyn Iterator<Item = Sample>) -> Result<Record> {
        Ok(summary::summarise(samples, report::blocks(self)))
    }

    fn report(&self, summary: &Record) -> Result<Report> {
        Ok(report::report(self, summary))
    }

    fn series(&self, points: &[SizedSummary]) -> Result<Option<(Report, Record)>> {
        Ok(matches!(self.method, Some(Method::Exact | Method::Mcmc)).then(|| statements::against_n(self, points)))
    }
}

impl OverlapJob {
    /// 0 if there is no size, as only `--theory-only` allows.
    fn n(&self) -> usize {
        self.settings.sampling.n.unwrap_or(0)
    }

    /// The whole instance, on every rank. Collective.
    fn instance(&self, context: &Context) -> Collective<Instance> {
        let instance = context.phase("instance", 0.0, || match &self.file {
            Some(file) => context.comm.agree(file.read(&self.model, &self.side, self.n(), context.key)),
            None => Ok(Instance::draw(&self.model, &self.side, self.n(), context.key)),
        })?;
        if self.settings.save_instance && context.comm.is_root() {
            stored::save(&self.model, &instance, context.sink);
        }
        Ok(instance)
    }

    /// The least S such that the studied blocks lie in [−S, S]^K at every n.
    fn bound(&self) -> f64 {
        match &self.model {
            Model::Stack(stack) if stack.studied > 0 => {
                if matches!(stack.hidden[stack.studied - 1].channel, Channel::Probit { .. }) {
                    1.0
                } else {
                    f64::INFINITY
                }
            }
            model => model.priors().iter().map(|prior| prior.bound()).fold(0.0, f64::max),
        }
    }

    /// What the paper's bounds depend on. A file may bring a side channel of its own.
    fn premises(&self) -> Record {
        let (mut record, rank) = (Record::default(), self.model.rank() as f64);
        let scale = if self.file.is_some() || self.n() == 0 { f64::NAN } else { self.side.scale(self.n()) };
        let rows: f64 = self.model.ratios()[self.model.studied()].iter().sum();
        let lemma = rows * self.bound().powi(2) * (2.0 * rank + 1.0) * rank * rank * scale;
        let lemma = if lemma.is_finite() && self.side.shape.is_none() { lemma } else { f64::NAN };
        record.put_scalar("checks/side_scale", "the side channel's strength sₙ", scale);
        record.put_scalar("checks/prior_bound", "the largest possible |Xᵢₖ|, S", self.bound());
        record.put_scalar("checks/lemma_3_bound", "S²(2K + 1)K²sₙ, times the perturbed rows per n", lemma);
        record
    }
}

impl Job for OverlapJob {
    fn cost(&self, ranks: usize) -> Cost {
        match &self.solver {
            Solver::Nothing => Cost::default(),
            Solver::Passing(passing) => passing.cost(self.n(), ranks),
            Solver::Posterior(measurement) => {
                let passing = Passing::new(self.model.clone(), &self.settings.passing, Vec::new(), false);
                let memory = |passing: Passing| ("--method amp".into(), passing.cost(self.n(), ranks).memory);
                let alternatives = passing.into_iter().map(memory).collect();
                Cost { alternatives, ..measurement.engine.cost(&self.model, self.n(), ranks) }
            }
        }
    }

    fn usable_ranks(&self, available: usize) -> usize {
        match &self.solver {
            Solver::Nothing => 1,
            Solver::Passing(_) => available,
            Solver::Posterior(measurement) => measurement.engine.usable_ranks().min(available),
        }
    }

    fn streamed(&self) -> Vec<Streamed> {
        if self.settings.save_instance { stored::streamed(&self.model, self.n()) } else { Vec::new() }
    }

    fn prepare(self: Box<Self>, comm: &Comm) -> Collective<Prepared> {
        let mut record = self.premises();
        record.merge(comm.agree(self.prediction())?);
        Ok(Prepared { theory: record, sampler: self })
    }
}

impl Sampler for OverlapJob {
    fn sample(&self, context: &Context) -> Collective<Sample> {
        match &self.solver {
            Solver::Nothing => Ok(Sample::default()),
            Solver::Passing(passing) => {
                let (whole, comm) = (passing.whole.then(|| self.instance(context)).transpose()?, context.comm);
                let data = context.phase("instance", 0.0, || match whole {
                    Some(instance) => Data::deal(&self.model, instance, comm),
                    None => Data::draw(&self.model, &self.side, self.n(), context.key, comm),
                });
                passing.sample(&data, context)
            }
            Solver::Posterior(measurement) => {
                let (instance, flops) =
                    (self.instance(context)?, measurement.engine.cost(&self.model, self.n(), 1).flops);
                Ok(context.phase("posterior", flops, || measurement.measure(&instance, context)))
            }
        }
    }
}
