//! One instance's posterior, by enumeration or by sampling.

use super::engine::Engine;
use super::observables::{Replicas, matrix_axes, suffix};
use super::stored::block_axes;
use crate::inference::enumeration::Enumeration;
use crate::inference::mcmc::mixing::Mixing;
use crate::inference::mcmc::{self, Chain, Schedule};
use crate::inference::moments::{Moments, Probe};
use crate::linalg::vector::dot;
use crate::model::gibbs::posterior::Posterior;
use crate::model::instance::Instance;
use crate::model::planted::Model;
use crate::model::side::SideData;
use crate::record::{Axis, Record};
use crate::study::context::Context;
use crate::study::job::Sample;
use std::ops::Range;

/// Without `--sweeps`, chains that have not mixed are run again this many times as long.
const LENGTHENINGS: [usize; 2] = [4, 16];

/// What an engine finds in one posterior.
struct Findings {
    /// Per studied block, the independent estimates of its moments.
    estimates: Vec<Vec<Moments>>,
    draws: Vec<Vec<f64>>,
    /// With its standard error.
    log_partition: (f64, f64),
    mixing: Option<Mixing>,
}

/// How the posterior of each instance is measured.
pub struct Measurement {
    pub engine: Engine,
    /// The model that the posterior assumes.
    pub student: Model,
    /// Whether that is the model of the data.
    pub matched: bool,
    pub subset: Vec<usize>,
    pub draws: usize,
    pub keep_mean: bool,
}

/// Where each probe's block lies among the observed variables.
fn spans(probes: &[Probe]) -> Vec<Range<usize>> {
    let next = |end: &mut usize, probe: &Probe| Some(std::mem::replace(end, *end + probe.signal.len())..*end);
    probes.iter().scan(0, next).collect()
}

impl Measurement {
    fn enumerate(&self, posterior: &Posterior, probes: &[Probe], context: &Context) -> Findings {
        let sum = Enumeration::new(posterior, context.comm);
        let moments = |(probe, block)| match posterior.group_of(block) {
            Some(group) => vec![Moments::from_marginals(probe, &sum, group)],
            None => vec![Moments::from_states(probe, &sum, context.comm)],
        };
        let estimates = probes.iter().zip(self.student.studied()).map(moments).collect();
        Findings {
            estimates,
            draws: sum.draws(context.key, self.draws),
            log_partition: (sum.log_partition, 0.0),
            mixing: None,
        }
    }

    fn sample(
        &self,
        (schedule, lengthen): (Schedule, bool),
        posterior: &Posterior,
        planted: Option<&[Vec<f64>]>,
        probes: &[Probe],
        context: &Context,
    ) -> Findings {
        let spans = spans(probes);
        let attempt = |factor: usize| {
            let schedule = Schedule { sweeps: schedule.sweeps * factor, ..schedule };
            let chains = mcmc::run(posterior, &schedule, planted, context.key, context.comm);
            // Without a signal, the overlap with any one configuration shows the slow modes.
            let last = chains[0].draws().next_back().expect("a chain keeps a draw");
            let overlaps = |draw: &[f64]| {
                let block = |(probe, span): (&Probe, &Range<usize>)| {
                    let landmark = if planted.is_some() { probe.signal } else { &last[span.clone()] };
                    let overlap = probe.overlap(landmark, &draw[span.clone()]);
                    [dot(&overlap, &overlap)].into_iter().chain(overlap)
                };
                probes.iter().zip(&spans).flat_map(block).collect()
            };
            (Mixing::of(&chains, &schedule, context.comm, overlaps), chains)
        };
        let longer =
            |last: (Mixing, Vec<Chain>), factor| if last.0.mixed || !lengthen { last } else { attempt(factor) };
        let (mixing, chains) = LENGTHENINGS.into_iter().fold(attempt(1), longer);
        let estimate = |(probe, span): (&Probe, &Range<usize>)| {
            let of = |chain: usize| chains[chain % chains.len()].draws().map(|draw| &draw[span.clone()]);
            mcmc::for_each_chain(chains.len(), context.comm, |chain| {
                Moments::sampled(probe, of(chain).zip(of(chain + 1)))
            })
        };
        let kept = chains[0].draws().len();
        let draw =
            |index: usize| chains[index % chains.len()].draws().nth(index * kept / self.draws).map(<[f64]>::to_vec);
        Findings {
            estimates: probes.iter().zip(&spans).map(estimate).collect(),
            draws: (0..self.draws).filter_map(draw).collect(),
            log_partition: mcmc::log_partition(&chains),
            mixing: Some(mixing),
        }
    }

