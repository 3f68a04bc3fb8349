//! −ln of a weight that may be zero.

use std::ops::{Add, AddAssign, Sub};

/// An energy, with the hard constraints counted apart so that it stays finite.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Energy {
    pub soft: f64,
    /// A whole number.
    pub violations: f64,
}

impl Energy {
    pub fn soft(soft: f64) -> Self {
        Self { soft, violations: 0.0 }
    }

    /// Infinite if a constraint is violated.
    pub fn total(self) -> f64 {
        if self.violations > 0.0 { f64::INFINITY } else { self.soft }
    }
}

impl Add for Energy {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { soft: self.soft + other.soft, violations: self.violations + other.violations }
    }
}

impl Sub for Energy {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { soft: self.soft - other.soft, violations: self.violations - other.violations }
    }
}

impl AddAssign for Energy {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}
