//! The settings that choose the design of a regression, and how to solve with it.

use crate::error::{Error, Result, require};
use crate::input::{Hints, Labels, read_vector};
use crate::model::design::{Basis, DesignLaw, GramSolver};
use crate::operator::Shape;
use crate::operator::eigen::Eigendecomposition;
use crate::runner::IdleSetting;
use crate::setting::{Choice, Input, InputFile, NameOrFile, choices, settings};
use crate::store::Remarks;

const DEFAULT_CONDITION: f64 = 10.0;
/// Beyond this, the least squared singular values would count as zeros.
const LARGEST_CONDITION: f64 = 1e6;
/// Factoring a design of a longer short side takes over 6 GB on one rank, and several minutes.
const LARGEST_FACTORED: usize = 16384;

choices! {
    pub enum DesignName {
        /// Independent N(0, 1/n) entries
        Gaussian = "gaussian",
        /// Uniformly random singular vectors
        Haar = "haar",
        /// Random rows of a signed Hadamard matrix; n is a power of two
        Hadamard = "hadamard",
        /// Random rows of a signed cosine transform
        Cosine = "cosine",
    }
}

choices! {
    pub enum SingularValuesName {
        Flat = "flat",
        Geometric = "geometric",
        MarchenkoPastur = "marchenko-pastur",
    }
}

choices! {
    pub enum GramSolverName {
        /// Factor up to a shorter side of 16384
        Auto = "auto",
        /// Factor the smaller Gram matrix once, on one rank
        Dense = "dense",
        /// Solve by conjugate gradients on all ranks
        Iterative = "iterative",
    }
}

settings! {
    pub struct DesignSettings under "Design (--model linear, probit or glm)" {
        /// θ, by name or as a FILE with one row for each observation [default: gaussian]
        pub design: Option<NameOrFile<DesignName>> as "NAME|FILE",
        /// Which labels the text file of --design has [default: told from the file]
        pub design_labels: Option<Labels>,
        /// The law of its singular values, by name or as a FILE; they are scaled to the size of a Gaussian design's
        /// [default: marchenko-pastur for gaussian, else flat]
        pub singular_values: Option<NameOrFile<SingularValuesName>> as "NAME|FILE",
        /// Which labels the text file of --singular-values has [default: told from the file]
        pub singular_values_labels: Option<Labels>,
        /// The largest singular value over the least, under the geometric law, which it implies [default: 10]
        pub condition: Option<f64> as "KAPPA",
        /// How VAMP solves with a stored design
        pub resolvent: GramSolverName = GramSolverName::Auto,
        /// The relative residual of each iterative solve
        pub solve_tolerance: f64 = 1e-10,
    }
}

impl DesignSettings {
    pub const KEYS: [&str; 3] = ["design", "singular-values", "condition"];

    pub fn file(&self) -> Option<&InputFile> {
        self.design.as_ref()?.file()
    }

    /// That of a design which is drawn.
    fn law_choice(&self) -> NameOrFile<SingularValuesName> {
        self.singular_values.clone().unwrap_or(NameOrFile::Name(match self.design {
            _ if self.condition.is_some() => SingularValuesName::Geometric,
            None | Some(NameOrFile::Name(DesignName::Gaussian)) => SingularValuesName::MarchenkoPastur,
            _ => SingularValuesName::Flat,
        }))
    }

    /// `None` for a file, and for independent entries. Those have Haar's singular vectors, and keep them under another law.
    pub fn basis(&self) -> Option<Basis> {
        match self.design {
            Some(NameOrFile::File(_)) => None,
            Some(NameOrFile::Name(DesignName::Hadamard)) => Some(Basis::Hadamard),
            Some(NameOrFile::Name(DesignName::Cosine)) => Some(Basis::Cosine),
            Some(NameOrFile::Name(DesignName::Haar)) => Some(Basis::Haar),
            _ => (self.law_choice() != NameOrFile::Name(SingularValuesName::MarchenkoPastur)).then_some(Basis::Haar),
        }
    }

