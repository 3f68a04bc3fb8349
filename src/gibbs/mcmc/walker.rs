//! One configuration and its local moves.

use crate::gibbs::measure::{Gibbs, Group, Site};
use crate::model::energy::Energy;
use crate::model::prior::{Prior, Proposal};
use crate::model::variates::Variates;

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
    groups.iter().zip(state).all(|(group, values)| {
        group
            .prior
            .law
            .atoms()
            .is_none_or(|atoms| values.chunks(atoms.width()).all(|part| atoms.position(part).is_some()))
    })
}

/// A draw from the priors.
pub fn random_state(groups: &[Group], variates: &mut Variates) -> Vec<Vec<f64>> {
    let draw = |Group { prior, rows }: &Group| {
        let mut values = vec![0.0; rows * prior.components];
        for part in values.chunks_mut(prior.part_width()) {
            prior.law.sample(variates.uniform(), &mut || variates.normal(), part);
        }
        values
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
    components: usize,
}

impl<G: Gibbs> Walker<G> {
    /// The priors must support `state`.
    pub fn new(mut model: G, state: &[Vec<f64>]) -> Self {
        let choose = |(group, values): (&Group, &Vec<f64>)| match group.prior.law.atoms() {
            Some(atoms) => Choices {
                atoms: values.chunks(atoms.width()).map(|part| atoms.position(part).expect("an atom")).collect(),
                prior_energies: atoms.weights.iter().map(|&weight| -libm::log(weight)).collect(),
            },
            None => Choices { atoms: Vec::new(), prior_energies: Vec::new() },
        };
        let choices = model.groups().iter().zip(state).map(choose).collect();
        Self { energy: model.reset(state), components: model.groups()[0].prior.components, model, choices }
    }

    /// Discards the rounding error that the updates have gathered.
    pub fn refresh(&mut self) {
        self.energy = self.model.reset(&self.model.state());
    }

    /// Updates every variable once, then tries the global moves. `tune` adapts the rung's steps,
    /// which is allowed only during burn-in.
    pub fn sweep(&mut self, groups: &[Group], rung: &mut Rung, tune: bool, variates: &mut Variates) {
        for (index, group) in groups.iter().enumerate() {
            match group.prior.law.atoms() {
                Some(atoms) if atoms.count() == 1 => {}
                // With their shape known to the compiler, spins take much less work.
                Some(atoms) if atoms.values.len() == 2 => {
                    self.sweep_finite(index, &atoms.values, (2, 1), rung, variates)
                }
                Some(atoms) => self.sweep_finite(index, &atoms.values, (atoms.count(), atoms.width()), rung, variates),
                None => {
                    let acceptance = self.sweep_continuous(index, &group.prior, rung, variates);
                    if let Some(acceptance) = acceptance.filter(|_| tune) {
                        let step = &mut rung.steps[index];
                        *step = (*step * (1.0 + 0.3 * (acceptance - TARGET_ACCEPTANCE))).min(1.0);
                    }
                }
            }
        }
        self.energy.soft += self.model.jump(rung.beta, variates);
    }

    /// The heat bath between each part's atom and a random other one, for `count` atoms of this `width`.
    #[inline(always)]
    fn sweep_finite(
        &mut self,
        group: usize,
        atoms: &[f64],
        (count, width): (usize, usize),
        rung: &Rung,
        variates: &mut Variates,
    ) {
        let Choices { atoms: held, prior_energies } = &mut self.choices[group];
        for (row, held) in held.chunks_exact_mut(self.components / width).enumerate() {
            for (column, held) in held.iter_mut().enumerate() {
                let other = variates.below(count - 1);
                let other = other + usize::from(other >= *held);
                let (site, value) = (Site { group, row, column }, &atoms[other * width..][..width]);
                let allowance = variates.logistic() + (prior_energies[*held] - prior_energies[other]);
                let gain = self.model.propose(site, value);
                if rung.cost(gain) < allowance {
                    self.model.accept(site, value);
                    self.energy += gain;
                    *held = other;
                }
            }
        }
    }

    /// Metropolis, with the prior's own proposals. Returns the acceptance rate of the local ones.
    fn sweep_continuous(&mut self, group: usize, prior: &Prior, rung: &Rung, variates: &mut Variates) -> Option<f64> {
        let mut proposals = Vec::with_capacity(self.model.values(group).len());
        prior.law.propose(self.model.values(group), rung.steps[group], variates, &mut proposals);
        let (mut tried, mut accepted) = (0, 0);
        for (row, proposals) in proposals.chunks_exact(self.components).enumerate() {
            for (column, &Proposal { value, is_local }) in proposals.iter().enumerate() {
                tried += u32::from(is_local);
                if value == self.model.values(group)[row * self.components + column] {
                    continue;
                }
                let site = Site { group, row, column };
                let gain = self.model.propose(site, &[value]);
                if rung.cost(gain) < variates.exponential() {
                    self.model.accept(site, &[value]);
                    self.energy += gain;
                    accepted += u32::from(is_local);
                }
            }
        }
        (tried > 0).then(|| f64::from(accepted) / f64::from(tried))
    }
}
