//! The posterior of a planted model with a side channel, as a Gibbs measure: H = H₀ + H_λ.
//!
//! After Barbier (arXiv:1904.02808).

mod asymmetric;
mod layer;
pub mod planning;
mod stack;
mod symmetric;
#[cfg(test)]
mod tests;

use crate::gibbs::kernels::{coordinate_change, quadratic_change};
use crate::gibbs::measure::{Gibbs, Group, Site};
use crate::gibbs::tilt::{self, Symmetry, Tilt, Turn};
use crate::model::energy::Energy;
use crate::model::instance::Instance;
use crate::model::planted::Model;
use crate::model::tensor::Tensor;
use crate::model::variates::Variates;
use asymmetric::AsymmetricTensor;
use layer::CachedLayer;
use planning::{groups, is_pairwise};
use stack::{CachedStack, Observed};
use std::ops::Range;
use std::sync::Arc;
use symmetric::SymmetricTensor;

#[derive(Clone)]
enum Likelihood<'a> {
    Symmetric(SymmetricTensor),
    Asymmetric(AsymmetricTensor<'a>),
    Stack(CachedStack<'a>),
}

#[derive(Clone)]
pub struct Posterior<'a> {
    likelihood: Likelihood<'a>,
    components: usize,
    /// The current rows of every block.
    blocks: Vec<Vec<f64>>,
    /// Room for a proposed row.
    row: Vec<f64>,
    groups: Arc<[Group]>,
    /// The block that each group is. The other blocks are functions of these.
    free: Vec<usize>,
    studied: Range<usize>,
    /// One per studied block.
    tilts: Vec<Tilt>,
    symmetries: Arc<[Symmetry]>,
    pairwise: bool,
}

/// Whether turning every block alike leaves the hidden layers and the observations as they are.
fn observations_allow(model: &Model, turn: Turn) -> bool {
    let Some(Tensor { order, .. }) = model.tensor() else {
        return model.is_committee() && matches!(turn, Turn::Swap(..));
    };
    match turn {
        Turn::Swap(..) => true,
        Turn::Flip(_) | Turn::FlipAll => order % 2 == 0,
        Turn::Rotate(..) => order == 2 && model.is_rotation_invariant(),
    }
}

fn symmetries(model: &Model) -> Vec<Symmetry> {
    let (priors, mut found) = (&model.priors, Vec::new());
    for turn in Turn::all(model.components()) {
        let keeping: Vec<_> = (0..priors.len()).filter(|&block| turn.preserves(&priors[block])).collect();
        if model.tensor().is_some_and(|tensor| !tensor.symmetric) && turn.is_sign_change() {
            // A sign can move between any two factors.
            let pairs = keeping.iter().enumerate().flat_map(|(i, &b)| keeping[..i].iter().map(move |&a| vec![a, b]));
            found.extend(pairs.map(|tilts| Symmetry { turn, tilts }));
        } else if keeping.len() == priors.len() && observations_allow(model, turn) {
            found.push(Symmetry { turn, tilts: keeping });
        }
    }
    found
}

fn likelihood<'a>(model: &Model, instance: &'a Instance) -> Likelihood<'a> {
    let Instance { n, observations, designs, .. } = instance;
    let components = model.components();
    let observed = match model.tensor() {
        None => Observed::Outputs(observations),
        Some(tensor) if tensor.symmetric => {
            let tensor = SymmetricTensor::new(observations, tensor.strength(*n), tensor.order, *n);
            if model.hidden.is_empty() {
                return Likelihood::Symmetric(tensor);
            }
            Observed::Spike(Box::new([tensor.clone(), tensor]))
        }
        Some(tensor) => {
            return Likelihood::Asymmetric(AsymmetricTensor::new(observations, tensor.strength(*n), components));
        }
    };
    let rows = model.rows(*n);
    let layers =
        model.layers().enumerate().map(|(l, layer)| CachedLayer::new(&layer.channel, &designs[l], rows[l], components));
    Likelihood::Stack(CachedStack::new(layers.collect(), observed, rows.len(), model.studied().start, components))
}

impl<'a> Posterior<'a> {
    /// The posterior that `model` assigns, which need not be the model that made the instance.
    /// The model must have passed [`planning::check_likelihood`].
    pub fn new(model: &Model, instance: &'a Instance) -> Self {
        let (components, rows) = (model.components(), model.rows(instance.n));
        let (free, groups): (_, Vec<_>) = groups(model, instance.n).into_iter().unzip();
        let tilts = instance.sides.iter().map(|side| Tilt::new(side.lambda.iter().copied().collect(), side.field()));
        Self {
            likelihood: likelihood(model, instance),
            components,
            blocks: rows.iter().map(|rows| vec![0.0; rows * components]).collect(),
            row: vec![0.0; components],
            groups: groups.into(),
            free,
            studied: model.studied(),
            tilts: tilts.collect(),
            symmetries: symmetries(model).into(),
            pairwise: is_pairwise(model),
        }
    }

