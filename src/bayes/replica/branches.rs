//! The branches of the replica-symmetric solution, and which of them is optimal.

use super::evolution::{OverlapEvolution, Overlaps};
use super::fixed_point::{FixedPoint, TOLERANCE, combined, distance, solve};
use super::recovery::Recovery;
use super::symmetric::{SymmetricPoint, Symmetry, without_data};
use crate::error::{Error, Result, require};
use crate::model::{Denoisers, Model, Prior};
use crate::numeric::small::{Matrix, trace};
use crate::progress::{Progress, check_stop};
use crate::setting::choices;

/// The share of Ω − Q that the uninformed start adds to Q, at most.
const SEED: f64 = 1e-6;
/// The same for leaving a fixed point that is unstable. It has to stand out beside an overlap that is not small.
const BREAKING_SEED: f64 = 1e-4;
/// The mean square of the estimate, in units of Ω, at which the spectral start of an even channel ends.
pub const TAKE_OFF_OVERLAP: f64 = 0.01;
/// Fixed points closer than this, in units of Ω, are one.
pub const SAME: f64 = 1e-4;
/// The steps that the branches of one block take between them, typically.
const TYPICAL_STEPS: f64 = 80.0;
/// Where between the two outer branches a third one is looked for.
const BETWEEN: [f64; 2] = [0.5, 0.85];

/// The names of the starts, in the order of [`Branches::found`].
pub const STARTS: [&str; 3] = ["uninformed", "informed", "intermediate"];
/// The name of [`Branches::symmetric`].
pub const SYMMETRIC: &str = "symmetric";

choices! {
    /// Where message passing, and the state evolution that predicts it, begin.
    pub enum AmpStart {
        /// The prior mean, given the side channel
        Prior = "prior",
        /// The leading eigenvectors of the observed matrix, scaled and turned to fit the prior; or, under an even
        /// channel, the eigenvector that message passing grows from a tiny estimate
        Spectral = "spectral",
        /// A slightly noisy copy of the signal, to follow the informed branch
        Informed = "informed",
    }
}

/// The precision of the copy of a block, of second moment `moment`, that the informed start sees.
pub fn oracle_precision(moment: &Matrix) -> Matrix {
    Matrix::eye(moment.nrows()) * (1e4 * moment.nrows() as f64 / trace(moment))
}

/// A fixed point of state evolution.
#[derive(Clone, Debug)]
pub struct Branch {
    pub overlaps: Overlaps,
    /// Φ per unit of n. Without noise a linear observation can make it infinite.
    pub information: f64,
    /// NaN for a tensor.
    pub generalisation_error: f64,
    /// Whether each block is recovered exactly.
    pub exact: Vec<bool>,
    pub converged: bool,
    /// That of [`FixedPoint`].
    pub remaining: f64,
    /// The factor of Φ's infinite part, and then its finite part: the order in which branches are compared.
    score: (f64, f64),
}

/// The fixed point that a symmetry keeps. While it is stable, it is also the uninformed branch.
#[derive(Clone, Debug)]
pub struct SymmetricBranch {
    pub symmetry: Symmetry,
    pub branch: Branch,
    pub is_stable: bool,
}

#[derive(Clone, Debug)]
pub struct Branches {
    /// The stable ones: from the uninformed start, from the informed one, and the best one between them if it differs.
    pub found: Vec<Branch>,
    pub symmetric: Option<SymmetricBranch>,
    /// The first of those that have the least Φ.
    pub optimal: usize,
    /// Each block's Ω.
    pub moments: Vec<Matrix>,
    /// E H(X)/n, which turns the mutual information into the free energy.
    pub signal_energy: f64,
}

impl Branches {
    pub fn best(&self) -> &Branch {
        &self.found[self.optimal]
    }

    pub fn uninformed(&self) -> &Branch {
        &self.found[0]
    }

    pub fn informed(&self) -> &Branch {
        &self.found[1]
    }

    /// The distance between the two outer branches, in units of Ω.
    pub fn gap(&self) -> f64 {
        distance(&self.moments, &self.uninformed().overlaps, &self.informed().overlaps)
    }

    /// Whether the two outer starts lead to different fixed points.
    pub fn coexist(&self) -> bool {
        self.gap() > SAME
    }

    fn all(&self) -> impl Iterator<Item = &Branch> {
        self.found.iter().chain(self.symmetric.as_ref().map(|symmetric| &symmetric.branch))
    }

