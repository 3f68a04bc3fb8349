//! One generalised linear layer, with z = θx cached and the energy −ln P(outputs | z).

use super::Energy;
use super::kernels::transposed;
use crate::linalg::vector::{add_scaled, sum_of};
use crate::model::channel::{Channel, sign};
use crate::numeric::normal::{ln_cdf, ln_cdf_derivatives};
use crate::simd::vectorised;
use std::sync::{Arc, LazyLock};

/// ln Φ is tabulated from here to `LAST_NODE`, beyond which it is below rounding error.
const FIRST_NODE: f64 = -32.0;
const LAST_NODE: f64 = 9.0;
const NODES_PER_UNIT: f64 = 8.0;

/// Eight Taylor coefficients of ln Φ per node, from the equation r′ = −r(x + r) of its slope r.
static LN_CDF: LazyLock<Vec<[f64; 8]>> = LazyLock::new(|| {
    let nodes = (0..=((LAST_NODE - FIRST_NODE) * NODES_PER_UNIT) as u32).map(f64::from);
    let expand = |x: f64| {
        let (slope, curvature) = ln_cdf_derivatives(x);
        let mut r = vec![slope, -curvature];
        for j in 1..6 {
            let square: f64 = (0..=j).map(|i| r[i] * r[j - i]).sum();
            r.push(-(x * r[j] + r[j - 1] + square) / (j + 1) as f64);
        }
        std::array::from_fn(|j| if j == 0 { ln_cdf(x) } else { r[j - 1] / j as f64 })
    };
    nodes.map(|node| expand(FIRST_NODE + node / NODES_PER_UNIT)).collect()
});

/// ln Φ(x) to an absolute error near rounding, ten times faster than through erfc.
#[inline(always)]
fn tabulated_ln_cdf(table: &[[f64; 8]], x: f64) -> f64 {
    if x < FIRST_NODE {
        return ln_cdf(x);
    }
    let x = if x < LAST_NODE { x } else { LAST_NODE };
    let node = ((x - FIRST_NODE) * NODES_PER_UNIT + 0.5) as u32;
    let (t, c) = (x - (FIRST_NODE + f64::from(node) / NODES_PER_UNIT), &table[node as usize]);
    let square = t * t;
    let (low, high) = ((c[0] + t * c[1]) + square * (c[2] + t * c[3]), (c[4] + t * c[5]) + square * (c[6] + t * c[7]));
    low + square * square * high
}

/// −Σ ln P(y | z) over one column, without the linear channel's terms that lack z.
/// For a committee, z is the column of votes.
#[inline(always)]
fn column_energy(channel: Channel, y: &[f64], z: &[f64]) -> Energy {
    match channel {
        Channel::Linear { snr, noise } => {
            let gain = snr.sqrt();
            Energy::soft(gain / noise * sum_of(y, z, |y, z| z * (0.5 * gain * z - y)))
        }
        Channel::Probit { snr, noise } if noise > 0.0 => {
            let (table, gain) = (LN_CDF.as_slice(), (snr / noise).sqrt());
            Energy::soft(-y.iter().zip(z).map(|(y, z)| tabulated_ln_cdf(table, gain * y * z)).sum::<f64>())
        }
        Channel::Probit { snr, .. } => {
            let gain = snr.sqrt();
            Energy { soft: 0.0, violations: sum_of(y, z, |y, z| if sign(gain * z) == y { 0.0 } else { 1.0 }) }
        }
        Channel::Committee => {
            Energy { soft: 0.0, violations: sum_of(y, z, |y, z| if sign(z) == y { 0.0 } else { 1.0 }) }
        }
    }
}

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
    pub rows: usize,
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
    pub fn new(channel: Channel, design: &[f64], inputs: usize, rank: usize) -> Self {
        let rows = design.len() / inputs;
        Self {
            channel,
            rows,
            design: transposed(design, inputs).into(),
            columns: vec![Column { z: vec![0.0; rows], trial: vec![0.0; rows], touched: false }; rank],
            outputs: Vec::new(),
            energies: vec![Default::default(); channel.width(rank)],
            votes: vec![0.0; rows],
        }
    }

    /// Makes z = θ·`input` the proposal.
    pub fn propose_input(&mut self, input: &[f64]) {
        let rank = self.columns.len();
        for (k, column) in self.columns.iter_mut().enumerate() {
            column.trial.fill(0.0);
            column.touched = true;
            for (weights, row) in self.design.chunks(self.rows).zip(input.chunks(rank)) {
                add_scaled(&mut column.trial, row[k], weights);
            }
        }
    }

    /// Makes it the proposal that these rows of `input` take these values.
    #[inline(always)]
    pub fn propose_rows<'a>(&mut self, input: &[f64], changes: impl Iterator<Item = (usize, &'a [f64])>) {
        let rank = self.columns.len();
        self.columns.iter_mut().for_each(|column| column.touched = false);
        for (row, new) in changes {
            let weights = &self.design[row * self.rows..][..self.rows];
            for ((column, new), old) in self.columns.iter_mut().zip(new).zip(&input[row * rank..]) {
                let step = new - old;
                if step != 0.0 && std::mem::replace(&mut column.touched, true) {
                    column.trial.iter_mut().zip(weights).for_each(|(trial, weight)| *trial += step * weight);
                } else if step != 0.0 {
                    let shifted = column.z.iter().zip(weights).map(|(z, weight)| z + step * weight);
                    column.trial.iter_mut().zip(shifted).for_each(|(trial, z)| *trial = z);
                }
            }
        }
    }

    /// The proposal's output at `row`, for a layer without noise. `output` holds the present one.
    #[inline(always)]
    pub fn emit(&self, row: usize, output: &mut [f64]) {
        for (column, output) in self.columns.iter().zip(output.chunks_exact_mut(1)).filter(|(c, _)| c.touched) {
            self.channel.emit(&column.trial[row..=row], output);
        }
    }

    /// What the energy gains under the proposal.
    #[inline(always)]
    pub fn weigh(&mut self) -> Energy {
        if self.channel == Channel::Committee {
            self.votes.fill(0.0);
            for column in &self.columns {
                let z = if column.touched { &column.trial } else { &column.z };
                self.votes.iter_mut().zip(z).for_each(|(votes, &z)| *votes += sign(z));
            }
            self.energies[0][1] = column_energy(self.channel, &self.outputs, &self.votes);
            return self.energies[0][1] - self.energies[0][0];
        }
        let mut gain = Energy::default();
        for ((column, y), [now, trial]) in
            self.columns.iter().zip(self.outputs.chunks(self.rows)).zip(&mut self.energies)
        {
            *trial = if column.touched { column_energy(self.channel, y, &column.trial) } else { *now };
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
        let energy = |y| column_energy(self.channel, &[y], &self.columns[k].z[row..=row]);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_matches_the_error_function() {
        for x in (-5000..2000).map(|k| f64::from(k) * 0.00713) {
            let error = tabulated_ln_cdf(&LN_CDF, x) - ln_cdf(x);
            assert!(error.abs() < 1e-13 * (1.0 + ln_cdf(x).abs()), "{error} at {x}");
        }
    }
}
