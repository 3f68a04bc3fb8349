//! The Lanczos process: extreme eigenvalues and spectral measures from products alone.

use super::vector::{dot, update_all};
use super::{Buffer, Failure, LinearOperator, Outcome, Sites, SymmetricOperator};
use crate::checkpoint::{Checkpoint, Halt, StateReader, StateWriter};
use crate::numeric::jacobi::{gauss_rule, solve_shifted};
use crate::numeric::quadrature::Rule;
use crate::random::Key;
use serde::{Deserialize, Serialize};

/// A value that rests on extreme eigenvalues has settled when doubling the steps moves it by this share.
/// Its error falls like their inverse square or faster, so a third of that is left.
pub const SETTLED: f64 = 0.03;
/// The process ends once the new direction is this small against the product, so it resolves no finer share of the norm.
pub const RESOLUTION: f64 = 1e-12;
/// A Ritz value has converged when its residual is this share of the norm. An eigenvalue lies within the residual of
/// it. A larger share would do for most matrices, but not if the top two eigenvalues nearly coincide.
const CONVERGED: f64 = 1e-13;
/// The fewest steps for an extreme eigenvalue, and those between two looks at its residual.
const LEAST_STEPS: usize = 24;
const STEPS_PER_LOOK: usize = 6;
/// The search for extreme eigenvalues gives up beyond this.
const MOST_STEPS: usize = 4096;
/// [`SpectrumEnds`] are sought to within this share of their distance. Their true error is nearer to its square.
const END_ACCURACY: f64 = 1e-5;

/// An eigenvector is sought until its residual is this share of the width of the spectrum.
const VECTOR_ACCURACY: f64 = 1e-9;

/// Its parts of a checkpoint.
const COEFFICIENTS: &str = "Lanczos coefficients";
const VECTORS: &str = "Lanczos vectors";
const SEARCH: &str = "search for the ends of the spectrum";

/// The process for a symmetric operator, with the product `apply`, from one vector. Lost orthogonality only
/// repeats nodes and shares their weight, so three vectors suffice.
pub struct Lanczos<'a, F> {
    apply: F,
    sites: Sites<'a>,
    previous: Buffer,
    current: Buffer,
    next: Buffer,
    diagonal: Vec<f64>,
    off_diagonal: Vec<f64>,
    /// Whether the vectors span an invariant subspace, so that the rule is exact.
    is_exact: bool,
}

/// Bounds from within on the lowest and the highest eigenvalue.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Extremes {
    pub lowest: f64,
    pub highest: f64,
}

/// The extreme eigenvalues, as far as they are known.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct SpectrumEnds {
    pub extremes: Extremes,
    /// An eigenvalue lies within this of each.
    pub error: f64,
}

/// Step k of the process: βₖqₖ₊₁ = Aqₖ − αₖqₖ − βₖ₋₁qₖ₋₁.
pub struct LanczosStep<'a> {
    /// k, from 1.
    pub number: usize,
    /// This rank's share of qₖ.
    pub vector: &'a [f64],
    pub alpha: f64,
    pub beta: f64,
    pub previous_beta: f64,
    /// Whether βₖ is zero up to rounding.
    pub is_last: bool,
}

/// An extreme eigenvalue of the tridiagonal matrix so far. One of the operator's lies within its residual.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct RitzValue {
    value: f64,
    residual: f64,
}

impl<'a, F: Fn(&[f64], &mut [f64]) -> Outcome<()>> Lanczos<'a, F> {
    /// Collective.
    pub fn new(apply: F, sites: Sites<'a>, start: &[f64]) -> Self {
        let (previous, mut current, next) = (sites.zeros(), sites.zeros(), sites.zeros());
        let norm = sites.dot(start, start).sqrt();
        update_all(&mut current, start, move |_, x| x / norm);
        Self { apply, sites, previous, current, next, diagonal: Vec::new(), off_diagonal: Vec::new(), is_exact: false }
    }

    /// Takes one more product, unless the rule is exact. Collective.
    pub fn step(&mut self) -> Outcome<()> {
        if self.is_exact {
            return Ok(());
        }
        let Self { sites, previous, current, next, .. } = self;
        let previous_beta = self.off_diagonal.last().copied().unwrap_or(0.0);
        (self.apply)(current, next)?;
        update_all(next, previous, move |y, x| y - previous_beta * x);
        let alpha = sites.dot(current, next);
        update_all(next, current, move |y, x| y - alpha * x);
        let beta = sites.dot(next, next).sqrt();
        if !beta.is_finite() {
            return Err(Failure("a product in the Lanczos process is not finite".into()));
        }
        self.diagonal.push(alpha);
        self.off_diagonal.push(beta);
        self.is_exact = beta <= RESOLUTION * (alpha.abs() + previous_beta);
        std::mem::swap(previous, current);
        update_all(current, next, move |_, x| x / beta);
        Ok(())
    }

