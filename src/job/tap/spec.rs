//! The settings of `tap`.

use super::search_settings::SearchSettings;
use super::truth::TruthSettings;
use crate::error::{Result, require};
use crate::input::{Hints, Labels, read_vector};
use crate::ising::field::Field;
use crate::ising::solver::TapSolver;
use crate::job::semirandom::iterates::IterationSettings;
use crate::job::semirandom::matrix_settings::MatrixSettings;
use crate::runner::Sampling;
use crate::setting::{NameOrFile, choices, settings};
use crate::store::Remarks;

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
        /// Which labels the text file of --field has [default: told from the file]
        pub field_labels: Option<Labels>,
        /// How to solve the equations of --onsager theory
        pub solver: TapSolver = TapSolver::MemoryFree,
        /// Stop once the TAP residual (for memory-free, the step √Δ) is below this, within --iterations
        pub tolerance: Option<f64>,
        /// Also find the β of the de Almeida-Thouless line at this θ; it stands in for a missing --beta
        pub at_line: bool,
        /// Also compute the covariance of the spins, both susceptibilities, the energy and the entropy
        pub correlations: bool,
        #[serde(flatten)]
        pub search: SearchSettings,
        #[serde(flatten)]
        pub matrix: MatrixSettings,
        #[serde(flatten)]
        pub iteration: IterationSettings,
        #[serde(flatten)]
        pub truth: TruthSettings,
    }
}

impl TapSpec {
    /// `size` is N, if that is known.
    pub fn read_field(&self, size: Option<usize>) -> Result<(Field, Remarks)> {
        let place = "--field is not uniform or random, so it is read as a file";
        Ok(match &self.field {
            NameOrFile::Name(FieldName::Uniform) => (Field::Uniform, Remarks::default()),
            NameOrFile::Name(FieldName::Random) => (Field::Random, Remarks::default()),
            NameOrFile::File(file) => {
                let hints = Hints { size, is_ordered: true, ..Hints::new("field", self.field_labels) };
                let (values, account) = read_vector(&file.0, hints).map_err(|error| error.at(place))?;
                (Field::Given(values), account.into())
            }
        })
    }

    /// Checks the field that `--field` names.
    pub fn check_field(&self, field: &Field, n: usize, matrix_has_field: bool) -> Result<()> {
        require!(
            !matrix_has_field || matches!(field, Field::Uniform),
            "both --field and the diagonal of --matrix give the field: leave --field out, or give --diagonal drop"
        );
        let count = field.given().map_or(n, <[f64]>::len);
        let advice = if count == n + 1 { "; if its first line is a header, give --field-labels header" } else { "" };
        require!(count == n, "{} has {count} numbers, but N is {n}{advice}", self.field);
        self.check_strength(field.given().unwrap_or(&[1.0]))
    }

    pub fn field_from_diagonal(&self, diagonal: Vec<f64>) -> Result<Field> {
        require!(
            diagonal.iter().any(|&h| h != 0.0),
            "--diagonal field finds no field: the diagonal of the matrix is zero"
        );
        self.check_strength(&diagonal).map(|()| Field::Given(diagonal))
    }

    fn check_strength(&self, field: &[f64]) -> Result<()> {
        let theta = self.theta.unwrap_or_default();
        require!(field.iter().all(|h| (theta * h).abs() < 1e6), "the field θh must be below 1e6");
        Ok(())
    }
}
