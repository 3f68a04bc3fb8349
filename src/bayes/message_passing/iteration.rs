//! One step of Bayes-optimal message passing, from the observation down to the prior.
//!
//! Damping keeps a share of the old fields (A, B). The Onsager terms then need the same running
//! average of the iterates that made those fields, which is what `memory` and `scores` hold.

use super::data::Data;
use super::panels::RowPanel;
use crate::bayes::replica::evolution::{factorial, product_except};
use crate::model::denoisers::Denoisers;
use crate::model::planted::Tensor;
use crate::model::tilted::Derivatives;
use crate::numeric::small::Matrix;
use crate::parallel::Comm;
use ndarray::{Array2, ArrayView1, ArrayView2, ArrayViewMut1, s};

/// Near exact recovery only the observations within √V of their threshold carry any field, and
/// when none is left the estimate is forgotten. A little noise keeps about this many.
const ACTIVE_OBSERVATIONS: f64 = 10.0;
const MOST_ADDED_NOISE: f64 = 1e-3;

/// The noise, as a share of the signal's variance, that keeps a layer of so many thresholds informative.
fn blur(rows: usize) -> f64 {
    (ACTIVE_OBSERVATIONS / rows as f64).powi(2).min(MOST_ADDED_NOISE)
}

/// What is believed of one block.
#[derive(Clone)]
pub struct Block {
    /// m, and the covariance V averaged over the rows.
    pub mean: Array2<f64>,
    pub variance: Matrix,
    /// A and B, without the side channel.
    pub precision: Matrix,
    pub field: Array2<f64>,
    /// m⁻, for a block under a tensor.
    pub memory: Array2<f64>,
    /// ω, for a block that a layer makes.
    pub omega: Array2<f64>,
}

/// The same on every rank.
#[derive(Clone)]
pub struct State {
    pub blocks: Vec<Block>,
    /// Each layer's g⁻; empty before the first step.
    pub scores: Vec<Array2<f64>>,
}

/// aᵀb for two n×K arrays. BLAS is left out, since its threads would compete with the passes'.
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

/// Sets a block's mean and variance from `moments`, which gives those of a row.
fn estimate(block: &mut Block, mut moments: impl FnMut(usize, &mut Derivatives)) {
    let (rows, mut own) = (block.mean.nrows(), Derivatives::zeros(block.mean.ncols()));
    block.variance.fill(0.0);
    for (row, mut mean) in block.mean.rows_mut().into_iter().enumerate() {
        moments(row, &mut own);
        mean.assign(&ArrayView1::from(&own.gradient));
        block.variance.scaled_add((rows as f64).recip(), &own.hessian);
    }
}

impl State {
    /// The estimates that each block's own channel, given as (A, B), allows by itself.
    pub fn seeing(denoisers: &Denoisers, channels: &[(Matrix, Array2<f64>)]) -> Self {
        let rank = denoisers.components();
        let block = |(index, (precision, field)): (usize, &(Matrix, Array2<f64>))| {
            let (rows, square) = (|| Array2::zeros(field.dim()), || Matrix::zeros((rank, rank)));
            let mut block = Block {
                mean: rows(),
                variance: square(),
                precision: square(),
                field: rows(),
                memory: rows(),
                omega: rows(),
            };
            if let Some(prior) = denoisers.priors.get(index) {
                let mut prior = prior.tilted(precision);
                estimate(&mut block, |row, own| _ = prior.at(row_of(field, row), own));
            } else {
                let layer = denoisers.hidden[index - 1].tilted(precision, &denoisers.moments[index - 1], 0.0);
                let (omega, mut input) = (vec![0.0; rank], Derivatives::zeros(rank));
                estimate(&mut block, |row, own| _ = layer(row_of(field, row), &omega, own, &mut input));
            }
            block
        };
        Self { blocks: channels.iter().enumerate().map(block).collect(), scores: Vec::new() }
    }
}

pub struct Iteration<'a> {
    pub denoisers: &'a Denoisers,
    pub data: &'a Data,
    pub comm: &'a Comm,
    pub damping: f64,
    /// The one of two factors that is updated, if they take turns.
    pub only: Option<usize>,
}

