//! The posterior of a planted model with a side channel, as the Gibbs measure of H = H₀ + H_λ.
//! After Barbier (arXiv:1904.02808).

mod asymmetric;
mod layer;
pub mod planning;
mod side_energy;
mod stack;
mod symmetric;
mod symmetry;
#[cfg(test)]
mod tests;

use crate::gibbs::kernels::row_of;
use crate::gibbs::measure::{Gibbs, Site, VariableGroup};
use crate::model::{Energy, Instance, Model, SideData, Variates};
use asymmetric::AsymmetricTensor;
use planning::{groups, is_pairwise};
use side_energy::{Quadratic, SideEnergy};
use stack::CachedStack;
use std::ops::Range;
use std::sync::Arc;
use symmetric::SymmetricTensor;

/// H₀, with what makes its changes cheap.
#[derive(Clone)]
enum CachedLikelihood<'a> {
    Symmetric(SymmetricTensor),
    Asymmetric(AsymmetricTensor<'a>),
    Stack(CachedStack<'a>),
}

#[derive(Clone)]
pub struct Posterior<'a> {
    likelihood: CachedLikelihood<'a>,
    components: usize,
    /// The current rows of every block.
    blocks: Vec<Vec<f64>>,
    /// Room for a proposed row.
    row: Vec<f64>,
    groups: Arc<[VariableGroup]>,
    /// The block that each group is. The other blocks are functions of these.
    free: Vec<usize>,
    studied: Range<usize>,
    side: SideEnergy,
    pairwise: bool,
}

impl<'a> Posterior<'a> {
    /// The posterior that `model` assigns, which need not be the model that made the instance.
    /// The model must have passed [`planning::check_likelihood`].
    pub fn new(model: &Model, instance: &'a Instance) -> Self {
        let Instance { n, ref observations, .. } = *instance;
        let components = model.components();
        let likelihood = match model.tensor() {
            Some(tensor) if !tensor.symmetric => {
                CachedLikelihood::Asymmetric(AsymmetricTensor::new(observations, tensor.strength(n), components))
            }
            Some(tensor) if model.hidden.is_empty() => {
                CachedLikelihood::Symmetric(SymmetricTensor::new(observations, tensor, n))
            }
            _ => CachedLikelihood::Stack(CachedStack::new(model, instance)),
        };
        let (free, groups): (_, Vec<_>) = groups(model, n).into_iter().unzip();
        let side =
            |side: &SideData| Quadratic { curvature: side.lambda.iter().copied().collect(), fields: side.field() };
        let sides = instance.sides.iter().map(side).collect();
        Self {
            likelihood,
            components,
            blocks: model.rows(n).iter().map(|rows| vec![0.0; rows * components]).collect(),
            row: vec![0.0; components],
            groups: groups.into(),
            free,
            studied: model.studied(),
            side: SideEnergy::new(sides, components, symmetry::symmetries(model).into()),
            pairwise: is_pairwise(model),
        }
    }

    /// The same posterior at λ = 0.
    pub fn without_side_channel(&self) -> Self {
        Self { side: self.side.switched_off(), ..self.clone() }
    }

    /// The group that a block is, unless it is a function of others.
    pub fn group_of(&self, block: usize) -> Option<usize> {
        self.free.iter().position(|&free| free == block)
    }

    /// The variables among all the blocks of a signal.
    pub fn state_of(&self, signal: &[Vec<f64>]) -> Vec<Vec<f64>> {
        self.free.iter().map(|&block| signal[block].clone()).collect()
    }

    /// The part of H that the observations give, without the laws of the hidden layers.
    pub fn observed_energy(&self, state: &[Vec<f64>]) -> f64 {
        let mut copy = self.clone();
        let energy = copy.reset(state).total();
        if let CachedLikelihood::Stack(stack) = &copy.likelihood { energy - stack.hidden_energy } else { energy }
    }

    /// Puts the site's row, as it is with this value, in `self.row`.
    #[inline(always)]
    fn fill_row(&mut self, site: Site, value: &[f64]) {
        let old = row_of(&self.blocks[self.free[site.group]], site.row, self.components);
        for (k, (new, old)) in self.row.iter_mut().zip(old).enumerate() {
            *new = *value.get(k.wrapping_sub(site.column)).unwrap_or(old);
        }
    }

