//! Local laws: how close the resolvent G = (z − J)⁻¹ is to its deterministic equivalent Π.
//!
//! At a real λ above the spectrum, [`conditions`] checks what message passing needs of J. At a complex z, G is
//! [`stored`], taken from the eigendecomposition in [`spectrum`], or [`probed`]. Each of the three passes what it sees of G
//! through [`entries`], and ends with a [`ComplexLaw`], which holds the deviations beside their [`prediction`].

mod complex;
mod conditions;
mod entries;
mod histogram;
pub mod prediction;
pub mod probed;
pub mod spectrum;
pub mod stored;

pub use complex::{ComplexLaw, LARGEST_WARD_RESIDUAL, Observer, SpectralPoint};
pub use conditions::{Deviations, LARGEST_RATIO, LARGEST_SHARE, LocalLaw, MeanDeviation, deviation_exponent};
pub use histogram::EntryHistogram;
