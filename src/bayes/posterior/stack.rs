//! H₀ of a stack of generalised linear layers, observed directly or through a spiked matrix, after Barbier
//! (arXiv:1904.02808).
//!
//! A hidden layer with noise is a group of variables: its law, relative to the group's prior,
//! counts in the energy. One without noise is a function of the block below, and is recomputed
//! instead of being held by constraints.

use super::layer::CachedLayer;
use super::side_energy::Quadratic;
use super::symmetric::SymmetricTensor;
use crate::gibbs::kernels::row_of;
use crate::model::{Energy, Instance, Layer, Model};
use crate::simd::vectorise;

/// What a proposal does to one block.
#[derive(Clone)]
struct BlockChange {
    rows: Vec<usize>,
    /// As large as the block. Only those rows mean anything.
    values: Vec<f64>,
}

#[derive(Clone)]
pub struct CachedStack<'a> {
    components: usize,
    /// Layer l reads block l.
    layers: Vec<CachedLayer>,
    observations: &'a [f64],
    /// The spiked matrix, if one is observed.
    spike: Option<Box<SymmetricTensor>>,
    /// A copy of it, on which a change of several rows is tried.
    trial_spike: Option<Box<SymmetricTensor>>,
    /// The block that has the side channel.
    studied: usize,
    changes: Vec<BlockChange>,
    /// The last block that the last proposal reached.
    reach: usize,
    /// The hidden layers' share of the energy at the last reset.
    pub hidden_energy: f64,
}

impl<'a> CachedStack<'a> {
    pub fn new(model: &Model, instance: &'a Instance) -> Self {
        let components = model.components();
        let rows = model.rows(instance.n);
        let cached =
            |(l, layer): (usize, &Layer)| CachedLayer::new(&layer.channel, &instance.designs[l], rows[l], components);
        let no_change = |rows| BlockChange { rows: Vec::new(), values: vec![0.0; rows * components] };
        let spike =
            model.tensor().map(|tensor| SymmetricTensor::new(&instance.observations, tensor, instance.n).into());
        Self {
            components,
            layers: model.layers().enumerate().map(cached).collect(),
            observations: &instance.observations,
            trial_spike: spike.clone(),
            spike,
            studied: model.studied().start,
            changes: rows.iter().map(no_change).collect(),
            reach: 0,
            hidden_energy: 0.0,
        }
    }

    /// Fills in the blocks that are functions of others, and returns H₀.
    pub fn reset(&mut self, blocks: &mut [Vec<f64>]) -> Energy {
        self.hidden_energy = 0.0;
        let mut observed = Energy::default();
        for (block, layer) in self.layers.iter_mut().enumerate() {
            layer.propose_input(&blocks[block]);
            match blocks.get_mut(block + 1) {
                None => observed = layer.weigh_afresh(self.observations),
                Some(next) if layer.is_noiseless => layer.emit(next),
                Some(next) => {
                    self.hidden_energy += layer.weigh_afresh(next).soft + layer.channel.hidden().energy_offset(next)
                }
            }
            layer.accept();
        }
        if let Some(tensor) = &mut self.spike {
            observed.soft = tensor.reset(&blocks[self.layers.len()]);
        }
        observed + Energy::soft(self.hidden_energy)
    }

    /// What H₀ and H_λ gain if a row of a block of variables takes this value.
    pub fn propose(&mut self, blocks: &[Vec<f64>], side: &Quadratic, block: usize, row: usize, new: &[f64]) -> Energy {
        let mut gain = Energy::default();
        if let Some(below) = self.layers[..block].last() {
            new.iter().enumerate().for_each(|(k, &value)| gain += below.output_change(row, k, value));
            let hidden = below.channel.hidden();
            gain.soft += hidden.energy_offset(new) - hidden.energy_offset(row_of(&blocks[block], row, new.len()));
        }
        let BlockChange { rows, values } = &mut self.changes[block];
        rows.clear();
        rows.push(row);
        values[row * new.len()..][..new.len()].copy_from_slice(new);
        self.reach = block;
        gain + vectorise!(self.propagate(blocks, side))
    }

    /// Carries the change of the block `reach` upwards, as far as the first layer with an energy.
    #[inline(always)]
    fn propagate(&mut self, blocks: &[Vec<f64>], side: &Quadratic) -> Energy {
        let components = self.components;
        let mut side_gain = Energy::default();
        loop {
            let old = &blocks[self.reach];
            let BlockChange { rows, values: new } = &self.changes[self.reach];
            if self.reach == self.studied {
                for &row in rows {
                    side_gain.soft += side.change(row, row_of(old, row, components), row_of(new, row, components));
                }
            }
            let Some(layer) = self.layers.get_mut(self.reach) else {
                return side_gain + Energy::soft(self.spike_change(old));
            };
            layer.propose_rows(rows, old, new);
            if !layer.is_noiseless || self.reach + 1 == blocks.len() {
                return side_gain + layer.weigh();
            }
            self.reach += 1;
            let BlockChange { rows, values } = &mut self.changes[self.reach];
            values.copy_from_slice(&blocks[self.reach]);
            layer.emit(values);
            let differing = values.iter().zip(&blocks[self.reach]).enumerate().filter(|(_, (new, old))| new != old);
            rows.clear();
            rows.extend(differing.map(|(entry, _)| entry / components));
            rows.dedup();
        }
    }

    /// What the spike's energy gains by the change of the last block, which now holds `values`.
    fn spike_change(&mut self, values: &[f64]) -> f64 {
        let (tensor, trial) =
            self.spike.as_ref().zip(self.trial_spike.as_mut()).expect("a block without a layer is a spike's");
        let change = &self.changes[self.reach];
        let old = |row| row_of(values, row, self.components);
        let new = |row| row_of(&change.values, row, self.components);
        if change.rows.len() <= 1 {
            return change.rows.iter().map(|&row| tensor.change(row, old(row), new(row))).sum();
        }
        trial.copy_state(tensor);
        let mut gain = 0.0;
        for &row in &change.rows {
            gain += trial.change(row, old(row), new(row));
            trial.accept(row, old(row), new(row));
        }
        gain
    }

    /// Makes the last proposal, which began at the block `first`.
    pub fn accept(&mut self, blocks: &mut [Vec<f64>], first: usize) {
        let components = self.components;
        for (block, old) in blocks.iter_mut().enumerate().take(self.reach + 1).skip(first) {
            let BlockChange { rows, values: new } = &self.changes[block];
            if block == first && block > 0 {
                for (k, &value) in row_of(new, rows[0], components).iter().enumerate() {
                    self.layers[block - 1].set_output(rows[0], k, value);
                }
            }
            if let Some(layer) = self.layers.get_mut(block) {
                layer.accept();
            } else if let (Some(tensor), Some(trial)) = (&mut self.spike, &mut self.trial_spike) {
                match rows[..] {
                    [] => {}
                    [row] => tensor.accept(row, row_of(old, row, components), row_of(new, row, components)),
                    _ => std::mem::swap(tensor, trial),
                }
            }
            for &row in rows {
                old[row * components..][..components].copy_from_slice(row_of(new, row, components));
            }
        }
    }
}
