//! The spectral law of a large matrix, as the mean of Gauss rules from Lanczos runs on random signs.
//!
//! A rule of k steps holds only some way from the spectrum, so the steps are doubled until it holds at the job's λ.

use super::SpectralLaw;
use crate::error::{Collective, Error, Result, require};
use crate::numeric::quadrature::Rule;
use crate::numeric::statistics::Mean;
use crate::operator::lanczos::{Lanczos, RESOLUTION};
use crate::operator::{LinearOperator, SymmetricOperator};
use crate::progress::{Progress, check_stop};
use crate::random::Stream;
use std::sync::Arc;

pub const PROBES: usize = 16;
pub const FIRST_STEPS: usize = 48;
const MOST_STEPS: usize = FIRST_STEPS << 7;
/// A mean has settled when doubling the steps moves it by this share of its standard error,
const SHARE_OF_STDERR: f64 = 0.25;
/// or by this share of the standard deviation under the law. No smaller error is claimed.
const ACCURACY: f64 = 1e-6;
/// The edge has settled when it moves by this share of its distance from λ and from the mean.
const EDGE_ACCURACY: f64 = 0.01;

/// The values of λ at which a job would take the resolvent, if the matrix had this law. Collective.
pub type ResolventPoints<'a> = &'a dyn Fn(&SpectralLaw) -> Collective<Vec<f64>>;

/// How far an estimated law may be off.
pub struct LawError {
    /// Of each Lanczos run.
    pub steps: usize,
    /// What the edge gained in the second half of the steps.
    pub edge: f64,
    /// The error bar of the mean of a function: the scatter of the probes, with what more steps may change.
    pub mean: f64,
}

pub struct EstimatedLaw {
    pub law: SpectralLaw,
    /// The same from half of the steps.
    earlier: SpectralLaw,
    probes: Vec<Rule>,
    steps: usize,
}

impl EstimatedLaw {
    /// Collective.
    pub fn new(matrix: &dyn SymmetricOperator, stream: Stream, points: ResolventPoints) -> Collective<Self> {
        let mut steps = FIRST_STEPS;
        loop {
            let estimate = Self::after(steps, matrix, stream)?;
            let (lambdas, edge) = (points(&estimate.law)?, estimate.law.edge());
            let nearest = lambdas.iter().copied().fold(f64::INFINITY, f64::min);
            matrix.sites().comm.agree(estimate.check_distance(nearest))?;
            if !matrix.sites().comm.any(!estimate.has_settled(&lambdas)) {
                return Ok(estimate);
            }
            steps *= 2;
            if steps > MOST_STEPS {
                let lowest = estimate.probes[0].nodes[0];
                let message = format!(
                    "the spectral law has not settled in {MOST_STEPS} Lanczos steps: λ = {nearest:.6e} is too close to \
                     a spectrum that reaches from {lowest:.3e} to {edge:.6e}; raise --lambda, or for tap lower --beta"
                );
                return Err(Error::input(message).on_every_rank());
            }
        }
    }

    /// Each round starts afresh, which at most doubles the work and holds only one run's vectors. Collective.
    fn after(steps: usize, matrix: &dyn SymmetricOperator, stream: Stream) -> Collective<Self> {
        let sites = matrix.sites();
        let mut progress = Progress::new(&format!("spectral law, with {steps} Lanczos steps"), PROBES * steps);
        let (mut earlier, mut probes) = (Vec::new(), Vec::new());
        for probe in 0..PROBES {
            let mut lanczos = Lanczos::new(|x, y| matrix.apply(x, y), sites, &sites.signs(stream.lane(probe)));
            for step in 0..steps {
                let stepped = lanczos.step().map_err(|failure| Error::input(failure.0));
                sites.comm.agree(stepped.and(check_stop()))?;
                progress.reach(probe * steps + step + 1);
            }
            earlier.push(lanczos.rule(steps / 2));
            probes.push(lanczos.rule(steps));
        }
        Ok(Self { law: mean_of(&probes, sites.n()), earlier: mean_of(&earlier, sites.n()), probes, steps })
    }

    /// Fails unless `lambda` is clear of the spectrum. Detail finer than the process resolves moves G(λ) by the
    /// square of its share of that distance.
    fn check_distance(&self, lambda: f64) -> Result<()> {
        let (lowest, edge) = (self.probes[0].nodes[0], self.law.edge());
        require!(
            (lambda - edge).abs() > RESOLUTION / ACCURACY.sqrt() * (edge - lowest),
            "λ = {lambda} is within rounding of a spectrum that reaches from {lowest:.3e} to about {edge:.3e}; look for \
             a huge entry in the matrix, or raise --lambda"
        );
        require!(lambda > edge, "λ = {lambda} is not above the spectrum, whose right edge is at least {edge}");
        Ok(())
    }

    /// G and −G′ at λ fix R and R′ at G(λ), and the checks need the fourth power of the resolvent too. The
    /// moments of J itself are exact from three steps on.
    fn has_settled(&self, lambdas: &[f64]) -> bool {
        let (edge, origin) = (self.law.edge(), self.law.mean());
        let nearest = lambdas.iter().map(|lambda| lambda - edge).fold(edge - origin, f64::min);
        let holds_at = |lambda: &f64| {
            // The resolvent less its value at the mean, scaled to the size of the eigenvalues.
            let excess = |x: f64| (x - origin) / (lambda - x) * (lambda - edge);
            [1, 2, 4].into_iter().all(|power| {
                let errors = self.errors(&|x| excess(x).powi(power));
                errors.change <= errors.least.max(SHARE_OF_STDERR * errors.scatter)
            })
        };
        let is_exact = self.probes.iter().all(|probe| probe.nodes.len() <= self.steps / 2);
        is_exact || (self.edge_change() <= EDGE_ACCURACY * nearest && lambdas.iter().all(holds_at))
    }

    fn edge_change(&self) -> f64 {
        (self.law.edge() - self.earlier.edge()).abs()
    }

    fn errors(&self, f: &dyn Fn(f64) -> f64) -> ErrorsOfMean {
        let mean = self.law.average(f);
        ErrorsOfMean {
            scatter: self.probes.iter().map(|probe| probe.sum(f)).collect::<Mean>().stderr(),
            change: (mean - self.earlier.average(f)).abs(),
            least: ACCURACY * self.law.average(|x| (f(x) - mean).powi(2)).sqrt(),
        }
    }

    pub fn error(&self, f: &dyn Fn(f64) -> f64) -> LawError {
        let ErrorsOfMean { scatter, change, least } = self.errors(f);
        LawError { steps: self.steps, edge: self.edge_change(), mean: scatter.hypot(change.max(least)) }
    }
}

struct ErrorsOfMean {
    /// The standard error over the probes.
    scatter: f64,
    /// In the second half of the steps.
    change: f64,
    /// What [`ACCURACY`] amounts to.
    least: f64,
}

fn mean_of(probes: &[Rule], n: usize) -> SpectralLaw {
    let mut atoms: Vec<_> = probes.iter().flat_map(Rule::iter).map(|(x, weight)| (x, weight / PROBES as f64)).collect();
    // A copy of a converged node can carry no weight, and the top atom must have some.
    atoms.retain(|&(_, weight)| weight > 1e-6 / (n * PROBES) as f64);
    atoms.sort_by(|a, b| a.0.total_cmp(&b.0));
    let total: f64 = atoms.iter().map(|atom| atom.1).sum();
    SpectralLaw::Atoms(Arc::new(atoms.into_iter().map(|(x, weight)| (x, weight / total)).collect()))
}
