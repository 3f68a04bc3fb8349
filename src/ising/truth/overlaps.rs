//! The distribution P(q) of the overlap q = σ¹·σ²/N of two replicas.

use crate::gibbs::mcmc::mean_of;
use crate::numeric::jackknife::Jackknife;
use crate::numeric::statistics::Estimate;
use crate::operator::Buffer;
use crate::operator::fast::walsh_kernel;

/// Two chains are compared in about so many pairs of draws, but each draw has at least a few partners.
const PAIRS: usize = 1 << 16;
const FEWEST_PARTNERS: usize = 8;

#[derive(Clone, Debug)]
pub struct Overlaps {
    /// The probability of q = −1 + 2k/N, for k = 0…N.
    pub distribution: Vec<f64>,
    /// ⟨q²⟩ and ⟨q⁴⟩.
    pub square: Estimate,
    pub fourth_power: Estimate,
    pub binder: Estimate,
}

/// It is 0 for a Gaussian q of mean 0, and 1 if |q| has one value.
pub fn binder_ratio(square: f64, fourth_power: f64) -> f64 {
    (3.0 - fourth_power / (square * square)) / 2.0
}

fn moment(distribution: &[f64], power: i32) -> f64 {
    let values = Overlaps::values(distribution.len() - 1);
    values.iter().zip(distribution).map(|(q, probability)| probability * q.powi(power)).sum()
}

/// One bit a spin.
fn packed(spins: &[f64]) -> Vec<u64> {
    spins.chunks(64).map(|word| word.iter().fold(0, |bits, &spin| bits << 1 | u64::from(spin > 0.0))).collect()
}

/// P(q) between two equally long lists of packed draws.
fn distribution_between(n: usize, first: &[Vec<u64>], second: &[Vec<u64>]) -> Vec<f64> {
    let draws = first.len();
    let partners = (PAIRS / draws).max(FEWEST_PARTNERS).min(draws);
    let mut counts = vec![0usize; n + 1];
    for shift in (0..partners).map(|partner| partner * draws / partners) {
        for (own, other) in first.iter().zip(second[shift..].iter().chain(second)) {
            let differing: u32 = own.iter().zip(other).map(|(own, other)| (own ^ other).count_ones()).sum();
            counts[n - differing as usize] += 1;
        }
    }
    counts.into_iter().map(|count| count as f64 / (draws * partners) as f64).collect()
}

impl Overlaps {
    /// Those that q can take.
    pub fn values(n: usize) -> Vec<f64> {
        (0..=n).map(|agreeing| (2.0 * agreeing as f64 - n as f64) / n as f64).collect()
    }

    /// From the probabilities of all 2ᴺ states, whose bits are the spins. The sites at which two replicas differ are
    /// distributed as their autocorrelation, which the Walsh transform turns into a square.
    pub fn of_probabilities(mut probabilities: Buffer) -> Self {
        let (states, n) = (probabilities.len(), probabilities.len().ilog2() as usize);
        walsh_kernel::transform(&mut probabilities, 1);
        probabilities.iter_mut().for_each(|coefficient| *coefficient *= *coefficient);
        walsh_kernel::transform(&mut probabilities, 1);
        let mut distribution = vec![0.0; n + 1];
        // Summing in blocks keeps the rounding errors of 2ᴺ terms small.
        for (block, weights) in probabilities.chunks(1 << 12).enumerate() {
            let mut sums = vec![0.0; n + 1];
            for (differing, weight) in (block << 12..).zip(weights) {
                sums[n - differing.count_ones() as usize] += weight;
            }
            distribution.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum / states as f64);
        }
        distribution.iter_mut().for_each(|probability| *probability = probability.max(0.0));
        let (square, fourth_power) = (moment(&distribution, 2), moment(&distribution, 4));
        let [square, fourth_power, binder] =
            [square, fourth_power, binder_ratio(square, fourth_power)].map(Estimate::exact);
        Self { distribution, square, fourth_power, binder }
    }

    /// From the draws of independent chains. The two replicas always come from different ones.
    pub fn of_draws<'a>(n: usize, chains: impl Iterator<Item = impl Iterator<Item = &'a [f64]>>) -> Self {
        let chains: Vec<Vec<Vec<u64>>> = chains.map(|draws| draws.map(packed).collect()).collect();
        let with_earlier = |a: usize| (0..a).map(|b| distribution_between(n, &chains[a], &chains[b])).collect();
        let pairs: Vec<Vec<Vec<f64>>> = (0..chains.len()).map(with_earlier).collect();
        let [square, fourth_power] = [2, 4]
            .map(|power| Jackknife::over_distinct(chains.len(), |[a, b]| moment(&pairs[a.max(b)][a.min(b)], power)));
        let all: Vec<&[f64]> = pairs.iter().flatten().map(Vec::as_slice).collect();
        Self {
            distribution: mean_of(all.into_iter()),
            square: square.estimate(),
            fourth_power: fourth_power.estimate(),
            binder: square.combine(&fourth_power, binder_ratio).estimate(),
        }
    }
}
