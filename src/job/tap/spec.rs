//! The settings of `tap`.

use super::truth::TruthSettings;
use crate::error::Result;
use crate::input::read_vector;
use crate::ising::field::Field;
use crate::ising::solver::TapSolver;
use crate::job::semirandom::iterates::IterationSettings;
use crate::job::semirandom::matrix_settings::MatrixSettings;
use crate::runner::Sampling;
use crate::setting::{NameOrFile, choices, settings};

choices! {
    pub enum FieldName {
        /// 1 at every site
        Uniform = "uniform",
        /// Fair signs, new in each sample
        Random = "random",
    }
}

settings! {
    pub struct TapSpec {
        #[serde(flatten)]
        pub sampling: Sampling,
        /// The inverse temperature β
        pub beta: Option<f64>,
        /// The strength θ of the field
        pub theta: Option<f64>,
        /// The field h, by name or as a file of N numbers
        pub field: NameOrFile<FieldName> = NameOrFile::Name(FieldName::Uniform),
        /// How to solve the equations
        pub solver: TapSolver = TapSolver::MemoryFree,
        /// Stop once the TAP residual (for memory-free, the step √Δ) is below this, within --iterations
        pub tolerance: Option<f64>,
        /// Also find the β of the de Almeida-Thouless line at this θ; it stands in for a missing --beta
        pub at_line: bool,
        #[serde(flatten)]
        pub matrix: MatrixSettings,
        #[serde(flatten)]
        pub iteration: IterationSettings,
        #[serde(flatten)]
        pub truth: TruthSettings,
    }
}

impl TapSpec {
    pub fn read_field(&self) -> Result<Field> {
        let place = "--field is not uniform or random, so it is read as a file";
        Ok(match &self.field {
            NameOrFile::Name(FieldName::Uniform) => Field::Uniform,
            NameOrFile::Name(FieldName::Random) => Field::Random,
            NameOrFile::File(file) => Field::Given(read_vector(&file.0).map_err(|error| error.at(place))?),
        })
    }
}
