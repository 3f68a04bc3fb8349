//! What a prior must state, and what follows from that.

use super::atoms::Atoms;
use super::scalar::{Component, ScalarPrior};
use crate::model::averages::{Denoised, Quadrature};
use crate::model::tilted::Derivatives;
use crate::model::variates::Variates;
use crate::numeric::small::Matrix;
use crate::random::Key;
use ndarray::Array1;
use std::fmt::Debug;
use std::sync::Arc;

/// A line of the table of priors.
#[derive(Clone, Copy, Debug)]
pub struct NamedPrior {
    pub name: &'static str,
    /// Whether it only renames another line.
    pub is_synonym: bool,
    pub build: fn(PriorParameters) -> Prior,
}

impl NamedPrior {
    pub const fn new(name: &'static str, build: fn(PriorParameters) -> Prior) -> Self {
        Self { name, is_synonym: false, build }
    }
}

#[derive(Clone, Copy)]
pub struct PriorParameters<'a> {
    pub components: usize,
    /// The share ρ of non-zero coordinates, in (0, 1].
    pub density: f64,
    /// Those of a mixture: distinct, with positive weights of sum 1.
    pub mixture: &'a [Component],
}

/// The law of an independent *part* of a row: one coordinate or, if it is finite, the whole row.
///
/// [`Atoms`] is any finite law, and serves every method. For another law, the required methods give
/// the draw and MCMC, and a denoiser adds message passing and the replica theory. `Debug` must show
/// every parameter.
pub trait PriorLaw: Debug + Send + Sync {
    fn mean(&self) -> Array1<f64>;

    fn second_moment(&self) -> Matrix;

    /// The least S such that every coordinate lies in [−S, S].
    fn bound(&self) -> f64;

    /// Draws a part from one uniform variate and, if it needs one, a normal variate.
    fn sample(&self, uniform: f64, normal: &mut dyn FnMut() -> f64, part: &mut [f64]);

    /// Whether a signed permutation of a part's coordinates leaves the law as it is.
    fn is_invariant(&self, permute: &dyn Fn(&mut [f64])) -> bool;

    /// The denoiser of a row of so many components, or the reason why there is none.
    fn denoiser(&self, _components: usize) -> Result<Arc<dyn Denoiser>, String> {
        Err("the tilted moments of this prior are not known".into())
    }

    /// The same law as VAMP takes it, if a part is one coordinate.
    fn scalar(&self) -> Option<Arc<dyn ScalarPrior>> {
        None
    }

    /// The values of a part, if they are finitely many. Exact sums need them.
    fn atoms(&self) -> Option<&Atoms> {
        None
    }

    /// The probability of the part of the law that has a density.
    fn continuous_share(&self) -> f64 {
        if self.atoms().is_some() { 0.0 } else { 1.0 }
    }

    /// Whether it is N(0, 1), which makes a row rotation invariant and log-concave.
    fn is_gaussian(&self) -> bool {
        false
    }

    /// Whether a spiked matrix is known to have no first-order transition under it.
    fn has_continuous_transition(&self) -> bool {
        self.is_gaussian()
    }

    /// Appends a Metropolis proposal for each value, by a move that is reversible under the law.
    /// `step`, at most 1, is the size of a local move. A finite law is never asked.
    fn propose(&self, values: &[f64], _step: f64, variates: &mut Variates, proposals: &mut Vec<Proposal>) {
        for _ in values {
            let mut fresh = [0.0];
            self.sample(variates.uniform(), &mut || variates.normal(), &mut fresh);
            proposals.push(Proposal { value: fresh[0], is_local: false });
        }
    }
}

pub struct Proposal {
    pub value: f64,
    /// Whether it depends on the step, which is tuned to the acceptance of such moves.
    pub is_local: bool,
}

/// A row's law as message passing and state evolution use it.
pub trait Denoiser: Send + Sync {
    /// The law tilted by exp(B·x − ½xᵀAx), for A = `precision`.
    fn tilted(&self, precision: &Matrix) -> Box<dyn TiltedPrior>;

    /// T(Γ) = E ηηᵀ and the information, for Γ = `precision`. `moment` is the law's Ω.
    fn average(&self, quadrature: &Quadrature, moment: &Matrix, precision: &Matrix) -> Denoised;

    /// The cost of one average, in exponentials or their like.
    fn average_cost(&self, quadrature: &Quadrature) -> usize;
}

pub trait TiltedPrior {
    /// ln ζ(A, B) for B = `field`, with its derivatives in B: the tilted mean η and covariance.
    fn at(&mut self, field: &[f64], out: &mut Derivatives) -> f64;

    /// ln ζ(A, B) alone.
    fn ln_mass(&mut self, field: &[f64]) -> f64;
}

/// The law of a row of K coordinates, in independent parts of the same law.
#[derive(Clone, Debug)]
pub struct Prior {
    pub components: usize,
    pub law: Arc<dyn PriorLaw>,
}

impl PartialEq for Prior {
    fn eq(&self, other: &Self) -> bool {
        format!("{self:?}") == format!("{other:?}")
    }
}

impl Prior {
    pub fn new(components: usize, law: impl PriorLaw + 'static) -> Self {
        Self { components, law: Arc::new(law) }
    }

    /// The number of coordinates in a part: 1 or K.
    pub fn part_width(&self) -> usize {
        self.law.atoms().map_or(1, Atoms::width)
    }

    /// The number of parts in a row.
    pub fn parts(&self) -> usize {
        self.components / self.part_width()
    }

    pub fn mean(&self) -> Array1<f64> {
        self.law.mean().iter().copied().cycle().take(self.components).collect()
    }

    /// Ω = E XXᵀ.
    pub fn second_moment(&self) -> Matrix {
        let (mean, within, width) = (self.mean(), self.law.second_moment(), self.part_width());
        Matrix::from_shape_fn((self.components, self.components), |(k, l)| {
            if k / width == l / width { within[[k % width, l % width]] } else { mean[k] * mean[l] }
        })
    }

    /// Whether a signed permutation of a row's coordinates leaves the prior as it is.
    pub fn is_invariant(&self, permute: impl Fn(&mut [f64])) -> bool {
        if self.parts() == 1 {
            return self.law.is_invariant(&permute);
        }
        // Independent coordinates can be exchanged, so only the signs matter.
        let mut signs = vec![1.0; self.components];
        permute(&mut signs);
        !signs.contains(&-1.0) || self.law.is_invariant(&|part| part[0] = -part[0])
    }

    /// The first `rows` rows of the signal in `block`, row-major.
    pub fn draw(&self, key: Key, block: usize, rows: usize) -> Vec<f64> {
        let mut values = vec![0.0; rows * self.components];
        self.draw_rows(key, block, 0, &mut values);
        values
    }

    /// Writes its rows from `first_row` on.
    pub fn draw_rows(&self, key: Key, block: usize, first_row: usize, values: &mut [f64]) {
        let mut uniforms = vec![0.0; values.len() / self.part_width()];
        let mut normals = uniforms.clone();
        key.stream("signal").lane(block).uniforms(first_row * self.parts(), &mut uniforms);
        key.stream("signal slab").lane(block).normals(first_row * self.parts(), &mut normals);
        for (index, part) in values.chunks_mut(self.part_width()).enumerate() {
            self.law.sample(uniforms[index], &mut || normals[index], part);
        }
    }
}
