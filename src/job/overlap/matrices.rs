//! The matrix of a run, if its entries are not independent and Gaussian: its checks, its loading, and its spectrum.

use super::spec::OverlapSpec;
use crate::bayes::vamp::learning::Learned;
use crate::bayes::vamp::own_spike::OwnSpike;
use crate::ensemble::{Demand, EnsembleAndLaw, Parameter, SpectralLaw, Spike, SpikeDirection};
use crate::error::{Collective, Error, Result, require};
use crate::input::{Hints, TableFile};
use crate::job::semirandom::matrices::{Loaded, MatrixPlan};
use crate::model::channel::NoisyRows;
use crate::model::design::{Basis, Block, Design, DesignLaw, FastDesign, GramSolver, StoredDesign};
use crate::model::noise::{MOST_DEGREE, NoiseSpectrum};
use crate::model::planted::rows_at;
use crate::model::{Instance, Model, SideChannel, Structure};
use crate::operator::{Outcome, Shape};
use crate::parallel::Comm;
use crate::random::Key;
use crate::store::Remarks;
use std::sync::Arc;

/// The λ, over the mean eigenvalue, down to which an estimated spectrum has to hold if σ is not known beforehand.
const USUAL_SHIFT: f64 = 1e-3;
/// An estimated law of the noise has to hold this near its edge, as a share of its width.
const NEAREST_OUTLIER: f64 = 1e-2;

/// Before anything large is read.
pub enum MatrixChoice {
    /// The model's own, or that of `--instance`.
    Plain,
    Fast {
        basis: Basis,
        law: DesignLaw,
        remarks: Remarks,
    },
    DesignFile(Box<TableFile>),
    Noise(Box<MatrixPlan>),
}

pub enum Matrices {
    Plain,
    Fast {
        basis: Basis,
        law: DesignLaw,
    },
    /// That of `--design FILE`, or under VAMP that of the first sample of `--instance`.
    Stored(StoredDesign),
    Noise {
        ensemble: EnsembleAndLaw,
        spectrum: Arc<NoiseSpectrum>,
    },
    /// The first sample of `--instance`, under VAMP.
    OwnSpike(OwnSpike),
}

impl MatrixChoice {
    /// It sets the n and α that a file implies. `steps` is the most that VAMP takes.
    pub fn new(spec: &mut OverlapSpec, steps: usize) -> Result<Self> {
        require!((1..=MOST_DEGREE).contains(&spec.noise.degree), "--degree must be between 1 and {MOST_DEGREE}");
        if spec.chooses_noise() {
            return Self::of_noise(spec, steps);
        }
        if !spec.chooses_design() {
            return Ok(Self::Plain);
        }
        if let Some(file) = spec.design.file() {
            let place = "--design is not gaussian, haar, hadamard or cosine, so it is read as a file";
            let table = TableFile::open(&file.0, Hints::new("design", spec.design.design_labels));
            let table = table.map_err(|error| error.at(place))?;
            let (rows, n) = (table.rows, table.columns);
            require!(spec.sampling.n.is_none_or(|given| given == n), "the design has n = {n} columns; leave -n out");
            let fits = spec.model.alpha.iter().all(|&alpha| rows_at(alpha, n) == rows);
            require!(fits, "the design has {rows} rows for {n} columns; leave --alpha out");
            (spec.sampling.n, spec.model.alpha) = (Some(n), vec![rows as f64 / n as f64]);
            return Ok(Self::DesignFile(table.into()));
        }
        let Some(basis) = spec.design.basis() else { return Ok(Self::Plain) };
        let n = spec.sampling.n.unwrap_or(1).max(1);
        require!(
            basis != Basis::Hadamard || n.is_power_of_two(),
            "a hadamard design needs n to be a power of two, such as {}, not {n}; haar and cosine take any n",
            n.next_power_of_two()
        );
        let mut remarks = Remarks::default();
        Ok(Self::Fast { basis, law: spec.design.law(&mut remarks)?, remarks })
    }

