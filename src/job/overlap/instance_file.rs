//! Instances in HDF5 files: what `--save-instance` writes and `--instance` reads.

use super::model_settings::{LARGEST, ModelName, ModelSettings, side_matrix};
use super::quantities::*;
use crate::bayes::observables::Observables;
use crate::error::{Error, Result, require};
use crate::model::instance::draw_sides;
use crate::model::planted::rows_at;
use crate::model::tensor::sorted_tuples;
use crate::model::{Instance, Model, Observation, SideChannel, SideData};
use crate::quantity::{Axis, Quantity, Record};
use crate::random::Key;
use crate::store::{Sink, Streamed};
use hdf5::{Hyperslab, SliceOrIndex};
use ndarray::{Array2, IxDyn};

/// What tells the names of any block, studied or not, from those of block 0.
fn block_suffix(model: &Model, block: usize) -> String {
    if block > 0 && !model.hidden.is_empty() { format!("_layer{block}") } else { factor_suffix(block) }
}

/// The axes of a block: its rows and its columns.
fn block_axes(model: &Model, n: usize, block: usize) -> Vec<Axis> {
    let sites = Axis::counting(&format!("{}{}", SITE.name, block_suffix(model, block)), model.rows(n)[block]);
    vec![sites, Axis::counting(COMPONENT.name, model.components())]
}

/// θ of the layer of this index.
fn design(layer: usize) -> Quantity {
    if layer == 0 { DESIGN.clone() } else { DESIGN.with_suffix(&format!("_layer{}", layer + 1)) }
}

pub struct InstanceDatasets {
    /// Of each layer.
    designs: Vec<Streamed>,
    observations: Streamed,
    /// Of each block.
    signal: Vec<Streamed>,
    /// λ and Y of each studied block.
    sides: Vec<[Streamed; 2]>,
}

impl InstanceDatasets {
    pub fn new(model: &Model, n: usize) -> Self {
        let blocks = model.ratios.len();
        let sites = |block| block_axes(model, n, block).remove(0);
        let observed = match &model.observation {
            Observation::Tensor(tensor) if tensor.symmetric => {
                vec![Axis::counting(SORTED_TUPLE.name, sorted_tuples(n, tensor.order) as usize)]
            }
            Observation::Tensor(_) => (0..blocks).map(sites).collect(),
            Observation::Layer(layer) => {
                let outputs = Axis::counting(OBSERVATION.name, rows_at(layer.alpha, n));
                let columns =
                    (!layer.channel.properties().pooled).then(|| Axis::counting(COMPONENT.name, model.components()));
                [outputs].into_iter().chain(columns).collect()
            }
        };
        let design = |layer: usize| {
            let outputs = if layer + 1 < blocks { sites(layer + 1) } else { observed[0].clone() };
            Streamed::new(&design(layer), vec![outputs, sites(layer)])
        };
        let of_block = |quantity: Quantity, block| Streamed::new(&quantity, block_axes(model, n, block));
        let side = |(factor, block)| {
            let lambda = Streamed::of(&of_factor(&SIDE_LAMBDA, factor), &[model.components(); 2]);
            [lambda, of_block(of_factor(&SIDE_OBSERVATIONS, factor), block)]
        };
        Self {
            designs: (0..model.layers().count()).map(design).collect(),
            observations: Streamed::new(&OBSERVATIONS, observed),
            signal: (0..blocks).map(|block| of_block(SIGNAL.with_suffix(&block_suffix(model, block)), block)).collect(),
            sides: model.studied().enumerate().map(side).collect(),
        }
    }

    pub fn into_list(self) -> Vec<Streamed> {
        [self.designs, vec![self.observations], self.signal, self.sides.into_flattened()].concat()
    }

    /// Writes a whole instance. An unknown signal is left as NaN. For one rank to call.
    pub fn save(&self, instance: &Instance, sink: &dyn Sink) {
        let write = |array: &Streamed, values: &[f64]| {
            let rows = values.chunks(array.axes[array.axes.len() - 1].len);
            rows.enumerate().for_each(|(row, values)| sink.write(&array.path, row, 0, values));
        };
        self.designs.iter().zip(&instance.designs).for_each(|(array, design)| write(array, design));
        write(&self.observations, &instance.observations);
        self.signal.iter().zip(instance.signal.iter().flatten()).for_each(|(array, block)| write(array, block));
        for ([lambda, observations], side) in self.sides.iter().zip(&instance.sides) {
            write(lambda, &side.lambda.iter().copied().collect::<Vec<_>>());
            write(observations, &side.observations);
        }
    }
}

