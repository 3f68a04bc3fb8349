//! `overlap` as the runner sees it: its name, its files, and the settings that have no effect.

use super::design_settings::DesignSettings;
use super::model_settings::ModelName;
use super::noise_settings::NoiseSettings;
use super::quantities::{ALGORITHMIC, INFORMATION, MATRIX_MMSE, MMSE, SAMPLE_QUANTITIES, SPINODAL, SUMMARY_QUANTITIES};
use super::run::OverlapJob;
use super::spec::{Method, OverlapSpec, TheorySettings};
use super::{evidence, expected, report, series, summary};
use crate::error::Result;
use crate::quantity::{Quantity, Record};
use crate::runner::{Evidence, IdleSetting, Job, JobKind, Report, Sampling, SizedSummary, Spec, SpecType};
use crate::setting::Input;
use crate::store::Sample;

pub const OVERLAP: JobKind = JobKind {
    name: "overlap",
    about: "Measure a Bayesian model's overlap matrix, errors and free energy",
    naming_defaults: "density draws free-energy model no-theory order prior replicas samples save-instance seed side \
     side-exponent snr theory-only",
    headlines: &[&MMSE, &MATRIX_MMSE, &SPINODAL, &INFORMATION, &ALGORITHMIC],
    quantities: &[SAMPLE_QUANTITIES, SUMMARY_QUANTITIES],
    spec_type: SpecType::of::<OverlapSpec>(),
};

impl Spec for OverlapSpec {
    fn kind(&self) -> &'static JobKind {
        &OVERLAP
    }

    fn sampling(&self) -> &Sampling {
        &self.sampling
    }

    fn inputs(&self) -> Vec<Input> {
        let instance = self.instance.as_ref().map(|name| Input::new("instance", name));
        let design = self.chooses_design().then(|| self.design.inputs());
        let noise = self.chooses_noise().then(|| self.noise.matrix_settings().inputs());
        self.model.inputs().into_iter().chain(instance).chain(design.into_iter().chain(noise).flatten()).collect()
    }

    fn idle_settings(&self) -> Vec<IdleSetting> {
        let is = |method: Method| self.method == Some(method);
        let has_labels = self.instance.is_some()
            && matches!(
                self.model.model,
                ModelName::Probit | ModelName::Glm | ModelName::Committee | ModelName::Multilayer
            );
        let is_stored = self.model.is_regression() && (self.instance.is_some() || self.design.basis().is_none());
        let is_spiked = self.model.model == ModelName::Spiked;
        let of_design = match self.chooses_design() {
            true => self.design.idle_settings(),
            false => {
                IdleSetting::unless(false, &DesignSettings::KEYS, "--model linear, probit or glm, without --instance")
            }
        };
        let of_noise = match is_spiked && self.instance.is_none() {
            true => self.noise.matrix_settings().idle_ensemble_settings(),
            false => IdleSetting::unless(false, &NoiseSettings::KEYS, "--model spiked, without --instance"),
        };
        let groups = [
            self.model.idle_settings(),
            of_design,
            // The other jobs have a --degree of their own.
            of_noise.into_iter().filter(|idle| idle.key != "degree").collect(),
            IdleSetting::unless(
                is_spiked && (self.is_vamp() || self.chooses_noise()),
                &["degree"],
                "OAMP on a spiked matrix",
            ),
            IdleSetting::unless(
                is_stored && (self.is_vamp() || (self.design.file().is_some() && self.needs_design_spectrum())),
                &["resolvent", "solve-tolerance"],
                "VAMP or the theory on a stored design",
            ),
            IdleSetting::unless(
                !self.reads_own_spike(),
                &["snr", "student-snr"],
                "a spike that is not read from the matrix",
            ),
            IdleSetting::unless(self.is_vamp(), &["learn"], "--method vamp"),
            IdleSetting::unless(self.model.model != ModelName::Committee, &["student-snr"], "a model with noise"),
            IdleSetting::unless(self.has_side_channel(), &["side-exponent", "side-shape"], "--side"),
            IdleSetting::unless(has_labels, &["labels"], "--instance and a model with labels"),
            IdleSetting::unless(!self.passes_messages(), &["draws"], "--method exact or mcmc"),
            IdleSetting::unless(
                is(Method::Mcmc),
                &["replicas", "sweeps", "temperatures", "free-energy"],
                "--method mcmc",
            ),
            IdleSetting::unless(
                self.passes_messages(),
                &["iterations", "tolerance", "damping", "start"],
                "--method amp or vamp",
            ),
            IdleSetting::unless(self.theory.thresholds.is_some(), &["between"], "--thresholds"),
        ];
        groups.into_iter().flatten().collect()
    }

    fn stand_in(&self) -> Result<toml::Table> {
        let with_inferred_sizes = OverlapJob::new(self.clone())?.spec;
        let theory = TheorySettings { thresholds: None, between: Vec::new(), no_theory: true };
        let mut spec = Self { instance: None, theory, ..with_inferred_sizes };
        spec.design.design.take_if(|design| design.file().is_some());
        spec.noise.matrix = None;
        spec.config()
    }

    fn job(&self) -> Result<Box<dyn Job>> {
        Ok(Box::new(OverlapJob::new(self.clone())?))
    }

    fn summarise(&self, samples: &mut dyn Iterator<Item = Sample>) -> Result<Record> {
        summary::summarise(samples, self.factors())
    }

    fn report(&self, summary: &Record) -> Result<Report> {
        report::report(self, summary)
    }

    fn evidence(&self, summary: &Record) -> Result<Option<Evidence>> {
        evidence::evidence(self, summary).map(Some)
    }

    fn prediction_for(&self, summary: &Record, average: &str) -> Option<f64> {
        expected::of_average(self, summary, average)
    }

    fn power_laws(&self) -> Vec<Quantity> {
        evidence::power_laws(self)
    }

    fn series(&self, points: &[SizedSummary]) -> Result<Option<(Report, Record)>> {
        matches!(self.method, Some(Method::Exact | Method::Mcmc)).then(|| series::against_n(self, points)).transpose()
    }
}
