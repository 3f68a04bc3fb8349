//! What a sample of VAMP stores: its record, and the arrays that each rank writes its share of.

use super::sample::VampSample;
use crate::bayes::amp_observables::last_iterate;
use crate::bayes::message_passing::{AmpPlan, StopReason, Trend};
use crate::bayes::observables::Errors;
use crate::bayes::vamp::estimate::{RegressionStep, SiteEstimates};
use crate::bayes::vamp::spike::SpikedMatrix;
use crate::bayes::vamp::{SiteData, VampRun};
use crate::job::overlap::amp_report::{FOR_A_REAL_DESIGN, FOR_ROUNDING, for_an_approach, for_an_oscillation};
use crate::job::overlap::instance_file::InstanceDatasets;
use crate::job::overlap::passing;
use crate::job::overlap::quantities::*;
use crate::job::overlap::spec::OverlapSpec;
use crate::model::design::Design;
use crate::model::{Model, TensorShape};
use crate::operator::{Outcome, Sites};
use crate::quantity::Quantity;
use crate::store::{Sample, Streamed};
use ndarray::array;

pub fn streamed(spec: &OverlapSpec, model: &Model, n: usize) -> Vec<Streamed> {
    let mut arrays = Vec::new();
    if spec.stores_estimate() {
        arrays.push(Streamed::of(&POSTERIOR_MEAN, &[n, 1]));
        arrays.extend([&SITE_VARIANCE, &INCLUSION].map(|quantity| Streamed::of(quantity, &[n])));
    }
    if spec.save_instance {
        arrays.extend(InstanceDatasets::new(model, n).into_list());
        let shapes = model.design_shapes(n);
        arrays.extend(shapes.iter().map(|shape| Streamed::of(&SINGULAR_VALUES, &[shape.rows.min(shape.columns)])));
    }
    arrays
}

impl VampSample<'_> {
    /// Writes a share of an array that has one column.
    pub(super) fn write_column(&self, quantity: &Quantity, sites: Sites, share: &[f64]) {
        sites.own().zip(share).for_each(|(row, value)| self.context.sink.write(&quantity.path, row, 0, &[*value]));
    }

    pub(super) fn save_site_data(&self, data: &SiteData) {
        data.signal.iter().for_each(|signal| self.write_column(&SIGNAL, data.sites, signal));
        self.write_column(&SIDE_OBSERVATIONS, data.sites, data.side.as_ref().unwrap_or(&data.sites.zeros()));
        if self.context.comm.is_root() {
            self.context.sink.write(&SIDE_LAMBDA.path, 0, 0, &[data.lambda]);
            let of_matrix = self.instance.filter(|_| self.model.tensor().is_some());
            of_matrix.iter().for_each(|own| self.context.sink.write(&OBSERVATIONS.path, 0, 0, &own.observations));
        }
    }

    pub(super) fn save_labels(&self, rows: Sites, labels: &[f64]) {
        self.write_column(&OBSERVATIONS, rows, labels);
    }

    /// A Haar matrix is drawn as it is used, so this comes after the run, and gives the matrix that the run has seen.
    /// Collective.
    pub(super) fn save_design(&self, design: &dyn Design, singular_values: Option<Vec<f64>>) -> Outcome<()> {
        let sink = self.context.sink;
        let on_root = singular_values.filter(|_| self.context.comm.is_root());
        on_root.iter().for_each(|values| sink.write(&SINGULAR_VALUES.path, 0, 0, values));
        design.visit_rows(&mut |row, first, values| sink.write(&DESIGN.path, row, first, values))
    }

    /// The upper triangle of √n·Y, as the other methods have it. Collective.
    pub(super) fn save_matrix(&self, matrix: SpikedMatrix) -> Outcome<()> {
        let (sites, shape) = (matrix.operator.sites(), TensorShape { lengths: vec![self.n; 2], symmetric: true });
        for row in 0..self.n {
            let (entries, first) = (matrix.row(row)?, row.max(sites.own().start));
            let upper: Vec<f64> =
                entries.iter().skip(first - sites.own().start).map(|y| y * (self.n as f64).sqrt()).collect();
            if !upper.is_empty() {
                self.context.sink.write(&OBSERVATIONS.path, 0, shape.position(&[row], first), &upper);
            }
        }
        Ok(())
    }

    /// Why the sample fails, if it does. A user's data have no measured error, so a run on them has to settle.
    fn failure(&self, run: &VampRun, plan: AmpPlan) -> Option<String> {
        let is_lost = self.instance.is_some() && run.course.trend == Some(Trend::Oscillating);
        let event = passing::ending(&run.course, plan, self.spec.amp.tolerance, is_lost)?;
        let advice = match (&run.failure, run.course.trend) {
            (Some(failure), _) => failure.0.clone(),
            (_, Some(Trend::Rounding)) => FOR_ROUNDING.into(),
            (_, Some(Trend::Approaching)) => format!("it is still on its way, so {}", for_an_approach(plan.damping)),
            _ if self.spec.has_own_matrix() && self.model.output().is_some() => {
                format!("{FOR_A_REAL_DESIGN}, or {}", for_an_oscillation(run.damping))
            }
            _ => for_an_oscillation(run.damping),
        };
        Some(format!("{event}; {advice}"))
    }

    /// What every run gives. It writes each site's estimate, if that is stored. Collective.
    pub(super) fn results(
        &self,
        run: &VampRun,
        plan: AmpPlan,
        regression: Option<&dyn RegressionStep>,
    ) -> Outcome<Sample> {
        let (course, data) = (&run.course, run.state.data);
        let mut observables = last_iterate(course, &array![[data.lambda]], 0, &[]);
        // The sum of the squared errors keeps the digits that a difference of overlaps loses.
        let error = run.errors[course.changes.len()];
        observables.errors = Errors::new(array![[error]], observables.errors.matrix_mmse, &[]);
        let mut record = passing::record(course, &[observables], 0..1, run.start_steps, plan);
        let mut errors = run.errors.clone();
        errors.resize(plan.steps + 1, if course.status == StopReason::Diverged { f64::NAN } else { error });
        record.store(&MMSE_BY_STEP, &errors);
        record.store(&DAMPING, &run.damping);
        if self.spec.stores_estimate() {
            let (sink, first) = (self.context.sink, data.sites.own().start);
            let is_sound = course.status != StopReason::Diverged;
            let estimates =
                SiteEstimates::new(&run.state, regression.filter(|_| is_sound && !course.changes.is_empty()))?;
            self.write_column(&POSTERIOR_MEAN, data.sites, &estimates.mean);
            if is_sound {
                sink.write(&SITE_VARIANCE.path, 0, first, &estimates.variance);
                sink.write(&INCLUSION.path, 0, first, &estimates.inclusion);
            }
        }
        Ok(Sample { record, failure: self.failure(run, plan) })
    }
}
