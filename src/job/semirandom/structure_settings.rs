//! The settings under which a matrix need not be semi-random: unequal variances, and a spike.

use crate::ensemble::structure::{Population, Profile, Variances};
use crate::ensemble::{Spike, SpikeDirection};
use crate::error::{Result, require};
use crate::input::{Hints, Labels, read_table, read_vector};
use crate::runner::IdleSetting;
use crate::runner::report::in_full;
use crate::setting::{Choice, Input, InputFile, settings};
use crate::store::Remarks;
use std::sync::Arc;

settings! {
    pub struct StructureSettings under "Structure" {
        /// For sk: keep only the entries within this periodic distance of the diagonal
        pub band: Option<usize> as "W",
        /// For sk: a symmetric K×K table of the variances between K classes of sites, times N
        pub profile: Option<InputFile> as "FILE",
        /// Which labels the text file of --profile has [default: told from the file]
        pub profile_labels: Option<Labels>,
        /// For sk: join each pair of sites only with probability D/N
        pub degree: Option<f64> as "D",
        /// For hopfield: the variances of the patterns' entries in K classes of sites
        pub population: Option<InputFile> as "FILE",
        /// Which labels the text file of --population has [default: told from the file]
        pub population_labels: Option<Labels>,
        /// The share of the sites in each class [default: equal shares]
        pub shares: Vec<f64> as "LIST",
        /// Add C·xxᵀ to J, for a vector x with the entries ±1/√N
        pub spike: Option<f64> as "C",
        /// The signs of that x
        pub spike_direction: SpikeDirection = SpikeDirection::Random,
    }
}

/// Which of these settings the ensemble takes.
#[derive(Clone, Copy)]
pub struct Accepted {
    pub variances: bool,
    pub population: bool,
}

impl StructureSettings {
    pub fn check(&self) -> Result<()> {
        let given = [self.band.is_some(), self.profile.is_some(), self.degree.is_some()];
        require!(
            given.into_iter().filter(|&is_given| is_given).count() <= 1,
            "give only one of --band, --profile and --degree"
        );
        let strength = self.spike.unwrap_or_default();
        require!(strength.abs() <= 1e9, "--spike must be between -1e9 and 1e9, not {strength}");
        Ok(())
    }

    pub fn spike(&self) -> Option<Spike> {
        self.spike.map(|strength| Spike { strength, direction: self.spike_direction })
    }

    /// Whether J has a part that prefers one choice of the signs.
    pub fn has_flat_spike(&self) -> bool {
        self.spike.is_some_and(|strength| strength != 0.0) && self.spike_direction == SpikeDirection::Flat
    }

    /// Whether the sites are not all alike, or not all joined alike.
    pub fn has_variances(&self, accepted: Accepted) -> bool {
        !self.inputs(accepted).is_empty() || (accepted.variances && (self.band.is_some() || self.degree.is_some()))
    }

    pub fn inputs(&self, accepted: Accepted) -> Vec<Input> {
        let profile = self.profile.iter().filter(|_| accepted.variances).map(|file| Input::new("profile", file));
        let population = self.population.iter().filter(|_| accepted.population);
        profile.chain(population.map(|file| Input::new("population", file))).collect()
    }

    fn shares(&self) -> Option<&[f64]> {
        (!self.shares.is_empty()).then_some(&self.shares)
    }

    pub fn read_variances(&self, accepted: Accepted, n: usize, remarks: &mut Remarks) -> Result<Variances> {
        Ok(match (self.band, &self.profile, self.degree) {
            _ if !accepted.variances => Variances::Equal,
            (Some(width), ..) => Variances::Band(width),
            (.., Some(degree)) => Variances::Diluted(degree),
            (_, Some(InputFile(name)), _) => {
                let (table, account) = read_table(name, Hints::new("profile", self.profile_labels))?;
                remarks.extend(account.into());
                Variances::Profile(Arc::new(Profile::new(n, table, self.shares()).map_err(|error| error.at(name))?))
            }
            (None, None, None) => Variances::Equal,
        })
    }

    pub fn read_population(
        &self,
        accepted: Accepted,
        n: usize,
        remarks: &mut Remarks,
    ) -> Result<Option<Arc<Population>>> {
        let Some(InputFile(name)) = self.population.as_ref().filter(|_| accepted.population) else { return Ok(None) };
        let size = self.shares().map(<[f64]>::len);
        let (variances, account) =
            read_vector(name, Hints { size, ..Hints::new("population", self.population_labels) })?;
        remarks.extend(account.into());
        Ok(Some(Arc::new(Population::new(n, variances, self.shares()).map_err(|error| error.at(name))?)))
    }

    pub fn idle_settings(&self, accepted: Accepted) -> Vec<IdleSetting> {
        let groups = [
            IdleSetting::unless(accepted.variances, &["band", "profile", "degree"], "--ensemble sk"),
            IdleSetting::unless(accepted.population, &["population"], "--ensemble hopfield"),
            IdleSetting::unless(self.profile.is_some(), &["profile-labels"], "--profile"),
            IdleSetting::unless(self.population.is_some(), &["population-labels"], "--population"),
            IdleSetting::unless(!self.inputs(accepted).is_empty(), &["shares"], "--profile or --population"),
            IdleSetting::unless(self.spike.is_some(), &["spike-direction"], "--spike"),
        ];
        groups.into_iter().flatten().collect()
    }

    /// Phrases such as "band W = 8".
    pub fn details(&self, accepted: Accepted) -> Vec<String> {
        let phrases = [
            self.band.filter(|_| accepted.variances).map(|width| format!("band W = {width}")),
            self.degree.filter(|_| accepted.variances).map(|degree| format!("degree {}", in_full(degree))),
            self.spike.map(|strength| format!("{} spike {}", self.spike_direction.name(), in_full(strength))),
        ];
        let files = self.inputs(accepted).into_iter().map(|Input { key, name }| format!("{key} {name}"));
        files.chain(phrases.into_iter().flatten()).collect()
    }
}
