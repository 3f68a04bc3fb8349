//! Where something changes along a parameter: a scan, then refinement of each cell that changed.

use super::roots::root_between;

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
    fn points(self) -> impl Iterator<Item = f64> {
        (0..=self.cells).map(move |k| self.from + (self.to - self.from) * k as f64 / self.cells as f64)
    }

    /// The first zero at which `f` turns positive, to rounding error. Cells with a NaN end are passed
    /// over, and nothing past the zero's cell is evaluated.
    pub fn first_rising_zero(self, f: impl Fn(f64) -> f64) -> Option<f64> {
        let mut previous = (f64::NAN, f64::NAN);
        self.points().find_map(|high| {
            let value = f(high);
            let (low, before) = std::mem::replace(&mut previous, (high, value));
            if before <= 0.0 && value > 0.0 { root_between(&f, low, high) } else { None }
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
    use std::f64::consts::TAU;

    #[test]
    fn neither_a_falling_zero_nor_the_edge_of_a_domain_counts() {
        assert!((Scan { from: 1.0, to: 14.0, cells: 9 }.first_rising_zero(f64::sin).unwrap() - TAU).abs() < 1e-14);
        assert_eq!(Scan { from: -1.0, to: 1.0, cells: 5 }.first_rising_zero(|x| x.sqrt() + 1.0), None);
    }

    #[test]
    fn steps_within_one_cell_are_told_apart_and_a_slope_is_none() {
        let staircase = |x: f64| Ok::<_, ()>(x + f64::from(u8::from(x > 0.31) + u8::from(x > 0.32)));
        let found = Scan { from: 0.0, to: 1.0, cells: 2 }.changes(1e-6, staircase, |a, b| b - a > 0.1).unwrap();
        assert_eq!(found.len(), 2);
        assert!(found.iter().zip([0.31, 0.32]).all(|(change, at)| (change.at - at).abs() < 1e-6));
    }
}
