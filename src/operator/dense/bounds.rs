//! What a rough square of X = scale·M says of the entries of X² + wX.

use super::format::Real;
use super::matrix::SymmetricMatrix;
use super::rough_square::RoughSquare;
use crate::operator::vector::magnitude;
use crate::simd::vectorise;

/// The maxima are those of |M² + wM| for so many weights w.
pub const WEIGHTS: usize = 2;

/// The highest bounds in one row of the lower triangle.
pub struct RowBounds {
    pub row: usize,
    /// The largest |Mᵢⱼ|, which is exact.
    pub entry: f64,
    pub sums: [f64; WEIGHTS],
}

/// Bounds from above on |X² + wX|, in this rank's rows.
pub struct Bounds<'a, T, S> {
    pub matrix: &'a SymmetricMatrix<T>,
    pub scale: f64,
    pub weights: [f64; WEIGHTS],
    pub diagonal: &'a [f64],
    pub square: &'a RoughSquare<S>,
}

impl<T: Real, S: Real> Bounds<'_, T, S> {
    /// Gives the bounds at a column before the diagonal, and the entry of M there.
    #[inline(always)]
    fn in_row(&self, i: usize) -> impl Fn(usize) -> ([f64; WEIGHTS], f64) {
        let Self { scale, weights, diagonal, square: RoughSquare { products, lengths, errors, .. }, .. } = *self;
        let (own_diagonal, own_length, own_error) = (diagonal[i], lengths[i], errors[i]);
        let (entries, products) = (&self.matrix.row(i)[..i], &products.row(i)[..i]);
        let (diagonal, lengths, errors) = (&diagonal[..i], &lengths[..i], &errors[..i]);
        #[inline(always)]
        move |j| {
            let entry = scale * entries[j].into();
            let square = products[j].into() + (own_diagonal + diagonal[j]) * entry;
            let error = own_error * lengths[j] + own_length * errors[j];
            (weights.map(|weight| (square + weight * entry).abs() + error), entries[j].into())
        }
    }

    pub fn of_entry(&self, row: usize, column: usize) -> [f64; WEIGHTS] {
        self.in_row(row)(column).0.map(magnitude)
    }

    pub fn of_row(&self, row: usize) -> RowBounds {
        // Without their signs, numbers order as their bits do, with NaN above ∞; and that maximum vectorises.
        let raise = |largest: i64, value: f64| largest.max(value.abs().to_bits() as i64);
        let (sums, entry) = vectorise!({
            let (at, mut largest) = (self.in_row(row), ([0; WEIGHTS], 0));
            for column in 0..row {
                let (sums, entry) = at(column);
                largest = (std::array::from_fn(|k| raise(largest.0[k], sums[k])), raise(largest.1, entry));
            }
            largest
        });
        let value = |bits: i64| magnitude(f64::from_bits(bits as u64));
        RowBounds { row, entry: value(entry), sums: sums.map(value) }
    }
}
