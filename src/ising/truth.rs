//! The true magnetisation of an Ising model, with the weight exp(βσᵀJσ/2 + h·σ) of Dudeja, Lu and Sen
//! (arXiv:2204.04281).

use super::measure::{Ising, spins};
use crate::error::{Result, require};
use crate::gibbs::enumeration::{self, Enumeration};
use crate::gibbs::mcmc::mixing::Mixing;
use crate::gibbs::mcmc::{self, Schedule, mean_of};
use crate::gibbs::measure::GibbsCost;
use crate::numeric::statistics::{Estimate, Mean};
use crate::operator::vector::dot;
use crate::parallel::Comm;
use crate::random::Key;
use std::f64::consts::LN_2;

const CHAINS: usize = 8;
/// The spins that one chain may keep.
const KEPT_VALUES: usize = 1 << 21;

#[derive(Clone, Copy, Debug)]
pub enum TruthMethod {
    /// Enumeration, up to N = 32.
    Exact,
    /// Parallel tempering from β = 0. `None` chooses the temperatures from N; with one there is no ln Z.
    Mcmc { sweeps: usize, temperatures: Option<usize> },
}

/// Standard errors are 0 under enumeration.
#[derive(Clone, Debug)]
pub struct Truth {
    pub magnetization: Vec<f64>,
    pub magnetization_stderr: Vec<f64>,
    /// Independent estimates of the magnetisation: one per chain, or the exact one twice.
    estimates: Vec<Vec<f64>>,
    /// ln Σ_σ weight.
    pub log_partition: Estimate,
    /// `None` under enumeration.
    pub mixing: Option<Mixing>,
}

fn schedule(n: usize, sweeps: usize, temperatures: Option<usize>) -> Schedule {
    let temperatures = temperatures.unwrap_or_else(|| Schedule::temperatures_for(&spins(n)));
    Schedule { chains: CHAINS, temperatures, sweeps, most_draws: (KEPT_VALUES / n).max(256) }
}

impl TruthMethod {
    /// Refuses a size or a schedule that the method cannot take.
    pub fn check(self, n: usize) -> Result<()> {
        match self {
            Self::Exact => enumeration::check(&spins(n)),
            Self::Mcmc { sweeps, temperatures } => {
                require!((1..=1 << 30).contains(&sweeps), "--sweeps must be between 1 and 2^30");
                require!(
                    (1..=1 << 30).contains(&temperatures.unwrap_or(1)),
                    "--temperatures must be between 1 and 2^30"
                );
                Ok(())
            }
        }
    }

    /// That can share the work.
    pub fn most_cores(self) -> usize {
        if matches!(self, Self::Mcmc { .. }) { CHAINS } else { usize::MAX }
    }

    /// Each rank holds all of J twice while it gathers it.
    pub fn cost(self, n: usize) -> GibbsCost {
        let size = n as f64;
        let (memory, flops) = match self {
            Self::Exact => (6.0 * size.exp2() / 4096.0, 20.0 * size.exp2()),
            Self::Mcmc { sweeps, temperatures } => {
                let schedule = schedule(n, sweeps, temperatures);
                let vectors = (CHAINS + 2) * sweeps.min(schedule.most_draws) + 5 * CHAINS * schedule.temperatures;
                (size * vectors as f64, schedule.work() * size * (size + 100.0))
            }
        };
        GibbsCost { memory: memory + 2.0 * size * size, flops, traffic: 0.0 }
    }
}

impl Truth {
    /// `coupling` is the whole symmetric J, row-major and alike on every rank. `method` has passed
    /// its check. Collective.
    pub fn compute(coupling: &[f64], beta: f64, field: &[f64], method: TruthMethod, key: Key, comm: &Comm) -> Self {
        let measure = Ising::new(coupling, beta, field);
        let n = field.len();
        let TruthMethod::Mcmc { sweeps, temperatures } = method else {
            let sum = Enumeration::new(&measure, comm);
            let probability = |slot| sum.marginals.joint(slot, slot);
            let exact = (0..n).map(|site| probability(2 * site + 1) - probability(2 * site)).collect();
            return Self::new(vec![exact; 2], Estimate { value: sum.log_partition, stderr: 0.0 }, None);
        };
        let schedule = schedule(n, sweeps, temperatures);
        let chains = mcmc::run(&measure, &schedule, None, key, comm);
        let reference = chains[0].draws().next_back().expect("a chain keeps a draw");
        let overlaps = |draw: &[f64]| vec![dot(draw, reference), dot(draw, reference).abs(), dot(draw, field)];
        let mixing = Mixing::of(&chains, &schedule, comm, overlaps);
        let estimates = chains.iter().map(|chain| mean_of(chain.draws())).collect();
        Self::new(estimates, mcmc::log_partition(&chains), Some(mixing))
    }

