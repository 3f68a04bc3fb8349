//! `--instance`: checks a user's arrays against the model's shapes, and reads its samples.

use super::instance_file::{InstanceArrays, InstanceDatasets};
use super::instance_sizes::{ASYMMETRY, InferredSizes};
use super::labels::LabelCoding;
use super::law_settings::LARGEST;
use super::model_settings::{ModelName, side_matrix};
use super::quantities::{DESIGN, SIDE_LAMBDA, SIDE_OBSERVATIONS, SITE};
use super::spec::OverlapSpec;
use crate::error::{Error, Result, require};
use crate::model::instance::draw_sides;
use crate::model::{Instance, Model, SideChannel, SideData, TensorShape};
use crate::quantity::Axis;
use crate::random::Key;
use crate::runner::report::significant;
use crate::setting::Choice;
use crate::store::{Remarks, Streamed};
use ndarray::{Array2, ArrayViewD, Dimension};

/// The entries i₁ ≤ … ≤ iₚ of a symmetric tensor that is stored whole. Of a matrix, one triangle may be zero.
fn sorted_entries(values: &[f64], shape: &TensorShape) -> Result<Vec<f64>> {
    let mut whole = ArrayViewD::from_shape(&shape.lengths[..], values).expect("the shape has been checked");
    let is_upper =
        |matrix: ArrayViewD<f64>| matrix.outer_iter().enumerate().all(|(i, row)| row.iter().take(i).all(|&y| y == 0.0));
    if whole.ndim() == 2 && is_upper(whole.t()) {
        whole = whole.reversed_axes();
    }
    let allowed = ASYMMETRY * values.iter().fold(0.0, |most, value| value.abs().max(most));
    for axis in 1..if whole.ndim() == 2 && is_upper(whole.view()) { 0 } else { whole.ndim() } {
        let mut mirrored = whole.view();
        mirrored.swap_axes(axis - 1, axis);
        let Some(at) = whole.iter().zip(&mirrored).position(|(y, mirror)| (y - mirror).abs() > allowed) else {
            continue;
        };
        let (place, y) = whole.indexed_iter().nth(at).expect("found above");
        let remedy = if whole.ndim() == 2 { ", or save (Y + Yᵀ)/√2 and double --snr" } else { "" };
        return Err(Error::input(format!(
            "the observations are not symmetric: entry {:?} is {y}, but its mirror is {}; use --model asymmetric{remedy}",
            place.slice(),
            mirrored[&place]
        )));
    }
    let mut entries = Vec::new();
    for fibre in shape.prefixes(whole.ndim() - 1, 0) {
        let row = fibre.iter().fold(whole.view(), |view, &index| view.index_axis_move(ndarray::Axis(0), index));
        entries.extend(row.iter().skip(shape.first_after(&fibre, 0)));
    }
    Ok(entries)
}

/// A file whose shapes fit the model.
pub struct InstanceReader {
    arrays: InstanceArrays,
    model: Model,
    n: usize,
    datasets: InstanceDatasets,
    /// The shape of a symmetric tensor that is stored whole.
    whole_tensor: Option<TensorShape>,
    coding: LabelCoding,
    /// How the file was understood.
    pub remarks: Remarks,
}

impl InstanceReader {
    /// `spec` holds the `sizes` already.
    pub fn new(arrays: InstanceArrays, sizes: InferredSizes, spec: &OverlapSpec, model: &Model) -> Result<Self> {
        let (n, samples) = (sizes.n, spec.samples_needed()?);
        let mut datasets = InstanceDatasets::new(model, n);
        let whole_tensor = model.tensor_shape(n).filter(|_| sizes.is_whole);
        if let Some(shape) = &whole_tensor {
            datasets.observations.axes = shape.lengths.iter().map(|&len| Axis::counting(SITE.name, len)).collect();
        }
        let (model, coding, mut remarks) = (model.clone(), LabelCoding::Signs, Remarks::default());
        let mut reader = Self { arrays, model, n, datasets, whole_tensor, coding, remarks: Remarks::default() };
        reader.check(spec, &mut remarks)?;
        if reader.model.output().is_some_and(|layer| layer.channel.properties().signs) {
            let labels = (0..samples).map(|sample| reader.values(&reader.datasets.observations, sample, false));
            reader.coding = LabelCoding::infer(&reader.model, spec.labels, labels, &mut remarks)?;
        }
        Ok(Self { remarks, ..reader })
    }

