//! A mixture of Gaussians and atoms on the line. Every prior of one coordinate but Laplace's is one.

use super::scalar::{Component, ScalarAverage, ScalarPrior, TiltedScalar, TiltedSite};
use crate::elementary::{LANES, exp, exp_lanes, lanes, ln};
use crate::numeric::normal::LN_SQRT_TAU;
use crate::numeric::panels::{NODES, Panel, narrowing};
use crate::simd::{keep_iterations_apart, vectorise};
use std::sync::Arc;

/// A component counts in an average up to so many of its standard deviations from its mean.
const REACH: f64 = 9.0;
/// A panel spans so many of them. Two components that are still confused trade places within about that distance.
const PANEL_WIDTH: f64 = 0.6;
/// Those whose sums a denoiser keeps in the first-level cache.
const SITES: usize = 64;

/// The weights are positive, and have the sum 1.
#[derive(Clone, Debug)]
pub struct ScalarMixture(pub Vec<Component>);

impl ScalarPrior for ScalarMixture {
    fn mean_square(&self) -> f64 {
        self.0.iter().map(|part| part.weight * (part.mean.powi(2) + part.variance)).sum()
    }

    fn tilt(&self, precision: f64) -> Box<dyn TiltedScalar> {
        Box::new(TiltedComponents(self.0.iter().map(|part| TiltedComponent::new(part, precision)).collect()))
    }

    /// Integrates over r = X + noise/√Γ. What is known within a component is closed, so only the confusion between
    /// components takes quadrature. The panels pass over the gaps, so the work does not grow with Γ.
    fn channel_average(&self, precision: f64, variant: usize) -> ScalarAverage {
        let largest = self.0.iter().map(|part| part.mean.abs()).fold(0.0, f64::max);
        // Rounding would blur less noise than this.
        let noise = precision.recip().clamp((1e-11 * largest).powi(2).max(1e-200), 1e40 * self.mean_square());
        let mut waiting: Vec<_> = self.0.iter().map(|part| NoisyComponent::new(part, noise)).collect();
        waiting.sort_by(|a, b| b.start().total_cmp(&a.start()));
        let (mut average, mut present, mut place) = (ScalarAverage::default(), Vec::new(), f64::NEG_INFINITY);
        while let Some(first) = present.first().or(waiting.last()) {
            place = place.max(NoisyComponent::start(first));
            let width = |parts: &[NoisyComponent]| {
                PANEL_WIDTH * narrowing(variant) * parts.iter().map(|part| part.deviation).fold(f64::MAX, f64::min)
            };
            let mut end = place + width(&present);
            while let Some(&next) = waiting.last().filter(|next| next.start() < end) {
                // A narrower component begins with a panel of its own.
                end = end.min((place + width(&[next])).max(next.start()));
                present.extend(waiting.pop_if(|next| next.start() < end));
            }
            add_panel(&mut average, &present, Panel::new(place, end));
            present.retain(|part| part.mean + REACH * part.deviation > end);
            place = end;
        }
        for part in &self.0 {
            average.mmse += part.weight * part.variance / (1.0 + precision * part.variance);
            average.information += part.weight * (0.5 * (precision * part.variance).ln_1p() - part.weight.ln());
        }
        average
    }

    fn scaled(&self, factor: f64) -> Arc<dyn ScalarPrior> {
        let scale = |part: &Component| Component {
            mean: factor * part.mean,
            variance: factor * factor * part.variance,
            ..*part
        };
        Arc::new(Self(self.0.iter().map(scale).collect()))
    }

    fn components(&self) -> &[Component] {
        &self.0
    }
}

/// The law of r within one component.
#[derive(Clone, Copy)]
struct NoisyComponent {
    /// The logarithm of its weight times its density at the mean.
    ln_peak: f64,
    mean: f64,
    deviation: f64,
    /// The slope of E[X | r].
    gain: f64,
}

impl NoisyComponent {
    fn new(&Component { weight, mean, variance }: &Component, noise: f64) -> Self {
        let deviation = (variance + noise).sqrt();
        Self { ln_peak: (weight / deviation).ln() - LN_SQRT_TAU, mean, deviation, gain: variance / (variance + noise) }
    }

