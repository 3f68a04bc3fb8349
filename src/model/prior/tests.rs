//! The laws of one coordinate, against plain sums over a grid.

use super::{NamedPrior, PriorParameters, ScalarPrior};
use crate::model::tests::MIXTURE;
use crate::numeric::normal::density;
use crate::operator::vector::test_vector;
use crate::setting::Choice;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::sync::Arc;

fn priors(density: f64) -> impl Iterator<Item = Arc<dyn ScalarPrior>> {
    let given = PriorParameters { components: 1, density, mixture: &MIXTURE };
    NamedPrior::ALL.iter().filter_map(move |named| (named.build)(given).law.scalar())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn many_sites_at_once_give_what_each_gives(density in 0.01..1.0, ln_precision in -5.0..12.0f64, count in 1usize..5, odd: bool) {
        let precision = ln_precision.exp();
        let fields: Vec<f64> = test_vector(32 * count + usize::from(odd), 1).iter().map(|x| x * (1.0 + precision)).collect();
        for prior in priors(density) {
            let (tilted, mut means) = (prior.tilt(precision), vec![0.0; fields.len()]);
            let (variances, sites) = (tilted.denoise(&fields, &mut means), fields.iter().map(|&field| tilted.site(field)));
            // An exponent of the size of Γ has that many times the rounding error.
            let rounding = 100.0 * (1.0 + precision) * f64::EPSILON;
            prop_assert!(sites.clone().zip(&means).all(|(site, mean)| (site.mean - mean).abs() <= rounding));
            let total = rounding * fields.len() as f64;
            prop_assert!((sites.clone().map(|site| site.variance).sum::<f64>() - variances).abs() <= total);
            prop_assert!((sites.map(|site| site.ln_mass).sum::<f64>() - tilted.total_ln_mass(&fields)).abs() <= total);
        }
    }

    /// The field B has the density ζ(B)·N(B; 0, Γ), and the trapezoid rule is exact for it to rounding.
    #[test]
    fn the_averages_are_those_of_the_denoiser(share in 0.05..1.0, precision in 0.05..2.0f64) {
        for prior in priors(share) {
            let (tilted, deviation, spacing) = (prior.tilt(precision), precision.sqrt(), 0.1);
            let [mut mass, mut mmse, mut information] = [0.0, 0.0, 0.5 * precision * prior.mean_square()];
            for z in (-350..=350).map(|k| spacing * f64::from(k)) {
                let site = tilted.site(deviation * z);
                let weight = spacing * density(z) * site.ln_mass.exp();
                [mass, mmse, information] = [mass + weight, mmse + weight * site.variance, information - weight * site.ln_mass];
            }
            let average = prior.channel_average(precision, 0);
            prop_assert!([mass - 1.0, mmse - average.mmse, information - average.information].iter().all(|off| off.abs() < 1e-9));
            prop_assert!((prior.channel_average(1.01 * precision, 0).information - information).abs() > 1e-9 || mmse < 1e-9);
        }
    }
}
