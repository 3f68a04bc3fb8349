//! Gibbs measures P₀(x)·e^(−H(x))/Z, as enumeration and sampling see them.

use crate::model::{Energy, Prior, Variates};

/// Rows of variables with a common prior.
#[derive(Clone, Debug)]
pub struct VariableGroup {
    pub prior: Prior,
    pub rows: usize,
}

/// What it takes to sum or sample one measure. Memory and traffic count the values that a rank holds and receives.
#[derive(Default)]
pub struct GibbsCost {
    pub memory: f64,
    pub flops: f64,
    pub traffic: f64,
}

/// The place of a value: a whole row of a group, or one coordinate of it.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub group: usize,
    pub row: usize,
    /// 0 for a whole row.
    pub column: usize,
}

/// A measure on the states that violate no constraint, together with a current state and whatever
/// makes its changes cheap. P₀ is the product of the groups' priors.
pub trait Gibbs: Clone + Send + Sync {
    fn groups(&self) -> &[VariableGroup];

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
    fn global_move(&mut self, beta: f64, variates: &mut Variates) -> f64;

    /// Appends the variables to be measured.
    fn observe(&self, out: &mut Vec<f64>);

    /// Whether the rows of group 0 interact only in pairs, in a way that no other row alters, and
    /// there is no constraint.
    fn is_pairwise(&self) -> bool;
}
