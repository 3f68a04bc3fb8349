//! The phase transitions along one parameter, and how well each is known.

use super::branches::{Branch, Branches, SAME};
use super::symmetric::Symmetry;
use crate::error::{Result, require};
use crate::model::Model;
use crate::numeric::small::{Matrix, inner};
use crate::numeric::threshold::{Change, changes};
use crate::progress::Progress;
use std::ops::RangeInclusive;

/// What can be had, in the order of [`Phase::index`].
pub const PHASES: [&str; 4] = ["undetectable", "hard", "easy", "exact recovery"];

/// The values of the parameter at which a search solves the theory, typically and at most.
pub const TYPICAL_POINTS: usize = 120;
const MOST_POINTS: usize = 4000;
/// A cell is split while a branch moves further than this, in units of Ω, so that no jump hides in it.
const STEEP: f64 = 0.06;
/// A move as long as this across the last cell is a jump. A square-root edge moves about 10⁻³.
const JUMP: f64 = 0.01;
/// The relative distances from a threshold at which it is checked: from the first on, four times further each time.
const NEAREST_CHECK: f64 = 1e-6;
const FURTHEST_CHECK: f64 = 0.1;
/// State evolution is bound to creep within this relative distance of a threshold.
const CRITICAL_WINDOW: f64 = 1e-2;

/// The state of affairs at one value of the parameter.
#[derive(Clone)]
pub struct Phase {
    branches: Branches,
    /// Whether the uninformed branch has the studied block exactly.
    recovered: bool,
}

/// One branch of several.
type Pick = fn(&Branches) -> &Branch;
/// What holds on one side of a continuous transition. `None` where the question does not arise.
type Property = fn(&Phase) -> Option<bool>;

impl Phase {
    pub fn new(model: &Model, branches: Branches) -> Self {
        Self { recovered: branches.uninformed().exact[model.first_studied], branches }
    }

    /// The place in [`PHASES`]. It is hard wherever AMP misses the optimal branch.
    pub fn index(&self) -> usize {
        match self {
            Self { branches, .. } if branches.optimal > 0 => 1,
            Self { recovered: true, .. } => 3,
            _ if self.detected() == Some(false) => 0,
            _ => 2,
        }
    }

    fn is_broken(&self, symmetry: Symmetry) -> Option<bool> {
        let symmetric = self.branches.symmetric.as_ref().filter(|symmetric| symmetric.symmetry == symmetry);
        symmetric.map(|symmetric| !symmetric.is_stable)
    }

    fn detected(&self) -> Option<bool> {
        self.is_broken(Symmetry::Undetected)
    }

    fn specialised(&self) -> Option<bool> {
        self.is_broken(Symmetry::Unspecialised)
    }

    fn recovered(&self) -> Option<bool> {
        Some(self.recovered)
    }

    fn flips(&self, other: &Self, property: Property) -> bool {
        property(self).zip(property(other)).is_some_and(|(own, others)| own != others)
    }

    /// How far one `branch` is from that of `other`. Each is taken in units of its own Ω, which the parameter may scale.
    fn moved(&self, other: &Self, branch: Pick) -> f64 {
        let relative = |at: &Self, block: usize| -> Matrix {
            let moment = &at.branches.moments[block];
            &branch(&at.branches).overlaps[block] / inner(moment, moment).sqrt()
        };
        let differences = (0..self.branches.moments.len()).map(|block| relative(self, block) - relative(other, block));
        differences.map(|difference| inner(&difference, &difference)).sum::<f64>().sqrt()
    }

    /// Whether a threshold may lie between the two.
    fn differs(&self, other: &Self) -> bool {
        let facts = |at: &Self| [at.branches.coexist(), at.branches.optimal == 0];
        facts(self) != facts(other)
            || [Self::specialised, Self::detected, Self::recovered].into_iter().any(|of| self.flips(other, of))
            || [Branches::informed, Branches::best, Branches::uninformed]
                .into_iter()
                .any(|branch| self.moved(other, branch) > STEEP)
    }
}

/// A value of the parameter, or NaN if the range holds no such threshold.
#[derive(Clone, Copy, Debug)]
pub struct Threshold {
    pub value: f64,
    /// A bound on its error, or infinity if other quadrature nodes did not confirm it.
    pub error: f64,
}

impl Threshold {
    const ABSENT: Self = Self { value: f64::NAN, error: f64::NAN };
}

#[derive(Clone, Copy, Debug)]
pub struct Thresholds<T> {
    /// Where the informed, the optimal and the uninformed branch jump. Without a jump, the last two are
    /// where detection or recovery sets in.
    pub spinodal: T,
    pub information: T,
    pub algorithmic: T,
    /// Where the uninformed branch starts to tell columns apart, to beat the prior mean, and to be exact.
    pub specialisation: T,
    pub detection: T,
    pub recovery: T,
}

impl<T: Copy> Thresholds<T> {
    fn from_list([spinodal, information, algorithmic, specialisation, detection, recovery]: [T; 6]) -> Self {
        Self { spinodal, information, algorithmic, specialisation, detection, recovery }
    }

    pub fn map<U: Copy>(self, of: impl Fn(T) -> U) -> Thresholds<U> {
        let Self { spinodal, information, algorithmic, specialisation, detection, recovery } = self;
        Thresholds::from_list([spinodal, information, algorithmic, specialisation, detection, recovery].map(of))
    }
}

