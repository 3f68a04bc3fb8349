//! Which samples of a seed a run holds. They fill the rows of its file in rising order.

use super::ranges;
use crate::quantity::Axis;
use std::ops::Range;

/// The name of the first axis of every per-sample dataset.
pub const SAMPLE_AXIS: &str = "sample";

#[derive(Clone, Debug, Default)]
pub struct SampleNumbers(Vec<Range<usize>>);

impl SampleNumbers {
    /// So many numbers from `first` on, but for the `skipped` ones.
    pub fn new(first: usize, mut count: usize, skipped: Vec<Range<usize>>) -> Self {
        let mut taken = Vec::new();
        for free in ranges::gaps(first..usize::MAX, skipped) {
            let length = count.min(free.len());
            taken.extend((length > 0).then_some(free.start..free.start + length));
            count -= length;
        }
        Self(taken)
    }

    pub fn count(&self) -> usize {
        ranges::count(&self.0)
    }

    /// One more than the last number.
    pub fn end(&self) -> usize {
        self.0.last().map_or(0, |last| last.end)
    }

    /// The numbers in these rows.
    pub fn in_rows(&self, rows: &[Range<usize>]) -> Vec<Range<usize>> {
        let (mut numbers, mut first_row) = (Vec::new(), 0);
        for range in &self.0 {
            let number = |row: usize| range.start + row.saturating_sub(first_row).min(range.len());
            numbers
                .extend(rows.iter().map(|rows| number(rows.start)..number(rows.end)).filter(|part| !part.is_empty()));
            first_row += range.len();
        }
        numbers
    }

    pub fn in_row(&self, row: usize) -> usize {
        self.in_rows(std::slice::from_ref(&(row..row + 1))).first().map_or(row, |numbers| numbers.start)
    }

    /// The row of a number that is among them.
    pub fn row_of(&self, number: usize) -> usize {
        self.0.iter().map(|range| number.saturating_sub(range.start).min(range.len())).sum()
    }

    /// Its coordinates are the numbers.
    pub fn axis(&self) -> Axis {
        if self.end() == self.count() {
            return Axis::counting(SAMPLE_AXIS, self.count());
        }
        Axis::at(SAMPLE_AXIS, self.0.iter().cloned().flatten().map(|number| number as f64).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_and_numbers_map_to_each_other_across_skipped_ones() {
        let numbers = SampleNumbers::new(3, 6, vec![9..11, 0..4, 6..8, 40..50]);
        let listed = [4, 5, 8, 11, 12, 13];
        assert_eq!(numbers.axis().coordinates, Some(listed.map(|number| number as f64).into()));
        assert!((0..6).all(|row| numbers.in_row(row) == listed[row] && numbers.row_of(listed[row]) == row));
        assert_eq!(numbers.in_rows(&[1..4, 5..6]), [5..6, 8..9, 11..12, 13..14]);
    }
}
