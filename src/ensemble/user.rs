//! The user's own matrix, and its spectral law.

use super::explicit::{Explicit, Use};
use super::law::Law;
use crate::numeric::quadrature::Rule;
use crate::numeric::statistics::Mean;
use crate::operator::dense::{Blocks, Real, SymmetricMatrix};
use crate::operator::lanczos::spectral_measure;
use crate::operator::summand::{SparseEntries, Summand};
use crate::operator::vector::{Space, update};
use crate::parallel::Comm;
use crate::progress::Progress;
use crate::random::{Key, Stream};
use ndarray::Array2;
use ndarray_linalg::{EigValsh, UPLO};
use std::rc::Rc;

/// Up to this N the root finds all eigenvalues.
pub const EXACT_SPECTRUM_LIMIT: usize = 2048;
/// Beyond it, the law is the mean of this many Lanczos rules from random sign vectors.
pub const SPECTRUM_PROBES: usize = 16;
pub const SPECTRUM_STEPS: usize = 48;

/// The lower triangle in the rows that [`Blocks`] gives this rank.
pub enum Stored {
    Dense(SymmetricMatrix<f64>),
    /// Sorted by row.
    Sparse(SparseEntries),
}

/// S·J·S·scale, for a stored J.
#[derive(Clone)]
pub struct UserMatrix {
    stored: Rc<Stored>,
    blocks: Blocks,
    scale: f64,
    /// All N of them.
    signs: Vec<f64>,
}

impl Stored {
    /// Writes row i up to its diagonal.
    fn fill_row(&self, i: usize, row: &mut [f64]) {
        match self {
            Self::Dense(matrix) => row.copy_from_slice(matrix.row(i)),
            Self::Sparse(SparseEntries(entries)) => {
                row.fill(0.0);
                let from_row = &entries[entries.partition_point(|entry| entry.0 < i)..];
                from_row.iter().take_while(|entry| entry.0 == i).for_each(|&(_, j, value)| row[j] = value);
            }
        }
    }
}

impl UserMatrix {
    pub fn new(stored: Stored, blocks: Blocks) -> Self {
        Self { stored: Rc::new(stored), blocks, scale: 1.0, signs: vec![1.0; blocks.n()] }
    }

    /// Tr J²/N before any scaling. Collective.
    pub fn mean_square(&self, comm: &Comm) -> f64 {
        let term = |i: usize, j: usize, value: f64| value * value * if i == j { 1.0 } else { 2.0 };
        let sum: f64 = match &*self.stored {
            Stored::Sparse(entries) => entries.0.iter().map(|&(i, j, value)| term(i, j, value)).sum(),
            Stored::Dense(matrix) => {
                let row_sum =
                    |row: &[f64]| row.iter().enumerate().map(|(j, &value)| term(row.len() - 1, j, value)).sum::<f64>();
                matrix.rows().map(row_sum).sum()
            }
        };
        comm.sum(sum) / self.blocks.n() as f64
    }

    pub fn scaled(self, scale: f64) -> Self {
        Self { scale, ..self }
    }

    pub fn with_signs(&self, stream: Stream) -> Self {
        let mut signed = self.clone();
        stream.signs(0, &mut signed.signs);
        signed
    }

    /// Collective.
    pub fn spectrum(&self, space: Space) -> Spectrum {
        if space.n() <= EXACT_SPECTRUM_LIMIT {
            return Spectrum { law: Law::listed(self.eigenvalues(space.comm)), probes: Vec::new() };
        }
        // The law belongs to the matrix, so its probes do not follow the run's seed.
        let stream = Key { seed: 0, sample: 0 }.stream("spectrum");
        let (mut progress, mut start) = (Progress::new("spectrum", SPECTRUM_PROBES), space.zeros());
        let probe = |probe: usize| {
            progress.reach(probe);
            stream.lane(probe).signs(space.sites().start, &mut start);
            spectral_measure(space, &start, SPECTRUM_STEPS, |x, y| self.product(space, x, y))
        };
        let probes: Vec<Rule> = (0..SPECTRUM_PROBES).map(probe).collect();
        let mut atoms: Vec<_> =
            probes.iter().flat_map(Rule::iter).map(|(x, weight)| (x, weight / SPECTRUM_PROBES as f64)).collect();
        // A copy of a converged node can carry no weight, and the top atom must have some.
        atoms.retain(|&(_, weight)| weight > 1e-6 / (space.n() * SPECTRUM_PROBES) as f64);
        atoms.sort_by(|a, b| a.0.total_cmp(&b.0));
        let total: f64 = atoms.iter().map(|atom| atom.1).sum();
        Spectrum { law: Law::Atoms(atoms.into_iter().map(|(x, weight)| (x, weight / total)).collect()), probes }
    }

    fn eigenvalues(&self, comm: &Comm) -> Vec<f64> {
        let (n, mut whole) = (self.blocks.n(), Vec::<f64>::new());
        self.dense::<f64>(comm).for_each_whole_row(comm, |_, row| whole.extend(row.iter().filter(|_| comm.is_root())));
        comm.share(0, || {
            let matrix = Array2::from_shape_vec((n, n), whole).expect("N rows of N entries");
            matrix.eigvalsh(UPLO::Lower).expect("a finite symmetric matrix has eigenvalues").to_vec()
        })
    }
}

/// A matrix's own law, with the separate estimates that make it up if it is not exact.
pub struct Spectrum {
    pub law: Law,
    probes: Vec<Rule>,
}

impl Spectrum {
    pub fn exact(law: Law) -> Self {
        Self { law, probes: Vec::new() }
    }

    /// The standard error of the law's mean of f.
    pub fn stderr(&self, f: impl Fn(f64) -> f64) -> f64 {
        if self.probes.is_empty() {
            0.0
        } else {
            self.probes.iter().map(|probe| probe.sum(&f)).collect::<Mean>().stderr()
        }
    }
}

impl Explicit for UserMatrix {
    fn dense<T: Real>(&self, _: &Comm) -> SymmetricMatrix<T> {
        let (stored, signs, scale) = (&*self.stored, &self.signs, self.scale);
        SymmetricMatrix::from_rows(self.blocks, |i, row| {
            stored.fill_row(i, row);
            update(row, &signs[..=i], |entry, sign| entry * sign * (scale * signs[i]));
        })
    }

    fn summand<'s>(&self, _: &Comm, _: Use) -> Box<dyn Summand + 's> {
        Box::new(self.clone())
    }
}

impl Summand for UserMatrix {
    fn add_product(&self, x: &[f64], y: &mut [f64]) {
        let x: Vec<f64> = x.iter().zip(&self.signs).map(|(x, sign)| x * sign * self.scale).collect();
        update(y, &self.signs, |y, sign| y * sign);
        match &*self.stored {
            Stored::Dense(matrix) => matrix.add_product(&x, y),
            Stored::Sparse(entries) => entries.add_product(&x, y),
        }
        update(y, &self.signs, |y, sign| y * sign);
    }
}