    /// The arrays that are read. The signal and each side channel may be left out, but only as a whole.
    fn used_arrays(&self) -> Vec<&Streamed> {
        let InstanceDatasets { designs, observations, signal, sides } = &self.datasets;
        let optional = [&signal[..]].into_iter().chain(sides.iter().map(|side| &side[..]));
        let present = optional.filter(|group| group.iter().any(|array| self.arrays.has(&array.path)));
        designs.iter().chain([observations]).chain(present.flatten()).collect()
    }

    /// The number of samples in an array. Axes of length 1, that of a single sample among them, may be left out.
    fn samples_in(&self, Streamed { path, axes, .. }: &Streamed) -> Result<usize> {
        let (found, wanted) = (self.arrays.shape(path)?, Vec::from_iter(axes.iter().map(|axis| axis.len)));
        let long = |shape: &[usize]| Vec::from_iter(shape.iter().copied().filter(|&len| len != 1));
        match found.split_first() {
            _ if long(&found) == long(&wanted) => Ok(1),
            Some((&samples, rest)) if long(rest) == long(&wanted) => Ok(samples),
            _ => Err(Error::input(format!(
                "{}: /{} has the shape {found:?}, but this model needs {wanted:?} for each sample; check --model, --rank, \
                 --order and --alpha, that a design has one row for each observation, and that samples lie along the first axis",
                self.arrays.name,
                self.arrays.own(path)
            ))),
        }
    }

    /// Checks the shapes, and says what they were taken to mean.
    fn check(&self, spec: &OverlapSpec, remarks: &mut Remarks) -> Result<()> {
        let (name, samples, used) = (&self.arrays.name, spec.samples_needed()?, self.used_arrays());
        let (mut counts, mut conventions) = (Vec::new(), Vec::new());
        for array in &used {
            let (held, path) = (self.samples_in(array)?, self.arrays.own(&array.path));
            require!(
                held >= samples,
                "{name}: /{path} holds {held} sample(s), and this run needs {samples}; --samples and --first-sample \
                 count the file's rows, from 0"
            );
            counts.push((held, path));
            conventions.extend(self.arrays.conventions(&array.path)?);
        }
        counts.sort_unstable();
        let ((held, _), (most, longest)) = (counts[0], counts[counts.len() - 1]);
        conventions.sort();
        conventions.dedup();

        let alphas: Vec<_> = spec.model.alpha.iter().map(|&alpha| significant(alpha, 4)).collect();
        let alpha =
            if spec.model.model == ModelName::Spiked { String::new() } else { format!(", α = {}", alphas.join(", ")) };
        let count = if held == 1 { "one sample".into() } else { format!("{held} samples") };
        let conventions: String = conventions.iter().map(|phrase| format!(", {phrase}")).collect();
        let choice = if held > 1 { " --samples says how many of them run." } else { "" };
        let (n, components) = (self.n, self.model.components());
        remarks
            .notes
            .push(format!("{name} is read as {count} of n = {n}, K = {components}{alpha}{conventions}.{choice}"));
        if self.whole_tensor.is_some() {
            remarks.notes.push("The observations are a whole symmetric array, whose mirror entries count once.".into());
        } else if self.model.tensor_shape(n).is_some_and(|shape| shape.symmetric) {
            let order = "for a matrix, the upper triangle with its diagonal, row by row";
            remarks.notes.push(format!("The observations are taken as the entries i₁ ≤ … ≤ iₚ: {order}."));
        }
        if most > held {
            remarks.warnings.push(format!(
                "/{longest} is read as {most} samples, though other arrays hold {held}; if its first axis holds the K columns, \
                 save it transposed"
            ));
        }
        if self.datasets.designs.is_empty() && self.arrays.has(&DESIGN.path) {
            remarks
                .warnings
                .push(format!("{name} has a design, which --model {} does not use", spec.model.model.name()));
        }
        Ok(())
    }

