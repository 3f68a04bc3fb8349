//! One Ising model, with the weight exp(βσᵀJσ/2 + θh·σ), and what all forms of its TAP equations
//!
//! ```text
//! mᵢ = tanh(θhᵢ + zᵢ),    zᵢ = β(Jm)ᵢ − Vᵢmᵢ
//! ```
//!
//! have in common. They differ in the Onsager term V. z is the cavity field, and vᵢ = 1 − mᵢ² the variance of a spin.

use crate::elementary::{exp, ln, tanh_each};
use crate::operator::lanczos::{Extremes, Lanczos, SETTLED};
use crate::operator::vector::{BLOCK, dot, for_each_block, squared_distance, sum_of, update};
use crate::operator::{Buffer, Diagonal, Outcome, Sites, SymmetricOperator};
use crate::random::Key;
use crate::simd::vectorise;

/// A spin's variance is never taken to be less, so that the product of two, and its reciprocal, are normal numbers.
const LEAST_VARIANCE: f64 = 1e-100;

/// z ← tanh(θh + z), for the sites from `first` on.
pub(super) fn respond(theta: f64, field: &Diagonal, first: usize, z: &mut [f64]) {
    field.combine(first, z, move |z, h| z + theta * h);
    tanh_each(z);
}

/// Methods that apply J or return a number are collective.
#[derive(Clone, Copy)]
pub struct IsingModel<'a> {
    pub sites: Sites<'a>,
    /// J.
    pub coupling: &'a dyn SymmetricOperator,
    pub beta: f64,
    pub theta: f64,
    /// h.
    pub field: &'a Diagonal,
}

/// What the Onsager term adds to mean-field theory, per site.
#[derive(Clone, Copy)]
pub struct OnsagerCorrection {
    /// To ln Z/N.
    pub pressure: f64,
    /// −Σ Vᵢvᵢ/2βN.
    pub energy: f64,
}

/// Means over the sites, for one magnetisation.
pub struct Solution {
    pub residual: f64,
    /// sign(θh)·m/N.
    pub magnetization: f64,
    /// θh·m/N.
    pub along_field: f64,
    /// ‖m‖²/N.
    pub overlap: f64,
    /// TAP's ln Z/N.
    pub pressure: f64,
    /// −⟨σᵀJσ⟩/2N, which is −∂(ln Z/N)/∂β.
    pub energy: f64,
    pub entropy: f64,
}

