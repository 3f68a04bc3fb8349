//! Each coordinate is ±1 with probability ρ, and else 0. Rademacher's prior has ρ = 1.

use super::atoms::Atoms;
use super::law::{NamedPrior, Prior};

pub const RADEMACHER: NamedPrior = NamedPrior::new("rademacher", |given| Prior::rademacher(given.components));
pub const SPARSE: NamedPrior = NamedPrior::new("sparse", |given| Prior::sparse(given.components, given.density));

impl Prior {
    pub fn rademacher(components: usize) -> Self {
        Self::new(components, Atoms { values: vec![-1.0, 1.0], weights: vec![0.5; 2] })
    }

    pub fn sparse(components: usize, density: f64) -> Self {
        if density == 1.0 {
            return Self::rademacher(components);
        }
        let weights = vec![density / 2.0, 1.0 - density, density / 2.0];
        Self::new(components, Atoms { values: vec![-1.0, 0.0, 1.0], weights })
    }
}
