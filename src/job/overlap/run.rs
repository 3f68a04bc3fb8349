//! From the settings to the sampler: the checks, the cost and the prediction.

use super::instance_file::{InstanceArrays, InstanceDatasets};
use super::instance_reader::InstanceReader;
use super::matrices::{Matrices, MatrixChoice};
use super::quantities::{DATA_MISFIT, PREMISES, SIZE};
use super::sampler::OverlapSampler;
use super::spec::{Method, OverlapSpec};
use super::{amp, instance_remarks, instance_sizes, passing, posterior, theory, vamp};
use crate::bayes::bounds::Premises;
use crate::bayes::lambda_rule::LambdaRule;
use crate::bayes::measurement::Measurement;
use crate::error::{Collective, Error, Result, require};
use crate::model::{Denoisers, Instance, Model, Observation, SideChannel, design, plausibility};
use crate::parallel::Comm;
use crate::quantity::Record;
use crate::random::Key;
use crate::runner::{Cost, Job, MemorySaving, Prepared};
use crate::store::{Remarks, Streamed};

/// No block can have more rows than this and fit in memory.
const MOST_ROWS: usize = 1 << 40;
const MOST_DRAWS: usize = 4096;

/// What is done with each instance.
pub enum Inference {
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

pub struct OverlapJob {
    /// With the size, K and α that an instance file implies.
    pub spec: OverlapSpec,
    /// 0 if there is no size, as only `--theory-only` allows.
    pub n: usize,
    /// The model of the data.
    pub model: Model,
    pub side: SideChannel,
    pub file: Option<InstanceReader>,
    pub matrix: MatrixChoice,
    pub inference: Inference,
}

impl OverlapJob {
    pub fn new(mut spec: OverlapSpec) -> Result<Self> {
        let arrays = spec.instance.as_ref().map(|file| InstanceArrays::open(&file.0)).transpose()?;
        let sizes = arrays.as_ref().map(|arrays| instance_sizes::infer(arrays, &mut spec)).transpose()?;
        let steps = passing::steps(&spec.amp);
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
            passing::plan(&spec, &model, false)?;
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

impl Job for OverlapJob {
    fn size(&self) -> usize {
        self.n
    }

    fn cost(&self, ranks: usize) -> Cost {
        let amp_cost = |has_instance_file| amp::cost(&self.spec.amp, &self.model, self.n, has_instance_file, ranks);
        let cost = match &self.inference {
            Inference::TheoryOnly => Cost::default(),
            Inference::Amp(_) => amp_cost(self.spec.has_instance_file() || !self.matrix.is_plain()),
            Inference::Vamp(_) => return vamp::cost::cost(&self.spec, &self.model, &self.matrix, self.n, ranks),
            Inference::Posterior(measurement) => {
                let saving = MemorySaving { flags: "--method amp", memory: amp_cost(false).memory, shared_memory: 0.0 };
                let savings = if amp::denoisers(&self.model).is_ok() { vec![saving] } else { Vec::new() };
                Cost { savings, ..posterior::cost(measurement, self.n, ranks) }
            }
        };
        let (memory, flops) = vamp::cost::of_design(&self.spec, &self.model, &self.matrix, self.n, ranks);
        Cost { memory: cost.memory + memory, flops: cost.flops + flops, ..cost }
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
        remarks.warnings.extend(theory::unresolved_noise(&self.spec, &self.model));
        remarks.warnings.extend(vamp::unlearned_prior(&self.spec, &self.model).map(String::from));
        let size = (self.n > 0 && self.file.is_none()).then_some(self.n);
        theory.store(&SIZE, &self.spec.sampling.n);
        theory.merge(PREMISES.record(&Premises::new(&self.model, &self.side, size)));
        remarks.extend(comm.agree(self.spec.model.prior_remarks())?);
        Ok(Prepared { theory, remarks, sampler: Box::new(OverlapSampler { job: *self, matrices }) })
    }
}
