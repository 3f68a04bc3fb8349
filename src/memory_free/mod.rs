//! Memory-free approximate message passing and its theory (Dudeja, Lu and Sen, arXiv:2204.04281).

pub mod custom;
pub mod iteration;
pub mod nonlinearity;
pub mod state_evolution;
pub mod statistics;
pub mod trajectory;
