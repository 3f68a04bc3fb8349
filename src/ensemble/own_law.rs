//! The spectral law that a job's theory uses: the ensemble's limit, or else one matrix's own eigenvalues.

use super::estimated_law::{EstimatedLaw, FIRST_STEPS, PROBES};
use super::{Coupling, Ensemble, LawError, MatrixCost, ResolventPoints, SpectralLaw};
use crate::checkpoint::Checkpoint;
use crate::error::{Collective, Error};
use crate::operator::Sites;
use crate::parallel::{Comm, blas};
use crate::progress::check_stop;
use crate::random::Key;
use ndarray::Array2;
use ndarray_linalg::{EigValsh, UPLO};
use std::ops::Deref;
use std::rc::Rc;

/// Up to this N the root finds all eigenvalues, within a second or two. Beyond it, the law is estimated.
const EXACT_SPECTRUM_LIMIT: usize = 2048;

pub struct EnsembleAndLaw {
    ensemble: Rc<dyn Ensemble>,
    pub law: SpectralLaw,
    /// None if the law is exact.
    estimate: Option<EstimatedLaw>,
}

/// Of finding a matrix's own law.
#[derive(Clone, Copy, Default)]
pub struct LawCost {
    /// For an estimate, those of its first round.
    pub flops: f64,
    /// The bytes on the fullest rank.
    pub memory: f64,
}

impl LawCost {
    /// For a matrix that is `stored` for many products, at this cost.
    pub fn new(n: usize, stored: MatrixCost) -> Self {
        let (size, memory) = (n as f64, stored.memory + 6.0 * 8.0 * n as f64);
        if n <= EXACT_SPECTRUM_LIMIT {
            Self { flops: 4.0 / 3.0 * size.powi(3), memory: memory + 2.0 * 8.0 * size * size }
        } else {
            Self { flops: (PROBES * FIRST_STEPS) as f64 * (stored.product_flops + 12.0 * size), memory }
        }
    }
}

impl Deref for EnsembleAndLaw {
    type Target = dyn Ensemble;

    fn deref(&self) -> &Self::Target {
        &*self.ensemble
    }
}

impl EnsembleAndLaw {
    /// An own law is that of [`Ensemble::draw_for_law`], found well enough for the resolvent at the `points`. Collective.
    pub fn new(
        ensemble: Rc<dyn Ensemble>,
        n: usize,
        seed: u64,
        points: ResolventPoints,
        comm: &Comm,
    ) -> Collective<Self> {
        if let Some(law) = ensemble.spectral_law() {
            return Ok(Self { ensemble, law, estimate: None });
        }
        comm.agree(check_stop())?;
        let matrix = ensemble.draw_for_law(Sites::new(n, comm), seed);
        let (law, estimate) = if n <= EXACT_SPECTRUM_LIMIT {
            (SpectralLaw::listed(eigenvalues(&*matrix)?), None)
        } else {
            // The law belongs to the matrix, so its probes do not follow the run's seed.
            let estimate = EstimatedLaw::new(&*matrix, Key { seed: 0, sample: 0 }.stream("spectrum"), points)?;
            (estimate.law.clone(), Some(estimate))
        };
        drop(matrix);
        Ok(Self { ensemble, law, estimate })
    }

    /// How far the law and its mean of f may be off, if it is estimated.
    pub fn law_error(&self, f: &dyn Fn(f64) -> f64) -> Option<LawError> {
        self.estimate.as_ref().map(|estimate| estimate.error(f))
    }
}

/// Collective.
fn eigenvalues(matrix: &dyn Coupling) -> Collective<Vec<f64>> {
    let (sites, mut on_root) = (matrix.sites(), Vec::<f64>::new());
    let stored = matrix.dense(Checkpoint::NONE).map_err(|failure| Error::input(failure.0).on_every_rank())?;
    stored.for_each_whole_row(sites.comm, |_, row| on_root.extend(row.iter().filter(|_| sites.comm.is_root())));
    drop(stored);
    Ok(sites.comm.share(0, || {
        let whole = Array2::from_shape_vec((sites.n(), sites.n()), on_root).expect("N rows of N entries");
        let eigenvalues = blas::on_its_own_threads(|| whole.eigvalsh(UPLO::Lower));
        eigenvalues.expect("a finite symmetric matrix has eigenvalues").to_vec()
    }))
}
