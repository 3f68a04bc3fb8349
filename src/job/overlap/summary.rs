//! Reads the samples back for the averages over instances, and for the checks that rest on them.

use super::quantities::*;
use crate::bayes::checks::{Check, conjugate_gap, identity_deviations, lemma_3_deviation};
use crate::bayes::instance_averages::{Pairing, WorstMixing, free_energy_variance, total_fluctuation};
use crate::bayes::moments::MeanAndSquare;
use crate::error::{Error, Result};
use crate::numeric::small::Matrix;
use crate::numeric::statistics::Estimate;
use crate::quantity::{Averages, Quantity, Record};
use crate::store::Sample;

fn read_matrix(record: &Record, quantity: &Quantity) -> Result<Matrix> {
    let values = record.read(quantity)?.values.clone();
    Matrix::from_shape_vec([values.len().isqrt(); 2], values).map_err(|error| Error::input(error).at(&quantity.path))
}

/// The average of each entry of a quantity. Empty if the run has not measured it.
fn read_average(averages: &Record, quantity: &Quantity) -> Result<Vec<Estimate>> {
    let average = quantity.average();
    let Some(means) = averages.find(&average) else { return Ok(Vec::new()) };
    let errors = &averages.read(&average.stderr())?.values;
    Ok(means.values.iter().zip(errors).map(|(&value, &stderr)| Estimate { value, stderr }).collect())
}

/// As [`read_average`], for a scalar.
pub fn read_scalar(averages: &Record, quantity: &Quantity) -> Result<Estimate> {
    Ok(read_average(averages, quantity)?.pop().unwrap_or(Estimate::NOT_MEASURED))
}

/// Only Markov chains have it.
fn read_mixing(instance: &Record) -> Result<Option<WorstMixing>> {
    let Some(mixed) = instance.find_number(&MIXED) else { return Ok(None) };
    Ok(Some(WorstMixing {
        unmixed: usize::from(mixed != 1.0),
        r_hat: instance.number(&R_HAT)?,
        autocorrelation_time: instance.number(&AUTOCORRELATION_TIME)?,
        swap_rate: instance.number(&SWAP_RATE)?,
        obstacle: instance.find_number(&OBSTACLE).unwrap_or(f64::NAN),
        tempered: usize::from(!instance.number(&SWAP_RATE)?.is_nan()),
    }))
}

/// Adds the [`GAPS`] of one studied block. AMP has only the first.
fn add_gaps(instance: &mut Record, factor: usize) -> Result<()> {
    let own = |quantity| of_factor(quantity, factor);
    let overlap = read_matrix(instance, &own(&OVERLAP))?;
    instance.store(&own(&NISHIMORI_GAP), &(&overlap - read_matrix(instance, &own(&REPLICA_OVERLAP))?));
    if let Some(square) = instance.find_number(&own(&OVERLAP_SQUARE)) {
        instance.store(&own(&NISHIMORI_SQUARE_GAP), &(square - instance.number(&own(&REPLICA_SQUARE))?));
        instance.store(&own(&CONJUGATE_GAP), &conjugate_gap(&read_matrix(instance, &own(&CONJUGATE))?, &overlap));
    }
    Ok(())
}

/// [`ACROSS_INSTANCES`], from one pair. NaN where it lacks the measurements, as under AMP.
fn across(pair: [&Record; 2], factors: usize) -> Record {
    let free_energies = pair.map(|instance| {
        // Enumeration makes no error.
        let stderr = instance.find_number(&FREE_ENERGY_ERROR).unwrap_or(0.0);
        instance.find_number(&FREE_ENERGY).map_or(Estimate::NOT_MEASURED, |value| Estimate { value, stderr })
    });
    let mut record = Record::default();
    record.store(&FREE_ENERGY_VARIANCE, &free_energy_variance(free_energies));
    for (total, mean, square) in
        [(&TOTAL, &OVERLAP, &OVERLAP_SQUARE), (&TOTAL_CONJUGATE, &CONJUGATE, &CONJUGATE_SQUARE)]
    {
        for factor in 0..factors {
            let [first, second] = pair.map(|instance| {
                let mean = instance.find(&of_factor(mean, factor))?.values.clone();
                Some(MeanAndSquare { mean, square: instance.find_number(&of_factor(square, factor))? })
            });
            let fluctuation = first.zip(second).map_or(f64::NAN, |(first, second)| total_fluctuation(&first, &second));
            record.store(&of_factor(total, factor), &fluctuation);
        }
    }
    record
}

