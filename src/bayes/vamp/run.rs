//! A run of VAMP: its start, its end, and what is measured on the way.

use super::damping::Damping;
use super::iteration::{MatrixStep, SiteMeans, VampState};
use super::learning::LearnedPrior;
use super::site_data::SiteData;
use crate::bayes::message_passing::{AmpPlan, AmpRun, Calibration, IterateMoments, Residuals, StopReason, Trend};
use crate::bayes::message_passing::{BLOW_UP, Movement, SPECTRAL_STEPS, TakeOff};
use crate::bayes::replica::branches::{AmpStart, oracle_precision};
use crate::operator::vector::update_all;
use crate::operator::{Failure, Outcome};
use crate::progress::Progress;
use crate::random::Key;
use ndarray::array;

/// A step is measured against the signal, or against this share of the signal that was first assumed.
const LEAST_MOMENT: f64 = 1e-2;
/// The fields of a spiked matrix are rescaled, so their residuals may miss their claim by this factor more.
const FIELD_SLACK: f64 = 2.0;

pub struct VampRun<'a> {
    pub state: VampState<'a>,
    /// In the form of AMP's run, but without the means, which are shared out.
    pub course: AmpRun,
    /// ‖X − m‖²/n at t = 0, 1, …
    pub errors: Vec<f64>,
    /// The passes through the data that the start took.
    pub start_steps: usize,
    /// The largest that a step has used.
    pub damping: f64,
    /// Why the matrix step failed, if it did.
    pub failure: Option<Failure>,
}

/// An even channel leaves the estimate at 0, so a tiny one is grown until it takes off. See [`TakeOff`]. Collective.
fn grow(state: &mut VampState, matrix: &mut dyn MatrixStep, sign: f64, key: Key) -> Outcome<usize> {
    let (sites, moment) = (state.data.sites, state.prior.law.mean_square());
    let take_off = TakeOff::new(sites.n());
    let size = sign * take_off.seed * moment.sqrt();
    update_all(&mut state.mean, &sites.normals(key.stream("amp start")), move |_, noise| size * noise);
    matrix.begin(state.send(false))?;
    for steps in 1..SPECTRAL_STEPS {
        let means = state.advance(matrix, 0.0, false)?;
        state.accept(means);
        if sites.comm.any(take_off.is_over(means.square / moment)) {
            return Ok(steps);
        }
    }
    Ok(SPECTRAL_STEPS)
}

impl<'a> VampRun<'a> {
    /// The spectral start is that of an even channel. The informed one needs the signal. Collective.
    fn begin(&mut self, matrix: &mut dyn MatrixStep, start: AmpStart, key: Key) -> Outcome<()> {
        let (data, prior) = (self.state.data, self.state.prior.clone());
        match (start, &data.signal) {
            (AmpStart::Spectral, _) => {
                self.start_steps = grow(&mut self.state, matrix, 1.0, key)?;
                // The estimate has grown with either sign, and a skewed prior may prefer the other.
                if data.prefers_the_opposite(&*prior.law, self.state.precision, 1.0, &self.state.field) {
                    self.state = VampState::new(data, prior, 0.0, data.sites.zeros());
                    self.start_steps += grow(&mut self.state, matrix, -1.0, key)?;
                }
                return Ok(());
            }
            (AmpStart::Informed, Some(signal)) => {
                let oracle = oracle_precision(&array![[prior.law.mean_square()]])[[0, 0]];
                let mut field = data.sites.normals(key.stream("amp start"));
                update_all(&mut field, signal, move |noise, x| oracle * x + oracle.sqrt() * noise);
                self.state = VampState::new(data, prior, oracle, field);
            }
            _ => {}
        }
        matrix.begin(self.state.send(false))
    }

    /// Adds the estimate to the history, in the units of X.
    fn measure(&mut self) {
        let (SiteMeans { variance, square, overlap, error, .. }, unit) =
            (self.state.means, self.state.prior.scale.powi(2));
        let [overlap, square, variance] = [overlap, square, variance].map(|mean| array![[mean / unit]]);
        self.course.history.push(vec![IterateMoments { overlap, square, variance }]);
        self.errors.push(error / unit);
    }

    /// What may be learned.
    fn parameters(&self, matrix: &dyn MatrixStep) -> [f64; 3] {
        let prior = &self.state.prior;
        [prior.scale, prior.density(), matrix.learned_noise().unwrap_or(1.0)]
    }

