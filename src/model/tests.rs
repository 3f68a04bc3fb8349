//! Every law's moments against differences of its ln Z, from the bulk to the far tails.
//! They cover each prior and channel of the tables that has a denoiser.

use super::channel::{Channel, ChannelParameters, NamedChannel, committee::Committee, linear::Linear, probit::Probit};
use super::prior::Component;
use super::prior::{Atoms, Gaussian, NamedPrior, Prior, PriorParameters};
use super::tilted::Derivatives;
use crate::numeric::orthant::sign_in;
use crate::numeric::small::Matrix;
use crate::setting::Choice;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::sync::Arc;

pub const COMMITTEE: Channel = Channel::Committee(Committee);

pub const fn linear(snr: f64, noise: f64) -> Channel {
    Channel::Linear(Linear(ChannelParameters { snr, noise }))
}

pub const fn probit(snr: f64, noise: f64) -> Channel {
    Channel::Probit(Probit(ChannelParameters { snr, noise }))
}

/// From the bulk to where every probability underflows.
const SCALES: [f64; 4] = [0.3, 3.0, 12.0, 60.0];

fn positive_definite(components: usize, entries: &[f64]) -> Matrix {
    let root = Matrix::from_shape_fn((components, components), |(k, l)| 0.6 * entries[k * components + l]);
    root.dot(&root.t()) + Matrix::eye(components) * 0.4
}

/// The largest mismatch between the stated derivatives and central differences, relative to their size.
fn mismatch(point: &[f64], mut evaluate: impl FnMut(&[f64], &mut Derivatives) -> f64) -> f64 {
    const STEP: f64 = 1e-4;
    let [mut here, mut above, mut below] = [(); 3].map(|()| Derivatives::zeros(point.len()));
    assert!(evaluate(point, &mut here).is_finite());
    let mut worst: f64 = 0.0;
    for k in 0..point.len() {
        let moved =
            |step: f64| (0..point.len()).map(|l| point[l] + if l == k { step } else { 0.0 }).collect::<Vec<_>>();
        let rise = evaluate(&moved(STEP), &mut above) - evaluate(&moved(-STEP), &mut below);
        let curvatures = (0..point.len()).map(|l| (above.gradient[l] - below.gradient[l], here.hessian[[k, l]]));
        for (difference, stated) in curvatures.chain([(rise, here.gradient[k])]) {
            let error = (difference / (2.0 * STEP) - stated).abs() / (1.0 + stated.abs());
            assert!(error.is_finite());
            worst = worst.max(error);
        }
    }
    worst
}

pub const MIXTURE: [Component; 3] = [
    Component { weight: 0.5, mean: 0.0, variance: 0.0 },
    Component { weight: 0.3, mean: -0.4, variance: 0.1 },
    Component { weight: 0.2, mean: 1.0, variance: 2.0 },
];

pub fn named_channels(parameters: ChannelParameters) -> impl Iterator<Item = Channel> {
    NamedChannel::ALL.iter().map(move |named| (named.build)(parameters, 0.8))
}

/// The differences err by STEP² times a third derivative, which in the tails reaches SCALES[3]².
const TOLERANCE: f64 = 1e-8 * 3600.0;

proptest! {
    #![proptest_config(ProptestConfig { cases: 6, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Default::default() })]

    #[test]
    fn priors(entries in prop::collection::vec(-1.0..1.0, 12), components in 1usize..=3) {
        let table = Prior::table(Atoms::new(&entries[..3 * components], &[0.2, 0.7, 0.1]).unwrap());
        let named = [0.1, 0.2].into_iter().flat_map(|density| NamedPrior::ALL.iter().filter(|named| !named.is_synonym).map(move |named| (named.build)(PriorParameters { components, density, mixture: &MIXTURE })));
        let shifted = Gaussian { mean: entries[..components].to_vec().into(), covariance: positive_definite(components, &entries[1..]) };
        let denoisers = named.chain([table]).filter_map(|prior| prior.law.denoiser(components).ok());
        for (index, denoiser) in denoisers.chain([Arc::new(shifted) as _]).enumerate() {
            for scale in SCALES.into_iter().chain([2000.0]) {
                let mut tilted = denoiser.tilted(&(positive_definite(components, &entries) * scale));
                let field: Vec<f64> = entries[9..9 + components].iter().map(|entry| entry * scale).collect();
                prop_assert!(mismatch(&field, |field, out| tilted.at(field, out)) < TOLERANCE, "prior {index} at {scale}");
            }
        }
    }

    #[test]
    fn layers(entries in prop::collection::vec(-1.0..1.0, 24)) {
        let channels = named_channels(ChannelParameters { snr: 1.5, noise: 0.4 });
        for (channel, components) in channels.flat_map(|channel| (1..=3).map(move |components| (channel.clone(), components))) {
            let (variance, precision) = (positive_definite(components, &entries), positive_definite(components, &entries[9..]));
            let Ok(denoiser) = channel.denoiser(&variance) else { continue };
            let likelihood = denoiser.likelihood(&variance, 0.0);
            for scale in SCALES {
                let omega: Vec<f64> = entries[18..18 + components].iter().map(|entry| entry * scale).collect();
                for pattern in 0..1 << components {
                    let output = |sign: f64| match channel.name() {
                        "poisson" => 2.0 + 2.0 * sign,
                        "logistic" | "door" => sign,
                        _ => channel.activation(sign),
                    };
                    let signs: Vec<f64> = (0..components).map(|k| output(sign_in(pattern, k))).collect();
                    let label = &if channel.properties().pooled { vec![channel.activation(signs.iter().sum())] } else { signs };
                    let error = mismatch(&omega, |omega, out| likelihood(label, omega, out));
                    prop_assert!(error < TOLERANCE, "{channel:?}, K = {components}, {omega:?}, {label:?}: {error}");
                }
                if let Some(hidden) = channel.as_hidden() {
                    let denoiser = hidden.hidden_denoiser(&variance).unwrap();
                    let (layer, mut other) = (denoiser.tilted(&precision, &variance, 0.0), Derivatives::zeros(components));
                    let field: Vec<f64> = entries[21..21 + components].iter().map(|entry| entry * scale * scale / 4.0).collect();
                    prop_assert!(mismatch(&field, |field, own| layer(field, &omega, own, &mut other)) < TOLERANCE);
                    prop_assert!(mismatch(&omega, |omega, input| layer(&field, omega, &mut other, input)) < TOLERANCE);
                }
            }
        }
    }
}

#[test]
fn four_columns_hold_in_the_bulk_and_in_the_tail() {
    let variance = Matrix::eye(4) - 0.12;
    let denoiser = probit(1.0, 0.0).denoiser(&variance).unwrap();
    let likelihood = denoiser.likelihood(&variance, 0.0);
    for omega in [[0.3, -0.5, 0.1, 0.8], [-20.0, 3.0, -9.0, 0.5]] {
        assert!(mismatch(&omega, |omega, out| likelihood(&[1.0; 4], omega, out)) < TOLERANCE);
    }
}

#[test]
fn a_wrong_normaliser_is_noticed() {
    let mut tilted = Prior::rademacher(1).law.denoiser(1).unwrap().tilted(&Matrix::eye(1));
    assert!(mismatch(&[0.7], |field, out| 1.001 * tilted.at(field, out)) > TOLERANCE);
}
