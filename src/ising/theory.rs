//! The replica-symmetric fixed point q*, and what follows from it (Dudeja, Lu and Sen, arXiv:2204.04281).
//! With s = β(1 − q) and a standard normal Z,
//!
//! ```text
//! q = E tanh²(θh + σZ),    σ² = β² q R′(s),    λ* = G⁻¹(s)
//! ```

use super::cavity_field::{CavityField, LARGEST_SIGMA, saturation, sech_squared, symmetrised_tanh};
use super::overlap_equation::{Overlap, OverlapEquation};
use crate::ensemble::{RTransform, ResolventPoint};
use crate::error::{Error, Result, require};
use crate::numeric::quadrature::Rule;
use crate::parallel::CheckStop;
use std::f64::consts::LN_2;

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
    /// 1 − s²R′(s), which is 0 at the critical point.
    pub margin: f64,
    /// Infinite at the critical point.
    pub sigma_psi2: f64,
    /// The factor by which the steps shrink in the end; 1 on the de Almeida-Thouless line.
    pub rate: f64,
    /// The mean of sign(θh)·m.
    pub magnetization: f64,
    /// ln Z/N.
    pub pressure: f64,
}

impl TapTheory {
    /// At the largest solution of the equation.
    pub fn new(equation: OverlapEquation, check_stop: CheckStop) -> Result<Self> {
        let beta = equation.beta;
        let frozen = || {
            Error::input(format!(
                "at β = {beta:?} and this θ the spins are frozen: 1 − q* is too small to compute with"
            ))
        };
        let theory = Self::of_any_size(equation, check_stop)?.ok_or_else(frozen)?;
        if theory.s() <= 1e-30 {
            let free = || Error::input(format!("β = {beta:e} is too small to compute with: the spins are free"));
            return Err(if theory.one_minus_q < beta { frozen() } else { free() });
        }
        let (sigma, width) = (theory.sigma2.sqrt(), equation.law.variance().sqrt());
        let scale =
            if width > 2.0 { format!(", or scale down J, whose eigenvalues spread by {width:.3e}") } else { "".into() };
        require!(sigma <= LARGEST_SIGMA, "σ* = {sigma:.3e} is over {LARGEST_SIGMA}; lower β{scale}");
        Ok(theory)
    }

    /// As [`Self::new`], but its averages mean nothing if σ* is too large. It is `None` for frozen spins.
    pub(super) fn of_any_size(equation: OverlapEquation, check_stop: CheckStop) -> Result<Option<Self>> {
        let OverlapEquation { law, beta, field_law } = equation;
        let solutions = equation.solutions(check_stop)?;
        let Some((&Overlap { q, one_minus_q }, others)) = solutions.split_first() else { return Ok(None) };
        let s = beta * one_minus_q;
        let RTransform { r, slope } = law.r_transform(s);
        let sigma2 = beta * beta * q * slope;
        let cavity = CavityField::new(field_law, sigma2.sqrt());
        let mut margin = if q == 0.0 && equation.is_critical() { 0.0 } else { 1.0 - s * s * slope };
        if q > 0.0 && margin < 1e-3 {
            // At a solution, q·margin is the mean square of the part of tanh x that is not linear in Z.
            margin = cavity.mean_of_parts(|field, z| (field + q * z - saturation(field + z)).powi(2)) / q;
        }
        let fluctuation = |x: f64| if q < 0.5 { q - x.tanh().powi(2) } else { sech_squared(x) - one_minus_q };
        // σ_ψ²·E g′². At the critical point it is 0/0, and takes its limit along the de Almeida-Thouless line.
        let rate =
            if margin == 0.0 { 1.0 } else { beta * beta * slope * cavity.mean(|x| fluctuation(x).powi(2)) / margin };
        let ln_2cosh = cavity.mean(|x| x.abs() + (-2.0 * x.abs()).exp().ln_1p()).max(LN_2);
        Ok(Some(Self {
            beta,
            field_law: field_law.clone(),
            q,
            one_minus_q,
            other_roots: others.iter().map(|other| other.q).collect(),
            sigma2,
            lambda: (r + 1.0 / s).max(law.edge()),
            reaction: beta * r,
            margin,
            sigma_psi2: s.powi(4) * slope / margin,
            rate,
            magnetization: cavity.mean_of_parts(symmetrised_tanh),
            pressure: ln_2cosh + (beta * q * r - sigma2 * one_minus_q + law.r_integral(s)) / 2.0,
        }))
    }

