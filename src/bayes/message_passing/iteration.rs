//! One step of Bayes-optimal AMP, from the observation down to the prior.
//!
//! ```text
//! tensor   Aₐ = s·Π_{b≠a} R_b,   Bᵃ = c·Y[mᵇ, b ≠ a] − s·Σ_{b≠a} (α_bV_b∘Π_{e≠a,b} Dₑ)·mᵃ⁻
//! layer    ω = θm − g⁻V,   g = ∇_ω ln P(y | ω, V),   A = −Σ ∂g/n,   B = θᵀg + mA
//! prior    m = η(A + λ, B + h),   V = the mean over the rows of ∂η/∂B
//! ```
//!
//! ⁻ marks the previous iterate, and the terms that hold it are Onsager's. R = mᵀm/n, D = mᵀm⁻/n, products
//! of K×K matrices under Π are entrywise, and s = snr, or snr/(p − 1)! if the tensor is symmetric. A hidden
//! layer tilts its P(x | ω, V) by the fields from above, and takes both g and its own m from that law.
//!
//! Damping keeps a share of the old fields (A, B). The Onsager terms then need the same running
//! average of the iterates that made those fields, in place of m⁻ and g⁻.

use super::data::{DistributedInstance, GaussianFields, ObservedTensor};
use super::residuals::{NoiseGuard, Residuals};
use crate::bayes::replica::evolution::product_except;
use crate::model::tilted::from_rows;
use crate::model::{Denoisers, Derivatives, Tensor};
use crate::numeric::small::{Matrix, trace};
use crate::operator::Outcome;
use crate::operator::vector::dot;
use ndarray::{Array2, ArrayView1};

/// Near exact recovery only the observations within √V of their threshold carry any field, and
/// when none is left the estimate is forgotten. A little noise keeps about this many.
const ACTIVE_OBSERVATIONS: f64 = 10.0;
const MOST_ADDED_NOISE: f64 = 1e-3;

/// The noise, as a share of the signal's variance, that keeps a layer of so many thresholds informative.
pub fn added_noise(rows: usize) -> f64 {
    (ACTIVE_OBSERVATIONS / rows as f64).powi(2).min(MOST_ADDED_NOISE)
}

#[derive(Clone)]
pub struct BlockEstimate {
    /// m, and the covariance V averaged over the rows.
    pub mean: Array2<f64>,
    pub variance: Matrix,
    /// A and B, without the side channel.
    pub fields: GaussianFields,
    /// m⁻, for a block under a tensor.
    pub previous_mean: Array2<f64>,
    /// ω, for a block that a layer makes.
    pub omega: Array2<f64>,
}

#[derive(Clone)]
pub struct LayerState {
    /// g⁻.
    pub previous_scores: Array2<f64>,
    /// Those of the last step.
    pub residuals: Residuals,
    pub guard: NoiseGuard,
}

/// The same on every rank.
#[derive(Clone)]
pub struct AmpState {
    pub blocks: Vec<BlockEstimate>,
    pub layers: Vec<LayerState>,
    /// The steps that led to it.
    pub steps: usize,
    /// Whether the estimates know more than the fields, which are still 0. Damping towards those would forget it.
    pub is_ahead_of_its_fields: bool,
}

/// aᵀb for two n×K arrays. BLAS is left out, since its threads would compete with those of the products.
pub fn cross_product(a: &Array2<f64>, b: &Array2<f64>) -> Matrix {
    let entry = |(k, l)| a.column(k).iter().zip(b.column(l)).map(|(a, b)| a * b).sum();
    Matrix::from_shape_fn((a.ncols(), b.ncols()), entry)
}

/// An n×K array times a K×K matrix, likewise without BLAS.
pub fn times(rows: &Array2<f64>, matrix: &Matrix) -> Array2<f64> {
    Array2::from_shape_fn(rows.dim(), |(i, l)| (0..matrix.nrows()).map(|k| rows[[i, k]] * matrix[[k, l]]).sum())
}

