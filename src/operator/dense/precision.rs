//! The formats in which a square is tried, and which of them to try first.

use super::format::Bytes;

/// The error bound of a square in bytes, over a row's ‖Mᵢ‖², if the entries are Gaussian: 2·(3/127)/√12.
const BOUND_IN_BYTES: f64 = 0.014;

/// From the roughest format to the finest.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Precision {
    Bytes,
    Single,
    Double,
}

impl Precision {
    pub const ALL: [Self; 3] = [Self::Bytes, Self::Single, Self::Double];

    /// Its part of a checkpoint.
    pub fn part(self) -> &'static str {
        match self {
            Self::Bytes => "unfinished square in bytes",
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
            Self::Single => 4.0,
            Self::Double => 8.0,
        }
    }

    /// The time of a multiplication, as a share of one in double precision.
    pub fn relative_time(self) -> f64 {
        match self {
            Self::Bytes => 0.5 / Bytes::speed_up(),
            Self::Single => 0.5,
            Self::Double => 1.0,
        }
    }

    /// The roughest that is likely to leave few entries in doubt, if those of M² have this root mean square, as a
    /// share of its diagonal. Among N² Gaussian values, about exp(zδ − δ²/2) lie within δ of the largest, z = 2√ln N.
    pub fn likely(n: usize, spread: f64) -> Self {
        let (largest, bound) = (2.0 * (n as f64).ln().sqrt(), BOUND_IN_BYTES / spread);
        let are_few = bound < largest && (largest * bound - bound * bound / 2.0).exp() <= most_in_doubt(n) as f64;
        if are_few && Bytes::speed_up() > 1.0 { Self::Bytes } else { Self::Single }
    }
}

/// More entries than this take longer to compute one by one than a finer square does.
pub fn most_in_doubt(n: usize) -> usize {
    (n / 4).max(16)
}
