//! The replica-symmetric fixed point q*, and what follows from it (Dudeja, Lu and Sen, arXiv:2204.04281).
//! With s = β(1 − q) and a standard normal Z,
//!
//! ```text
//! q = E tanh²(θh + σZ),    σ² = β² q R′(s),    λ* = G⁻¹(s)
//! ```

use crate::ensemble::{RTransform, SpectralLaw};
use crate::error::{Error, Result, require};
use crate::numeric::quadrature::Rule;
use crate::numeric::roots::root_between;
use crate::numeric::threshold::Scan;
use std::f64::consts::LN_2;

/// Beyond this σ*, the quadrature needs too many nodes.
const LARGEST_SIGMA: f64 = 100.0;
/// q and 1 − q are sought down to e to the minus this.
const DEEPEST: f64 = 300.0;
/// Smaller fields count as none.
const LEAST_FIELD: f64 = 1e-50;

/// A rule for N(0, σ²) that resolves tanh, whose poles are π/2 off the axis, to about 1e-13.
pub fn gaussian_rule(sigma: f64) -> Rule {
    let unit = Rule::normal((0.25 / sigma).clamp(0.25 / LARGEST_SIGMA, 0.5), 10.0);
    unit.iter().map(|(x, weight)| (sigma * x, weight)).collect()
}

/// The mean of f(|θh| + z) over the sites and over a rule for z.
fn average(field_law: &Rule, noise: &Rule, f: impl Fn(f64) -> f64) -> f64 {
    field_law.sum(|field| noise.sum(|z| f(field + z)))
}

fn sech_squared(x: f64) -> f64 {
    x.cosh().powi(-2)
}

#[derive(Clone, Debug)]
pub struct TapTheory {
    pub beta: f64,
    /// The distribution of |θh|.
    pub field_law: Rule,
    pub q: f64,
    /// With all its digits, even where q is close to 1.
    pub one_minus_q: f64,
    /// The smaller solutions for q, if there are any.
    pub other_roots: Vec<f64>,
    /// σ*², the variance of the cavity field.
    pub sigma2: f64,
    /// λ*, the point of the resolvent.
    pub lambda: f64,
    /// βR(s), the coefficient of the Onsager term.
    pub reaction: f64,
    pub sigma_psi2: f64,
    /// The factor by which the steps shrink in the end; 1 on the de Almeida-Thouless line.
    pub rate: f64,
    /// The mean of sign(θh)·m.
    pub magnetization: f64,
    /// ln Z/N.
    pub pressure: f64,
}

impl TapTheory {
    /// Takes the largest q that solves q = E tanh²(θh + σ(q)Z) with s = β(1 − q) below G(edge).
    pub fn new(law: &SpectralLaw, beta: f64, field_law: Rule) -> Result<Self> {
        let mut roots = overlap_roots(law, beta, &field_law).into_iter().map(split_logit);
        let (q, one_minus_q) = roots.next().ok_or_else(|| {
            Error::input(format!(
                "at β = {beta} and this θ, no overlap q* has β(1 − q*) between 0 and G(edge) = {}, \
                 so there is no λ* above the spectrum; lower β or change θ",
                law.stieltjes_at_edge()
            ))
        })?;
        let s = beta * one_minus_q;
        let RTransform { r, slope } = law.r_transform(s);
        let sigma2 = beta * beta * q * slope;
        let sigma_psi2 = s.powi(4) * slope / (1.0 - s * s * slope);
        require!(s > 1e-30, "β(1 − q*) = {s:.1e} is too small to compute with: the spins are free or frozen");
        require!(
            sigma2.sqrt() <= LARGEST_SIGMA,
            "σ* = {:.3e} is over {LARGEST_SIGMA}; lower β, or --normalize the matrix",
            sigma2.sqrt()
        );
        let noise = gaussian_rule(sigma2.sqrt());
        let mean = |f: &dyn Fn(f64) -> f64| average(&field_law, &noise, f);
        let ln_2cosh = mean(&|x| x.abs() + (-2.0 * x.abs()).exp().ln_1p()).max(LN_2);
        Ok(Self {
            beta,
            q,
            one_minus_q,
            other_roots: roots.map(|(q, _)| q).collect(),
            sigma2,
            lambda: r + 1.0 / s,
            reaction: beta * r,
            sigma_psi2,
            rate: sigma_psi2 * mean(&|x| ((sech_squared(x) / one_minus_q - 1.0) / s).powi(2)),
            magnetization: mean(&f64::tanh),
            pressure: ln_2cosh + (beta * q * r - sigma2 * one_minus_q + law.r_integral(s)) / 2.0,
            field_law,
        })
    }

