//! Whether the chains have mixed, by split R-hat and the integrated autocorrelation time.

use super::{Chain, Schedule, for_each_chain, mean_of};
use crate::gibbs::kernels::transposed;
use crate::numeric::statistics::Mean;
use crate::operator::vector::{dot, squared_distance};
use crate::parallel::Comm;
use serde::{Deserialize, Serialize};

const R_HAT_LIMIT: f64 = 1.05;
/// Independent draws that each chain must be worth.
const FEWEST_DRAWS: f64 = 25.0;
/// Shorter chains that have not mixed cannot show why.
pub const FEWEST_SWEEPS: usize = 100;
/// Chains are trapped if their means scatter with this many times the variance that their autocorrelation explains.
const TRAPPED_SCATTER: f64 = 10.0;
/// Below this, a gap of the ladder lets nothing through.
const LOWEST_SWAP_RATE: f64 = 0.02;
/// Sokal's window: autocorrelations are summed up to this many autocorrelation times.
const WINDOW: f64 = 5.0;

/// Why chains have not mixed. Of several reasons, the last counts. The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Obstacle {
    Slow = 1,
    Trapped = 2,
    UnmetConstraints = 3,
    FewSwaps = 4,
    TooShortToJudge = 5,
}

impl Obstacle {
    pub fn from_number(number: f64) -> Option<Self> {
        let all = [Self::Slow, Self::Trapped, Self::UnmetConstraints, Self::FewSwaps, Self::TooShortToJudge];
        all.into_iter().find(|&obstacle| obstacle as usize as f64 == number)
    }

    /// Whether the cure is more rungs, as opposed to more sweeps.
    pub fn needs_temperatures(self) -> bool {
        matches!(self, Self::Trapped | Self::FewSwaps)
    }

    /// What was seen, and what to do.
    pub fn advice(self) -> String {
        match self {
            Self::Slow => format!(
                "they need R-hat below {R_HAT_LIMIT} and a length of {FEWEST_DRAWS} autocorrelation times, so raise --sweeps"
            ),
            Self::Trapped => {
                "without tempering they stay trapped near where they started, so raise --temperatures".into()
            }
            Self::UnmetConstraints => {
                "some never fitted all the labels, so raise --sweeps, or use a model with --noise if labels can be wrong"
                    .into()
            }
            Self::FewSwaps => format!(
                "some rungs swap less than {}% of the time, so raise --temperatures",
                100.0 * LOWEST_SWAP_RATE
            ),
            Self::TooShortToJudge => format!("they are too short to tell why, so raise --sweeps to {FEWEST_SWEEPS} or more"),
        }
    }
}

/// The worst of each diagnostic over the quantities examined.
#[derive(Clone, Copy, Debug)]
pub struct Mixing {
    /// Split R-hat: the spread over all half chains, relative to that within one.
    pub r_hat: f64,
    /// Sweeps per independent draw, 1 + 2Σρ. It cannot be below the spacing of the kept draws.
    pub autocorrelation_time: f64,
    /// The lowest rate of swaps between neighbouring rungs; NaN without tempering.
    pub swap_rate: f64,
    /// Walkers that went from the prior to the target, per chain; NaN without tempering.
    pub ladder_crossings: f64,
    /// `None` if the chains have mixed.
    pub obstacle: Option<Obstacle>,
    pub schedule: Schedule,
}

/// Half a chain of a vector of quantities.
#[derive(Serialize, Deserialize)]
struct HalfChain {
    mean: Vec<f64>,
    /// Summed over the vector.
    variance: f64,
}

fn halves(trace: &[f64], draws: usize) -> [HalfChain; 2] {
    let len = draws / 2;
    [0, len].map(|first| {
        let half = trace.chunks(trace.len() / draws).skip(first).take(len);
        let mean = mean_of(half.clone());
        HalfChain { variance: half.map(|draw| squared_distance(draw, &mean)).sum::<f64>() / (len as f64 - 1.0), mean }
    })
}

/// R-hat from the halves of chains of `draws` draws each.
fn split_r_hat(halves: &[HalfChain], draws: usize) -> f64 {
    let count = halves.len() as f64;
    let centre = mean_of(halves.iter().map(|half| half.mean.as_slice()));
    let between = halves.iter().map(|half| squared_distance(&half.mean, &centre)).sum::<f64>() / (count - 1.0);
    let within = halves.iter().map(|half| half.variance).sum::<f64>() / count;
    // A quantity that never changes may still differ in its last bits.
    let rounding = 1e-20 * (1.0 + dot(&centre, &centre));
    ((within * (1.0 - ((draws / 2) as f64).recip()) + between + rounding) / (within + rounding)).sqrt()
}

fn r_hat(traces: &[&[f64]]) -> f64 {
    let draws = traces[0].len();
    split_r_hat(&traces.iter().flat_map(|trace| halves(trace, draws)).collect::<Vec<_>>(), draws)
}

