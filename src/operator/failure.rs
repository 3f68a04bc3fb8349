//! Numerical breakdown, which ends a sample and is recorded with it.

/// Why a sample's numbers broke down. Every rank of the group holds the same one.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure(pub String);

/// The result of a collective computation that can break down numerically.
pub type Outcome<T> = Result<T, Failure>;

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