    /// The ln Z that is given has the uniform prior's 2⁻ᴺ in it.
    fn new(estimates: Vec<Vec<f64>>, log_partition: Estimate, mixing: Option<Mixing>) -> Self {
        let n = estimates[0].len();
        let sites: Vec<Mean> = (0..n).map(|site| estimates.iter().map(|spins| spins[site]).collect()).collect();
        Self {
            magnetization: sites.iter().map(Mean::value).collect(),
            magnetization_stderr: sites.iter().map(Mean::stderr).collect(),
            estimates,
            log_partition: Estimate { value: log_partition.value + n as f64 * LN_2, ..log_partition },
            mixing,
        }
    }

    /// ‖⟨σ⟩ − m‖²/N. Only products of independent estimates enter, which
    /// takes the sampling noise out, so the value can fall a little below zero.
    pub fn square_distance(&self, m: &[f64]) -> Estimate {
        let offset = |estimate: &Vec<f64>| estimate.iter().zip(m).map(|(estimate, m)| estimate - m).collect();
        let offsets: Vec<Vec<f64>> = self.estimates.iter().map(offset).collect();
        let count = offsets.len();
        let with_others = |a: usize| {
            let products = (0..count).filter(|&b| b != a).map(|b| dot(&offsets[a], &offsets[b]));
            products.sum::<f64>() / ((count - 1) * m.len()) as f64
        };
        let means: Mean = (0..count).map(with_others).collect();
        // The jackknife error of a mean over pairs.
        let stderr = means.stderr() * 2.0 * (count - 1) as f64 / (count - 2).max(1) as f64;
        Estimate { value: means.value(), stderr }
    }

    /// ⟨σ¹·σ²⟩/N for two replicas.
    pub fn replica_overlap(&self) -> Estimate {
        self.square_distance(&vec![0.0; self.magnetization.len()])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operator::vector::{assert_near, test_vector};
    use ndarray::{Array2, Axis, aview1};

    const KEY: Key = Key { seed: 7, sample: 0 };

    /// A symmetric J with a diagonal, and a field.
    fn glass(n: usize) -> (Vec<f64>, Vec<f64>) {
        let normals = test_vector(n * n + n, KEY.seed);
        let entry = |index: usize| normals[(index / n).min(index % n) * n + (index / n).max(index % n)];
        let coupling = (0..n * n).map(|index| entry(index) / (n as f64).sqrt()).collect();
        (coupling, normals[n * n..].iter().map(|h| 0.3 * h).collect())
    }

    #[test]
    fn enumeration_equals_a_plain_sum() {
        for (n, beta) in [(1, 1.0), (2, 0.0), (7, 1.5), (11, 400.0), (17, 2.0)] {
            let (coupling, field) = glass(n);
            let truth = Truth::compute(&coupling, beta, &field, TruthMethod::Exact, KEY, &Comm::solo());
            let states = Array2::from_shape_fn((1 << n, n), |(state, i)| if state >> i & 1 == 1 { 1.0 } else { -1.0 });
            let local_fields = states.dot(&Array2::from_shape_vec((n, n), coupling).unwrap());
            let exponents = ((beta / 2.0 * local_fields + aview1(&field)) * &states).sum_axis(Axis(1));
            let top = exponents.iter().copied().fold(f64::MIN, f64::max);
            let weights = (exponents - top).exp();
            let magnetization = (weights.dot(&states) / weights.sum()).to_vec();
            assert!((truth.log_partition.value - top - weights.sum().ln()).abs() < 1e-10, "n = {n}");
            assert!(truth.square_distance(&magnetization).value < 1e-20, "n = {n}");
            assert_near(&truth.magnetization, &magnetization, 1e-10);
        }
        assert!(TruthMethod::Exact.check(32).is_ok() && TruthMethod::Exact.check(33).is_err());
    }

    #[test]
    fn tempering_equals_enumeration_in_the_glass_phase() {
        let (coupling, field) = glass(20);
        let compute = |method| Truth::compute(&coupling, 2.5, &field, method, KEY, &Comm::solo());
        let exact = compute(TruthMethod::Exact);
        let sampled = compute(TruthMethod::Mcmc { sweeps: 4000, temperatures: None });
        // Student's t with 7 degrees of freedom passes 5 once in 600 times.
        let agrees = |Estimate { value, stderr }, exact: f64| (value - exact).abs() < 5.0 * stderr && stderr < 0.02;
        assert!(sampled.mixing.unwrap().has_mixed());
        assert!(agrees(sampled.log_partition, exact.log_partition.value));
        assert!(agrees(sampled.replica_overlap(), exact.replica_overlap().value));
        assert!(agrees(sampled.square_distance(&exact.magnetization), 0.0));
        assert!(!compute(TruthMethod::Mcmc { sweeps: 16, temperatures: Some(1) }).mixing.unwrap().has_mixed());
    }
}
