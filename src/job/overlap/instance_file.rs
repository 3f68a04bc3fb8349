//! The layout of an instance in a file: what `--save-instance` writes and `--instance` reads.

use super::quantities::*;
use crate::bayes::observables::Observables;
use crate::error::{Result, require};
use crate::input::container::Container;
use crate::model::planted::rows_at;
use crate::model::tensor::sorted_tuples;
use crate::model::{Instance, Model, Observation};
use crate::parallel::address_space::free_memory;
use crate::quantity::{Axis, Quantity, Record};
use crate::store::{Sink, Streamed};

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
pub fn design(layer: usize) -> Quantity {
    if layer == 0 { DESIGN.clone() } else { DESIGN.with_suffix(&format!("_layer{}", layer + 1)) }
}

pub struct InstanceDatasets {
    /// Of each layer.
    pub designs: Vec<Streamed>,
    pub observations: Streamed,
    /// Of each block.
    pub signal: Vec<Streamed>,
    /// λ and Y of each studied block.
    pub sides: Vec<[Streamed; 2]>,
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

/// ⟨x⟩ of each studied block, for a run that stores its estimate.
pub fn posterior_means(model: &Model, n: usize, observables: Vec<Observables>) -> Record {
    let mut record = Record::default();
    for (factor, (block, observables)) in model.studied().zip(observables).enumerate() {
        record.store_over(&of_factor(&POSTERIOR_MEAN, factor), block_axes(model, n, block), observables.mean);
    }
    record
}

/// A user's file, whose arrays lie under `instance/` or, as is usual in `.npz` and `.mat` files, at the top.
pub struct InstanceArrays {
    container: Container,
    pub name: String,
    in_group: bool,
}

impl InstanceArrays {
    pub fn open(name: &str) -> Result<Self> {
        let container = Container::open(name)?;
        let in_group = container.has(&OBSERVATIONS.path);
        require!(
            in_group || container.has(OBSERVATIONS.name()),
            "{name} has neither /{} nor /{}; it holds [{}]",
            OBSERVATIONS.path,
            OBSERVATIONS.name(),
            container.names().join(", ")
        );
        Ok(Self { container, name: name.into(), in_group })
    }

    /// The file's own name for the array that `--save-instance` writes to `path`.
    pub fn own<'a>(&self, path: &'a str) -> &'a str {
        if self.in_group { path } else { path.rsplit('/').next().unwrap_or(path) }
    }

    pub fn has(&self, path: &str) -> bool {
        self.container.has(self.own(path))
    }

    /// Of an array that must exist and hold something.
    pub fn shape(&self, path: &str) -> Result<Vec<usize>> {
        let shape = self.container.shape(self.own(path))?;
        require!(!shape.contains(&0), "{}: /{} has the shape {shape:?}", self.name, self.own(path));
        Ok(shape)
    }

    /// What the reader did to the stored numbers.
    pub fn conventions(&self, path: &str) -> Result<Vec<String>> {
        self.container.conventions(self.own(path))
    }

    /// The whole array, or the slice at one `index` of its first axis.
    pub fn read(&self, path: &str, index: Option<usize>) -> Result<Vec<f64>> {
        let shape = self.shape(path)?;
        let bytes = 8.0 * shape.iter().skip(index.iter().len()).map(|&len| len as f64).product::<f64>();
        require!(
            bytes < free_memory(),
            "{}: /{} has the shape {shape:?}, which does not fit in memory",
            self.name,
            self.own(path)
        );
        self.container.read(self.own(path), index)
    }
}
