//! From the settings to the samples: the checks, the prediction, and each instance's way to its method.

use super::design_settings::DesignSettings;
use super::instance_file::{InstanceArrays, InstanceDatasets};
use super::instance_reader::InstanceReader;
use super::matrices::{Matrices, MatrixChoice};
use super::model_settings::ModelName;
use super::noise_settings::NoiseSettings;
use super::quantities::{ALGORITHMIC, DATA_MISFIT, INFORMATION, MATRIX_MMSE, MMSE, PREMISES, SIZE};
use super::spec::{Method, OverlapSpec, TheorySettings};
use super::vamp::{self, VampSample};
use super::{amp, evidence, instance_remarks, instance_sizes, posterior, report, series, summary, theory};
use crate::bayes::bounds::Premises;
use crate::bayes::lambda_rule::LambdaRule;
use crate::bayes::measurement::Measurement;
use crate::bayes::message_passing::data::DistributedInstance;
use crate::error::{Collective, Error, Result, require};
use crate::model::{Denoisers, Instance, Model, Observation, SideChannel, design, plausibility};
use crate::operator::Failure;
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
        let design = self.chooses_design().then(|| self.design.inputs());
        let noise = self.chooses_noise().then(|| self.noise.matrix_settings().inputs());
        self.model.inputs().into_iter().chain(instance).chain(design.into_iter().chain(noise).flatten()).collect()
    }

    fn idle_settings(&self) -> Vec<IdleSetting> {
        let is = |method: Method| self.method == Some(method);
        let has_labels = self.instance.is_some()
            && matches!(
                self.model.model,
                ModelName::Probit | ModelName::Glm | ModelName::Committee | ModelName::Multilayer
            );
        let is_stored = self.model.is_regression() && (self.instance.is_some() || self.design.basis().is_none());
        let is_spiked = self.model.model == ModelName::Spiked;
        let of_design = match self.chooses_design() {
            true => self.design.idle_settings(),
            false => {
                IdleSetting::unless(false, &DesignSettings::KEYS, "--model linear, probit or glm, without --instance")
            }
        };
        let of_noise = match is_spiked && self.instance.is_none() {
            true => self.noise.matrix_settings().idle_ensemble_settings(),
            false => IdleSetting::unless(false, &NoiseSettings::KEYS, "--model spiked, without --instance"),
        };
        let groups = [
            self.model.idle_settings(),
            of_design,
            // The other jobs have a --degree of their own.
            of_noise.into_iter().filter(|idle| idle.key != "degree").collect(),
            IdleSetting::unless(
                is_spiked && (self.is_vamp() || self.chooses_noise()),
                &["degree"],
                "OAMP on a spiked matrix",
            ),
            IdleSetting::unless(
                self.is_vamp() && is_stored,
                &["resolvent", "solve-tolerance"],
                "VAMP on a stored design",
            ),
            IdleSetting::unless(self.is_vamp(), &["learn"], "--method vamp"),
            IdleSetting::unless(self.model.model != ModelName::Committee, &["student-snr"], "a model with noise"),
            IdleSetting::unless(self.has_side_channel(), &["side-exponent", "side-shape"], "--side"),
            IdleSetting::unless(has_labels, &["labels"], "--instance and a model with labels"),
            IdleSetting::unless(!self.passes_messages(), &["draws"], "--method exact or mcmc"),
            IdleSetting::unless(
                is(Method::Mcmc),
                &["replicas", "sweeps", "temperatures", "free-energy"],
                "--method mcmc",
            ),
            IdleSetting::unless(
                self.passes_messages(),
                &["iterations", "tolerance", "damping", "start"],
                "--method amp or vamp",
            ),
            IdleSetting::unless(self.theory.thresholds.is_some(), &["between"], "--thresholds"),
        ];
        groups.into_iter().flatten().collect()
    }

    fn stand_in(&self) -> Result<toml::Table> {
        let with_inferred_sizes = OverlapJob::new(self.clone())?.spec;
        let theory = TheorySettings { thresholds: None, between: Vec::new(), no_theory: true };
        let mut spec = Self { instance: None, theory, ..with_inferred_sizes };
        spec.design.design.take_if(|design| design.file().is_some());
        spec.noise.matrix = None;
        spec.config()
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
    /// With the model that it assumes.
    Vamp(Model),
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
        let method = match spec.method.ok_or_else(|| Error::input("choose --method exact, mcmc, amp or vamp"))? {
            Method::Amp => return amp::denoisers(&student).map(Self::Amp),
            Method::Vamp => return Ok(Self::Vamp(student)),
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
    matrix: MatrixChoice,
    inference: Inference,
}

struct OverlapSampler {
    job: OverlapJob,
    matrices: Matrices,
}

impl OverlapJob {
    fn new(mut spec: OverlapSpec) -> Result<Self> {
        let arrays = spec.instance.as_ref().map(|file| InstanceArrays::open(&file.0)).transpose()?;
        let sizes = arrays.as_ref().map(|arrays| instance_sizes::infer(arrays, &mut spec)).transpose()?;
        let steps = amp::steps(&spec.amp);
        let matrix = MatrixChoice::new(&mut spec, steps)?;
        let n = spec.sampling.n.unwrap_or(0);
        let model = spec.model.model()?;
        require!(matrix.is_plain() || model.components() == 1, "a structured design or noise takes --rank 1 only");
        theory::check(&spec)?;
        if spec.is_vamp() {
            vamp::check(&spec, &model)?;
        }
        if spec.passes_messages() {
            // This only checks the settings. Each instance gets its own plan, since it may bring a side channel.
            amp::plan(&spec, &model, false)?;
        }
        if spec.model.is_regression()
            && n > 0
            && (matches!(matrix, MatrixChoice::DesignFile(_)) || (spec.is_vamp() && matrix.is_plain()))
        {
            spec.design.check_solver(model.design_shapes(n)[0])?;
        }
        let side = spec.model.side(model.components())?;
        let inference = Inference::new(&spec, &model)?;
        let file = arrays.zip(sizes).map(|(arrays, sizes)| InstanceReader::new(arrays, sizes, &spec, &model));
        let file = file.transpose()?;
        Ok(Self { spec, n, model, side, file, matrix, inference })
    }

    /// The prediction, and the remarks on a user's file. Its `first` sample sets the scale of the designs, and
    /// λ unless that is drawn as `--side` says.
    fn examine(&self, first: Option<Instance>, matrices: &Matrices) -> Result<(Record, Remarks)> {
        let Self { spec, model, side, n, .. } = self;
        let mut rule = LambdaRule::new(model, side, *n);
        let Some((file, first)) = self.file.as_ref().zip(first) else {
            return Ok((self.theory(model, matrices, &rule)?, Remarks::default()));
        };
        let key = self.first_key();
        // VAMP takes a design as it is, and needs no model for what it learns.
        let designs = first.design_matrices(model).into_iter().filter(|_| !spec.is_vamp());
        let scales: Vec<f64> = designs.map(design::scale).collect();
        let is_stated = !spec.is_vamp() || (spec.amp.learn.is_empty() && model.output().is_some());
        let mut remarks = file.remarks.clone();
        let doubts = if is_stated { plausibility::doubts(model, &first) } else { Vec::new() };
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
        let model = match matrices {
            Matrices::OwnSpike(own) => Model { observation: Observation::spike(2, own.snr(model)), ..model.clone() },
            _ => model.with_design_scales(&scales),
        };
        let mut record = self.theory(&model, matrices, &rule)?;
        record.store(&DATA_MISFIT, &is_misfit);
        Ok((record, remarks))
    }

    /// The `theory/` arrays, or the reason why there are none.
    fn theory(&self, model: &Model, matrices: &Matrices, rule: &LambdaRule) -> Result<Record> {
        let spec = &self.spec;
        if spec.theory.no_theory {
            return Ok(Record::default());
        }
        if spec.is_vamp() && spec.instance.is_some() && !spec.amp.learn.is_empty() {
            return Ok(theory::unavailable("the parameters of the data are yet to be learned".into()));
        }
        if !spec.is_matched() {
            return Ok(theory::unavailable("the theory is that of a student who knows the snr".into()));
        }
        theory::record(spec, model, matrices, rule, self.n)
    }

    fn first_key(&self) -> Key {
        Key { seed: self.spec.sampling.seed, sample: 0 }
    }
}

impl OverlapSampler {
    /// The whole instance, on every rank. Collective.
    fn whole_instance(&self, context: &Context) -> Collective<Instance> {
        let OverlapJob { spec, model, side, n, file, .. } = &self.job;
        let draw = || {
            let drawn = self.matrices.whole_instance(model, side, *n, context.key, context.comm);
            let instance = drawn.map_err(|Failure(cause)| Error::input(cause))?;
            model
                .output()
                .map_or(Ok(()), |layer| layer.channel.check_finite(&instance.observations, 0))
                .map_err(Error::input)?;
            Ok(instance)
        };
        let read_or_draw = || context.comm.agree(file.as_ref().map_or_else(draw, |file| file.read(side, context.key)));
        let instance = context.phase("instance", 0.0, read_or_draw)?;
        if spec.save_instance && !spec.is_vamp() && context.comm.is_root() {
            InstanceDatasets::new(model, *n).save(&instance, context.sink);
        }
        Ok(instance)
    }

    /// A drawn instance with its matrices dealt to the ranks. Unless it is saved, each draws only its own rows. Collective.
    fn distributed_instance<'a>(&self, context: &Context<'a>) -> Collective<DistributedInstance<'a>> {
        let OverlapJob { spec, model, side, n, .. } = &self.job;
        let whole = spec.save_instance.then(|| self.whole_instance(context)).transpose()?;
        Ok(context.phase("instance", 0.0, || match whole {
            Some(instance) => DistributedInstance::deal(model, instance, context.comm),
            None => DistributedInstance::draw(model, side, *n, context.key, context.comm),
        }))
    }

    /// Collective.
    fn vamp(&self, student: &Model, context: &Context) -> Collective<Sample> {
        let OverlapJob { spec, model, side, n, file, .. } = &self.job;
        let instance = file.is_some().then(|| self.whole_instance(context)).transpose()?;
        // The matrix of a file's first sample has been factored for the prediction.
        let later = instance.as_ref().filter(|_| context.key.sample > 0);
        let factor =
            |instance| context.phase("factor", 0.0, || Matrices::of_instance(spec, student, instance, context.comm));
        let own = later.map(factor).transpose()?;
        let matrices = own.as_ref().unwrap_or(&self.matrices);
        VampSample { spec, model, student, side, matrices, instance: instance.as_ref(), n: *n, context }.run()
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
            Inference::Amp(_) => amp_cost(self.spec.has_instance_file() || !self.matrix.is_plain()),
            Inference::Vamp(_) => vamp::cost::cost(&self.spec, &self.model, &self.matrix, self.n, ranks),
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
            Inference::Vamp(_) => self.matrix.usable_ranks(self.n, available),
            Inference::Posterior(measurement) => measurement.method.usable_ranks().min(available),
        }
    }

    fn streamed(&self) -> Vec<Streamed> {
        match self.inference {
            Inference::Vamp(_) => vamp::streamed(&self.spec, &self.model, self.n),
            _ if self.spec.save_instance => InstanceDatasets::new(&self.model, self.n).into_list(),
            _ => Vec::new(),
        }
    }

    fn prepare(self: Box<Self>, comm: &Comm) -> Collective<Prepared> {
        let first = comm.agree(self.file.as_ref().map(|file| file.read(&self.side, self.first_key())).transpose())?;
        let (matrices, mut remarks) = self.matrix.load(&self.spec, &self.model, first.as_ref(), comm)?;
        let (mut theory, on_instance) = comm.agree(self.examine(first, &matrices))?;
        remarks.extend(on_instance);
        let size = (self.n > 0 && self.file.is_none()).then_some(self.n);
        theory.store(&SIZE, &self.spec.sampling.n);
        theory.merge(PREMISES.record(&Premises::new(&self.model, &self.side, size)));
        remarks.extend(comm.agree(self.spec.model.prior_remarks())?);
        Ok(Prepared { theory, remarks, sampler: Box::new(OverlapSampler { job: *self, matrices }) })
    }
}

impl Sampler for OverlapSampler {
    fn sample(&self, context: &Context) -> Collective<Sample> {
        let OverlapJob { spec, file, matrix, inference, .. } = &self.job;
        match inference {
            Inference::TheoryOnly => Ok(Sample::default()),
            Inference::Vamp(student) => self.vamp(student, context),
            Inference::Amp(denoisers) if file.is_some() || !matrix.is_plain() => {
                amp::sample_from_file(spec, &denoisers.model, self.whole_instance(context)?, context)
            }
            Inference::Amp(denoisers) => {
                amp::sample(spec, denoisers, &self.distributed_instance(context)?, None, context)
            }
            Inference::Posterior(measurement) => {
                Ok(posterior::sample(spec, measurement, &self.whole_instance(context)?, context))
            }
        }
    }
}
