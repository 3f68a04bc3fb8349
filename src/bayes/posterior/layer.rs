//! One generalised linear layer of Barbier (arXiv:1904.02808), with z = θx cached and the energy −ln P(outputs | z).

use crate::gibbs::kernels::{row_of, transposed};
use crate::model::{Channel, Energy};
use crate::operator::vector::add_scaled;
use crate::simd::vectorise;
use std::sync::Arc;

/// One column of z and its energy, now and under the last proposal. Pooled columns keep their outputs
/// and energy in the first.
#[derive(Clone, Default)]
struct CachedColumn {
    z: Vec<f64>,
    trial: Vec<f64>,
    /// Whether the proposal alters z. If not, `trial` means nothing.
    touched: bool,
    outputs: Vec<f64>,
    energy: Energy,
    trial_energy: Energy,
}

#[derive(Clone)]
pub struct CachedLayer {
    pub channel: Channel,
    /// What the inner loops ask of the channel.
    pub is_noiseless: bool,
    pooled: bool,
    gain: f64,
    rows: usize,
    /// θᵀ, so that what one input feeds is contiguous.
    design: Arc<Vec<f64>>,
    columns: Vec<CachedColumn>,
    votes: Vec<f64>,
}

impl CachedLayer {
    /// `design` is θ, row-major, with one column per input row.
    pub fn new(channel: &Channel, design: &[f64], inputs: usize, components: usize) -> Self {
        let rows = design.len() / inputs;
        let column = CachedColumn { z: vec![0.0; rows], trial: vec![0.0; rows], ..CachedColumn::default() };
        Self {
            channel: channel.clone(),
            is_noiseless: channel.is_noiseless(),
            pooled: channel.properties().pooled,
            gain: channel.properties().parameters.snr.sqrt(),
            rows,
            design: transposed(design, inputs).into(),
            columns: vec![column; components],
            votes: vec![0.0; rows],
        }
    }

    /// Makes z = θ·`input` the proposal.
    pub fn propose_input(&mut self, input: &[f64]) {
        let components = self.columns.len();
        for (k, column) in self.columns.iter_mut().enumerate() {
            column.trial.fill(0.0);
            column.touched = true;
            for (weights, row) in self.design.chunks(self.rows).zip(input.chunks(components)) {
                add_scaled(&mut column.trial, row[k], weights);
            }
        }
    }

    /// Makes it the proposal that these rows of the input go from those of `old` to those of `new`.
    #[inline(always)]
    pub fn propose_rows(&mut self, rows: &[usize], old: &[f64], new: &[f64]) {
        let components = self.columns.len();
        self.columns.iter_mut().for_each(|column| column.touched = false);
        for &row in rows {
            let weights = row_of(&self.design, row, self.rows);
            for (k, column) in self.columns.iter_mut().enumerate() {
                let step = new[row * components + k] - old[row * components + k];
                if step != 0.0 && column.touched {
                    column.trial.iter_mut().zip(weights).for_each(|(trial, weight)| *trial += step * weight);
                } else if step != 0.0 {
                    column.touched = true;
                    for ((trial, z), weight) in column.trial.iter_mut().zip(&column.z).zip(weights) {
                        *trial = z + step * weight;
                    }
                }
            }
        }
    }

    /// Brings `outputs`, row-major, up to date with the proposal, for a hidden layer without noise.
    #[inline(always)]
    pub fn emit(&self, outputs: &mut [f64]) {
        for (k, column) in self.columns.iter().enumerate().filter(|(_, column)| column.touched) {
            for (row, z) in outputs.chunks_exact_mut(self.columns.len()).zip(&column.trial) {
                row[k] = self.channel.activation(self.gain * z);
            }
        }
    }

    /// What the energy gains under the proposal.
    #[inline(always)]
    pub fn weigh(&mut self) -> Energy {
        if self.pooled {
            self.votes.fill(0.0);
            for column in &self.columns {
                self.channel.add_activations(if column.touched { &column.trial } else { &column.z }, &mut self.votes);
            }
            let first = &mut self.columns[0];
            first.trial_energy = self.channel.energy(&first.outputs, &self.votes);
            return first.trial_energy - first.energy;
        }
        let mut gain = Energy::default();
        for CachedColumn { trial, touched, outputs, energy, trial_energy, .. } in &mut self.columns {
            *trial_energy = if *touched { self.channel.energy(outputs, trial) } else { *energy };
            gain += *trial_energy - *energy;
        }
        gain
    }

    pub fn accept(&mut self) {
        for column in &mut self.columns {
            column.energy = column.trial_energy;
            if column.touched {
                std::mem::swap(&mut column.z, &mut column.trial);
            }
        }
    }

    /// Takes `outputs`, row-major, and returns the energy under the input that was proposed whole.
    pub fn weigh_afresh(&mut self, outputs: &[f64]) -> Energy {
        let width = outputs.len() / self.rows;
        for (k, column) in self.columns[..width].iter_mut().enumerate() {
            column.outputs = outputs[k..].iter().step_by(width).copied().collect();
            column.energy = Energy::default();
        }
        vectorise!(self.weigh())
    }

    /// What the energy gains if one output takes this value.
    pub fn output_change(&self, row: usize, k: usize, value: f64) -> Energy {
        let energy = |y| self.channel.energy(&[y], &self.columns[k].z[row..=row]);
        energy(value) - energy(self.columns[k].outputs[row])
    }

    pub fn set_output(&mut self, row: usize, k: usize, value: f64) {
        self.columns[k].energy = self.columns[k].energy + self.output_change(row, k, value);
        self.columns[k].outputs[row] = value;
    }
}
