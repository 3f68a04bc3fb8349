//! y = φ(v) + √Δ′·N(0, 1), for a φ that the user has typed.
//!
//! Nothing is known of φ, so each integral halves its panels until φ is close to a polynomial on them, and moves by
//! no more than the noise. Their ends are multiples of powers of two, so a kink at 0 or at 1 costs nothing.

use super::law::{ChannelProperties, Moments};
use super::response::{Information, LnLikelihood, Nodes, REACH, Response, ScaledSums, Survey};
use crate::elementary::exp;
use crate::numeric::formula::Formula;
use crate::numeric::normal::{LN_SQRT_TAU, density};
use crate::numeric::panels::{Feature, NODES, Panel};
use crate::simd::vectorise;
use std::sync::LazyLock;

/// On a panel as wide as the Gaussian, a polynomial may miss φ by this share of √Δ′. The rule has twice its degree.
const SMOOTH: f64 = 1e-6;
/// A panel is halved at most so often.
const DEEPEST: u32 = 30;
/// A term that is smaller than the largest by the exponential of this is left out.
const NEGLIGIBLE: f64 = 30.0;
/// Z is sought within so many standard deviations of ω, however badly y fits.
const FURTHEST: f64 = 200.0;
/// The most panels that φ may need for being smooth on each.
const MOST_PANELS: usize = 2000;
/// The spacing of the sum over y, and its reach, in units of √Δ′.
const SPACING: f64 = 0.3;
const NOISE_REACH: f64 = 6.6;
/// The most nodes of that sum.
const MOST_OUTCOMES: f64 = 1e6;

#[derive(Debug)]
pub struct TypedResponse {
    formula: Formula,
    /// √Δ′.
    noise: f64,
    is_even: bool,
    /// Bounds on φ.
    lowest: f64,
    highest: f64,
}

/// φ on a panel.
struct Sampled {
    panel: Panel,
    values: [f64; NODES],
    lowest: f64,
    highest: f64,
    /// How far the polynomial through the values misses φ at the panel's ends.
    roughness: f64,
}

/// The weights that carry the polynomial through a panel's nodes to its start.
static TO_START: LazyLock<[f64; NODES]> = LazyLock::new(|| {
    let nodes = Panel::new(0.0, 1.0).nodes;
    nodes.map(|own| nodes.iter().filter(|&&other| other != own).map(|other| other / (other - own)).product())
});

/// From a geometric grid on each side of 0. Between two nodes, φ is taken to pass their values by at most their difference.
fn bounds(formula: &Formula) -> (f64, f64) {
    let positive = (-4000..4000).map(|k| (0.005 * f64::from(k)).exp());
    let places: Vec<f64> = positive.clone().rev().map(|x| -x).chain(positive).collect();
    let mut values = vec![0.0; places.len()];
    formula.evaluate(0.0, &places, &mut values);
    let reached = values.windows(2).flat_map(|pair| [2.0 * pair[0] - pair[1], 2.0 * pair[1] - pair[0]]);
    reached.fold((f64::INFINITY, f64::NEG_INFINITY), |(lowest, highest), value| (lowest.min(value), highest.max(value)))
}

impl TypedResponse {
    pub fn new(formula: Formula, output_noise: f64) -> Self {
        let (lowest, highest) = bounds(&formula);
        let mut response = Self { formula, noise: output_noise.sqrt(), is_even: false, lowest, highest };
        let places = (-80..80).map(|k| (0.17 * f64::from(k)).exp());
        response.is_even = places.map(|x| [x, -x].map(|x| response.at(x))).all(|[right, left]| {
            !(right.is_finite() || left.is_finite()) || (right - left).abs() <= 1e-12 * right.abs().min(left.abs())
        });
        response
    }

    fn at(&self, v: f64) -> f64 {
        let mut value = [0.0];
        self.formula.evaluate(0.0, &[v], &mut value);
        value[0]
    }

    fn sample(&self, start: f64, end: f64) -> Sampled {
        let panel = Panel::new(start, end);
        // A jump at an end belongs to neither side.
        let inset = 1e-12 * (end - start) + f64::EPSILON * start.abs().max(end.abs());
        let (mut places, mut all) = ([start + inset; NODES + 2], [0.0; NODES + 2]);
        places[..NODES].copy_from_slice(&panel.nodes);
        places[NODES + 1] = end - inset;
        self.formula.evaluate(0.0, &places, &mut all);
        let values: [f64; NODES] = std::array::from_fn(|k| all[k]);
        let at_start: f64 = TO_START.iter().zip(&values).map(|(weight, value)| weight * value).sum();
        let at_end: f64 = TO_START.iter().zip(values.iter().rev()).map(|(weight, value)| weight * value).sum();
        let (lowest, highest) = (all.into_iter().fold(f64::MAX, f64::min), all.into_iter().fold(f64::MIN, f64::max));
        let rounding = 1e3 * f64::EPSILON * lowest.abs().max(highest.abs());
        let roughness = (at_start - all[NODES]).abs() + (at_end - all[NODES + 1]).abs() - rounding;
        Sampled { panel, values, lowest, highest, roughness }
    }