    /// s = β(1 − q) = G(λ*).
    pub fn s(&self) -> f64 {
        self.beta * self.one_minus_q
    }

    pub fn resolvent_point(&self) -> ResolventPoint {
        ResolventPoint { lambda: self.lambda, s: self.s(), margin: self.margin }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ensemble::SpectralLaw;
    use crate::ising::field::Field;

    fn theory(law: &SpectralLaw, beta: f64, theta: f64) -> TapTheory {
        let field_law = &Field::Uniform.magnitude_law(theta);
        TapTheory::new(OverlapEquation { law, beta, field_law }, &|| Ok(())).unwrap()
    }

    #[track_caller]
    fn assert_ratio(got: f64, want: f64, tolerance: f64) {
        assert!((got / want - 1.0).abs() <= tolerance, "{got:e} against {want:e}");
    }

    #[test]
    fn without_a_field_the_hot_phase_has_no_overlap_up_to_the_critical_point() {
        for beta in [0.6, 1.0 - 1e-12, 1.0] {
            let hot = theory(&SpectralLaw::Semicircle, beta, 0.0);
            assert_eq!((hot.q, hot.sigma2, hot.magnetization, hot.other_roots.len()), (0.0, 0.0, 0.0, 0));
            assert_eq!((hot.rate, hot.sigma_psi2.is_infinite()), (f64::from(beta == 1.0), beta == 1.0));
            assert!((hot.pressure - LN_2 - beta * beta / 4.0).abs() < 1e-14);
        }
    }

    /// With τ = β − 1, the equation for the semicircle expands to 2q² = 2τq + θ². The margin is then
    /// θ²/q + 2q²/3, and the rate 2q² over that. The next order is smaller by a few times q.
    #[test]
    fn the_critical_region_follows_its_expansion() {
        for tau in [-40, -20, -12].into_iter().flat_map(|power| [-1.0, 0.0, 1.0].map(|sign| sign * 2f64.powi(power))) {
            for theta in [0.0, 1e-40, 1e-18, 1e-9, 1e-5].into_iter().filter(|&theta| theta > 0.0 || tau > 0.0) {
                let root = (tau * tau + 2.0 * theta * theta).sqrt();
                let q = if tau > 0.0 { (tau + root) / 2.0 } else { theta * theta / (root - tau) };
                let margin = theta * theta / q + 2.0 * q * q / 3.0;
                let got = theory(&SpectralLaw::Semicircle, 1.0 + tau, theta);
                let tolerance = 20.0 * (q + tau.abs()) + 1e-9;
                assert_ratio(got.q, q, tolerance);
                assert_ratio(got.sigma_psi2, 1.0 / margin, tolerance);
                assert_ratio(got.rate, 2.0 * q * q / margin, tolerance);
                assert!((got.magnetization - theta).abs() <= tolerance * theta && got.other_roots.is_empty());
            }
        }
    }

    #[test]
    fn the_critical_point_of_the_marchenko_pastur_law_has_a_solution_on_each_side() {
        for law in [1e-4, 0.3, 1.0, 2.0, 70.0].map(SpectralLaw::marchenko_pastur) {
            let [below, at, above] =
                [-1e-9, 0.0, 1e-9].map(|tau| theory(&law, law.stieltjes_at_edge() * (1.0 + tau), 0.0));
            assert_eq!([below.q, below.rate, at.q, at.rate], [0.0, 0.0, 0.0, 1.0], "{law:?}");
            // s stays at G(edge) to first order, so q = τ.
            assert_ratio(above.q, 1e-9, 1e-5);
            assert_ratio(above.rate, 3.0, 1e-5);
        }
    }

    #[test]
    fn the_pressure_has_the_magnetization_as_its_slope() {
        let uneven = SpectralLaw::listed(vec![-1.0, 0.2, 3.0]);
        for law in [SpectralLaw::plus_minus_one(), SpectralLaw::MarchenkoPastur { a: 1.5 }, uneven] {
            let at = |theta: f64| theory(&law, 0.5, theta);
            assert!(((at(0.70001).pressure - at(0.69999).pressure) / 2e-5 - at(0.7).magnetization).abs() < 1e-9);
        }
    }
}
