//! The two forms of M for a J that is given entry by entry: a stored matrix, or a solve for each product.

use super::{CentredResolvent, ResolventMoments};
use crate::checkpoint::{Checkpoint, Halt, StateWriter};
use crate::operator::dense::{SquareSearch, SquareSummary};
use crate::operator::lanczos::{self, Extremes, SETTLED, extremes};
use crate::operator::vector::update_all;
use crate::operator::{
    Failure, IterativeResolvent, LinearOperator, Outcome, Real, Sites, SumOverRanks, SymmetricMatrix, SymmetricOperator,
};

/// The part of a checkpoint that holds a stored M, and notes its centring error.
pub const RESOLVENT: &str = "resolvent";

/// M as a stored matrix.
pub struct StoredResolvent<'a, T> {
    pub sites: Sites<'a>,
    pub matrix: SymmetricMatrix<T>,
    pub variance: f64,
    pub centring_error: f64,
}

impl<T: Real> SymmetricOperator for StoredResolvent<'_, T> {
    fn sites(&self) -> Sites<'_> {
        self.sites
    }

    fn apply_in_place(&self, x: &mut [f64]) -> Outcome<()> {
        SumOverRanks::new(self.sites, |x, y| self.matrix.add_product(x, y)).apply_in_place(x)
    }
}

impl<T: Real> CentredResolvent for StoredResolvent<'_, T> {
    fn centring_error(&self) -> f64 {
        self.centring_error
    }

    fn operator_norm(&self) -> Outcome<f64> {
        Ok(lanczos::norm(self).unwrap_or(f64::NAN))
    }

    fn square(&self, weights: [f64; 2], checkpoint: Checkpoint) -> Result<Option<SquareSummary>, Halt> {
        let scale = if self.variance > 0.0 { self.variance.sqrt().recip() } else { 1.0 };
        SquareSearch::new(&self.matrix, self.sites, scale, weights).run(checkpoint).map(Some)
    }

    fn visit_stored_rows(&self, visit: &mut dyn FnMut(&[f64])) {
        self.matrix.rows().for_each(|row| visit(&row.iter().map(|&entry| entry.into()).collect::<Vec<f64>>()));
    }

    fn save(&self, state: &mut StateWriter) {
        self.matrix.save(state, RESOLVENT, &self.centring_error);
    }
}

/// M applied by solving with J, which is never factored. It is centred by the law, not by its trace.
pub struct SolvedResolvent<'a> {
    coupling: &'a dyn SymmetricOperator,
    moments: ResolventMoments,
    /// None without a λ.
    resolvent: Option<IterativeResolvent<'a>>,
    /// Whether λ is so large that Xx − Gx would round M away.
    cancels: bool,
}

impl<'a> SolvedResolvent<'a> {
    /// The `tolerance` is relative to Mx. Collective.
    pub fn new(
        coupling: &'a dyn SymmetricOperator,
        moments: ResolventMoments,
        tolerance: f64,
        checkpoint: Checkpoint,
    ) -> Result<Self, Halt> {
        // A residual r leaves an error of about ‖r‖ times the larger of G and σ_ψ, and ‖Mx‖ is about σ_ψ‖x‖.
        let of_x = tolerance * (moments.variance.sqrt() / moments.mean).min(1.0);
        let cancels = moments.lambda.is_some() && of_x < f64::EPSILON;
        let tolerance = if cancels { tolerance.max(f64::EPSILON) } else { of_x };
        let resolvent = moments.lambda.map(|lambda| IterativeResolvent::new(coupling, lambda, tolerance));
        resolvent.iter().try_for_each(|resolvent| resolvent.restore(checkpoint))?;
        Ok(Self { coupling, moments, resolvent, cancels })
    }
}

impl SymmetricOperator for SolvedResolvent<'_> {
    fn sites(&self) -> Sites<'_> {
        self.coupling.sites()
    }

    fn apply_in_place(&self, x: &mut [f64]) -> Outcome<()> {
        let mut image = self.sites().zeros();
        let ResolventMoments { lambda, origin, mean, mean_excess, .. } = self.moments;
        match self.resolvent.as_ref().zip(lambda) {
            Some((resolvent, lambda)) if self.cancels => {
                // X − G = X·G(J − R), at the price of one more product, where R = λ − 1/G.
                let r = origin + mean_excess * (lambda - origin) / mean;
                self.coupling.apply(x, &mut image)?;
                update_all(&mut image, x, move |product, x| mean * (product - r * x));
                return resolvent.solve(&image, x);
            }
            Some((resolvent, _)) => resolvent.solve(x, &mut image)?,
            None => self.coupling.apply(x, &mut image)?,
        }
        update_all(x, &image, move |x, image| image - mean * x);
        Ok(())
    }
}

impl CentredResolvent for SolvedResolvent<'_> {
    fn centring_error(&self) -> f64 {
        0.0
    }

    fn operator_norm(&self) -> Outcome<f64> {
        let (lambda, centred) = (self.moments.lambda.unwrap_or(f64::INFINITY), |x| self.moments.centred(x));
        let has_settled = |earlier: Extremes, latest: Extremes| {
            let gap = lambda - latest.highest;
            let knows_gap = latest.highest - earlier.highest <= SETTLED * gap;
            gap <= 0.0 || (knows_gap && latest.norm_has_settled(earlier, centred))
        };
        match extremes(self.coupling, has_settled) {
            Some(found) if found.highest >= lambda => Err(Failure::inside_spectrum(lambda)),
            found => Ok(found.map_or(f64::NAN, |extremes| extremes.norm(centred))),
        }
    }

    fn solver_products(&self) -> usize {
        self.resolvent.as_ref().map_or(0, |resolvent| resolvent.products.get())
    }

    fn save(&self, state: &mut StateWriter) {
        self.resolvent.iter().for_each(|resolvent| resolvent.save(state));
    }

    fn forget_earlier_solves(&self) {
        self.resolvent.iter().for_each(IterativeResolvent::forget);
    }
}
