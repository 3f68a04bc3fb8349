//! The phase transitions along one parameter.

use super::branches::{Branch, Branches, is_exact};
use super::fixed_point::distance;
use crate::model::Model;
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
        let block = model.first_studied;
        let (overlap, moment) = (&branches.uninformed().overlaps[block], &branches.moments[block]);
        let mean = model.priors.get(block).map(|prior| prior.mean());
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

    /// How far one `branch` is from that of `other`.
    fn moved(&self, other: &Self, branch: fn(&Branches) -> &Branch) -> f64 {
        distance(&self.branches.moments, &branch(&self.branches).overlaps, &branch(&other.branches).overlaps)
    }

    /// Whether a threshold may lie between the two.
    fn differs(&self, other: &Self) -> bool {
        let facts =
            |at: &Self| [at.specialised, at.detected, at.recovered, at.branches.coexist(), at.branches.optimal == 0];
        let branches = [Branches::informed, Branches::best, Branches::uninformed];
        facts(self) != facts(other) || branches.into_iter().any(|branch| self.moved(other, branch) > STEEP)
    }
}

/// Values of the parameter; NaN for a threshold that the range does not hold.
pub struct Thresholds {
    /// Where the informed, the optimal and the uninformed branch jump. Without a jump, the last two are
    /// where detection or recovery sets in.
    pub spinodal: f64,
    pub information: f64,
    pub algorithmic: f64,
    /// Where the uninformed branch starts to tell columns apart, to beat the prior mean, and to be exact.
    pub specialisation: f64,
    pub detection: f64,
    pub recovery: f64,
}

/// The thresholds between `from` and `to`. Of several jumps of one branch, the longest counts.
pub fn locate<E>(from: f64, to: f64, phase_at: impl FnMut(f64) -> Result<Phase, E>) -> Result<Thresholds, E> {
    let changes = Scan { from, to, cells: CELLS }.changes(RESOLUTION * (to - from), phase_at, Phase::differs)?;
    let jump = |branch: fn(&Branches) -> &Branch| {
        let length = |change: &Change<Phase>| change.below.moved(&change.above, branch);
        changes.iter().filter(|change| length(change) > JUMP).max_by(|a, b| length(a).total_cmp(&length(b)))
    };
    // Leaving the point without any data, at zero, is no transition.
    let onset = |holds: fn(&Phase) -> bool| {
        changes.iter().find(|change| change.at > 1e-3 * (to - from) && holds(&change.below) != holds(&change.above))
    };
    let (detection, recovery) = (onset(|phase| phase.detected), onset(|phase| phase.recovered));
    let continuous =
        detection.or(recovery).filter(|change| !change.below.branches.coexist() && !change.above.branches.coexist());
    let at = |change: Option<&Change<Phase>>| change.map_or(f64::NAN, |change| change.at);
    Ok(Thresholds {
        spinodal: at(jump(Branches::informed)),
        information: at(jump(Branches::best).or(continuous)),
        algorithmic: at(jump(Branches::uninformed).or(continuous)),
        specialisation: at(onset(|phase| phase.specialised)),
        detection: at(detection),
        recovery: at(recovery),
    })
}