    /// Covers `start`…`end` with panels of at most this `width`, and halves each one that `is_done` turns down. That
    /// is also told whether the panel is the last of its line.
    fn cover(&self, start: f64, end: f64, width: f64, mut is_done: impl FnMut(&Sampled, bool) -> bool) {
        let width = width.log2().floor().exp2();
        let mut waiting: Vec<_> =
            ((start / width).floor() as i64..(end / width).ceil() as i64).map(|k| (k as f64 * width, 0u32)).collect();
        while let Some((start, depth)) = waiting.pop() {
            let half = width / f64::from(2u32 << depth);
            let sampled = self.sample(start, start + 2.0 * half);
            let is_last = depth == DEEPEST || !sampled.roughness.is_finite();
            if !is_done(&sampled, is_last) && !is_last {
                waiting.extend([(start, depth + 1), (start + half, depth + 1)]);
            }
        }
    }

    /// Whether a polynomial serves for φ, in an integral against a Gaussian of this standard deviation.
    fn is_smooth(&self, sampled: &Sampled, deviation: f64) -> bool {
        sampled.roughness * (sampled.panel.end - sampled.panel.start) <= SMOOTH * self.noise * deviation
    }

    /// Visits the panels on which P(y | v) is resolved, as far as they are `wanted`.
    fn resolve(
        &self,
        [start, end]: [f64; 2],
        deviation: f64,
        wanted: impl Fn(&Sampled) -> bool,
        mut visit: impl FnMut(&Sampled),
    ) {
        self.cover(start, end, 2.0 * deviation, |sampled, is_last| {
            let range = sampled.highest - sampled.lowest;
            if sampled.roughness <= 0.1 * range && !wanted(sampled) {
                return true;
            }
            let is_resolved = is_last || (range <= 2.0 * self.noise && self.is_smooth(sampled, deviation));
            if is_resolved {
                visit(sampled);
            }
            is_resolved
        });
    }

    /// The moments of z = (v − ω)/√V, over |z| < `reach`, of all terms whose logarithm may exceed `least`.
    fn posterior(&self, y: f64, Moments { mean, variance }: Moments, reach: f64, least: f64) -> ScaledSums {
        let (deviation, mut sums) = (variance.sqrt(), ScaledSums::new(f64::MIN));
        let least = std::cell::Cell::new(least);
        let exponent = |v: f64, value: f64| -0.5 * ((v - mean).powi(2) / variance + ((y - value) / self.noise).powi(2));
        let wanted = |&Sampled { panel, lowest, highest, .. }: &Sampled| {
            // φ may pass its sampled values a little.
            let margin = 0.25 * (highest - lowest);
            exponent(mean.max(panel.start).min(panel.end), y.max(lowest - margin).min(highest + margin)) > least.get()
        };
        self.resolve([-reach, reach].map(|side| mean + side * deviation), deviation, wanted, |sampled| {
            for ((v, weight), value) in sampled.panel.points().zip(sampled.values) {
                sums.raise_unit(exponent(v, value));
                sums.add(weight * exp(exponent(v, value) - sums.ln_unit), (v - mean) / deviation);
            }
            least.set(least.get().max(sums.ln_unit - NEGLIGIBLE));
        });
        sums
    }
}