    /// The Gauss rule for the spectral measure in the start vector, from the first `steps` of those taken.
    pub fn rule(&self, steps: usize) -> Rule {
        gauss_rule(&self.diagonal[..steps.min(self.diagonal.len())], &self.off_diagonal)
    }

    /// The diagonal of the tridiagonal matrix so far, and the entries beside it.
    pub fn coefficients(&self) -> (&[f64], &[f64]) {
        (&self.diagonal, &self.off_diagonal)
    }

    fn extremes(&self, steps: usize) -> Extremes {
        let nodes = self.rule(steps).nodes;
        Extremes { lowest: nodes[0], highest: nodes[nodes.len() - 1] }
    }

    /// After at least one.
    pub fn last_step(&self) -> LanczosStep<'_> {
        let number = self.diagonal.len();
        LanczosStep {
            number,
            vector: &self.previous,
            alpha: self.diagonal[number - 1],
            beta: self.off_diagonal[number - 1],
            previous_beta: if number > 1 { self.off_diagonal[number - 2] } else { 0.0 },
            is_last: self.is_exact,
        }
    }

    pub fn save(&self, state: &mut StateWriter) {
        state.value(COEFFICIENTS, &(&self.diagonal, &self.off_diagonal));
        self.sites.save(state, VECTORS, [&self.previous, &self.current]);
    }

    /// Goes on from where an earlier launch has saved the process, if one has. Collective.
    pub fn restore(&mut self, checkpoint: Checkpoint) -> Result<(), Halt> {
        let read = |state: &StateReader| Ok((state.value(COEFFICIENTS)?, self.sites.restore(state, VECTORS)?));
        if let Some((coefficients, vectors)) = checkpoint.restore(COEFFICIENTS, read)? {
            (self.diagonal, self.off_diagonal) = coefficients;
            [&mut self.previous, &mut self.current].into_iter().zip(vectors).for_each(|(own, saved)| *own = saved);
        }
        Ok(())
    }

    /// The lowest and the highest, after at least one step.
    fn ritz_ends(&self) -> [RitzValue; 2] {
        // A residual is the last β times the last entry of an eigenvector, which is the first if the order is reversed.
        let (&beta, inner) = self.off_diagonal.split_last().expect("a step has been taken");
        let reversed = |entries: &[f64]| entries.iter().rev().copied().collect::<Vec<_>>();
        let Rule { nodes, weights } = gauss_rule(&reversed(&self.diagonal), &reversed(inner));
        [0, nodes.len() - 1].map(|end| RitzValue { value: nodes[end], residual: beta * weights[end].sqrt() })
    }

    /// The largest magnitude of a Ritz value, if that has converged and the other end of the spectrum cannot pass it.
    fn converged_norm(&self) -> Option<f64> {
        let ends = self.ritz_ends();
        let norm = ends[0].value.abs().max(ends[1].value.abs());
        // An end that still moves is trusted only once it is well behind.
        let is_known =
            |end: RitzValue| end.residual <= CONVERGED * norm || end.value.abs() + end.residual <= 0.9 * norm;
        ends.into_iter().all(is_known).then_some(norm)
    }

    /// Doubles the `steps`, at least 2, until `has_settled` accepts the extremes of half of them and of all.
    /// It is `None` if they never settle, or if a product fails. Collective.
    pub fn settle(mut self, mut steps: usize, has_settled: impl Fn(Extremes, Extremes) -> bool) -> Option<Extremes> {
        while steps <= MOST_STEPS {
            (self.diagonal.len()..steps).try_for_each(|_| self.step()).ok()?;
            let (earlier, latest) = (self.extremes(steps / 2), self.extremes(steps));
            if self.is_exact || self.sites.comm.any(has_settled(earlier, latest)) {
                return Some(latest);
            }
            steps *= 2;
        }
        None
    }
}

/// The first steps of [`extremes`]. Products are dear for a large matrix, so they fall from 200 to 24 as N grows.
fn steps_for_extremes(n: usize) -> usize {
    ((1 << 29) / n / n).clamp(LEAST_STEPS, 200).min(2 * n)
}

/// Those that [`norm`] usually takes for a resolvent.
pub fn usual_steps(n: usize) -> usize {
    steps_for_extremes(n).min(2 * LEAST_STEPS)
}

