//! Averages over instances, and the checks that rest on them.
//!
//! Consecutive instances that share λ form a pair. A pair gives an unbiased variance across
//! instances at fixed λ, and counts as one observation in a standard error if λ was drawn for it.

use super::observables::suffix;
use crate::numeric::statistics::Mean;
use crate::operator::vector::dot;
use crate::record::{Array, Averages, Record};
use crate::store::sample::Sample;

/// A check of one number fails at this many standard errors: by chance, once in 16000 times.
const SCORE_LIMIT: f64 = 4.0;
/// The fewest observations whose spread means anything.
const FEWEST: f64 = 4.0;
const ROUNDING: f64 = 1e-12;

/// Adds the differences that vanish on average, as `posterior/NAME_gap`.
fn add_gaps(record: &mut Record, suffix: &str) {
    let mut gap = |name: &str, description: &str, [a, b]: [&str; 2], weight: &dyn Fn(usize, &Array) -> f64| {
        let of = |name: &str| record.get(&format!("posterior/{name}{suffix}"));
        if let (Some(a), Some(b)) = (of(a), of(b)) {
            let values = a.values.iter().zip(&b.values).enumerate().map(|(i, (x, y))| x + weight(i, a) * y).collect();
            record.put(&format!("posterior/{name}_gap{suffix}"), description, &a.axes.clone(), values);
        }
    };
    gap("nishimori", "⟨Q⟩ − ⟨Q12⟩", ["overlap", "replica_overlap"], &|_, _| -1.0);
    gap("nishimori_square", "⟨‖Q‖²⟩ − ⟨‖Q12‖²⟩", ["overlap_square", "replica_square"], &|_, _| {
        -1.0
    });
    let halved_diagonal =
        |entry: usize, array: &Array| if entry.is_multiple_of(array.axes[0].len + 1) { 0.5 } else { 1.0 };
    gap("conjugate", "⟨L⟩ + ⟨Q⟩, with half of ⟨Q⟩ on the diagonal", ["conjugate", "overlap"], &halved_diagonal);
}

/// The variances across the two instances of a pair.
fn variances([a, b]: [&Record; 2], blocks: usize) -> Record {
    let mut pair = Record::default();
    for suffix in (0..blocks).map(suffix) {
        for (name, description, matrix) in [
            ("total", "⟨‖Q − E⟨Q⟩‖²⟩ at fixed λ", "overlap"),
            ("total_conjugate", "⟨‖L − E⟨L⟩‖²⟩ at fixed λ", "conjugate"),
        ] {
            let (mean, square) = (format!("posterior/{matrix}{suffix}"), format!("posterior/{matrix}_square{suffix}"));
            let (x, y) = (a.values(&mean), b.values(&mean));
            let product = if x.len() == y.len() { dot(x, y) } else { f64::NAN };
            let total = (a.scalar(&square) + b.scalar(&square)) / 2.0 - product;
            pair.put_scalar(&format!("posterior/{name}{suffix}"), description, total);
        }
    }
    let noise: f64 = [a, b].iter().flat_map(|record| record.values("mixing/free_energy_error")).map(|e| e * e).sum();
    let difference = a.scalar("posterior/free_energy") - b.scalar("posterior/free_energy");
    pair.put_scalar("posterior/free_energy_variance", "Var F at fixed λ", (difference * difference - noise) / 2.0);
    pair
}

fn midpoint(a: &Record, b: &Record) -> Record {
    let mut middle = Record::default();
    for (path, array) in a.iter().filter(|(path, _)| path.starts_with("posterior/") && b.get(path).is_some()) {
        let values = array.values.iter().zip(b.values(path)).map(|(a, b)| (a + b) / 2.0);
        middle.put(path, "", &array.axes, values.collect());
    }
    middle
}

/// The normal deviate with the tail probability of Student's `t` (Bailey's approximation).
fn normal_score(t: f64, freedom: f64) -> f64 {
    let logarithm = (t * t / (freedom + 1.0 / 12.0)).ln_1p();
    (8.0 * freedom + 1.0) / (8.0 * freedom + 9.0) * ((freedom + 19.0 / 12.0) * logarithm).sqrt()
}

/// The entries of `average/GAP` in standard errors, for a quantity of the size of `average/SIZE`.
fn deviations(summary: &Record, gap: &str, size: &str, instances: f64) -> Vec<f64> {
    let average = |name: &str| summary.values(&format!("average/{name}"));
    // An event too rare to have been seen could still shift the mean by about this much.
    let unseen = average(size).iter().fold(0.0, |most, value| value.abs().max(most)) / (2.0 * instances) + ROUNDING;
    average(gap).iter().zip(average(&format!("{gap}_stderr"))).map(|(mean, error)| mean / error.hypot(unseen)).collect()
}

/// How far f(0) − f(λ) lies outside [0, ½Tr λΩ], in standard errors.
fn lemma_deviation(summary: &Record) -> f64 {
    let average = |name: &str| summary.scalar(&format!("average/{name}"));
    let (shift, error) = (average("free_energy_shift"), average("free_energy_shift_stderr"));
    let excess = shift - shift.max(0.0).min(average("side_energy"));
    excess / (error.hypot(average("side_energy_stderr")) + ROUNDING)
}