/// ⟨x⟩ of each studied block, which is stored with an instance that is saved or read.
pub fn posterior_means(model: &Model, n: usize, observables: Vec<Observables>) -> Record {
    let mut record = Record::default();
    for (factor, (block, observables)) in model.studied().zip(observables).enumerate() {
        record.store_over(&of_factor(&POSTERIOR_MEAN, factor), block_axes(model, n, block), observables.mean);
    }
    record
}

pub struct InstanceFile {
    file: hdf5::File,
    name: String,
}

impl InstanceFile {
    pub fn open(name: &str) -> Result<Self> {
        std::fs::metadata(name).map_err(|error| Error::input(error).at(name))?;
        let unreadable = |error| Error::input(format!("cannot read {name} as HDF5: {error}"));
        Ok(Self { file: hdf5::File::open(name).map_err(unreadable)?, name: name.into() })
    }

    fn dataset(&self, path: &str) -> Result<hdf5::Dataset> {
        self.file.dataset(path).map_err(|_| Error::input(format!("{} has no /{path}", self.name)))
    }

    /// The lengths of the last `count` axes of a dataset that must exist.
    fn last_axes(&self, quantity: &Quantity, count: usize) -> Result<Vec<usize>> {
        let (path, shape) = (&quantity.path, self.dataset(&quantity.path)?.shape());
        require!(shape.len() >= count && !shape.contains(&0), "{}: /{path} has the shape {shape:?}", self.name);
        Ok(shape[shape.len() - count..].to_vec())
    }

    /// Takes K and the ratios α from the shapes of the data, unless they are given, and returns n.
    pub fn complete(&self, settings: &mut ModelSettings) -> Result<usize> {
        let outputs = matches!(settings.model, ModelName::Linear | ModelName::Probit).then_some(&OBSERVATIONS);
        let with_columns = [&SIGNAL, &SIDE_OBSERVATIONS].into_iter().chain(outputs);
        let mut shapes = with_columns.filter_map(|quantity| Some(self.dataset(&quantity.path).ok()?.shape()));
        settings.rank = settings.rank.or(shapes.find(|shape| shape.len() == 3).map(|shape| shape[2]));
        let (first, rows) = match settings.model {
            ModelName::Spiked => return self.symmetric_size(settings.order),
            ModelName::Asymmetric => {
                let rows = self.last_axes(&OBSERVATIONS, settings.order)?;
                (rows[0], rows)
            }
            _ => {
                let designs = (0..).map(design).take_while(|design| self.dataset(&design.path).is_ok());
                let rows = designs.map(|design| Ok(self.last_axes(&design, 2)?[0])).collect::<Result<_>>()?;
                (self.last_axes(&DESIGN, 2)?[1], rows)
            }
        };
        if settings.alpha.is_empty() {
            settings.alpha = rows.iter().map(|&rows| rows as f64 / first as f64).collect();
        }
        match settings.model {
            ModelName::Generative => self.symmetric_size(2),
            ModelName::Asymmetric if settings.alpha.len() > 1 => Ok(rows_at(settings.alpha[0].recip(), first)),
            _ => Ok(first),
        }
    }

    fn symmetric_size(&self, order: usize) -> Result<usize> {
        let entries = self.last_axes(&OBSERVATIONS, 1)?[0];
        let guess = (entries as f64 * libm::tgamma(order as f64 + 1.0)).powf((order as f64).recip()) as usize;
        let fits = |n: &usize| sorted_tuples(*n, order) == entries as f64;
        (1..=guess + 1).rev().take(order + 2).find(fits).ok_or_else(|| {
            Error::input(format!(
                "{}: /{} must list the entries i₁ ≤ … ≤ iₚ of a tensor of order {order} along its \
                 last axis (for a matrix, the upper triangle row by row), and no such tensor has {entries}",
                self.name, OBSERVATIONS.path
            ))
        })
    }

    /// Checks the shapes against the model, for a run of `samples` instances.
    pub fn check(&self, model: &Model, n: usize, samples: usize) -> Result<()> {
        let InstanceDatasets { designs, observations, signal, sides } = InstanceDatasets::new(model, n);
        designs.iter().chain([&observations]).try_for_each(|array| self.check_dataset(array, samples))?;
        // The signal and each side channel may be left out, but only as a whole.
        for optional in [&signal[..]].into_iter().chain(sides.iter().map(|side| &side[..])) {
            if optional.iter().any(|array| self.file.link_exists(&array.path)) {
                optional.iter().try_for_each(|array| self.check_dataset(array, samples))?;
            }
        }
        Ok(())
    }

