//! The settings that choose the noise of a spiked matrix.

use crate::ensemble::Family;
use crate::input::Labels;
use crate::job::semirandom::matrix_file::MatrixFileSettings;
use crate::job::semirandom::matrix_settings::{EntryName, MatrixSettings, SpectrumName};
use crate::setting::{Choice, InputFile, NameOrFile, settings};

settings! {
    pub struct NoiseSettings under "Noise (--model spiked, with --method vamp)" {
        /// The ensemble of the noise J in Y = √snr·XXᵀ/n + J [default: sk, or haar if --spectrum is given]
        pub ensemble: Option<Family>,
        /// The law of the entries, for sk and hopfield
        pub entries: EntryName = EntryName::Gaussian,
        /// The degrees of freedom ν > 2 of --entries student
        pub nu: Option<f64>,
        /// Patterns per site, for hopfield and the Marchenko-Pastur spectrum
        pub phi: f64 = 1.0,
        /// For hadamard and haar: the spectrum, by name or as a file of eigenvalues [default: semicircle]
        pub spectrum: Option<NameOrFile<SpectrumName>>,
        /// Which labels the text file of --spectrum has [default: told from the file]
        pub spectrum_labels: Option<Labels>,
        /// Leave out the random signs of sine, cosine, walsh or hadamard
        pub no_signs: bool,
        /// Your own J: .npy, .npz, .mat, HDF5, Matrix Market, an edge list, or dense text
        pub matrix: Option<InputFile> as "FILE[:/DATASET]",
        /// Scale your matrix to Tr J²/N = 1
        pub normalize: bool,
        /// Conjugate your matrix by fresh random signs in each sample
        pub random_signs: bool,
        /// The degree of the polynomial in Y with which OAMP denoises
        pub degree: usize as "D" = 16,
        #[serde(flatten)]
        pub file: MatrixFileSettings,
    }
}

impl NoiseSettings {
    pub const KEYS: [&str; 10] = [
        "ensemble",
        "entries",
        "nu",
        "phi",
        "spectrum",
        "spectrum-labels",
        "no-signs",
        "matrix",
        "normalize",
        "random-signs",
    ];

    /// The same as the other jobs take them.
    pub fn matrix_settings(&self) -> MatrixSettings {
        let Self { entries, nu, phi, spectrum_labels, no_signs, normalize, random_signs, .. } = *self;
        let usual =
            Family::named(if self.spectrum.is_some() { "haar" } else { "sk" }).filter(|_| self.matrix.is_none());
        MatrixSettings {
            ensemble: self.ensemble.or(usual),
            spectrum: self.spectrum.clone().unwrap_or(NameOrFile::Name(SpectrumName::Semicircle)),
            matrix: self.matrix.clone(),
            file: self.file.clone(),
            entries,
            nu,
            phi,
            spectrum_labels,
            no_signs,
            normalize,
            random_signs,
            ..MatrixSettings::default()
        }
    }

    /// Whether J is other than a Wigner matrix of Gaussian entries.
    pub fn is_structured(&self) -> bool {
        let settings = self.matrix_settings();
        !(settings.ensemble.is_some_and(|family| family.is_wigner)
            && self.entries == EntryName::Gaussian
            && self.matrix.is_none())
    }
}
