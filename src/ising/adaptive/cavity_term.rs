//! The adaptive Onsager term to first order about one covariance C.
//!
//! An inversion gives the exact V at the variances cᵢ = Cᵢᵢ. Since ∂Cᵢᵢ/∂Λⱼ = −Cᵢⱼ², it also gives V's derivative there:
//!
//! ```text
//! δV = T(δv − c²·δV),    Tᵢⱼ = (Cᵢⱼ/cᵢcⱼ)² for i ≠ j
//! ```
//!
//! which is solved for y = c·δV, in the symmetric form (I + cTc)y = cT·δv. To lowest order in β, Tᵢⱼ = β²Jᵢⱼ².

use crate::ising::covariance::{Covariance, scale_row};
use crate::ising::onsager::OnsagerTerm;
use crate::operator::vector::update;
use crate::operator::{
    Buffer, Diagonal, Failure, IterativeResolvent, Outcome, Sites, SymmetricMatrix, SymmetricOperator,
};
use crate::operator::{LinearOperator, SumOverRanks};
use crate::simd::vectorise;

/// T, with what else an inversion has shown. Vectors are this rank's shares.
pub struct CavityCouplings<'a> {
    sites: Sites<'a>,
    /// T.
    matrix: SymmetricMatrix<f64>,
    /// c.
    pub variances: Buffer,
    /// V(c).
    pub onsager: Buffer,
}

impl<'a> CavityCouplings<'a> {
    /// T takes the place of C. Collective.
    pub fn new(sites: Sites<'a>, Covariance { mut matrix, variances, onsager, .. }: Covariance) -> Self {
        let scales: Vec<f64> = sites.gather(&variances).iter().map(|variance| variance.recip()).collect();
        matrix.update_rows(|row| {
            scale_row(row, &scales, 1.0);
            vectorise!(row.iter_mut().for_each(|entry| *entry *= *entry));
            row[row.len() - 1] = 0.0;
        });
        Self { sites, matrix, variances, onsager }
    }

    /// The term, whose solves go to this relative `tolerance`.
    pub fn term(&self, tolerance: f64) -> CavityTerm<'_> {
        CavityTerm { couplings: self, solver: IterativeResolvent::new(self, 1.0, tolerance) }
    }

    /// cT·x. Collective.
    fn weighted_product(&self, x: &[f64]) -> Outcome<Buffer> {
        let mut product = self.sites.zeros();
        SumOverRanks::new(self.sites, |x, y| self.matrix.add_product(x, y)).apply(x, &mut product)?;
        update(&mut product, &self.variances, |product, variance| product * variance);
        Ok(product)
    }
}

/// −cTc.
impl SymmetricOperator for CavityCouplings<'_> {
    fn sites(&self) -> Sites<'_> {
        self.sites
    }

    fn apply_in_place(&self, x: &mut [f64]) -> Outcome<()> {
        update(x, &self.variances, |x, variance| -x * variance);
        let product = self.weighted_product(x)?;
        x.copy_from_slice(&product);
        Ok(())
    }
}

pub struct CavityTerm<'a> {
    couplings: &'a CavityCouplings<'a>,
    /// Its right-hand sides converge with m, so later solves take few products.
    solver: IterativeResolvent<'a>,
}

impl CavityTerm<'_> {
    /// δV for this δv. Collective.
    fn solve(&self, change: &[f64]) -> Outcome<Buffer> {
        let mut solution = self.couplings.sites.zeros();
        let is_singular = |_| Failure("no stable solution was found: the covariance is singular to rounding".into());
        self.solver.solve(&self.couplings.weighted_product(change)?, &mut solution).map_err(is_singular)?;
        update(&mut solution, &self.couplings.variances, |y, variance| y / variance);
        Ok(solution)
    }
}

impl OnsagerTerm for CavityTerm<'_> {
    fn at(&self, variances: &[f64]) -> Outcome<Diagonal> {
        let CavityCouplings { sites, variances: exact_at, onsager, .. } = self.couplings;
        let mut change = self.solve(&sites.vector(|i| variances[i] - exact_at[i]))?;
        update(&mut change, onsager, |change, onsager| onsager + change);
        Ok(Diagonal::General(change))
    }

    fn change(&self, _: &[f64], change: &[f64]) -> Outcome<Diagonal> {
        self.solve(change).map(Diagonal::General)
    }
}
