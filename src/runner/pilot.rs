//! A short measurement of this machine: one sample of a smaller job, and a write to the disk.
//!
//! Each phase of the small sample is scaled up by the job's own [`Cost`]. Small matrices are less efficient and
//! fit in caches, so the size grows for as long as the sample stays within a few seconds.

use super::context::Context;
use super::job::{Cost, Phase, Prepared, Spec};
use super::plan::Workload;
use super::session::Session;
use super::stopwatch::Stopwatch;
use crate::checkpoint::Checkpoint;
use crate::checksum;
use crate::error::{Collective, Error, Result};
use crate::parallel::Comm;
use crate::random::Key;
use crate::store::{FIRST_SAMPLE, SKIP_SAMPLES, Sample, Sink, Timing};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

/// The nominal seconds of the first sample, and the expected seconds of the last.
const FIRST_SECONDS: f64 = 0.02;
const LONGEST_SECONDS: f64 = 3.0;
/// Shorter samples are repeated for so long.
const SHORTEST_MEASUREMENT: Duration = Duration::from_millis(200);
/// The sizes that are tried are N times the powers of this root of ½.
const SIZES_PER_HALVING: f64 = 4.0;
/// The share of the free memory that a measurement may take from the other users of a login node.
const MEMORY_SHARE: f64 = 0.25;
/// A sample that fails may end early, so up to this many are tried.
const TRIES: u64 = 3;

/// The disk is written in blocks that no cache holds, up to so many bytes or for so long.
const BLOCK: usize = 1 << 26;
const LARGEST_WRITE: f64 = 2e9;
const LONGEST_WRITE: Duration = Duration::from_secs(1);

/// One sample's timings at a small size.
pub struct Pilot {
    pub n: usize,
    /// The cores on which it ran.
    pub cores: usize,
    memory_per_rank: f64,
    cost: Cost,
    trial: Trial,
}

/// What some samples have shown.
#[derive(Default, Serialize, Deserialize)]
struct Trial {
    /// Their mean.
    timings: Vec<Timing>,
    /// The most that one of them stores beside its streamed arrays.
    record_bytes: f64,
}

/// Keeps nothing, since the disk is measured apart.
struct Nowhere;

impl Sink for Nowhere {
    fn write(&self, _: &str, _: usize, _: usize, _: &[f64]) {}
}

impl Pilot {
    /// Times the stand-in of a job of size `n` on all ranks of this launch. Collective.
    pub fn run(session: &Session, spec: &dyn Spec, n: usize) -> Collective<Self> {
        let (world, machine) = (session.world, &session.machine);
        let mut config = world.agree(spec.stand_in())?;
        config.retain(|key, _| ![FIRST_SAMPLE, SKIP_SAMPLES].contains(&key));
        let at = |n: usize| {
            let mut config = config.clone();
            config.insert("n".into(), (n as i64).into());
            Workload::of(&*spec.kind().spec(&config)?)
        };
        let smaller = (0..).map(|k| (n as f64 * (-f64::from(k) / SIZES_PER_HALVING).exp2()).round() as usize);
        let mut sizes: Vec<usize> = smaller.take_while(|&n| n > 0).collect();
        sizes.dedup();
        let room = MEMORY_SHARE * (machine.node_memory / machine.ranks_per_node() as f64).min(machine.rank_memory);
        // A size that the job does not take, such as one that is no power of two, is passed over.
        let possible = || {
            let works = sizes.iter().filter_map(|&n| at(n).ok());
            works.filter(|work| work.job.cost(work.job.usable_ranks(world.size())).memory <= room)
        };
        let first = possible().find(|work| work.serial_seconds() <= FIRST_SECONDS).or_else(|| possible().next_back());
        let first = first.ok_or_else(|| Error::system("no smaller size of this job runs on this machine"));
        let mut pilot = Self::of(session, world.agree(first)?)?;
        loop {
            let mut larger = possible().take_while(|work| work.job.size() > pilot.n);
            let Some(next) = larger.find(|work| pilot.scaled_up(work, pilot.cores).whole <= LONGEST_SECONDS) else {
                return Ok(pilot);
            };
            pilot = Self::of(session, next)?;
        }
    }

    /// Collective.
    fn of(session: &Session, work: Workload) -> Collective<Self> {
        let (world, n, cost) = (session.world, work.job.size(), work.job.cost(1));
        let ranks = work.job.usable_ranks(world.size());
        let memory_per_rank = work.job.cost(ranks).memory;
        let group = world.split(usize::from(world.rank() >= ranks));
        let trial =
            if world.rank() < ranks { try_samples(work, memory_per_rank, &group) } else { Ok(Trial::default()) };
        let trial = world.agree(trial.map_err(|error| error.into_inner()))?;
        Ok(Self { n, cores: ranks * session.machine.threads, memory_per_rank, cost, trial: world.share(0, || trial) })
    }

    /// What one sample of `work` would take on so many cores.
    pub fn scaled_up(&self, work: &Workload, cores: usize) -> SampleTime {
        let (large_cost, mut time) = (work.job.cost(1), SampleTime::default());
        for timing in &self.trial.timings {
            let phase_of = |cost: &Cost| {
                let listed = cost.phases.iter().find(|phase| phase.name == timing.phase && phase.flops > 0.0);
                listed.copied().unwrap_or(Phase::new("", cost.memory))
            };
            let (small, large) = (phase_of(&self.cost), phase_of(&large_cost));
            let seconds = timing.seconds * large.flops_per_core(cores) / small.flops_per_core(self.cores);
            time.whole += seconds;
            time.unbroken += seconds / large.steps as f64;
        }
        time
    }

