//! The true magnetisation, correlations and overlaps of an Ising model, with the weight exp(βσᵀJσ/2 + h·σ) of
//! Dudeja, Lu and Sen (arXiv:2204.04281).

mod correlations;
mod overlaps;

pub use correlations::{CovarianceRow, CovarianceVisitor, TrueCorrelations, WholeModel};
pub use overlaps::{Overlaps, binder_ratio};

use super::measure::{Ising, spins};
use crate::error::{Result, require};
use crate::gibbs::enumeration::{self, Enumeration};
use crate::gibbs::mcmc::mixing::Mixing;
use crate::gibbs::mcmc::{self, Chain, Schedule, mean_of};
use crate::gibbs::measure::GibbsCost;
use crate::numeric::jackknife::Jackknife;
use crate::numeric::statistics::{Estimate, Mean};
use crate::operator::Sites;
use crate::operator::vector::{dot, squared_distance};
use crate::random::Key;
use ndarray::Array2;

const CHAINS: usize = 8;
/// The spins that one chain may keep.
const KEPT_VALUES: usize = 1 << 21;
/// Up to this N, enumeration holds the probability of every state, and P(q) is exact. Beyond, it comes from so many
/// independent draws.
const LARGEST_TRANSFORM: usize = 24;
const EXACT_DRAWS: usize = 4096;

#[derive(Clone, Copy, Debug)]
pub enum TruthMethod {
    /// Enumeration, up to N = 32.
    Exact,
    /// Parallel tempering from β = 0. `None` chooses the temperatures from N; with one there is no ln Z.
    Mcmc { sweeps: usize, temperatures: Option<usize> },
}

/// Standard errors are 0 for what is exact.
#[derive(Clone, Debug)]
pub struct Truth {
    pub magnetization: Vec<f64>,
    pub magnetization_stderr: Vec<f64>,
    /// Independent estimates of the magnetisation: one per chain, and none under enumeration.
    estimates: Vec<Vec<f64>>,
    /// ln Σ_σ weight.
    pub log_partition: Estimate,
    pub overlaps: Overlaps,
    pub correlations: Option<TrueCorrelations>,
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

    /// The most cores that can share the work.
    pub fn most_cores(self) -> usize {
        if matches!(self, Self::Mcmc { .. }) { CHAINS } else { usize::MAX }
    }

    /// Each rank holds all of J twice while it gathers it.
    pub fn cost(self, n: usize, with_correlations: bool) -> GibbsCost {
        let size = n as f64;
        let (memory, flops) = match self {
            Self::Exact if n <= LARGEST_TRANSFORM => (size.exp2(), (40.0 + 2.0 * size) * size.exp2()),
            Self::Exact => (7.0 * size.exp2() / 4096.0, 20.0 * size.exp2()),
            Self::Mcmc { sweeps, temperatures } => {
                let schedule = schedule(n, sweeps, temperatures);
                let vectors = (CHAINS + 2) * sweeps.min(schedule.most_draws) + 5 * CHAINS * schedule.temperatures;
                let draws = if with_correlations { CHAINS * sweeps.min(schedule.most_draws) } else { 0 };
                let (rows, flops) = ((CHAINS + 2) * correlations::ROWS, 2.0 * draws as f64 * size * size);
                (size * (vectors + rows) as f64, flops + schedule.work() * size * (size + 100.0))
            }
        };
        GibbsCost { memory: memory + 2.0 * size * size, flops, traffic: 0.0 }
    }
}

impl Truth {
    /// `method` has passed its check. With a `visitor`, it also finds the correlations, and hands over this rank's rows of the
    /// covariance. Collective.
    pub fn compute(
        model: WholeModel,
        method: TruthMethod,
        key: Key,
        sites: Sites,
        visitor: Option<CovarianceVisitor>,
    ) -> Self {
        let WholeModel { coupling, beta, field } = model;
        let (measure, n, comm) = (Ising::new(coupling, beta, field), field.len(), sites.comm);
        let TruthMethod::Mcmc { sweeps, temperatures } = method else {
            return Self::exact(model, &Enumeration::new(&measure, comm), key, sites, visitor);
        };
        let schedule = schedule(n, sweeps, temperatures);
        let chains = mcmc::run(&measure, &schedule, None, key, comm);
        let reference = chains[0].draws().next_back().expect("a chain keeps a draw");
        let overlaps = |draw: &[f64]| vec![dot(draw, reference), dot(draw, reference).abs(), dot(draw, field)];
        let estimates: Vec<_> = chains.iter().map(|chain| mean_of(chain.draws())).collect();
        let of_sites: Vec<Mean> = (0..n).map(|site| estimates.iter().map(|spins| spins[site]).collect()).collect();
        let Estimate { value, stderr } = mcmc::log_partition(&chains);
        Self {
            magnetization: of_sites.iter().map(Mean::value).collect(),
            magnetization_stderr: of_sites.iter().map(Mean::stderr).collect(),
            log_partition: Estimate { value: model.log_partition(value), stderr },
            overlaps: Overlaps::of_draws(n, chains.iter().map(Chain::draws)),
            correlations: visitor.map(|visit| TrueCorrelations::of_chains(model, &chains, &estimates, sites, visit)),
            mixing: Some(Mixing::of(&chains, &schedule, comm, overlaps)),
            estimates,
        }
    }

