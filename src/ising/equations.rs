//! One sample's TAP equations, in the cavity field z with m = tanh(θh + z) (Dudeja, Lu and Sen, arXiv:2204.04281).

use super::theory::TapTheory;
use crate::elementary::{ln, tanh_each};
use crate::ensemble::SpectralLaw;
use crate::operator::lanczos::{Extremes, Lanczos, SETTLED};
use crate::operator::vector::{BLOCK, dot, for_each_block, squared_distance, sum_of, update};
use crate::operator::{Buffer, Diagonal, Outcome, Sites, SymmetricOperator};
use crate::random::Key;
use crate::simd::vectorise;

/// The first Lanczos steps for the lowest curvature.
pub const CURVATURE_STEPS: usize = 100;

/// z ← tanh(θh + z), for the sites from `first` on.
fn respond(theta: f64, field: &Diagonal, first: usize, z: &mut [f64]) {
    field.combine(first, z, move |z, h| z + theta * h);
    tanh_each(z);
}

/// Methods that apply J or return a number are collective.
pub struct TapEquations<'a> {
    pub sites: Sites<'a>,
    /// J.
    pub coupling: &'a dyn SymmetricOperator,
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

impl TapEquations<'_> {
    /// θh, whole on every rank. Collective.
    pub fn gather_field(&self) -> Vec<f64> {
        let mut field = self.sites.zeros();
        self.field.combine(0, &mut field, |_, h| self.theta * h);
        self.sites.gather(&field)
    }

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
        let m_weight = (self.theory.one_minus_q * self.theory.s()).recip();
        let z_weight = self.theory.s().recip();
        for_each_block(out, |range, out| {
            out.copy_from_slice(&z[range.clone()]);
            respond(theta, field, range.start, out);
            update(out, &z[range], move |m, z| m_weight * m - z_weight * z);
        });
    }

    /// Jm.
    pub fn coupled(&self, m: &[f64]) -> Outcome<Buffer> {
        let mut coupled = Buffer::copy_of(m);
        self.coupling.apply_in_place(&mut coupled)?;
        Ok(coupled)
    }

    /// The root mean square of m − tanh(θh + βJm − βR(s)m).
    pub fn residual(&self, m: &[f64], coupled: &[f64]) -> f64 {
        let TapTheory { beta, reaction, .. } = *self.theory;
        let Self { theta, field, .. } = *self;
        let squares = self.sites.sum(|block| {
            let (m, other_side) = (&m[block.clone()], &mut [0.0; BLOCK][..block.len()]);
            other_side.copy_from_slice(&coupled[block.clone()]);
            update(other_side, m, move |coupled, m| beta * coupled - reaction * m);
            respond(theta, field, block.start, other_side);
            squared_distance(m, other_side)
        });
        (squares / self.sites.n() as f64).sqrt()
    }

    pub fn assess(&self, law: &SpectralLaw, m: &[f64]) -> Outcome<Solution> {
        let coupled = self.coupled(m)?;
        let sums = self.sites.sums(5, |block, sums| {
            let (m, h) = (&m[block.clone()], &mut [0.0; BLOCK][..block.len()]);
            self.field.fill(block.start, h);
            let aligned = vectorise!(sum_of(m, h, |m, h| m * 1f64.copysign(h)));
            let entropy = vectorise!(sum_of(
                m,
                h,
                #[inline(always)]
                |m, _| spin_entropy(m),
            ));
            let terms = [aligned, dot(m, m), dot(m, &coupled[block]), dot(m, h), entropy];
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
        });
        let [aligned, overlap, coupling, field, entropy] = std::array::from_fn(|k| sums[k] / self.sites.n() as f64);
        let beta = self.theory.beta;
        let onsager = law.r_integral(beta * (1.0 - overlap));
        Ok(Solution {
            residual: self.residual(m, &coupled),
            magnetization: aligned * 1f64.copysign(self.theta),
            overlap,
            pressure: beta * coupling / 2.0 + self.theta * field + entropy + onsager / 2.0,
        })
    }

    /// The lowest eigenvalue of I + D(βR(s) − βJ)D, which is the Hessian of the TAP free energy between
    /// two factors D = diag √(1 − m²). It is positive at a minimum and negative at a saddle,
    /// and NaN if its estimate does not settle.
    pub fn curvature(&self, m: &[f64], key: Key) -> f64 {
        let TapTheory { beta, reaction, .. } = *self.theory;
        let weights: Vec<f64> = m.iter().map(|m| (1.0 - m * m).sqrt()).collect();
        let scaled_hessian = |x: &[f64], y: &mut [f64]| {
            y.copy_from_slice(x);
            update(y, &weights, |x, weight| weight * x);
            self.coupling.apply_in_place(y)?;
            for ((y, x), weight) in y.iter_mut().zip(x).zip(&weights) {
                *y = x + weight * (reaction * weight * x - beta * *y);
            }
            Ok(())
        };
        let start = self.sites.normals(key.stream("curvature"));
        let has_settled = |earlier: Extremes, latest: Extremes| {
            earlier.lowest - latest.lowest <= (SETTLED * latest.lowest.abs()).max(1e-12 * latest.highest)
        };
        let found = Lanczos::new(scaled_hessian, self.sites, &start).settle(CURVATURE_STEPS, has_settled);
        found.map_or(f64::NAN, |extremes| extremes.lowest)
    }
}

#[inline(always)]
fn spin_entropy(m: f64) -> f64 {
    let (up, down) = ((1.0 + m) / 2.0, (1.0 - m) / 2.0);
    -up * ln(up + f64::MIN_POSITIVE) - down * ln(down + f64::MIN_POSITIVE)
}
