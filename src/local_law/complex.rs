//! One sample's deviations from the local law at a complex z, beside their predictions.

use super::LARGEST_RATIO;
use super::entries::{Expected, Seen};
use super::prediction::Prediction;
use crate::ensemble::equivalent::distance;
use crate::ensemble::{Equivalent, OwnMoments, Spike, SpikeDirection};
use crate::operator::lanczos::Extremes;
use crate::operator::{Failure, Outcome, Sites};
use crate::random::Key;
use num_complex::Complex64;
use serde::{Deserialize, Serialize};
use std::f64::consts::PI;
use std::sync::Arc;

/// Beyond this relative error in Ward's identity, G is too inexact to be measured.
pub const LARGEST_WARD_RESIDUAL: f64 = 1e-3;
/// A deviation has a ratio only if its prediction is so many times the rounding error of m.
const ROUNDING_MARGIN: f64 = 10.0;

/// A value of z = E + iη.
pub struct SpectralPoint {
    pub z: Complex64,
    /// `None` if each sample is its own law.
    pub equivalent: Option<Arc<Equivalent>>,
}

/// What all points of one sample share.
#[derive(Clone, Copy)]
pub struct Observer<'a> {
    pub sites: Sites<'a>,
    pub key: Key,
    pub spike: Option<Spike>,
    /// Those that bound the sample's own law.
    pub extremes: Extremes,
}

/// How much of G has been seen, and how well.
#[derive(Clone, Copy)]
pub struct Coverage {
    /// Of which at least the diagonal entry has been seen.
    pub columns: usize,
    pub has_off_diagonal: bool,
    pub has_exact_trace: bool,
    /// The relative error that arithmetic leaves at the least.
    pub roundoff: f64,
}

impl Coverage {
    pub fn whole(n: usize, roundoff: f64) -> Self {
        Self { columns: n, has_off_diagonal: true, has_exact_trace: true, roundoff }
    }
}

/// Tr G/N and xᵀGx.
#[derive(Clone, Copy)]
pub struct Means {
    pub stieltjes: Complex64,
    pub along_direction: Complex64,
}

/// NaN stands for what has not been seen, or is not predicted.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ComplexDeviations {
    /// The largest entry of G − Π.
    pub entrywise: f64,
    pub diagonal: f64,
    /// |Tr G/N − m|.
    pub averaged: f64,
    /// |xᵀ(G − Π)x|.
    pub isotropic: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ComplexLaw {
    pub prediction: Prediction,
    pub deviations: ComplexDeviations,
    /// Over their predictions.
    pub ratios: ComplexDeviations,
    /// Tr G/N.
    pub stieltjes: Complex64,
    /// 2Nη·max(−Im Gᵢᵢ). It bounds N·uᵢ² for each unit eigenvector u whose eigenvalue is within η of E.
    pub delocalization: f64,
    pub ward_residual: f64,
    /// The density of the normalised entries off the diagonal.
    pub histogram: Vec<f64>,
}

impl ComplexLaw {
    pub fn density(&self) -> f64 {
        -self.stieltjes.im / PI
    }

    /// The entrywise ratio, or the diagonal one if nothing else has been seen.
    pub fn deciding_ratio(&self) -> f64 {
        if self.deviations.entrywise.is_nan() { self.ratios.diagonal } else { self.ratios.entrywise }
    }

    pub fn passed(&self) -> bool {
        self.deciding_ratio() <= LARGEST_RATIO
    }
}

impl Observer<'_> {
    /// That of x, along which the isotropic law is tested. A random x would hide a spike.
    pub fn direction(&self) -> SpikeDirection {
        self.spike.map_or(SpikeDirection::Flat, |spike| spike.direction)
    }

    fn strength(&self) -> f64 {
        self.spike.map_or(0.0, |spike| spike.strength)
    }

    /// It asks for the sample's `own_moments` only if the point has no equivalent.
    pub(super) fn expected(&self, point: &SpectralPoint, own_moments: impl FnOnce() -> OwnMoments) -> Expected {
        let own_law = || Arc::new(Equivalent::uniform(self.sites.n(), own_moments(), distance(point.z, self.extremes)));
        Expected::new(point.z, point.equivalent.clone().unwrap_or_else(own_law), self.strength())
    }

    /// From what all ranks have `seen`. It fails if G breaks Ward's identity.
    pub(super) fn conclude(
        &self,
        point: &SpectralPoint,
        expected: &Expected,
        seen: Seen,
        means: Means,
        coverage: Coverage,
    ) -> Outcome<ComplexLaw> {
        let Complex64 { re: energy, im: eta } = point.z;
        if seen.ward_residual.0 > LARGEST_WARD_RESIDUAL {
            return Err(Failure(format!(
                "the Ward residual at E = {energy}, η = {eta:e} is {:.1e}, above {LARGEST_WARD_RESIDUAL:e}, so G is too inexact",
                seen.ward_residual.0
            )));
        }
        let prediction = Prediction::new(point.z, &expected.equivalent, coverage.columns, self.strength());
        let when = |is_known: bool, value: f64| if is_known { value } else { f64::NAN };
        let has_averaged = coverage.has_exact_trace && point.equivalent.is_some();
        let deviations = ComplexDeviations {
            entrywise: when(coverage.has_off_diagonal, seen.off_diagonal.0.max(seen.diagonal.0)),
            diagonal: seen.diagonal.0,
            averaged: when(has_averaged, (means.stieltjes - prediction.stieltjes).norm()),
            isotropic: (means.along_direction - expected.along_direction()).norm(),
        };
        let rounding = ROUNDING_MARGIN * coverage.roundoff * prediction.stieltjes.norm();
        let ratio = |deviation: f64, predicted: f64| when(predicted > rounding, deviation / predicted);
        Ok(ComplexLaw {
            prediction,
            deviations,
            ratios: ComplexDeviations {
                entrywise: deviations.entrywise / prediction.entrywise,
                diagonal: deviations.diagonal / prediction.entrywise,
                averaged: ratio(deviations.averaged, prediction.averaged),
                isotropic: ratio(deviations.isotropic, prediction.isotropic),
            },
            stieltjes: means.stieltjes,
            delocalization: 2.0 * self.sites.n() as f64 * eta * seen.local_density.0,
            ward_residual: when(coverage.has_off_diagonal, seen.ward_residual.0),
            histogram: seen.histogram.density(),
        })
    }
}
