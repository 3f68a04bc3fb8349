//! Bolthausen's iteration for the SK model: mᵗ⁺¹ = tanh(θh + βJmᵗ − β²(1 − q)mᵗ⁻¹).
//!
//! It starts from m⁰ = 0 and m¹ = √q·sign(θh). The iterate zᵗ is the cavity field that mᵗ⁺¹ makes.

use super::convergence::Convergence;
use super::equations::TapEquations;
use super::theory::TapTheory;
use crate::memory_free::trajectory::Trajectory;
use crate::operator::vector::update_all;
use crate::operator::{Buffer, Outcome};

/// The name of mᵗ⁻¹ in a checkpoint.
const EARLIER: &str = "earlier magnetisation";

fn first_magnetization(equations: &TapEquations) -> Buffer {
    let size = equations.theory.q.sqrt().copysign(equations.model.theta);
    let mut m = equations.model.sites.zeros();
    equations.model.field.combine(0, &mut m, move |_, h| size * 1f64.copysign(h));
    m
}

/// z⁰ = βJm¹. Collective.
pub fn start(equations: &TapEquations) -> Outcome<Buffer> {
    let mut z = equations.model.coupled(&first_magnetization(equations))?;
    z.iter_mut().for_each(|z| *z *= equations.theory.beta);
    Ok(z)
}

/// Runs until the TAP residual is below the tolerance, at one product with J a step. Collective.
pub fn iterate(equations: &TapEquations, trajectory: &mut Trajectory, convergence: &mut Convergence) -> Outcome<()> {
    let TapTheory { beta, reaction, .. } = *equations.theory;
    let restored = trajectory.restore_solver(|state| equations.model.sites.restore(state, EARLIER))?;
    let mut earlier = restored.and_then(|mut list| list.pop()).unwrap_or_else(|| first_magnetization(equations));
    loop {
        let m = equations.model.magnetization(trajectory.latest());
        let coupled = equations.model.coupled(&m)?;
        if convergence.is_reached_by(equations.residual(&m, &coupled)) {
            return Ok(());
        }
        if trajectory.steps_left() == 0 {
            return convergence.out_of_steps(trajectory.t());
        }
        trajectory.advance(|_, next| {
            next.copy_from_slice(&coupled);
            update_all(next, &earlier, move |coupled, earlier| beta * coupled - reaction * earlier);
            Ok(())
        })?;
        earlier = m;
        trajectory.offer_checkpoint(&|state| {
            convergence.save(state);
            equations.model.sites.save(state, EARLIER, [&earlier]);
        })?;
    }
}
