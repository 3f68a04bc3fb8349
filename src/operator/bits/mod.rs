//! Matrices of ±1 at one bit an entry, multiplied by looking up partial sums.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod look_up;

use super::Accuracy;
use super::vector::{largest_of, pieces};
use crate::buffer::Buffer;
use crate::parallel::tasks::map_on_threads;
use crate::parallel::{Comm, Layout};
use crate::random::Stream;
use std::ops::Range;

/// The most rows that share one set of tables. Their sums stay in the second-level cache.
const BAND: usize = 8192;
/// The fewest, which repay making the tables.
const LOWEST_BAND: usize = 512;

/// Which entries of a matrix come from where in the lanes of a stream.
#[derive(Clone, Copy, PartialEq)]
pub enum LaneOrder {
    /// Entry (i, j) is sign j of lane i.
    LanePerRow,
    /// Entry (i, j) is sign i of lane j.
    LanePerColumn,
    /// Entry (i, j) is sign min(i, j) of lane max(i, j).
    Symmetric,
}

/// A window of rows and columns of a ±1 matrix. Both ranges start at a multiple of 64.
pub struct SignMatrix {
    /// In a band of h rows, word w·h + i holds columns 64w… of row i; a set bit is −1.
    bands: Vec<Buffer<u64>>,
    /// The rows of every band but the last.
    height: usize,
}

impl SignMatrix {
    pub fn draw(stream: Stream, order: LaneOrder, rows: Range<usize>, columns: Range<usize>) -> Self {
        let words = columns.start / 64..columns.end.div_ceil(64);
        // Each thread gets the same number of bands.
        let count = rows.len().div_ceil(BAND).next_multiple_of(rayon::current_num_threads()).max(1);
        let height = rows.len().div_ceil(count).next_multiple_of(64).max(LOWEST_BAND);
        let bands = map_on_threads(pieces(rows, height), |rows| {
            let mut band = Buffer::zeros(words.len() * rows.len());
            if order != LaneOrder::LanePerColumn {
                fill_from_row_lanes(&mut band, stream, order, &rows, &words);
            }
            if order != LaneOrder::LanePerRow {
                fill_from_column_lanes(&mut band, stream, order, &rows, &words);
            }
            band
        });
        Self { bands, height }
    }

    /// The usual relative error of a rough product with so many columns.
    pub fn rough_error(columns: usize) -> f64 {
        look_up::rough_error(columns as f64 / 64.0)
    }

    /// y ← y + scale·(this window)·x. A rough product has its tables in lower precision, so more of them fit in a register.
    pub fn add_product(&self, accuracy: Accuracy, scale: f64, x: &[f64], y: &mut [f64]) {
        // Single precision has a narrow range, so its tables are those of x over its largest entry.
        let unit = largest_of(x, x, |x, _| x).max(f64::MIN_POSITIVE);
        let words_of_x = |factor: f64| {
            x.chunks(64).map(move |x| -> [f64; 64] { std::array::from_fn(|j| x.get(j).map_or(0.0, |x| factor * x)) })
        };
        map_on_threads(self.bands.iter().zip(y.chunks_mut(self.height)), |(band, y)| match accuracy {
            Accuracy::Exact => {
                band.chunks(y.len())
                    .zip(words_of_x(scale))
                    .for_each(|(words, x)| look_up::add_signed_sums(&x, words, y));
            }
            Accuracy::Rough => {
                let mut sums = Buffer::zeros(y.len());
                for (words, x) in band.chunks(y.len()).zip(words_of_x(unit.recip())) {
                    look_up::add_rough_signed_sums(&x, words, &mut sums);
                }
                y.iter_mut().zip(&*sums).for_each(|(y, &sum)| *y += scale * unit * f64::from(sum));
            }
        });
    }
}

/// This rank's share of `0..len` rows of bits, starting at a multiple of 64 unless it is empty.
pub fn whole_words(len: usize, comm: &Comm) -> Range<usize> {
    let words = Layout::new(len.div_ceil(64), comm).local();
    if words.is_empty() { 0..0 } else { 64 * words.start..len.min(64 * words.end) }
}