/// 1 + 2Σρ in draws, from the autocorrelation pooled over the chains.
fn autocorrelation_time(traces: &[&[f64]]) -> f64 {
    let draws = traces[0].len();
    let mut centred = Vec::new();
    for trace in traces {
        let mean = trace.iter().sum::<f64>() / draws as f64;
        centred.push(trace.iter().map(|value| value - mean).collect::<Vec<_>>());
    }
    let covariance = |lag: usize| centred.iter().map(|trace| dot(&trace[lag..], &trace[..draws - lag])).sum::<f64>();
    let variance = covariance(0);
    let rounding = 1e-20 * (draws as f64 + traces.iter().map(|trace| dot(trace, trace)).sum::<f64>());
    let mut time = 1.0;
    let mut lag = 0;
    while variance > rounding && lag + 1 < draws / 2 && (lag as f64) < WINDOW * time {
        lag += 1;
        time += 2.0 * covariance(lag) / variance;
    }
    time
}

impl Mixing {
    pub fn has_mixed(&self) -> bool {
        self.obstacle.is_none()
    }

    /// Examines the energy, all variables together, and the `slow` quantities of each draw. Collective.
    pub fn of(chains: &[Chain], schedule: &Schedule, comm: &Comm, slow: impl Fn(&[f64]) -> Vec<f64> + Sync) -> Self {
        let swap_rate = chains.iter().map(|chain| chain.lowest_swap_rate).fold(f64::NAN, f64::min);
        let crossings: Mean = chains.iter().map(|chain| chain.crossings as f64).collect();
        let ladder_crossings = if schedule.temperatures > 1 { crossings.value() } else { f64::NAN };
        let allowed = chains.iter().all(Chain::is_allowed);
        let draws = chains[0].energies.len();
        let examine = |index: usize| {
            let chain = &chains[index];
            let by_draw: Vec<f64> = chain.draws().flat_map(&slow).collect();
            let mut traces = transposed(&by_draw, by_draw.len() / draws);
            traces.extend(chain.energies.iter().filter(|_| allowed));
            (traces, halves(&chain.values, draws))
        };
        let (traces, variables): (Vec<_>, Vec<_>) = for_each_chain(chains.len(), comm, examine).into_iter().unzip();
        let mut worst = split_r_hat(variables.as_flattened(), draws);
        let mut time = 1f64;
        for start in (0..traces[0].len()).step_by(draws) {
            let quantity: Vec<_> = traces.iter().map(|traces| &traces[start..start + draws]).collect();
            worst = worst.max(r_hat(&quantity));
            time = time.max(autocorrelation_time(&quantity));
        }
        let autocorrelation_time = time * schedule.spacing() as f64;
        let lengths = schedule.sweeps as f64 / autocorrelation_time;
        // Half a chain is worth lengths/2 independent draws, so R-hat² − 1 should be about 2/lengths.
        let is_apart = worst >= R_HAT_LIMIT && worst * worst - 1.0 > TRAPPED_SCATTER * 2.0 / lengths;
        let has_gap = swap_rate < LOWEST_SWAP_RATE;
        let obstacle = if allowed && !has_gap && lengths >= FEWEST_DRAWS && worst < R_HAT_LIMIT {
            None
        } else if schedule.sweeps < FEWEST_SWEEPS {
            Some(Obstacle::TooShortToJudge)
        } else if has_gap {
            Some(Obstacle::FewSwaps)
        } else if schedule.temperatures == 1 && (is_apart || !allowed) {
            Some(Obstacle::Trapped)
        } else if !allowed {
            Some(Obstacle::UnmetConstraints)
        } else {
            Some(Obstacle::Slow)
        };
        Self { r_hat: worst, autocorrelation_time, swap_rate, ladder_crossings, obstacle, schedule: *schedule }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Key;

    /// xₜ = ρxₜ₋₁ + noise, for which 1 + 2Σρ = (1 + ρ)/(1 − ρ).
    fn autoregression(chain: usize, rho: f64, offset: f64) -> Vec<f64> {
        let mut trace = vec![0.0; 50_000];
        Key { seed: 1, sample: 0 }.stream("test").lane(chain).normals(0, &mut trace);
        (1..trace.len()).for_each(|t| trace[t] += rho * trace[t - 1]);
        trace.into_iter().map(|value| value + offset).collect()
    }

    #[test]
    fn diagnostics_match_an_autoregression_and_notice_a_stray_chain() {
        let (a, b, stray) = (autoregression(0, 0.8, 0.0), autoregression(1, 0.8, 0.0), autoregression(2, 0.8, 2.0));
        // The relative error of a windowed sum is √(2(2·window + 1)/draws) = 0.043.
        assert!((autocorrelation_time(&[&a, &b]) / 9.0 - 1.0).abs() < 4.0 * 0.043);
        assert!(r_hat(&[&a, &b]) < 1.001);
        assert!(r_hat(&[&a, &b, &stray]) > R_HAT_LIMIT);
    }

    #[test]
    fn frozen_chains_have_mixed_only_if_they_agree() {
        let (ones, twos) = ([1.0; 8], [2.0; 8]);
        assert_eq!((r_hat(&[&ones, &ones]), autocorrelation_time(&[&ones, &ones])), (1.0, 1.0));
        assert!(r_hat(&[&ones, &twos]) > R_HAT_LIMIT);
    }
}