    fn of_noise(spec: &mut OverlapSpec, steps: usize) -> Result<Self> {
        require!(
            spec.is_vamp() || spec.method.is_none(),
            "only --method vamp takes a noise whose entries are not independent and Gaussian"
        );
        require!(spec.model.order == 2, "structured noise and --method vamp are for a spiked matrix: --order 2");
        let settings = spec.noise.matrix_settings();
        // In the basis of its eigenvectors a step takes one product, and else one for each degree.
        let is_diagonalised = settings.uses(Parameter::Spectrum);
        let mut products = if is_diagonalised { steps + 2 } else { (steps + 10) * spec.noise.degree };
        products += if spec.save_instance { spec.sampling.n.unwrap_or(0) } else { 0 };
        let plan = MatrixPlan::new(&settings, &spec.sampling, None, Demand::of_products(products))?;
        spec.sampling.n = spec.sampling.n.or(settings.matrix.is_some().then_some(plan.n));
        Ok(Self::Noise(plan.into()))
    }

    pub fn is_plain(&self) -> bool {
        matches!(self, Self::Plain)
    }

    pub fn usable_ranks(&self, n: usize, available: usize) -> usize {
        match self {
            Self::Fast { basis: Basis::Hadamard, .. } => 1 << available.min(n).ilog2(),
            Self::Noise(plan) => plan.usable_ranks(available),
            _ => available,
        }
    }

    /// Reads and factors what the samples share. `first` is the first sample of `--instance`. Collective.
    pub fn load(
        &self,
        spec: &OverlapSpec,
        model: &Model,
        first: Option<&Instance>,
        comm: &Comm,
    ) -> Collective<(Matrices, Remarks)> {
        let (matrices, mut remarks) = match (self, first.filter(|_| spec.is_vamp())) {
            (Self::Plain, None) => (Matrices::Plain, Remarks::default()),
            (Self::Plain, Some(instance)) => (Matrices::of_instance(spec, model, instance, comm)?, Remarks::default()),
            (Self::Fast { basis, law, remarks }, _) => {
                (Matrices::Fast { basis: *basis, law: law.clone() }, remarks.clone())
            }
            (Self::DesignFile(table), _) => {
                let mut block = Block::zeros(Shape { rows: table.rows, columns: table.columns }, comm);
                comm.agree(table.read_block(block.rows.clone(), block.columns.clone(), &mut block.entries))?;
                (Matrices::Stored(factor(spec, model, block, comm)?), table.account().into())
            }
            (Self::Noise(plan), _) => {
                let Loaded { ensemble, remarks, .. } = plan.load(false, comm)?;
                let spike = Spike { strength: model.spike_strength(), direction: SpikeDirection::Random };
                let outlier = |law: &SpectralLaw| {
                    let nearest = law.edge() + NEAREST_OUTLIER * (law.edge() - law.support().lowest);
                    Ok(vec![spike.outlier(law).eigenvalue.max(nearest)])
                };
                let ensemble = plan.with_law(ensemble, &outlier, comm)?;
                let spectrum = Arc::new(NoiseSpectrum::new(ensemble.law.clone(), spec.noise.degree));
                (Matrices::Noise { ensemble, spectrum }, remarks)
            }
        };
        if let (Matrices::Stored(design), true) = (&matrices, spec.is_vamp()) {
            remarks.extend(limits_of_vamp(design, model, comm));
        }
        Ok((matrices, remarks))
    }
}

/// What VAMP does not get right on this design. Collective.
fn limits_of_vamp(design: &StoredDesign, model: &Model, comm: &Comm) -> Remarks {
    let mut remarks = Remarks::default();
    if !design.is_factored() {
        remarks.notes.push(
            "Conjugate gradients only estimate the design's spectrum, so the log-evidence has a random error of order √n, and \
             all sites share one precision in their variances."
                .into(),
        );
    }
    let is_gaussian = model.priors[0].law.scalar().is_some_and(|prior| prior.components().len() == 1);
    if !is_gaussian && design.has_uneven_columns(comm) {
        remarks.warnings.push(
            "the design's columns differ widely in length, but VAMP gives them one precision, so its estimate may be far worse \
             than it claims; standardise the columns, as semiamp fit does"
                .into(),
        );
    }
    remarks
}

