//! The flags that choose a matrix and how to compute with it.

use super::flag_value;
use crate::ensemble::{Entries, Method};
use crate::error::{Result, require};
use crate::runner::job::Input;
use serde::Serialize;

pub const PLUS_MINUS_ONE: &str = "plus-minus-one";
pub const SEMICIRCLE: &str = "semicircle";
pub const MARCHENKO_PASTUR: &str = "marchenko-pastur";

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum EnsembleName {
    /// Wigner matrix: the Sherrington-Kirkpatrick model
    #[value(alias = "wigner")]
    Sk,
    /// Sample covariance matrix of φN patterns
    #[value(alias = "covariance")]
    Hopfield,
    /// Signed type-V sine transform
    Sine,
    /// Signed type-IV cosine transform
    Cosine,
    /// Signed Hadamard matrix; N is a power of two
    Walsh,
    /// A spectrum in the signed Hadamard basis; N is a power of two
    Hadamard,
    /// A spectrum in a uniformly random basis
    Haar,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Resolvent {
    /// Invert the matrix once
    #[default]
    Dense,
    /// Solve by conjugate gradients at each step: less memory, and faster for large N
    Iterative,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Precision {
    #[default]
    Double,
    Single,
}

#[derive(Clone, Debug, clap::Args, Serialize)]
#[serde(rename_all = "kebab-case")]
#[command(next_help_heading = "Matrix")]
pub struct MatrixFlags {
    /// The ensemble of J
    #[arg(long)]
    pub ensemble: Option<EnsembleName>,
    /// The law of the entries, for sk and hopfield
    #[arg(long, value_enum, default_value_t)]
    pub entries: Entries,
    /// Patterns per site, for hopfield and the Marchenko-Pastur spectrum
    #[arg(long, default_value_t = 1.0)]
    pub phi: f64,
    /// For hadamard and haar: plus-minus-one, semicircle, marchenko-pastur, or a file of eigenvalues
    #[arg(long, default_value = PLUS_MINUS_ONE)]
    pub spectrum: String,
    /// Leave out the random signs of sine, cosine, walsh or hadamard
    #[arg(long)]
    pub no_signs: bool,
    /// Your own J: .npy, HDF5, Matrix Market, an edge list, or dense text
    #[arg(long, value_name = "FILE[:/DATASET]")]
    pub matrix: Option<String>,
    /// Scale your matrix to Tr J²/N = 1
    #[arg(long)]
    pub normalize: bool,
    /// Conjugate your matrix by fresh random signs in each sample
    #[arg(long)]
    pub random_signs: bool,
    /// Store J in /matrix/coupling
    #[arg(long)]
    pub save_matrix: bool,
    /// How M is applied, for sk, hopfield and your own matrix
    #[arg(long, value_enum, default_value_t)]
    pub resolvent: Resolvent,
    /// The precision of the dense resolvent
    #[arg(long, value_enum, default_value_t)]
    pub precision: Precision,
    /// The relative error of each iterative product with M
    #[arg(long, default_value_t = 1e-10)]
    pub solve_tolerance: f64,
    /// The columns that the local-law check looks at when M is not stored
    #[arg(long, default_value_t = 4)]
    pub probes: usize,
}

impl MatrixFlags {
    pub fn check(&self) -> Result<()> {
        require!(self.ensemble.is_some() || self.matrix.is_some(), "choose a matrix with --ensemble or --matrix");
        require!(self.ensemble.is_none() || self.matrix.is_none(), "give --ensemble or --matrix, not both");
        require!((1e-9..=1e9).contains(&self.phi), "--phi must be between 1e-9 and 1e9, not {}", self.phi);
        let tolerance = self.solve_tolerance;
        require!(tolerance > 0.0 && tolerance < 1.0, "--solve-tolerance must be between 0 and 1, not {tolerance}");
        require!(self.probes > 0, "--probes must be at least 1");
        Ok(())
    }

    pub fn inputs(&self) -> Vec<Input> {
        let is_named = [PLUS_MINUS_ONE, SEMICIRCLE, MARCHENKO_PASTUR].contains(&self.spectrum.as_str());
        let spectrum = (self.has_spectrum() && !is_named).then(|| Input::new("spectrum", &self.spectrum));
        self.matrix.iter().map(|name| Input::new("matrix", name)).chain(spectrum).collect()
    }

    pub fn method(&self) -> Method {
        match (self.resolvent, self.precision) {
            (Resolvent::Iterative, _) => Method::Iterative { tolerance: self.solve_tolerance },
            (Resolvent::Dense, Precision::Double) => Method::Dense,
            (Resolvent::Dense, Precision::Single) => Method::DenseSingle,
        }
    }

    fn is_one_of(&self, names: &[EnsembleName]) -> bool {
        self.ensemble.is_some_and(|name| names.contains(&name))
    }

    fn has_entries(&self) -> bool {
        self.is_one_of(&[EnsembleName::Sk, EnsembleName::Hopfield])
    }

    fn has_spectrum(&self) -> bool {
        self.is_one_of(&[EnsembleName::Hadamard, EnsembleName::Haar])
    }

    fn has_phi(&self) -> bool {
        self.is_one_of(&[EnsembleName::Hopfield]) || (self.has_spectrum() && self.spectrum == MARCHENKO_PASTUR)
    }

    fn has_optional_signs(&self) -> bool {
        self.is_one_of(&[EnsembleName::Sine, EnsembleName::Cosine, EnsembleName::Walsh, EnsembleName::Hadamard])
    }

    /// Whether J is conjugated by random signs, or has a law that they would not change.
    pub fn is_signed(&self) -> bool {
        if self.matrix.is_some() { self.random_signs } else { !(self.no_signs && self.has_optional_signs()) }
    }

    /// The flags that were given but mean nothing for this matrix. They are no error, so that one
    /// study can sweep over ensembles.
    pub fn unused(&self) -> Vec<&'static str> {
        let (is_user, is_explicit) = (self.matrix.is_some(), self.matrix.is_some() || self.has_entries());
        let flags = [
            ("--entries", self.entries != Entries::default(), self.has_entries()),
            ("--phi", self.phi != 1.0, self.has_phi()),
            ("--spectrum", self.spectrum != PLUS_MINUS_ONE, self.has_spectrum()),
            ("--no-signs", self.no_signs, self.has_optional_signs()),
            ("--normalize", self.normalize, is_user),
            ("--random-signs", self.random_signs, is_user),
            ("--resolvent", self.resolvent != Resolvent::Dense, is_explicit),
            ("--precision", self.precision != Precision::Double, is_explicit && self.resolvent == Resolvent::Dense),
        ];
        flags.into_iter().filter(|&(_, given, applies)| given && !applies).map(|(name, ..)| name).collect()
    }

    /// Such as "hopfield (gaussian entries, φ = 2)".
    pub fn describe(&self) -> String {
        let details = [
            self.has_entries().then(|| format!("{} entries", flag_value(self.entries))),
            self.has_spectrum().then(|| format!("{} spectrum", self.spectrum)),
            self.has_phi().then(|| format!("φ = {}", self.phi)),
            (self.ensemble.is_some() && !self.is_signed()).then(|| "no signs".into()),
        ];
        let details: Vec<String> = details.into_iter().flatten().collect();
        let name = self.matrix.clone().or(self.ensemble.map(flag_value)).unwrap_or_default();
        if details.is_empty() { name } else { format!("{name} ({})", details.join(", ")) }
    }
}
