//! The formats in which a square is tried, and which of them to try first.

use super::integers::{Bytes, Shorts};
use crate::simd::InstructionSet;

/// From the roughest format to the finest.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Precision {
    Bytes,
    Shorts,
    Single,
    Double,
}

impl Precision {
    pub const ALL: [Self; 4] = [Self::Bytes, Self::Shorts, Self::Single, Self::Double];

    /// Its part of a checkpoint.
    pub fn part(self) -> &'static str {
        match self {
            Self::Bytes => "unfinished square in bytes",
            Self::Shorts => "unfinished square in shorts",
            Self::Single => "unfinished square in single precision",
            Self::Double => "unfinished square in double precision",
        }
    }

    /// For a cost: that of a Wigner matrix's resolvent, at λ = 2.3.
    pub fn usual(n: usize) -> Self {
        Self::likely(n, 1.8 / (n as f64).sqrt())
    }

    /// In a panel.
    pub fn entry_bytes(self) -> f64 {
        match self {
            Self::Bytes => 1.0,
            Self::Shorts => 2.0,
            Self::Single => 4.0,
            Self::Double => 8.0,
        }
    }

    /// The time of a multiplication on a processor that suits it, as a share of one in double precision.
    pub fn relative_time(self) -> f64 {
        match self {
            Self::Bytes => 0.14,
            Self::Shorts => 0.3,
            Self::Single => 0.5,
            Self::Double => 1.0,
        }
    }

    /// This processor's fastest that is likely to leave few entries in doubt, if those of M² have this root mean square, as
    /// a share of its diagonal. Among N² Gaussian values, about exp(zδ − δ²/2) lie within δ of the largest, z = 2√ln N.
    pub fn likely(n: usize, spread: f64) -> Self {
        let (integers, most_steps) = match InstructionSet::current() {
            InstructionSet::Avx512Vnni => (Self::Bytes, Bytes::LARGEST),
            InstructionSet::Avx2 => (Self::Shorts, Shorts::LARGEST),
            InstructionSet::Avx512 | InstructionSet::Portable => return Self::Single,
        };
        // Over a row's ‖Mᵢ‖². Its entries in a slab reach 3σ, and rounding errs by 1/√12 steps in both factors.
        let relative_error = 2.0 * (3.0 / most_steps) / 12f64.sqrt();
        let (largest, bound) = (2.0 * (n as f64).ln().sqrt(), relative_error / spread);
        let are_few = bound < largest && (largest * bound - bound * bound / 2.0).exp() <= most_in_doubt(n) as f64;
        if are_few { integers } else { Self::Single }
    }
}

/// More entries than this take longer to compute one by one than a finer square does.
pub fn most_in_doubt(n: usize) -> usize {
    (n / 4).max(16)
}
