//! The square of a symmetric matrix X in a rough format, with a bound on the error of each entry (N³ operations).
//!
//! The diagonal D would dominate a row's range, so it is taken out: with A = X − D,
//!
//! ```text
//! (X²)ᵢⱼ = Aᵢ·Aⱼ + (dᵢ + dⱼ) Xᵢⱼ   for i ≠ j,        (X²)ᵢᵢ = ‖Aᵢ‖² + dᵢ²
//! ```
//!
//! Only Aᵢ·Aⱼ is rough. Let rounding move the row Aᵢ by a distance eᵢ, so that it is no longer than uᵢ = ‖Aᵢ‖ + eᵢ.
//! By Cauchy and Schwarz the product then errs by at most eᵢuⱼ + uᵢeⱼ + γuᵢuⱼ, where γ covers the rounding of its
//! sum (Higham, Accuracy and Stability of Numerical Algorithms, §3.1). This holds for every matrix.

use super::format::{Format, Real};
use super::gram::{Factor, add_gram};
use super::matrix::SymmetricMatrix;
use super::panel::{ExactSliver, Panel};
use super::sliver::{Line, SLIVER};
use crate::checkpoint::{Checkpoint, Halt, StateReader};
use crate::operator::Sites;
use crate::operator::vector::add_scaled;
use crate::parallel::Sharing;
use crate::progress::Progress;
use crate::simd::vectorise;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// The vectors are whole on every rank.
pub struct RoughSquare<S> {
    /// Aᵢ·Aⱼ, roughly.
    pub products: SymmetricMatrix<S>,
    /// ‖Aᵢ‖².
    pub square_lengths: Vec<f64>,
    /// uᵢ.
    pub lengths: Vec<f64>,
    /// vᵢ, such that the error of a product is at most vᵢuⱼ + uᵢvⱼ.
    pub errors: Vec<f64>,
}

/// What is known of the rows in the first so many columns. Each rank has its own terms of the sums.
#[derive(Serialize, Deserialize)]
struct RowSums {
    columns: usize,
    /// How often the products have been added to.
    additions: usize,
    square_lengths: Vec<f64>,
    square_errors: Vec<f64>,
}

impl RowSums {
    fn none(n: usize) -> Self {
        Self { columns: 0, additions: 0, square_lengths: vec![0.0; n], square_errors: vec![0.0; n] }
    }

    /// Collective.
    fn of_all_ranks(&self, sites: Sites) -> Self {
        let (square_lengths, square_errors) =
            (sites.sum_whole(&self.square_lengths), sites.sum_whole(&self.square_errors));
        Self { square_lengths, square_errors, ..*self }
    }
}

/// The factor A.
struct OffDiagonal<'a, T> {
    matrix: &'a SymmetricMatrix<T>,
    sites: Sites<'a>,
    scale: f64,
    /// Of the panels that have been multiplied.
    sums: RowSums,
    /// Of the one that has only been loaded.
    waiting: RowSums,
    progress: Progress,
    checkpoint: Checkpoint<'a>,
    part: &'a str,
}

/// Scales a sliver and clears its diagonal entries. Returns the sum of squares in each row.
fn take_off_diagonal(ExactSliver { first_row, first_column, lines }: ExactSliver, scale: f64) -> Line<f64> {
    for lane in 0..SLIVER {
        if let Some(line) = (first_row + lane).checked_sub(first_column).and_then(|line| lines.get_mut(line)) {
            line[lane] = 0.0;
        }
    }
    vectorise!({
        let mut squares = [0.0; SLIVER];
        for line in lines {
            crate::simd::keep_iterations_apart();
            let scaled = line.map(|entry| scale * entry);
            (0..SLIVER).for_each(|lane| squares[lane] += scaled[lane] * scaled[lane]);
            *line = scaled;
        }
        squares
    })
}

