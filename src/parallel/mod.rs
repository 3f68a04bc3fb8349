//! Ranks and how data is dealt to them. No other module names the `mpi` crate.

mod comm;
pub mod launch;
mod layout;
pub mod threads;

pub use comm::{Comm, Traffic};
pub use layout::Layout;
