//! Ranks and how data is dealt to them. No other module names the `mpi` crate.

pub mod address_space;
pub mod blas;
mod comm;
mod exchange;
mod gather;
pub mod launch;
mod layout;
pub mod memory;
mod node_array;
mod nodes;
mod shares;
mod spreading;
mod stop;
pub mod tasks;
pub mod threads;
mod window;

pub use comm::{Comm, Traffic, collective_messages, message_limit};
pub use layout::{Layout, end_to_end};
pub use node_array::{NodeArray, Sharing};
pub use spreading::Origins;
pub use stop::CheckStop;
