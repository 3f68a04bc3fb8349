//! Reads the samples back for the averages over instances, and for the checks that rest on them.

use super::quantities::axes::of_factor;
use super::quantities::{sample, summary};
use crate::bayes::checks::{Check, Identity};
use crate::bayes::instance_averages::{BlockMeans, Pairing, TotalFluctuations, WorstMixing, free_energy_variance};
use crate::bayes::observables::Fluctuations;
use crate::error::{Error, Result};
use crate::gibbs::mcmc::mixing::Mixing;
use crate::numeric::small::Matrix;
use crate::numeric::statistics::Estimate;
use crate::quantity::{Averages, Quantity, Record};
use crate::store::sample::Sample;

const NOT_MEASURED: Estimate = Estimate { value: f64::NAN, stderr: f64::NAN };

fn read_matrix(record: &Record, quantity: &Quantity) -> Result<Matrix> {
    let values = record.read(quantity)?.values.clone();
    Matrix::from_shape_vec([values.len().isqrt(); 2], values).map_err(|error| Error::input(error).at(&quantity.path))
}

fn read_block(record: &Record, factor: usize) -> Result<BlockMeans> {
    let matrix = |quantity| read_matrix(record, &of_factor(quantity, factor));
    let number = |quantity| record.number(&of_factor(quantity, factor));
    let fluctuations = || -> Result<_> {
        Ok(Fluctuations {
            conjugate: matrix(&sample::CONJUGATE)?,
            overlap_square: number(&sample::OVERLAP_SQUARE)?,
            replica_square: number(&sample::REPLICA_SQUARE)?,
            conjugate_square: number(&sample::CONJUGATE_SQUARE)?,
            thermal: number(&sample::THERMAL)?,
            thermal_about_replicas: number(&sample::THERMAL_ABOUT_REPLICAS)?,
            thermal_replicas: number(&sample::THERMAL_REPLICAS)?,
            thermal_conjugate: number(&sample::THERMAL_CONJUGATE)?,
        })
    };
    Ok(BlockMeans {
        overlap: matrix(&sample::OVERLAP)?,
        replica_overlap: matrix(&sample::REPLICA_OVERLAP)?,
        fluctuations: record.find(&sample::THERMAL).is_some().then(fluctuations).transpose()?,
    })
}

/// Only Markov chains have it.
fn read_mixing(record: &Record) -> Result<Option<Mixing>> {
    let Some(mixed) = record.find_number(&sample::MIXED) else { return Ok(None) };
    Ok(Some(Mixing {
        r_hat: record.number(&sample::R_HAT)?,
        autocorrelation_time: record.number(&sample::AUTOCORRELATION_TIME)?,
        swap_rate: record.number(&sample::SWAP_RATE)?,
        ladder_crossings: record.number(&sample::LADDER_CROSSINGS)?,
        mixed: mixed == 1.0,
    }))
}

/// AMP does not measure it, and enumeration makes no error.
fn read_free_energy(record: &Record) -> Estimate {
    let stderr = record.find_number(&sample::FREE_ENERGY_ERROR).unwrap_or(0.0);
    record.find_number(&sample::FREE_ENERGY).map_or(NOT_MEASURED, |value| Estimate { value, stderr })
}

/// The average of each entry of a quantity. Empty if the run has not measured it.
pub fn read_average(averages: &Record, quantity: &Quantity) -> Result<Vec<Estimate>> {
    let average = quantity.average();
    let Some(means) = averages.find(&average) else { return Ok(Vec::new()) };
    let errors = &averages.read(&average.stderr())?.values;
    Ok(means.values.iter().zip(errors).map(|(&value, &stderr)| Estimate { value, stderr }).collect())
}

/// As [`read_average`], for a scalar.
pub fn read_scalar_average(averages: &Record, quantity: &Quantity) -> Result<Estimate> {
    Ok(read_average(averages, quantity)?.pop().unwrap_or(NOT_MEASURED))
}

fn pair_record(totals: impl Iterator<Item = TotalFluctuations>, free_energy_variance: f64) -> Record {
    let mut record = Record::default();
    record.store(&summary::FREE_ENERGY_VARIANCE, &free_energy_variance);
    for (factor, total) in totals.enumerate() {
        record.merge(summary::TOTAL_FLUCTUATIONS.record_as(&total, |quantity| of_factor(quantity, factor)));
    }
    record
}

