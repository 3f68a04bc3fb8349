//! Parallel tempering from the prior to the target, with even and odd swaps in turn.

use super::walker::{Rung, Walker, random_state};
use crate::gibbs::measure::{Gibbs, VariableGroup};
use crate::model::Variates;

/// Sweeps between two recomputations of the caches, which discard the rounding error that the updates have gathered.
const REFRESH: usize = 256;

/// ln(eᵃ + eᵇ).
fn log_add(a: f64, b: f64) -> f64 {
    a.max(b) + libm::log1p(libm::exp(-(a - b).abs()))
}

/// What has been seen between two neighbouring rungs.
#[derive(Clone, Copy)]
struct Gap {
    /// The sum of the probabilities of a swap.
    acceptance: f64,
    /// ln of the sum of the weights that take each rung's walkers to the measure half way between the two.
    from_below: f64,
    from_above: f64,
}

const UNSEEN: Gap = Gap { acceptance: 0.0, from_below: f64::NEG_INFINITY, from_above: f64::NEG_INFINITY };

pub struct Ladder<'a, G> {
    groups: &'a [VariableGroup],
    rungs: Vec<Rung>,
    /// The walker on each rung, boxed so that a swap is cheap.
    walkers: Vec<Box<Walker<G>>>,
    variates: Variates,
    sweeps: usize,
    gaps: Vec<Gap>,
    /// Sweeps since the gaps were cleared.
    counted: usize,
    /// The walkers that have come up from the prior since then.
    pub crossings: usize,
}

impl<'a, G: Gibbs> Ladder<'a, G> {
    /// Every walker starts at `start`, or else at a draw of its own from the prior.
    pub fn new(measure: &'a G, temperatures: usize, start: Option<&[Vec<f64>]>, mut variates: Variates) -> Self {
        let groups = measure.groups();
        let gaps = temperatures - 1;
        let beta = |rung: usize| if rung == gaps { 1.0 } else { (rung as f64 / gaps as f64).powi(2) };
        let rungs = (0..temperatures).map(|rung| Rung::new(beta(rung), vec![1.0; groups.len()])).collect();
        let walker = |_| {
            let state = start.map_or_else(|| random_state(groups, &mut variates), <[_]>::to_vec);
            Box::new(Walker::new(measure.clone(), &state))
        };
        let walkers = (0..temperatures).map(walker).collect();
        Self { groups, rungs, walkers, variates, sweeps: 0, gaps: vec![UNSEEN; gaps], counted: 0, crossings: 0 }
    }

    /// The walker at the target.
    pub fn top(&self) -> &Walker<G> {
        &self.walkers[self.gaps.len()]
    }

    pub fn sweep(&mut self, tune: bool) {
        self.sweeps += 1;
        self.counted += 1;
        for (walker, rung) in self.walkers.iter_mut().zip(&mut self.rungs) {
            walker.sweep(self.groups, rung, tune, &mut self.variates);
            if self.sweeps.is_multiple_of(REFRESH) {
                let state: Vec<_> = (0..self.groups.len()).map(|group| walker.measure.values(group).to_vec()).collect();
                walker.energy = walker.measure.reset(&state);
            }
        }
        if !self.gaps.is_empty() {
            self.swap();
        }
    }

    fn swap(&mut self) {
        for (below, gap) in self.gaps.iter_mut().enumerate() {
            let rise = |walker: usize| {
                let energy = self.walkers[walker].energy;
                self.rungs[below + 1].cost(energy) - self.rungs[below].cost(energy)
            };
            let (up, down) = (rise(below), rise(below + 1));
            gap.from_below = log_add(gap.from_below, -up / 2.0);
            gap.from_above = log_add(gap.from_above, down / 2.0);
            gap.acceptance += libm::exp((down - up).min(0.0));
            if (below + self.sweeps).is_multiple_of(2) && up - down < self.variates.exponential() {
                self.walkers.swap(below, below + 1);
            }
        }
        self.walkers[0].is_rising = true;
        self.crossings += usize::from(std::mem::take(&mut self.walkers[self.gaps.len()].is_rising));
    }

    /// The probability of a swap across each gap.
    pub fn swap_rates(&self) -> impl Iterator<Item = f64> {
        self.gaps.iter().map(|gap| gap.acceptance / self.counted as f64)
    }

    /// Moves the inner rungs so that swaps are refused equally often all the way up.
    pub fn respace(&mut self) {
        // The floor keeps the rungs apart where nothing is refused.
        let widths: Vec<f64> = self.swap_rates().map(|rate| 1.01 - rate).collect();
        let even = widths.iter().sum::<f64>() / widths.len() as f64;
        let old = self.rungs.clone();
        let (mut gap, mut passed) = (0, 0.0);
        for rung in 1..widths.len() {
            let goal = rung as f64 * even;
            while passed + widths[gap] < goal {
                passed += widths[gap];
                gap += 1;
            }
            let (low, high) = (old[gap].beta, old[gap + 1].beta);
            self.rungs[rung] = Rung::new(low + (high - low) * (goal - passed) / widths[gap], old[gap].steps.clone());
        }
        self.forget();
    }

    /// Clears what was counted so far.
    pub fn forget(&mut self) {
        self.gaps.fill(UNSEEN);
        (self.counted, self.crossings) = (0, 0);
    }

    /// ln Z by thermodynamic integration from the prior, where it is 0. Each half of a gap is
    /// integrated by reweighting the nearer rung, so the spacing leaves no quadrature error.
    pub fn log_partition(&self) -> f64 {
        let steps = self.gaps.iter().map(|gap| gap.from_below - gap.from_above);
        if self.gaps.is_empty() { f64::NAN } else { steps.sum() }
    }
}
