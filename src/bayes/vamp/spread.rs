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
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, ShapeBuilder, s};
use ndarray_linalg::{AllocatedArray, AllocatedArrayMut, Diag, IntoTriangular, Lapack, SolveTriangularInto, UPLO};

pub struct Spread {
    /// μ and √τᵢ.
    centre: Array1<f64>,
    deviations: Array1<f64>,
    /// 1/Σw.
    at_centre: f64,
    /// B, if it has fewer rows than columns.
    wide: Option<Array2<f64>>,
    /// The lower triangular L for which LLᵀ is 1 + BBᵀ in that case, and otherwise 1 + BᵀB.
    factor: Array2<f64>,
}

fn unsolved(error: impl std::fmt::Display) -> Failure {
    Failure(format!("the variance of a prediction cannot be found: {error}"))
}

/// The L of 1 + AᵀA, from a QR factorisation of A over the identity. For precise data, the sum itself would lose the 1.
fn factor_of(tall: ArrayView2<f64>) -> Outcome<Array2<f64>> {
    let (rows, columns) = tall.dim();
    let mut stacked = Array2::zeros((rows + columns, columns).f());
    stacked.slice_mut(s![..rows, ..]).assign(&tall);
    stacked.slice_mut(s![rows.., ..]).diag_mut().fill(1.0);
    let (layout, entries) = (stacked.layout().map_err(unsolved)?, stacked.as_allocated_mut().map_err(unsolved)?);
    blas::on_its_own_threads(|| f64::householder(layout, entries)).map_err(unsolved)?;
    Ok(stacked.slice(s![..columns, ..]).t().as_standard_layout().into_owned().into_triangular(UPLO::Lower))
}

impl Spread {
    pub fn new(design: Array2<f64>, precisions: ArrayView1<f64>, prior_variances: &[f64]) -> Outcome<Self> {
        let (at_centre, deviations) = (precisions.sum().recip(), ArrayView1::from(prior_variances).sqrt());
        let centre = precisions.dot(&design) * at_centre;
        let scaled = (design - &centre) * &deviations * precisions.sqrt().insert_axis(Axis(1));
        let is_wide = scaled.nrows() < scaled.ncols();
        let factor = factor_of(if is_wide { scaled.t() } else { scaled.view() })?;
        Ok(Self { centre, deviations, at_centre, wide: is_wide.then_some(scaled), factor })
    }

    pub fn variances_at(&self, rows: Array2<f64>) -> Outcome<Array1<f64>> {
        let scaled = (rows - &self.centre) * &self.deviations;
        let whitened_squares = |columns: Array2<f64>| {
            let solved = self.factor.solve_triangular_into(UPLO::Lower, Diag::NonUnit, columns);
            solved.map(|solved| solved.pow2().sum_axis(Axis(0))).map_err(unsolved)
        };
        let of_coefficients = blas::on_its_own_threads(|| match &self.wide {
            // By Woodbury's identity, (1 + BᵀB)⁻¹ = 1 − Bᵀ(1 + BBᵀ)⁻¹B.
            Some(data) => Ok(scaled.pow2().sum_axis(Axis(1)) - whitened_squares(data.dot(&scaled.t()))?),
            None => whitened_squares(scaled.t().as_standard_layout().into_owned()),
        })?;
        Ok(of_coefficients.mapv(|variance| variance.clamp(0.0, f64::INFINITY) + self.at_centre))
    }
}
