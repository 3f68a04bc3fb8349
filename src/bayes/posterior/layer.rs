//! One generalised linear layer, with z = θx cached and the energy −ln P(outputs | z).

use crate::gibbs::kernels::transposed;
use crate::model::channel::Channel;
use crate::model::energy::Energy;
use crate::operator::vector::add_scaled;
use crate::simd::vectorised;
use std::sync::Arc;

/// One column of z, now and under the last proposal.
#[derive(Clone)]
struct Column {
    z: Vec<f64>,
    trial: Vec<f64>,
    touched: bool,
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
    columns: Vec<Column>,
    /// One column after another.
    outputs: Vec<f64>,
    /// Per column of the outputs: now, and under the last proposal.
    energies: Vec<[Energy; 2]>,
    votes: Vec<f64>,
}

impl CachedLayer {
    /// `design` is θ, row-major, with one column per input row.
    pub fn new(channel: &Channel, design: &[f64], inputs: usize, components: usize) -> Self {
        let rows = design.len() / inputs;
        Self {
            channel: channel.clone(),
            is_noiseless: channel.is_noiseless(),
            pooled: channel.properties().pooled,
            gain: channel.properties().v.snr.sqrt(),
            rows,
            design: transposed(design, inputs).into(),
            columns: vec![Column { z: vec![0.0; rows], trial: vec![0.0; rows], touched: false }; components],
            outputs: Vec::new(),
            energies: vec![Default::default(); channel.width(components)],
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

    /// Makes it the proposal that these rows of `input` take these values.
    #[inline(always)]
    pub fn propose_rows<'a>(&mut self, input: &[f64], changes: impl Iterator<Item = (usize, &'a [f64])>) {
        let components = self.columns.len();
        self.columns.iter_mut().for_each(|column| column.touched = false);
        for (row, new) in changes {
            let weights = &self.design[row * self.rows..][..self.rows];
            for ((column, new), old) in self.columns.iter_mut().zip(new).zip(&input[row * components..]) {
                let step = new - old;
                if step != 0.0 && std::mem::replace(&mut column.touched, true) {
                    for (trial, weight) in column.trial.iter_mut().zip(weights) {
                        *trial += step * weight;
                    }
                } else if step != 0.0 {
                    let (trial, z) = (&mut column.trial[..weights.len()], &column.z[..weights.len()]);
                    for entry in 0..weights.len() {
                        trial[entry] = z[entry] + step * weights[entry];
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
            for (k, column) in self.columns.iter().enumerate() {
                let z = if column.touched { &column.trial } else { &column.z };
                for (votes, &z) in self.votes.iter_mut().zip(z) {
                    *votes = self.channel.activation(z) + if k == 0 { 0.0 } else { *votes };
                }
            }
            self.energies[0][1] = self.channel.energy(&self.outputs, &self.votes);
            return self.energies[0][1] - self.energies[0][0];
        }
        let mut gain = Energy::default();
        for (k, (column, [now, trial])) in self.columns.iter().zip(&mut self.energies).enumerate() {
            let y = &self.outputs[k * self.rows..][..self.rows];
            *trial = if column.touched { self.channel.energy(y, &column.trial) } else { *now };
            gain += *trial - *now;
        }
        gain
    }

    pub fn accept(&mut self) {
        self.energies.iter_mut().for_each(|[now, trial]| *now = *trial);
        for column in self.columns.iter_mut().filter(|column| column.touched) {
            std::mem::swap(&mut column.z, &mut column.trial);
        }
    }

    /// Takes `outputs`, row-major, and returns the energy under the input that was proposed whole.
    pub fn weigh_afresh(&mut self, outputs: &[f64]) -> Energy {
        self.outputs = transposed(outputs, self.energies.len());
        self.energies.fill(Default::default());
        vectorised(
            #[inline(always)]
            || self.weigh(),
        )
    }

    fn entry_change(&self, row: usize, k: usize, value: f64) -> Energy {
        let energy = |y| self.channel.energy(&[y], &self.columns[k].z[row..=row]);
        energy(value) - energy(self.outputs[k * self.rows + row])
    }

    /// What the energy gains if a row of the outputs takes this value.
    pub fn output_change(&self, row: usize, value: &[f64]) -> Energy {
        value.iter().enumerate().fold(Energy::default(), |gain, (k, &value)| gain + self.entry_change(row, k, value))
    }

    pub fn set_output(&mut self, row: usize, value: &[f64]) {
        for (k, &value) in value.iter().enumerate() {
            let gain = self.entry_change(row, k, value);
            self.energies[k][0] += gain;
            self.outputs[k * self.rows + row] = value;
        }
    }
}