impl Iteration<'_> {
    /// Reads every matrix once. Collective.
    pub fn step(&self, state: &mut State) {
        let (denoisers, last) = (self.denoisers, state.blocks.len() - 1);
        if state.scores.is_empty() {
            let shapes = denoisers.model.design_shapes(self.data.n);
            state.scores = shapes.iter().map(|shape| Array2::zeros((shape.rows, denoisers.components()))).collect();
        }
        match denoisers.model.tensor() {
            Some(tensor) if tensor.symmetric => self.symmetric(tensor, &mut state.blocks[last]),
            Some(tensor) => self.asymmetric(tensor, &mut state.blocks),
            None => self.observed_layer(state),
        }
        (0..denoisers.hidden.len()).rev().for_each(|layer| self.hidden_layer(layer, state));
        for (index, (prior, block)) in denoisers.priors.iter().zip(&mut state.blocks).enumerate() {
            let (precision, field) = self.with_side_channel(index, block);
            let mut prior = prior.tilted(&precision);
            estimate(block, |row, own| _ = prior.at(row_of(&field, row), own));
        }
    }

    /// (A + λ, B + h).
    fn with_side_channel(&self, index: usize, block: &Block) -> (Matrix, Array2<f64>) {
        (&block.precision + &self.data.side_precisions[index], &block.field + &self.data.side_fields[index])
    }

    /// Takes in new fields, and remembers the mean that made them.
    fn receive(&self, block: &mut Block, precision: &Matrix, field: &Array2<f64>) {
        blend(&mut block.precision, precision, self.damping);
        blend(&mut block.field, field, self.damping);
        blend(&mut block.memory, &block.mean, self.damping);
    }

    /// For each axis, c times the tensor contracted with the means of all other axes.
    fn contract(&self, tensor: Tensor, means: &[&Array2<f64>]) -> Vec<Array2<f64>> {
        let (last, rank) = (means.len() - 1, self.denoisers.components());
        let entries = self.data.tensor.as_ref().expect("the data are of this model");
        let starts: Vec<usize> = (0..=last).map(|axis| means[..axis].iter().map(|mean| mean.len()).sum()).collect();
        let index = |panel: &RowPanel, row: usize, axis: usize| panel.prefix.get(axis).copied().unwrap_or(row);
        let weight_without = |skipped: usize, panel: &RowPanel, row: usize, k: usize| {
            (0..last)
                .filter(|&axis| axis != skipped)
                .map(|axis| means[axis][[index(panel, row, axis), k]])
                .product::<f64>()
        };
        let collect = |panel: &RowPanel, row: usize, k: usize, product: f64, sums: &mut [f64]| {
            for axis in 0..last {
                sums[starts[axis] + index(panel, row, axis) * rank + k] +=
                    product * weight_without(axis, panel, row, k);
            }
        };
        let weight = |panel: &RowPanel, row: usize, k: usize| weight_without(last, panel, row, k);
        let pass = entries.pass_at_once(means[last], starts[last], self.comm, weight, collect);
        let leading = (0..last).map(|axis| ArrayView2::from_shape(means[axis].dim(), &pass.extra[starts[axis]..]));
        let strength = tensor.strength(self.data.n);
        leading
            .map(|sums| sums.expect("a block of sums"))
            .chain([pass.transposed.view()])
            .map(|sums| &sums * strength)
            .collect()
    }

    /// aᵀb/n.
    fn gram(&self, a: &Array2<f64>, b: &Array2<f64>) -> Matrix {
        cross_product(a, b) / self.data.n as f64
    }

    /// A = snr·R^∘(p−1)/(p−1)!,  B = c·Y[m, …, m] − snr/(p−2)!·(V∘D^∘(p−2))m⁻.
    fn symmetric(&self, tensor: Tensor, block: &mut Block) {
        let Tensor { order, snr, .. } = tensor;
        let power = order as i32;
        let reaction =
            &block.variance * &self.gram(&block.mean, &block.memory).powi(power - 2) * (snr / factorial(order - 2));
        let contractions = self.contract(tensor, &vec![&block.mean; order]);
        let field = contractions.iter().fold(-times(&block.memory, &reaction.reversed_axes()), |sum, part| sum + part);
        let precision = self.gram(&block.mean, &block.mean).powi(power - 1) * (snr / factorial(order - 1));
        self.receive(block, &precision, &field);
    }

    /// Aₐ = snr·Π_{b≠a} α_bR_b,  Bᵃ = c·Y[mᵇ, b ≠ a] − snr·Σ_{b≠a} (α_bV_b∘Π_{e≠a,b} αₑDₑ)mᵃ⁻.
    fn asymmetric(&self, tensor: Tensor, blocks: &mut [Block]) {
        let snr = tensor.snr;
        let each = |of: &dyn Fn(&Block) -> Matrix| blocks.iter().map(of).collect::<Vec<_>>();
        let squares = each(&|block| self.gram(&block.mean, &block.mean));
        let lagged = each(&|block| self.gram(&block.mean, &block.memory));
        let variances = each(&|block| &block.variance * (block.mean.nrows() as f64 / self.data.n as f64));
        let contractions = self.contract(tensor, &blocks.iter().map(|block| &block.mean).collect::<Vec<_>>());
        for (a, (block, contraction)) in blocks.iter_mut().zip(contractions).enumerate() {
            match self.only {
                Some(only) if only != a => continue,
                // The other factor was last made from this one's present mean.
                Some(_) => block.memory.assign(&block.mean),
                None => {}
            }
            let terms = (0..lagged.len()).filter(|&b| b != a).map(|b| product_except(&lagged, &[a, b]) * &variances[b]);
            let reaction = terms.fold(Matrix::zeros(block.variance.dim()), |sum, term| sum + term) * snr;
            let field = contraction - times(&block.memory, &reaction.reversed_axes());
            self.receive(block, &(product_except(&squares, &[a]) * snr), &field);
        }
    }

    /// ω = θm − g⁻V,  A = −Σ ∂g/n,  B = θᵀg + mA, for the layer that reads block `input`.
    /// `tilt` gives a row's derivatives in B, if it is hidden, and in ω. Returns the hidden rows'
    /// means, their ω and their mean covariance.
    fn through_layer(
        &self,
        input: usize,
        state: &mut State,
        tilt: impl Fn(usize, &[f64], &mut Derivatives, &mut Derivatives) + Sync,
    ) -> [Array2<f64>; 3] {
        let (block, scores) = (&mut state.blocks[input], &mut state.scores[input]);
        let (rows, rank) = scores.dim();
        let reaction = times(scores, &block.variance);
        // The sums are one table of K columns: g, m and ω row by row, then Σ ∂g and Σ cov.
        let make_rule = || {
            let (mut own, mut below, mut omega) = (Derivatives::zeros(rank), Derivatives::zeros(rank), vec![0.0; rank]);
            let (tilt, reaction) = (&tilt, &reaction);
            move |row: usize, product: &[f64], mut weights: ArrayViewMut1<f64>, sums: &mut [f64]| {
                (0..rank).for_each(|k| omega[k] = product[k] - reaction[[row, k]]);
                tilt(row, &omega, &mut own, &mut below);
                weights.assign(&ArrayView1::from(&below.gradient));
                for (part, values) in [&below.gradient, &own.gradient, &omega].into_iter().enumerate() {
                    sums[(part * rows + row) * rank..][..rank].copy_from_slice(values);
                }
                let hessians = below.hessian.iter().chain(&own.hessian);
                sums[3 * rows * rank..].iter_mut().zip(hessians).for_each(|(sum, entry)| *sum += entry);
            }
        };
        let shape = (3 * rows + 2 * rank, rank);
        let pass = self.data.designs[input].pass_in_turn(&block.mean, shape.0 * rank, self.comm, make_rule);
        let table = Array2::from_shape_vec(shape, pass.extra).expect("the table's shape");
        let part = |first: usize, len: usize| table.slice(s![first..first + len, ..]).to_owned();
        let precision = part(3 * rows, rank) / -(block.mean.nrows() as f64);
        blend(scores, &part(0, rows), self.damping);
        self.receive(block, &precision, &(pass.transposed + times(&block.mean, &precision)));
        [part(rows, rows), part(2 * rows, rows), part(3 * rows + rank, rank) / rows as f64]
    }

    fn observed_layer(&self, state: &mut State) {
        let input = state.blocks.len() - 1;
        let labels = &self.data.labels;
        let rows = state.scores[input].nrows();
        let width = labels.len() / rows;
        let likelihood = self.denoisers.output().likelihood(&state.blocks[input].variance, blur(rows));
        self.through_layer(input, state, |row, omega, _, below| {
            _ = likelihood(&labels[row * width..][..width], omega, below)
        });
    }

    fn hidden_layer(&self, input: usize, state: &mut State) {
        let blur = blur(state.scores[input].nrows());
        let (precision, field) = self.with_side_channel(input + 1, &state.blocks[input + 1]);
        let layer = self.denoisers.hidden[input].tilted(&precision, &state.blocks[input].variance, blur);
        let found = self
            .through_layer(input, state, |row, omega, own, below| _ = layer(row_of(&field, row), omega, own, below));
        let Block { mean, omega, variance, .. } = &mut state.blocks[input + 1];
        [*mean, *omega, *variance] = found;
    }
}
