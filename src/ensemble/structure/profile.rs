//! Variance profiles: Jᵢⱼ has the variance Bₖₗ/N between the classes k and l (Ajanki, Erdős and Krüger, arXiv:1506.05098).
//!
//! With the classes' shares p and S = B·diag(p), the equivalent solves the quadratic vector equation 1/mₖ = z − (Sm)ₖ.

use super::check_scale;
use crate::ensemble::equivalent::{LEAST_SPREAD, Normalisers, distance, fixed_point};
use crate::ensemble::{Classes, EntryMoments, Equivalent};
use crate::error::{Error, Result, require};
use crate::operator::lanczos::Extremes;
use crate::operator::vector::dot;
use crate::parallel::{CheckStop, blas};
use ndarray::{Array1, Array2, Zip};
use ndarray_linalg::InverseInto;
use num_complex::Complex64;

/// Two numbers that differ by this share of the largest entry count as equal.
const ROUNDING: f64 = 1e-10;

pub struct Profile {
    /// B.
    variances: Array2<f64>,
    classes: Classes,
    has_unit_row_sums: bool,
}

impl Profile {
    /// The bytes for each entry of B that finding an equivalent takes, and that one keeps.
    pub const WORKING_BYTES: f64 = 112.0;
    pub const KEPT_BYTES: f64 = 16.0;

    pub fn new(n: usize, table: Array2<f64>, shares: Option<&[f64]>) -> Result<Self> {
        let (rows, columns) = table.dim();
        require!(rows == columns, "a profile must be square, but this has {rows} row(s) of {columns}");
        let place = |i: usize, j: usize| format!("the entry in row {}, column {} is {}", i + 1, j + 1, table[[i, j]]);
        if let Some(((i, j), _)) = table.indexed_iter().find(|(_, variance)| **variance < 0.0) {
            return Err(Error::input(format!("a variance cannot be negative, but {}", place(i, j))));
        }
        let allowed = ROUNDING * check_scale(table.iter().copied())?;
        if let Some(((i, j), _)) = table.indexed_iter().find(|&((i, j), entry)| (entry - table[[j, i]]).abs() > allowed)
        {
            return Err(Error::input(format!("a profile must be symmetric, but {}, and {}", place(i, j), place(j, i))));
        }
        let variances = Array2::from_shape_fn((rows, rows), |(i, j)| table[[i.max(j), i.min(j)]]);
        let shares = Classes::nominal_shares(rows, shares)?;
        let has_unit_row_sums =
            variances.dot(&Array1::from(shares.clone())).iter().all(|sum| (sum - 1.0).abs() <= allowed);
        Ok(Self { variances, classes: Classes::new(n, &shares)?, has_unit_row_sums })
    }

    pub fn classes(&self) -> usize {
        self.classes.count()
    }

    /// Whether its spectral law is that of `sk`.
    pub fn has_unit_row_sums(&self) -> bool {
        self.has_unit_row_sums
    }

    /// Turns a row of `sk`, up to the diagonal, into one with this profile.
    pub fn scale_row(&self, row: &mut [f64]) {
        let own = self.classes.of(row.len() - 1);
        self.classes.scale(0, row, |class| self.variances[[own, class]].sqrt());
    }

    pub fn equivalent(&self, z: Complex64, check_stop: CheckStop) -> Result<Equivalent> {
        let shares = Array1::from(self.classes.shares());
        let weighted = &self.variances * &shares;
        let reach = 2.0 * weighted.rows().into_iter().map(|row| row.sum()).fold(0.0, f64::max).sqrt();
        let update = |m: &[Complex64]| -> Vec<Complex64> {
            let (real, imaginary): (Vec<f64>, Vec<f64>) = m.iter().map(|m| (m.re, m.im)).unzip();
            let rows = weighted.as_slice().expect("it has been made row by row").chunks(m.len());
            rows.map(|row| (z - Complex64::new(dot(row, &real), dot(row, &imaginary))).inv()).collect()
        };
        let start = vec![Complex64::new(0.0, -1.0 / (z.norm() + reach)); self.classes()];
        let diagonal = fixed_point(z, start, update, check_stop)?;
        let ladder =
            |d: fn(&Complex64) -> Complex64| self.ladder(&weighted, &diagonal.iter().map(d).collect::<Vec<_>>());
        let (variances, squares) = (ladder(|m| m.norm_sqr().into()), ladder(|m| m * m));
        let moments =
            Zip::from(&variances).and(&squares).map_collect(|v, &square| EntryMoments { variance: v.re, square });
        let mean =
            |table: &Array2<Complex64>| table.indexed_iter().map(|((k, l), entry)| shares[k] * shares[l] * entry).sum();
        let largest_spread = moments.iter().map(|moments| moments.spread()).fold(0.0, f64::max);
        let normalisers = moments.iter().map(|moments| moments.normaliser(LEAST_SPREAD * largest_spread)).collect();
        let (mean_variance, square): (Complex64, Complex64) = (mean(&variances), mean(&squares));
        let equivalent = Equivalent {
            classes: self.classes.clone(),
            diagonal,
            mean_moments: EntryMoments { variance: mean_variance.re, square },
            largest_spread,
            normalisers: Normalisers::ByClasses(normalisers),
            distance: distance(z, Extremes { lowest: -reach, highest: reach }),
            trace_deviation: f64::NAN,
            diluted_stieltjes: None,
        };
        equivalent.checked(z)
    }

    /// (I − DS)⁻¹DBD, which is v for D = diag |mₖ|², and w for D = diag mₖ². It is NaN if rounding leaves no inverse.
    fn ladder(&self, weighted: &Array2<f64>, d: &[Complex64]) -> Array2<Complex64> {
        let shape = weighted.dim();
        let system = Array2::from_shape_fn(shape, |(k, l)| f64::from(k == l) - d[k] * weighted[[k, l]]);
        let rung = Array2::from_shape_fn(shape, |(k, l)| d[k] * self.variances[[k, l]] * d[l]);
        let solved = blas::on_its_own_threads(|| system.inv_into().map(|inverse| inverse.dot(&rung)));
        solved.unwrap_or_else(|_| Array2::from_elem(shape, f64::NAN.into()))
    }
}