pub struct SearchResult {
    pub thresholds: Thresholds<Threshold>,
    /// Why thresholds may be missing, if they may.
    pub doubt: Option<String>,
}

impl SearchResult {
    pub fn failed(reason: String) -> Self {
        Self { thresholds: Thresholds::from_list([Threshold::ABSENT; 6]), doubt: Some(reason) }
    }
}

/// What tells the two sides of a threshold apart.
#[derive(Clone, Copy)]
enum Signature {
    Jump(Pick),
    Onset(Property),
}

#[derive(Clone, Copy)]
struct Transition<'a> {
    change: &'a Change<Phase>,
    signature: Signature,
}

impl<'a> Transition<'a> {
    /// The longest jump. A short one counts if it spans most of the gap between two branches.
    fn jump(changes: &'a [Change<Phase>], branch: Pick) -> Option<Self> {
        let length = |change: &Change<Phase>| change.below.moved(&change.above, branch);
        let is_jump = |change: &&Change<Phase>| {
            let gap = change.below.branches.gap().max(change.above.branches.gap());
            length(change) > JUMP || (gap > 10.0 * SAME && length(change) > gap / 2.0)
        };
        let longest = changes.iter().filter(is_jump).max_by(|a, b| length(a).total_cmp(&length(b)));
        longest.map(|change| Self { change, signature: Signature::Jump(branch) })
    }

    /// The first place at which the property flips.
    fn onset(changes: &'a [Change<Phase>], property: Property) -> Option<Self> {
        let first = changes.iter().find(|change| change.below.flips(&change.above, property));
        first.map(|change| Self { change, signature: Signature::Onset(property) })
    }

    /// Whether `phase` is on the side of `own`, as opposed to that of `opposite`.
    fn sides_with(self, phase: &Phase, own: &Phase, opposite: &Phase) -> bool {
        phase.branches.are_settled()
            && match self.signature {
                Signature::Jump(branch) => phase.moved(own, branch) < phase.moved(opposite, branch),
                Signature::Onset(property) => property(phase) == property(own),
            }
    }
}

/// A search along one parameter.
pub struct Search<F> {
    /// Both ends are positive.
    pub range: RangeInclusive<f64>,
    /// The quadrature nodes with which the thresholds are checked.
    pub other_variants: RangeInclusive<usize>,
    /// Takes a value of the parameter, and the variant of the quadrature nodes.
    pub phase_at: F,
}

impl<F: Fn(f64, usize) -> Result<Phase>> Search<F> {
    /// Twice the least distance at which all other quadrature nodes find each side's phase on that side.
    fn error(&self, transition: Transition, progress: &mut impl FnMut()) -> Result<f64> {
        let Change { at, below, above } = transition.change;
        let mut distance = NEAREST_CHECK;
        for variant in self.other_variants.clone() {
            for (sign, own, opposite) in [(-1.0, below, above), (1.0, above, below)] {
                loop {
                    progress();
                    let value = (at * (1.0 + sign * distance)).clamp(*self.range.start(), *self.range.end());
                    if transition.sides_with(&(self.phase_at)(value, variant)?, own, opposite) {
                        break;
                    }
                    distance *= 4.0;
                    if distance > FURTHEST_CHECK {
                        return Ok(f64::INFINITY);
                    }
                }
            }
        }
        Ok(2.0 * distance * at)
    }

    /// Fails with the reason if the theory does somewhere in the range.
    pub fn run(&self) -> Result<SearchResult> {
        let (mut points, mut restless) = (0, Vec::new());
        let phase_at = |value: f64| {
            points += 1;
            require!(points <= MOST_POINTS, "the branches were still erratic after {MOST_POINTS} values");
            let phase = (self.phase_at)(value, 0)?;
            restless.extend((!phase.branches.are_settled()).then_some(value));
            Ok(phase)
        };
        let changes = changes(self.range.clone(), phase_at, Phase::differs)?;

        let [specialisation, detection, recovery] = [Phase::specialised, Phase::detected, Phase::recovered]
            .map(|property| Transition::onset(&changes, property));
        let is_alone = |phase: &Phase| !phase.branches.coexist();
        let continuous = detection.or(recovery).filter(|at| is_alone(&at.change.below) && is_alone(&at.change.above));
        let [spinodal, information, algorithmic] =
            [Branches::informed, Branches::best, Branches::uninformed].map(|branch| Transition::jump(&changes, branch));
        let transitions =
            [spinodal, information.or(continuous), algorithmic.or(continuous), specialisation, detection, recovery];

        let mut thresholds = [Threshold::ABSENT; 6];
        let mut progress = Progress::new("checking the thresholds", thresholds.len());
        for (index, transition) in transitions.into_iter().enumerate() {
            let Some(transition) = transition else { continue };
            let value = transition.change.at;
            // Two kinds of threshold are often the same transition.
            thresholds[index] = match thresholds.iter().find(|earlier| earlier.value == value) {
                Some(&earlier) => earlier,
                None => Threshold { value, error: self.error(transition, &mut || progress.reach(index))? },
            };
        }
        let is_critical = |value: f64| thresholds.iter().any(|at| (value / at.value - 1.0).abs() < CRITICAL_WINDOW);
        let restless = restless.into_iter().find(|&value| !is_critical(value));
        let doubt = restless.map(|value| format!("state evolution did not come to rest at the value {value:e}"));
        Ok(SearchResult { thresholds: Thresholds::from_list(thresholds), doubt })
    }
}
