//! The posterior of a planted model: H = H₀ + H_λ.

use super::asymmetric::AsymmetricTensor;
use super::dice::Dice;
use super::kernels::{coordinate_change, quadratic_change};
use super::layer::CachedLayer;
use super::network::{Network, Observed, hidden_prior};
use super::symmetric::SymmetricTensor;
use super::tilt::{self, Symmetry, Tilt, Turn};
use super::{Energy, Gibbs, Group, Site};
use crate::model::channel::Channel;
use crate::model::instance::Instance;
use crate::model::planted::{Layer, Model, Stack, Top, spike_strength};
use std::ops::Range;
use std::sync::Arc;

#[derive(Clone)]
enum Likelihood<'a> {
    Symmetric(SymmetricTensor),
    Asymmetric(AsymmetricTensor<'a>),
    Network(Network<'a>),
}

#[derive(Clone)]
pub struct Posterior<'a> {
    likelihood: Likelihood<'a>,
    rank: usize,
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

/// The blocks of a model that are variables, each with its number.
pub fn groups(model: &Model, n: usize) -> Vec<(usize, Group)> {
    let mut priors: Vec<_> = model.priors().into_iter().cloned().enumerate().collect();
    if let Model::Stack(stack) = model {
        let noisy = (1..).zip(&stack.hidden).filter(|(_, layer)| !layer.channel.is_noiseless());
        priors.extend(noisy.map(|(block, layer)| (block, hidden_prior(layer.channel, model.rank()))));
    }
    let rows = model.rows(n);
    priors.into_iter().map(|(block, prior)| (block, Group { prior, rows: rows[block] })).collect()
}

/// See [`Gibbs::is_pairwise`].
pub fn is_pairwise(model: &Model) -> bool {
    let Model::Stack(Stack { hidden, top, .. }) = model else { return true };
    hidden.is_empty()
        && matches!(top, Top::Spike { order: 2, .. } | Top::Output(Layer { channel: Channel::Linear { .. }, .. }))
}

/// Whether turning every block of a stack alike leaves its layers and its top unchanged.
fn stack_allows(stack: &Stack, turn: Turn) -> bool {
    let is_linear = |layer: &Layer| matches!(layer.channel, Channel::Linear { .. });
    match (stack.top, turn) {
        (Top::Spike { .. }, Turn::Swap(..)) => true,
        (Top::Spike { order, .. }, Turn::Flip(_) | Turn::FlipAll) => order % 2 == 0,
        (Top::Spike { order, .. }, Turn::Rotate(..)) => order == 2 && stack.hidden.iter().all(is_linear),
        (Top::Output(layer), _) => layer.channel == Channel::Committee && matches!(turn, Turn::Swap(..)),
    }
}

fn symmetries(model: &Model) -> Vec<Symmetry> {
    let (priors, mut found) = (model.priors(), Vec::new());
    for turn in Turn::all(model.rank()) {
        let keeping: Vec<_> = (0..priors.len()).filter(|&block| turn.preserves(priors[block])).collect();
        let all_keep = keeping.len() == priors.len();
        match model {
            // A sign can move between any two factors.
            Model::Asymmetric { .. } if turn.is_sign_change() => {
                let pairs =
                    keeping.iter().enumerate().flat_map(|(i, &b)| keeping[..i].iter().map(move |&a| vec![a, b]));
                found.extend(pairs.map(|tilts| Symmetry { turn, tilts }));
            }
            Model::Asymmetric { .. } if all_keep && (priors.len() == 2 || matches!(turn, Turn::Swap(..))) => {
                found.push(Symmetry { turn, tilts: keeping });
            }
            Model::Stack(stack) if all_keep && stack_allows(stack, turn) => {
                found.push(Symmetry { turn, tilts: keeping })
            }
            _ => {}
        }
    }
    found
}

fn stack_likelihood<'a>(stack: &Stack, rows: &[usize], instance: &'a Instance) -> Likelihood<'a> {
    let observed = match stack.top {
        Top::Output(_) => Observed::Outputs(&instance.observations),
        Top::Spike { order, snr } => {
            let n = rows[rows.len() - 1];
            let tensor = SymmetricTensor::new(&instance.observations, spike_strength(snr, order, n), order, n);
            if stack.hidden.is_empty() {
                return Likelihood::Symmetric(tensor);
            }
            Observed::Spike(Box::new([tensor.clone(), tensor]))
        }
    };
    let rank = stack.prior.rank;
    let layers = stack.layers().zip(&instance.designs).zip(rows);
    let layers = layers.map(|((layer, design), &inputs)| CachedLayer::new(layer.channel, design, inputs, rank));
    Likelihood::Network(Network::new(layers.collect(), observed, rows.len(), stack.studied, rank))
}

