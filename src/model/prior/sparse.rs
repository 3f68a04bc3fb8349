//! Each coordinate is ±1 with probability ρ, and else 0.

use super::atoms::Atoms;
use super::law::{NamedPrior, Prior};

pub const SPARSE: NamedPrior =
    NamedPrior { name: "sparse", is_synonym: false, build: |given| Prior::sparse(given.components, given.density) };

impl Prior {
    pub fn sparse(components: usize, density: f64) -> Self {
        if density == 1.0 {
            return Self::rademacher(components);
        }
        let weights = vec![density / 2.0, 1.0 - density, density / 2.0];
        Self::new(components, Atoms { values: vec![-1.0, 0.0, 1.0], weights })
    }
}