    fn start(&self) -> f64 {
        self.mean - REACH * self.deviation
    }
}

/// Adds E η², the variance between the components, and minus their entropy given r.
fn add_panel(average: &mut ScalarAverage, present: &[NoisyComponent], panel: Panel) {
    let estimate = |part: &NoisyComponent, r: f64| part.mean + part.gain * (r - part.mean);
    // Moments are taken about one component's estimate, so that a single one has no variance at all.
    let origins = panel.nodes.map(|r| estimate(&present[0], r));
    let [mut mass, mut first, mut second, mut logarithms] = [[0.0; NODES]; 4];
    vectorise!(for part in present {
        for (k, &r) in panel.nodes.iter().enumerate() {
            let ln_density = part.ln_peak - 0.5 * ((r - part.mean) / part.deviation).powi(2);
            let (density, offset) = (exp(ln_density), estimate(part, r) - origins[k]);
            mass[k] += density;
            first[k] += density * offset;
            second[k] += density * offset * offset;
            logarithms[k] += density * ln_density;
        }
    });
    for (k, weight) in panel.weights.into_iter().enumerate().filter(|&(k, _)| mass[k] > 0.0) {
        let shift = first[k] / mass[k];
        average.overlap += weight * mass[k] * (origins[k] + shift).powi(2);
        average.mmse += weight * (second[k] - shift * first[k]).max(0.0) * f64::from(present.len() > 1);
        average.information += weight * (logarithms[k] - mass[k] * mass[k].ln());
    }
}

/// Its ln ζ is constant + centre·B + ½·variance·B², and its mean is centre + variance·B.
struct TiltedComponent {
    constant: f64,
    centre: f64,
    variance: f64,
    is_zero: bool,
}

impl TiltedComponent {
    fn new(part: &Component, precision: f64) -> Self {
        let growth = 1.0 + precision.max(0.0) * part.variance;
        let centre = part.mean / growth;
        let constant = part.weight.ln() - 0.5 * (growth.ln() + precision * part.mean * centre);
        Self { constant, centre, variance: part.variance / growth, is_zero: part.is_zero() }
    }

    #[inline(always)]
    fn ln_mass(&self, field: f64) -> f64 {
        self.constant + field * (self.centre + 0.5 * self.variance * field)
    }

    #[inline(always)]
    fn mean(&self, field: f64) -> f64 {
        self.centre + self.variance * field
    }
}

struct TiltedComponents(Vec<TiltedComponent>);

/// Sums over the components at `COUNT` fields, relative to the likeliest component at each.
struct ComponentSums<const COUNT: usize> {
    ln_top: [f64; COUNT],
    top_mean: [f64; COUNT],
    mass: [f64; COUNT],
    /// Of the mean less `top_mean`, and of its square plus the variance.
    first: [f64; COUNT],
    second: [f64; COUNT],
}

impl<const COUNT: usize> ComponentSums<COUNT> {
    #[inline(always)]
    fn new(parts: &[TiltedComponent], fields: &[f64; COUNT]) -> Self {
        let (mut ln_top, [mut top_mean, mut mass, mut first, mut second]) = ([f64::MIN; COUNT], [[0.0; COUNT]; 4]);
        for part in parts {
            for k in 0..COUNT {
                let ln_mass = part.ln_mass(fields[k]);
                top_mean[k] = if ln_mass > ln_top[k] { part.mean(fields[k]) } else { top_mean[k] };
                ln_top[k] = if ln_mass > ln_top[k] { ln_mass } else { ln_top[k] };
            }
        }
        for part in parts {
            for k in 0..COUNT {
                let (share, offset) = (exp(part.ln_mass(fields[k]) - ln_top[k]), part.mean(fields[k]) - top_mean[k]);
                mass[k] += share;
                first[k] += share * offset;
                second[k] += share * (offset * offset + part.variance);
            }
        }
        Self { ln_top, top_mean, mass, first, second }
    }

