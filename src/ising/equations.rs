//! One sample's TAP equations, in the cavity field z with m = tanh(θh + z), and the memory-free solver.

use super::theory::TapTheory;
use crate::ensemble::{Instance, Law};
use crate::memory_free::trajectory::Trajectory;
use crate::numeric::elementary::{ln, tanh_each};
use crate::operator::buffer::Buffer;
use crate::operator::diagonal::Diagonal;
use crate::operator::lanczos::spectral_measure;
use crate::operator::vector::{BLOCK, Space, dot, for_each_block, squared_distance, sum_of, update};
use crate::operator::{Failure, Outcome};
use crate::random::Key;
use crate::simd::vectorised;

/// Lanczos steps for the lowest curvature.
pub const CURVATURE_STEPS: usize = 100;

/// z ← tanh(θh + z), for the sites from `first` on.
fn respond(theta: f64, field: &Diagonal, first: usize, z: &mut [f64]) {
    field.combine(first, z, move |z, h| z + theta * h);
    tanh_each(z);
}

/// Methods that take the instance or return a number are collective.
pub struct Equations<'a> {
    pub space: Space<'a>,
    pub theory: &'a TapTheory,
    pub theta: f64,
    /// h.
    pub field: &'a Diagonal,
}

/// Means over the sites, for one magnetisation.
pub struct Solution {
    pub residual: f64,
    /// sign(θh)·m/N.
    pub magnetization: f64,
    /// ‖m‖²/N.
    pub overlap: f64,
    /// TAP's ln Z/N.
    pub pressure: f64,
}

impl Equations<'_> {
    /// z ← m.
    pub fn magnetize(&self, z: &mut [f64]) {
        let Self { theta, field, .. } = *self;
        for_each_block(z, |range, z| respond(theta, field, range.start, z));
    }

    pub fn magnetization(&self, z: &[f64]) -> Buffer {
        let mut m = Buffer::copy_of(z);
        self.magnetize(&mut m);
        m
    }

    /// g(z) = (m/(1 − q) − z)/s, which is divergence-free at σ*.
    pub fn divergence_free(&self, z: &[f64], out: &mut [f64]) {
        let Self { theta, field, .. } = *self;
        let (m_weight, z_weight) = ((self.theory.complement * self.theory.s()).recip(), self.theory.s().recip());
        for_each_block(out, |range, out| {
            out.copy_from_slice(&z[range.clone()]);
            respond(theta, field, range.start, out);
            update(out, &z[range], move |m, z| m_weight * m - z_weight * z);
        });
    }

    /// Jm.
    pub fn coupled(&self, instance: &mut dyn Instance, m: &[f64]) -> Buffer {
        let mut coupled = Buffer::copy_of(m);
        instance.couple(&mut coupled);
        coupled
    }

    /// The root mean square of m − tanh(θh + βJm − βR(s)m).
    pub fn residual(&self, m: &[f64], coupled: &[f64]) -> f64 {
        let (beta, reaction) = (self.theory.beta, self.theory.reaction);
        let Self { theta, field, .. } = *self;
        let squares = self.space.mean(|block| {
            let (m, other_side) = (&m[block.clone()], &mut [0.0; BLOCK][..block.len()]);
            other_side.copy_from_slice(&coupled[block.clone()]);
            update(other_side, m, move |coupled, m| beta * coupled - reaction * m);
            respond(theta, field, block.start, other_side);
            squared_distance(m, other_side)
        });
        squares.sqrt()
    }

    pub fn assess(&self, instance: &mut dyn Instance, law: &Law, m: &[f64]) -> Solution {
        let coupled = self.coupled(instance, m);
        let sums = self.space.sums(5, |block, sums| {
            let (m, h) = (&m[block.clone()], &mut [0.0; BLOCK][..block.len()]);
            self.field.fill(block.start, h);
            let (aligned, entropy) = vectorised(
                #[inline(always)]
                || {
                    (
                        sum_of(m, h, |m, h| m * 1f64.copysign(h)),
                        sum_of(
                            m,
                            h,
                            #[inline(always)]
                            |m, _| spin_entropy(m),
                        ),
                    )
                },
            );
            let terms = [aligned, dot(m, m), dot(m, &coupled[block]), dot(m, h), entropy];
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
        });
        let [aligned, overlap, coupling, field, entropy] = std::array::from_fn(|k| sums[k] / self.space.n() as f64);
        let beta = self.theory.beta;
        Solution {
            residual: self.residual(m, &coupled),
            magnetization: aligned * 1f64.copysign(self.theta),
            overlap,
            pressure: beta * coupling / 2.0
                + self.theta * field
                + entropy
                + law.r_integral(beta * (1.0 - overlap)) / 2.0,
        }
    }

    /// The lowest eigenvalue of I + D(βR(s) − βJ)D with D² = diag(1 − m²). That is the Hessian
    /// scaled by D, so it is positive at a minimum and negative at a saddle.
    pub fn curvature(&self, instance: &mut dyn Instance, m: &[f64], key: Key) -> f64 {
        let (beta, reaction) = (self.theory.beta, self.theory.reaction);
        let weights: Vec<f64> = m.iter().map(|m| (1.0 - m * m).sqrt()).collect();
        let product = |x: &[f64], y: &mut [f64]| {
            y.iter_mut().zip(x).zip(&weights).for_each(|((y, x), weight)| *y = weight * x);
            instance.couple(y);
            y.iter_mut()
                .zip(x)
                .zip(&weights)
                .for_each(|((y, x), weight)| *y = x + weight * (reaction * weight * x - beta * *y));
        };
        let measure =
            spectral_measure(self.space, &self.space.normals(key.stream("curvature")), CURVATURE_STEPS, product);
        measure.nodes.first().copied().unwrap_or(f64::NAN)
    }

    /// The iteration of Çakmak and Opper, zᵗ⁺¹ = M·g(zᵗ), until √Δₜ is below the tolerance.
    pub fn iterate_memory_free(
        &self,
        instance: &mut dyn Instance,
        trajectory: &mut Trajectory,
        tolerance: Option<f64>,
    ) -> Outcome<()> {
        let mut step = f64::NAN;
        while trajectory.steps_left() > 0 {
            step = trajectory.advance(|z, next| {
                self.divergence_free(z, next);
                instance.apply(next)
            })?;
            if reached(step.sqrt(), tolerance) {
                return Ok(());
            }
        }
        out_of_steps("the step √Δ", step.sqrt(), tolerance, trajectory)
    }
}

#[inline(always)]
fn spin_entropy(m: f64) -> f64 {
    let (up, down) = ((1.0 + m) / 2.0, (1.0 - m) / 2.0);
    -up * ln(up + f64::MIN_POSITIVE) - down * ln(down + f64::MIN_POSITIVE)
}

pub fn reached(error: f64, tolerance: Option<f64>) -> bool {
    tolerance.is_some_and(|tolerance| error < tolerance)
}

/// The end of a run that used all its steps: a failure if it had a tolerance to reach.
pub fn out_of_steps(measure: &str, error: f64, tolerance: Option<f64>, trajectory: &Trajectory) -> Outcome<()> {
    let Some(tolerance) = tolerance else { return Ok(()) };
    let steps = trajectory.t();
    Err(Failure(format!(
        "not converged: {measure} is {error:.2e} after {steps} --iterations, above the tolerance {tolerance:e}"
    )))
}
