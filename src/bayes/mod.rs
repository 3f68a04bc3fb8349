//! Bayes-optimal inference: the posterior and its observables, message passing, and the replica theory.

pub mod amp_observables;
pub mod bounds;
pub mod checks;
pub mod fitting;
pub mod instance_averages;
pub mod lambda_rule;
pub mod measurement;
pub mod message_passing;
pub mod moments;
pub mod observables;
pub mod posterior;
pub mod prediction;
pub mod replica;
pub mod vamp;