    fn check_dataset(&self, Streamed { path, axes, .. }: &Streamed, samples: usize) -> Result<()> {
        let dataset = self.dataset(path)?;
        // Axes of length 1, that of a single sample among them, may be left out.
        let found = dataset.shape();
        let wanted: Vec<_> = axes.iter().map(|axis| axis.len).collect();
        let held = dataset.size() / wanted.iter().fold(1, |size: usize, &len| size.saturating_mul(len));
        let long = |len: &&usize| **len != 1;
        require!(
            found.iter().filter(long).eq([held].iter().chain(&wanted).filter(long)) && (held == 1 || held == found[0]),
            "{}: /{path} has the shape {found:?}, but this model needs {wanted:?} for each sample; \
             check --model, --rank, --order and --alpha",
            self.name
        );
        require!(held >= samples, "{}: /{path} holds {held} sample(s), fewer than --samples {samples}", self.name);
        Ok(())
    }

    /// One sample of a dataset. It may be all NaN if it is `optional`, as a signal that is not known is.
    fn values(&self, array: &Streamed, sample: usize, optional: bool) -> Result<Vec<f64>> {
        let dataset = self.dataset(&array.path)?;
        let values = if dataset.size() == array.axes.iter().map(|axis| axis.len).product::<usize>() {
            dataset.read_raw()
        } else {
            let rest = std::iter::repeat_n(SliceOrIndex::from(..), dataset.ndim() - 1);
            let slab = Hyperslab::from([(sample..sample + 1).into()].into_iter().chain(rest).collect::<Vec<_>>());
            dataset.read_slice::<f64, _, IxDyn>(slab).map(|slice| slice.into_raw_vec_and_offset().0)
        };
        let values =
            values.map_err(|error| Error::input(format!("cannot read /{} as numbers: {error}", array.path)))?;
        let is_unknown = optional && values.iter().all(|value: &f64| value.is_nan());
        for (at, value) in values.iter().enumerate() {
            require!(is_unknown || value.abs() <= LARGEST, "/{} holds {value:e} at entry {at}", array.path);
        }
        Ok(values)
    }

    /// The sample that `key` names, from a file that has passed its check. The file's side channel
    /// comes before `side`, which is drawn only if the file has none.
    pub fn read(&self, model: &Model, side: &SideChannel, n: usize, key: Key) -> Result<Instance> {
        self.assemble(model, side, n, key).map_err(|error| error.at(format!("{}, sample {}", self.name, key.sample)))
    }

    fn assemble(&self, model: &Model, side: &SideChannel, n: usize, key: Key) -> Result<Instance> {
        let (datasets, components, sample) = (InstanceDatasets::new(model, n), model.components(), key.sample as usize);
        let read = |array| self.values(array, sample, false);
        let stored = datasets.signal.iter().filter(|array| self.file.link_exists(&array.path));
        let signal = stored.map(|array| self.values(array, sample, true)).collect::<Result<Vec<_>>>()?;
        let is_known = !signal.is_empty() && signal.iter().all(|block| !block[0].is_nan());
        let drawn = is_known.then(|| draw_sides(model, side, n, key, &signal));
        let mut sides = Vec::new();
        for (factor, [lambda, observations]) in datasets.sides.iter().enumerate() {
            sides.push(if self.file.link_exists(&lambda.path) {
                let lambda = side_matrix(&read(lambda)?, components);
                SideData::new(lambda.map_err(|error| error.at(format!("/{}", SIDE_LAMBDA.path)))?, read(observations)?)
            } else if let Some(drawn) = &drawn {
                drawn[factor].clone()
            } else {
                let (first, second) = (&SIDE_LAMBDA.path, SIDE_OBSERVATIONS.name());
                require!(side.strength == 0.0, "--side needs the signal, or /{first} and {second}");
                SideData::new(Array2::zeros((components, components)), vec![0.0; observations.axes[0].len * components])
            });
        }
        let designs = datasets.designs.iter().map(read).collect::<Result<_>>()?;
        let observations = read(&datasets.observations)?;
        let instance = Instance { n, signal: is_known.then_some(signal), designs, observations, sides };
        instance.check_labels(model).map_err(Error::input)?;
        Ok(instance)
    }
}
