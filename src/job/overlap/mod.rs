//! The job `overlap`: a Bayesian model's overlap matrix, errors and free energy.
//!
//! [`spec`] holds the settings, and [`job`] takes them to a method, [`amp`] or [`posterior`], which
//! runs an algorithm of `bayes` on each instance. [`quantities`] declares what the file stores.

mod amp;
mod instance_file;
mod job;
mod model_settings;
mod posterior;
pub mod quantities;
mod report;
mod series;
mod spec;
mod summary;
mod theory;
mod theory_report;
mod thresholds;

pub use job::OVERLAP;
#[cfg(test)]
#[allow(unused_imports)]
pub use quantities::{SERIES_QUANTITIES, SUMMARY_QUANTITIES, sample::SAMPLE_QUANTITIES};
