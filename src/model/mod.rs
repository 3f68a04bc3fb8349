//! Priors, channels and planted models, their instances, and their Gibbs measures.

pub mod channel;
pub mod draw;
pub mod gibbs;
pub mod instance;
pub mod planted;
pub mod prior;
pub mod side;