    /// Whether state evolution came to rest from every start.
    pub fn are_settled(&self) -> bool {
        self.all().all(|branch| branch.converged)
    }

    /// The most that a branch may still be from its fixed point, in units of Ω.
    pub fn iteration_error(&self) -> f64 {
        self.all().map(|branch| branch.remaining).fold(0.0, f64::max)
    }
}

/// Pairs of Tr Q and Φ.
pub struct PotentialCurve {
    pub points: Vec<(f64, f64)>,
    /// Those of [`Branches::found`].
    pub minima: Vec<(f64, f64)>,
}

/// A model with its side channels, reduced to one column if the columns are independent and alike.
pub struct ReplicaProblem {
    denoisers: Denoisers,
    sides: Vec<Matrix>,
    /// K over the components of `denoisers`.
    copies: usize,
}

/// One column of a model whose columns do not interact on average.
fn single_column(model: &Model) -> Option<Model> {
    let separates = |prior: &Prior| prior.part_width() == 1 && is_isotropic(&prior.second_moment());
    let priors = model.priors.iter().map(|prior| Prior { components: 1, ..prior.clone() }).collect();
    (!model.is_committee() && model.priors.iter().all(separates)).then(|| Model { priors, ..model.clone() })
}

fn is_isotropic(matrix: &Matrix) -> bool {
    *matrix == Matrix::eye(matrix.nrows()) * matrix[[0, 0]]
}

impl ReplicaProblem {
    /// `sides` holds every block's λ. Fails with the reason if the model is out of reach.
    pub fn new(model: &Model, sides: &[Matrix]) -> Result<Self> {
        let denoisers = |model: &Model| Denoisers::new(model).map_err(Error::input);
        match single_column(model).filter(|_| sides.iter().all(is_isotropic)) {
            Some(single) => Ok(Self {
                denoisers: denoisers(&single)?,
                sides: sides.iter().map(|side| Matrix::eye(1) * side[[0, 0]]).collect(),
                copies: model.components(),
            }),
            None => Ok(Self { denoisers: denoisers(model)?, sides: sides.to_vec(), copies: 1 }),
        }
    }

    /// The number of dimensions that the integrals have.
    pub fn dimension(&self) -> usize {
        self.denoisers.model.components()
    }

    /// The other quadrature nodes that show the error of variant 0. A finer grid is far more
    /// accurate than the first, but one more sample is not.
    pub fn other_variants(&self) -> std::ops::RangeInclusive<usize> {
        1..=if self.dimension() <= 2 { 1 } else { 3 }
    }

    /// An estimate of the work of [`Self::branches`].
    pub fn flops(&self) -> Result<f64> {
        Ok(TYPICAL_STEPS * self.sides.len() as f64 * OverlapEvolution::new(&self.denoisers, 0)?.step_flops())
    }

    fn widen(&self, blocks: &[Matrix]) -> Overlaps {
        blocks.iter().map(|block| ndarray::linalg::kron(&Matrix::eye(self.copies), block)).collect()
    }

