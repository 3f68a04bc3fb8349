use super::*;
use crate::numeric::formula::Formula;
use crate::numeric::normal;
use crate::numeric::quadrature::Rule;
use crate::operator::vector::assert_near;
use std::f64::consts::{FRAC_2_PI, PI, SQRT_2};

fn evolve(text: &str, form: Form, start: Start, iterations: usize) -> Result<StateEvolution> {
    StateEvolution::new(&text.parse::<Formula>().unwrap(), form, start, 1.0, iterations, &|| Ok(()))
}

fn projected(text: &str, iterations: usize) -> StateEvolution {
    evolve(text, Form::Projected, Start::Gaussian(1.0), iterations).unwrap()
}

fn reference() -> serde_json::Value {
    serde_json::from_str(include_str!("../../../tests/reference/tap.json")).unwrap()
}

/// Runs the recursion with a closed form for E[f̌(X) f̌(Y)], given σ_X, σ_Y and their correlation.
fn assert_follows(got: &StateEvolution, kernel: impl Fn(f64, f64, f64) -> f64) {
    let size = got.step.len();
    assert!(size > 1 && got.covariance.len() == size * size);
    let mut want = vec![0f64; size * size];
    want[0] = 1.0;
    for (s, t) in (0..size - 1).flat_map(|t| (0..=t).map(move |s| (s, t))) {
        let (a, b) = (want[s * size + s].sqrt(), want[t * size + t].sqrt());
        let rho = if s == t { 1.0 } else { want[s * size + t] / (a * b) };
        want[(s + 1) * size + t + 1] = kernel(a, b, rho);
    }
    for (s, t) in (0..size).flat_map(|t| (0..=t).map(move |s| (s, t))) {
        let scale = (want[s * size + s] * want[t * size + t]).sqrt();
        let error = (got.covariance[t * size + s] - want[s * size + t]).abs() / scale;
        assert!(error < 1e-11, "({s}, {t}) is off by {error:e}");
    }
}

#[test]
fn a_smooth_function_matches_the_reference() {
    let case = &reference()["amp"];
    let want: Vec<Vec<f64>> = serde_json::from_value(case["covariance"].clone()).unwrap();
    let start = Start::Gaussian(case["sigma0"].as_f64().unwrap());
    let got = evolve(case["f"].as_str().unwrap(), Form::Projected, start, want.len() - 1).unwrap();
    assert_near(&got.covariance, &want.concat(), 1e-12);
}

#[test]
fn relu_follows_the_arc_cosine_kernel() {
    assert_follows(&projected("relu(x)", 25), |a, b, rho| {
        a * b * (((1.0 - rho * rho).sqrt() + rho * (PI - rho.acos())) / (2.0 * PI) - rho / 4.0)
    });
}

#[test]
fn sign_follows_the_arc_sine_law() {
    // The constant drives the correlation towards 1, where a jump is hardest to integrate.
    for constant in [0.0, 0.5, 30.0] {
        let got = projected(&format!("sign(x) + {constant}"), 8);
        assert_follows(&got, |_, _, rho| constant * constant + FRAC_2_PI * (rho.asin() - rho));
    }
}

#[test]
fn jumps_away_from_zero_follow_placketts_identity() {
    // ∂/∂ρ P(U > h, V > k) is the joint density at (h, k); ρ = sin θ removes its singularity.
    let (tail, rule) = (|h: f64| libm::erfc(h / SQRT_2) / 2.0, Rule::gauss_legendre(200));
    assert_follows(&projected("3*step(x - 0.3)", 6), |a, b, rho| {
        let (h, k) = (0.3 / a, 0.3 / b);
        let density = |angle: f64| (-((h - k) / angle.cos()).powi(2) / 2.0 - h * k / (1.0 + angle.sin())).exp();
        let gain: f64 = rule.between(0.0, rho.asin()).map(|(angle, w)| w * density(angle)).sum();
        9.0 * (tail(h) * tail(k) + gain / (2.0 * PI) - rho * normal::density(h) * normal::density(k))
    });
}

#[test]
fn oscillation_and_growth_follow_their_closed_forms() {
    assert_follows(&projected("9*cos(x)", 4), |a, b, rho| {
        let wave = |rho: f64| (a * b * rho - (a * a + b * b) / 2.0).exp();
        40.5 * (wave(rho) + wave(-rho))
    });
    assert_follows(&projected("exp(x)", 2), |a, b, rho| {
        ((a * a + b * b) / 2.0).exp() * ((rho * a * b).exp() - rho * a * b)
    });
}

