//! Message passing on semi-random matrices and overlap concentration, with theory beside simulation.
#![allow(dead_code)]

extern crate openblas_src;

mod amp;
mod error;
mod model;
mod numeric;
mod parallel;
mod progress;
mod random;
mod record;
mod simd;
mod study;

pub use error::{Error, ErrorKind};