/// old ← damping·old + (1 − damping)·new.
fn blend(old: &mut Array2<f64>, new: &Array2<f64>, damping: f64) {
    old.zip_mut_with(new, |old, new| *old = damping * *old + (1.0 - damping) * new);
}

pub fn row_of(matrix: &Array2<f64>, row: usize) -> &[f64] {
    matrix.row(row).to_slice().expect("rows are contiguous")
}

impl BlockEstimate {
    /// Sets the mean and the variance from `moments`, which gives those of a row as the derivatives of ln ζ in B.
    fn denoise(&mut self, mut moments: impl FnMut(usize, &mut Derivatives) -> f64) {
        let (rows, mut in_field) = (self.mean.nrows(), Derivatives::zeros(self.mean.ncols()));
        self.variance.fill(0.0);
        for (row, mut mean) in self.mean.rows_mut().into_iter().enumerate() {
            moments(row, &mut in_field);
            mean.assign(&ArrayView1::from(&in_field.gradient));
            self.variance.scaled_add((rows as f64).recip(), &in_field.hessian);
        }
    }

    /// Takes in new fields, and remembers the mean that made them.
    fn receive(&mut self, precision: &Matrix, field: &Array2<f64>, damping: f64) {
        blend(&mut self.fields.precision, precision, damping);
        blend(&mut self.fields.field, field, damping);
        blend(&mut self.previous_mean, &self.mean, damping);
    }
}

impl AmpState {
    /// The estimates that each block's own Gaussian channel allows, before any data are used.
    pub fn new(denoisers: &Denoisers, data: &DistributedInstance, channels: &[GaussianFields]) -> Self {
        let components = denoisers.model.components();
        let block = |(index, GaussianFields { precision, field }): (usize, &GaussianFields)| {
            let fields = GaussianFields::zeros(field.dim());
            let (zeros, variance) = (|| Array2::zeros(field.dim()), Matrix::zeros(precision.dim()));
            let mut block = BlockEstimate { mean: zeros(), variance, fields, previous_mean: zeros(), omega: zeros() };
            if let Some(prior) = denoisers.priors.get(index) {
                let mut prior = prior.tilted(precision);
                block.denoise(|row, in_field| prior.at(row_of(field, row), in_field));
            } else {
                let layer = denoisers.hidden[index - 1].tilted(precision, &denoisers.second_moments[index - 1], 0.0);
                let (omega, mut in_omega) = (vec![0.0; components], Derivatives::zeros(components));
                block.denoise(|row, in_field| layer(row_of(field, row), &omega, in_field, &mut in_omega));
            }
            block
        };
        let layers = data.designs.iter().map(|design| LayerState {
            previous_scores: Array2::zeros((design.shape().rows, components)),
            residuals: Residuals::default(),
            guard: NoiseGuard::IDLE,
        });
        let blocks = channels.iter().enumerate().map(block).collect();
        Self { blocks, layers: layers.collect(), steps: 0, is_ahead_of_its_fields: false }
    }

    /// The V of a layer's input, with the noise that its guard adds.
    fn guarded_variance(&self, layer: usize) -> Matrix {
        let variance = &self.blocks[layer].variance;
        variance + Matrix::eye(variance.nrows()) * self.layers[layer].guard.added
    }
}

/// What the rows of a layer give, as parts of the one array that is summed over threads and ranks.
struct LayerSums<'a> {
    /// g, the layer's own m, and ω, row by row.
    scores: &'a mut [f64],
    means: &'a mut [f64],
    omegas: &'a mut [f64],
    /// Σ ∂g, and the sum of the layer's own covariances.
    score_slopes: &'a mut [f64],
    covariances: &'a mut [f64],
}

