//! Bayes-optimal inference: message passing, the replica theory, and the moments of the overlap.

pub mod message_passing;
pub mod moments;
pub mod posterior;
pub mod replica;
