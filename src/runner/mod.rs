//! Runs the samples of some points on groups of ranks. A single run is the case of one point.
//! It knows no physics.

pub mod context;
pub mod earlier;
pub mod job;
pub mod launch;
pub mod plan;
mod queue;
pub mod report;
pub mod scaling;
pub mod session;
pub mod single;
mod stage;
pub mod sweep;
pub mod tasks;
