//! The design θ of a regression: the law of its singular values, and its forms for VAMP.
//!
//! VAMP asks one thing of θ, for an observation p = θx + √σ·noise and a guess r of x with the error variance τ:
//! g = (σ + τθθᵀ)⁻¹(p − θr) and e = θᵀg. [`fast`] has θ as its singular value decomposition, and [`stored`] as entries.

mod block;
mod fast;
mod flaws;
mod gram;
mod pairing;
mod solving;
mod spectrum;
mod stored;

pub use block::Block;
pub use fast::{Basis, FastDesign};
pub use flaws::{DesignFlaw, flaw, largest_singular_value, norm, scale};
pub use gram::GramSolver;
pub use solving::{Design, Solution, Target};
pub use spectrum::{DesignLaw, DesignSpectrum, Variances};
pub use stored::StoredDesign;