    fn propose_row(&mut self, site: Site, value: &[f64]) -> Energy {
        self.fill_row(site, value);
        let Site { group, row, .. } = site;
        let block = self.free[group];
        let (old, new) = (row_of(&self.blocks[block], row, self.components), &self.row);
        let gain = match &mut self.likelihood {
            CachedLikelihood::Stack(stack) => {
                return stack.propose(&self.blocks, &self.side.turned[0], block, row, new);
            }
            CachedLikelihood::Symmetric(tensor) => tensor.change(row, old, new),
            CachedLikelihood::Asymmetric(tensor) => tensor.conditional(block, &self.blocks).change(row, old, new),
        };
        Energy::soft(gain + self.side.turned[block].change(row, old, new))
    }

    /// The shortcut for one coordinate, where a model has one. It is inlined once for each common
    /// `components`, so that its loops unroll.
    #[inline(always)]
    fn propose_coordinate(&mut self, components: usize, site: Site, new: f64) -> Option<f64> {
        let Site { group, row, column } = site;
        let old = || row_of(&self.blocks[group], row, components);
        let gain = match &mut self.likelihood {
            CachedLikelihood::Symmetric(tensor) if tensor.order == 2 => tensor.matrix_change(row, old(), column, new),
            CachedLikelihood::Asymmetric(tensor) => {
                tensor.conditional(group, &self.blocks).coordinate_change(row, old(), column, new)
            }
            _ => return None,
        };
        Some(gain + self.side.turned[group].coordinate_change(row, old(), column, new))
    }
}

impl Gibbs for Posterior<'_> {
    fn groups(&self) -> &[VariableGroup] {
        &self.groups
    }

    #[inline]
    fn values(&self, group: usize) -> &[f64] {
        &self.blocks[self.free[group]]
    }

    fn reset(&mut self, state: &[Vec<f64>]) -> Energy {
        self.free.iter().zip(state).for_each(|(&block, values)| self.blocks[block].clone_from(values));
        let energy = match &mut self.likelihood {
            CachedLikelihood::Symmetric(tensor) => Energy::soft(tensor.reset(&self.blocks[0])),
            CachedLikelihood::Asymmetric(tensor) => Energy::soft(tensor.reset(&self.blocks)),
            CachedLikelihood::Stack(stack) => stack.reset(&mut self.blocks),
        };
        let studied = self.side.turned.iter().zip(&self.blocks[self.studied.clone()]);
        energy + Energy::soft(studied.map(|(side, values)| side.energy(values)).sum())
    }

    #[inline(always)]
    fn propose(&mut self, site: Site, value: &[f64]) -> Energy {
        let quick = match (value, self.components) {
            (&[new], 1) => self.propose_coordinate(1, site, new),
            (&[new], 2) => self.propose_coordinate(2, site, new),
            (&[new], components) => self.propose_coordinate(components, site, new),
            _ => None,
        };
        quick.map_or_else(|| self.propose_row(site, value), Energy::soft)
    }

    fn accept(&mut self, site: Site, value: &[f64]) {
        if let CachedLikelihood::Stack(stack) = &mut self.likelihood {
            return stack.accept(&mut self.blocks, self.free[site.group]);
        }
        self.fill_row(site, value);
        let old = &mut self.blocks[site.group][site.row * self.components..][..self.components];
        if let CachedLikelihood::Symmetric(tensor) = &mut self.likelihood {
            tensor.accept(site.row, old, &self.row);
        }
        match value {
            &[new] => old[site.column] = new,
            _ => old.copy_from_slice(value),
        }
    }

    fn global_move(&mut self, beta: f64, variates: &mut Variates) -> f64 {
        self.side.move_frames(&self.blocks[self.studied.clone()], beta, variates)
    }

    /// The studied blocks, one after another.
    fn observe(&self, out: &mut Vec<f64>) {
        self.side.observe(&self.blocks[self.studied.clone()], out);
    }

    fn is_pairwise(&self) -> bool {
        self.pairwise
    }
}
