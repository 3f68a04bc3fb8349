//! Anderson mixing on z = F(z) = ((λ* − J)⁻¹ − s)·g(z), whose fixed points solve the TAP equations exactly.
//! λ*, s and g are those of the iteration in Dudeja, Lu and Sen (arXiv:2204.04281).
//!
//! A sample that has no resolvent at λ* takes F(z) = βJm − βR(s)m, which has the same fixed points but needs more steps.

use super::convergence::Convergence;
use super::equations::TapEquations;
use super::mixer::Mixer;
use super::model::IsingModel;
use crate::checkpoint::StateReader;
use crate::ensemble::CentredResolvent;
use crate::memory_free::iteration::gaussian_start;
use crate::memory_free::trajectory::Trajectory;
use crate::operator::vector::update_all;
use crate::operator::{Buffer, LinearOperator, Outcome};
use crate::random::Key;

/// An attempt is given up when its residual has not halved in so many steps,
const PATIENCE: usize = 60;
/// or when ‖z‖²/N passes this many times σ*².
const RUNAWAY: f64 = 100.0;

/// Names in a checkpoint.
const RESTARTS: &str = "restarts";
const HAS_RESOLVENT: &str = "use of the resolvent";
const SADDLE: &str = "saddle";

/// How the search went.
#[derive(Default)]
pub struct AndersonSearch {
    pub restarts: usize,
    /// Of the last iterate, if the search has found it out.
    pub curvature: Option<f64>,
}

/// Runs until the TAP residual is below the tolerance at a minimum. It starts afresh when it stalls,
/// runs away or lands on a saddle, and falls back on a saddle if it finds nothing better. Collective.
pub fn iterate(
    equations: &TapEquations,
    resolvent: &dyn CentredResolvent,
    trajectory: &mut Trajectory,
    convergence: &mut Convergence,
    key: Key,
    search: &mut AndersonSearch,
) -> Outcome<()> {
    let TapEquations { model: model @ IsingModel { sites, field, .. }, theory } = *equations;
    let mut mixer = Mixer::default();
    let mut saddle: Option<Buffer> = None;
    let mut has_resolvent = true;
    let read = |state: &StateReader| {
        let saddle = sites.restore(state, SADDLE)?.pop();
        Ok((Mixer::restore(sites, state)?, saddle, state.value(HAS_RESOLVENT)?, state.value(RESTARTS)?))
    };
    if let Some(restored) = trajectory.restore_solver(read)? {
        (mixer, saddle, has_resolvent, search.restarts) = restored;
    }
    loop {
        let m = model.magnetization(trajectory.latest());
        let converged =
            convergence.tolerance.is_some() && convergence.is_reached_by(equations.residual(&m, &model.coupled(&m)?));
        search.curvature = converged.then(|| equations.curvature(&m, key));
        // With σ* = 0, every fresh start would be the same.
        let can_restart = trajectory.steps_left() > 1 && theory.sigma2 > 0.0;
        if search.curvature.is_some_and(|curvature| !(curvature <= 0.0 && can_restart)) {
            return Ok(());
        }
        if trajectory.steps_left() == 0 {
            return convergence.out_of_steps(trajectory.t());
        }
        if converged {
            saddle = Some(Buffer::copy_of(trajectory.latest()));
        }
        let is_last = trajectory.steps_left() == 1;
        trajectory.advance(|z, next| {
            if let Some(saddle) = saddle.as_ref().filter(|_| is_last) {
                next.copy_from_slice(saddle);
                return Ok(());
            }
            let by_resolvent = has_resolvent.then(|| image(equations, resolvent, z).ok()).flatten();
            if has_resolvent && by_resolvent.is_none() {
                (has_resolvent, mixer) = (false, Mixer::default());
            }
            mixer.mix(sites, z, by_resolvent.map_or_else(|| plain_image(equations, &m), Ok)?, 1.0, next);
            let bounded = sites.dot(next, next) <= RUNAWAY * theory.sigma2.max(1e-20) * sites.n() as f64;
            if converged || !bounded || mixer.waited > PATIENCE {
                search.restarts += 1;
                mixer = Mixer::default();
                let stream = key.stream("start").lane(search.restarts);
                next.copy_from_slice(&gaussian_start(sites, stream, theory.sigma2.sqrt(), field));
            }
            Ok(())
        })?;
        trajectory.offer_checkpoint(&|state| {
            convergence.save(state);
            mixer.save(sites, state);
            sites.save(state, SADDLE, &saddle);
            state.value(HAS_RESOLVENT, &has_resolvent);
            state.value(RESTARTS, &search.restarts);
        })?;
    }
}

/// F(z). The resolvent is M + (s + δ)·I, with δ the centring error. Collective.
fn image(equations: &TapEquations, resolvent: &dyn CentredResolvent, z: &[f64]) -> Outcome<Buffer> {
    let (mut g, mut image) = (equations.model.sites.zeros(), equations.model.sites.zeros());
    equations.divergence_free(z, &mut g);
    resolvent.apply(&g, &mut image)?;
    let delta = resolvent.centring_error();
    update_all(&mut image, &g, move |image, g| image + delta * g);
    Ok(image)
}

/// βJm − βR(s)m. Collective.
fn plain_image(equations: &TapEquations, m: &[f64]) -> Outcome<Buffer> {
    Ok(equations.model.cavity_field(m, &equations.model.coupled(m)?, &equations.onsager()))
}
