//! Where something changes along a parameter: a scan, then refinement of each cell that changed.

use crate::progress::Progress;
use std::ops::RangeInclusive;

/// Widths of a cell, in representable numbers, of which 2⁵² make a factor of 2. The widest spans a
/// factor of 4, and the narrowest less than 5·10⁻⁷ of its place.
const WIDEST_CELL: u64 = 1 << 53;
const NARROWEST_CELL: u64 = 1 << 31;
const FEWEST_CELLS: u64 = 16;

/// A place at which a state changes, with the states on its two sides.
#[derive(Clone, Debug)]
pub struct Change<S> {
    pub at: f64,
    pub below: S,
    pub above: S,
}

/// The number strictly between two positive ones that has the shortest binary form. The bits of a positive number
/// grow like its logarithm, so this bisects a wide cell geometrically.
fn roundest_between(low: f64, high: f64) -> f64 {
    let last = high.to_bits() - 1;
    let free_bits = (low.to_bits() ^ last).ilog2();
    f64::from_bits(last >> free_bits << free_bits)
}

/// Scans a positive range geometrically, and splits every cell whose end states `differ` until it is narrow. Returns
/// those cells in order. All ranges share their inner points, so a change is found at the same place in each.
pub fn changes<S: Clone, E>(
    range: RangeInclusive<f64>,
    mut state_at: impl FnMut(f64) -> Result<S, E>,
    differ: impl Fn(&S, &S) -> bool,
) -> Result<Vec<Change<S>>, E> {
    let (from, to) = range.into_inner();
    let width = |low: f64, high: f64| high.to_bits() - low.to_bits();
    let widest = (width(from, to) / FEWEST_CELLS).clamp(1, WIDEST_CELL);
    let mut progress = Progress::new("threshold search, per cent of the range", 100);
    let (mut changes, mut ahead) = (Vec::new(), vec![(to, state_at(to)?), (from, state_at(from)?)]);
    while let (Some((low, below)), Some((high, above))) = (ahead.pop(), ahead.last()) {
        progress.reach((100.0 * width(from, low) as f64 / width(from, to) as f64) as usize);
        let has_change = differ(&below, above);
        if width(low, *high) > if has_change { widest.min(NARROWEST_CELL) } else { widest } {
            let middle = roundest_between(low, *high);
            ahead.extend([(middle, state_at(middle)?), (low, below)]);
        } else if has_change {
            changes.push(Change { at: low.midpoint(*high), below, above: above.clone() });
        }
    }
    Ok(changes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_within_one_cell_are_told_apart_and_a_slope_is_none() {
        let staircase = |x: f64| Ok::<_, ()>(x + f64::from(u8::from(x > 0.31) + u8::from(x > 0.32)));
        let found = changes(1e-9..=1.0, staircase, |a, b| b - a > 0.1).unwrap();
        assert_eq!(found.len(), 2);
        assert!(found.iter().zip([0.31, 0.32]).all(|(change, at)| (change.at / at - 1.0).abs() < 2.5e-7));
    }

    #[test]
    fn a_step_is_found_at_the_same_place_in_every_range() {
        let mut uniforms = [0.0; 300];
        crate::random::Key { seed: 3, sample: 0 }.stream("test").uniforms(0, &mut uniforms);
        for draws in uniforms.chunks(3) {
            let step = 10f64.powf(16.0 * draws[0] - 8.0);
            let find = |range| changes(range, |x| Ok::<_, ()>(x > step), |a, b| a != b).unwrap();
            let [wide, other] = [1e-9..=1e9, step / (1.001 + 1e3 * draws[1])..=step * (1.001 + draws[2])].map(find);
            assert_eq!((wide.len(), other.len(), wide[0].at), (1, 1, other[0].at));
            assert!((wide[0].at / step - 1.0).abs() < 2.5e-7);
            assert!(find(step * 1.001..=1e9).is_empty());
            assert_eq!(find(step..=step.next_up()).len(), 1);
        }
    }
}