/// Adds the [`CHECKS`] to the averages on which they rest.
fn add_checks(averages: &mut Record, factors: usize, pairing: &Pairing) -> Result<()> {
    let (mut nishimori, mut conjugate) = (Vec::new(), Vec::new());
    for factor in 0..factors {
        let average = |quantity| read_average(averages, &of_factor(quantity, factor));
        let (overlap, square) = (average(&OVERLAP)?, average(&OVERLAP_SQUARE)?);
        nishimori.extend(identity_deviations(&average(&NISHIMORI_GAP)?, &overlap, pairing));
        nishimori.extend(identity_deviations(&average(&NISHIMORI_SQUARE_GAP)?, &square, pairing));
        conjugate.extend(identity_deviations(&average(&CONJUGATE_GAP)?, &overlap, pairing));
    }
    let (shift, side_energy) = (read_scalar(averages, &FREE_ENERGY_SHIFT)?, read_scalar(averages, &SIDE_ENERGY)?);
    for (score, passed, deviations) in [
        (&NISHIMORI_SCORE, &NISHIMORI_PASSED, nishimori),
        (&CONJUGATE_SCORE, &CONJUGATE_PASSED, conjugate),
        (&LEMMA_3_SCORE, &LEMMA_3_PASSED, vec![lemma_3_deviation(shift, side_energy)]),
    ] {
        let check = Check::new(&deviations, pairing);
        averages.store(score, &check.score);
        averages.store(passed, &check.passed);
    }
    averages.store(&INSTANCES, &pairing.instances);
    Ok(())
}

/// The `average/` and `checks/` arrays, for a model with so many studied blocks.
pub fn summarise(samples: &mut dyn Iterator<Item = Sample>, factors: usize) -> Result<Record> {
    let averages_of = |declared: &[&Quantity]| {
        Averages::of((0..factors).flat_map(|factor| declared.iter().map(move |quantity| of_factor(quantity, factor))))
    };
    let mut over_instances = averages_of(&[&SAMPLE_QUANTITIES.concat(), GAPS].concat());
    let mut over_midpoints = over_instances.clone();
    let mut over_pairs = averages_of(ACROSS_INSTANCES).of_pairs();
    let mut pairing = Pairing::default();
    let mut worst_mixing = None;
    let mut previous = Record::default();
    // A run without a pair stores these too, as NaN.
    over_pairs.add(&across([&previous, &previous], factors));
    // An instance whose labels no state gives has no posterior, and so no values.
    // Read back from a result file, it has NaN in their place.
    let has_posterior = |record: &Record| record.find_number(&LAMBDA).is_some_and(|lambda| !lambda.is_nan());
    // PCA is measured even where OAMP cannot run.
    let mut of_pca = Averages::of(PCA.iter().copied().cloned());
    for mut instance in samples.map(|sample| sample.record).inspect(|record| of_pca.add(record)).filter(has_posterior) {
        (0..factors).try_for_each(|factor| add_gaps(&mut instance, factor))?;
        over_instances.add(&instance);
        worst_mixing = worst_mixing.into_iter().chain(read_mixing(&instance)?).reduce(WorstMixing::with);
        if pairing.add(read_matrix(&instance, &LAMBDA)?) {
            over_midpoints.add_midpoint(&previous, &instance);
            over_pairs.add(&across([&previous, &instance], factors));
        }
        previous = instance;
    }
    let mut record = over_instances.into_record();
    record.merge(of_pca.into_record());
    if let Some(factor) = pairing.stderr_factor() {
        record.merge(over_midpoints.standard_errors(factor));
    }
    record.merge(over_pairs.into_record());
    add_checks(&mut record, factors, &pairing)?;
    if let Some(worst) = &worst_mixing {
        record.merge(WORST_MIXING.record(worst));
    }
    Ok(record)
}
