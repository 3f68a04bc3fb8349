//! The settings that choose a matrix and how to compute with it.

use super::matrix_file::MatrixFileSettings;
use super::structure_settings::{Accepted, StructureSettings};
use crate::ensemble::{EntryLaw, Family, Parameter, Parameters, ResolventMethod, SpectralLaw, Spectrum};
use crate::error::{Error, Result, require};
use crate::input::{Hints, Labels, read_vector};
use crate::runner::report::in_full;
use crate::runner::{IdleSetting, Sampling};
use crate::setting::{Choice, Input, InputFile, NameOrFile, choices, settings};
use crate::store::Remarks;
use toml::Table;

choices! {
    pub enum EntryName {
        Gaussian = "gaussian",
        Rademacher = "rademacher",
        Uniform = "uniform",
        Laplace = "laplace",
        /// Student's t, with heavy tails; it needs --nu
        Student = "student",
    }
}

choices! {
    pub enum SpectrumName {
        /// Independent fair signs
        PlusMinusOne = "plus-minus-one",
        Semicircle = "semicircle",
        MarchenkoPastur = "marchenko-pastur",
        /// The density ∝ (3/2 + x²)√(3 − x²)
        Quartic = "quartic",
    }
}

choices! {
    pub enum ResolventName {
        /// Invert the matrix once
        Dense = "dense",
        /// Solve for each product: less memory, and faster for large N
        Iterative = "iterative",
        /// With --energy: diagonalise the matrix once, on one rank, for all z and for the eigenvalues
        Eigen = "eigen",
        /// With --energy, where it is the default: choose by N and by the number of points
        Auto = "auto",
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
        pub ensemble: Option<Family>,
        /// The law of the entries, for sk and hopfield
        pub entries: EntryName = EntryName::Gaussian,
        /// The degrees of freedom ν > 2 of --entries student
        pub nu: Option<f64>,
        /// Patterns per site, for hopfield and the Marchenko-Pastur spectrum
        pub phi: f64 = 1.0,
        /// For hadamard and haar: the spectrum, by name or as a file of eigenvalues
        pub spectrum: NameOrFile<SpectrumName> = NameOrFile::Name(SpectrumName::PlusMinusOne),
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
        /// Store J in /matrix/coupling
        pub save_matrix: bool,
        /// How M is applied, for sk, hopfield and your own matrix; and whether tap --correlations forms the covariance
        pub resolvent: ResolventName = ResolventName::Dense,
        /// The precision of the dense resolvent
        pub precision: Precision = Precision::Double,
        /// The relative error of each iterative product with M, as its residual shows it
        pub solve_tolerance: f64 = 1e-10,
        /// The columns that the local-law check looks at when M is not stored
        pub probes: usize = 4,
        #[serde(flatten)]
        pub structure: StructureSettings,
        #[serde(flatten)]
        pub file: MatrixFileSettings,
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
        let nu = self.nu.unwrap_or(f64::MAX);
        require!(
            nu > 2.0 && nu.is_finite(),
            "--nu must be finite and above 2, for entries of finite variance, not {nu}"
        );
        self.structure.check()
    }

    /// For a job whose resolvent is at a real λ.
    pub fn check_real_resolvent(&self) -> Result<()> {
        let is_real = matches!(self.resolvent, ResolventName::Dense | ResolventName::Iterative);
        require!(is_real, "--resolvent {} is for local-law --energy; use dense or iterative", self.resolvent.name());
        Ok(())
    }

    pub fn accepted_structure(&self) -> Accepted {
        Accepted { variances: self.uses(Parameter::Variances), population: self.uses(Parameter::Population) }
    }

    /// Whether ΣⱼJᵢⱼ² can differ much between the sites.
    pub fn may_have_uneven_rows(&self) -> bool {
        self.matrix.is_some() || self.structure.has_variances(self.accepted_structure()) || self.has_heavy_tails()
    }

    fn entry_law(&self) -> Result<EntryLaw> {
        Ok(match self.entries {
            EntryName::Rademacher => EntryLaw::Rademacher,
            EntryName::Uniform => EntryLaw::Uniform,
            EntryName::Laplace => EntryLaw::Laplace,
            EntryName::Student if self.uses(Parameter::Entries) => {
                let missing = || Error::input("give the degrees of freedom of --entries student with --nu");
                EntryLaw::Student { nu: self.nu.ok_or_else(missing)? }
            }
            EntryName::Gaussian | EntryName::Student => EntryLaw::Gaussian,
        })
    }

    /// It reads the files of a profile or a population.
    pub fn parameters(&self, n: usize, spectrum: Spectrum, remarks: &mut Remarks) -> Result<Parameters> {
        Ok(Parameters {
            n,
            entries: self.entry_law()?,
            phi: self.phi,
            spectrum,
            signed: self.is_signed(),
            variances: self.structure.read_variances(self.accepted_structure(), n, remarks)?,
            population: self.structure.read_population(self.accepted_structure(), n, remarks)?,
        })
    }

    pub fn inputs(&self) -> Vec<Input> {
        let spectrum =
            self.spectrum.file().filter(|_| self.uses(Parameter::Spectrum)).map(|file| Input::new("spectrum", file));
        let matrix = self.matrix.iter().map(|name| Input::new("matrix", name));
        matrix.chain(spectrum).chain(self.structure.inputs(self.accepted_structure())).collect()
    }

    /// Makes a job's `config` do without the files of the matrix, at a β or λ that suits what takes their place.
    pub fn stand_in(&self, mut config: Table) -> Table {
        let law =
            if self.uses(Parameter::Phi) { SpectralLaw::marchenko_pastur(self.phi) } else { SpectralLaw::Semicircle };
        for input in self.inputs() {
            config.retain(|key, _| key != input.key && key != "spike");
            config.entry("ensemble").or_insert("sk".into());
            for (key, value) in [("beta", law.stieltjes_at_edge() / 2.0), ("lambda", law.edge() + 1.0)] {
                config.get_mut(key).into_iter().for_each(|given| *given = value.into());
            }
        }
        config
    }

    pub fn method(&self) -> ResolventMethod {
        match (self.resolvent, self.precision) {
            (ResolventName::Iterative, _) => ResolventMethod::Iterative { tolerance: self.solve_tolerance },
            (_, Precision::Double) => ResolventMethod::Dense,
            (_, Precision::Single) => ResolventMethod::DenseSingle,
        }
    }

    pub fn uses(&self, parameter: Parameter) -> bool {
        self.ensemble.map_or(parameter == Parameter::ResolventMethod, |family| family.uses.contains(&parameter))
    }

    pub fn has_heavy_tails(&self) -> bool {
        self.uses(Parameter::Entries) && self.entries == EntryName::Student
    }

    fn uses_phi(&self) -> bool {
        self.uses(Parameter::Phi)
            || (self.uses(Parameter::Spectrum) && self.spectrum == NameOrFile::Name(SpectrumName::MarchenkoPastur))
    }

    /// The spectrum, and the number of its eigenvalues if they come from a file. An unused file is not read.
    pub fn read_spectrum(&self, remarks: &mut Remarks) -> Result<(Spectrum, Option<usize>)> {
        let (law, count) = match &self.spectrum {
            NameOrFile::Name(SpectrumName::Semicircle) => (SpectralLaw::Semicircle, None),
            NameOrFile::Name(SpectrumName::MarchenkoPastur) => (SpectralLaw::marchenko_pastur(self.phi), None),
            NameOrFile::Name(SpectrumName::Quartic) => (SpectralLaw::Quartic, None),
            NameOrFile::File(file) if self.uses(Parameter::Spectrum) => {
                let place = "--spectrum is not plus-minus-one, semicircle, marchenko-pastur or quartic, so it is read as a file";
                let hints = Hints::new("spectrum", self.spectrum_labels);
                let (eigenvalues, account) = read_vector(&file.0, hints).map_err(|error| error.at(place))?;
                remarks.extend(account.into());
                let count = eigenvalues.len();
                (SpectralLaw::listed(eigenvalues), Some(count))
            }
            NameOrFile::Name(SpectrumName::PlusMinusOne) | NameOrFile::File(_) => return Ok((Spectrum::Signs, None)),
        };
        Ok((Spectrum::Quantiles(law), count))
    }

    /// Whether J, but for a spike, is conjugated by random signs, or has a law that they would not change.
    pub fn is_signed(&self) -> bool {
        if self.matrix.is_some() { self.random_signs } else { !(self.no_signs && self.uses(Parameter::Signs)) }
    }

    /// Whether the lemmas of Dudeja, Lu and Sen cover J.
    pub fn is_known_to_be_semirandom(&self) -> bool {
        let has_structure = self.structure.has_variances(self.accepted_structure()) || self.structure.has_flat_spike();
        self.matrix.is_none() && self.is_signed() && !has_structure && !self.has_heavy_tails()
    }

    /// Among those that say which matrix J is.
    pub fn idle_ensemble_settings(&self) -> Vec<IdleSetting> {
        let groups = [
            IdleSetting::unless(self.uses(Parameter::Entries), &["entries"], "an ensemble of independent entries"),
            IdleSetting::unless(self.has_heavy_tails(), &["nu"], "--entries student, for sk or hopfield"),
            IdleSetting::unless(self.uses_phi(), &["phi"], "hopfield or the marchenko-pastur spectrum"),
            IdleSetting::unless(self.uses(Parameter::Spectrum), &["spectrum"], "hadamard or haar"),
            IdleSetting::unless(self.uses(Parameter::Signs), &["no-signs"], "an ensemble that is given random signs"),
            IdleSetting::unless(self.matrix.is_some(), &["normalize", "random-signs"], "--matrix"),
            IdleSetting::unless(self.matrix.is_some(), &MatrixFileSettings::KEYS, "--matrix"),
            IdleSetting::unless(self.spectrum.file().is_some(), &["spectrum-labels"], "--spectrum FILE"),
            self.structure.idle_settings(self.accepted_structure()),
        ];
        groups.into_iter().flatten().collect()
    }

    /// For a job that may do without M, or without its local-law checks.
    pub fn idle_settings(&self, applies_m: bool, checks_local_law: bool) -> Vec<IdleSetting> {
        let has_methods = applies_m && self.uses(Parameter::ResolventMethod);
        let is_dense = has_methods && self.resolvent == ResolventName::Dense;
        let groups = [
            self.idle_ensemble_settings(),
            IdleSetting::unless(has_methods, &["resolvent"], "a stored matrix, and a solver that applies M"),
            IdleSetting::unless(is_dense, &["precision"], "a dense resolvent"),
            IdleSetting::unless(has_methods && !is_dense, &["solve-tolerance"], "an iterative resolvent"),
            IdleSetting::unless(
                checks_local_law && !is_dense,
                &["probes"],
                "local-law checks of an M that is not stored",
            ),
        ];
        groups.into_iter().flatten().collect()
    }

    /// Such as "hopfield (gaussian entries, φ = 2)".
    pub fn describe(&self) -> String {
        let details = [
            self.uses(Parameter::Entries).then(|| format!("{} entries", self.entries.name())),
            self.nu.filter(|_| self.has_heavy_tails()).map(|nu| format!("ν = {}", in_full(nu))),
            self.uses(Parameter::Spectrum).then(|| format!("{} spectrum", self.spectrum)),
            self.uses_phi().then(|| format!("φ = {}", self.phi)),
            (self.ensemble.is_some() && !self.is_signed()).then(|| "no signs".into()),
        ];
        let details: Vec<String> =
            details.into_iter().flatten().chain(self.structure.details(self.accepted_structure())).collect();
        let name = self.matrix.as_ref().map(|file| &*file.0).or(self.ensemble.map(Family::name)).unwrap_or_default();
        if details.is_empty() { name.into() } else { format!("{name} ({})", details.join(", ")) }
    }

    /// Such as "TAP on sk (gaussian entries): N = 1024, β = 1, 8 samples".
    pub fn title(&self, job: &str, sampling: &Sampling, parameters: &str) -> String {
        let size = sampling.n.map_or(String::new(), |n| format!("N = {n}, "));
        let samples = if sampling.instances() > 1 { format!(", {} samples", sampling.samples) } else { String::new() };
        format!("{job} on {}: {size}{parameters}{samples}", self.describe())
    }
}
