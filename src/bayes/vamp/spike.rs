//! The matrix step of a spiked matrix Y, and its PCA.
//!
//! With t = τ/Ω, the outlier's unit eigenvector u, its squared overlap w with X, and the D of [`crate::model::noise`],
//!
//! ```text
//! e = (√(nwΩ)·u − D(Y)(r − (u·r)u))/Ω,   h = E D/Ω,   f = 1 − t·E D
//! ```
//!
//! A prior of mean 0 starts with r = 0, so its first step denoises u.

use super::iteration::{Answer, Guess, MatrixStep};
use super::site_data::SiteData;
use crate::model::noise::{Modes, Polynomials};
use crate::model::prior::ScalarPrior;
use crate::operator::lanczos::{Eigenpair, Extremes, top_eigenpair};
use crate::operator::vector::{add_scaled, dot, update, update_all};
use crate::operator::{Buffer, Outcome, Rotation, Sites, SymmetricOperator};

/// The most Lanczos steps for an outlier, and for the edge of the bulk, which is only reported.
const OUTLIER_STEPS: usize = 4096;
const EDGE_STEPS: usize = 200;

/// Y = FᵀAF.
#[derive(Clone, Copy)]
pub struct SpikedMatrix<'a, 'sites> {
    /// A.
    pub operator: &'a dyn SymmetricOperator,
    /// F; `None` stands for I. In J's own basis A is a diagonal and a spike, so a step takes two transforms at any degree.
    pub basis: Option<&'a Rotation<'sites>>,
}

/// J + √snr·XXᵀ/n.
pub struct WithSpike<'a> {
    pub noise: &'a dyn SymmetricOperator,
    /// X, in the basis of `noise`.
    pub signal: &'a [f64],
    pub snr: f64,
}

impl SymmetricOperator for WithSpike<'_> {
    fn sites(&self) -> Sites<'_> {
        self.noise.sites()
    }

    fn apply_in_place(&self, x: &mut [f64]) -> Outcome<()> {
        let weight = self.snr.sqrt() * self.sites().dot(self.signal, x) / self.sites().n() as f64;
        self.noise.apply_in_place(x)?;
        update_all(x, self.signal, move |product, signal| product + weight * signal);
        Ok(())
    }
}

impl SpikedMatrix<'_, '_> {
    /// Its vector is in the basis of A. Collective.
    pub fn top_eigenpair(self, has_outlier: bool) -> Outcome<Eigenpair> {
        top_eigenpair(self.operator, if has_outlier { OUTLIER_STEPS } else { EDGE_STEPS })
    }

    /// This rank's share of a row of Y. Collective.
    pub fn row(self, row: usize) -> Outcome<Buffer> {
        let mut x = self.operator.sites().unit(row);
        self.basis.iter().try_for_each(|basis| basis.rotate(&mut x))?;
        self.operator.apply_in_place(&mut x)?;
        self.on_sites(&x)
    }

    /// Fᵀx. Collective.
    pub fn on_sites(self, x: &[f64]) -> Outcome<Buffer> {
        let mut x = Buffer::copy_of(x);
        self.basis.iter().try_for_each(|basis| basis.rotate_back(&mut x))?;
        Ok(x)
    }
}

/// The answer of the matrix to a guess of the relative error t.
pub fn answer(modes: &Modes, t: f64, moment: f64) -> Answer {
    Answer { h: modes.mean_denoiser(t) / moment, f: modes.remaining_share(t) }
}

pub struct SpikeStep<'a, 'sites> {
    matrix: SpikedMatrix<'a, 'sites>,
    polynomials: Polynomials,
    /// u in the basis of A, or 0 without an outlier.
    outlier: Buffer,
    /// Ω.
    moment: f64,
}

impl<'a, 'sites> SpikeStep<'a, 'sites> {
    /// `top` is the top eigenvector of A, which gets the sign that the prior and the side channel like better. Collective.
    pub fn new(
        matrix: SpikedMatrix<'a, 'sites>,
        polynomials: Polynomials,
        top: &[f64],
        prior: &dyn ScalarPrior,
        data: &SiteData,
    ) -> Outcome<Self> {
        let (overlap, moment, on_sites) = (polynomials.modes.overlap, prior.mean_square(), matrix.on_sites(top)?);
        let first = answer(&polynomials.modes, 1.0, moment);
        let size = first.gain(moment) * (data.sites.n() as f64 * overlap / moment).sqrt();
        let is_turned = data.prefers_the_opposite(prior, first.precision(moment), size, &on_sites);
        let factor = f64::from(overlap > 0.0) * if is_turned { -1.0 } else { 1.0 };
        Ok(Self { matrix, polynomials, outlier: data.sites.vector(|site| factor * top[site]), moment })
    }

    /// x ← x − (u·x)u, for a given u·x.
    fn deflate(&self, x: &mut [f64], along: f64) {
        update_all(x, &self.outlier, move |x, u| x - along * u);
    }

    /// Σ cⱼTⱼ(A)x on the complement of u, by the three-term recurrence. The outlier lies far outside the interval of the
    /// polynomials, so u is projected out after each product. Collective.
    fn filter(&self, coefficients: &[f64], x: &[f64], sum: &mut [f64]) -> Outcome<()> {
        let (sites, Extremes { lowest, highest }) = (self.matrix.operator.sites(), self.polynomials.support);
        let (mut earlier, mut latest, mut next) = (sites.zeros(), Buffer::copy_of(x), sites.zeros());
        self.deflate(&mut latest, sites.dot(&self.outlier, x));
        update_all(sum, &latest, move |_, x| coefficients[0] * x);
        for (degree, &coefficient) in coefficients.iter().enumerate().skip(1) {
            let (centre, gain) = (lowest.midpoint(highest), (if degree == 1 { 2.0 } else { 4.0 }) / (highest - lowest));
            update_all(&mut next, &latest, |_, x| x);
            self.matrix.operator.apply_in_place(&mut next)?;
            let (before, now, outlier) = (&earlier[..], &latest[..], &self.outlier[..]);
            let along = sites.write_and_sum(&mut next, 1, |first, next, along| {
                let block = first..first + next.len();
                update(next, &now[block.clone()], move |product, x| gain * (product - centre * x));
                add_scaled(next, -1.0, &before[block.clone()]);
                along[0] += dot(next, &outlier[block]);
            });
            self.deflate(&mut next, along[0]);
            update_all(sum, &next, move |sum, term| sum + coefficient * term);
            (earlier, latest, next) = (latest, next, earlier);
        }
        Ok(())
    }
}

impl MatrixStep for SpikeStep<'_, '_> {
    fn leaves_the_length_open(&self) -> bool {
        true
    }

    fn answer(&mut self, guess: Guess, _: f64, e: &mut [f64]) -> Outcome<Answer> {
        let (moment, modes, sites) = (self.moment, &self.polynomials.modes, self.matrix.operator.sites());
        let (t, mut rotated) = (guess.variance / moment, Buffer::copy_of(guess.mean));
        self.matrix.basis.iter().try_for_each(|basis| basis.rotate(&mut rotated))?;
        self.filter(&self.polynomials.at(t).to_vec(), &rotated, e)?;
        let length = (sites.n() as f64 * modes.overlap * moment).sqrt();
        update_all(e, &self.outlier, move |filtered, u| (length * u - filtered) / moment);
        self.matrix.basis.iter().try_for_each(|basis| basis.rotate_back(e))?;
        Ok(answer(modes, t, moment))
    }
}