    /// Reads its file, if it has one.
    pub fn law(&self, remarks: &mut Remarks) -> Result<DesignLaw> {
        let condition = self.condition.unwrap_or(DEFAULT_CONDITION);
        let is_moderate = (1.0..=LARGEST_CONDITION).contains(&condition);
        require!(is_moderate, "--condition must be between 1 and {LARGEST_CONDITION:e}, not {condition:?}");
        let InputFile(name) = match self.law_choice() {
            NameOrFile::Name(SingularValuesName::Flat) => return Ok(DesignLaw::Geometric { condition: 1.0 }),
            NameOrFile::Name(SingularValuesName::Geometric) => return Ok(DesignLaw::Geometric { condition }),
            NameOrFile::Name(SingularValuesName::MarchenkoPastur) => return Ok(DesignLaw::MarchenkoPastur),
            NameOrFile::File(file) => file,
        };
        let place = "--singular-values is not flat, geometric or marchenko-pastur, so it is read as a file";
        let hints = Hints::new("singular-values", self.singular_values_labels);
        let (values, account) = read_vector(&name, hints).map_err(|error| error.at(place))?;
        remarks.extend(account.into());
        if let Some(place) = values.iter().position(|&value| value < 0.0) {
            return Err(Error::input(format!("{name}: singular value {} (from 1) is negative", place + 1)));
        }
        let largest = values.iter().copied().fold(0.0, f64::max);
        require!(largest > 0.0, "{name}: the singular values are all 0");
        Ok(DesignLaw::listed(values.iter().map(|value| (value / largest).powi(2)).collect()))
    }

    /// Whether a stored design of this shape is solved by conjugate gradients.
    pub fn is_iterative(&self, shape: Shape) -> bool {
        let is_large = shape.rows.min(shape.columns) > LARGEST_FACTORED;
        self.resolvent == GramSolverName::Iterative || (self.resolvent == GramSolverName::Auto && is_large)
    }

    pub fn check_solver(&self, shape: Shape) -> Result<()> {
        let (tolerance, most) = (self.solve_tolerance, Eigendecomposition::LARGEST_N);
        require!(tolerance > 0.0 && tolerance < 1.0, "--solve-tolerance must be between 0 and 1, not {tolerance}");
        require!(
            self.is_iterative(shape) || shape.rows.min(shape.columns) <= most,
            "LAPACK factors a design up to a shorter side of {most}; use --resolvent iterative"
        );
        Ok(())
    }

    pub fn solver(&self, shape: Shape, wants_eigenvectors: bool, least_shift: f64) -> GramSolver {
        match self.is_iterative(shape) {
            true => GramSolver::Iterative { tolerance: self.solve_tolerance, least_shift },
            false => GramSolver::Factored { wants_eigenvectors },
        }
    }

    pub fn inputs(&self) -> Vec<Input> {
        let law = self.singular_values.as_ref().and_then(NameOrFile::file).filter(|_| self.file().is_none());
        let files = [("design", self.file()), ("singular-values", law)];
        files.into_iter().filter_map(|(key, file)| Some(Input::new(key, file?))).collect()
    }

    /// For a regression whose design these settings choose.
    pub fn idle_settings(&self) -> Vec<IdleSetting> {
        let (is_drawn, law) = (self.file().is_none(), self.law_choice());
        let is_geometric = is_drawn && law == NameOrFile::Name(SingularValuesName::Geometric);
        let groups = [
            IdleSetting::unless(is_drawn, &["singular-values"], "a design that is drawn"),
            IdleSetting::unless(is_geometric, &["condition"], "--singular-values geometric"),
            IdleSetting::unless(!is_drawn, &["design-labels"], "--design FILE"),
            IdleSetting::unless(law.file().is_some(), &["singular-values-labels"], "--singular-values FILE"),
        ];
        groups.into_iter().flatten().collect()
    }

    /// Such as "hadamard design (geometric, κ = 100)"; `None` for independent entries.
    pub fn describe(&self) -> Option<String> {
        if let Some(InputFile(name)) = self.file() {
            return Some(format!("design {name}"));
        }
        let design = match self.basis()? {
            Basis::Haar => DesignName::Haar,
            Basis::Hadamard => DesignName::Hadamard,
            Basis::Cosine => DesignName::Cosine,
        };
        let (name, law) = (design.name(), self.law_choice());
        let is_geometric = law == NameOrFile::Name(SingularValuesName::Geometric);
        let condition = is_geometric.then(|| format!(", κ = {}", self.condition.unwrap_or(DEFAULT_CONDITION)));
        Some(format!("{name} design ({law}{})", condition.unwrap_or_default()))
    }
}