    fn recovery(&self) -> Recovery<'_> {
        Recovery::new(&self.denoisers.model, &self.sides)
    }

    fn branch(&self, FixedPoint { step, converged, remaining }: FixedPoint, exact: Vec<bool>) -> Branch {
        let divergence = self.recovery().divergence(&exact);
        Branch {
            overlaps: step.overlaps,
            information: if divergence > 0.0 { f64::INFINITY } else { step.potential * self.copies as f64 },
            generalisation_error: step.generalisation_error * self.copies as f64,
            exact,
            converged,
            remaining,
            score: (divergence, step.potential),
        }
    }

    /// The branch that state evolution reaches from `start`. Blocks that are exact there, or become so, get Q = Ω.
    fn reach(&self, evolution: &OverlapEvolution, mut start: Overlaps, tolerance: f64) -> Result<Branch> {
        let (moments, recovery) = (&self.denoisers.second_moments, self.recovery());
        let mut exact = recovery.exact_blocks(moments, &start);
        loop {
            (0..moments.len()).filter(|&block| exact[block]).for_each(|block| start[block].assign(&moments[block]));
            let step = |overlaps: &[Matrix]| evolution.step_with_exact(overlaps, &self.sides, &exact);
            let point = solve(step, moments, start, tolerance)?;
            let reached = recovery.exact_blocks(moments, &point.step.overlaps);
            if reached == exact {
                return Ok(self.branch(point, exact));
            }
            (start, exact) = (point.step.overlaps, reached);
        }
    }

    /// Q + seed·(Ω − Q).
    fn seeded(&self, overlaps: &[Matrix], seed: f64) -> Overlaps {
        combined(overlaps, seed, &combined(&self.denoisers.second_moments, -1.0, overlaps))
    }

    fn symmetric(&self, evolution: &OverlapEvolution) -> Result<Option<SymmetricBranch>> {
        Ok(SymmetricPoint::find(evolution, &self.sides)?.map(|SymmetricPoint { symmetry, point, is_stable }| {
            SymmetricBranch { symmetry, branch: self.branch(point, vec![false; self.sides.len()]), is_stable }
        }))
    }

    /// What state evolution reaches from the prior's mean and a vanishing seed.
    fn uninformed(&self, evolution: &OverlapEvolution, symmetric: Option<&SymmetricBranch>) -> Result<Branch> {
        let start = match symmetric {
            Some(symmetric) if symmetric.is_stable => return Ok(symmetric.branch.clone()),
            Some(symmetric) => self.seeded(&symmetric.branch.overlaps, BREAKING_SEED),
            None => {
                // The seed must not outweigh what the data give at once, or it could pass a barrier that they do not.
                let (moments, mean) = (&self.denoisers.second_moments, without_data(evolution));
                let given = distance(moments, &evolution.step(&mean, &self.sides).overlaps, &mean);
                let start = self.seeded(&mean, given.min(SEED));
                if self.dimension() == 1 {
                    start
                } else {
                    // A fixed point can be unstable in a direction that died out on the way, so the seed is sown again.
                    let seed = if self.denoisers.model.is_committee() { BREAKING_SEED } else { given.min(SEED) };
                    self.seeded(&self.reach(evolution, start, 1e-3)?.overlaps, seed)
                }
            }
        };
        self.reach(evolution, start, TOLERANCE)
    }

    /// Runs state evolution from every start, with the quadrature nodes of this `variant`.
    pub fn branches(&self, variant: usize) -> Result<Branches> {
        let (evolution, moments) = (OverlapEvolution::new(&self.denoisers, variant)?, &self.denoisers.second_moments);
        let from = |start: Overlaps| self.reach(&evolution, start, TOLERANCE);
        let mut symmetric = self.symmetric(&evolution)?;
        let mut found = vec![self.uninformed(&evolution, symmetric.as_ref())?, from(moments.clone())?];
        let differ = |a: &Branch, b: &Branch| distance(moments, &a.overlaps, &b.overlaps) > SAME;
        if differ(&found[0], &found[1]) {
            let gap = combined(&found[1].overlaps, -1.0, &found[0].overlaps);
            for share in BETWEEN {
                let branch = from(combined(&found[0].overlaps, share, &gap))?;
                let is_new = branch.converged && found.iter().all(|old| differ(&branch, old));
                if is_new && found.get(2).is_none_or(|other| branch.score < other.score) {
                    found.truncate(2);
                    found.push(branch);
                }
            }
        } else if symmetric.as_ref().is_some_and(|symmetric| symmetric.is_stable) {
            // At the critical point the informed start only creeps towards it.
            found[1] = found[0].clone();
        }
        let overflows = found.iter().any(|branch| branch.score.1.is_nan());
        require!(!overflows, "state evolution overflows at these parameters");
        let better =
            |best: usize, other: usize| found[other].score < found[best].score && differ(&found[other], &found[best]);
        let optimal = (1..found.len()).fold(0, |best, other| if better(best, other) { other } else { best });
        for branch in found.iter_mut().chain(symmetric.as_mut().map(|symmetric| &mut symmetric.branch)) {
            branch.overlaps = self.widen(&branch.overlaps);
        }
        let signal_energy = evolution.signal_energy(&self.sides) * self.copies as f64;
        Ok(Branches { found, symmetric, optimal, moments: self.widen(moments), signal_energy })
    }

    /// Φ(Q), with the precision Γ(Q) that the observation gives at this Q, for 0 ≤ Q < Ω. Its slope is
    /// ½Γ′(Q)·(Q − T(Γ(Q) + λ)), so its minima are the stable branches. `None` unless the overlap is one number.
    pub fn potential(&self) -> Result<Option<PotentialCurve>> {
        const EVEN_POINTS: u8 = 200;
        if self.sides.len() > 1 || self.dimension() > 1 {
            return Ok(None);
        }
        let (evolution, copies) = (OverlapEvolution::new(&self.denoisers, 0)?, self.copies as f64);
        let Branches { found, .. } = self.branches(0)?;
        let whole = copies * trace(&self.denoisers.second_moments[0]);
        let mut minima = Vec::from_iter(found.iter().map(|branch| (trace(&branch.overlaps[0]), branch.information)));
        minima.dedup_by(|a, b| (a.0 - b.0).abs() <= SAME * whole);
        let even = (0..EVEN_POINTS).map(|index| whole * f64::from(index) / f64::from(EVEN_POINTS));
        // With little noise, Φ changes fastest just below Ω.
        let near_the_end = (8..=14).map(|halvings| whole * (1.0 - 0.5f64.powi(halvings)));
        let mut overlaps =
            Vec::from_iter(even.chain(near_the_end).chain(minima.iter().map(|&(q, _)| q).filter(|&q| q < whole)));
        overlaps.sort_by(f64::total_cmp);
        overlaps.dedup();
        let at = |q: f64| (q, copies * evolution.step(&[Matrix::eye(1) * (q / copies)], &self.sides).potential);
        Ok(Some(PotentialCurve { points: overlaps.into_iter().map(at).collect(), minima }))
    }

    /// The overlaps that message passing has at t = 0…`steps`.
    pub fn trajectory(&self, start: AmpStart, steps: usize) -> Result<Vec<Overlaps>> {
        let (evolution, moments) = (OverlapEvolution::new(&self.denoisers, 0)?, &self.denoisers.second_moments);
        let mut overlaps = match start {
            AmpStart::Prior => evolution.start(&self.sides),
            AmpStart::Spectral if self.denoisers.model.output().is_some() => {
                self.seeded(&without_data(&evolution), TAKE_OFF_OVERLAP)
            }
            AmpStart::Spectral => {
                let linearised = self.denoisers.linearised();
                let linear = OverlapEvolution::new(&linearised, 0)?;
                let start = self.seeded(&without_data(&linear), SEED);
                solve(|overlaps| linear.step(overlaps, &self.sides), moments, start, TOLERANCE)?.step.overlaps
            }
            AmpStart::Informed => {
                evolution.start(&combined(&self.sides, 1.0, &moments.iter().map(oracle_precision).collect::<Vec<_>>()))
            }
        };
        // Only a fluctuation tells alike columns apart, so state evolution is given one.
        let alike = self.denoisers.model.is_committee() && self.sides.iter().flatten().all(|&entry| entry == 0.0);
        let mut path = vec![self.widen(&overlaps)];
        let mut progress = Progress::new("state evolution of AMP's steps", steps);
        while path.len() <= steps {
            check_stop()?;
            progress.reach(path.len() - 1);
            let seeded = self.seeded(&overlaps, if alike && path.len() <= 2 { BREAKING_SEED } else { 0.0 });
            let before = std::mem::replace(&mut overlaps, evolution.step(&seeded, &self.sides).overlaps);
            let at_rest = distance(moments, &before, &overlaps) < TOLERANCE && path.len() > 2;
            path.resize(if at_rest { steps + 1 } else { path.len() + 1 }, self.widen(&overlaps));
        }
        Ok(path)
    }

    /// How far other quadrature nodes move a branch: the largest change in an entry of Q or in Φ.
    pub fn integration_error(&self, branch: &Branch) -> Result<f64> {
        let own = ndarray::s![..self.dimension(), ..self.dimension()];
        let start: Overlaps = branch.overlaps.iter().map(|block| block.slice(own).to_owned()).collect();
        let mut error: f64 = 0.0;
        for variant in self.other_variants() {
            let tolerance = if self.dimension() <= 2 { TOLERANCE } else { 1e-5 };
            let other = self.reach(&OverlapEvolution::new(&self.denoisers, variant)?, start.clone(), tolerance)?;
            let changes = combined(&other.overlaps, -1.0, &start).into_iter().flatten();
            error = changes.chain([other.information - branch.information]).map(f64::abs).fold(error, f64::max);
        }
        Ok(error)
    }
}
