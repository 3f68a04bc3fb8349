//! Bolthausen's iteration for the SK model: mᵗ⁺¹ = tanh(θh + βJmᵗ − β²(1 − q)mᵗ⁻¹).
//!
//! It starts from m⁰ = 0 and m¹ = √q·sign(θh). The iterate zᵗ is the cavity field that mᵗ⁺¹ makes.

use super::equations::{Equations, out_of_steps, reached};
use crate::ensemble::Instance;
use crate::memory_free::trajectory::Trajectory;
use crate::operator::Outcome;
use crate::operator::buffer::Buffer;
use crate::operator::vector::update_all;

fn first_magnetization(equations: &Equations) -> Buffer {
    let (mut m, size) = (equations.space.zeros(), equations.theory.q.sqrt().copysign(equations.theta));
    equations.field.combine(0, &mut m, move |_, h| size * 1f64.copysign(h));
    m
}

/// z⁰ = βJm¹. Collective.
pub fn start(equations: &Equations, instance: &mut dyn Instance) -> Buffer {
    let mut z = equations.coupled(instance, &first_magnetization(equations));
    z.iter_mut().for_each(|z| *z *= equations.theory.beta);
    z
}

/// Runs until the TAP residual is below the tolerance, at one product with J a step. Collective.
pub fn iterate(
    equations: &Equations,
    instance: &mut dyn Instance,
    trajectory: &mut Trajectory,
    tolerance: Option<f64>,
) -> Outcome<()> {
    let (beta, reaction) = (equations.theory.beta, equations.theory.reaction);
    let mut earlier = first_magnetization(equations);
    loop {
        let m = equations.magnetization(trajectory.latest());
        let coupled = equations.coupled(instance, &m);
        let residual = equations.residual(&m, &coupled);
        if reached(residual, tolerance) {
            return Ok(());
        }
        if trajectory.steps_left() == 0 {
            return out_of_steps("the TAP residual", residual, tolerance, trajectory);
        }
        trajectory.advance(|_, next| {
            next.copy_from_slice(&coupled);
            update_all(next, &earlier, move |coupled, earlier| beta * coupled - reaction * earlier);
            Ok(())
        })?;
        earlier = m;
    }
}
