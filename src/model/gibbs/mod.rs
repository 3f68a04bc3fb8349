//! Gibbs measures, as enumeration and sampling see them.

mod asymmetric;
pub mod dice;
pub mod ising;
pub mod kernels;
mod layer;
mod network;
pub mod posterior;
mod probit;
mod symmetric;
mod tilt;

use super::prior::Prior;
use dice::Dice;
use std::ops::{Add, AddAssign, Sub};

/// An energy, with the hard constraints counted apart so that it stays finite.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Energy {
    pub soft: f64,
    /// A whole number.
    pub violations: f64,
}

impl Energy {
    pub fn soft(soft: f64) -> Self {
        Self { soft, violations: 0.0 }
    }

    /// Infinite if a constraint is violated.
    pub fn total(self) -> f64 {
        if self.violations > 0.0 { f64::INFINITY } else { self.soft }
    }
}

impl Add for Energy {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { soft: self.soft + other.soft, violations: self.violations + other.violations }
    }
}

impl Sub for Energy {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { soft: self.soft - other.soft, violations: self.violations - other.violations }
    }
}

impl AddAssign for Energy {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

/// Rows of variables with a common prior.
#[derive(Clone, Debug)]
pub struct Group {
    pub prior: Prior,
    pub rows: usize,
}

/// The place of a value: a whole row of a group, or one coordinate of it.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub group: usize,
    pub row: usize,
    /// 0 for a whole row.
    pub column: usize,
}

/// The measure P₀(x)·e^(−H(x)) on the states that violate no constraint, together with a current
/// state and whatever makes its changes cheap. P₀ is the product of the groups' priors.
pub trait Gibbs: Clone + Send + Sync {
    fn groups(&self) -> &[Group];

    /// A group's current rows, row-major.
    fn values(&self, group: usize) -> &[f64];

    /// Moves to `state`, which holds the values of each group, and returns H computed afresh.
    fn reset(&mut self, state: &[Vec<f64>]) -> Energy;

    /// What H would gain if the site took this value.
    fn propose(&mut self, site: Site, value: &[f64]) -> Energy;

    /// Makes the change that was proposed last.
    fn accept(&mut self, site: Site, value: &[f64]);

    /// Makes global moves that leave P₀·e^(−βH) invariant, and returns what H gained.
    /// They show in [`Self::observe`] and need not show in [`Self::values`].
    fn jump(&mut self, beta: f64, dice: &mut Dice) -> f64;

    /// Appends the variables to be measured.
    fn observe(&self, out: &mut Vec<f64>);

    /// Whether the rows of group 0 interact only in pairs, in a way that no other row alters, and
    /// there is no constraint.
    fn is_pairwise(&self) -> bool;

    fn state(&self) -> Vec<Vec<f64>> {
        (0..self.groups().len()).map(|group| self.values(group).to_vec()).collect()
    }
}

#[cfg(test)]
mod tests;
