//! The n, K and α that the shapes of a user's arrays imply.

use super::instance_file::{InstanceArrays, design};
use super::law_settings::MOST_COMPONENTS;
use super::model_settings::ModelName;
use super::quantities::{DESIGN, OBSERVATIONS, SIDE_LAMBDA, SIDE_OBSERVATIONS, SIGNAL};
use super::spec::OverlapSpec;
use crate::error::{Error, Result, require};
use crate::model::channel::COMMITTEE;
use crate::model::planted::rows_at;
use crate::model::tensor::sorted_tuples;
use crate::quantity::Quantity;

/// Mirror entries may differ by this share of their size, as those do that were rounded to single precision.
pub const ASYMMETRY: f64 = 1e-6;
/// The rows of a square array that tell a symmetric matrix from a stack of samples.
const ROWS_COMPARED: usize = 4;

pub struct InferredSizes {
    pub n: usize,
    /// Whether a symmetric tensor is stored whole, and not only at i₁ ≤ … ≤ iₚ.
    pub is_whole: bool,
}

/// The lengths of the last `count` axes.
fn last_axes(arrays: &InstanceArrays, quantity: &Quantity, count: usize) -> Result<Vec<usize>> {
    let (path, shape) = (arrays.own(&quantity.path), arrays.shape(&quantity.path)?);
    require!(shape.len() >= count, "{}: /{path} has the shape {shape:?}, but needs {count} axes", arrays.name);
    Ok(shape[shape.len() - count..].to_vec())
}

/// `None` if the file lacks the array.
fn optional_shape(arrays: &InstanceArrays, quantity: &Quantity) -> Result<Option<Vec<usize>>> {
    arrays.has(&quantity.path).then(|| arrays.shape(&quantity.path)).transpose()
}

/// The n at which a symmetric tensor has so many entries i₁ ≤ … ≤ iₚ.
fn size_with(entries: usize, order: usize) -> Option<usize> {
    let guess = (entries as f64 * libm::tgamma(order as f64 + 1.0)).powf((order as f64).recip()) as usize;
    (1..=guess.saturating_add(1)).rev().take(order + 2).find(|&n| sorted_tuples(n, order) == entries as f64)
}

/// Whether the corner of a square array is that of a symmetric or a triangular matrix.
fn starts_like_a_matrix(arrays: &InstanceArrays, side: usize) -> Result<bool> {
    let rows = (0..side.min(ROWS_COMPARED)).map(|row| arrays.read(&OBSERVATIONS.path, Some(row)));
    let rows = rows.collect::<Result<Vec<_>>>()?;
    let mut mirrors = (0..rows.len()).flat_map(|i| (0..i).map(move |j| (i, j))).map(|(i, j)| (rows[i][j], rows[j][i]));
    Ok(mirrors.all(|(below, above)| below * above == 0.0 || (below - above).abs() <= ASYMMETRY * below.abs().max(1.0)))
}

/// The size of a symmetric tensor. `known` is the n that `-n` or another array gives.
fn symmetric_size(
    arrays: &InstanceArrays,
    order: usize,
    known: Option<usize>,
    samples: usize,
) -> Result<InferredSizes> {
    let (name, path, shape) = (&arrays.name, arrays.own(&OBSERVATIONS.path), arrays.shape(&OBSERVATIONS.path)?);
    let last = match shape[..] {
        // A column vector, as MATLAB has them.
        [entries, 1] if samples == 1 && known != Some(1) => entries,
        _ => shape.last().copied().unwrap_or(1),
    };
    let is_cubic = last > 1 && shape.ends_with(&vec![last; order]);
    let whole = InferredSizes { n: last, is_whole: true };
    let Some(n) = size_with(last, order).filter(|_| !is_cubic || shape.len() == 2) else {
        require!(
            is_cubic,
            "{name}: /{path} has the shape {shape:?}, but must hold a symmetric tensor of order {order}: either whole, or \
             as its entries i₁ ≤ … ≤ iₚ (for a matrix, the upper triangle row by row); check --model and --order"
        );
        return Ok(whole);
    };
    let listed = InferredSizes { n, is_whole: false };
    if !is_cubic || known == Some(n) {
        return Ok(listed);
    }
    if known.is_some() || starts_like_a_matrix(arrays, last)? {
        return Ok(whole);
    }
    let has_as_many_signals = optional_shape(arrays, &SIGNAL)?.is_some_and(|shape| shape == [last, n]);
    require!(
        has_as_many_signals || samples > 1,
        "{name}: /{path} has the shape {shape:?} and is not symmetric. If it holds {last} samples of n = {n}, each as an \
         upper triangle, give -n {n}; if it is one {last}×{last} matrix, use --model asymmetric"
    );
    Ok(listed)
}

