//! Memory-free approximate message passing and its theory.

pub mod custom;
pub mod iteration;
pub mod nonlinearity;
pub mod state_evolution;
pub mod statistics;
pub mod trajectory;