    /// s = β(1 − q) = G(λ*).
    pub fn s(&self) -> f64 {
        self.beta * self.one_minus_q
    }
}

/// The de Almeida-Thouless line: the lowest β at which the rate reaches 1, if that is between 0.05 and 50 over the law's width.
pub fn at_line_beta(law: &SpectralLaw, field_law: &Rule) -> Option<f64> {
    let width = law.variance().sqrt();
    let excess = |ln_beta: f64| {
        TapTheory::new(law, ln_beta.exp(), field_law.clone()).map_or(f64::NAN, |theory| theory.rate - 1.0)
    };
    let scan = Scan { from: (0.05 / width).ln(), to: (50.0 / width).ln(), cells: 41 };
    scan.first_rising_zero(excess).map(f64::exp)
}

/// (q, 1 − q) from u = ln((1 − q)/q), which keeps the digits of both.
fn split_logit(u: f64) -> (f64, f64) {
    (1.0 / (1.0 + u.exp()), 1.0 / (1.0 + (-u).exp()))
}

/// The solutions as values of u, in rising order.
fn overlap_roots(law: &SpectralLaw, beta: f64, field_law: &Rule) -> Vec<f64> {
    const CELLS: usize = 64;
    let gap = |u: f64| {
        let (q, one_minus_q) = split_logit(u);
        let noise = gaussian_rule(beta * (q * law.r_transform(beta * one_minus_q).slope).sqrt());
        (average(field_law, &noise, sech_squared) / average(field_law, &noise, |x| x.tanh().powi(2))).ln() - u
    };
    let widest = (law.stieltjes_at_edge() / beta).min(1.0);
    let logit = |one_minus_q: f64| (one_minus_q / (1.0 - one_minus_q)).ln().clamp(-DEEPEST, DEEPEST);
    let mut grid: Vec<f64> = (0..=CELLS).map(|k| logit(widest * k as f64 / CELLS as f64)).collect();
    let fieldless = field_law.nodes.iter().all(|field| field.abs() < LEAST_FIELD);
    if fieldless && widest == 1.0 {
        // Without a field the gap levels off as q → 0, and q = 0 is itself a solution.
        grid[CELLS] = 20.0;
    }
    let gaps: Vec<f64> = grid.iter().map(|&u| gap(u)).collect();
    let changes = (0..CELLS).filter(|&k| (gaps[k] > 0.0) != (gaps[k + 1] > 0.0));
    let roots = changes.filter_map(|k| root_between(gap, grid[k], grid[k + 1]));
    roots.chain((fieldless && beta < law.stieltjes_at_edge()).then_some(f64::INFINITY)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ising::field::Field;

    fn uniform(theta: f64) -> Rule {
        Field::Uniform.magnitude_law(theta)
    }

    #[test]
    fn the_instability_is_the_de_almeida_thouless_line() {
        assert!((at_line_beta(&SpectralLaw::plus_minus_one(), &uniform(2.0)).unwrap() - 6.70044).abs() < 1e-5);
        // For the semicircle the line is β²·E sech⁴ = 1.
        let beta = at_line_beta(&SpectralLaw::Semicircle, &uniform(0.5)).unwrap();
        let theory = TapTheory::new(&SpectralLaw::Semicircle, beta, uniform(0.5)).unwrap();
        let fourth = average(&theory.field_law, &gaussian_rule(theory.sigma2.sqrt()), |x| sech_squared(x).powi(2));
        assert!((beta * beta * fourth - 1.0).abs() < 1e-11);
    }

    #[test]
    fn without_a_field_the_hot_phase_has_no_overlap() {
        let theory = TapTheory::new(&SpectralLaw::Semicircle, 0.6, uniform(0.0)).unwrap();
        assert_eq!((theory.q, theory.sigma2, theory.other_roots.len()), (0.0, 0.0, 0));
        assert!((theory.pressure - LN_2 - 0.09).abs() < 1e-14);
        assert!(TapTheory::new(&SpectralLaw::Semicircle, 1.5, uniform(0.0)).unwrap().q > 0.3);
    }

    #[test]
    fn the_pressure_has_the_magnetization_as_its_slope() {
        let uneven = SpectralLaw::listed(vec![-1.0, 0.2, 3.0]);
        for law in [SpectralLaw::plus_minus_one(), SpectralLaw::MarchenkoPastur { a: 1.5 }, uneven] {
            let at = |theta: f64| TapTheory::new(&law, 0.5, uniform(theta)).unwrap();
            assert!(((at(0.70001).pressure - at(0.69999).pressure) / 2e-5 - at(0.7).magnetization).abs() < 1e-9);
        }
    }
}
