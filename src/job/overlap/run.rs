//! From the settings to the samples: the checks, the prediction, and each instance's way to its method.

use super::instance_file::{InstanceArrays, InstanceDatasets};
use super::instance_reader::InstanceReader;
use super::model_settings::ModelName;
use super::quantities::{ALGORITHMIC, DATA_MISFIT, INFORMATION, MATRIX_MMSE, MMSE, PREMISES, SIZE};
use super::spec::{Method, OverlapSpec, TheorySettings};
use super::{amp, evidence, instance_remarks, instance_sizes, posterior, report, series, summary, theory};
use crate::bayes::bounds::Premises;
use crate::bayes::lambda_rule::LambdaRule;
use crate::bayes::measurement::Measurement;
use crate::bayes::message_passing::data::DistributedInstance;
use crate::error::{Collective, Error, Result, require};
use crate::model::{Denoisers, Instance, Model, SideChannel, design, plausibility};
use crate::parallel::Comm;
use crate::quantity::{Quantity, Record};
use crate::random::Key;
use crate::runner::{
    Context, Cost, Evidence, IdleSetting, Job, JobKind, MemorySaving, Prepared, Report, Sampler, Sampling,
    SizedSummary, Spec, SpecType,
};
use crate::setting::Input;
use crate::store::{Remarks, Sample, Streamed};

/// No block can have more rows than this and fit in memory.
const MOST_ROWS: usize = 1 << 40;
const MOST_DRAWS: usize = 4096;

pub const OVERLAP: JobKind = JobKind {
    name: "overlap",
    about: "Measure a Bayesian model's overlap matrix, errors and free energy",
    naming_defaults: "density draws free-energy model no-theory order prior replicas samples save-instance seed side \
     side-exponent snr theory-only",
    headlines: &[&MMSE, &MATRIX_MMSE, &INFORMATION, &ALGORITHMIC],
    spec_type: SpecType::of::<OverlapSpec>(),
};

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

    fn idle_settings(&self) -> Vec<IdleSetting> {
        let is = |method: Method| self.method == Some(method);
        let has_labels = self.instance.is_some()
            && matches!(self.model.model, ModelName::Probit | ModelName::Committee | ModelName::Multilayer);
        let groups = [
            self.model.idle_settings(),
            IdleSetting::unless(self.model.model != ModelName::Committee, &["student-snr"], "a model with noise"),
            IdleSetting::unless(self.has_side_channel(), &["side-exponent", "side-shape"], "--side"),
            IdleSetting::unless(has_labels, &["labels"], "--instance and a model with labels"),
            IdleSetting::unless(!is(Method::Amp), &["draws"], "--method exact or mcmc"),
            IdleSetting::unless(
                is(Method::Mcmc),
                &["replicas", "sweeps", "temperatures", "free-energy"],
                "--method mcmc",
            ),
            IdleSetting::unless(is(Method::Amp), &["iterations", "tolerance", "damping", "start"], "--method amp"),
            IdleSetting::unless(self.theory.thresholds.is_some(), &["between"], "--thresholds"),
        ];
        groups.into_iter().flatten().collect()
    }

    fn stand_in(&self) -> Result<toml::Table> {
        let with_inferred_sizes = OverlapJob::new(self.clone())?.spec;
        let theory = TheorySettings { thresholds: None, between: Vec::new(), no_theory: true };
        Self { instance: None, theory, ..with_inferred_sizes }.config()
    }

    fn job(&self) -> Result<Box<dyn Job>> {
        Ok(Box::new(OverlapJob::new(self.clone())?))
    }

    fn summarise(&self, samples: &mut dyn Iterator<Item = Sample>) -> Result<Record> {
        summary::summarise(samples, self.factors())
    }

    fn report(&self, summary: &Record) -> Result<Report> {
        report::report(self, summary)
    }

    fn evidence(&self, summary: &Record) -> Result<Evidence> {
        evidence::evidence(self, summary)
    }

    fn power_laws(&self) -> Vec<Quantity> {
        evidence::power_laws(self)
    }

    fn series(&self, points: &[SizedSummary]) -> Result<Option<(Report, Record)>> {
        matches!(self.method, Some(Method::Exact | Method::Mcmc)).then(|| series::against_n(self, points)).transpose()
    }
}

/// What is done with each instance.
enum Inference {
    TheoryOnly,
    Posterior(Measurement),
    Amp(Denoisers),
}

