//! Averages over the total field x = |θh| + σZ of a spin.

use crate::numeric::normal;
use crate::numeric::quadrature::Rule;

/// Beyond this σ, the rule needs too many nodes.
pub const LARGEST_SIGMA: f64 = 100.0;
/// The step in x that resolves tanh, whose poles are π/2 off the axis, to about 1e-13.
const STEP: f64 = 0.25;

/// A rule for N(0, σ²), to be added to a `field`. It reaches as far as the rare values that cancel
/// a strong field, since they make up the means of sech² and sech⁴.
pub fn gaussian_rule(sigma: f64, field: f64) -> Rule {
    let rare = (4.0 * sigma).min(field / sigma);
    let unit = Rule::normal((STEP / sigma).clamp(STEP / LARGEST_SIGMA, 0.5), (rare + 8.0).clamp(10.0, 30.0));
    unit.iter().map(|(x, weight)| (sigma * x, weight)).collect()
}

/// The least of the fields |θh|.
pub fn weakest(field_law: &Rule) -> f64 {
    field_law.nodes[0].max(0.0)
}

pub fn sech_squared(x: f64) -> f64 {
    x.cosh().powi(-2)
}

/// x − tanh x, with all but three of its digits even for small x.
pub fn saturation(x: f64) -> f64 {
    let y = x * x;
    if y > 1e-3 {
        return x - x.tanh();
    }
    x * y * (1.0 / 3.0 - y * (2.0 / 15.0 - y * (17.0 / 315.0 - y * 62.0 / 2835.0)))
}

/// The mean of tanh(h + z) and tanh(h − z), as sinh 2h/(cosh 2h + cosh 2z), which keeps the digits of a weak field h.
pub fn symmetrised_tanh(field: f64, z: f64) -> f64 {
    // Both sides of the fraction are scaled, so that neither overflows.
    let scaled_exp = |x: f64| (2.0 * (x - field.abs().max(z.abs()))).exp();
    let sinh = (scaled_exp(field.abs()) * (-4.0 * field.abs()).exp_m1()).copysign(field);
    sinh / [field, -field, z, -z].map(scaled_exp).iter().sum::<f64>()
}

pub struct CavityField<'a> {
    field_law: &'a Rule,
    noise: Rule,
}

impl<'a> CavityField<'a> {
    /// For σ up to [`LARGEST_SIGMA`].
    pub fn new(field_law: &'a Rule, sigma: f64) -> Self {
        Self { field_law, noise: gaussian_rule(sigma, weakest(field_law)) }
    }

    /// E f(|θh|, σZ).
    pub fn mean_of_parts(&self, f: impl Fn(f64, f64) -> f64) -> f64 {
        self.field_law.sum(|field| self.noise.sum(|z| f(field, z)))
    }

    /// E f(x).
    pub fn mean(&self, f: impl Fn(f64) -> f64) -> f64 {
        self.mean_of_parts(|field, z| f(field + z))
    }
}

/// E sech² x for a large σ, by a rule over the peak of sech² in place of the Gaussian.
pub fn broad_mean_of_sech_squared(field_law: &Rule, sigma: f64) -> f64 {
    let peak: Rule = (-80..=80).map(|k| f64::from(k) * STEP).map(|x| (x, STEP * sech_squared(x))).collect();
    field_law.sum(|field| peak.sum(|x| normal::density((x - field) / sigma))) / sigma
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rules_reach_rare_and_broad_fields() {
        // Far out, sech² x = 4e^(−2x), whose Gaussian mean comes from 2σ standard deviations below.
        let strong = Rule { nodes: vec![120.0], weights: vec![1.0] };
        let exact = 4.0 * (2.0 * 25.0 - 240f64).exp();
        assert!((CavityField::new(&strong, 5.0).mean(sech_squared) / exact - 1.0).abs() < 1e-12);
        let by_gaussian = CavityField::new(&strong, LARGEST_SIGMA).mean(sech_squared);
        assert!((broad_mean_of_sech_squared(&strong, LARGEST_SIGMA) / by_gaussian - 1.0).abs() < 1e-12);
    }
}
