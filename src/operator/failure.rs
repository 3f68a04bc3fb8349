//! Numerical breakdown, which ends a sample and is recorded with it.

use crate::checkpoint::Halt;

/// Why a sample's numbers broke down. Every rank of the group holds the same one.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Failure(pub String);

/// The result of a collective computation that can break down numerically.
pub type Outcome<T> = Result<T, Failure>;

/// A halt leaves a computation by the same way as a failure. The runner then throws the sample away.
impl From<Halt> for Failure {
    fn from(_: Halt) -> Self {
        Self("halted at a checkpoint".into())
    }
}

impl Failure {
    pub fn on_edge() -> Self {
        Self("λ is on the edge of the spectral law, where M has no limit".into())
    }

    pub fn inside_spectrum(lambda: f64) -> Self {
        Self(format!(
            "λ = {lambda:.6} is inside this sample's spectrum, so λ − J is not positive definite; \
             at finite N the top eigenvalue can pass the edge of the limiting law"
        ))
    }
}
