//! The priors of Barbier (arXiv:1904.02808): the law p₀ of one row of the signal.

mod atoms;
mod finite;
mod law;
mod mixture;

pub use atoms::Atoms;
pub use law::{Denoiser, NamedPrior, Prior, PriorParameters, Proposal};
pub use mixture::Gaussian;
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
}
