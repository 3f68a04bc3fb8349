//! Tests of whether a solution of the TAP equations describes its model.

use super::descent::Iterate;
use super::model::{IsingModel, OnsagerCorrection, Solution};
use crate::operator::{Buffer, Outcome};
use crate::random::Stream;

/// The opposite state matters if it has this share of the solution's weight.
const NOTICEABLE_WEIGHT: f64 = 0.005;
/// Two states whose ln Z differ by less have equal weights.
const TIE: f64 = 0.01;
/// In each of the two halves of the estimate of the Onsager term's spread.
const SPREAD_PROBES: usize = 16;

/// Whether one mode of the spins fluctuates as much as at the critical point of the SK model, or more. The cavity
/// fields, which TAP takes to be Gaussian, then are not.
pub fn is_marginal(curvature: f64, n: usize) -> bool {
    curvature.is_nan() || curvature < (n as f64).powf(-2.0 / 3.0) * (1.0 - 1e-9)
}

/// Whether the spins have ordered by themselves, and −m is a state with a weight that matters. In Landau's theory, an
/// m that the field has made has curvature·‖m‖² ≤ 3θh·m. The weight of −m over that of m is exp(−2θh·m).
pub fn has_opposite_state(curvature: f64, n: usize, &Solution { overlap, along_field, .. }: &Solution) -> bool {
    let is_ordered = curvature * overlap > 3.0 * along_field && n as f64 * overlap > 1.0;
    is_ordered && (-2.0 * n as f64 * along_field).exp() > NOTICEABLE_WEIGHT
}

/// −z, if that has the lower free energy at the solution's V. Where the free energy is convex, it never has. Collective.
pub fn better_opposite(model: IsingModel, Iterate { z, m, onsager, .. }: &Iterate) -> Outcome<Option<Buffer>> {
    let sites = model.sites;
    let pressure = |m: &[f64]| -> Outcome<f64> {
        let mut reactions = Buffer::copy_of(m);
        onsager.multiply(0, &mut reactions);
        let correction =
            OnsagerCorrection { pressure: -sites.dot(m, &reactions) / (2 * sites.n()) as f64, energy: 0.0 };
        Ok(model.assess(m, onsager, |_| correction)?.pressure)
    };
    let opposite = sites.vector(|i| -z[i]);
    let gain = pressure(&model.magnetization(&opposite))? - pressure(m)?;
    Ok((sites.n() as f64 * gain > TIE).then_some(opposite))
}

/// A low estimate of how the true Onsager term varies over the sites, as a standard deviation. To lowest order in β
/// that term is Vᵢ = β²ΣⱼJᵢⱼ²vⱼ, the mean of (βJx)ᵢ² over vectors xⱼ = ±√vⱼ. Collective.
pub fn onsager_spread(model: IsingModel, variances: &[f64], stream: Stream) -> Outcome<f64> {
    let IsingModel { sites, beta, .. } = model;
    let mut halves = [sites.zeros(), sites.zeros()];
    for probe in 0..2 * SPREAD_PROBES {
        let mut x = sites.signs(stream.lane(probe));
        x.iter_mut().zip(variances).for_each(|(x, variance)| *x *= beta * variance.sqrt());
        model.coupling.apply_in_place(&mut x)?;
        halves[probe % 2].iter_mut().zip(x.iter()).for_each(|(mean, x)| *mean += x * x / SPREAD_PROBES as f64);
    }
    // The halves have independent noise, of the variance 2Vᵢ²/probes, so their covariance is the variance of V.
    let (n, [first, second]) = (sites.n() as f64, &halves);
    let squared_mean = sites.mean(first) * sites.mean(second);
    let stderr = 2.0 * squared_mean / (SPREAD_PROBES as f64 * n.sqrt());
    Ok((sites.dot(first, second) / n - squared_mean - 3.0 * stderr).max(0.0).sqrt())
}
