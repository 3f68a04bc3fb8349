//! Matrices and vectors spread over ranks. Vectors are always in the shares of a [`Layout`].
//!
//! [`Layout`]: crate::parallel::Layout

pub mod bits;
pub mod buffer;
pub mod conjugate_gradient;
pub mod dense;
pub mod diagonal;
pub mod fast;
pub mod lanczos;
mod linear;
pub mod summand;
pub mod vector;

pub use linear::{LinearOperator, Shape};

/// Why a sample's numbers broke down. Every rank of the group holds the same one.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure(pub String);

/// The result of a collective computation that can break down numerically.
pub type Outcome<T> = Result<T, Failure>;

impl Failure {
    pub fn inside_spectrum(lambda: f64) -> Self {
        Self(format!(
            "λ = {lambda:.6} is inside this sample's spectrum, so λ − J is not positive definite; \
             at finite N the top eigenvalue can pass the edge of the limiting law"
        ))
    }
}
