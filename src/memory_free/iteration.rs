//! The memory-free iteration with any non-linearity.

use super::nonlinearity::Nonlinearity;
use super::state_evolution::{Form, Start};
use super::trajectory::Trajectory;
use crate::operator::Outcome;
use crate::operator::buffer::Buffer;
use crate::operator::diagonal::Diagonal;
use crate::operator::vector::{Space, for_each_block, update_all};
use crate::random::Stream;

/// N(0, σ²) entries times the signs of the field, so that a gauge transformation carries the start along.
pub fn gaussian_start(space: Space, stream: Stream, sigma: f64, field: &Diagonal) -> Buffer {
    let mut start = space.normals(stream);
    for_each_block(&mut start, |range, z| field.combine(range.start, z, move |z, h| z * sigma.copysign(h)));
    start
}

pub fn first_iterate(space: Space, stream: Stream, start: Start) -> Buffer {
    match start {
        Start::Gaussian(sigma) => gaussian_start(space, stream, sigma, &Diagonal::Constant(1.0)),
        Start::Constant(value) => {
            let mut start = space.zeros();
            start.fill(value);
            start
        }
    }
}

/// zᵗ⁺¹ = M(f(zᵗ) − c·zᵗ), with c = ⟨f(zᵗ), zᵗ⟩/‖zᵗ‖² in the projected form and 0 in the plain one.
/// `apply` multiplies by M in place. Collective.
pub fn iterate(
    trajectory: &mut Trajectory,
    f: &dyn Nonlinearity,
    form: Form,
    mut apply: impl FnMut(&mut [f64]) -> Outcome<()>,
) -> Outcome<()> {
    let space = trajectory.space();
    while trajectory.steps_left() > 0 {
        let t = trajectory.t() + 1;
        trajectory.advance(|z, next| {
            for_each_block(next, |range, next| f.apply(t, &z[range], next));
            if matches!(form, Form::Projected) {
                let (along, size) = (space.dot(next, z), space.dot(z, z));
                let c = if size > 0.0 { along / size } else { 0.0 };
                update_all(next, z, move |f, z| f - c * z);
            }
            apply(next)
        })?;
    }
    Ok(())
}