/// Only a user's design has sites that differ enough to need the eigenvectors for their variances. Collective.
pub fn factor(spec: &OverlapSpec, model: &Model, block: Block, comm: &Comm) -> Collective<StoredDesign> {
    let properties = model.layer(0).channel.properties();
    let signal = properties.parameters.snr * model.priors[0].second_moment()[[0, 0]];
    let is_known = properties.linear && !spec.amp.learn.contains(&Learned::Noise);
    let least_shift = if is_known { USUAL_SHIFT.min(properties.parameters.noise / signal) } else { USUAL_SHIFT };
    let wants_eigenvectors = spec.is_vamp() && spec.stores_estimate() && spec.has_own_matrix();
    let solver = spec.needs_design_spectrum().then(|| spec.design.solver(block.shape, wants_eigenvectors, least_shift));
    let design = StoredDesign::new(block, solver.unwrap_or(GramSolver::Absent), comm)?;
    let in_range = model.layer(0).channel.check_range(design.mean_square * model.priors[0].second_moment()[[0, 0]]);
    in_range.map_err(|reason| Error::input(reason).at("--channel, on this design").on_every_rank())?;
    Ok(design)
}

impl Matrices {
    /// What VAMP needs of a user's instance. Collective.
    pub fn of_instance(spec: &OverlapSpec, model: &Model, instance: &Instance, comm: &Comm) -> Collective<Self> {
        let Some(&shape) = model.design_shapes(instance.n).first() else {
            return OwnSpike::new(instance, spec.noise.degree, comm).map(Self::OwnSpike);
        };
        let copy = |first: usize, out: &mut [f64]| out.copy_from_slice(&instance.designs[0][first..first + out.len()]);
        factor(spec, model, Block::from_entries(shape, comm, copy), comm).map(Self::Stored)
    }

    /// The model as the theory takes it: with this spectrum, and a design of the standard scale.
    pub fn model_for_theory(&self, model: &Model) -> Model {
        let (structure, model) = match self {
            Self::Plain => return model.clone(),
            Self::Fast { law, .. } => (Structure::Design(law.clone()), model.clone()),
            Self::Stored(design) => {
                (Structure::Design(design.law.clone()), model.with_design_scales(&[design.mean_square]))
            }
            Self::Noise { spectrum, .. } => (Structure::Noise(Arc::clone(spectrum)), model.clone()),
            Self::OwnSpike(own) => (Structure::Noise(Arc::clone(&own.spectrum)), model.clone()),
        };
        Model { structure: Some(structure), ..model }
    }

    /// The design of a sample, unless it is Gaussian. Collective.
    pub fn design<'a>(&'a self, model: &Model, n: usize, key: Key, comm: &'a Comm) -> Option<Box<dyn Design + 'a>> {
        match self {
            Self::Fast { basis, law } => {
                let is_linear = model.layer(0).channel.properties().linear;
                Some(Box::new(FastDesign::draw(*basis, law, model.design_shapes(n)[0], is_linear, key, comm)))
            }
            Self::Stored(design) => Some(Box::new(design.on(comm))),
            Self::Plain | Self::Noise { .. } | Self::OwnSpike(_) => None,
        }
    }

    /// A whole instance on every rank, for a method that needs the design's entries. Collective.
    pub fn whole_instance(
        &self,
        model: &Model,
        side: &SideChannel,
        n: usize,
        key: Key,
        comm: &Comm,
    ) -> Outcome<Instance> {
        let alone = Comm::solo();
        // A transform need not suit the number of ranks.
        let comm = if matches!(self, Self::Stored(_)) { comm } else { &alone };
        let Some(design) = self.design(model, n, key, comm) else { return Ok(Instance::draw(model, side, n, key)) };
        let signal = model.priors[0].draw(key, 0, n);
        let z = design.rows().gather(&design.apply(&signal[design.sites().own()])?);
        let labels = model.layer(0).channel.observe(&z, 1, Some(NoisyRows { key, layer: 0, first_row: 0 }));
        let mut entries = vec![0.0; z.len() * n];
        design
            .visit_rows(&mut |row, first, values| entries[row * n + first..][..values.len()].copy_from_slice(values))?;
        comm.sum_each(&mut entries);
        Ok(Instance { designs: vec![entries], ..Instance::draw_vectors(model, side, n, key, |_| labels.clone()) })
    }
}
