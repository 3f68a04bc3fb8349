//! The theory against reference values, published values and its own identities.

use super::branches::{Branches, ReplicaProblem};
use super::evolution::OverlapEvolution;
use super::thresholds::{Phase, Search, Thresholds};
use crate::model::tests::{COMMITTEE, linear, probit};
use crate::model::{Atoms, Channel, Denoisers, Layer, Model, Observation, Prior};
use crate::numeric::small::{Matrix, inner, trace};
use ndarray::{Zip, array};
use serde_json::Value;
use std::f64::consts::{FRAC_2_PI, LN_2, PI};

const SIGN: Channel = probit(1.0, 0.0);
const EXACT_LINEAR: Channel = linear(1.0, 0.0);

fn layer(alpha: f64, channel: Channel) -> Layer {
    Layer { alpha, channel }
}

fn spiked(prior: Prior, order: usize, snr: f64) -> Model {
    Model::stack(prior, Vec::new(), Observation::spike(order, snr))
}

fn glm(prior: Prior, alpha: f64, channel: Channel) -> Model {
    Model::stack(prior, Vec::new(), Observation::Layer(layer(alpha, channel)))
}

fn generative(components: usize, hidden: Layer, snr: f64) -> Model {
    Model::stack(Prior::gaussian(components), vec![hidden], Observation::spike(2, snr))
}

fn no_sides(model: &Model) -> Vec<Matrix> {
    vec![Matrix::zeros((model.components(), model.components())); model.ratios.len()]
}

fn solve(model: &Model, sides: &[Matrix]) -> Branches {
    let branches = ReplicaProblem::new(model, sides).unwrap().branches(0).unwrap();
    assert!(branches.found.iter().all(|branch| branch.converged), "{model:?}");
    branches
}

fn thresholds(from: f64, to: f64, model_at: impl Fn(f64) -> Model) -> Thresholds<f64> {
    let phase_at = |value: f64, variant: usize| {
        let model = model_at(value);
        Ok(Phase::new(&model, ReplicaProblem::new(&model, &no_sides(&model))?.branches(variant)?))
    };
    let found = Search { range: from..=to, other_variants: 1..=1, phase_at }.run().unwrap();
    assert_eq!(found.doubt, None);
    found.thresholds.map(|threshold| threshold.value)
}

#[track_caller]
fn assert_near(got: f64, want: f64, tolerance: f64) {
    assert!((got - want).abs() <= tolerance, "{got} against {want}");
}

fn reference(name: &str) -> Value {
    let all: Value = serde_json::from_str(include_str!("../../../tests/reference/overlap.json")).unwrap();
    all["replica_symmetric"][name].clone()
}

fn matrix(rows: &Value) -> Matrix {
    let components = rows.as_array().unwrap().len();
    Matrix::from_shape_fn((components, components), |(k, l)| rows[k][l].as_f64().unwrap())
}

#[test]
fn fixed_points_match_the_reference() {
    for family in ["wigner_K1", "wigner_K2_side_channel", "tensor_p3_K1"].map(reference) {
        assert!(family[0].is_object());
        for case in family.as_array().unwrap() {
            let (lambda, order) = (matrix(&case["lambda"]), case["p"].as_u64().unwrap() as usize);
            let model = spiked(Prior::rademacher(lambda.nrows()), order, case["snr"].as_f64().unwrap());
            let branches = solve(&model, &[lambda]);
            for (branch, want) in
                [(branches.uninformed(), &case["uninformed"]), (branches.informed(), &case["informed"])]
            {
                Zip::from(&branch.overlaps[0])
                    .and(&matrix(&want["Q"]))
                    .for_each(|q, want| assert_near(*q, *want, 1e-6));
                assert_near(branch.information, want["mutual_information"].as_f64().unwrap(), 1e-6);
            }
            assert_eq!(branches.optimal == 1, case["optimal"] == "informed");
        }
    }
}

#[test]
fn the_spiked_wigner_model_has_one_continuous_transition() {
    let found = thresholds(1e-9, 3.0, |snr| spiked(Prior::rademacher(1), 2, snr));
    [found.information, found.algorithmic, found.detection].into_iter().for_each(|snr| assert_near(snr, 1.0, 1e-4));
    assert!(found.spinodal.is_nan());
}

