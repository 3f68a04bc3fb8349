//! The memory-free iteration with any non-linearity: the projected form of Dudeja, Lu and Sen
//! (arXiv:2204.04281, Theorem 1), and the plain form (Theorem 2).

use super::nonlinearity::Nonlinearity;
use super::state_evolution::{Form, Start};
use super::trajectory::Trajectory;
use crate::operator::vector::{for_each_block, update_all};
use crate::operator::{Buffer, Diagonal, Outcome, Sites, SymmetricOperator};
use crate::random::Stream;

/// Roughly, for the non-linearity and the statistics.
pub const STEP_FLOPS_PER_SITE: f64 = 60.0;

/// N(0, σ²) entries times the signs of the field, so that a gauge transformation carries the start along.
pub fn gaussian_start(sites: Sites, stream: Stream, sigma: f64, field: &Diagonal) -> Buffer {
    let mut start = sites.normals(stream);
    for_each_block(&mut start, |range, z| field.combine(range.start, z, move |z, h| z * sigma.copysign(h)));
    start
}

pub fn first_iterate(sites: Sites, stream: Stream, start: Start) -> Buffer {
    match start {
        Start::Gaussian(sigma) => gaussian_start(sites, stream, sigma, &Diagonal::Constant(1.0)),
        Start::Constant(value) => sites.vector(|_| value),
    }
}

/// zᵗ⁺¹ = M(f(zᵗ) − c·zᵗ), with c = ⟨f(zᵗ), zᵗ⟩/‖zᵗ‖² in the projected form and 0 in the plain one.
/// Collective.
pub fn iterate(
    matrix: &dyn SymmetricOperator,
    trajectory: &mut Trajectory,
    f: &dyn Nonlinearity,
    form: Form,
) -> Outcome<()> {
    let sites = matrix.sites();
    while trajectory.steps_left() > 0 {
        let t = trajectory.t() + 1;
        trajectory.advance(|z, next| {
            for_each_block(next, |range, next| f.apply(t, &z[range], next));
            if matches!(form, Form::Projected) {
                let (along, size) = (sites.dot(next, z), sites.dot(z, z));
                let c = if size > 0.0 { along / size } else { 0.0 };
                update_all(next, z, move |f, z| f - c * z);
            }
            matrix.apply_in_place(next)
        })?;
        trajectory.offer_checkpoint(&|_| ())?;
    }
    Ok(())
}
