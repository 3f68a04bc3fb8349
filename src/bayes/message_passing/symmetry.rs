//! The maps x → xO of the columns that the data cannot tell apart.

use super::iteration::{AmpState, BlockEstimate, row_of, times};
use crate::model::{Denoisers, Derivatives, Model};
use crate::numeric::small::{Matrix, eigen, outer};
use crate::parallel::{Comm, Layout};
use ndarray::ArrayView1;
use ndarray_linalg::SVD;
use std::f64::consts::FRAC_PI_2;

/// The search for a rotation halves its angle so often, from a right angle.
const HALVINGS: i32 = 7;
/// A move must raise the log-likelihood of the whole instance by this much.
const LEAST_GAIN: f64 = 0.01;

/// OᵀMO.
pub fn turned(matrix: &Matrix, rotation: &Matrix) -> Matrix {
    rotation.t().dot(matrix).dot(rotation)
}

/// Σ ln ζ over all rows, with the fields turned by `rotation`. Collective.
fn log_likelihood(denoisers: &Denoisers, state: &AmpState, rotation: &Matrix, comm: &Comm) -> f64 {
    let of_block = |(index, block): (usize, &BlockEstimate)| -> f64 {
        let (precision, field) = (turned(&block.fields.precision, rotation), times(&block.fields.field, rotation));
        let rows = Layout::new(field.nrows(), comm).local();
        if let Some(prior) = denoisers.priors.get(index) {
            let mut prior = prior.tilted(&precision);
            return rows.map(|row| prior.ln_mass(row_of(&field, row))).sum();
        }
        let (variance, omega) = (turned(&state.blocks[index - 1].variance, rotation), times(&block.omega, rotation));
        let layer = denoisers.hidden[index - 1].tilted(&precision, &variance, 0.0);
        let [mut own, mut input] = [(); 2].map(|()| Derivatives::zeros(denoisers.model.components()));
        rows.map(|row| layer(row_of(&field, row), row_of(&omega, row), &mut own, &mut input)).sum()
    };
    comm.sum(state.blocks.iter().enumerate().map(of_block).sum())
}

/// A matrix gives its spike up to a rotation or reflection only. This turns a spectral estimate to
/// where the true laws like it best, by a pattern search in the prior's principal planes. Collective.
pub fn fit_to_laws(denoisers: &Denoisers, state: &mut AmpState, comm: &Comm) {
    if denoisers.model.is_rotation_invariant() {
        return;
    }
    let (components, mean) = (denoisers.model.components(), denoisers.model.priors[0].mean());
    let axes = eigen(&(&denoisers.second_moments[0] - outer(&mean, &mean))).vectors;
    // A turn by `angle` in the plane (k, l), or for k = l the reflection of that axis.
    let moved = |k: usize, l: usize, angle: f64| {
        let (mut map, (sin, cos)) = (Matrix::eye(components), if k == l { (0.0, -1.0) } else { angle.sin_cos() });
        (map[[k, l]], map[[l, k]]) = (sin, -sin);
        (map[[k, k]], map[[l, l]]) = (cos, cos);
        axes.dot(&map).dot(&axes.t())
    };
    let mut rotation = Matrix::eye(components);
    let mut best = log_likelihood(denoisers, state, &rotation, comm);
    for angle in (0..=HALVINGS).map(|halvings| FRAC_PI_2 * 0.5f64.powi(halvings)) {
        let mut improved = true;
        while std::mem::take(&mut improved) {
            let planes = (0..components).flat_map(|k| (0..components).map(move |l| (k, l)));
            for candidate in planes.map(|(k, l)| moved(k, l, angle)) {
                let candidate = rotation.dot(&candidate);
                let value = log_likelihood(denoisers, state, &candidate, comm);
                if comm.any(value > best + LEAST_GAIN) {
                    (rotation, best, improved) = (candidate, value, true);
                }
            }
        }
    }
    for BlockEstimate { mean, variance, fields, previous_mean, omega } in &mut state.blocks {
        [mean, &mut fields.field, previous_mean, omega].into_iter().for_each(|rows| *rows = times(rows, &rotation));
        [variance, &mut fields.precision].into_iter().for_each(|matrix| *matrix = turned(matrix, &rotation));
    }
    state.layers.iter_mut().for_each(|layer| layer.previous_scores = times(&layer.previous_scores, &rotation));
}

/// Whether a signed permutation of the columns leaves every prior as it is.
fn preserves_priors(model: &Model, map: &Matrix) -> bool {
    let permute = |row: &mut [f64]| row.copy_from_slice(&ArrayView1::from(&*row).dot(map).to_vec());
    model.priors.iter().all(|prior| prior.is_invariant(permute))
}

/// Pairs the columns of the estimate with those of the signal, largest overlap first.
fn matching(overlap: &Matrix, signed: bool) -> Matrix {
    let size = |value: f64| if signed { value.abs() } else { value };
    let mut entries: Vec<_> = overlap.indexed_iter().collect();
    entries.sort_by(|a, b| size(*b.1).total_cmp(&size(*a.1)));
    let mut map = Matrix::zeros(overlap.dim());
    for ((signal, estimate), value) in entries {
        if map.row(estimate).iter().chain(map.column(signal)).all(|&entry| entry == 0.0) {
            map[[estimate, signal]] = if signed { 1f64.copysign(*value) } else { 1.0 };
        }
    }
    map
}

/// The symmetry O of a committee or a spiked matrix that takes an estimate of overlap Q closest to
/// the signal, at the overlap QO.
pub fn alignment(model: &Model, overlap: &Matrix) -> Matrix {
    let (signed, identity) = (!model.is_committee(), Matrix::eye(model.components()));
    if signed && model.is_rotation_invariant() {
        let polar = |(left, _, right): (Option<Matrix>, _, Option<Matrix>)| Some(left?.dot(&right?).reversed_axes());
        return overlap.svd(true, true).ok().and_then(polar).unwrap_or(identity);
    }
    let signs = Matrix::from_diag(&overlap.diag().signum());
    let mut candidates = vec![identity.clone(), matching(overlap, false)];
    candidates.extend([matching(overlap, true), signs, -&identity].into_iter().filter(|_| signed));
    let closeness = |map: &Matrix| overlap.dot(map).diag().sum();
    let allowed = candidates.into_iter().filter(|map| preserves_priors(model, map));
    allowed.max_by(|a, b| closeness(a).total_cmp(&closeness(b))).unwrap_or(identity)
}
