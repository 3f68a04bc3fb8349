//! `--method amp`: its cost, and one instance's run.

use super::amp_report::{FOR_A_FLAWED_DESIGN, FOR_ROUNDING, for_a_misfit, for_an_approach, for_an_oscillation};
use super::instance_file::posterior_means;
use super::instance_remarks::describe_flaw;
use super::passing::{ending, plan_for, record, steps};
use super::quantities::FLAWED_DESIGN;
use super::spec::{AmpSettings, OverlapSpec};
use crate::bayes::amp_observables::last_iterate;
use crate::bayes::message_passing::data::{DistributedInstance, StoredSize, stored_size};
use crate::bayes::message_passing::{AmpPlan, AmpRun, BayesAmp, Trend};
use crate::error::{Collective, Error, Result};
use crate::model::{Denoisers, Instance, Model, design};
use crate::parallel::{collective_messages, threads};
use crate::runner::report::significant;
use crate::runner::{Context, Cost};
use crate::store::Sample;

/// Fails for a model that AMP cannot take.
pub fn denoisers(model: &Model) -> Result<Denoisers> {
    Denoisers::new(model).map_err(|reason| Error::input(reason).at("--method amp"))
}

/// Two products, each of a multiplication and an addition, per stored value and column.
fn flops_per_step(model: &Model, n: usize) -> f64 {
    4.0 * stored_size(model, n).values * model.components() as f64
}

/// With an instance file, each rank first holds a whole instance.
pub fn cost(settings: &AmpSettings, model: &Model, n: usize, has_instance_file: bool, ranks: usize) -> Cost {
    let StoredSize { values, rows } = stored_size(model, n);
    let steps = steps(settings) as f64;
    let sites: f64 = model.rows(n).iter().map(|&rows| rows as f64).sum();
    let vectors = 8.0 * model.components() as f64 * (sites + if model.tensor().is_some() { 0.0 } else { rows });
    // The state and its last good copy, and each thread's sums.
    let copies = 24.0 + 5.0 * threads::count() as f64;
    let whole_instance = if has_instance_file { 8.0 * model.instance_entries(n) } else { 0.0 };
    Cost {
        memory: (8.0 * values + 48.0 * rows) / ranks as f64 + copies * vectors + whole_instance,
        flops: steps * flops_per_step(model, n),
        traffic: if ranks > 1 { 4.0 * steps * vectors } else { 0.0 },
        messages: 4.0 * steps * collective_messages(ranks),
        ..Cost::default()
    }
}

/// Why the sample fails, if it does. On drawn data the error is measured, so a run that merely ends badly is a result.
fn failure(spec: &OverlapSpec, plan: AmpPlan, run: &AmpRun, design_flaw: Option<&str>) -> Option<String> {
    let is_overconfident = run.calibration.is_off && run.calibration.ratio > 1.0;
    let is_lost = spec.instance.is_some()
        && run.trend.is_some()
        && (is_overconfident || (design_flaw.is_some() && run.trend == Some(Trend::Oscillating)));
    let event = ending(run, plan, spec.amp.tolerance, is_lost)?;
    let ratio = significant(run.calibration.ratio, 2);
    let advice = match (design_flaw, run.trend) {
        (_, Some(Trend::Rounding)) => FOR_ROUNDING.into(),
        (Some(flaw), _) => format!("{flaw}; {FOR_A_FLAWED_DESIGN}"),
        // Any run that blows up has large residuals, so they do not tell the cause.
        (None, None) if spec.instance.is_none() && spec.is_matched() => for_an_oscillation(plan.damping),
        (None, None) => format!("{}; or {}", for_a_misfit(spec), for_an_oscillation(plan.damping)),
        _ if is_overconfident => {
            format!("its residuals are {ratio} times what its variances claim; {}", for_a_misfit(spec))
        }
        (None, Some(Trend::Approaching)) => format!("it is still on its way, so {}", for_an_approach(plan.damping)),
        (None, Some(Trend::Oscillating)) if spec.instance.is_some() => {
            format!("it oscillates; if the model fits the data, {}", for_an_oscillation(plan.damping))
        }
        (None, Some(Trend::Oscillating)) => format!("it oscillates, so {}", for_an_oscillation(plan.damping)),
    };
    Some(format!("{event}; {advice}"))
}

/// Runs AMP on an instance whose designs may be of any kind. Each design is brought to the standard scale, and its
/// layer's snr makes up for that. Collective.
pub fn sample_whole(
    spec: &OverlapSpec,
    assumed: &Model,
    mut instance: Instance,
    context: &Context,
) -> Collective<Sample> {
    let designs = instance.design_matrices(assumed);
    let scales: Vec<f64> = designs.iter().map(|design| design::scale(design.view())).collect();
    let first_flaw = || {
        designs.iter().enumerate().find_map(|(layer, design)| Some(describe_flaw(layer, design::flaw(design.view())?)))
    };
    let flaw = context.phase("instance", 0.0, || context.comm.share(0, first_flaw));
    for (design, scale) in instance.designs.iter_mut().zip(&scales).filter(|(_, scale)| **scale > 0.0) {
        let factor = scale.sqrt().recip();
        design.iter_mut().for_each(|entry| *entry *= factor);
    }
    let denoisers = context.comm.agree(denoisers(&assumed.with_design_scales(&scales)))?;
    let data = context.phase("instance", 0.0, || DistributedInstance::deal(assumed, instance, context.comm));
    let mut sample = sample(spec, &denoisers, &data, flaw.as_deref(), context)?;
    sample.record.store(&FLAWED_DESIGN, &flaw.is_some());
    Ok(sample)
}

/// Runs AMP on one instance, with the denoisers of the model that it assumes. Collective.
pub fn sample(
    spec: &OverlapSpec,
    denoisers: &Denoisers,
    data: &DistributedInstance,
    design_flaw: Option<&str>,
    context: &Context,
) -> Collective<Sample> {
    let model = &denoisers.model;
    let plan =
        plan_for(spec, model, !data.has_no_side_channel(), data.signal.is_some()).map_err(Error::on_every_rank)?;
    let amp = BayesAmp { denoisers, data, key: context.key };
    let beginning = context.phase("start", 0.0, || amp.begin(plan.start));
    let start_steps = beginning.steps;
    let run = context.phase("iterate", 0.0, || amp.run(plan, beginning));
    // The work is known only now, and phases of one name add up.
    context.phase("iterate", run.changes.len() as f64 * flops_per_step(model, data.n), || ());

    let observe = |block: usize| last_iterate(&run, &data.sides[block].precision, block, &spec.subset);
    let observables: Vec<_> = model.studied().map(observe).collect();
    let mut record = record(&run, &observables, model.studied(), start_steps, plan);
    if spec.stores_estimate() {
        record.merge(posterior_means(model, data.n, observables));
    }
    Ok(Sample { record, failure: failure(spec, plan, &run, design_flaw) })
}