    /// Ends with the last good iterate. Collective.
    fn iterate(&mut self, matrix: &mut dyn MatrixStep, plan: AmpPlan) -> Outcome<StopReason> {
        let (comm, first_moment) = (self.state.data.sites.comm, self.state.prior.law.mean_square());
        let (mut damping, mut progress) = (Damping::new(plan.damping, plan.adapts), Progress::new("VAMP", plan.steps));
        let mut still_steps = 0;
        for step in 1..=plan.steps {
            // The first step has no fields to keep.
            let (before, share) = (self.state.means, if step > 1 { damping.share } else { 0.0 });
            let assumed = self.parameters(matrix);
            let means = self.state.advance(matrix, share, true)?;
            let moment = self.state.prior.law.mean_square().max(LEAST_MOMENT * first_moment);
            if comm.any(!(means.square < BLOW_UP * moment && means.variance.is_finite())) {
                return Ok(StopReason::Diverged);
            }
            self.state.accept(means);
            self.measure();
            let growth = if means.square > before.square { (means.step_square / means.square).sqrt() } else { 0.0 };
            let movement = Movement { change: (means.step_square / moment).sqrt(), growth };
            self.course.changes.push(movement.change);
            self.damping = self.damping.max(share);
            // On precise data the estimate comes to rest long before the noise, on which the variances depend.
            let has_settled = |(old, new): (f64, f64)| (new - old).abs() <= (1.0 - share) * plan.tolerance.sqrt() * old;
            let has_learned = assumed.into_iter().zip(self.parameters(matrix)).all(has_settled);
            let is_still = comm.any(has_learned && movement.is_within(plan.tolerance, (1.0 - share).recip()));
            still_steps = if is_still { still_steps + 1 } else { 0 };
            if still_steps > usize::from(matrix.has_memory()) {
                return Ok(StopReason::Converged);
            }
            damping.observe(&before, &means);
            damping.share = comm.max(damping.share);
            progress.reach(step);
        }
        Ok(StopReason::OutOfSteps)
    }

    /// E (B − Γm)² = Γ − Γ²v, for a matrix step that has no residuals of its own. Collective.
    fn field_calibration(&self, is_transient: bool) -> Calibration {
        let VampState { data, precision, field, mean, means, .. } = &self.state;
        let (total, side, field, mean) = (precision + data.lambda, data.side_field(), &field[..], &mean[..]);
        let square = |site: usize| (field[site] + side.at(site) - total * mean[site]).powi(2);
        let squares = data.sites.sum(|block| block.map(square).sum());
        let count = data.sites.n();
        let information = count as f64 * total * (1.0 - total * means.variance);
        Calibration::judge(Residuals { squares, information, count }, FIELD_SLACK, true, is_transient)
    }

    /// `hides_sign` says that the data and the prior cannot tell X from −X. Collective.
    pub fn new(
        data: &'a SiteData<'a>,
        prior: LearnedPrior,
        matrix: &mut dyn MatrixStep,
        plan: AmpPlan,
        hides_sign: bool,
        key: Key,
    ) -> Self {
        let sites = data.sites;
        let signal_square = data.signal.as_ref().map_or(f64::NAN, |x| sites.dot(x, x) / sites.n() as f64);
        let course = AmpRun {
            status: StopReason::Diverged,
            trend: None,
            calibration: Calibration::UNKNOWN,
            added_noise: 0.0,
            history: Vec::new(),
            changes: Vec::new(),
            means: Vec::new(),
            signal_squares: vec![array![[signal_square]]],
            aligned: hides_sign && data.signal.is_some() && data.side.is_none() && plan.start != AmpStart::Informed,
        };
        let state = VampState::new(data, prior, 0.0, sites.zeros());
        let mut run = Self { state, course, errors: Vec::new(), start_steps: 0, damping: 0.0, failure: None };
        let begun = run.begin(matrix, plan.start, key);
        run.measure();
        match begun.and_then(|()| run.iterate(matrix, plan)) {
            Ok(status) => run.course.status = status,
            Err(failure) => run.failure = Some(failure),
        }
        run.conclude(matrix);
        run
    }

    /// Collective.
    fn conclude(&mut self, matrix: &dyn MatrixStep) {
        let AmpRun { status, ref history, ref changes, .. } = self.course;
        let variances: Vec<f64> = history[1..].iter().map(|blocks| blocks[0].variance[[0, 0]]).collect();
        self.course.trend = (status == StopReason::OutOfSteps).then(|| Trend::of(changes, &variances, self.damping));
        if status != StopReason::Diverged {
            let is_transient = self.course.trend == Some(Trend::Approaching);
            self.course.calibration =
                matrix.calibration(is_transient).unwrap_or_else(|| self.field_calibration(is_transient));
        }
        if self.course.aligned && self.state.means.overlap < 0.0 {
            let signal_square = self.course.signal_squares[0][[0, 0]];
            for (moments, error) in self.course.history.iter_mut().flatten().zip(&mut self.errors) {
                moments.overlap *= -1.0;
                *error = (signal_square - 2.0 * moments.overlap[[0, 0]] + moments.square[[0, 0]]).max(0.0);
            }
        }
    }
}