impl<'a> LayerSums<'a> {
    fn within(mut sums: &'a mut [f64], rows: usize, components: usize) -> Self {
        let mut take = |rows: usize| sums.split_off_mut(..rows * components).expect("room for every part");
        let (scores, means, omegas) = (take(rows), take(rows), take(rows));
        Self { scores, means, omegas, score_slopes: take(components), covariances: take(components) }
    }
}

#[derive(Clone, Copy)]
pub struct AmpStep<'a> {
    pub denoisers: &'a Denoisers,
    pub data: &'a DistributedInstance<'a>,
    pub damping: f64,
    /// Whether the two factors of a non-symmetric matrix take turns. Updated together they form two
    /// separate chains, which from a random start would settle on different symmetric copies.
    pub alternating: bool,
}

impl AmpStep<'_> {
    /// Multiplies once by every matrix and its transpose. Collective.
    pub fn advance(&self, state: &mut AmpState) -> Outcome<()> {
        if std::mem::take(&mut state.is_ahead_of_its_fields) {
            return Self { damping: 0.0, ..*self }.advance(state);
        }
        let Self { denoisers, data, .. } = *self;
        let last_layer = denoisers.hidden.len();
        state.steps += 1;
        if let Some(tensor) = denoisers.model.tensor() {
            let turn = (self.alternating && !tensor.symmetric).then_some(state.steps % 2);
            self.through_tensor(tensor, &mut state.blocks[last_layer..], turn)?;
        } else {
            let rows = data.designs[last_layer].shape().rows;
            let (labels, width) = (&data.labels, data.labels.len() / rows);
            let likelihood = denoisers.output().likelihood(&state.guarded_variance(last_layer), added_noise(rows));
            self.through_layer(last_layer, state, |row, omega, _, in_omega| {
                likelihood(&labels[row * width..][..width], omega, in_omega)
            })?;
        }
        for (input, layer) in denoisers.hidden.iter().enumerate().rev() {
            let GaussianFields { precision, field } = state.blocks[input + 1].fields.plus(&data.sides[input + 1]);
            let layer = layer.tilted(&precision, &state.guarded_variance(input), added_noise(field.nrows()));
            self.through_layer(input, state, |row, omega, in_field, in_omega| {
                layer(row_of(&field, row), omega, in_field, in_omega)
            })?;
        }
        for ((prior, block), side) in denoisers.priors.iter().zip(&mut state.blocks).zip(&data.sides) {
            let GaussianFields { precision, field } = block.fields.plus(side);
            let mut prior = prior.tilted(&precision);
            block.denoise(|row, in_field| prior.at(row_of(&field, row), in_field));
        }
        Ok(())
    }

    /// Sends A and B to the tensor's `blocks`, or only to the one whose `turn` it is.
    fn through_tensor(&self, tensor: Tensor, blocks: &mut [BlockEstimate], turn: Option<usize>) -> Outcome<()> {
        let n = self.data.n as f64;
        let means: Vec<_> = tensor.on_axes(blocks).map(|block| &block.mean).collect();
        let contractions = match self.data.tensor.as_ref().expect("the data are of this model") {
            ObservedTensor::Matrix(matrix) => matrix.apply_both(means[1], means[0]).map(|(a, b)| vec![a, b])?,
            ObservedTensor::HigherOrder(entries) => entries.contract(&means),
        };
        let on_axes = |of: &dyn Fn(&BlockEstimate) -> Matrix| -> Vec<Matrix> {
            tensor.on_axes(&blocks.iter().map(of).collect::<Vec<_>>()).cloned().collect()
        };
        let squares = on_axes(&|block| cross_product(&block.mean, &block.mean) / n);
        let lagged = on_axes(&|block| cross_product(&block.mean, &block.previous_mean) / n);
        let variances = on_axes(&|block| &block.variance * (block.mean.nrows() as f64 / n));
        let (snr, strength) = (tensor.snr_per_tuple(tensor.order - 1), tensor.strength(self.data.n));
        for (a, block) in blocks.iter_mut().enumerate().filter(|(a, _)| turn.is_none_or(|turn| turn == *a)) {
            if turn.is_some() {
                // The other factor was last made from this one's present mean.
                block.previous_mean.assign(&block.mean);
            }
            let terms = (0..tensor.order).filter(|&b| b != a).map(|b| product_except(&lagged, &[a, b]) * &variances[b]);
            let onsager = terms.fold(Matrix::zeros(block.variance.dim()), |sum, term| sum + term) * snr;
            let mut field = -times(&block.previous_mean, &onsager.reversed_axes());
            // An index of a symmetric tensor can stand on any axis.
            for contraction in if tensor.symmetric { &contractions } else { &contractions[a..=a] } {
                field.scaled_add(strength, contraction);
            }
            block.receive(&(product_except(&squares, &[a]) * snr), &field, self.damping);
        }
        Ok(())
    }

    /// Sends A and B to block `input` from the layer that reads it, and estimates the block that a hidden
    /// layer makes. `denoise` takes a row's ω, and writes its derivatives in B, if it is hidden, and in ω.
    fn through_layer(
        &self,
        input: usize,
        state: &mut AmpState,
        denoise: impl Fn(usize, &[f64], &mut Derivatives, &mut Derivatives) -> f64 + Sync,
    ) -> Outcome<()> {
        let block = &mut state.blocks[input];
        let LayerState { previous_scores, residuals, guard } = &mut state.layers[input];
        let (rows, components) = previous_scores.dim();
        let (onsager, denoise) = (&times(previous_scores, &block.variance), &denoise);
        let mut sums = vec![0.0; (3 * rows + 2 * components) * components];
        let transposed = self.data.designs[input].apply_map_transpose(&block.mean, &mut sums, &|| {
            let (mut in_field, mut in_omega) = (Derivatives::zeros(components), Derivatives::zeros(components));
            // Turns a row of θm into that row of g.
            Box::new(move |row, values, sums| {
                let (sums, place) =
                    (LayerSums::within(sums, rows, components), row * components..(row + 1) * components);
                let omega = &mut sums.omegas[place.clone()];
                (0..components).for_each(|k| omega[k] = values[k] - onsager[[row, k]]);
                denoise(row, omega, &mut in_field, &mut in_omega);
                values.copy_from_slice(&in_omega.gradient);
                sums.scores[place.clone()].copy_from_slice(&in_omega.gradient);
                sums.means[place].copy_from_slice(&in_field.gradient);
                sums.score_slopes.iter_mut().zip(&in_omega.hessian).for_each(|(sum, entry)| *sum += entry);
                sums.covariances.iter_mut().zip(&in_field.hessian).for_each(|(sum, entry)| *sum += entry);
            })
        })?;
        let sums = LayerSums::within(&mut sums, rows, components);
        let information = -from_rows(sums.score_slopes, components);
        let squares = dot(sums.scores, sums.scores);
        *residuals = Residuals { squares, information: trace(&information), count: sums.scores.len() };
        if self.denoisers.model.layer(input).channel.properties().linear {
            guard.update(residuals, self.denoisers.mean_square(input));
        }
        let mut precision = information / block.mean.nrows() as f64;
        let field = transposed + times(&block.mean, &precision);
        if self.denoisers.model.layer(input).channel.properties().even {
            // While V is near Ω, A = −Σ ∂g/n turns an error in V into a larger one of the other sign. Σ g²/n has the same mean.
            let share = (block.variance[[0, 0]] / self.denoisers.mean_square(input)).min(1.0);
            precision = (1.0 - share) * precision + share * squares / block.mean.nrows() as f64;
        }
        blend(previous_scores, &from_rows(sums.scores, components), self.damping);
        block.receive(&precision, &field, self.damping);
        if let Some(made) = state.blocks.get_mut(input + 1) {
            (made.mean, made.omega) = (from_rows(sums.means, components), from_rows(sums.omegas, components));
            made.variance = from_rows(sums.covariances, components) / rows as f64;
        }
        Ok(())
    }
}
