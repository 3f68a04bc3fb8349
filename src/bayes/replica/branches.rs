//! The branches of the replica-symmetric solution, and which of them is optimal.

use super::evolution::{OverlapEvolution, Overlaps};
use super::fixed_point::{FixedPoint, TOLERANCE, combined, distance, solve};
use crate::model::{Denoisers, Model, Prior};
use crate::numeric::small::{Matrix, trace};
use crate::setting::choices;

/// Q/Ω at the uninformed start, and 1 − Q/Ω at the informed one.
const SEED: f64 = 1e-6;
const INFORMED_ERROR: f64 = 1e-9;
/// Larger, since it has to stand out beside an overlap that is not small.
const SPECIALISATION_SEED: f64 = 1e-4;
/// Fixed points closer than this, in units of Ω, are one.
const SAME: f64 = 1e-4;
/// A block with less than this share of Ω left as error is recovered exactly.
const EXACT: f64 = 1e-8;
/// Where between the two outer branches a third one is looked for.
const BETWEEN: [f64; 2] = [0.5, 0.85];

/// The names of the starts, in the order of [`Branches::found`].
pub const STARTS: [&str; 3] = ["uninformed", "informed", "intermediate"];

choices! {
    /// Where message passing, and the state evolution that predicts it, begin.
    pub enum AmpStart {
        /// The prior mean, given the side channel
        Prior = "prior",
        /// The leading eigenvectors of the observed matrix, scaled and turned to fit the prior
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
    pub converged: bool,
    /// Φ without its infinite part, which the branches share, or −∞ for one that escapes that part.
    score: f64,
}

#[derive(Clone, Debug)]
pub struct Branches {
    /// From the uninformed start, from the informed one, and the best one between them if it differs.
    pub found: Vec<Branch>,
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

    /// Whether the two outer starts lead to different fixed points.
    pub fn coexist(&self) -> bool {
        distance(&self.moments, &self.uninformed().overlaps, &self.informed().overlaps) > SAME
    }
}

/// Whether a block with this Q and Ω is recovered exactly.
pub fn is_exact(overlap: &Matrix, moment: &Matrix) -> bool {
    trace(&(moment - overlap)) < EXACT * trace(moment)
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
    pub fn new(model: &Model, sides: &[Matrix]) -> Result<Self, String> {
        match single_column(model).filter(|_| sides.iter().all(is_isotropic)) {
            Some(single) => Ok(Self {
                denoisers: Denoisers::new(&single)?,
                sides: sides.iter().map(|side| Matrix::eye(1) * side[[0, 0]]).collect(),
                copies: model.components(),
            }),
            None => Ok(Self { denoisers: Denoisers::new(model)?, sides: sides.to_vec(), copies: 1 }),
        }
    }

    /// The number of dimensions that the integrals have.
    pub fn dimension(&self) -> usize {
        self.denoisers.model.components()
    }

    fn widen(&self, blocks: &[Matrix]) -> Overlaps {
        blocks.iter().map(|block| ndarray::linalg::kron(&Matrix::eye(self.copies), block)).collect()
    }

    fn branch(&self, point: FixedPoint) -> Branch {
        let (denoisers, step, last) = (&self.denoisers, point.step, self.denoisers.second_moments.len() - 1);
        let (mut information, mut score) = (step.potential, step.potential);
        if denoisers.model.output().is_some_and(|layer| layer.channel.reveals_exactly()) {
            // Φ holds ½ ln(1/Δ) for every observation that is not explained, and for every real unknown.
            let error = trace(&(&denoisers.second_moments[last] - &step.overlaps[last]))
                / trace(&denoisers.second_moments[last]);
            score = if error < EXACT { f64::NEG_INFINITY } else { score };
            information = if error < 10.0 * f64::EPSILON { information } else { f64::INFINITY };
        }
        Branch {
            overlaps: step.overlaps,
            information: information * self.copies as f64,
            generalisation_error: step.generalisation_error * self.copies as f64,
            converged: point.converged,
            score,
        }
    }

    /// A fixed point can be unstable in a direction that died out on the way to it, as the
    /// committee's specialisation does. So the seed is sown again on arrival.
    fn solve_uninformed(&self, evolution: &OverlapEvolution) -> Branch {
        let moments = &self.denoisers.second_moments;
        let mut start: Overlaps = moments.iter().map(|moment| moment * SEED).collect();
        if self.dimension() > 1 {
            let near = solve(evolution, &self.sides, start, 1e-3).step.overlaps;
            let seed = if self.denoisers.model.is_committee() { SPECIALISATION_SEED } else { SEED };
            start = combined(&near, seed, &combined(moments, -1.0, &near));
        }
        self.branch(solve(evolution, &self.sides, start, TOLERANCE))
    }

    /// Runs state evolution from every start.
    pub fn branches(&self) -> Result<Branches, String> {
        let (evolution, moments) = (OverlapEvolution::new(&self.denoisers, 0)?, &self.denoisers.second_moments);
        let from = |start: Overlaps| self.branch(solve(&evolution, &self.sides, start, TOLERANCE));
        let mut found = vec![self.solve_uninformed(&evolution), from(combined(moments, -INFORMED_ERROR, moments))];
        let differ = |a: &Branch, b: &Branch| distance(moments, &a.overlaps, &b.overlaps) > SAME;
        if differ(&found[0], &found[1]) {
            let gap = combined(&found[1].overlaps, -1.0, &found[0].overlaps);
            let between = BETWEEN.map(|share| from(combined(&found[0].overlaps, share, &gap)));
            let new =
                between.into_iter().filter(|branch| branch.converged && found.iter().all(|old| differ(branch, old)));
            let best = new.min_by(|a, b| a.score.total_cmp(&b.score));
            found.extend(best);
        }
        if found.iter().any(|branch| branch.score.is_nan()) {
            return Err("state evolution overflows at these parameters".into());
        }
        let better =
            |best: usize, other: usize| found[other].score < found[best].score && differ(&found[other], &found[best]);
        let optimal = (1..found.len()).fold(0, |best, other| if better(best, other) { other } else { best });
        found.iter_mut().for_each(|branch| branch.overlaps = self.widen(&branch.overlaps));
        let signal_energy = evolution.signal_energy(&self.sides) * self.copies as f64;
        Ok(Branches { found, optimal, moments: self.widen(moments), signal_energy })
    }

    /// The overlaps that message passing has at t = 0…`steps`.
    pub fn trajectory(&self, start: AmpStart, steps: usize) -> Result<Vec<Overlaps>, String> {
        let (evolution, moments) = (OverlapEvolution::new(&self.denoisers, 0)?, &self.denoisers.second_moments);
        let mut overlaps = match start {
            AmpStart::Prior => evolution.start(&self.sides),
            AmpStart::Spectral => {
                self.solve_uninformed(&OverlapEvolution::new(&self.denoisers.linearised(), 0)?).overlaps
            }
            AmpStart::Informed => {
                evolution.start(&combined(&self.sides, 1.0, &moments.iter().map(oracle_precision).collect::<Vec<_>>()))
            }
        };
        // Only a fluctuation tells alike columns apart, so state evolution is given one.
        let alike = self.denoisers.model.is_committee() && self.sides.iter().flatten().all(|&entry| entry == 0.0);
        let mut path = vec![self.widen(&overlaps)];
        while path.len() <= steps {
            let seed = if alike && path.len() <= 2 { SPECIALISATION_SEED } else { 0.0 };
            let seeded = combined(&overlaps, seed, &combined(moments, -1.0, &overlaps));
            let before = std::mem::replace(&mut overlaps, evolution.step(&seeded, &self.sides).overlaps);
            let at_rest = distance(moments, &before, &overlaps) < TOLERANCE && path.len() > 2;
            path.resize(if at_rest { steps + 1 } else { path.len() + 1 }, self.widen(&overlaps));
        }
        Ok(path)
    }

    /// How far other quadrature nodes move a branch: the largest change in an entry of Q or in Φ.
    pub fn integration_error(&self, branch: &Branch) -> Result<f64, String> {
        let own = ndarray::s![..self.dimension(), ..self.dimension()];
        let start: Overlaps = branch.overlaps.iter().map(|block| block.slice(own).to_owned()).collect();
        let mut error: f64 = 0.0;
        // A finer grid is far more accurate than the first, but one more sample is not.
        for variant in 1..=if self.dimension() <= 2 { 1 } else { 3 } {
            let tolerance = if self.dimension() <= 2 { TOLERANCE } else { 1e-5 };
            let other = self.branch(solve(
                &OverlapEvolution::new(&self.denoisers, variant)?,
                &self.sides,
                start.clone(),
                tolerance,
            ));
            let changes = combined(&other.overlaps, -1.0, &start).into_iter().flatten();
            error = changes.chain([other.information - branch.information]).map(f64::abs).fold(error, f64::max);
        }
        Ok(error)
    }
}
