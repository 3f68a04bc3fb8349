//! A population covariance Σ = diag(σᵢ), which turns a `hopfield` matrix J into Σ^½·J·Σ^½
//! (Knowles and Yin, arXiv:1410.3516).
//!
//! With a = √φ, the equivalent is Πᵢᵢ = 1/(z − τσᵢ), where τ = φ/(a − mean σᵢΠᵢᵢ) is Silverstein's equation.

use super::check_scale;
use crate::ensemble::equivalent::{Normalisers, distance, fixed_point};
use crate::ensemble::{Classes, EntryMoments, Equivalent};
use crate::error::{Error, Result};
use crate::operator::lanczos::Extremes;
use crate::operator::{Outcome, Real, Sites, SymmetricMatrix, SymmetricOperator};
use crate::parallel::CheckStop;
use num_complex::Complex64;

pub struct Population {
    /// σ in each class.
    variances: Vec<f64>,
    classes: Classes,
}

impl Population {
    pub fn new(n: usize, variances: Vec<f64>, shares: Option<&[f64]>) -> Result<Self> {
        if let Some(at) = variances.iter().position(|&variance| variance < 0.0) {
            let value = variances[at];
            return Err(Error::input(format!(
                "a variance cannot be negative, but entry {} (from 1) is {value}",
                at + 1
            )));
        }
        check_scale(variances.iter().copied())?;
        Ok(Self { classes: Classes::new(n, &Classes::nominal_shares(variances.len(), shares)?)?, variances })
    }

    pub fn classes(&self) -> usize {
        self.classes.count()
    }

    /// Whether Σ = I.
    pub fn is_white(&self) -> bool {
        self.variances.iter().all(|&variance| variance == 1.0)
    }

    /// Applies Σ^½ to the `values` of the sites from `first` on.
    fn scale(&self, first: usize, values: &mut [f64]) {
        self.classes.scale(first, values, |class| self.variances[class].sqrt());
    }

    /// J ← Σ^½·J·Σ^½.
    pub fn colour<T: Real>(&self, matrix: &mut SymmetricMatrix<T>) {
        let mut scales = vec![1.0; self.classes.n()];
        self.scale(0, &mut scales);
        matrix.update_rows(|row| {
            let own = scales[row.len() - 1];
            row.iter_mut()
                .zip(&scales)
                .for_each(|(entry, scale)| *entry = T::round_from((*entry).into() * own * scale));
        });
    }

    /// The same for a matrix that is known by its products.
    pub fn coloured<'a>(&'a self, white: Box<dyn SymmetricOperator + 'a>) -> Box<dyn SymmetricOperator + 'a> {
        Box::new(Coloured { population: self, white })
    }

    /// For `phi` patterns per site.
    pub fn equivalent(&self, z: Complex64, phi: f64, check_stop: CheckStop) -> Result<Equivalent> {
        let (a, shares) = (phi.sqrt(), self.classes.shares());
        let mean = |term: &dyn Fn(f64) -> Complex64| -> Complex64 {
            shares.iter().zip(&self.variances).map(|(share, &sigma)| share * term(sigma)).sum()
        };
        let update = |tau: &[Complex64]| vec![phi / (a - mean(&|sigma| sigma / (z - tau[0] * sigma)))];
        let tau = fixed_point(z, vec![-Complex64::I], update, check_stop)?[0];
        let diagonal = |sigma: f64| (z - tau * sigma).inv();
        // With uᵢ = σᵢΠᵢᵢ², vᵢⱼ = |uᵢ||uⱼ|·v₀ and wᵢⱼ = uᵢuⱼ·w₀. These are v₀ and w₀.
        let (u, t) = (|sigma: f64| sigma * diagonal(sigma).powi(2), tau * tau / phi);
        let common = EntryMoments {
            variance: t.norm() / (1.0 - t.norm() * mean(&|sigma| (sigma * u(sigma).norm()).into()).re),
            square: t / (1.0 - t * mean(&|sigma| sigma * u(sigma))),
        };
        let largest = |of: &dyn Fn(f64) -> f64| self.variances.iter().map(|&sigma| of(sigma)).fold(0.0, f64::max);
        let factors = self.variances.iter().map(|&sigma| common.normaliser(0.0).sqrt() / u(sigma).sqrt());
        let equivalent = Equivalent {
            classes: self.classes.clone(),
            diagonal: self.variances.iter().map(|&sigma| diagonal(sigma)).collect(),
            mean_moments: EntryMoments {
                variance: common.variance * mean(&|sigma| u(sigma).norm().into()).re.powi(2),
                square: common.square * mean(&u).powi(2),
            },
            largest_spread: common.spread() * largest(&|sigma| u(sigma).norm_sqr()),
            normalisers: Normalisers::Factored(factors.collect()),
            distance: distance(z, Extremes { lowest: 0.0, highest: (2.0 + a + 1.0 / a) * largest(&|sigma| sigma) }),
            trace_deviation: f64::NAN,
            diluted_stieltjes: None,
        };
        equivalent.checked(z)
    }
}

struct Coloured<'a> {
    population: &'a Population,
    white: Box<dyn SymmetricOperator + 'a>,
}

impl SymmetricOperator for Coloured<'_> {
    fn sites(&self) -> Sites<'_> {
        self.white.sites()
    }

    fn apply_in_place(&self, x: &mut [f64]) -> Outcome<()> {
        let first = self.sites().own().start;
        self.population.scale(first, x);
        self.white.apply_in_place(x)?;
        self.population.scale(first, x);
        Ok(())
    }
}