impl Response for TypedResponse {
    fn name(&self) -> &'static str {
        "formula"
    }

    fn properties(&self, plain: ChannelProperties) -> ChannelProperties {
        ChannelProperties { random: true, even: self.is_even, ..plain }
    }

    fn output(&self, v: f64, noise: f64) -> f64 {
        self.at(v) + self.noise * noise
    }

    fn ln_probability(&self, y: f64, v: f64) -> f64 {
        -0.5 * ((y - self.at(v)) / self.noise).powi(2) - self.noise.ln() - LN_SQRT_TAU
    }

    /// It looks first where a y that fits would have its peak, and further only while that peak could be outdone.
    fn smoothed(&self, y: f64, v: Moments) -> LnLikelihood {
        let at_mean = -0.5 * ((y - self.at(v.mean)) / self.noise).powi(2);
        let mut depth = NEGLIGIBLE + 6.0;
        let sums = loop {
            let reach = (2.0 * depth).sqrt().min(FURTHEST);
            let sums = self.posterior(y, v, reach, -depth);
            let needed = NEGLIGIBLE - sums.ln_unit.max(at_mean - NEGLIGIBLE);
            if needed <= depth || !depth.is_finite() || sums.mass.is_nan() {
                break sums;
            }
            depth = (needed + 1.0).min(4.0 * depth);
        };
        let (z, deviation) = (sums.moments(), v.variance.sqrt());
        let value = sums.ln_mass() - (self.noise * deviation).ln() - 2.0 * LN_SQRT_TAU;
        LnLikelihood { value, slope: z.mean / deviation, curvature: (z.variance - 1.0) / v.variance }
    }

    /// Each node in v adds its Gaussian in y to an even grid.
    fn information(&self, v: Moments, nodes: Nodes) -> Information {
        let (deviation, spacing) = (v.variance.sqrt(), SPACING * nodes.narrowing);
        let ends = [-REACH, REACH].map(|side| (v.mean + side * deviation).clamp(-nodes.largest, nodes.largest));
        let mut points = Vec::new();
        self.resolve(
            ends,
            deviation * nodes.narrowing,
            |_| true,
            |sampled| {
                let scaled = sampled.panel.points().map(|(x, weight)| ((x - v.mean) / deviation, weight / deviation));
                points.extend(
                    scaled.zip(sampled.values).map(|((z, weight), y)| (z, weight * density(z), y / self.noise)),
                );
            },
        );
        let lowest = points.iter().map(|&(.., y)| y).fold(f64::MAX, f64::min);
        let (mut masses, mut slopes, width) = (Vec::new(), Vec::new(), (2.0 * NOISE_REACH / spacing) as usize + 1);
        for (z, weight, y) in points {
            let first = ((y - lowest) / spacing).min(2.0 * MOST_OUTCOMES) as usize;
            let start = first as f64 * spacing - NOISE_REACH - (y - lowest);
            [&mut masses, &mut slopes].into_iter().for_each(|sums| sums.resize(sums.len().max(first + width), 0.0));
            let cells = masses[first..first + width].iter_mut().zip(&mut slopes[first..first + width]);
            vectorise!(for (k, (mass, slope)) in cells.enumerate() {
                let term = weight * exp(-0.5 * (start + f64::from(k as i32) * spacing).powi(2) - LN_SQRT_TAU);
                *mass += term;
                *slope += term * z;
            });
        }
        let mut sums = Information::default();
        for (mass, slope) in masses.into_iter().zip(slopes).filter(|(mass, _)| *mass != 0.0) {
            sums.fisher += spacing * slope * slope / (mass * v.variance);
            sums.entropy -= spacing * mass * (mass / self.noise).ln();
        }
        sums
    }

    fn moments(&self, v: Moments) -> Moments {
        let (deviation, origin, mut sums) = (v.variance.sqrt(), self.at(v.mean), ScaledSums::new(0.0));
        self.cover(v.mean - REACH * deviation, v.mean + REACH * deviation, 2.0 * deviation, |sampled, is_last| {
            let is_done = is_last || self.is_smooth(sampled, deviation);
            let points = sampled.panel.points().zip(sampled.values).filter(|(_, value)| is_done && value.is_finite());
            points
                .for_each(|((x, weight), value)| sums.add(weight * density((x - v.mean) / deviation), value - origin));
            is_done
        });
        let Moments { mean, variance } = sums.moments();
        Moments { mean: origin + mean, variance: variance + self.noise.powi(2) }
    }

    fn check_label(&self, y: f64) -> Result<(), String> {
        match (self.lowest - y).max(y - self.highest) / self.noise {
            ..REACH => Ok(()),
            excess => Err(format!(
                "the observation {y} lies {excess:.0} standard deviations of --output-noise beyond the formula's values"
            )),
        }
    }

    /// It tries round numbers, at which a formula is most likely to be singular, from 0 outwards.
    fn check_range(&self, deviation: f64) -> Result<(), String> {
        let step = (deviation / 256.0).log2().floor().exp2();
        let mut places =
            (0..((REACH + 2.0) * deviation / step) as i32).flat_map(|k| [k, -k].map(|k| f64::from(k) * step));
        places.find(|&x| !self.at(x).is_finite()).map_or(Ok(()), |x| {
            Err(format!("the formula is {} at x = {x}, which lies within the range of v", self.at(x)))
        })
    }

    /// The panels also narrow towards a fold of φ, near which y leaves two values of v open.
    fn survey(&self, deviation: f64) -> Result<Survey, String> {
        self.check_range(deviation)?;
        let (mut features, mut variation) = (Vec::new(), 0.0);
        self.cover(-REACH * deviation, REACH * deviation, 2.0 * deviation, |sampled, is_last| {
            let Sampled { panel, values, lowest, highest, roughness } = *sampled;
            let is_monotone = values.is_sorted() || values.is_sorted_by(|a, b| a >= b);
            let is_plain = roughness <= 1e-4 * (highest - lowest) && is_monotone;
            let is_done = is_last || is_plain || highest - lowest < 1e-3 * self.noise || features.len() > MOST_PANELS;
            if is_done {
                features.push(Feature { at: panel.start.midpoint(panel.end), width: panel.end - panel.start });
                variation += (highest - lowest) / self.noise;
            }
            is_done
        });
        if features.len() > MOST_PANELS || variation > SPACING * MOST_OUTCOMES || variation.is_nan() {
            return Err(
                "the formula varies too much over the range of v to be integrated; raise --output-noise or lower --snr"
                    .into(),
            );
        }
        // V must stay small beside the change of v that the noise hides. Below that its derivatives lose their digits.
        let least_variance = 1e-8 / (variation / (2.0 * REACH)).max(1.0).powi(2);
        Ok(Survey { cost: 2e4 * (variation + 2.0 * features.len() as f64), features, least_variance })
    }
}
