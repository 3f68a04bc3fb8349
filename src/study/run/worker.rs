//! One group's work on one point.

use super::Point;
use super::plan::Work;
use crate::error::{Collective, Result, require};
use crate::parallel::Comm;
use crate::random::Key;
use crate::record::Record;
use crate::study::context::{Context, Phase, Sink};
use crate::study::job::Streamed;
use crate::study::session::Session;
use crate::study::store::bulk::Bulk;
use crate::study::store::files::fetch_add;
use crate::study::store::identity::Identity;
use crate::study::store::journal::{Entry, Journal, Timing};
use crate::study::store::publish::Publication;
use crate::study::store::workspace::Manifest;

/// No file system takes more, and offsets stay exact below it.
const LARGEST_FILE: f64 = (1u64 << 53) as f64;

pub struct Worker<'a> {
    session: &'a Session<'a>,
    group: &'a Comm,
    point: Point,
    work: Work,
    theory: Record,
    streamed: Vec<Streamed>,
    manifest: Manifest,
    bulk: Bulk,
    /// On the group's root.
    journal: Option<Journal>,
}

/// Adds up the phases of one name, and the time in the sink as `output`.
fn timings(phases: Vec<Phase>, output_seconds: f64) -> Vec<Timing> {
    let mut timings = vec![("output".to_owned(), [output_seconds, 0.0, 0.0, 0.0])];
    for phase in phases {
        let values = [phase.seconds, phase.communication_seconds, phase.bytes_received, phase.flops];
        match timings.iter_mut().find(|(name, _)| name == phase.name) {
            Some((_, sums)) => sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value),
            None => timings.push((phase.name.into(), values)),
        }
    }
    timings
}

/// Joins the ranks' timings: the time in MPI is their mean, and all else their maximum. Collective.
fn join(group: &Comm, timings: &mut [Timing]) {
    let mut largest: Vec<_> = timings.iter().flat_map(|(_, values)| *values).collect();
    let mut in_mpi: Vec<_> = timings.iter().map(|(_, values)| values[1] / group.size() as f64).collect();
    group.max_each(&mut largest);
    group.sum_each(&mut in_mpi);
    for (((_, values), largest), in_mpi) in timings.iter_mut().zip(largest.chunks(4)).zip(in_mpi) {
        *values = [largest[0], in_mpi, largest[2], largest[3]];
    }
}

impl<'a> Worker<'a> {
    /// Prepares the job and opens the point's files. Collective.
    pub fn enter(session: &'a Session<'a>, group: &'a Comm, point: Result<Point>) -> Collective<Self> {
        let point = group.agree(point)?;
        let mut work = group.agree(Work::of(&*point.settings))?;
        let theory = work.job.prepare(group)?;
        let streamed = if point.keeps_streamed && work.samples > 0 { work.job.streamed() } else { Vec::new() };
        let workspace = &point.workspace;
        let begin = || {
            let fits = streamed.is_empty() || work.streamed_bytes() < LARGEST_FILE;
            require!(fits, "the file would take {}; save less", super::plan::bytes(work.streamed_bytes()));
            workspace.begin(Identity::of(&*point.settings)?, work.samples, &streamed)
        };
        let manifest = group.agree(group.share(0, begin))?;
        let bulk = group.agree(Bulk::open(&workspace.data(), &streamed, &manifest.offsets))?;
        let writer = format!("{}-{}", session.id, session.world.rank());
        let journal = group.agree(group.is_root().then(|| Journal::create(&workspace.journal(&writer))).transpose())?;
        Ok(Self { session, group, point, work, theory, streamed, manifest, bulk, journal })
    }

    /// Runs one sample and stores it: the streamed arrays first, then the entry that vouches for them. Collective.
    pub fn sample(&mut self, index: usize) -> Collective<()> {
        self.bulk.sample = index;
        self.group.agree(if self.group.is_root() { self.bulk.allocate() } else { Ok(()) })?;
        let before = self.bulk.seconds();
        let key = Key { seed: self.point.settings.sampling().seed, sample: index as u64 };
        let context = Context::new(self.group, key, &self.bulk);
        let sample = self.work.job.sample(&context)?;
        let mut timings = timings(context.into_phases(), self.bulk.seconds() - before);
        join(self.group, &mut timings);
        let mut written = self.group.agree(self.bulk.finish())?;
        if self.group.size() > 1 && !self.streamed.is_empty() {
            written = self.group.collect(&written).concat();
        }
        let store = |journal: &mut Journal| {
            self.bulk.fill_around(&written)?;
            journal.append(Entry { index, sample, timings })
        };
        self.group.agree(self.journal.as_mut().map_or(Ok(()), store))
    }

    /// Counts a finished task. The group that counts the last of `tasks` writes the result. Collective.
    pub fn complete_task(&self, tasks: usize) -> Collective<()> {
        self.publish_at("tasks", tasks - 1, Publication::finish)
    }

    /// Writes an interrupted result, once all groups have stopped. Collective.
    pub fn interrupt(&self) -> Collective<()> {
        self.publish_at("stops", 0, Publication::interrupt)
    }

    /// Publishes if so many groups came to this counter before, and the point is not yet finished.
    fn publish_at<'b>(
        &'b self,
        counter: &str,
        earlier: usize,
        publish: fn(&Publication<'b>) -> Result<()>,
    ) -> Collective<()> {
        let workspace = &self.point.workspace;
        let publication = Publication {
            session: self.session,
            workspace,
            manifest: &self.manifest,
            command: self.point.settings.command(),
            job: &*self.work.job,
            theory: &self.theory,
            streamed: &self.streamed,
            samples: self.work.samples,
            group_size: self.group.size(),
        };
        let counter = workspace.folder.join(format!("{counter}-{}", self.session.id));
        let attempt = || if fetch_add(&counter, 1)? == earlier { publish(&publication) } else { Ok(()) };
        self.group.agree(if self.group.is_root() && workspace.data().exists() { attempt() } else { Ok(()) })
    }
}