impl Inference {
    fn new(spec: &OverlapSpec, model: &Model) -> Result<Self> {
        if spec.sampling.theory_only {
            return Ok(Self::TheoryOnly);
        }
        let n = spec.sampling.n.ok_or_else(|| Error::input("give the size with -n, or use --theory-only"))?;
        require!(n >= 1, "-n must be at least 1");
        require!(model.rows(n).iter().all(|&rows| rows <= MOST_ROWS), "-n and --alpha give over 2^40 rows");
        require!(spec.draws <= MOST_DRAWS, "--draws can be at most {MOST_DRAWS}");
        let student = spec.student()?;
        let last = model.components() - 1;
        let listed = (0..=last).filter(|column| spec.subset.contains(column)).count();
        require!(listed == spec.subset.len(), "--subset must list different columns from 0 to {last}");
        let method = match spec.method.ok_or_else(|| Error::input("choose --method exact, mcmc or amp"))? {
            Method::Amp => return amp::denoisers(&student).map(Self::Amp),
            Method::Exact => posterior::enumeration(&student, n)?,
            Method::Mcmc => posterior::chains(&student, n, &spec.chains)?,
        };
        let (matched, subset) = (spec.is_matched(), spec.subset.clone());
        Ok(Self::Posterior(Measurement { method, student, matched, subset, draws: spec.draws }))
    }
}

struct OverlapJob {
    /// With the size, K and α that an instance file implies.
    spec: OverlapSpec,
    /// 0 if there is no size, as only `--theory-only` allows.
    n: usize,
    /// The model of the data.
    model: Model,
    side: SideChannel,
    file: Option<InstanceReader>,
    inference: Inference,
}

impl OverlapJob {
    fn new(mut spec: OverlapSpec) -> Result<Self> {
        let arrays = spec.instance.as_ref().map(|file| InstanceArrays::open(&file.0)).transpose()?;
        let sizes = arrays.as_ref().map(|arrays| instance_sizes::infer(arrays, &mut spec)).transpose()?;
        let n = spec.sampling.n.unwrap_or(0);
        let model = spec.model.model()?;
        theory::check(&spec)?;
        if spec.method == Some(Method::Amp) {
            // This only checks the settings. Each instance gets its own plan, since it may bring a side channel.
            amp::plan(&spec.amp, &model, false)?;
        }
        let side = spec.model.side(model.components())?;
        let inference = Inference::new(&spec, &model)?;
        let file = arrays.zip(sizes).map(|(arrays, sizes)| InstanceReader::new(arrays, sizes, &spec, &model));
        let file = file.transpose()?;
        Ok(Self { spec, n, model, side, file, inference })
    }

    /// The prediction, and the remarks on a user's file. Its first sample sets the scale of the designs, and
    /// λ unless that is drawn as `--side` says.
    fn examine(&self) -> Result<(Record, Remarks)> {
        let Self { spec, model, side, n, .. } = self;
        let mut rule = LambdaRule::new(model, side, *n);
        let Some(file) = &self.file else { return Ok((self.theory(model, &rule)?, Remarks::default())) };
        let key = Key { seed: spec.sampling.seed, sample: 0 };
        let first = file.read(side, key)?;
        let scales: Vec<f64> = first.design_matrices(model).into_iter().map(design::scale).collect();
        let mut remarks = file.remarks.clone();
        let doubts = plausibility::doubts(model, &first);
        let is_misfit = !doubts.is_empty();
        remarks.extend(instance_remarks::remarks(spec, model, &first, &scales, doubts));
        let lambdas: Vec<_> = first.sides.into_iter().map(|side| side.lambda).collect();
        let (block, of_all_samples) = (model.studied().start, file.lambdas()?);
        let varies = of_all_samples.iter().any(|lambda| *lambda != of_all_samples[0]);
        let follows_rule = lambdas[0] == side.lambda(key, block, model.components(), *n)
            || (varies && of_all_samples.iter().all(|lambda| rule.covers(block, lambda)));
        if !follows_rule {
            rule.fix(model, &lambdas);
            let warning = "λ differs between the file's samples, but the prediction is for the first one's; if they \
                           were drawn with --side, give that flag again";
            remarks.warnings.extend((varies && !spec.theory.no_theory).then(|| warning.into()));
        }
        let mut record = self.theory(&model.with_design_scales(&scales), &rule)?;
        record.store(&DATA_MISFIT, &is_misfit);
        Ok((record, remarks))
    }

