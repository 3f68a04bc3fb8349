//! `--truth`: the Ising model's true magnetisation beside TAP's.

use super::summary::{add_row, average};
use crate::ensemble::Coupling;
use crate::error::Result;
use crate::ising::equations::TapEquations;
use crate::ising::truth::{Truth, TruthMethod};
use crate::operator::Outcome;
use crate::record::{Axis, Record};
use crate::runner::context::Context;
use crate::runner::report::Report;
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
    fn method(&self) -> Option<TruthMethod> {
        self.truth.map(|name| match name {
            TruthName::Exact => TruthMethod::Exact,
            TruthName::Mcmc => TruthMethod::Mcmc { sweeps: self.sweeps, temperatures: self.temperatures },
        })
    }

    pub fn is_wanted(&self) -> bool {
        self.truth.is_some()
    }

    pub fn check(&self, n: usize) -> Result<()> {
        self.method().map_or(Ok(()), |method| method.check(n))
    }

    /// Bytes per rank, of which each holds all of J twice while gathering it, and flops.
    pub fn cost(&self, n: usize) -> (f64, f64) {
        self.method()
            .map(|method| method.cost(n))
            .map_or((0.0, 0.0), |(bytes, flops)| (bytes + 16.0 * (n as f64).powi(2), flops))
    }

    /// The `truth/` arrays for TAP's magnetisation `m`. Collective.
    pub fn compare(
        &self,
        context: &Context,
        matrix: &dyn Coupling,
        equations: &TapEquations,
        m: &[f64],
    ) -> Outcome<Record> {
        let TapEquations { sites, theory, .. } = *equations;
        let (n, mut record) = (sites.n(), Record::default());
        let Some(method) = self.method() else { return Ok(record) };
        let truth = context.phase("truth", method.cost(n).1, || {
            let (coupling, field) = (matrix.gather()?, equations.gather_field());
            Ok(Truth::compute(&coupling, theory.beta, &field, method, context.key, context.comm))
        })?;
        let (log_partition, error) = truth.log_partition;
        let estimates = [
            ("log_partition", "ln Z", truth.log_partition),
            ("free_energy", "−ln Z/N", (-log_partition / n as f64, error / n as f64)),
            ("q", "the overlap of two replicas, ‖⟨σ⟩‖²/N", truth.replica_overlap()),
            (
                "square_distance",
                "‖⟨σ⟩ − m‖²/N for TAP's m, without the sampling noise",
                truth.square_distance(&sites.gather(m)),
            ),
        ];
        for (name, description, (value, stderr)) in estimates {
            record.put_scalar(&format!("truth/{name}"), description, value);
            record.put_scalar(&format!("truth/{name}_stderr"), &format!("sampling error of /truth/{name}"), stderr);
        }
        if let Some(mixing) = &truth.mixing {
            mixing.put(&mut record, "truth");
        }
        let site = [Axis::counting("site", n)];
        record.put("truth/magnetization", "the true magnetisation ⟨σ⟩", &site, truth.magnetization);
        record.put(
            "truth/magnetization_stderr",
            "sampling error of /truth/magnetization",
            &site,
            truth.magnetization_stderr,
        );
        Ok(record)
    }

    pub fn add_to(&self, report: &mut Report, summary: &Record) {
        if !self.is_wanted() {
            return;
        }
        for (label, name) in [("true replica overlap", "q"), ("true free energy", "free_energy")] {
            let (measured, stderr) = average(summary, &format!("truth_{name}"), 0);
            report.row(label, measured, stderr, summary.scalar(&format!("theory/{name}")));
        }
        add_row(report, summary, "|true m - TAP m|²/N", "truth_square_distance");
        add_row(report, summary, "R-hat", "truth_r_hat");
        if average(summary, "truth_mixed", 0).0 < 1.0 {
            report.warnings.push(
                "the chains have not mixed, so the true values are unreliable; raise --sweeps or --temperatures".into(),
            );
        }
    }
}