#[test]
fn perceptron_and_committee_thresholds_match_the_reference() {
    let want = |name: &str| reference("glm_thresholds")[name].as_f64().unwrap();
    let found = thresholds(0.5, 2.0, |alpha| glm(Prior::rademacher(1), alpha, SIGN));
    assert_near(found.information, want("binary_perceptron_alpha_information"), 1e-4);
    assert_near(found.algorithmic, want("binary_perceptron_alpha_amp"), 1e-4);

    let found = thresholds(1.4, 2.2, |alpha| glm(Prior::rademacher(2), alpha, COMMITTEE));
    assert_near(found.information, want("binary_committee_K2_alpha_information"), 1e-3);
    assert_near(found.specialisation, want("binary_committee_K2_alpha_specialisation"), 1e-3);
    assert_near(found.algorithmic, want("binary_committee_K2_alpha_amp"), 1e-3);

    let found = thresholds(1.9, 2.2, |alpha| glm(Prior::gaussian(2), alpha, COMMITTEE));
    assert_near(found.specialisation, want("gaussian_committee_K2_alpha_specialisation"), 1e-3);
}

/// The values are those of Tree-AMP (Baker, Krzakala, Aubin and Zdeborová).
#[test]
fn perceptron_and_sensing_match_published_values() {
    let model = glm(Prior::rademacher(1), 0.98, SIGN);
    let branches = solve(&model, &no_sides(&model));
    let overlap = branches.best().overlaps[0][[0, 0]];
    assert_near(1.0 - overlap, 0.449892, 1e-6);
    assert_near(branches.best().generalisation_error, 1.0 - FRAC_2_PI * overlap.asin(), 1e-9);
    assert_near(branches.informed().information, LN_2, 1e-6);

    for (density, algorithmic) in [(0.1, 0.2075), (0.2, 0.356), (0.3, 0.481), (0.5, 0.686)] {
        let found = thresholds(0.05, 0.9, |alpha| glm(Prior::gauss_bernoulli(1, density), alpha, EXACT_LINEAR));
        assert_near(found.algorithmic, algorithmic, 0.005);
        assert_near(found.information, density, 1e-3);
    }
}

/// Aubin, Loureiro, Maillard, Krzakala and Zdeborová.
#[test]
fn generative_spikes_are_detected_from_the_published_snr() {
    for (channel, alpha, gain) in [(EXACT_LINEAR, 2.0, 1.0), (SIGN, 2.0, 4.0 / (PI * PI)), (SIGN, 0.5, 4.0 / (PI * PI))]
    {
        let found = thresholds(0.2, 1.0, |snr| generative(1, layer(alpha, channel.clone()), snr));
        assert_near(found.detection, 1.0 / (1.0 + gain * alpha), 1e-4);
    }
}

/// Linear stability gives snr·ρ² = 1 for a sparse spike, snr = K² for Potts, and snr²α₁α₂ = 1 for two factors.
#[test]
fn detection_sits_where_the_trivial_point_turns_unstable() {
    let found = thresholds(500.0, 1500.0, |snr| spiked(Prior::sparse(1, 0.03), 2, snr));
    assert_near(found.detection * 0.03 * 0.03, 1.0, 1e-3);
    assert!(found.spinodal < found.information && found.information < found.detection);
    // A symmetric prior detects continuously, if only just, before its overlap jumps.
    assert!(found.detection < found.algorithmic && found.algorithmic < 1.01 * found.detection);

    assert_near(thresholds(3.5, 4.4, |snr| spiked(Prior::one_hot(2), 2, snr)).detection, 4.0, 1e-3);

    let two_factors = |snr| Model::asymmetric(vec![Prior::rademacher(1); 2], vec![1.0, 4.0], snr);
    assert_near(thresholds(0.3, 0.8, two_factors).detection, 0.5, 1e-4);
}