    /// The same posterior at λ = 0.
    pub fn without_side_channel(&self) -> Self {
        let flat =
            |block: usize| Tilt::new(vec![0.0; self.components * self.components], vec![0.0; self.blocks[block].len()]);
        Self { tilts: self.studied.clone().map(flat).collect(), ..self.clone() }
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
        if let Likelihood::Stack(stack) = &copy.likelihood { energy - stack.hidden_energy } else { energy }
    }

    /// Puts the site's row, as it is with this value, in `self.row`.
    #[inline(always)]
    fn fill_row(&mut self, site: Site, value: &[f64]) {
        let old = &self.blocks[self.free[site.group]][site.row * self.components..][..self.components];
        for (k, (new, old)) in self.row.iter_mut().zip(old).enumerate() {
            *new = *value.get(k.wrapping_sub(site.column)).unwrap_or(old);
        }
    }

    fn propose_row(&mut self, site: Site, value: &[f64]) -> Energy {
        self.fill_row(site, value);
        let (block, row, new) = (self.free[site.group], site.row, &self.row);
        let old = &self.blocks[block][row * self.components..][..self.components];
        let gain = match &mut self.likelihood {
            Likelihood::Stack(stack) => return stack.propose(&self.blocks, &self.tilts[0], block, row, new),
            Likelihood::Symmetric(tensor) => tensor.change(row, old, new),
            Likelihood::Asymmetric(tensor) => {
                let (curvature, field) = tensor.terms(&self.blocks, site);
                quadratic_change(curvature, field, old, new)
            }
        };
        Energy::soft(gain + self.tilts[block].change(row, old, new))
    }

    /// The shortcut for one coordinate, where a model has one. It is inlined once for each common
    /// `components`, so that its loops unroll.
    #[inline(always)]
    fn propose_coordinate(&mut self, components: usize, site: Site, new: f64) -> Option<f64> {
        let Site { group, row, column } = site;
        let old = || &self.blocks[group][row * components..][..components];
        let gain = match &mut self.likelihood {
            Likelihood::Symmetric(tensor) if tensor.is_matrix() => tensor.matrix_change(row, old(), column, new),
            Likelihood::Asymmetric(tensor) => {
                let (curvature, field) = tensor.terms(&self.blocks, site);
                coordinate_change(&curvature[column * components..][..components], field[column], old(), column, new)
            }
            _ => return None,
        };
        Some(gain + self.tilts[group].coordinate_change(row, old(), column, new))
    }
}

impl Gibbs for Posterior<'_> {
    fn groups(&self) -> &[Group] {
        &self.groups
    }

    #[inline]
    fn values(&self, group: usize) -> &[f64] {
        &self.blocks[self.free[group]]
    }

    fn reset(&mut self, state: &[Vec<f64>]) -> Energy {
        self.free.iter().zip(state).for_each(|(&block, values)| self.blocks[block].clone_from(values));
        let energy = match &mut self.likelihood {
            Likelihood::Symmetric(tensor) => Energy::soft(tensor.reset(&self.blocks[0])),
            Likelihood::Asymmetric(tensor) => Energy::soft(tensor.reset(&self.blocks)),
            Likelihood::Stack(stack) => stack.reset(&mut self.blocks),
        };
        let tilted = self.tilts.iter().zip(&self.blocks[self.studied.clone()]);
        energy + Energy::soft(tilted.map(|(tilt, values)| tilt.energy(values)).sum())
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
        if let Likelihood::Stack(stack) = &mut self.likelihood {
            return stack.accept(&mut self.blocks, self.free[site.group]);
        }
        self.fill_row(site, value);
        let old = &mut self.blocks[site.group][site.row * self.components..][..self.components];
        if let Likelihood::Symmetric(tensor) = &mut self.likelihood {
            tensor.accept(site.row, old, &self.row);
        }
        match value {
            &[new] => old[site.column] = new,
            _ => old.copy_from_slice(value),
        }
    }

    fn jump(&mut self, beta: f64, variates: &mut Variates) -> f64 {
        tilt::jump(&mut self.tilts, &self.blocks[self.studied.clone()], &self.symmetries, beta, variates)
    }

    /// The studied blocks, one after another.
    fn observe(&self, out: &mut Vec<f64>) {
        self.tilts.iter().zip(&self.blocks[self.studied.clone()]).for_each(|(tilt, values)| tilt.observe(values, out));
    }

    fn is_pairwise(&self) -> bool {
        self.pairwise
    }
}
