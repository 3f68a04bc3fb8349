//! Independent N(0, 1) coordinates.

use super::law::{NamedPrior, Prior};

pub const GAUSSIAN: NamedPrior =
    NamedPrior { name: "gaussian", is_synonym: false, build: |given| Prior::gaussian(given.components) };

impl Prior {
    pub fn gaussian(components: usize) -> Self {
        Self::gauss_bernoulli(components, 1.0)
    }
}
