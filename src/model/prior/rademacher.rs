//! Independent fair signs.

use super::atoms::Atoms;
use super::law::{NamedPrior, Prior};

pub const RADEMACHER: NamedPrior =
    NamedPrior { name: "rademacher", is_synonym: false, build: |given| Prior::rademacher(given.components) };

impl Prior {
    pub fn rademacher(components: usize) -> Self {
        Self::new(components, Atoms { values: vec![-1.0, 1.0], weights: vec![0.5; 2] })
    }
}