fn put_checks(summary: &mut Record, blocks: usize, instances: f64, observations: f64) {
    let in_all_blocks = |gap: &str, size: &str| -> Vec<f64> {
        let of = |end: String| deviations(summary, &format!("{gap}_gap{end}"), &format!("{size}{end}"), instances);
        (0..blocks).map(suffix).flat_map(of).collect()
    };
    let nishimori = [in_all_blocks("nishimori", "overlap"), in_all_blocks("nishimori_square", "overlap_square")];
    for (name, statement, deviations) in [
        ("nishimori", "the Nishimori identities", nishimori.concat()),
        ("conjugate", "the mean of L", in_all_blocks("conjugate", "overlap")),
        ("lemma_3", "0 ≤ f(0) − f(λ) ≤ ½Tr λΩ", vec![lemma_deviation(summary)]),
    ] {
        let scores = deviations.iter().filter(|_| observations >= FEWEST).map(|&t| normal_score(t, observations - 1.0));
        let score = scores.fold(f64::NAN, f64::max);
        // The largest of m normal scores passes this no more often than a single one passes the limit.
        let limit = (SCORE_LIMIT.powi(2) + 2.0 * (deviations.len() as f64).ln()).sqrt();
        let passed = if score.is_nan() { f64::NAN } else { f64::from(score < limit) };
        summary.put_scalar(
            &format!("checks/{name}_score"),
            &format!("largest deviation from {statement}, in σ"),
            score,
        );
        summary.put_scalar(&format!("checks/{name}_passed"), &format!("1 if the data agree with {statement}"), passed);
    }
    summary.put_scalar("checks/instances", "instances that were averaged", instances);
}

/// The worst of the chains' diagnostics over the instances.
struct WorstMixing {
    mixed: Mean,
    r_hat: f64,
    time: f64,
    swap_rate: f64,
}

impl WorstMixing {
    fn add(&mut self, record: &Record) {
        self.mixed.add(record.scalar("mixing/mixed"));
        self.r_hat = self.r_hat.max(record.scalar("mixing/r_hat"));
        self.time = self.time.max(record.scalar("mixing/autocorrelation_time"));
        self.swap_rate = self.swap_rate.min(record.scalar("mixing/swap_rate"));
    }

    fn put(&self, summary: &mut Record, instances: f64) {
        if !self.mixed.value().is_nan() {
            let unmixed = (instances * (1.0 - self.mixed.value())).round();
            summary.put_scalar("checks/unmixed", "instances whose chains have not mixed", unmixed);
            summary.put_scalar("checks/r_hat", "largest split R-hat", self.r_hat);
            summary.put_scalar(
                "checks/autocorrelation_time",
                "largest number of sweeps per independent draw",
                self.time,
            );
            summary.put_scalar("checks/swap_rate", "lowest swap rate of a tempering ladder", self.swap_rate);
        }
    }
}

/// The `average/` and `checks/` arrays, for a model with so many studied `blocks`.
pub fn summarise(samples: &mut dyn Iterator<Item = Sample>, blocks: usize) -> Record {
    let [mut singles, mut middles, mut spreads] = [(); 3].map(|()| Averages::default());
    let mut mixing = WorstMixing { mixed: Mean::default(), r_hat: f64::NAN, time: f64::NAN, swap_rate: f64::NAN };
    let (mut instances, mut pairs, mut lambda_varies, mut previous) = (0.0, 0.0, false, None::<(Record, bool)>);
    spreads.add(&variances([&Record::default(); 2], blocks), "posterior");
    for mut record in samples.filter(|sample| sample.failure.is_none()).map(|sample| sample.record) {
        (0..blocks).for_each(|block| add_gaps(&mut record, &suffix(block)));
        singles.add(&record, "posterior");
        mixing.add(&record);
        instances += 1.0;
        let mut paired = false;
        if let Some((earlier, taken)) = &previous {
            let shared = earlier.values("posterior/lambda") == record.values("posterior/lambda");
            (lambda_varies, paired) = (lambda_varies || !shared, shared && !taken);
            if paired {
                middles.add(&midpoint(earlier, &record), "posterior");
                spreads.add(&variances([earlier, &record], blocks), "posterior");
                pairs += 1.0;
            }
        }
        previous = Some((record, paired));
    }
    let (mut summary, by_pairs) = (singles.into_record(), lambda_varies && pairs >= 2.0);
    for (path, errors) in middles.into_record().iter().filter(|(path, _)| by_pairs && path.ends_with("_stderr")) {
        let values = errors.values.iter().map(|error| error * f64::sqrt(2.0 * pairs / instances));
        summary.put(path, &errors.description, &errors.axes, values.collect());
    }
    summary.merge(spreads.into_record());
    put_checks(&mut summary, blocks, instances, if by_pairs { pairs } else { instances });
    mixing.put(&mut summary, instances);
    summary
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn students_quantiles_map_to_the_normal_one() {
        // The upper 0.0005 points of t with 3, 10 and 100 degrees of freedom, and of N(0, 1).
        for (t, freedom) in [(12.924, 3.0), (4.587, 10.0), (3.390, 100.0)] {
            assert!((normal_score(t, freedom) - 3.2905).abs() < 0.05);
        }
    }
}
