//! A uniformly chosen basis vector: the Potts prior.

use super::atoms::Atoms;
use super::law::{NamedPrior, Prior};

pub const ONE_HOT: NamedPrior = NamedPrior::new("one-hot", |given| Prior::one_hot(given.components));
pub const POTTS: NamedPrior = NamedPrior { name: "potts", is_synonym: true, ..ONE_HOT };

impl Prior {
    pub fn one_hot(components: usize) -> Self {
        let values = ndarray::Array2::eye(components).into_iter().collect();
        Self::table(Atoms { values, weights: vec![1.0 / components as f64; components] })
    }
}
