//! `--correlations`: the covariance of a solution, and its susceptibilities.

use super::quantities::{SPIN_COVARIANCE, SUSCEPTIBILITIES};
use super::setup::TapSetup;
use crate::ising::covariance::{Covariance, DenseCoupling, InversionRun};
use crate::ising::model::IsingModel;
use crate::ising::response::{Response, unstable};
use crate::operator::{Outcome, SymmetricMatrix};
use crate::quantity::Record;
use crate::runner::Context;

/// The name of its timing.
pub const PHASE: &str = "correlations";

/// By one inversion of the `dense` J, or else by solves. Collective.
pub fn measure(
    setup: &TapSetup,
    context: &Context,
    response: Response,
    dense: Option<&SymmetricMatrix<f64>>,
) -> Outcome<Record> {
    let Response { model, variances, onsager, .. } = response;
    let Some(matrix) = dense else {
        let found = context.phase(PHASE, 0.0, || response.susceptibilities(context.key.stream("probes")))?;
        return Ok(SUSCEPTIBILITIES.record(&found));
    };
    let covariance = context.phase(PHASE, (model.sites.n() as f64).powi(3), || {
        let dense = DenseCoupling::new(model, matrix);
        dense.covariance(dense.precisions(onsager, variances), InversionRun::PLAIN)
    })?;
    Ok(store(setup, context, model, &covariance.ok_or_else(unstable)?))
}

/// Each rank writes the rows of its sites, as the panels of C pass by. Collective.
pub fn store(setup: &TapSetup, context: &Context, model: IsingModel, covariance: &Covariance) -> Record {
    context.phase(PHASE, 0.0, || {
        if setup.saves_arrays() {
            covariance.matrix.for_each_whole_row(context.comm, |site, row| {
                if model.sites.own().contains(&site) {
                    context.sink.write(&SPIN_COVARIANCE.path, site, 0, row);
                }
            });
        }
        SUSCEPTIBILITIES.record(&covariance.susceptibilities(model))
    })
}
