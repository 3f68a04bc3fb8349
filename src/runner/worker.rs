//! One group's work on one point.

use super::job::{Prepared, Sampler};
use super::plan::Work;
use super::{Launch, Point};
use crate::error::{Collective, Result};
use crate::parallel::Comm;
use crate::random::Key;
use crate::record::Record;
use crate::runner::context::{Context, Phase};
use crate::store::array_writer::{ArrayWriter, Target};
use crate::store::arrays::Arrays;
use crate::store::data_file;
use crate::store::journal::{Header, Journal, Timing};
use crate::store::recorder::Recorder;
use crate::store::survey::Earlier;
use crate::store::workspace::LaunchFiles;

/// What a result file takes from a prepared job.
pub struct Unpublished {
    pub theory: Record,
    pub arrays: Arrays,
    pub samples: usize,
}

pub struct Worker<'a> {
    group: &'a Comm,
    point: Point,
    sampler: Box<dyn Sampler>,
    recorder: Recorder<'a>,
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
    /// Prepares the job and the point's files, and returns what its result needs beside the samples.
    /// The streamed arrays
    /// are written `in_place`, or else to spool files. Collective.
    pub fn enter(
        launch: &Launch,
        group: &'a Comm,
        point: Point,
        earlier: &Earlier,
        in_place: bool,
    ) -> Collective<(Self, Unpublished)> {
        let work = group.agree(Work::of(&*point.spec))?;
        let arrays = group.agree(point.arrays(&work))?;
        let Prepared { theory, sampler } = work.job.prepare(group)?;
        group.agree(launch.inputs.check_unchanged(&point.spec.inputs()))?;
        let (session, workspace) = (launch.session, &point.workspace);
        let (files, rank) = (LaunchFiles::of(&session.id), session.world.rank());
        let target = if in_place {
            let begin = || -> Result<Vec<usize>> {
                workspace.begin_with_data(&files, rank, work.samples, &arrays)?;
                data_file::offsets(&workspace.folder.join(files.data()), &arrays)
            };
            Target::InPlace { offsets: group.on_root(begin)?, file: files.data() }
        } else {
            group.on_root(|| workspace.begin(&files))?;
            group.agree(workspace.wait_for(&files))?;
            Target::Spool { file: files.spool(rank) }
        };
        let identity = group.agree(point.request(&launch.inputs))?.identity();
        let header = Header { identity, replaces: earlier.result.filter(|_| earlier.is_forced) };
        let journal = Journal { path: workspace.folder.join(files.journal(rank)), header };
        let writer = ArrayWriter::new(&workspace.folder, arrays.clone().into(), target);
        let recorder = Recorder::new(group, writer, journal, session.start);
        Ok((Self { group, recorder, point, sampler }, Unpublished { theory, arrays, samples: work.samples }))
    }

    /// Runs one sample and stores it. Collective.
    pub fn sample(&mut self, index: usize) -> Collective<()> {
        let sink = self.recorder.begin(index)?;
        let before = sink.seconds();
        let key = Key { seed: self.point.spec.sampling().seed, sample: index as u64 };
        let context = Context::new(self.group, key, sink);
        let sample = self.sampler.sample(&context)?;
        let mut timings = timings(context.into_phases(), sink.seconds() - before);
        join(self.group, &mut timings);
        self.recorder.finish(index, sample, timings)
    }

    /// Makes the samples so far count. Collective.
    pub fn commit(&mut self) -> Collective<()> {
        self.recorder.commit()
    }
}
