//! `--truth`: the Ising model's true magnetisation beside TAP's.

use crate::ensemble::Coupling;
use crate::gibbs::mcmc::mixing::{FEWEST_SWEEPS, Obstacle};
use crate::ising::equations::TapEquations;
use crate::ising::truth::{Truth, TruthMethod};
use crate::job::semirandom::quantities::*;
use crate::numeric::statistics::Estimate;
use crate::operator::Outcome;
use crate::quantity::Record;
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
        /// Also compute the true magnetisation and free energy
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
        equations: &TapEquations,
        m: Option<&[f64]>,
    ) -> Outcome<Record> {
        let TapEquations { sites, theory, .. } = *equations;
        let (n, mut record) = (sites.n(), Record::default());
        let Some(method) = self.method() else { return Ok(record) };
        let truth = context.phase("truth", method.cost(n).flops, || -> Outcome<_> {
            let (coupling, field) = (matrix.gather()?, equations.gather_field());
            Ok(Truth::compute(&coupling, theory.beta, &field, method, context.key, context.comm))
        })?;
        let Estimate { value, stderr } = truth.log_partition;
        let estimates = [
            (&TRUE_LOG_PARTITION, truth.log_partition),
            (&TRUE_FREE_ENERGY, Estimate { value: -value / n as f64, stderr: stderr / n as f64 }),
            (&TRUE_Q, truth.replica_overlap()),
        ];
        let distance = m.map(|m| (&DISTANCE_TO_TRUTH, truth.square_distance(&sites.gather(m))));
        for (quantity, Estimate { value, stderr }) in estimates.into_iter().chain(distance) {
            record.store(quantity, &value);
            record.store(&quantity.stderr(), &stderr);
        }
        record.store(&TRUE_MAGNETIZATION, &truth.magnetization);
        record.store(&TRUE_MAGNETIZATION.stderr(), &truth.magnetization_stderr);
        record.merge(truth.mixing.map(|mixing| TRUTH_MIXING.record(&mixing)).unwrap_or_default());
        Ok(record)
    }
}
