//! The averages of `tap` over its samples.

use super::quantities::{POOLED_BINDER, Q_FOURTH, Q_SQUARED, SAMPLE_QUANTITIES};
use crate::ising::truth::binder_ratio;
use crate::job::semirandom::quantities as shared;
use crate::numeric::statistics::Mean;
use crate::quantity::{Averages, Record};
use crate::store::Sample;

/// ⟨q²⟩ and ⟨q⁴⟩ over the samples. The variance of their sum gives their covariance.
#[derive(Default)]
struct OverlapMoments {
    square: Mean,
    fourth_power: Mean,
    sum: Mean,
}

impl OverlapMoments {
    fn add(&mut self, sample: &Record) {
        if let Some((square, fourth_power)) = sample.find_number(&Q_SQUARED).zip(sample.find_number(&Q_FOURTH)) {
            self.square.add(square);
            self.fourth_power.add(fourth_power);
            self.sum.add(square + fourth_power);
        }
    }

    /// The Binder ratio of the means, with its error to first order in theirs.
    fn store_binder(&self, summary: &mut Record) {
        let Self { square, fourth_power, sum } = self;
        let covariance = (sum.variance() - square.variance() - fourth_power.variance()) / 2.0;
        let (by_square, by_fourth) = (fourth_power.value() / square.value().powi(3), -0.5 / square.value().powi(2));
        let variance = by_square.powi(2) * square.variance()
            + 2.0 * by_square * by_fourth * covariance
            + by_fourth.powi(2) * fourth_power.variance();
        summary.store(&POOLED_BINDER, &binder_ratio(square.value(), fourth_power.value()));
        summary.store(&POOLED_BINDER.stderr(), &(variance.abs() / sum.count()).sqrt());
        summary.store(&POOLED_BINDER.count(), &sum.count());
    }
}

pub fn summarise(samples: &mut dyn Iterator<Item = Sample>) -> Record {
    let declared = [shared::SAMPLE_QUANTITIES, SAMPLE_QUANTITIES].concat().concat();
    let (mut averages, mut moments) = (Averages::of(declared.into_iter().cloned()), OverlapMoments::default());
    for Sample { record, .. } in samples {
        averages.add(&record);
        moments.add(&record);
    }
    let mut summary = averages.into_record();
    if moments.sum.count() > 0.0 {
        moments.store_binder(&mut summary);
    }
    summary
}
