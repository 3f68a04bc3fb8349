//! Gx and xᵀGx for G = (z − J)⁻¹ at many complex z, from one real Lanczos run.
//!
//! It is the conjugate orthogonal gradient method (van der Vorst and Melissen, IEEE Trans. Magn. 26, 706). With the
//! vectors qₖ and the coefficients αₖ and βₖ of the run from q₁ = x, and from c₁ = 1:
//!
//! ```text
//! dₖ = z − αₖ − βₖ₋₁²/dₖ₋₁      pₖ = qₖ + pₖ₋₁βₖ₋₁/dₖ₋₁      cₖ₊₁ = cₖβₖ/dₖ      Gx = Σ cₖpₖ/dₖ      xᵀGx = Σ cₖ²/dₖ
//! ```
//!
//! The residual has the norm |cₖ₊₁|, and the error of xᵀGx is at most |cₖ₊₁|²/η.

use super::lanczos::{Lanczos, LanczosStep};
use super::vector::TASK;
use super::{Buffer, Failure, LinearOperator, Outcome, Sites, SymmetricOperator};
use crate::checkpoint::{Checkpoint, StateReader, StateWriter};
use crate::error::Collective;
use crate::parallel::tasks::run_tasks;
use crate::simd::vectorise;
use num_complex::Complex64;
use serde::{Deserialize, Serialize};

/// Its parts of a checkpoint.
const RECURRENCES: &str = "recurrences of the shifted solve";
const VECTORS: &str = "columns of the shifted solve";

/// Without rounding a run would end within N steps, and it rarely takes 2N. It is given up after so many times N + 10.
const MOST_STEPS_PER_SITE: usize = 20;
/// Roughly what updating one entry of p and of Gx is worth in flops.
const FLOPS_PER_ENTRY: f64 = 60.0;

/// This rank's share of a complex vector.
pub struct ComplexVector {
    pub real: Buffer,
    pub imaginary: Buffer,
}

impl ComplexVector {
    /// Its product with a real vector. Collective.
    pub fn dot(&self, sites: Sites, x: &[f64]) -> Complex64 {
        Complex64::new(sites.dot(&self.real, x), sites.dot(&self.imaginary, x))
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct QuadraticForms {
    /// xᵀGx.
    pub resolvent: Complex64,
    /// xᵀG²x, which is minus the derivative of that in z.
    pub square: Complex64,
}

/// The scalars for one z, after step k. A slope is a derivative in z.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Recurrence {
    /// βₖ/dₖ.
    ratio: Complex64,
    /// Of dₖ.
    pivot_slope: Complex64,
    /// cₖ₊₁.
    residual: Complex64,
    /// Of ln cₖ₊₁.
    residual_slope: Complex64,
    form: Complex64,
    form_slope: Complex64,
    has_converged: bool,
}

impl Recurrence {
    /// Takes step k, and returns cₖ/dₖ.
    fn advance(&mut self, z: Complex64, step: &LanczosStep) -> Complex64 {
        let inverse_pivot = (z - step.alpha - step.previous_beta * self.ratio).inv();
        let weight = self.residual * inverse_pivot;
        self.pivot_slope = 1.0 + self.ratio * self.ratio * self.pivot_slope;
        self.form += self.residual * weight;
        self.form_slope += self.residual * weight * (2.0 * self.residual_slope - self.pivot_slope * inverse_pivot);
        self.residual_slope -= self.pivot_slope * inverse_pivot;
        (self.ratio, self.residual) = (step.beta * inverse_pivot, step.beta * weight);
        weight
    }
}

/// What there is to solve.
#[derive(Clone, Copy)]
pub struct ShiftedSystems<'a> {
    pub matrix: &'a dyn SymmetricOperator,
    /// The values of z, off the real axis.
    pub points: &'a [Complex64],
    /// Of a column's residual, and of the relative error of a quadratic form.
    pub tolerance: f64,
}

/// The four real vectors of each z: the parts of p, and those of Gx.
type Vectors = Vec<[Buffer; 4]>;