fn fill_from_row_lanes(band: &mut [u64], stream: Stream, order: LaneOrder, rows: &Range<usize>, words: &Range<usize>) {
    // Eight rows fill whole cache lines of the band.
    let mut lanes = vec![0; 8 * words.len()];
    for group in pieces(rows.clone(), 8) {
        let end = if order == LaneOrder::Symmetric { group.start / 64 + 1 } else { words.end };
        let len = end - words.start;
        for (row, lane) in group.clone().zip(lanes.chunks_mut(len.max(1))) {
            stream.lane(row).words(words.start, lane);
        }
        for (word, column) in band.chunks_mut(rows.len()).take(len).enumerate() {
            group.clone().enumerate().for_each(|(k, row)| column[row - rows.start] = lanes[k * len + word]);
        }
    }
}

fn fill_from_column_lanes(
    band: &mut [u64],
    stream: Stream,
    order: LaneOrder,
    rows: &Range<usize>,
    words: &Range<usize>,
) {
    let tiles = rows.len().div_ceil(64);
    let symmetric = order == LaneOrder::Symmetric;
    let mut lanes = vec![0; 64 * tiles];
    for (word, column) in words.clone().zip(band.chunks_mut(rows.len())) {
        // A symmetric matrix takes the tiles on and above the diagonal from here.
        let needed = if symmetric { (word + 1).saturating_sub(rows.start / 64).min(tiles) } else { tiles };
        if needed == 0 {
            continue;
        }
        for (k, lane) in lanes.chunks_mut(tiles).enumerate() {
            stream.lane(64 * word + k).words(rows.start / 64, &mut lane[..needed]);
        }
        for (tile, slots) in column.chunks_mut(64).take(needed).enumerate() {
            let transposed = transpose(std::array::from_fn(|k| lanes[k * tiles + tile]));
            let on_diagonal = symmetric && rows.start / 64 + tile == word;
            for (row, (slot, bits)) in slots.iter_mut().zip(transposed).enumerate() {
                let kept = if on_diagonal { u64::MAX >> (63 - row) } else { 0 };
                *slot = *slot & kept | bits & !kept;
            }
        }
    }
}

/// Transposes 64×64 bits by swapping ever smaller off-diagonal blocks.
fn transpose(mut tile: [u64; 64]) -> [u64; 64] {
    let mut low_halves = u64::MAX;
    for half in [32, 16, 8, 4, 2, 1] {
        low_halves ^= low_halves << half;
        for pair in tile.chunks_exact_mut(2 * half) {
            let (upper, lower) = pair.split_at_mut(half);
            for (upper, lower) in upper.iter_mut().zip(lower) {
                let difference = (*upper >> half ^ *lower) & low_halves;
                *upper ^= difference << half;
                *lower ^= difference;
            }
        }
    }
    tile
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operator::vector::{assert_near, dot, test_vector};
    use crate::random::Key;

    #[test]
    fn products_match_the_signs_of_the_stream() {
        let stream = Key { seed: 5, sample: 1 }.stream("test");
        let sign = |lane: usize, index: usize| {
            let mut value = [0.0];
            stream.lane(lane).signs(index, &mut value);
            value[0]
        };
        let cases = [
            (LaneOrder::LanePerRow, 64..131, 0..70),
            (LaneOrder::LanePerColumn, 0..BAND + 3, 128..131),
            (LaneOrder::Symmetric, 0..1, 0..1),
            (LaneOrder::Symmetric, 64..201, 0..201),
        ];
        for (order, rows, columns) in cases {
            let entry = |i: usize, j: usize| match order {
                LaneOrder::LanePerRow => sign(i, j),
                LaneOrder::LanePerColumn => sign(j, i),
                LaneOrder::Symmetric => sign(i.max(j), i.min(j)),
            };
            let x = test_vector(columns.len(), 1);
            let row_sum = |i: usize| columns.clone().zip(&x).map(|(j, x)| 0.5 * entry(i, j) * x).sum();
            let want: Vec<f64> = rows.clone().map(row_sum).collect();
            crate::simd::on_each_instruction_set(|| {
                // Five standard deviations, of sums that are as large as 0.5·‖x‖.
                let rough = 5.0 * SignMatrix::rough_error(x.len()) * 0.5 * dot(&x, &x).sqrt();
                for (accuracy, tolerance) in [(Accuracy::Exact, 1e-13), (Accuracy::Rough, rough)] {
                    let mut got = vec![0.0; rows.len()];
                    SignMatrix::draw(stream, order, rows.clone(), columns.clone())
                        .add_product(accuracy, 0.5, &x, &mut got);
                    assert_near(&got, &want, tolerance);
                }
            });
        }
    }
}
