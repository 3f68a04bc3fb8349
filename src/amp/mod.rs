//! Memory-free approximate message passing and its theory.

pub mod nonlinearity;
pub mod state_evolution;