impl<'a> Posterior<'a> {
    /// The posterior that `model` assigns, which need not be the model that made the instance.
    /// A linear channel that is observed must have noise.
    pub fn new(model: &Model, instance: &'a Instance) -> Self {
        let (rank, rows) = (model.rank(), model.rows(instance.n));
        let likelihood = match model {
            Model::Stack(stack) => stack_likelihood(stack, &rows, instance),
            Model::Asymmetric { factors, snr } => {
                let strength = spike_strength(*snr, factors.len(), instance.n);
                Likelihood::Asymmetric(AsymmetricTensor::new(&instance.observations, strength, rank))
            }
        };
        let (free, groups): (_, Vec<_>) = groups(model, instance.n).into_iter().unzip();
        let tilts = instance.sides.iter().map(|side| Tilt::new(side.lambda.iter().copied().collect(), side.field()));
        Self {
            likelihood,
            rank,
            blocks: rows.iter().map(|rows| vec![0.0; rows * rank]).collect(),
            row: vec![0.0; rank],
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
        let flat = |block: usize| Tilt::new(vec![0.0; self.rank * self.rank], vec![0.0; self.blocks[block].len()]);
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
        if let Likelihood::Network(network) = &copy.likelihood { energy - network.hidden_energy } else { energy }
    }

    /// Puts the site's row, as it is with this value, in `self.row`.
    #[inline(always)]
    fn fill_row(&mut self, site: Site, value: &[f64]) {
        let old = &self.blocks[self.free[site.group]][site.row * self.rank..][..self.rank];
        for (k, (new, old)) in self.row.iter_mut().zip(old).enumerate() {
            *new = *value.get(k.wrapping_sub(site.column)).unwrap_or(old);
        }
    }

    fn propose_row(&mut self, site: Site, value: &[f64]) -> Energy {
        self.fill_row(site, value);
        let (block, row, new) = (self.free[site.group], site.row, &self.row);
        let old = &self.blocks[block][row * self.rank..][..self.rank];
        let gain = match &mut self.likelihood {
            Likelihood::Network(network) => return network.propose(&self.blocks, &self.tilts[0], block, row, new),
            Likelihood::Symmetric(tensor) => tensor.change(row, old, new),
            Likelihood::Asymmetric(tensor) => {
                let (curvature, field) = tensor.terms(&self.blocks, site);
                quadratic_change(curvature, field, old, new)
            }
        };
        Energy::soft(gain + self.tilts[block].change(row, old, new))
    }

    /// The shortcut for one coordinate, where a model has one. It is inlined once for each common
    /// `rank`, so that its loops unroll.
    #[inline(always)]
    fn propose_coordinate(&mut self, rank: usize, site: Site, new: f64) -> Option<f64> {
        let Site { group, row, column } = site;
        let old = || &self.blocks[group][row * rank..][..rank];
        let gain = match &mut self.likelihood {
            Likelihood::Symmetric(tensor) if tensor.is_matrix() => tensor.matrix_change(row, old(), column, new),
            Likelihood::Asymmetric(tensor) => {
                let (curvature, field) = tensor.terms(&self.blocks, site);
                coordinate_change(&curvature[column * rank..][..rank], field[column], old(), column, new)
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
            Likelihood::Network(network) => network.reset(&mut self.blocks),
        };
        let tilted = self.tilts.iter().zip(&self.blocks[self.studied.clone()]);
        energy + Energy::soft(tilted.map(|(tilt, values)| tilt.energy(values)).sum())
    }

    #[inline(always)]
    fn propose(&mut self, site: Site, value: &[f64]) -> Energy {
        let quick = match (value, self.rank) {
            (&[new], 1) => self.propose_coordinate(1, site, new),
            (&[new], 2) => self.propose_coordinate(2, site, new),
            (&[new], rank) => self.propose_coordinate(rank, site, new),
            _ => None,
        };
        quick.map_or_else(|| self.propose_row(site, value), Energy::soft)
    }

    fn accept(&mut self, site: Site, value: &[f64]) {
        if let Likelihood::Network(network) = &mut self.likelihood {
            return network.accept(&mut self.blocks, self.free[site.group]);
        }
        self.fill_row(site, value);
        let old = &mut self.blocks[site.group][site.row * self.rank..][..self.rank];
        if let Likelihood::Symmetric(tensor) = &mut self.likelihood {
            tensor.accept(site.row, old, &self.row);
        }
        match value {
            &[new] => old[site.column] = new,
            _ => old.copy_from_slice(value),
        }
    }

    fn jump(&mut self, beta: f64, dice: &mut Dice) -> f64 {
        tilt::jump(&mut self.tilts, &self.blocks[self.studied.clone()], &self.symmetries, beta, dice)
    }

    /// The studied blocks, one after another.
    fn observe(&self, out: &mut Vec<f64>) {
        self.tilts.iter().zip(&self.blocks[self.studied.clone()]).for_each(|(tilt, values)| tilt.observe(values, out));
    }

    fn is_pairwise(&self) -> bool {
        self.pairwise
    }
}
