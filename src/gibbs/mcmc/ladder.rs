//! Parallel tempering from the prior to the target, with even and odd swaps in turn.

use super::walker::{Rung, Walker, random_state};
use crate::gibbs::measure::{Gibbs, Group};
use crate::model::variates::Variates;

/// Sweeps between two recomputations of the caches.
const REFRESH: usize = 256;

/// ln Σ eˣ over a stream of x.
#[derive(Clone, Copy)]
struct LogSum {
    largest: f64,
    sum: f64,
}

impl LogSum {
    const EMPTY: Self = Self { largest: f64::NEG_INFINITY, sum: 0.0 };

    fn add(&mut self, x: f64) {
        if x > self.largest {
            *self = Self { largest: x, sum: self.sum * libm::exp(self.largest - x) + 1.0 };
        } else {
            self.sum += libm::exp(x - self.largest);
        }
    }

    fn value(self) -> f64 {
        self.largest + self.sum.ln()
    }
}

/// What has been seen between two neighbouring rungs.
#[derive(Clone, Copy)]
struct Gap {
    /// The sum of the probabilities of a swap.
    acceptance: f64,
    /// Each rung's walkers, reweighted to the measure half way between the two.
    from_below: LogSum,
    from_above: LogSum,
}

const UNSEEN: Gap = Gap { acceptance: 0.0, from_below: LogSum::EMPTY, from_above: LogSum::EMPTY };

/// The end of the ladder that a walker touched last.
#[derive(Clone, Copy, PartialEq)]
enum End {
    Neither,
    Prior,
    Target,
}

pub struct Ladder<G> {
    groups: Vec<Group>,
    rungs: Vec<Rung>,
    /// The walker on each rung.
    walkers: Vec<(Box<Walker<G>>, End)>,
    variates: Variates,
    sweeps: usize,
    gaps: Vec<Gap>,
    /// Sweeps since the gaps were cleared.
    counted: usize,
    /// The walkers that have come up from the prior since then.
    pub crossings: usize,
}

impl<G: Gibbs> Ladder<G> {
    /// Every walker starts at `start`, or else at a draw of its own from the prior.
    pub fn new(model: &G, temperatures: usize, start: Option<&[Vec<f64>]>, mut variates: Variates) -> Self {
        let groups = model.groups().to_vec();
        let beta = |rung: usize| {
            if rung + 1 == temperatures { 1.0 } else { (rung as f64 / (temperatures - 1) as f64).powi(2) }
        };
        let rungs = (0..temperatures).map(|rung| Rung::new(beta(rung), groups.len())).collect();
        let walker = |_| {
            let state = start.map_or_else(|| random_state(&groups, &mut variates), <[_]>::to_vec);
            (Box::new(Walker::new(model.clone(), &state)), End::Neither)
        };
        let walkers = (0..temperatures).map(walker).collect();
        Self {
            groups,
            rungs,
            walkers,
            variates,
            sweeps: 0,
            gaps: vec![UNSEEN; temperatures - 1],
            counted: 0,
            crossings: 0,
        }
    }

    /// The walker at the target.
    pub fn top(&self) -> &Walker<G> {
        &self.walkers[self.gaps.len()].0
    }

    pub fn sweep(&mut self, tune: bool) {
        self.sweeps += 1;
        self.counted += 1;
        for ((walker, _), rung) in self.walkers.iter_mut().zip(&mut self.rungs) {
            walker.sweep(&self.groups, rung, tune, &mut self.variates);
            if self.sweeps.is_multiple_of(REFRESH) {
                walker.refresh();
            }
        }
        if !self.gaps.is_empty() {
            self.swap();
        }
    }

    fn swap(&mut self) {
        for (below, gap) in self.gaps.iter_mut().enumerate() {
            let rise = |walker: usize| {
                let energy = self.walkers[walker].0.energy;
                self.rungs[below + 1].cost(energy) - self.rungs[below].cost(energy)
            };
            let (up, down) = (rise(below), rise(below + 1));
            gap.from_below.add(-up / 2.0);
            gap.from_above.add(down / 2.0);
            gap.acceptance += libm::exp((down - up).min(0.0));
            if (below + self.sweeps).is_multiple_of(2) && up - down < self.variates.exponential() {
                self.walkers.swap(below, below + 1);
            }
        }
        self.walkers[0].1 = End::Prior;
        let last = std::mem::replace(&mut self.walkers[self.gaps.len()].1, End::Target);
        self.crossings += usize::from(last == End::Prior);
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
        let (old, mut gap, mut passed) = (self.rungs.clone(), 0, 0.0);
        for rung in 1..widths.len() {
            let goal = rung as f64 * even;
            while passed + widths[gap] < goal {
                (gap, passed) = (gap + 1, passed + widths[gap]);
            }
            let (low, high) = (old[gap].beta, old[gap + 1].beta);
            self.rungs[rung] = old[gap].moved_to(low + (high - low) * (goal - passed) / widths[gap]);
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
        let steps = self.gaps.iter().map(|gap| gap.from_below.value() - gap.from_above.value());
        if self.gaps.is_empty() { f64::NAN } else { steps.sum() }
    }
}
