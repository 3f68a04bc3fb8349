//! Message passing on semi-random matrices and overlap concentration, with theory beside simulation.

extern crate openblas_src;

mod amp;
mod cli;
mod ensemble;
mod error;
mod inference;
mod io;
mod linalg;
mod model;
mod numeric;
mod parallel;
mod progress;
mod random;
mod record;
mod simd;
mod study;

pub use amp::custom::{Iterates, MessagePassing};
pub use amp::nonlinearity::Nonlinearity;
pub use amp::state_evolution::{Form, Start};
pub use cli::main;
pub use error::{Error, ErrorKind};
pub use io::result_file::ResultFile;
pub use study::run::single::run_alone as run;
