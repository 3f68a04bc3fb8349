//! One configuration and its local moves.

use crate::model::gibbs::dice::Dice;
use crate::model::gibbs::{Energy, Gibbs, Group, Site};
use crate::model::prior::{Atoms, Law};

/// The cost of a violated constraint at the top of the ladder. It is finite so that a walker which
/// starts outside the allowed set can descend into it.
const FORBIDDEN: f64 = 1e9;
/// The acceptance rate that the steps of continuous variables are tuned to.
const TARGET_ACCEPTANCE: f64 = 0.4;

/// The measure P₀·e^(−β·soft)·(1 − β)^violations, which is the prior at β = 0 and the target at 1.
#[derive(Clone, Debug)]
pub struct Rung {
    pub beta: f64,
    penalty: f64,
    /// The step of each group's continuous variables, at most 1.
    steps: Vec<f64>,
}

impl Rung {
    pub fn new(beta: f64, groups: usize) -> Self {
        Self { beta: 0.0, penalty: 0.0, steps: vec![1.0; groups] }.moved_to(beta)
    }

    pub fn moved_to(&self, beta: f64) -> Self {
        Self { beta, penalty: (-libm::log1p(-beta)).min(FORBIDDEN), steps: self.steps.clone() }
    }

    /// −ln of the weight, relative to the prior.
    #[inline(always)]
    pub fn cost(&self, energy: Energy) -> f64 {
        self.beta * energy.soft + self.penalty * energy.violations
    }
}

/// Whether the priors can give this state.
pub fn supports(groups: &[Group], state: &[Vec<f64>]) -> bool {
    groups.iter().zip(state).all(|(group, values)| match &group.prior.law {
        Law::Finite(atoms) => values.chunks(atoms.width()).all(|part| atoms.position(part).is_some()),
        Law::GaussBernoulli { .. } => true,
    })
}

fn spike_or_slab(density: f64, dice: &mut Dice) -> f64 {
    if dice.uniform() < density { dice.normal() } else { 0.0 }
}

/// A draw from the priors.
pub fn random_state(groups: &[Group], dice: &mut Dice) -> Vec<Vec<f64>> {
    let draw = |Group { prior, rows }: &Group| {
        let parts = 0..rows * prior.rank / prior.part_width();
        match &prior.law {
            Law::Finite(atoms) => parts.flat_map(|_| atoms.quantile(dice.uniform())).copied().collect(),
            Law::GaussBernoulli { density } => parts.map(|_| spike_or_slab(*density, dice)).collect(),
        }
    };
    groups.iter().map(draw).collect()
}

/// Which atom each independent part of a group holds.
struct Choices {
    atoms: Vec<usize>,
    prior_energies: Vec<f64>,
}

pub struct Walker<G> {
    pub model: G,
    pub energy: Energy,
    /// Per group; empty for a continuous one.
    choices: Vec<Choices>,
    row: Vec<f64>,
}

impl<G: Gibbs> Walker<G> {
    /// The priors must support `state`.
    pub fn new(mut model: G, state: &[Vec<f64>]) -> Self {
        let choose = |(group, values): (&Group, &Vec<f64>)| match &group.prior.law {
            Law::Finite(atoms) => Choices {
                atoms: values.chunks(atoms.width()).map(|part| atoms.position(part).expect("an atom")).collect(),
                prior_energies: atoms.weights.iter().map(|&weight| -libm::log(weight)).collect(),
            },
            Law::GaussBernoulli { .. } => Choices { atoms: Vec::new(), prior_energies: Vec::new() },
        };
        let choices = model.groups().iter().zip(state).map(choose).collect();
        Self { energy: model.reset(state), row: vec![0.0; model.groups()[0].prior.rank], model, choices }
    }

    /// Discards the rounding error that the updates have gathered.
    pub fn refresh(&mut self) {
        self.energy = self.model.reset(&self.model.state());
    }

