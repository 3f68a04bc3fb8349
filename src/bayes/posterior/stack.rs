//! H₀ of a stack of generalised linear layers, observed directly or through a spiked matrix.
//!
//! A hidden layer with noise is a group of variables: its law, relative to the group's prior,
//! counts in the energy. One without noise is a function of the block below, and is recomputed
//! instead of being held by constraints.

use super::layer::CachedLayer;
use super::symmetric::SymmetricTensor;
use crate::gibbs::tilt::Tilt;
use crate::model::energy::Energy;
use crate::simd::vectorised;

/// The rows of one block that a proposal alters.
#[derive(Clone, Default)]
struct Changes {
    rows: Vec<usize>,
    values: Vec<f64>,
}

impl Changes {
    #[inline(always)]
    fn iter(&self, components: usize) -> impl Iterator<Item = (usize, &[f64])> {
        self.rows.iter().enumerate().map(move |(index, &row)| (row, &self.values[index * components..][..components]))
    }

    /// `values` holds a whole block; keeps those of its rows that are not as in `old`.
    #[inline(always)]
    fn keep_differing(&mut self, old: &[f64], components: usize) {
        self.rows.clear();
        let mut next = 0;
        while let Some(offset) = self.values[next..].iter().zip(&old[next..]).position(|(new, old)| new != old) {
            let row = (next + offset) / components;
            next = (row + 1) * components;
            self.values.copy_within(row * components..next, self.rows.len() * components);
            self.rows.push(row);
        }
    }

    fn clear(&mut self) {
        self.rows.clear();
        self.values.clear();
    }
}

#[derive(Clone)]
pub enum Observed<'a> {
    /// The outputs of the last layer, row-major.
    Outputs(&'a [f64]),
    /// The spiked matrix, and a copy on which a change of several rows is tried.
    Spike(Box<[SymmetricTensor; 2]>),
}

#[derive(Clone)]
pub struct CachedStack<'a> {
    components: usize,
    /// Layer l reads block l.
    layers: Vec<CachedLayer>,
    observed: Observed<'a>,
    /// The block that the tilt acts on.
    studied: usize,
    changes: Vec<Changes>,
    /// The last block that the last proposal reached.
    reach: usize,
    /// The hidden layers' share of the energy at the last reset.
    pub hidden_energy: f64,
}

impl<'a> CachedStack<'a> {
    pub fn new(
        layers: Vec<CachedLayer>,
        observed: Observed<'a>,
        blocks: usize,
        studied: usize,
        components: usize,
    ) -> Self {
        let changes = vec![Changes::default(); blocks];
        Self { components, layers, observed, studied, changes, reach: 0, hidden_energy: 0.0 }
    }

    /// Whether the block after this one is a function of it.
    fn determines_next(&self, block: usize) -> bool {
        block + 1 < self.changes.len() && self.layers[block].is_noiseless
    }

    /// Fills in the blocks that are functions of others, and returns H₀.
    pub fn reset(&mut self, blocks: &mut [Vec<f64>]) -> Energy {
        self.hidden_energy = 0.0;
        for block in 0..blocks.len() - 1 {
            let layer = &mut self.layers[block];
            layer.propose_input(&blocks[block]);
            let next = &mut blocks[block + 1];
            if layer.is_noiseless {
                layer.emit(next);
            } else {
                self.hidden_energy += layer.weigh_afresh(next).soft + layer.channel.hidden().energy_offset(next);
            }
            layer.accept();
        }
        let last = blocks.len() - 1;
        let observed = match &mut self.observed {
            Observed::Spike(tensors) => Energy::soft(tensors[0].reset(&blocks[last])),
            Observed::Outputs(outputs) => {
                self.layers[last].propose_input(&blocks[last]);
                let energy = self.layers[last].weigh_afresh(outputs);
                self.layers[last].accept();
                energy
            }
        };
        observed + Energy::soft(self.hidden_energy)
    }

    /// What H₀ and the tilt gain if a row of a block of variables takes this value.
    pub fn propose(&mut self, blocks: &[Vec<f64>], tilt: &Tilt, block: usize, row: usize, value: &[f64]) -> Energy {
        let mut gain = Energy::default();
        if let Some(below) = block.checked_sub(1).map(|layer| &self.layers[layer]) {
            let old = &blocks[block][row * self.components..][..self.components];
            gain = below.output_change(row, value);
            let hidden = below.channel.hidden();
            gain.soft += hidden.energy_offset(value) - hidden.energy_offset(old);
        }
        self.changes[block].clear();
        self.changes[block].rows.push(row);
        self.changes[block].values.extend(value.iter().copied());
        self.reach = block;
        gain + vectorised(
            #[inline(always)]
            || self.propagate(blocks, tilt),
        )
    }

    /// Carries the changes of the block `reach` upwards, as far as the first layer with an energy.
    #[inline(always)]
    fn propagate(&mut self, blocks: &[Vec<f64>], tilt: &Tilt) -> Energy {
        let (components, mut tilted) = (self.components, Energy::default());
        loop {
            let (block, changes) = (self.reach, &self.changes[self.reach]);
            if block == self.studied {
                for (row, new) in changes.iter(components) {
                    tilted.soft += tilt.change(row, &blocks[block][row * components..][..components], new);
                }
            }
            if block == self.layers.len() {
                return tilted + Energy::soft(self.try_spike(&blocks[block]));
            }
            self.layers[block].propose_rows(&blocks[block], changes.iter(components));
            if !self.determines_next(block) {
                return tilted + self.layers[block].weigh();
            }
            self.reach += 1;
            let next = &mut self.changes[block + 1];
            next.values.clone_from(&blocks[block + 1]);
            self.layers[block].emit(&mut next.values);
            next.keep_differing(&blocks[block + 1], components);
        }
    }

    fn try_spike(&mut self, values: &[f64]) -> f64 {
        let Observed::Spike(tensors) = &mut self.observed else { unreachable!("a block without a layer is a spike's") };
        let ([tensor, trial], changes) = (&mut **tensors, &self.changes[self.reach]);
        let old = |row: usize| &values[row * self.components..][..self.components];
        if changes.rows.len() <= 1 {
            return changes.iter(self.components).map(|(row, new)| tensor.change(row, old(row), new)).sum();
        }
        trial.follow(tensor);
        let step = |(row, new)| {
            let gain = trial.change(row, old(row), new);
            trial.accept(row, old(row), new);
            gain
        };
        changes.iter(self.components).map(step).sum()
    }

    /// Makes the last proposal, which began at the block `first`.
    pub fn accept(&mut self, blocks: &mut [Vec<f64>], first: usize) {
        let components = self.components;
        if first > 0 {
            self.layers[first - 1].set_output(self.changes[first].rows[0], &self.changes[first].values);
        }
        for (block, values) in blocks.iter_mut().enumerate().take(self.reach + 1).skip(first) {
            let changes = &self.changes[block];
            match (self.layers.get_mut(block), &mut self.observed) {
                (Some(layer), _) => layer.accept(),
                (None, Observed::Spike(tensors)) if changes.rows.len() > 1 => tensors.swap(0, 1),
                (None, Observed::Spike(tensors)) => {
                    changes
                        .iter(components)
                        .for_each(|(row, new)| tensors[0].accept(row, &values[row * components..][..components], new));
                }
                (None, Observed::Outputs(_)) => unreachable!("outputs come from a layer"),
            }
            changes
                .iter(components)
                .for_each(|(row, new)| values[row * components..][..components].copy_from_slice(new));
        }
    }
}
