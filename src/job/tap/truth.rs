//! `--truth`: the Ising model's true magnetisation, correlations and overlaps.

use super::quantities::*;
use crate::ensemble::Coupling;
use crate::gibbs::mcmc::mixing::{FEWEST_SWEEPS, Obstacle};
use crate::ising::model::IsingModel;
use crate::ising::truth::{CovarianceRow, Overlaps, Truth, TruthMethod, WholeModel};
use crate::job::semirandom::quantities::{
    DISTANCE_TO_TRUTH, MIXED, NEEDS_TEMPERATURES, TRUE_FREE_ENERGY, TRUE_LOG_PARTITION, TRUE_MAGNETIZATION, TRUE_Q,
    TRUTH_MIXING,
};
use crate::numeric::statistics::Estimate;
use crate::operator::Outcome;
use crate::quantity::{Axis, Record};
use crate::runner::Context;
use crate::setting::{choices, settings};

choices! {
    pub enum TruthName {
        /// Sum over all states, up to N = 32
        Exact = "exact",
        /// Parallel tempering
        Mcmc = "mcmc",
    }
}

settings! {
    #[derive(Copy)]
    pub struct TruthSettings under "Truth" {
        /// Also compute the true magnetisation, free energy and overlap distribution P(q)
        truth: Option<TruthName>,
        /// Measured sweeps of each chain, for --truth mcmc
        sweeps: usize = 2000,
        /// Rungs of the tempering ladder, for --truth mcmc [default: chosen from N]
        temperatures: Option<usize>,
    }
}

impl TruthSettings {
    pub fn method(&self) -> Option<TruthMethod> {
        self.truth.map(|name| match name {
            TruthName::Exact => TruthMethod::Exact,
            TruthName::Mcmc => TruthMethod::Mcmc { sweeps: self.sweeps, temperatures: self.temperatures },
        })
    }

    /// `None` unless the chains of some sample have not mixed.
    pub fn mixing_warning(&self, summary: &Record) -> Option<String> {
        summary.find_mean(&MIXED).filter(|&share| share < 1.0)?;
        let obstacle = match summary.find_mean(&NEEDS_TEMPERATURES).is_some_and(|share| share > 0.0) {
            _ if self.sweeps < FEWEST_SWEEPS => Obstacle::TooShortToJudge,
            true if self.temperatures == Some(1) => Obstacle::Trapped,
            true => Obstacle::FewSwaps,
            false => Obstacle::Slow,
        };
        Some(format!("the chains have not mixed, so the true values are unreliable: {}", obstacle.advice()))
    }

    /// The `truth/` arrays, with the distance from TAP's magnetisation `m` if there is one. Collective.
    pub fn compare(
        &self,
        context: &Context,
        matrix: &dyn Coupling,
        model: IsingModel,
        m: Option<&[f64]>,
        with_correlations: bool,
    ) -> Outcome<Record> {
        let IsingModel { sites, beta, .. } = model;
        let Some(method) = self.method() else { return Ok(Record::default()) };
        let stderr = TRUE_COVARIANCE.stderr();
        let mut write = |row: CovarianceRow| {
            context.sink.write(&TRUE_COVARIANCE.path, row.site, 0, row.values);
            context.sink.write(&stderr.path, row.site, 0, row.stderr);
        };
        let truth = context.phase("truth", method.cost(sites.n(), with_correlations).flops, || -> Outcome<_> {
            let whole = WholeModel { coupling: &matrix.gather()?, beta, field: &model.gather_field() };
            Ok(Truth::compute(whole, method, context.key, sites, with_correlations.then_some(&mut write)))
        })?;
        Ok(record_of(&truth, m.map(|m| sites.gather(m)).as_deref()))
    }
}

/// `m` is TAP's whole magnetisation.
fn record_of(truth: &Truth, m: Option<&[f64]>) -> Record {
    let (n, mut record) = (truth.magnetization.len(), Record::default());
    let (Estimate { value, stderr }, overlaps) = (truth.log_partition, &truth.overlaps);
    let mut estimates = vec![
        (&TRUE_LOG_PARTITION, truth.log_partition),
        (&TRUE_FREE_ENERGY, Estimate { value: -value / n as f64, stderr: stderr / n as f64 }),
        (&TRUE_Q, truth.replica_overlap()),
        (&Q_SQUARED, overlaps.square),
        (&Q_FOURTH, overlaps.fourth_power),
        (&BINDER, overlaps.binder),
    ];
    estimates.extend(m.map(|m| (&DISTANCE_TO_TRUTH, truth.square_distance(m))));
    if let Some(correlations) = truth.correlations {
        estimates.extend([
            (&TRUE_SUSCEPTIBILITY, correlations.susceptibility),
            (&TRUE_SPIN_GLASS_SUSCEPTIBILITY, correlations.spin_glass_susceptibility),
            (&TRUE_ENERGY, correlations.energy),
            (&TRUE_ENTROPY, correlations.entropy),
        ]);
    }
    for (quantity, Estimate { value, stderr }) in estimates {
        record.store(quantity, &value);
        record.store(&quantity.stderr(), &stderr);
    }
    record.store(&TRUE_MAGNETIZATION, &truth.magnetization);
    record.store(&TRUE_MAGNETIZATION.stderr(), &truth.magnetization_stderr);
    let axis = Axis::at(OVERLAP_DISTRIBUTION.axes[0].name, Overlaps::values(n));
    record.store_over(&OVERLAP_DISTRIBUTION, vec![axis], overlaps.distribution.clone());
    record.merge(truth.mixing.map(|mixing| TRUTH_MIXING.record(&mixing)).unwrap_or_default());
    record
}