    /// Updates every variable once, then tries the global moves. `tune` adapts the rung's steps,
    /// which is allowed only during burn-in.
    pub fn sweep(&mut self, groups: &[Group], rung: &mut Rung, tune: bool, dice: &mut Dice) {
        for (index, group) in groups.iter().enumerate() {
            match (&group.prior.law, group.prior.rank) {
                (Law::Finite(atoms), _) if atoms.count() == 1 => {}
                (Law::Finite(atoms), 1) => self.sweep_finite(index, (1, 1), atoms, rung, dice),
                (Law::Finite(atoms), 2) if atoms.width() == 1 => self.sweep_finite(index, (2, 1), atoms, rung, dice),
                (Law::Finite(atoms), rank) => self.sweep_finite(index, (rank, atoms.width()), atoms, rung, dice),
                (Law::GaussBernoulli { density }, _) => {
                    let acceptance = self.sweep_continuous(index, *density, rung, dice);
                    if let Some(acceptance) = acceptance.filter(|_| tune) {
                        let step = &mut rung.steps[index];
                        *step = (*step * (1.0 + 0.3 * (acceptance - TARGET_ACCEPTANCE))).min(1.0);
                    }
                }
            }
        }
        self.energy.soft += self.model.jump(rung.beta, dice);
    }

    /// The heat bath between each part's atom and a random other one.
    #[inline(always)]
    fn sweep_finite(
        &mut self,
        group: usize,
        (rank, width): (usize, usize),
        atoms: &Atoms,
        rung: &Rung,
        dice: &mut Dice,
    ) {
        let (choices, value, count) = (&mut self.choices[group], &mut self.row[..rank], atoms.count());
        for (row, held) in choices.atoms.chunks_exact_mut(rank / width).enumerate() {
            let site = Site { group, row };
            value.copy_from_slice(&self.model.values(group)[row * rank..][..rank]);
            for (part, held) in held.iter_mut().enumerate() {
                let other = dice.below(count - 1);
                let other = other + usize::from(other >= *held);
                value[part * width..][..width].copy_from_slice(&atoms.values[other * width..][..width]);
                let gain = self.model.propose(site, value);
                if rung.cost(gain) + choices.prior_energies[other] - choices.prior_energies[*held] < dice.logistic() {
                    self.model.accept(site, value);
                    self.energy += gain;
                    *held = other;
                } else {
                    value[part * width..][..width].copy_from_slice(&atoms.values[*held * width..][..width]);
                }
            }
        }
    }

    /// Metropolis, with proposals that preserve the prior: x → √(1 − s²)·x + s·N(0, 1) within the
    /// slab, and half of the time a fresh draw if there is a spike. Returns the former's acceptance.
    fn sweep_continuous(&mut self, group: usize, density: f64, rung: &Rung, dice: &mut Dice) -> Option<f64> {
        let (step, rank) = (rung.steps[group], self.row.len());
        let (kept, mut tried, mut accepted) = ((1.0 - step * step).sqrt(), 0, 0);
        for row in 0..self.model.values(group).len() / rank {
            self.row.copy_from_slice(&self.model.values(group)[row * rank..][..rank]);
            for k in 0..rank {
                let (old, fresh) = (self.row[k], density < 1.0 && dice.uniform() < 0.5);
                if fresh {
                    self.row[k] = spike_or_slab(density, dice);
                } else if old != 0.0 || density == 1.0 {
                    self.row[k] = kept * old + step * dice.normal();
                    tried += 1;
                }
                if self.row[k] == old {
                    continue;
                }
                let gain = self.model.propose(Site { group, row }, &self.row);
                if rung.cost(gain) < dice.exponential() {
                    self.model.accept(Site { group, row }, &self.row);
                    self.energy += gain;
                    accepted += u32::from(!fresh);
                } else {
                    self.row[k] = old;
                }
            }
        }
        (tried > 0).then(|| f64::from(accepted) / f64::from(tried))
    }
}
