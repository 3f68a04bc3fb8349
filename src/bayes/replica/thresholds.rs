//! The phase transitions along one parameter.

use super::branches::{Branches, is_exact};
use super::fixed_point::distance;
use crate::model::planted::Model;
use crate::numeric::small::{Matrix, eigen, outer, trace};
use crate::numeric::threshold::{Change, Scan};

/// What can be had, in the order of [`Phase::index`].
pub const PHASES: [&str; 4] = ["undetectable", "hard", "easy", "exact recovery"];

const CELLS: usize = 16;
/// A threshold is located to this share of the range.
const RESOLUTION: f64 = 1e-6;
/// A cell is split while a branch moves further than this, in units of Ω, so that no jump hides in it.
const STEEP: f64 = 0.06;
/// A move as long as this across the last cell is a jump. A square-root edge moves √`RESOLUTION`.
const JUMP: f64 = 0.01;
/// An order parameter, in units of Ω, is not zero above this.
const ONSET: f64 = 1e-5;

/// The state of affairs at one value of the parameter.
#[derive(Clone)]
pub struct Phase {
    branches: Branches,
    specialised: bool,
    detected: bool,
    recovered: bool,
}

impl Phase {
    pub fn new(model: &Model, branches: Branches) -> Self {
        let block = model.studied().start;
        let (overlap, moment) = (&branches.found[0].overlaps[block], &branches.moments[block]);
        let mean = model.priors().get(block).map(|prior| prior.mean());
        let trivial = mean.map_or(0.0, |mean| trace(&outer(&mean, &mean)));
        let second_largest = |overlap: &Matrix| eigen(overlap).values[overlap.nrows() - 2];
        Self {
            specialised: model.is_committee() && second_largest(overlap) > ONSET,
            detected: trace(overlap) - trivial > ONSET * trace(moment),
            recovered: is_exact(overlap, moment),
            branches,
        }
    }

    /// The place in [`PHASES`]. It is hard wherever AMP misses the optimal branch.
    pub fn index(&self) -> usize {
        match self {
            Self { branches, .. } if branches.optimal > 0 => 1,
            Self { recovered: true, .. } => 3,
            Self { detected: true, .. } => 2,
            _ => 0,
        }
    }

    /// How far the informed, the optimal and the uninformed branch are from those of `other`.
    fn moves(&self, other: &Self) -> [f64; 3] {
        let [own, others] =
            [self, other].map(|Self { branches, .. }| [&branches.found[1], branches.best(), &branches.found[0]]);
        [0, 1, 2].map(|k| distance(&self.branches.moments, &own[k].overlaps, &others[k].overlaps))
    }

    fn flags(&self) -> [bool; 5] {
        [self.specialised, self.detected, self.recovered, self.branches.coexist(), self.branches.optimal == 0]
    }
}

/// The thresholds of [`KINDS`] between `from` and `to`; NaN for one that is not there. Of several
/// jumps of one branch, the longest counts.
pub fn locate<E>(from: f64, to: f64, phase_at: impl FnMut(f64) -> Result<Phase, E>) -> Result<[f64; 6], E> {
    let differ = |a: &Phase, b: &Phase| a.flags() != b.flags() || a.moves(b).iter().any(|&length| length > STEEP);
    let changes = Scan { from, to, cells: CELLS }.changes(RESOLUTION * (to - from), phase_at, differ)?;
    let [spinodal, information, algorithmic] = [0, 1, 2].map(|branch| {
        let lengths = changes.iter().map(|change| (change.below.moves(&change.above)[branch], change.at));
        lengths.filter(|(length, _)| *length > JUMP).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, at)| at)
    });
    let [specialisation, detection, recovery] = [0, 1, 2].map(|flag| {
        let turns = |change: &&Change<Phase>| change.below.flags()[flag] != change.above.flags()[flag];
        // Leaving the point without any data, at zero, is no transition.
        changes.iter().filter(|change| change.at > 1e-3 * (to - from)).find(turns)
    });
    let at = |change: Option<&Change<Phase>>| change.map(|change| change.at);
    let continuous = at(detection
        .or(recovery)
        .filter(|change| !change.below.branches.coexist() && !change.above.branches.coexist()));
    let all = [
        spinodal,
        information.or(continuous),
        algorithmic.or(continuous),
        at(specialisation),
        at(detection),
        at(recovery),
    ];
    Ok(all.map(|threshold| threshold.unwrap_or(f64::NAN)))
}
