//! Anderson mixing on z = βJm − V(v)·m that only goes down in the TAP free energy F.
//!
//! The residual r = βJm − Vm − z is −∂F/∂m, so a damped step z + ηr lowers F if η is small enough. A mixed step is much
//! faster, but heads for saddles too. One that goes uphill is taken back, and a damped step follows; if that raises F, η is halved.

use super::mixer::Mixer;
use super::model::IsingModel;
use super::onsager::OnsagerTerm;
use crate::checkpoint::{Checkpoint, StateReader};
use crate::operator::vector::{BLOCK, dot, squared_distance, sum_of, update};
use crate::operator::{Buffer, Diagonal, Outcome};
use crate::progress::Progress;
use crate::random::Key;
use crate::simd::vectorise;
use serde::{Deserialize, Serialize};

/// The first Lanczos steps for the lowest curvature.
const CURVATURE_STEPS: usize = 24;
/// The factor by which η recovers after a damped step that went down.
const RECOVERY: f64 = 1.25;

/// The name in a checkpoint of the current z, and the best one.
const FIELDS: &str = "cavity fields of the descent";

/// A cavity field z, with all that follows from it.
#[derive(Clone)]
pub struct Iterate {
    pub z: Buffer,
    pub m: Buffer,
    pub variances: Buffer,
    /// Jm.
    coupled: Buffer,
    pub onsager: Diagonal,
    /// βJm − Vm.
    image: Buffer,
    /// The TAP residual or, if that is larger, the root mean square of r, as a share of that of z where that exceeds 1.
    /// The TAP residual alone cannot see the variances of saturated spins.
    pub error: f64,
}

impl Iterate {
    /// It takes one product with J. Collective.
    pub fn new(model: IsingModel, term: &dyn OnsagerTerm, z: Buffer) -> Outcome<Self> {
        let (m, variances) = (model.magnetization(&z), model.variances(&z));
        let (coupled, onsager) = (model.coupled(&m)?, term.at(&variances)?);
        let image = model.cavity_field(&m, &coupled, &onsager);
        Ok(Self { z, m, variances, coupled, onsager, image, error: f64::NAN }.with_error(model))
    }

    /// The same z under another V. Collective.
    pub fn under(self, model: IsingModel, onsager: Diagonal) -> Self {
        Self { image: model.cavity_field(&self.m, &self.coupled, &onsager), onsager, ..self }.with_error(model)
    }

    fn with_error(self, model: IsingModel) -> Self {
        let (sites, Self { z, image, .. }) = (model.sites, &self);
        let squares = sites.sums(2, |block, sums| {
            sums[0] += squared_distance(&image[block.clone()], &z[block.clone()]);
            sums[1] += dot(&z[block.clone()], &z[block]);
        });
        let of_field = (squares[0] / squares[1].max(sites.n() as f64)).sqrt();
        let residual = model.residual(&self.m, &self.coupled, &self.onsager);
        let error = if of_field.is_nan() { f64::INFINITY } else { of_field.max(residual) };
        Self { error, ..self }
    }

    /// The lowest one at fixed V. Collective.
    pub fn curvature(&self, model: IsingModel, key: Key) -> f64 {
        model.curvature(&self.m, &self.onsager, CURVATURE_STEPS, key)
    }

    /// Whether the way to `next` starts downhill and F is no higher there. A step that starts uphill may end lower too,
    /// but in another valley. The fall of F comes from the trapezoid rule on its gradient, which, unlike a difference of
    /// two values of F, keeps its digits as the steps shrink. Collective.
    fn descends_to(&self, model: IsingModel, next: &Self) -> bool {
        let [at_start, at_end] = [self, next].map(|Self { z, image, .. }| {
            model.sites.sums(2, |block, sums| {
                let (residuals, moves) = (&mut [0.0; BLOCK][..block.len()], &mut [0.0; BLOCK][..block.len()]);
                residuals.copy_from_slice(&image[block.clone()]);
                update(residuals, &z[block.clone()], |image, z| image - z);
                moves.copy_from_slice(&next.m[block.clone()]);
                update(moves, &self.m[block], |next, m| next - m);
                sums[0] += dot(residuals, moves);
                sums[1] += vectorise!(sum_of(residuals, moves, |residual, _| residual.abs()));
            })
        });
        let (first_fall, last_fall) = (at_start[0], at_end[0]);
        let rounding = 4.0 * f64::EPSILON * (at_start[1] + at_end[1]);
        next.error.is_finite() && first_fall >= -rounding && first_fall + last_fall >= -rounding
    }
}

/// When a descent ends.
#[derive(Clone, Copy)]
pub struct Goal {
    pub tolerance: f64,
    /// The most products with J.
    pub steps: usize,
}

pub struct Descent<'a> {
    pub model: IsingModel<'a>,
    pub term: &'a dyn OnsagerTerm,
    pub goal: Goal,
    pub checkpoint: Checkpoint<'a>,
    /// Tells its parts of a checkpoint from those of the sample's other descents.
    pub name: &'a str,
}

pub struct Descended {
    /// The lowest in F.
    pub last: Iterate,
    /// The z with the least error, if that is an earlier one.
    pub best: Option<Buffer>,
    pub steps: usize,
}

/// The numbers that go from step to step.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Pace {
    steps: usize,
    /// η.
    damping: f64,
    least_error: f64,
}

impl Descent<'_> {
    /// Collective.
    pub fn run(&self, start: Buffer) -> Outcome<Descended> {
        let Self { model, term, goal, checkpoint, name } = *self;
        let (sites, part) = (model.sites, format!("descent of the {name}"));
        let read = |state: &StateReader| {
            Ok((state.value(&part)?, sites.restore(state, FIELDS)?, Mixer::restore(sites, state)?))
        };
        let afresh = || (Pace { steps: 0, damping: 1.0, least_error: f64::INFINITY }, vec![start], Mixer::default());
        let (mut pace, mut fields, mut mixer) = checkpoint.restore(&part, read)?.unwrap_or_else(afresh);
        let (mut current, mut best) = (Iterate::new(model, term, fields.remove(0))?, fields.pop());
        let mut progress = Progress::new("TAP steps, of the most allowed", goal.steps);
        while current.error >= goal.tolerance && pace.steps < goal.steps {
            pace.least_error = pace.least_error.min(current.error);
            let (is_plain, mut z) = (mixer.is_new(), sites.zeros());
            mixer.mix(sites, &current.z, current.image.clone(), pace.damping, &mut z);
            let next = Iterate::new(model, term, z)?;
            let descends = current.descends_to(model, &next);
            if is_plain {
                pace.damping = if descends { (RECOVERY * pace.damping).min(1.0) } else { pace.damping / 2.0 };
            }
            if descends {
                let before = std::mem::replace(&mut current, next);
                best = (current.error > pace.least_error).then(|| best.unwrap_or(before.z));
            } else {
                mixer = Mixer::default();
            }
            pace.steps += 1;
            progress.reach(pace.steps);
            checkpoint.offer(&|state| {
                state.value(&part, &pace);
                sites.save(state, FIELDS, [&current.z].into_iter().chain(&best));
                mixer.save(sites, state);
            })?;
        }
        Ok(Descended { last: current, best, steps: pace.steps })
    }
}