fn from_fixed_vector(matrix: &dyn SymmetricOperator) -> Lanczos<'_, impl Fn(&[f64], &mut [f64]) -> Outcome<()>> {
    let start = matrix.sites().normals(Key { seed: 0, sample: 0 }.stream("extremes"));
    Lanczos::new(|x, y| matrix.apply(x, y), matrix.sites(), &start)
}

/// The operator norm, from below. It ends as soon as that has converged, and else as [`extremes`] does. Collective.
pub fn norm(matrix: &dyn SymmetricOperator) -> Option<f64> {
    let (sites, mut lanczos) = (matrix.sites(), from_fixed_vector(matrix));
    let first_steps = steps_for_extremes(sites.n());
    for steps in (LEAST_STEPS..first_steps).step_by(STEPS_PER_LOOK) {
        (lanczos.diagonal.len()..steps).try_for_each(|_| lanczos.step()).ok()?;
        if let Some(norm) = sites.comm.share(0, || lanczos.converged_norm()) {
            return Some(norm);
        }
    }
    let found = lanczos.settle(first_steps, |earlier, latest| latest.norm_has_settled(earlier, |x| x));
    found.map(|extremes| extremes.norm(|x| x))
}

/// [`Lanczos::settle`], from a fixed random vector. Collective.
pub fn extremes(matrix: &dyn SymmetricOperator, has_settled: impl Fn(Extremes, Extremes) -> bool) -> Option<Extremes> {
    from_fixed_vector(matrix).settle(steps_for_extremes(matrix.sites().n()), has_settled)
}

/// Both ends of the spectrum, to within [`END_ACCURACY`] unless that takes more than `most_steps`. Collective.
pub fn spectrum_ends(
    matrix: &dyn SymmetricOperator,
    most_steps: usize,
    checkpoint: Checkpoint,
) -> Outcome<SpectrumEnds> {
    let mut lanczos = from_fixed_vector(matrix);
    let (mut best, mut steps) = ([RitzValue { value: f64::NAN, residual: f64::INFINITY }; 2], LEAST_STEPS);
    if let Some(earlier) = checkpoint.restore(SEARCH, |state| state.value(SEARCH))? {
        (best, steps) = earlier;
        lanczos.restore(checkpoint)?;
    }
    loop {
        while lanczos.diagonal.len() < steps {
            lanczos.step()?;
            // An exact process has no next vector to go on from.
            if lanczos.is_exact {
                break;
            }
            checkpoint.offer(&|state| {
                state.value(SEARCH, &(best, steps));
                lanczos.save(state);
            })?;
        }
        // An end only moves outwards. Once it has converged, lost orthogonality can raise its residual again.
        for (best, latest) in best.iter_mut().zip(lanczos.ritz_ends()) {
            let earlier = best.residual + (latest.value - best.value).abs();
            *best = RitzValue { residual: latest.residual.min(earlier), ..latest };
        }
        let [lowest, highest] = best;
        let error = lowest.residual.max(highest.residual);
        let is_found = lanczos.is_exact || error <= END_ACCURACY * (highest.value - lowest.value);
        if matrix.sites().comm.any(is_found) || steps >= most_steps {
            return Ok(SpectrumEnds { extremes: Extremes { lowest: lowest.value, highest: highest.value }, error });
        }
        steps = (steps + STEPS_PER_LOOK.max(steps / 16)).min(most_steps);
    }
}

pub struct Eigenpair {
    pub value: f64,
    /// This rank's share of the unit vector.
    pub vector: Buffer,
    /// Whether the residual has fallen to [`VECTOR_ACCURACY`].
    pub has_converged: bool,
}

/// The highest eigenvalue with its vector, from at most so many steps. They are taken twice, so that the Lanczos vectors
/// need not be kept. Collective.
pub fn top_eigenpair(matrix: &dyn SymmetricOperator, most_steps: usize) -> Outcome<Eigenpair> {
    let (sites, mut lanczos) = (matrix.sites(), from_fixed_vector(matrix));
    let (value, width, has_converged) = loop {
        let steps = lanczos.diagonal.len();
        (0..STEPS_PER_LOOK.max(steps / 16)).try_for_each(|_| lanczos.step())?;
        let [lowest, highest] = lanczos.ritz_ends();
        let width = (highest.value - lowest.value).max(RESOLUTION * highest.value.abs()).max(f64::MIN_POSITIVE.sqrt());
        let has_converged = sites.comm.any(lanczos.is_exact || highest.residual <= VECTOR_ACCURACY * width);
        if has_converged || steps >= most_steps {
            break (highest.value, width, has_converged);
        }
    };
    // Inverse iteration, from just above the Ritz value.
    let mut weights: Vec<f64> = (0..lanczos.diagonal.len()).map(|k| f64::from(k == 0)).collect();
    for _ in 0..4 {
        let shift = -value - RESOLUTION * width.max(value.abs());
        solve_shifted(&lanczos.diagonal, &lanczos.off_diagonal, shift, &mut weights);
        let norm = dot(&weights, &weights).sqrt();
        weights.iter_mut().for_each(|weight| *weight /= norm);
    }
    drop(lanczos);
    let (mut vector, mut lanczos) = (sites.zeros(), from_fixed_vector(matrix));
    for weight in weights {
        lanczos.step()?;
        update_all(&mut vector, &lanczos.previous, move |sum, q| sum + weight * q);
    }
    let norm = sites.dot(&vector, &vector).sqrt();
    Ok(Eigenpair { value, vector: sites.vector(|place| vector[place] / norm), has_converged })
}

