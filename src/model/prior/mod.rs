//! The priors of Barbier (arXiv:1904.02808): the law p₀ of one row of the signal.

mod atoms;
mod finite;
mod law;
mod mixture;
mod one_coordinate;
mod scalar;
mod scalar_mixture;
#[cfg(test)]
mod tests;

pub use atoms::Atoms;
pub use gauss_bernoulli::GAUSS_BERNOULLI;
pub use gaussian_mixture::GAUSSIAN_MIXTURE;
pub use law::{Denoiser, NamedPrior, Prior, PriorParameters, Proposal};
pub use mixture::Gaussian;
pub use scalar::{Component, ScalarPrior, TiltedSite};
pub use scalar_mixture::ScalarMixture;
pub use sparse::RADEMACHER;

use crate::setting::Choice;

/// Each line gives a module and its entries for the table.
macro_rules! priors {
    ($($module:ident => $($entry:ident),+;)*) => {
        $(mod $module;)*

        /// What `--prior` can name.
        impl Choice for NamedPrior {
            const ALL: &'static [Self] = &[$($($module::$entry,)+)*];

            fn name(self) -> &'static str {
                self.name
            }

            fn help(self) -> &'static str {
                ""
            }
        }
    };
}

priors! {
    sparse => RADEMACHER, SPARSE;
    one_hot => ONE_HOT, POTTS;
    gauss_bernoulli => GAUSSIAN, GAUSS_BERNOULLI;
    laplace => LAPLACE;
    gaussian_mixture => GAUSSIAN_MIXTURE;
}