    /// One sample of an array. It may be all NaN if it is `optional`, as a signal that is not known is.
    fn values(&self, array: &Streamed, sample: usize, optional: bool) -> Result<Vec<f64>> {
        let values = self.arrays.read(&array.path, (self.samples_in(array)? > 1).then_some(sample))?;
        let is_unknown = optional && values.iter().all(|value: &f64| value.is_nan());
        let (name, path) = (&self.arrays.name, self.arrays.own(&array.path));
        for (at, value) in values.iter().enumerate() {
            require!(
                is_unknown || value.abs() <= LARGEST,
                "{name}, sample {sample}: /{path} holds {value:e} at entry {at}"
            );
        }
        Ok(values)
    }

    /// The entries of λ in each of the file's samples, for its first studied block. Empty if the file has no λ.
    pub fn lambdas(&self) -> Result<Vec<Vec<f64>>> {
        let [lambda, _] = &self.datasets.sides[0];
        let entries = if self.arrays.has(&lambda.path) { self.arrays.read(&lambda.path, None)? } else { Vec::new() };
        let samples = entries.chunks(self.model.components().pow(2));
        // Those of an interrupted run that it has not reached are NaN.
        Ok(samples.filter(|lambda| !lambda[0].is_nan()).map(Vec::from).collect())
    }

    /// The sample that `key` names. The file's side channel comes before `side`, which is drawn only if the file has none.
    pub fn read(&self, side: &SideChannel, key: Key) -> Result<Instance> {
        let Self { arrays, model, datasets, n, .. } = self;
        let (components, sample) = (model.components(), key.sample as usize);
        let here = |error: Error| error.at(format!("{}, sample {sample}", arrays.name));
        let read = |array| self.values(array, sample, false);
        let designs = datasets.designs.iter().map(read).collect::<Result<_>>()?;
        let mut observations = read(&datasets.observations)?;
        if let Some(shape) = &self.whole_tensor {
            observations = sorted_entries(&observations, shape).map_err(here)?;
        }
        self.coding.decode(&mut observations).map_err(here)?;

        let stored = datasets.signal.iter().filter(|array| arrays.has(&array.path));
        let signal = stored.map(|array| self.values(array, sample, true)).collect::<Result<Vec<_>>>()?;
        let is_known = !signal.is_empty() && signal.iter().all(|block| !block[0].is_nan());
        let drawn = is_known.then(|| draw_sides(model, side, *n, key, &signal));
        let mut sides = Vec::new();
        for (factor, [lambda, observations]) in datasets.sides.iter().enumerate() {
            sides.push(if arrays.has(&lambda.path) {
                let matrix = side_matrix(&read(lambda)?, components);
                SideData::new(matrix.map_err(|error| here(error.at(format!("/{}", lambda.path))))?, read(observations)?)
            } else if let Some(drawn) = &drawn {
                drawn[factor].clone()
            } else {
                let (first, second) = (arrays.own(&SIDE_LAMBDA.path), SIDE_OBSERVATIONS.name());
                require!(side.strength == 0.0, "{}: --side needs the signal, or /{first} and {second}", arrays.name);
                SideData::new(Array2::zeros((components, components)), vec![0.0; observations.axes[0].len * components])
            });
        }
        let instance = Instance { n: *n, signal: is_known.then_some(signal), designs, observations, sides };
        instance.check_labels(model).map_err(|reason| here(Error::input(reason)))?;
        Ok(instance)
    }
}
