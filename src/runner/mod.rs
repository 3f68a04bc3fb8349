//! Runs the samples of some points on groups of ranks. A single run is the case of one point.
//! It knows no physics.

pub mod allocation;
pub mod assessment;
mod context;
mod earlier;
pub mod forecast;
mod job;
mod keeper;
pub mod merge;
pub mod pilot;
pub mod plan;
mod point;
mod queue;
pub mod report;
pub mod scaling;
pub mod session;
pub mod signals;
pub mod single;
mod stage;
mod stopwatch;
pub mod sweep;
mod tasks;
pub mod verdict;
mod worker;

pub use context::Context;
pub use job::{
    Cost, IdleSetting, Job, JobKind, MemorySaving, Phase, Prepared, Sampler, Sampling, SizedSummary, Spec, SpecType,
};
pub use plan::Workload;
pub use point::Existing;
pub use report::{Comparison, Report};
pub use session::{Machine, Session};
pub use sweep::grid::Grid;
pub use sweep::state::PointState;
pub use sweep::study::{Shard, Sweep};
pub use verdict::{Allowance, Evidence};