impl IsingModel<'_> {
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

    /// v = sech²(θh + z), which keeps its digits where 1 − m² would round to 0.
    pub fn variances(&self, z: &[f64]) -> Buffer {
        let (Self { theta, field, .. }, mut variances) = (*self, Buffer::copy_of(z));
        for_each_block(&mut variances, |range, block| {
            field.combine(
                range.start,
                block,
                #[inline(always)]
                move |z, h| {
                    let odds = exp(-2.0 * (z + theta * h).abs()).max(LEAST_VARIANCE / 4.0);
                    4.0 * odds / ((1.0 + odds) * (1.0 + odds))
                },
            );
        });
        variances
    }

    /// Jm.
    pub fn coupled(&self, m: &[f64]) -> Outcome<Buffer> {
        let mut coupled = Buffer::copy_of(m);
        self.coupling.apply_in_place(&mut coupled)?;
        Ok(coupled)
    }

    /// βJm − Vm, where Jm is `coupled`.
    pub fn cavity_field(&self, m: &[f64], coupled: &[f64], onsager: &Diagonal) -> Buffer {
        let (beta, mut z) = (self.beta, self.sites.zeros());
        for_each_block(&mut z, |block, z| {
            fill_cavity_field(beta, &m[block.clone()], &coupled[block.clone()], onsager, block.start, z)
        });
        z
    }

    /// The root mean square of m − tanh(θh + βJm − Vm).
    pub fn residual(&self, m: &[f64], coupled: &[f64], onsager: &Diagonal) -> f64 {
        let Self { beta, theta, field, .. } = *self;
        let squares = self.sites.sum(|block| {
            let (m, other_side) = (&m[block.clone()], &mut [0.0; BLOCK][..block.len()]);
            fill_cavity_field(beta, m, &coupled[block.clone()], onsager, block.start, other_side);
            respond(theta, field, block.start, other_side);
            squared_distance(m, other_side)
        });
        (squares / self.sites.n() as f64).sqrt()
    }

    /// `correction` gets the overlap ‖m‖²/N.
    pub fn assess(
        &self,
        m: &[f64],
        onsager: &Diagonal,
        correction: impl FnOnce(f64) -> OnsagerCorrection,
    ) -> Outcome<Solution> {
        let (Self { sites, beta, theta, field, .. }, coupled) = (*self, self.coupled(m)?);
        let sums = sites.sums(5, |block, sums| {
            let (m, h) = (&m[block.clone()], &mut [0.0; BLOCK][..block.len()]);
            field.fill(block.start, h);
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
        let [aligned, overlap, coupling, along_field, entropy] = std::array::from_fn(|k| sums[k] / sites.n() as f64);
        let correction = correction(overlap);
        Ok(Solution {
            residual: self.residual(m, &coupled, onsager),
            magnetization: aligned * 1f64.copysign(theta),
            along_field: theta * along_field,
            overlap,
            pressure: beta * coupling / 2.0 + theta * along_field + entropy + correction.pressure,
            energy: correction.energy - coupling / 2.0,
            entropy: entropy + correction.pressure + beta * correction.energy,
        })
    }

    /// The lowest eigenvalue of I + D(V − βJ)D, which is the Hessian of the TAP free energy at fixed V between
    /// two factors D = diag √(1 − m²). It is positive at a minimum and negative at a saddle,
    /// and NaN if its estimate does not settle.
    pub fn curvature(&self, m: &[f64], onsager: &Diagonal, first_steps: usize, key: Key) -> f64 {
        let weights: Vec<f64> = m.iter().map(|m| (1.0 - m * m).sqrt()).collect();
        let mut diagonal: Vec<f64> = m.iter().map(|m| 1.0 - m * m).collect();
        onsager.combine(0, &mut diagonal, |variance, onsager| 1.0 + variance * onsager);
        let scaled_hessian = |x: &[f64], y: &mut [f64]| {
            y.copy_from_slice(x);
            update(y, &weights, |x, weight| weight * x);
            self.coupling.apply_in_place(y)?;
            for (((y, x), weight), diagonal) in y.iter_mut().zip(x).zip(&weights).zip(&diagonal) {
                *y = diagonal * x - weight * self.beta * *y;
            }
            Ok(())
        };
        let start = self.sites.normals(key.stream("curvature"));
        let has_settled = |earlier: Extremes, latest: Extremes| {
            earlier.lowest - latest.lowest <= (SETTLED * latest.lowest.abs()).max(1e-12 * latest.highest)
        };
        let found = Lanczos::new(scaled_hessian, self.sites, &start).settle(first_steps, has_settled);
        found.map_or(f64::NAN, |extremes| extremes.lowest)
    }
}

/// z ← βJm − Vm, for the sites from `first` on.
fn fill_cavity_field(beta: f64, m: &[f64], coupled: &[f64], onsager: &Diagonal, first: usize, z: &mut [f64]) {
    z.copy_from_slice(m);
    onsager.multiply(first, z);
    update(z, coupled, move |reaction, coupled| beta * coupled - reaction);
}

#[inline(always)]
fn spin_entropy(m: f64) -> f64 {
    let (up, down) = ((1.0 + m) / 2.0, (1.0 - m) / 2.0);
    -up * ln(up + f64::MIN_POSITIVE) - down * ln(down + f64::MIN_POSITIVE)
}
