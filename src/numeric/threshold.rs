//! Where something changes along a parameter: a scan, then refinement of each cell that changed.

use super::roots::root_between;

/// A place at which a function changes its sign.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Crossing {
    pub at: f64,
    /// Whether the function is positive just above `at`.
    pub rising: bool,
}

/// A place at which a state changes, with the states on its two sides.
#[derive(Clone, Debug)]
pub struct Change<S> {
    pub at: f64,
    pub below: S,
    pub above: S,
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

    /// Halves every cell whose end states `differ`, and its halves in turn, down to `width`.
    /// Returns the narrow cells that are left, in order.
    pub fn changes<S: Clone, E>(
        self,
        width: f64,
        mut state_at: impl FnMut(f64) -> Result<S, E>,
        differ: impl Fn(&S, &S) -> bool,
    ) -> Result<Vec<Change<S>>, E> {
        let mut ahead = self.points().map(|at| Ok((at, state_at(at)?))).collect::<Result<Vec<_>, E>>()?;
        ahead.reverse();
        let mut changes = Vec::new();
        while let (Some((low, below)), Some((high, above))) = (ahead.pop(), ahead.last()) {
            if !differ(&below, above) {
                continue;
            }
            let middle = low + (high - low) / 2.0;
            if high - low <= width || middle == low || middle == *high {
                changes.push(Change { at: middle, below, above: above.clone() });
            } else {
                ahead.extend([(middle, state_at(middle)?), (low, below)]);
            }
        }
        Ok(changes)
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
    fn steps_within_one_cell_are_told_apart_and_a_slope_is_none() {
        let staircase = |x: f64| Ok::<_, ()>(x + f64::from(u8::from(x > 0.31) + u8::from(x > 0.32)));
        let found = Scan { from: 0.0, to: 1.0, cells: 2 }.changes(1e-6, staircase, |a, b| b - a > 0.1).unwrap();
        assert_eq!(found.len(), 2);
        assert!(found.iter().zip([0.31, 0.32]).all(|(change, at)| (change.at - at).abs() < 1e-6));
    }
}
