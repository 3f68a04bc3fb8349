//! The flags that choose a matrix and how to compute with it.

use crate::ensemble::{Entries, Method};
use crate::error::{Result, require};
use crate::setting::Choice;
use crate::setting::{Input, InputFile, NameOrFile, choices, settings};

choices! {
    pub enum SpectrumName {
        /// Independent fair signs
        PlusMinusOne = "plus-minus-one",
        Semicircle = "semicircle",
        MarchenkoPastur = "marchenko-pastur",
    }
}

choices! {
    pub enum EnsembleName {
        /// Wigner matrix: the Sherrington-Kirkpatrick model
        Sk = "sk" | "wigner",
        /// Sample covariance matrix of φN patterns
        Hopfield = "hopfield" | "covariance",
        /// Signed type-V sine transform
        Sine = "sine",
        /// Signed type-IV cosine transform
        Cosine = "cosine",
        /// Signed Hadamard matrix; N is a power of two
        Walsh = "walsh",
        /// A spectrum in the signed Hadamard basis; N is a power of two
        Hadamard = "hadamard",
        /// A spectrum in a uniformly random basis
        Haar = "haar",
    }
}

choices! {
    pub enum Resolvent {
        /// Invert the matrix once
        Dense = "dense",
        /// Solve by conjugate gradients at each step: less memory, and faster for large N
        Iterative = "iterative",
    }
}

choices! {
    pub enum Precision {
        Double = "double",
        Single = "single",
    }
}

settings! {
    pub struct MatrixSettings under "Matrix" {
        /// The ensemble of J
        pub ensemble: Option<EnsembleName>,
        /// The law of the entries, for sk and hopfield
        pub entries: Entries = Entries::Gaussian,
        /// Patterns per site, for hopfield and the Marchenko-Pastur spectrum
        pub phi: f64 = 1.0,
        /// For hadamard and haar: the spectrum, by name or as a file of eigenvalues
        pub spectrum: NameOrFile<SpectrumName> = NameOrFile::Name(SpectrumName::PlusMinusOne),
        /// Leave out the random signs of sine, cosine, walsh or hadamard
        pub no_signs: bool,
        /// Your own J: .npy, HDF5, Matrix Market, an edge list, or dense text
        pub matrix: Option<InputFile> as "FILE[:/DATASET]",
        /// Scale your matrix to Tr J²/N = 1
        pub normalize: bool,
        /// Conjugate your matrix by fresh random signs in each sample
        pub random_signs: bool,
        /// Store J in /matrix/coupling
        pub save_matrix: bool,
        /// How M is applied, for sk, hopfield and your own matrix
        pub resolvent: Resolvent = Resolvent::Dense,
        /// The precision of the dense resolvent
        pub precision: Precision = Precision::Double,
        /// The relative error of each iterative product with M
        pub solve_tolerance: f64 = 1e-10,
        /// The columns that the local-law check looks at when M is not stored
        pub probes: usize = 4,
    }
}

impl MatrixSettings {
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
        let spectrum = self.spectrum.file().filter(|_| self.has_spectrum()).map(|file| Input::new("spectrum", file));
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
        self.is_one_of(&[EnsembleName::Hopfield])
            || (self.has_spectrum() && self.spectrum == NameOrFile::Name(SpectrumName::MarchenkoPastur))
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
            ("--entries", self.entries != Entries::Gaussian, self.has_entries()),
            ("--phi", self.phi != 1.0, self.has_phi()),
            ("--spectrum", self.spectrum != NameOrFile::Name(SpectrumName::PlusMinusOne), self.has_spectrum()),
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
            self.has_entries().then(|| format!("{} entries", self.entries.name())),
            self.has_spectrum().then(|| format!("{} spectrum", self.spectrum)),
            self.has_phi().then(|| format!("φ = {}", self.phi)),
            (self.ensemble.is_some() && !self.is_signed()).then(|| "no signs".into()),
        ];
        let details: Vec<String> = details.into_iter().flatten().collect();
        let name =
            self.matrix.clone().map(|file| file.0).or(self.ensemble.map(|name| name.name().into())).unwrap_or_default();
        if details.is_empty() { name } else { format!("{name} ({})", details.join(", ")) }
    }
}
