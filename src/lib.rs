//! Message passing on semi-random matrices and overlap concentration, with theory beside simulation.

extern crate openblas_src;

mod bayes;
mod buffer;
mod checkpoint;
mod checksum;
mod cli;
mod elementary;
mod ensemble;
mod error;
mod figure;
mod gibbs;
mod input;
mod ising;
mod job;
mod local_law;
mod memory_free;
mod model;
mod numeric;
mod operator;
mod parallel;
mod progress;
mod quantity;
mod random;
mod runner;
mod setting;
mod simd;
mod store;

pub use cli::main;
pub use error::{Error, ErrorKind};
pub use job::run;
pub use memory_free::custom::{Iterates, MessagePassing};
pub use memory_free::nonlinearity::Nonlinearity;
pub use memory_free::state_evolution::{Form, Start};
pub use store::result_file::ResultFile;