impl Extremes {
    /// The norm of f(matrix), for a monotone f.
    pub fn norm(self, f: impl Fn(f64) -> f64) -> f64 {
        f(self.lowest).abs().max(f(self.highest).abs())
    }

    /// Whether f has settled at both ends since `earlier`, on the scale of that norm.
    pub fn norm_has_settled(self, earlier: Self, f: impl Fn(f64) -> f64) -> bool {
        let ends = [(self.lowest, earlier.lowest), (self.highest, earlier.highest)];
        ends.into_iter().all(|(now, before)| (f(now) - f(before)).abs() <= SETTLED * self.norm(&f))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parallel::Comm;

    type Product<'a> = Box<dyn Fn(&[f64], &mut [f64]) -> Outcome<()> + 'a>;

    fn on_diagonal<'a>(comm: &'a Comm, eigenvalue: fn(f64) -> f64) -> Lanczos<'a, Product<'a>> {
        let product = move |x: &[f64], y: &mut [f64]| {
            (0..200).for_each(|k| y[k] = eigenvalue(k as f64) * x[k]);
            Ok(())
        };
        Lanczos::new(Box::new(product), Sites::new(200, comm), &[1.0; 200])
    }

    #[test]
    fn the_rule_has_the_moments_and_edges_of_a_diagonal_matrix() {
        let comm = Comm::solo();
        let mut lanczos = on_diagonal(&comm, f64::sqrt);
        (0..120).try_for_each(|_| lanczos.step()).unwrap();
        let rule = lanczos.rule(120);
        assert!((rule.sum(|x| x * x) - 99.5).abs() < 1e-10);
        assert!(rule.nodes[0].abs() < 1e-10 && (rule.nodes[119] - 199f64.sqrt()).abs() < 1e-10);
    }

    #[test]
    fn the_norm_ends_early_once_it_is_right_to_rounding() {
        let (comm, products) = (Comm::solo(), std::cell::Cell::new(0));
        let norm_of = |eigenvalue: &dyn Fn(f64) -> f64| {
            let product = |x: &mut [f64]| {
                products.update(|count| count + 1);
                x.iter_mut().enumerate().for_each(|(k, x)| *x *= eigenvalue(k as f64 / 499.0));
            };
            (norm(&crate::operator::OnShares { sites: Sites::new(500, &comm), product }).unwrap(), products.take())
        };
        let (apart, steps) = norm_of(&|x| 1.0 / (1.01 - x));
        assert!((apart / 100.0 - 1.0).abs() < 1e-13 && steps < 60, "{apart} in {steps}");
        let (twins, _) = norm_of(&|x| if x > 0.997 { 2.0 + 1e-6 * (x - 1.0) } else { x });
        assert!((twins - 2.0).abs() < 1e-13, "{twins}");
        // The outlier converges at once, but the crowded end is the larger.
        let (crowded, steps) = norm_of(&|x| if x == 0.0 { -0.999 } else { x });
        assert!((crowded - 1.0).abs() < 1e-13 && steps > 96, "{crowded} in {steps}");
    }

    #[test]
    fn steps_are_added_until_a_crowded_end_has_settled() {
        let comm = Comm::solo();
        let lowest = |tolerance: f64| {
            let has_settled = |earlier: Extremes, latest: Extremes| earlier.lowest / latest.lowest - 1.0 < tolerance;
            on_diagonal(&comm, |k| 1.05f64.powf(k)).settle(24, has_settled).map(|extremes| extremes.lowest)
        };
        assert!(lowest(f64::INFINITY).unwrap() > 2.0, "the first steps do not suffice");
        assert!((lowest(SETTLED).unwrap() - 1.0).abs() < SETTLED / 3.0);
        assert!(on_diagonal(&comm, |_| f64::NAN).settle(24, |_, _| true).is_none());
    }
}
