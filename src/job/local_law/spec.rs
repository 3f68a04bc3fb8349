//! The settings of `local-law`.

use super::grid::GridSettings;
use crate::job::semirandom::matrix_settings::MatrixSettings;
use crate::runner::Sampling;
use crate::setting::settings;

settings! {
    pub struct LocalLawSpec {
        #[serde(flatten)]
        pub sampling: Sampling,
        /// A real point λ of the resolvent, above the spectrum
        pub lambda: Option<f64>,
        #[serde(flatten)]
        pub grid: GridSettings,
        #[serde(flatten)]
        pub matrix: MatrixSettings,
    }
}

impl LocalLawSpec {
    pub fn is_complex(&self) -> bool {
        self.grid.energy.is_some() || self.grid.eta.is_some() || self.grid.eta_exponent.is_some()
    }
}
