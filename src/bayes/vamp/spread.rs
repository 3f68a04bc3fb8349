//! The posterior variance of z = θx + intercept at any row θ, as a fit needs it for its intercept and its predictions.
//!
//! VAMP gives all coefficients one τ, although under a sparse prior those that matter are far less certain than the rest. So
//! here each has a Gaussian prior of its own variance τᵢ, and each row of the data has the precision w:
//!
//! ```text
//! Var z = 1/Σw + aᵀ(1 + BᵀB)⁻¹a,   aᵢ = √τᵢ(θᵢ − μᵢ),   B = √w·a over the data's rows
//! ```
//!
//! μ is the mean row under the weights w. The intercept has a flat prior, so z is known there to within 1/Σw.

use crate::operator::{Failure, Outcome};
use crate::parallel::blas;
use ndarray::{Array1, Array2, ArrayView1, Axis};
use ndarray_linalg::{CholeskyInto, Diag, SolveTriangularInto, UPLO};

pub struct Spread {
    /// μ and √τᵢ.
    centre: Array1<f64>,
    deviations: Array1<f64>,
    /// 1/Σw.
    at_centre: f64,
    /// B, if it has fewer rows than columns.
    wide: Option<Array2<f64>>,
    /// Cholesky's L of 1 + BBᵀ in that case, and otherwise of 1 + BᵀB.
    factor: Array2<f64>,
}

fn singular(_: impl std::error::Error) -> Failure {
    Failure("the coefficients' variances differ too much to be factored".into())
}

impl Spread {
    pub fn new(design: Array2<f64>, precisions: ArrayView1<f64>, prior_variances: &[f64]) -> Outcome<Self> {
        let (at_centre, deviations) = (precisions.sum().recip(), ArrayView1::from(prior_variances).sqrt());
        let centre = precisions.dot(&design) * at_centre;
        let scaled = (design - &centre) * &deviations * precisions.sqrt().insert_axis(Axis(1));
        let is_wide = scaled.nrows() < scaled.ncols();
        let factor = blas::on_its_own_threads(|| {
            let mut gram = if is_wide { scaled.dot(&scaled.t()) } else { scaled.t().dot(&scaled) };
            gram.diag_mut().mapv_inplace(|entry| entry + 1.0);
            gram.cholesky_into(UPLO::Lower)
        });
        Ok(Self { centre, deviations, at_centre, wide: is_wide.then_some(scaled), factor: factor.map_err(singular)? })
    }

    pub fn variances_at(&self, rows: Array2<f64>) -> Outcome<Array1<f64>> {
        let scaled = (rows - &self.centre) * &self.deviations;
        let whitened_squares = |columns: Array2<f64>| {
            let solved = self.factor.solve_triangular_into(UPLO::Lower, Diag::NonUnit, columns);
            solved.map(|solved| solved.pow2().sum_axis(Axis(0))).map_err(singular)
        };
        let of_coefficients = blas::on_its_own_threads(|| match &self.wide {
            // By Woodbury's identity, (1 + BᵀB)⁻¹ = 1 − Bᵀ(1 + BBᵀ)⁻¹B.
            Some(data) => Ok(scaled.pow2().sum_axis(Axis(1)) - whitened_squares(data.dot(&scaled.t()))?),
            None => whitened_squares(scaled.t().as_standard_layout().into_owned()),
        })?;
        Ok(of_coefficients.mapv(|variance| variance.clamp(0.0, f64::INFINITY) + self.at_centre))
    }
}
