//! The replica-symmetric susceptibilities, energy and entropy. With t = tanh(θh + σZ), v = 1 − t² and s = β(1 − q),
//!
//! ```text
//! χ_SG = β²·E v²/(1 − β²R′(s)·E v²)
//! χ    = β·(E v − 2W·(E tv)²/(1 − W·E[3v² − 2v])),    W = dσ²/dq = β²R′(s) − β³qR″(s)
//! ```
//!
//! χ is β times the derivative of E t in a uniform field, which also moves q and so σ². χ_SG diverges on the AT line.

use super::cavity_field::{CavityField, sech_squared, symmetrised_tanh};
use super::field::Field;
use super::theory::TapTheory;
use crate::ensemble::SpectralLaw;

/// The step of the central difference for R″, as a share of s.
const STEP: f64 = 1e-5;

/// The susceptibilities are NaN from the AT line on.
pub struct PredictedObservables {
    pub susceptibility: f64,
    pub spin_glass_susceptibility: f64,
    /// −⟨σᵀJσ⟩/2N.
    pub energy: f64,
    pub entropy: f64,
}

impl PredictedObservables {
    pub fn new(theory: &TapTheory, law: &SpectralLaw, field: &Field, theta: f64) -> Self {
        let TapTheory { beta, q, one_minus_q, sigma2, reaction, margin, rate, pressure, .. } = *theory;
        let (s, sigma) = (theory.s(), sigma2.sqrt());
        let cavity = CavityField::new(&theory.field_law, sigma);
        let squared_variance = cavity.mean(|x| sech_squared(x).powi(2));
        let skew =
            field.mean_of_odd(theta, |sizes| CavityField::new(sizes, sigma).mean(|x| x.tanh() * sech_squared(x)));
        let slope = |s: f64| law.r_transform(s).slope;
        let second_derivative = (slope(s + STEP * s) - slope(s - STEP * s)) / (2.0 * STEP * s);
        let feedback = beta * beta * (slope(s) - beta * q * second_derivative);
        let through_q = 2.0 * feedback * skew * skew / (1.0 - feedback * (3.0 * squared_variance - 2.0 * one_minus_q));
        let if_stable = |value: f64| if rate < 1.0 { value } else { f64::NAN };
        // βmᵀJm/N = E[tz] + Vq, and the fluctuations add V(1 − q).
        let energy = -(sigma2 * one_minus_q + reaction) / (2.0 * beta);
        Self {
            susceptibility: if_stable(beta * (one_minus_q - through_q)),
            // 1 − β²R′·E v² in the form that keeps its digits near the critical point.
            spin_glass_susceptibility: if_stable(beta * beta * squared_variance / (margin * (1.0 - rate))),
            energy,
            entropy: pressure + beta * energy - cavity.mean_of_parts(|field, z| field * symmetrised_tanh(field, z)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ising::overlap_equation::OverlapEquation;
    use crate::operator::vector::assert_near;

    fn predict(law: &SpectralLaw, beta: f64, field: &Field) -> (TapTheory, PredictedObservables) {
        let field_law = &field.magnitude_law(1.0);
        let theory = TapTheory::new(OverlapEquation { law, beta, field_law }, &|| Ok(())).unwrap();
        let observables = PredictedObservables::new(&theory, law, field, 1.0);
        (theory, observables)
    }

    #[test]
    fn they_are_the_derivatives_of_the_free_energy() {
        let (beta, step) = (0.5, 1e-3);
        for law in [SpectralLaw::Semicircle, SpectralLaw::plus_minus_one(), SpectralLaw::MarchenkoPastur { a: 1.5 }] {
            let field = |shift: f64, factor: f64| Field::Given([0.6, 0.9, -0.3].map(|h| factor * h + shift).into());
            let pressure = |beta, shift, factor| predict(&law, beta, &field(shift, factor)).0.pressure;
            let slope = |f: &dyn Fn(f64) -> f64| (f(step) - f(-step)) / (2.0 * step);
            let (at, got) = (pressure(beta, 0.0, 1.0), predict(&law, beta, &field(0.0, 1.0)).1);
            let want = [
                beta * (pressure(beta, step, 1.0) - 2.0 * at + pressure(beta, -step, 1.0)) / (step * step),
                -slope(&|x| pressure(beta + x, 0.0, 1.0)),
                at - slope(&|x| pressure(beta * (1.0 + x), 0.0, 1.0 + x)),
            ];
            // Central differences err by the square of their step.
            assert_near(&[got.susceptibility, got.energy, got.entropy], &want, step * step);
        }
    }

    #[test]
    fn the_spin_glass_susceptibility_of_sk_diverges_at_one() {
        let at = |beta: f64| predict(&SpectralLaw::Semicircle, beta, &Field::Given(vec![0.0])).1;
        assert_near(&[at(0.9).spin_glass_susceptibility, at(0.9).susceptibility], &[0.81 / 0.19, 0.9], 1e-12);
        assert!(at(1.0).spin_glass_susceptibility.is_nan() && at(1.2).susceptibility.is_nan());
    }
}
