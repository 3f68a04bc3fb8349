//! Where something changes along a parameter: a scan, then refinement of each cell that changed.

use super::roots::root_between;

/// A place at which a predicate changes, or a function changes its sign.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Crossing {
    pub at: f64,
    /// Whether the predicate holds, or the function is positive, just above `at`.
    pub rising: bool,
}

/// `cells` equal steps from `from` up to `to`. Two changes within one cell hide each other.
#[derive(Clone, Copy, Debug)]
pub struct Scan {
    pub from: f64,
    pub to: f64,
    pub cells: usize,
}

impl Scan {
    /// The ends of the cells, in order.
    pub fn points(self) -> impl Iterator<Item = f64> {
        (0..=self.cells).map(move |k| self.from + (self.to - self.from) * k as f64 / self.cells as f64)
    }

    /// The sign changes of `f` in order, each to rounding error. Cells with a NaN end are passed
    /// over. The scan is lazy, so asking for the first crossing evaluates nothing past it.
    pub fn zeros(self, mut f: impl FnMut(f64) -> f64) -> impl Iterator<Item = Crossing> {
        let mut previous = (f64::NAN, f64::NAN);
        self.points().filter_map(move |high| {
            let value = f(high);
            let (low, before) = std::mem::replace(&mut previous, (high, value));
            if before.is_nan() || value.is_nan() || (before > 0.0) == (value > 0.0) {
                return None;
            }
            root_between(&mut f, low, high).map(|at| Crossing { at, rising: value > 0.0 })
        })
    }
}

/// Halves the interval between a place where `holds` is true and one where it is false, in either
/// order, down to `tolerance`. Returns its ends in the same order.
pub fn narrow(mut holds: impl FnMut(f64) -> bool, mut inside: f64, mut outside: f64, tolerance: f64) -> (f64, f64) {
    loop {
        let middle = inside + (outside - inside) / 2.0;
        if (outside - inside).abs() <= tolerance || middle == inside || middle == outside {
            return (inside, outside);
        }
        if holds(middle) { inside = middle } else { outside = middle }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::f64::consts::PI;

    #[test]
    fn zeros_come_in_order_with_their_direction() {
        let found: Vec<_> = Scan { from: 1.0, to: 10.0, cells: 7 }.zeros(f64::sin).collect();
        assert_eq!(found.iter().map(|crossing| crossing.rising).collect::<Vec<_>>(), [false, true, false]);
        assert!(found.iter().zip(1..).all(|(crossing, k)| (crossing.at - PI * f64::from(k)).abs() < 1e-14));
    }

    #[test]
    fn the_edge_of_a_domain_is_no_zero() {
        assert_eq!(Scan { from: -1.0, to: 1.0, cells: 5 }.zeros(|x| x.sqrt() + 1.0).count(), 0);
    }

    #[test]
    fn narrowing_keeps_each_end_on_its_side() {
        let (inside, outside) = narrow(|x| x > 0.3, 1.0, 0.0, 1e-6);
        assert!(outside <= 0.3 && 0.3 < inside && inside - outside <= 1e-6);
    }
}