    /// Collective.
    pub fn measure(&self, instance: &Instance, context: &Context) -> Sample {
        let (posterior, n) = (Posterior::new(&self.student, instance), instance.n as f64);
        let unknown =
            || self.student.rows(instance.n).iter().map(|rows| vec![f64::NAN; rows * self.student.rank()]).collect();
        let signal: Vec<Vec<f64>> = instance.signal.clone().unwrap_or_else(unknown);
        let probes: Vec<_> =
            signal[self.student.studied()].iter().zip(&instance.sides).map(|(x, side)| Probe::new(x, side)).collect();
        let planted = instance.signal.as_ref().map(|signal| posterior.state_of(signal));
        let mut found = match self.engine {
            Engine::Exact { .. } => self.enumerate(&posterior, &probes, context),
            Engine::Mcmc { schedule, lengthen, .. } => {
                self.sample((schedule, lengthen), &posterior, planted.as_deref(), &probes, context)
            }
        };
        let (log_partition, error) = found.log_partition;
        if log_partition == f64::NEG_INFINITY {
            return Sample { failure: Some("no state of the prior gives these labels".into()), ..Sample::default() };
        }
        let perturbed = instance.sides.iter().flat_map(|side| &side.lambda).any(|&entry| entry != 0.0);
        let unperturbed = match self.engine {
            _ if !perturbed => log_partition,
            Engine::Exact { .. } => Enumeration::new(&posterior.without_side_channel(), context.comm).log_partition,
            Engine::Mcmc { free_energy: false, .. } => f64::NAN,
            Engine::Mcmc { schedule, lengthen, .. } => {
                let bare = posterior.without_side_channel();
                let bare = self.sample((schedule, lengthen), &bare, planted.as_deref(), &probes, context);
                found.mixing = bare.mixing.filter(|mixing| !mixing.mixed).or(found.mixing);
                bare.log_partition.0
            }
        };
        let signal_energy =
            planted.filter(|_| self.matched).map_or(f64::NAN, |state| posterior.observed_energy(&state));
        let mut record = self.block_arrays(instance, &probes, &found);
        let side_energy = |(probe, side): (&Probe, &SideData)| {
            0.5 * probe.rows() as f64
                * probe.overlap(probe.signal, probe.signal).iter().zip(&side.lambda).map(|(a, b)| a * b).sum::<f64>()
        };
        for (name, description, value) in [
            ("log_partition", "ln Z", log_partition),
            ("free_energy", "F = −(ln Z)/n", -log_partition / n),
            ("mutual_information", "F − H(X)/n", -(log_partition + signal_energy) / n),
            ("free_energy_shift", "F(0) − F(λ)", (log_partition - unperturbed) / n),
            ("side_energy", "Tr(λXᵀX)/2n", probes.iter().zip(&instance.sides).map(side_energy).sum::<f64>() / n),
        ] {
            record.put_scalar(&format!("posterior/{name}"), description, value);
        }
        if let Some(mixing) = found.mixing {
            mixing.put(&mut record, "mixing");
            record.put_scalar("mixing/free_energy_error", "standard error of F, from the chains", error / n);
        }
        Sample { record, failure: None }
    }

    fn block_arrays(&self, instance: &Instance, probes: &[Probe], found: &Findings) -> Record {
        let (mut record, [rows, columns]) = (Record::default(), matrix_axes(self.student.rank()));
        for (index, ((probe, span), block)) in probes.iter().zip(spans(probes)).zip(self.student.studied()).enumerate()
        {
            let (replicas, suffix) = (Replicas { probe, estimates: &found.estimates[index] }, suffix(index));
            replicas.put(&mut record, &suffix, &self.subset);
            let (axes, lambda) =
                ([Axis::counting("draw", self.draws), rows.clone(), columns.clone()], &instance.sides[index].lambda);
            record.put(&format!("posterior/lambda{suffix}"), "λ", &axes[1..], lambda.iter().copied().collect());
            if self.draws > 0 {
                let overlaps = found.draws.iter().flat_map(|draw| probe.overlap(probe.signal, &draw[span.clone()]));
                record.put(&format!("draws/overlap{suffix}"), "Q of a posterior draw", &axes, overlaps.collect());
            }
            if self.keep_mean {
                let axes = block_axes(&self.student, instance.n, block);
                record.put(&format!("estimate/mean{suffix}"), "the posterior mean ⟨x⟩", &axes, replicas.mean());
            }
        }
        record
    }
}
