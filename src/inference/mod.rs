//! Posteriors by enumeration, sampling and message passing, and their replica theory.

pub mod enumeration;
pub mod mcmc;
pub mod message_passing;
pub mod moments;
pub mod replica;
pub mod truth;