    /// The `theory/` arrays, or the reason why there are none.
    fn theory(&self, model: &Model, rule: &LambdaRule) -> Result<Record> {
        let spec = &self.spec;
        if spec.theory.no_theory {
            return Ok(Record::default());
        }
        if !spec.is_matched() {
            return Ok(theory::unavailable("the theory is that of a student who knows the snr".into()));
        }
        theory::record(spec, model, rule, self.n)
    }

    /// The whole instance, on every rank. Collective.
    fn whole_instance(&self, context: &Context) -> Collective<Instance> {
        let instance = context.phase("instance", 0.0, || match &self.file {
            Some(file) => context.comm.agree(file.read(&self.side, context.key)),
            None => Ok(Instance::draw(&self.model, &self.side, self.n, context.key)),
        })?;
        if self.spec.save_instance && context.comm.is_root() {
            InstanceDatasets::new(&self.model, self.n).save(&instance, context.sink);
        }
        Ok(instance)
    }

    /// A drawn instance with its matrices dealt to the ranks. Unless it is saved, each draws only its own rows. Collective.
    fn distributed_instance<'a>(&self, context: &Context<'a>) -> Collective<DistributedInstance<'a>> {
        let whole = self.spec.save_instance.then(|| self.whole_instance(context)).transpose()?;
        Ok(context.phase("instance", 0.0, || match whole {
            Some(instance) => DistributedInstance::deal(&self.model, instance, context.comm),
            None => DistributedInstance::draw(&self.model, &self.side, self.n, context.key, context.comm),
        }))
    }
}

impl Job for OverlapJob {
    fn size(&self) -> usize {
        self.n
    }

    fn cost(&self, ranks: usize) -> Cost {
        let amp_cost = |has_instance_file| amp::cost(&self.spec.amp, &self.model, self.n, has_instance_file, ranks);
        match &self.inference {
            Inference::TheoryOnly => Cost::default(),
            Inference::Amp(_) => amp_cost(self.spec.has_instance_file()),
            Inference::Posterior(measurement) => {
                let saving = MemorySaving { flags: "--method amp", memory: amp_cost(false).memory, shared_memory: 0.0 };
                let savings = if amp::denoisers(&self.model).is_ok() { vec![saving] } else { Vec::new() };
                Cost { savings, ..posterior::cost(measurement, self.n, ranks) }
            }
        }
    }

    fn theory_flops(&self) -> f64 {
        theory::flops(&self.spec, &self.model, &self.side, self.n)
    }

    fn usable_ranks(&self, available: usize) -> usize {
        match &self.inference {
            Inference::TheoryOnly => 1,
            Inference::Amp(_) => available,
            Inference::Posterior(measurement) => measurement.method.usable_ranks().min(available),
        }
    }

    fn streamed(&self) -> Vec<Streamed> {
        if self.spec.save_instance { InstanceDatasets::new(&self.model, self.n).into_list() } else { Vec::new() }
    }

    fn prepare(self: Box<Self>, comm: &Comm) -> Collective<Prepared> {
        let (mut theory, mut remarks) = comm.agree(self.examine())?;
        let size = (self.n > 0 && self.file.is_none()).then_some(self.n);
        theory.store(&SIZE, &self.spec.sampling.n);
        theory.merge(PREMISES.record(&Premises::new(&self.model, &self.side, size)));
        remarks.extend(comm.agree(self.spec.model.prior_remarks())?);
        Ok(Prepared { theory, remarks, sampler: self })
    }
}

impl Sampler for OverlapJob {
    fn sample(&self, context: &Context) -> Collective<Sample> {
        match &self.inference {
            Inference::TheoryOnly => Ok(Sample::default()),
            Inference::Amp(denoisers) if self.file.is_some() => {
                amp::sample_from_file(&self.spec, &denoisers.model, self.whole_instance(context)?, context)
            }
            Inference::Amp(denoisers) => {
                amp::sample(&self.spec, denoisers, &self.distributed_instance(context)?, None, context)
            }
            Inference::Posterior(measurement) => {
                Ok(posterior::sample(&self.spec, measurement, &self.whole_instance(context)?, context))
            }
        }
    }
}
