//! Every law's moments against differences of its ln Z, from the bulk to the far tails.

use super::*;
use crate::bayes::replica::network::{Link, Source};
use crate::model::channel::Channel;
use crate::model::prior::{Atoms, Prior};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// From the bulk to where every probability underflows.
const SCALES: [f64; 4] = [0.3, 3.0, 12.0, 60.0];

fn positive_definite(rank: usize, entries: &[f64]) -> Matrix {
    let root = Matrix::from_shape_fn((rank, rank), |(k, l)| 0.6 * entries[k * rank + l]);
    root.dot(&root.t()) + Matrix::eye(rank) * 0.4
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

/// The differences err by STEP² times a third derivative, which in the tails reaches SCALES[3]².
const TOLERANCE: f64 = 1e-8 * 3600.0;

proptest! {
    #![proptest_config(ProptestConfig { cases: 6, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Default::default() })]

    #[test]
    fn priors(entries in prop::collection::vec(-1.0..1.0, 12), rank in 1usize..=3) {
        let table = Prior::table(Atoms::new(&entries[..3 * rank], &[0.2, 0.7, 0.1]).unwrap());
        let priors = [Prior::rademacher(rank), Prior::sparse(rank, 0.1), Prior::one_hot(rank), table, Prior::gaussian(rank), Prior::gauss_bernoulli(rank, 0.2)];
        let shifted = Source::Gaussian { mean: entries[..rank].to_vec().into(), covariance: positive_definite(rank, &entries[1..]) };
        for source in priors.iter().map(|prior| Source::new(prior).unwrap()).chain([shifted]) {
            for scale in SCALES.into_iter().chain([2000.0]) {
                let mut tilted = TiltedPrior::new(&source, &(positive_definite(rank, &entries) * scale));
                let field: Vec<f64> = entries[9..9 + rank].iter().map(|entry| entry * scale).collect();
                prop_assert!(mismatch(&field, |field, out| tilted.at(field, out)) < TOLERANCE, "{source:?} at {scale}");
            }
        }
    }

    #[test]
    fn layers(entries in prop::collection::vec(-1.0..1.0, 24)) {
        let channels = [Channel::Linear { snr: 2.0, noise: 0.3 }, Channel::Probit { snr: 1.5, noise: 0.4 }, Channel::Probit { snr: 1.0, noise: 0.0 }, Channel::Committee];
        for (channel, rank) in channels.into_iter().flat_map(|channel| (1..=3).map(move |rank| (channel, rank))) {
            let (variance, precision) = (positive_definite(rank, &entries), positive_definite(rank, &entries[9..]));
            let link = Link::new(channel, &variance);
            let likelihood = Likelihood::new(&link, &variance);
            for scale in SCALES {
                let omega: Vec<f64> = entries[18..18 + rank].iter().map(|entry| entry * scale).collect();
                for pattern in 0..1 << rank {
                    let label = &label_of(link.readout, rank, pattern)[..channel.width(rank)];
                    let error = mismatch(&omega, |omega, out| likelihood.at(label, omega, out));
                    prop_assert!(error < TOLERANCE, "{channel:?}, K = {rank}, {omega:?}, {label:?}: {error}");
                }
                if channel != Channel::Committee {
                    let (layer, mut other) = (TiltedLayer::new(&link, &precision, &variance), Derivatives::zeros(rank));
                    let field: Vec<f64> = entries[21..21 + rank].iter().map(|entry| entry * scale * scale / 4.0).collect();
                    prop_assert!(mismatch(&field, |field, own| layer.at(field, &omega, own, &mut other)) < TOLERANCE);
                    prop_assert!(mismatch(&omega, |omega, input| layer.at(&field, omega, &mut other, input)) < TOLERANCE);
                }
            }
        }
    }
}

#[test]
fn four_columns_hold_in_the_bulk_and_in_the_tail() {
    let variance = Matrix::eye(4) - 0.12;
    let link = Link::new(Channel::Probit { snr: 1.0, noise: 0.0 }, &variance);
    let likelihood = Likelihood::new(&link, &variance);
    for omega in [[0.3, -0.5, 0.1, 0.8], [-20.0, 3.0, -9.0, 0.5]] {
        assert!(mismatch(&omega, |omega, out| likelihood.at(&[1.0; 4], omega, out)) < TOLERANCE);
    }
}

#[test]
fn a_wrong_normaliser_is_noticed() {
    let mut tilted = TiltedPrior::new(&Source::new(&Prior::rademacher(1)).unwrap(), &Matrix::eye(1));
    assert!(mismatch(&[0.7], |field, out| 1.001 * tilted.at(field, out)) > TOLERANCE);
}
