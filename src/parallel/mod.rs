//! Ranks and how data is dealt to them. No other module names the `mpi` crate.

pub mod address_space;
pub mod blas;
mod comm;
pub mod launch;
mod layout;
pub mod memory;
mod stop;
pub mod threads;

pub use comm::{Comm, Traffic, message_limit};
pub use layout::Layout;
pub use stop::CheckStop;