/// A model of every family.
fn families(components: usize) -> Vec<Model> {
    const NOISY: Channel = probit(2.0, 0.5);
    const LINEAR: Channel = linear(1.5, 0.4);
    let table =
        Atoms::new(&[1.0, -0.5, 0.3, 2.0, -1.0, 0.0, 0.2, 0.7, -1.2][..3 * components], &[0.5, 0.2, 0.3]).unwrap();
    let factors = vec![Prior::rademacher(components), Prior::gaussian(components), Prior::one_hot(components)];
    let hidden = vec![layer(1.5, NOISY), layer(1.2, LINEAR)];
    vec![
        spiked(Prior::table(table), 4, 3.0),
        Model::asymmetric(factors, vec![0.7, 1.5, 1.0], 1.5),
        glm(Prior::gauss_bernoulli(components, 0.4), 0.6, LINEAR),
        glm(Prior::sparse(components, 0.5), 1.0, NOISY),
        glm(Prior::gaussian(components), 1.2, COMMITTEE),
        Model::stack(Prior::rademacher(components), hidden, Observation::Layer(layer(0.9, NOISY))),
        generative(components, layer(2.0, SIGN), 0.8),
    ]
}

/// dΦ/dλ = ½(Ω − Q) per row holds only if Φ is stationary where state evolution stands still, so it
/// ties every term of the potential to the maps.
#[test]
fn the_information_grows_with_the_side_channel_by_half_the_error() {
    const STEP: f64 = 1e-3;
    for (side, direction, tolerance) in
        [(array![[0.3]], array![[1.0]], 1e-6), (array![[0.4, 0.1], [0.1, 0.3]], array![[1.0, 0.6], [0.6, -0.3]], 2e-4)]
    {
        for model in families(side.nrows()) {
            let block = model.first_studied;
            let at = |step: f64| {
                let mut sides = no_sides(&model);
                sides[block] = &side + &direction * step;
                solve(&model, &sides)
            };
            let [below, above] = [-STEP, STEP].map(at);
            let overlap = (&below.best().overlaps[block] + &above.best().overlaps[block]) / 2.0;
            let slope = (above.best().information - below.best().information) / (2.0 * STEP);
            let error = inner(&(&below.moments[block] - overlap), &direction);
            assert_near(slope, 0.5 * model.ratios[block] * error, tolerance);
        }
    }
}

/// Without the shortcut, independent columns go through the K-dimensional rules.
#[test]
fn many_dimensions_agree_with_one_within_the_stated_error() {
    const PROBIT: Channel = probit(3.0, 1.0);
    let cases: [(usize, &dyn Fn(usize) -> Model); 6] = [
        (3, &|components| spiked(Prior::rademacher(components), 2, 2.0)),
        (5, &|components| spiked(Prior::rademacher(components), 2, 2.0)),
        (2, &|components| glm(Prior::gauss_bernoulli(components, 0.3), 0.4, linear(100.0, 1.0))),
        (3, &|components| glm(Prior::gaussian(components), 1.5, PROBIT)),
        (4, &|components| glm(Prior::gaussian(components), 0.5, PROBIT)),
        (2, &|components| generative(components, layer(2.0, SIGN), 1.5)),
    ];
    for (components, model_of) in cases {
        let (single, model) = (model_of(1), model_of(components));
        let mut sides = no_sides(&model);
        sides[0][[0, 0]] = 1e-14;
        let problem = ReplicaProblem::new(&model, &sides).unwrap();
        assert_eq!(problem.dimension(), components);
        let (many, one) = (problem.branches(0).unwrap(), solve(&single, &no_sides(&single)));
        let stated = problem.integration_error(many.best()).unwrap();
        assert!(stated < if components == 2 { 1e-3 } else { 3e-2 }, "{stated} for {model:?}");
        assert_near(many.best().information, components as f64 * one.best().information, 2.0 * stated + 1e-9);
        assert_near(
            trace(&many.best().overlaps[0]) / components as f64,
            one.best().overlaps[0][[0, 0]],
            2.0 * stated + 1e-9,
        );
    }
}

#[test]
fn what_is_out_of_reach_says_why() {
    assert!(Denoisers::new(&glm(Prior::gaussian(5), 1.0, COMMITTEE)).is_err_and(|reason| reason.contains("--rank 4")));
    let denoisers = Denoisers::new(&spiked(Prior::rademacher(10), 2, 1.0)).unwrap();
    assert!(OverlapEvolution::new(&denoisers, 0).is_err_and(|reason| reason.to_string().contains("10 dimensions")));
    // Independent columns cost no more than one.
    let model = spiked(Prior::rademacher(40), 2, 2.0);
    assert_near(solve(&model, &no_sides(&model)).best().overlaps[0][[39, 39]], 0.6184475093, 1e-6);
}