    /// What one sample of `work` stores beside its streamed arrays. It does not depend on N.
    pub fn record_bytes(&self, work: &Workload) -> f64 {
        self.trial.record_bytes - self.cost.step_statistics + work.job.cost(1).step_statistics
    }
}

#[derive(Clone, Copy, Default)]
pub struct SampleTime {
    pub whole: f64,
    /// One step of each phase, which bounds the time from one chance for a checkpoint to the next.
    pub unbroken: f64,
}

/// So many bytes, whose pages the system has had to supply.
fn touched(bytes: f64) -> Vec<u8> {
    std::hint::black_box(vec![1; bytes as usize])
}

/// Collective.
fn try_samples(work: Workload, memory_per_rank: f64, group: &Comm) -> Collective<Trial> {
    let Prepared { sampler, .. } = work.job.prepare(group)?;
    // Pages cost more at their first use, and that excess grows with the memory and not with a phase's work.
    let [first_use, later_use] = [(); 2].map(|()| {
        let start = Instant::now();
        drop(touched(memory_per_rank));
        group.max(start.elapsed().as_secs_f64())
    });
    let new_pages = Timing::from_values("new pages", [(first_use - later_use).max(0.0), 0.0, 0.0, 0.0]);
    let (stopwatch, start) = (&Stopwatch::new(group, &Nowhere), Instant::now());
    let (mut samples, mut most_values) = (0, 0);
    loop {
        let key = Key { seed: 0, sample: samples };
        let context = Context { comm: group, key, sink: &Nowhere, checkpoint: Checkpoint::NONE, stopwatch };
        // What lies between the job's phases, such as freeing its memory, counts too.
        let Sample { record, failure } = stopwatch.phase("rest", 0.0, || sampler.sample(&context))?;
        most_values = most_values.max(record.iter().map(|(_, array)| array.values.len()).sum());
        samples += 1;
        let tries_again = failure.is_some() && samples < TRIES && start.elapsed().as_secs_f64() < LONGEST_SECONDS;
        if group.any(start.elapsed() >= SHORTEST_MEASUREMENT && !tries_again) {
            let mean = |timing: Timing| Timing { seconds: timing.seconds / samples as f64, ..timing };
            let timings: Vec<_> = stopwatch.timings().into_iter().map(mean).chain([new_pages]).collect();
            let timing_bytes: usize = timings.iter().map(|timing| size_of_val(&timing.values())).sum();
            return Ok(Trial { timings, record_bytes: (most_values * size_of::<f64>() + timing_bytes) as f64 });
        }
    }
}

/// The bytes a second that are stored, with their checksum, under the new file `path`, which it removes again.
/// It writes about `most_bytes` at most.
pub fn disk_rate(path: &Path, most_bytes: f64, pilot: Option<&Pilot>) -> Result<f64> {
    // A run writes while it holds its arrays. Without these the file cache would take the pages that the pilot
    // has just freed, which a virtual machine supplies several times faster than new ones.
    let _arrays = touched(pilot.map_or(0.0, |pilot| pilot.memory_per_rank));
    // A file system may compress zeros away.
    let mut block = vec![0.0; BLOCK.min(most_bytes as usize) / size_of::<f64>()];
    Key { seed: 0, sample: 0 }.stream("disk").normals(0, &mut block);
    let mut file = File::create_new(path).map_err(Error::system)?;
    // The open file outlives its name, so nothing stays if this process is killed.
    fs::remove_file(path).map_err(Error::system)?;
    let (start, mut written) = (Instant::now(), 0.0);
    while written < most_bytes.min(LARGEST_WRITE) && start.elapsed() < LONGEST_WRITE {
        std::hint::black_box(checksum::of_arrays([&*block]));
        file.write_all(bytemuck::cast_slice(&block)).map_err(Error::system)?;
        written += size_of_val(&*block) as f64;
    }
    file.sync_data().map_err(Error::system)?;
    Ok(written / start.elapsed().as_secs_f64())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::job::JOBS;
    use crate::runner::JobKind;

    #[test]
    fn chains_share_few_cores_and_cannot_be_stopped() {
        let config =
            "command = 'tap'\nensemble = 'sk'\nn = 4096\nbeta = 0.5\ntheta = 1\ntruth = 'mcmc'".parse().unwrap();
        let work = Workload::of(&*JobKind::of(&config, JOBS).unwrap().spec(&config).unwrap()).unwrap();
        let timing = |phase| Timing::from_values(phase, [64.0, 0.0, 0.0, 0.0]);
        let pilot = |phase| Pilot {
            n: 4096,
            cores: 1,
            memory_per_rank: 0.0,
            cost: work.job.cost(1),
            trial: Trial { timings: vec![timing(phase)], record_bytes: 0.0 },
        };
        let [truth, resolvent] = ["truth", "resolvent"].map(|phase| pilot(phase).scaled_up(&work, 64));
        assert_eq!((truth.whole, truth.unbroken), (8.0, 8.0));
        // Amdahl's law, with a serial part of about 1%.
        assert!((1.2..2.0).contains(&resolvent.whole) && resolvent.unbroken == resolvent.whole / 16.0);
    }
}
