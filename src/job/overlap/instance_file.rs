//! Instances in HDF5 files: what `--save-instance` writes and `--instance` reads.

use super::model_settings::{LARGEST, ModelName, ModelSettings, side_matrix};
use super::quantities::axes::{COMPONENT, OBSERVATION, SORTED_TUPLE, block_axes, block_suffix, of_factor};
use super::quantities::sample::{DESIGN, OBSERVATIONS, SIDE_LAMBDA, SIDE_OBSERVATIONS, SIGNAL};
use crate::error::{Error, Result, require};
use crate::model::instance::{Instance, draw_sides};
use crate::model::planted::{Model, Stack, Top, rows_at, sorted_tuples};
use crate::model::side::{SideChannel, SideData};
use crate::quantity::{Axis, Quantity};
use crate::random::Key;
use crate::store::sample::{Sink, Streamed};
use hdf5::{Hyperslab, SliceOrIndex};
use ndarray::{Array2, IxDyn};

/// One dataset of an instance.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Signal(usize),
    Design(usize),
    Observations,
    /// Of the studied blocks, counted from the first.
    Lambda(usize),
    Side(usize),
}

/// θ of the layer of this index.
fn design(layer: usize) -> Quantity {
    if layer == 0 { DESIGN.clone() } else { DESIGN.with_suffix(&format!("_layer{}", layer + 1)) }
}

fn layout(model: &Model, n: usize) -> Vec<(Part, Streamed)> {
    let blocks = model.ratios().len();
    let mut parts = Vec::new();
    let mut add = |part, quantity: &Quantity, axes| parts.push((part, Streamed::new(quantity, axes)));
    let sites = |block| block_axes(model, n, block).remove(0);
    let observed = match model {
        Model::Asymmetric { .. } => (0..blocks).map(sites).collect(),
        Model::Stack(Stack { top: Top::Spike { order, .. }, .. }) => {
            vec![Axis::counting(SORTED_TUPLE.name, sorted_tuples(n, *order) as usize)]
        }
        Model::Stack(Stack { top: Top::Output(layer), .. }) => {
            let outputs = Axis::counting(OBSERVATION.name, rows_at(layer.alpha, n));
            let columns =
                (!layer.channel.properties().pooled).then(|| Axis::counting(COMPONENT.name, model.components()));
            [outputs].into_iter().chain(columns).collect()
        }
    };
    for layer in 0..model.layers().count() {
        let outputs = if layer + 1 < blocks { sites(layer + 1) } else { observed[0].clone() };
        add(Part::Design(layer), &design(layer), vec![outputs, sites(layer)]);
    }
    add(Part::Observations, &OBSERVATIONS, observed);
    for block in 0..blocks {
        add(Part::Signal(block), &SIGNAL.with_suffix(&block_suffix(model, block)), block_axes(model, n, block));
    }
    for (factor, block) in model.studied().enumerate() {
        add(Part::Lambda(factor), &of_factor(&SIDE_LAMBDA, factor), SIDE_LAMBDA.axes_of(&[model.components(); 2]));
        add(Part::Side(factor), &of_factor(&SIDE_OBSERVATIONS, factor), block_axes(model, n, block));
    }
    parts
}

/// The datasets of a saved instance.
pub fn streamed(model: &Model, n: usize) -> Vec<Streamed> {
    layout(model, n).into_iter().map(|(_, array)| array).collect()
}

/// Writes a whole instance. An unknown signal is left as NaN. For one rank to call.
pub fn save(model: &Model, instance: &Instance, sink: &dyn Sink) {
    for (part, array) in layout(model, instance.n) {
        let lambda: Vec<f64>;
        let values: &[f64] = match part {
            Part::Signal(block) => instance.signal.as_ref().map_or(&[], |signal| &signal[block]),
            Part::Design(layer) => &instance.designs[layer],
            Part::Observations => &instance.observations,
            Part::Side(index) => &instance.sides[index].observations,
            Part::Lambda(index) => {
                lambda = instance.sides[index].lambda.iter().copied().collect();
                &lambda
            }
        };
        let rows = values.chunks(array.axes[array.axes.len() - 1].len);
        rows.enumerate().for_each(|(row, values)| sink.write(&array.path, row, 0, values));
    }
}

pub struct InstanceFile {
    file: hdf5::File,
    name: String,
}

impl InstanceFile {
    pub fn open(name: &str) -> Result<Self> {
        std::fs::metadata(name).map_err(|error| Error::input(error).at(name))?;
        let file =
            hdf5::File::open(name).map_err(|error| Error::input(format!("cannot read {name} as HDF5: {error}")))?;
        Ok(Self { file, name: name.into() })
    }

    fn shape(&self, quantity: &Quantity) -> Option<Vec<usize>> {
        self.file.dataset(&quantity.path).ok().map(|dataset| dataset.shape())
    }

    /// The lengths of the last `count` axes of a dataset that must exist.
    fn last_axes(&self, quantity: &Quantity, count: usize) -> Result<Vec<usize>> {
        let path = &quantity.path;
        let shape = self.shape(quantity).ok_or_else(|| Error::input(format!("{} has no /{path}", self.name)))?;
        require!(shape.len() >= count && !shape.contains(&0), "{}: /{path} has the shape {shape:?}", self.name);
        Ok(shape[shape.len() - count..].to_vec())
    }