    fn exact(
        model: WholeModel,
        sum: &Enumeration<Ising>,
        key: Key,
        sites: Sites,
        visitor: Option<CovarianceVisitor>,
    ) -> Self {
        // Site i has the slot 2i for −1, and 2i + 1 for +1.
        let (n, joint) = (sites.n(), |a: usize, b: usize| sum.marginals.joint(a, b));
        let magnetization: Vec<f64> = (0..n).map(|i| joint(2 * i + 1, 2 * i + 1) - joint(2 * i, 2 * i)).collect();
        let products = Array2::from_shape_fn((n, n), |(i, j)| {
            joint(2 * i, 2 * j) + joint(2 * i + 1, 2 * j + 1) - joint(2 * i, 2 * j + 1) - joint(2 * i + 1, 2 * j)
        });
        let log_partition = model.log_partition(sum.log_partition);
        let overlaps = if n <= LARGEST_TRANSFORM {
            Overlaps::of_probabilities(sum.probabilities())
        } else {
            let draws = sum.draws(key, EXACT_DRAWS);
            let groups = draws.chunks(EXACT_DRAWS / CHAINS).map(|group| group.iter().map(Vec::as_slice));
            Overlaps {
                square: Estimate::exact(products.pow2().sum() / (n * n) as f64),
                ..Overlaps::of_draws(n, groups)
            }
        };
        let correlations =
            visitor.map(|visit| TrueCorrelations::exact(model, &magnetization, products, log_partition, sites, visit));
        Self {
            magnetization,
            magnetization_stderr: vec![0.0; n],
            estimates: Vec::new(),
            log_partition: Estimate::exact(log_partition),
            overlaps,
            correlations,
            mixing: None,
        }
    }

    /// ‖⟨σ⟩ − m‖²/N. Only products of independent estimates enter, which
    /// takes the sampling noise out, so the value can fall a little below zero.
    pub fn square_distance(&self, m: &[f64]) -> Estimate {
        if self.estimates.is_empty() {
            return Estimate::exact(squared_distance(&self.magnetization, m) / m.len() as f64);
        }
        let offset = |estimate: &Vec<f64>| estimate.iter().zip(m).map(|(estimate, m)| estimate - m).collect();
        let offsets: Vec<Vec<f64>> = self.estimates.iter().map(offset).collect();
        Jackknife::over_distinct(offsets.len(), |[a, b]| dot(&offsets[a], &offsets[b]) / m.len() as f64).estimate()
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
    use crate::parallel::Comm;
    use ndarray::{Axis, aview1};

    const KEY: Key = Key { seed: 7, sample: 0 };

    /// A symmetric J with a diagonal, and a field.
    fn glass(n: usize) -> (Vec<f64>, Vec<f64>) {
        let normals = test_vector(n * n + n, KEY.seed);
        let entry = |index: usize| normals[(index / n).min(index % n) * n + (index / n).max(index % n)];
        let coupling = (0..n * n).map(|index| entry(index) / (n as f64).sqrt()).collect();
        (coupling, normals[n * n..].iter().map(|h| 0.3 * h).collect())
    }

    fn truth_of(coupling: &[f64], beta: f64, field: &[f64], method: TruthMethod) -> Truth {
        Truth::compute(WholeModel { coupling, beta, field }, method, KEY, Sites::new(field.len(), &Comm::solo()), None)
    }

    #[test]
    fn enumeration_equals_a_plain_sum() {
        for (n, beta) in [(1, 1.0), (2, 0.0), (7, 1.5), (11, 400.0), (17, 2.0)] {
            let (coupling, field) = glass(n);
            let truth = truth_of(&coupling, beta, &field, TruthMethod::Exact);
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
        let compute = |method| truth_of(&coupling, 2.5, &field, method);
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