impl<T> OffDiagonal<'_, T> {
    fn count_waiting_panel(&mut self) {
        let waiting = std::mem::replace(&mut self.waiting, RowSums::none(self.sites.n()));
        add_scaled(&mut self.sums.square_lengths, 1.0, &waiting.square_lengths);
        add_scaled(&mut self.sums.square_errors, 1.0, &waiting.square_errors);
        self.sums.columns += waiting.columns;
        self.sums.additions += waiting.additions;
    }
}

impl<T: Real, F: Format> Factor<F> for OffDiagonal<'_, T> {
    fn load(&mut self, panel: &mut Panel<F>, sharing: &Sharing, columns: Range<usize>) {
        self.count_waiting_panel();
        let (scale, RowSums { square_lengths, square_errors, .. }) = (self.scale, &mut self.waiting);
        let note = |first_row: usize, lengths: Line<f64>, errors: Line<f64>| {
            square_lengths[first_row..].iter_mut().zip(lengths).for_each(|(sum, term)| *sum += term);
            square_errors[first_row..].iter_mut().zip(errors).for_each(|(sum, term)| *sum += term);
        };
        let parts = std::slice::from_ref(self.matrix);
        panel.load_with(sharing, parts, columns.clone(), |sliver| take_off_diagonal(sliver, scale), note);
        (self.waiting.columns, self.waiting.additions) = (columns.len(), panel.slabs(0).count());
    }

    fn has_reached(&mut self, end: usize, sum: &SymmetricMatrix<F::Sum>) -> Result<(), Halt> {
        self.progress.reach(end);
        self.checkpoint.offer(&|state| sum.save(state, self.part, &self.sums.of_all_ranks(self.sites)))
    }
}

impl<S: Real> RoughSquare<S> {
    /// Of X = scale·`matrix`, whose entries should lie well inside the range of `f32`. It is the `part` of this name
    /// in a checkpoint. Collective.
    pub fn new<F: Format<Sum = S>, T: Real>(
        matrix: &SymmetricMatrix<T>,
        sites: Sites,
        scale: f64,
        checkpoint: Checkpoint,
        part: &str,
    ) -> Result<Self, Halt> {
        let (blocks, n) = (matrix.blocks, sites.n());
        let restore = |state: &StateReader| SymmetricMatrix::restore(state, part, blocks);
        let restored = checkpoint.restore(part, restore)?;
        let (mut products, mut sums) = restored.unwrap_or_else(|| (SymmetricMatrix::zeros(blocks), RowSums::none(n)));
        if !sites.comm.is_root() {
            sums = RowSums { columns: sums.columns, additions: sums.additions, ..RowSums::none(n) };
        }
        let (left, progress) = (sums.columns..n, Progress::new("square", n));
        let mut factor =
            OffDiagonal { matrix, sites, scale, sums, waiting: RowSums::none(n), progress, checkpoint, part };
        add_gram::<F>(&mut products, sites.comm, 1.0, &mut factor, left)?;
        factor.count_waiting_panel();
        let RowSums { additions, square_lengths, square_errors, .. } = factor.sums.of_all_ranks(sites);
        // A term goes through a slab's sum, a few multiplications and the additions, each of which errs by ε/2 at most.
        let gamma = (blocks.gram_width() + additions + 4) as f64 * S::EPSILON;
        let lengths: Vec<f64> = square_lengths.iter().zip(&square_errors).map(|(a, e)| a.sqrt() + e.sqrt()).collect();
        // Each of the N terms may also underflow, which matters for two rows that are both tiny but not zero.
        let underflow = n as f64 * S::MIN_POSITIVE;
        let error = |(&u, e): (&f64, &f64)| e.sqrt() + gamma * u / 2.0 + if u > 0.0 { underflow / u } else { 0.0 };
        let errors = lengths.iter().zip(&square_errors).map(error).collect();
        Ok(Self { products, square_lengths, lengths, errors })
    }
}
