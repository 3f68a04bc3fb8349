//! The job `overlap`: a Bayesian model's overlap matrix, errors and free energy. The algorithms are in `bayes`.
//!
//! From the flags to the file, read:
//! 1. [`spec`], the settings, and [`model_settings`], which builds the planted model from them;
//! 2. [`run`], which checks them, and [`sampler`], which draws each instance and hands it to its method;
//! 3. the method: [`amp`] or [`vamp`], which share [`passing`], or [`posterior`] for `exact` and `mcmc`;
//! 4. [`quantities`], which declares all that the file stores;
//! 5. [`summary`], the averages over the instances, and [`report`], the table that sets them beside what is [`expected`].
//!
//! Off this path are [`command`], which joins the job to the runner, [`matrices`] for a structured design or noise,
//! [`theory`], the prediction, with its [`threshold_search`], [`instance_file`] for `--save-instance`,
//! [`instance_reader`] for `--instance`, [`series`] for a sweep over n, and [`potential`] for a figure.

mod amp;
pub mod amp_report;
mod command;
mod design_settings;
mod evidence;
mod expected;
mod instance_file;
mod instance_reader;
mod instance_remarks;
mod instance_sizes;
mod labels;
pub mod law_settings;
mod matrices;
mod mixing_report;
mod model_settings;
mod noise_settings;
pub mod passing;
mod posterior;
pub mod potential;
pub mod quantities;
mod report;
mod run;
mod sampler;
pub mod series;
pub mod spec;
mod summary;
mod theory;
mod theory_report;
mod threshold_search;
mod vamp;
mod vamp_report;

pub use command::OVERLAP;
