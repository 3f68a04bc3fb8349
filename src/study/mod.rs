//! The jobs, and the machinery that runs their samples into files.

pub mod context;
pub mod job;
pub mod overlap;
pub mod registry;
pub mod report;
pub mod single;