    #[inline(always)]
    fn mean_and_variance(&self, k: usize) -> (f64, f64) {
        let inverse = self.mass[k].recip();
        let shift = self.first[k] * inverse;
        (self.top_mean[k] + shift, self.second[k] * inverse - shift * shift)
    }
}

/// At most [`SITES`] fields, with zeros behind them.
#[inline(always)]
fn padded(fields: &[f64]) -> [f64; SITES] {
    let mut padded = [0.0; SITES];
    padded[..fields.len()].copy_from_slice(fields);
    padded
}

/// The denoiser of two components, which takes one exponential a site.
fn denoise_pair([a, b]: &[TiltedComponent; 2], fields: &[[f64; LANES]], means: &mut [[f64; LANES]]) -> f64 {
    let mut variances = [0.0; LANES];
    vectorise!(for (fields, means) in fields.iter().zip(means) {
        keep_iterations_apart();
        let lead: [f64; LANES] = lanes(|k| b.ln_mass(fields[k]) - a.ln_mass(fields[k]));
        let odds = exp_lanes::<LANES>(lanes(|k| -lead[k].abs()));
        let likelier: [f64; LANES] = lanes(|k| (1.0 + odds[k]).recip());
        let share_a: [f64; LANES] = lanes(|k| if lead[k] > 0.0 { odds[k] } else { 1.0 } * likelier[k]);
        let share_b: [f64; LANES] = lanes(|k| if lead[k] > 0.0 { 1.0 } else { odds[k] } * likelier[k]);
        *means = lanes(|k| share_a[k] * a.mean(fields[k]) + share_b[k] * b.mean(fields[k]));
        variances = lanes(|k| {
            let between = share_b[k] * (b.mean(fields[k]) - a.mean(fields[k])).powi(2);
            variances[k] + share_a[k] * (a.variance + between) + share_b[k] * b.variance
        });
    });
    variances.iter().sum()
}

impl TiltedScalar for TiltedComponents {
    fn site(&self, field: f64) -> TiltedSite {
        let sums = ComponentSums::new(&self.0, &[field]);
        let ((mean, variance), ln_mass) = (sums.mean_and_variance(0), sums.ln_top[0] + sums.mass[0].ln());
        let zero = self.0.iter().find(|part| part.is_zero);
        TiltedSite { ln_mass, mean, variance, inclusion: zero.map_or(1.0, |zero| -(zero.constant - ln_mass).exp_m1()) }
    }

    fn denoise(&self, fields: &[f64], means: &mut [f64]) -> f64 {
        if let (Ok(pair), (fields, [])) = (self.0[..].try_into(), fields.as_chunks()) {
            return denoise_pair(pair, fields, means.as_chunks_mut().0);
        }
        let mut variances = [0.0; SITES];
        vectorise!(for (fields, means) in fields.chunks(SITES).zip(means.chunks_mut(SITES)) {
            let sums = ComponentSums::new(&self.0, &padded(fields));
            for (k, (mean, total)) in means.iter_mut().zip(&mut variances).enumerate() {
                let (own_mean, variance) = sums.mean_and_variance(k);
                (*mean, *total) = (own_mean, *total + variance);
            }
        });
        variances.iter().sum()
    }

    fn total_ln_mass(&self, fields: &[f64]) -> f64 {
        let mut totals = [0.0; SITES];
        vectorise!(for fields in fields.chunks(SITES) {
            let sums = ComponentSums::new(&self.0, &padded(fields));
            (0..fields.len()).for_each(|k| totals[k] += sums.ln_top[k] + ln(sums.mass[k]));
        });
        totals.iter().sum()
    }

    fn add_shares(&self, fields: &[f64], totals: &mut [f64]) {
        vectorise!(for fields in fields.chunks(SITES) {
            let sums = ComponentSums::new(&self.0, &padded(fields));
            for (part, total) in self.0.iter().zip(&mut *totals) {
                let share = |(k, &field): (usize, &f64)| exp(part.ln_mass(field) - sums.ln_top[k]) / sums.mass[k];
                *total += fields.iter().enumerate().map(share).sum::<f64>();
            }
        });
    }
}