impl ShiftedSystems<'_> {
    /// Gx at each point, for a unit vector x. Collective.
    pub fn columns(&self, x: &[f64], checkpoint: Checkpoint) -> Outcome<Vec<ComplexVector>> {
        let sites = self.matrix.sites();
        let mut vectors: Vectors = self.points.iter().map(|_| std::array::from_fn(|_| sites.zeros())).collect();
        self.solve(x, &mut vectors, |_, recurrence| recurrence.residual.norm() <= self.tolerance, checkpoint)?;
        Ok(vectors.into_iter().map(|[_, _, real, imaginary]| ComplexVector { real, imaginary }).collect())
    }

    /// These take no vectors but those of the Lanczos run, and about half the steps of a column. Collective.
    pub fn quadratic_forms(&self, x: &[f64], checkpoint: Checkpoint) -> Outcome<Vec<QuadraticForms>> {
        let is_accurate = |z: Complex64, recurrence: &Recurrence| {
            recurrence.residual.norm_sqr() <= self.tolerance * z.im * recurrence.form.im.abs()
        };
        let recurrences = self.solve(x, &mut Vec::new(), is_accurate, checkpoint)?;
        Ok(recurrences
            .iter()
            .map(|ended| QuadraticForms { resolvent: ended.form, square: -ended.form_slope })
            .collect())
    }

    fn solve(
        &self,
        x: &[f64],
        vectors: &mut Vectors,
        has_converged: impl Fn(Complex64, &Recurrence) -> bool,
        checkpoint: Checkpoint,
    ) -> Outcome<Vec<Recurrence>> {
        let sites = self.matrix.sites();
        let mut lanczos = Lanczos::new(|x, y| self.matrix.apply(x, y), sites, x);
        let mut recurrences = vec![Recurrence { residual: 1.0.into(), ..Recurrence::default() }; self.points.len()];
        let read =
            |state: &StateReader| -> Collective<_> { Ok((state.value(RECURRENCES)?, sites.restore(state, VECTORS)?)) };
        if let Some((earlier, saved)) = checkpoint.restore(RECURRENCES, read)? {
            recurrences = earlier;
            vectors.iter_mut().flatten().zip(saved).for_each(|(vector, saved)| *vector = saved);
            lanczos.restore(checkpoint)?;
        }
        loop {
            lanczos.step()?;
            let step = lanczos.last_step();
            let mut updates = Vec::new();
            for (recurrence, &z) in recurrences.iter_mut().zip(self.points) {
                let ratio = recurrence.ratio;
                updates
                    .push((!recurrence.has_converged).then(|| Update { ratio, weight: recurrence.advance(z, &step) }));
                recurrence.has_converged |= step.is_last || has_converged(z, recurrence);
            }
            update_vectors(vectors, &updates, step.vector);
            let unconverged = recurrences.iter().position(|recurrence| !recurrence.has_converged);
            let Some(index) = unconverged else { return Ok(recurrences) };
            if step.number >= MOST_STEPS_PER_SITE * (sites.n() + 10) {
                return Err(Failure(format!(
                    "the shifted Lanczos solve at z = {} has not converged in {} steps; raise --solve-tolerance or η, \
                     or use --resolvent dense",
                    self.points[index], step.number
                )));
            }
            checkpoint.offer(&|state: &mut StateWriter| {
                state.value(RECURRENCES, &recurrences);
                sites.save(state, VECTORS, vectors.iter().flatten());
                lanczos.save(state);
            })?;
        }
    }
}

/// p ← q + ratio·p, and then Gx ← Gx + weight·p.
#[derive(Clone, Copy)]
struct Update {
    ratio: Complex64,
    weight: Complex64,
}

fn update_vectors(vectors: &mut Vectors, updates: &[Option<Update>], q: &[f64]) {
    let mut tasks = Vec::new();
    for (own, update) in vectors.iter_mut().zip(updates).filter_map(|(own, update)| Some((own, (*update)?))) {
        let mut rests = own.each_mut().map(|vector| &mut vector[..]);
        for q in q.chunks(TASK) {
            tasks.push((
                update,
                q,
                rests.each_mut().map(|rest| rest.split_off_mut(..q.len()).expect("it is as long as q")),
            ));
        }
    }
    let flops = FLOPS_PER_ENTRY * tasks.iter().map(|(_, q, _)| q.len()).sum::<usize>() as f64;
    run_tasks(tasks, flops, &mut || (), |(Update { ratio, weight }, q, [p_re, p_im, sum_re, sum_im])| {
        let (directions, sums) = (p_re.iter_mut().zip(p_im), sum_re.iter_mut().zip(sum_im));
        vectorise!(for ((&q, (p_re, p_im)), (sum_re, sum_im)) in q.iter().zip(directions).zip(sums) {
            let p = q + ratio * Complex64::new(*p_re, *p_im);
            let term = weight * p;
            (*p_re, *p_im, *sum_re, *sum_im) = (p.re, p.im, *sum_re + term.re, *sum_im + term.im);
        });
    });
}
