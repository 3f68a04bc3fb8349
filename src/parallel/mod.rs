//! Ranks and how data is dealt to them. No other module names the `mpi` crate.

mod comm;
mod layout;

pub use comm::{Comm, Traffic};
pub use layout::Layout;
