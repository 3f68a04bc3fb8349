//! A symmetric matrix rounded to 16 bits an entry, for products that are bound by memory and need not be exact.

use super::matrix::SymmetricMatrix;
use crate::operator::vector::largest_of;
use crate::operator::{Accuracy, Rough};
use crate::parallel::tasks::map_on_threads;
use crate::simd::vectorise;
use std::sync::OnceLock;

/// A stored matrix, and its short form from the first time that a rough product asks for it.
pub struct WithShortForm {
    pub exact: SymmetricMatrix<f64>,
    short: OnceLock<ShortMatrix>,
}

impl WithShortForm {
    /// The relative error of a rough product, if the entries are Gaussian: a row reaches 4.5σ, and rounding errs by 1/√12 steps.
    pub const ERROR: f64 = 4e-5;

    pub fn new(exact: SymmetricMatrix<f64>) -> Self {
        Self { exact, short: OnceLock::new() }
    }

    /// What the short form adds to an entry's bytes.
    pub fn extra_bytes(n: usize) -> f64 {
        if n >= Rough::LEAST_N { size_of::<i16>() as f64 } else { 0.0 }
    }

    /// As [`SymmetricMatrix::add_product`].
    pub fn add_product(&self, accuracy: Accuracy, x: &[f64], y: &mut [f64]) {
        match accuracy {
            Accuracy::Exact => self.exact.add_product(x, y),
            Accuracy::Rough => self.short.get_or_init(|| ShortMatrix::of(&self.exact)).add_product(x, y),
        }
    }
}

/// Each row of the triangle is a step times whole numbers. The diagonal, which may be far larger, stays exact.
pub(super) struct ShortMatrix {
    off_diagonal: SymmetricMatrix<i16>,
    /// Both are whole vectors, of which only this rank's rows are set.
    steps: Vec<f64>,
    diagonal: Vec<f64>,
}

impl ShortMatrix {
    pub fn of(exact: &SymmetricMatrix<f64>) -> Self {
        let n = exact.blocks.n;
        let (mut off_diagonal, mut steps, mut diagonal) =
            (SymmetricMatrix::zeros(exact.blocks), vec![0.0; n], vec![0.0; n]);
        let round_row = |row: &mut [i16]| {
            let (i, entries) = (row.len() - 1, exact.row(row.len() - 1));
            let step = (largest_of(&entries[..i], &entries[..i], |entry, _| entry) / f64::from(i16::MAX))
                .max(f64::MIN_POSITIVE);
            // Adding 1.5·2⁵² leaves the nearest integer in the low bits of the mantissa.
            let (per_step, rounder) = (step.recip(), 1.5 * (1u64 << 52) as f64);
            let pairs = row[..i].iter_mut().zip(entries);
            vectorise!(pairs.for_each(move |(whole, entry)| *whole = (entry * per_step + rounder).to_bits() as i16));
            (i, step, entries[i])
        };
        let bands =
            map_on_threads(off_diagonal.bands_mut(), |band| band.into_rows().map(round_row).collect::<Vec<_>>());
        bands.into_iter().flatten().for_each(|(i, step, entry)| (steps[i], diagonal[i]) = (step, entry));
        Self { off_diagonal, steps, diagonal }
    }

    /// As [`SymmetricMatrix::add_product`].
    pub fn add_product(&self, x: &[f64], y: &mut [f64]) {
        self.off_diagonal.add_scaled_product(|i| self.steps[i], x, y);
        y.iter_mut().zip(x).zip(&self.diagonal).for_each(|((y, x), entry)| *y += entry * x);
    }
}
