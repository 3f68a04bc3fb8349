//! The jobs, and the machinery that runs their samples into files.

pub mod context;
pub mod job;
pub mod overlap;
pub mod registry;
pub mod report;
mod semirandom;
pub mod single;