#[test]
fn a_cusp_has_its_moment() {
    let got = projected("sqrt(abs(x))", 2).covariance[4];
    assert!((got - FRAC_2_PI.sqrt()).abs() < 1e-12, "{got}");
}

#[test]
fn tiny_steps_keep_their_digits() {
    let cases = reference()["tap"].as_array().unwrap().clone();
    assert!(!cases.is_empty());
    for case in cases {
        let [beta, theta, q, sigma2, sigma_psi2] =
            ["beta", "theta", "q", "sigma2", "sigma_psi2"].map(|key| case[key].as_f64().unwrap());
        let g = |z: f64, _| ((theta + z).tanh() / (1.0 - q) - z) / (beta * (1.0 - q));
        let got =
            StateEvolution::new(&g, Form::Plain, Start::Gaussian(sigma2.sqrt()), sigma_psi2, 4, &|| Ok(())).unwrap();
        let ratios: Vec<f64> = (0..4).map(|t| got.step[t + 1] / case["step"][t].as_f64().unwrap()).collect();
        assert_near(&ratios, &[1.0; 4], 1e-7);
    }
    // A contraction whose steps fall far below the rounding error of the covariance.
    let steps = projected("1 + cos(x)/10", 9).step;
    let rates = [steps[8] / steps[7], steps[9] / steps[8]];
    assert!(steps[9] < 1e-18 && (rates[0] / rates[1] - 1.0).abs() < 1e-3, "{steps:?}");
}

#[test]
fn a_constant_start_acts_as_a_constant_function() {
    let got = evolve("(-1)^t * abs(x)", Form::Plain, Start::Constant(-2.0), 2).unwrap();
    let cross = -4.0 * FRAC_2_PI.sqrt();
    assert_near(&got.covariance, &[4.0, 0.0, 0.0, 0.0, 4.0, cross, 0.0, cross, 4.0], 1e-12);
    assert!((got.step[2] - (8.0 - 2.0 * cross)).abs() < 1e-12);
}

#[test]
fn iterates_that_die_out_are_a_result() {
    for text in ["tanh(x)", "tanh(x) - x", "soft(x, 1)", "exp(x/2) - 1", "x^2/4", "log(cosh(x))", "sigmoid(x) - 0.5"] {
        let got = projected(text, 12);
        assert!(got.covariance[2 * 13 + 2] > 0.0 && got.covariance.iter().all(|value| value.is_finite()), "{text}");
        assert_eq!(got.covariance.last(), Some(&0.0));
    }
    assert!(projected("relu(x)", 12).covariance[13 * 13 - 1] > 0.0);
}

#[test]
fn refusals_name_their_cause() {
    let gaussian = Start::Gaussian(1.0);
    let cases = [
        ("2*x - x/3", Form::Projected, gaussian, "linear"),
        ("0", Form::Projected, gaussian, "linear"),
        ("(x + 1) - 1", Form::Plain, gaussian, "linear"),
        ("log(x)", Form::Projected, gaussian, "not finite"),
        ("1/x", Form::Projected, gaussian, "pole"),
        ("abs(x)^-0.5", Form::Projected, gaussian, "pole"),
        ("exp(x^2/4)", Form::Projected, gaussian, "grows too fast"),
        ("sign(sin(900*x))", Form::Projected, gaussian, "too many"),
        ("x^3", Form::Projected, gaussian, "run at most 6 iterations"),
        ("tanh(x)", Form::Plain, gaussian, "(--form projected), or subtract 6.057055e-1*x"),
        ("abs(x) + (t - 1)*x", Form::Plain, gaussian, "at t = 2"),
        ("abs(x)", Form::Projected, Start::Constant(1.0), "needs the plain form"),
        ("abs(x)", Form::Plain, Start::Constant(0.0), "0 at the constant start"),
        ("abs(x)", Form::Plain, Start::Gaussian(f64::NAN), "sigma0"),
    ];
    for (text, form, start, part) in cases {
        let message = evolve(text, form, start, 8).expect_err(text).to_string();
        assert!(message.contains(part), "{text}: {message}");
    }
}

#[test]
fn fluctuations_follow_the_moments_of_a_square() {
    // g = U²/√3 has the gain 2 and E g⁴ = 105/9.
    let next = |square: f64| 4.0 * square + (105.0 / 9.0 - 9.0) + 2.0;
    let want = [2.0, next(2.0), next(next(2.0))].map(f64::sqrt);
    assert_near(&projected("x^2", 2).fluctuation, &want, 1e-10);
    let from_constant = evolve("x^2", Form::Plain, Start::Constant(1.0), 1).unwrap();
    assert_near(&from_constant.fluctuation, &[0.0, SQRT_2], 1e-10);
}
