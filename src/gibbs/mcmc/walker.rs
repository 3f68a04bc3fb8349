//! One configuration and its local moves: the heat bath for finite priors, and Metropolis for the others.

use crate::gibbs::kernels::row_of;
use crate::gibbs::measure::{Gibbs, Site, VariableGroup};
use crate::model::{Energy, Prior, Proposal, Variates};

/// The cost of a violated constraint at the top of the ladder. It is finite so that a walker which
/// starts outside the allowed set can descend into it.
const FORBIDDEN: f64 = 1e9;
/// The acceptance rate that the steps of continuous variables are tuned to.
const TARGET_ACCEPTANCE: f64 = 0.4;

/// The measure P₀·e^(−β·soft)·(1 − β)^violations, which is the prior at β = 0 and the target at 1.
#[derive(Clone)]
pub struct Rung {
    pub beta: f64,
    penalty: f64,
    /// The step of each group's continuous variables, at most 1.
    pub steps: Vec<f64>,
}

impl Rung {
    pub fn new(beta: f64, steps: Vec<f64>) -> Self {
        Self { beta, penalty: (-libm::log1p(-beta)).min(FORBIDDEN), steps }
    }

    /// −ln of the weight, relative to the prior.
    #[inline(always)]
    pub fn cost(&self, energy: Energy) -> f64 {
        self.beta * energy.soft + self.penalty * energy.violations
    }
}

/// A draw from the priors.
pub fn random_state(groups: &[VariableGroup], variates: &mut Variates) -> Vec<Vec<f64>> {
    let draw = |VariableGroup { prior, rows }: &VariableGroup| {
        let mut values = vec![0.0; rows * prior.components];
        for part in values.chunks_mut(prior.part_width()) {
            prior.law.sample(variates.uniform(), &mut || variates.normal(), part);
        }
        values
    };
    groups.iter().map(draw).collect()
}

/// Which atom each independent part of a group holds. Empty for a continuous group.
#[derive(Default)]
pub struct HeldAtoms {
    indices: Vec<usize>,
    prior_energies: Vec<f64>,
}

/// Those of each group, or `None` if the priors cannot give this state.
pub fn held_atoms(groups: &[VariableGroup], state: &[Vec<f64>]) -> Option<Vec<HeldAtoms>> {
    let of_group = |(group, values): (&VariableGroup, &Vec<f64>)| {
        let Some(atoms) = group.prior.law.atoms() else { return Some(HeldAtoms::default()) };
        let indices = values.chunks(atoms.width()).map(|part| atoms.position(part)).collect::<Option<_>>()?;
        Some(HeldAtoms { indices, prior_energies: atoms.weights.iter().map(|&weight| -libm::log(weight)).collect() })
    };
    groups.iter().zip(state).map(of_group).collect()
}

pub struct Walker<G> {
    pub measure: G,
    pub energy: Energy,
    /// Whether the end of the ladder that it touched last is the prior.
    pub is_rising: bool,
    held: Vec<HeldAtoms>,
}

impl<G: Gibbs> Walker<G> {
    pub fn new(mut measure: G, state: &[Vec<f64>]) -> Self {
        let held = held_atoms(measure.groups(), state).expect("the priors can give the first state");
        Self { energy: measure.reset(state), measure, is_rising: false, held }
    }

    /// Updates every variable once, then tries the global moves. `tune` adapts the rung's steps,
    /// which is allowed only during burn-in.
    pub fn sweep(&mut self, groups: &[VariableGroup], rung: &mut Rung, tune: bool, variates: &mut Variates) {
        for (index, group) in groups.iter().enumerate() {
            match group.prior.law.atoms() {
                Some(atoms) if atoms.count() == 1 => {}
                // With their shape known to the compiler, spins take much less work.
                Some(atoms) if atoms.values.len() == 2 => {
                    self.sweep_finite(index, &atoms.values[..2], 1, rung, variates)
                }
                Some(atoms) => self.sweep_finite(index, &atoms.values, atoms.width(), rung, variates),
                None => self.sweep_continuous(index, &group.prior, rung, tune, variates),
            }
        }
        self.energy.soft += self.measure.global_move(rung.beta, variates);
    }

    /// The heat bath between each part's atom and a random other one, for atoms of this `width`.
    #[inline(always)]
    fn sweep_finite(&mut self, group: usize, atoms: &[f64], width: usize, rung: &Rung, variates: &mut Variates) {
        let count = atoms.len() / width;
        let parts = self.measure.groups()[group].prior.components / width;
        let HeldAtoms { indices, prior_energies } = &mut self.held[group];
        for (row, held) in indices.chunks_exact_mut(parts).enumerate() {
            for (column, held) in held.iter_mut().enumerate() {
                let other = variates.below(count - 1);
                let other = other + usize::from(other >= *held);
                let site = Site { group, row, column };
                let value = row_of(atoms, other, width);
                let allowance = variates.logistic() + (prior_energies[*held] - prior_energies[other]);
                let gain = self.measure.propose(site, value);
                if rung.cost(gain) < allowance {
                    self.measure.accept(site, value);
                    self.energy += gain;
                    *held = other;
                }
            }
        }
    }

    /// Metropolis, with the prior's own proposals. The step is tuned to the acceptance of the local ones.
    fn sweep_continuous(&mut self, group: usize, prior: &Prior, rung: &mut Rung, tune: bool, variates: &mut Variates) {
        let mut proposals = Vec::with_capacity(self.measure.values(group).len());
        prior.law.propose(self.measure.values(group), rung.steps[group], variates, &mut proposals);
        let (mut tried, mut accepted) = (0, 0);
        for (row, proposals) in proposals.chunks_exact(prior.components).enumerate() {
            for (column, &Proposal { value, is_local }) in proposals.iter().enumerate() {
                tried += u32::from(is_local);
                if value == self.measure.values(group)[row * prior.components + column] {
                    continue;
                }
                let site = Site { group, row, column };
                let gain = self.measure.propose(site, &[value]);
                if rung.cost(gain) < variates.exponential() {
                    self.measure.accept(site, &[value]);
                    self.energy += gain;
                    accepted += u32::from(is_local);
                }
            }
        }
        if tune && tried > 0 {
            let excess = f64::from(accepted) / f64::from(tried) - TARGET_ACCEPTANCE;
            rung.steps[group] = (rung.steps[group] * (1.0 + 0.3 * excess)).min(1.0);
        }
    }
}