fn checks_record(averages: &Record, factors: usize, pairing: &Pairing) -> Result<Record> {
    let mut nishimori = Vec::new();
    let mut conjugate = Vec::new();
    for factor in 0..factors {
        let average = |quantity| read_average(averages, &of_factor(quantity, factor));
        let identity = |gap, size| Ok::<_, Error>(Identity { gap: average(gap)?, size: average(size)? });
        nishimori.push(identity(&summary::NISHIMORI_GAP, &sample::OVERLAP)?);
        nishimori.push(identity(&summary::NISHIMORI_SQUARE_GAP, &sample::OVERLAP_SQUARE)?);
        conjugate.push(identity(&summary::CONJUGATE_GAP, &sample::OVERLAP)?);
    }
    let shift = read_scalar_average(averages, &sample::FREE_ENERGY_SHIFT)?;
    let side_energy = read_scalar_average(averages, &sample::SIDE_ENERGY)?;
    let mut record = Record::default();
    for (score, passed, check) in [
        (&summary::NISHIMORI_SCORE, &summary::NISHIMORI_PASSED, Check::of_identities(&nishimori, pairing)),
        (&summary::CONJUGATE_SCORE, &summary::CONJUGATE_PASSED, Check::of_identities(&conjugate, pairing)),
        (&summary::LEMMA_3_SCORE, &summary::LEMMA_3_PASSED, Check::of_lemma_3(shift, side_energy, pairing)),
    ] {
        record.store(score, &check.score);
        record.store(passed, &check.passed);
    }
    record.store(&summary::INSTANCES, &pairing.instances);
    Ok(record)
}

/// The `average/` and `checks/` arrays, for a model with so many studied blocks.
pub fn summarise(samples: &mut dyn Iterator<Item = Sample>, factors: usize) -> Result<Record> {
    let averages_of = |lists: &[&[&Quantity]]| {
        let declared = lists.concat();
        Averages::of((0..factors).flat_map(|factor| declared.iter().map(move |quantity| of_factor(quantity, factor))))
    };
    let mut over_instances = averages_of(&[sample::SAMPLE_QUANTITIES, &[summary::GAPS.quantities]].concat());
    let mut over_midpoints = over_instances.clone();
    let mut over_pairs = averages_of(&[summary::TOTAL_FLUCTUATIONS.quantities, &[&summary::FREE_ENERGY_VARIANCE]]);
    // A run without a pair stores these too, as NaN.
    over_pairs.add(&pair_record((0..factors).map(|_| TotalFluctuations::UNKNOWN), f64::NAN));
    let mut pairing = Pairing::default();
    let mut worst_mixing = None;
    let mut previous: Option<(Record, Vec<BlockMeans>)> = None;
    for mut record in samples.filter(|sample| sample.failure.is_none()).map(|sample| sample.record) {
        let blocks = (0..factors).map(|factor| read_block(&record, factor)).collect::<Result<Vec<_>>>()?;
        for (factor, block) in blocks.iter().enumerate() {
            record.merge(summary::GAPS.record_as(&block.gaps(), |quantity| of_factor(quantity, factor)));
        }
        over_instances.add(&record);
        if let Some(mixing) = read_mixing(&record)? {
            worst_mixing.get_or_insert(WorstMixing::NO_INSTANCE).add(&mixing);
        }
        let completes_pair = pairing.add(read_matrix(&record, &sample::LAMBDA)?);
        if let Some((first, first_blocks)) = previous.filter(|_| completes_pair) {
            over_midpoints.add_midpoint(&first, &record);
            let totals = first_blocks.iter().zip(&blocks).map(|(a, b)| TotalFluctuations::of_pair(a, b));
            over_pairs
                .add(&pair_record(totals, free_energy_variance(read_free_energy(&first), read_free_energy(&record))));
        }
        previous = Some((record, blocks));
    }
    let mut record = over_instances.into_record();
    if let Some(factor) = pairing.stderr_factor() {
        record.merge(over_midpoints.standard_errors(factor));
    }
    record.merge(over_pairs.into_record());
    record.merge(checks_record(&record, factors, &pairing)?);
    if let Some(worst) = &worst_mixing {
        record.merge(summary::WORST_MIXING.record(worst));
    }
    Ok(record)
}