    /// Takes K and the ratios α from the shapes of the data, unless they are given, and returns n.
    pub fn complete(&self, settings: &mut ModelSettings) -> Result<usize> {
        let outputs = matches!(settings.model, ModelName::Linear | ModelName::Probit).then_some(&OBSERVATIONS);
        let shapes =
            [&SIGNAL, &SIDE_OBSERVATIONS].into_iter().chain(outputs).filter_map(|quantity| self.shape(quantity));
        settings.rank = settings.rank.or(shapes.into_iter().find(|shape| shape.len() == 3).map(|shape| shape[2]));
        let (first, rows) = match settings.model {
            ModelName::Spiked => return self.symmetric_size(settings.order),
            ModelName::Asymmetric => {
                let rows = self.last_axes(&OBSERVATIONS, settings.order)?;
                (rows[0], rows)
            }
            _ => {
                let designs = (0..).map(design).take_while(|design| self.shape(design).is_some());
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
        let parts = layout(model, n);
        let exists = |wanted| parts.iter().any(|(part, array)| *part == wanted && self.file.link_exists(&array.path));
        for (part, Streamed { path, axes, .. }) in &parts {
            let Ok(dataset) = self.file.dataset(path) else {
                let needed = match *part {
                    Part::Design(_) | Part::Observations => true,
                    Part::Signal(_) => (0..model.ratios().len()).any(|block| exists(Part::Signal(block))),
                    Part::Lambda(index) => exists(Part::Side(index)),
                    Part::Side(index) => exists(Part::Lambda(index)),
                };
                require!(!needed, "{} has no /{path}", self.name);
                continue;
            };
            // Axes of length 1, that of a single sample among them, may be left out.
            let found = dataset.shape();
            let wanted: Vec<_> = axes.iter().map(|axis| axis.len).collect();
            let held = dataset.size() / wanted.iter().fold(1, |size: usize, &len| size.saturating_mul(len));
            let long = |len: &&usize| **len != 1;
            require!(
                found.iter().filter(long).eq([held].iter().chain(&wanted).filter(long))
                    && (held == 1 || held == found[0]),
                "{}: /{path} has the shape {found:?}, but this model needs {wanted:?} for each sample; \
                 check --model, --rank, --order and --alpha",
                self.name
            );
            require!(held >= samples, "{}: /{path} holds {held} sample(s), fewer than --samples {samples}", self.name);
        }
        Ok(())
    }

    /// One sample of a dataset. `None` if it is absent, or is a signal that is all NaN.
    fn values(&self, part: Part, array: &Streamed, sample: usize) -> Result<Option<Vec<f64>>> {
        let Ok(dataset) = self.file.dataset(&array.path) else { return Ok(None) };
        let values = if dataset.size() == array.axes.iter().map(|axis| axis.len).product::<usize>() {
            dataset.read_raw()
        } else {
            let rest = std::iter::repeat_n(SliceOrIndex::from(..), dataset.ndim() - 1);
            let slab = Hyperslab::from([(sample..sample + 1).into()].into_iter().chain(rest).collect::<Vec<_>>());
            dataset.read_slice::<f64, _, IxDyn>(slab).map(|slice| slice.into_raw_vec_and_offset().0)
        };
        let values =
            values.map_err(|error| Error::input(format!("cannot read /{} as numbers: {error}", array.path)))?;
        if matches!(part, Part::Signal(_)) && values.iter().all(|value: &f64| value.is_nan()) {
            return Ok(None);
        }
        let wild = values.iter().position(|value| value.is_nan() || value.abs() > LARGEST);
        wild.map_or(Ok(()), |at| Err(Error::input(format!("/{} holds {:e} at entry {at}", array.path, values[at]))))?;
        Ok(Some(values))
    }

    /// The sample that `key` names, from a file that has passed its check. The file's side channel
    /// comes before `side`, which is drawn only if the file has none.
    pub fn read(&self, model: &Model, side: &SideChannel, n: usize, key: Key) -> Result<Instance> {
        let parts = layout(model, n);
        let read = |wanted: Part| {
            let (_, array) = parts.iter().find(|(part, _)| *part == wanted).expect("a part of this model");
            self.values(wanted, array, key.sample as usize)
        };
        let required = |part| Ok(read(part)?.expect("the check found it"));
        let assemble = || {
            let components = model.components();
            let rows = model.rows(n);
            let signal: Option<Vec<_>> =
                (0..rows.len()).map(|block| read(Part::Signal(block))).collect::<Result<_>>()?;
            let drawn = signal.as_ref().map(|signal| draw_sides(model, side, n, key, signal));
            let side_of = |(index, block): (usize, usize)| match (read(Part::Lambda(index))?, &drawn) {
                (Some(lambda), _) => {
                    let lambda =
                        side_matrix(&lambda, components).map_err(|error| error.at(format!("/{}", SIDE_LAMBDA.path)))?;
                    Ok(SideData::new(lambda, required(Part::Side(index))?))
                }
                (None, Some(drawn)) => Ok(drawn[index].clone()),
                (None, None) => {
                    require!(
                        side.strength == 0.0,
                        "--side needs the signal, or /{} and {}",
                        SIDE_LAMBDA.path,
                        SIDE_OBSERVATIONS.name()
                    );
                    Ok(SideData::new(Array2::zeros((components, components)), vec![0.0; rows[block] * components]))
                }
            };
            let sides = model.studied().enumerate().map(side_of).collect::<Result<_>>()?;
            let designs = parts.iter().filter(|(part, _)| matches!(part, Part::Design(_)));
            let designs = designs.map(|(part, _)| required(*part)).collect::<Result<_>>()?;
            let instance = Instance { n, signal, designs, observations: required(Part::Observations)?, sides };
            instance.check_labels(model).map_err(Error::input)?;
            Ok(instance)
        };
        assemble().map_err(|error: Error| error.at(format!("{}, sample {}", self.name, key.sample)))
    }
}