/// The K > 1 of an array that has two axes and so many `rows` in each sample, if its second axis holds the columns.
fn columns_of_one_sample(arrays: &InstanceArrays, quantity: &Quantity, rows: usize) -> Result<Option<usize>> {
    let Some(&[first, second]) = optional_shape(arrays, quantity)?.as_deref() else { return Ok(None) };
    if first != rows || !(2..=MOST_COMPONENTS).contains(&second) {
        return Ok(None);
    }
    require!(
        second != rows,
        "{}: /{} has the shape [{rows}, {rows}]. If that is one sample of K = {rows} columns, give --rank {rows}; if it is \
         {rows} samples of one column, give --rank 1",
        arrays.name,
        arrays.own(&quantity.path)
    );
    Ok(Some(second))
}

/// K, from the first array that shows it. Each of `with_columns` comes with its rows.
fn components(
    arrays: &InstanceArrays,
    with_columns: &[(&Quantity, usize)],
    is_one_sample: bool,
) -> Result<Option<usize>> {
    for quantity in [&SIDE_OBSERVATIONS].into_iter().chain(with_columns.iter().map(|(quantity, _)| *quantity)) {
        if let Some(&[_, _, components]) = optional_shape(arrays, quantity)?.as_deref() {
            return Ok(Some(components));
        }
    }
    if !is_one_sample {
        return Ok(None);
    }
    if let Some(&[rows, columns]) = optional_shape(arrays, &SIDE_LAMBDA)?.as_deref() {
        return Ok((rows == columns).then_some(rows));
    }
    with_columns
        .iter()
        .find_map(|&(quantity, rows)| columns_of_one_sample(arrays, quantity, rows).transpose())
        .transpose()
}

/// Sets n, and K and the ratios α unless they are given.
pub fn infer(arrays: &InstanceArrays, spec: &mut OverlapSpec) -> Result<InferredSizes> {
    let samples = spec.samples_needed()?;
    let (settings, given) = (&mut spec.model, spec.sampling.n);
    settings.check_ranges()?;
    // The rows of block 0, and of each layer or factor.
    let (first, rows) = match settings.model {
        ModelName::Spiked => (0, Vec::new()),
        ModelName::Asymmetric => last_axes(arrays, &OBSERVATIONS, settings.order).map(|rows| (rows[0], rows))?,
        _ => {
            let designs = (0..).map(design).take_while(|design| arrays.has(&design.path));
            let rows = designs.map(|design| Ok(last_axes(arrays, &design, 2)?[0])).collect::<Result<_>>()?;
            (last_axes(arrays, &DESIGN, 2)?[1], rows)
        }
    };
    if settings.alpha.is_empty() {
        settings.alpha = rows.iter().map(|&rows| rows as f64 / first as f64).collect();
    }
    let plain = |n| InferredSizes { n, is_whole: false };
    let sizes = match settings.model {
        ModelName::Spiked => {
            let of_signal = optional_shape(arrays, &SIGNAL)?.filter(|shape| shape.len() == 3).map(|shape| shape[1]);
            symmetric_size(arrays, settings.order, given.or(of_signal), samples)?
        }
        ModelName::Generative => symmetric_size(arrays, 2, rows.last().copied(), samples)?,
        ModelName::Asymmetric if settings.alpha.len() > 1 => plain(rows_at(settings.alpha[0].recip(), first)),
        _ => plain(first),
    };
    if given.is_some_and(|given| given != sizes.n) {
        return Err(Error::input(format!("the instance has n = {}; leave -n out", sizes.n)));
    }
    spec.sampling.n = Some(sizes.n);

    // The array whose axes are known tells whether the others have one for the samples.
    let (leading, own_axes) = match settings.model {
        ModelName::Spiked => (&OBSERVATIONS, if sizes.is_whole { settings.order } else { 1 }),
        ModelName::Asymmetric => (&OBSERVATIONS, settings.order),
        _ => (&DESIGN, 2),
    };
    let long_axes = arrays.shape(&leading.path)?.into_iter().filter(|&len| len > 1).count();
    let is_one_sample = samples == 1 && long_axes <= own_axes;
    let mut with_columns = vec![(&SIGNAL, if settings.model == ModelName::Spiked { sizes.n } else { first })];
    let is_pooled = settings.channel.last().is_some_and(|channel| channel.is(COMMITTEE));
    if (settings.is_regression() || settings.model == ModelName::Multilayer) && !is_pooled {
        with_columns.extend(rows.last().map(|&rows| (&OBSERVATIONS, rows)));
    }
    if settings.rank.is_none() {
        settings.rank = components(arrays, &with_columns, is_one_sample)?;
    }
    Ok(sizes)
}
