//! The jobs, and the machinery that runs their samples into files.

pub mod config;
pub mod context;
pub mod job;
pub mod overlap;
pub mod registry;
pub mod report;
pub mod run;
pub mod scaling;
mod semirandom;
pub mod session;
pub mod store;
pub mod sweep;
