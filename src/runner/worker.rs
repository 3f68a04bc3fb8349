//! One group's work on one point.

use super::context::Context;
use super::job::{Prepared, Sampler};
use super::launch::{Launch, Point};
use super::plan::Workload;
use crate::error::{Collective, Result};
use crate::parallel::Comm;
use crate::quantity::Record;
use crate::random::Key;
use crate::store::array_writer::{ArrayWriter, Target};
use crate::store::arrays::Arrays;
use crate::store::data_file;
use crate::store::journal::{Header, Journal};
use crate::store::recorder::Recorder;
use crate::store::survey::EarlierWork;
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

impl<'a> Worker<'a> {
    /// Prepares the job and the point's files, and returns what its result needs beside the samples.
    /// The streamed arrays
    /// are written `in_place`, or else to spool files. Collective.
    pub fn enter(
        launch: &Launch,
        group: &'a Comm,
        point: Point,
        earlier: &EarlierWork,
        in_place: bool,
    ) -> Collective<(Self, Unpublished)> {
        let work = group.agree(Workload::of(&*point.spec))?;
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
        let key = Key { seed: self.point.spec.sampling().seed, sample: index as u64 };
        let context = Context::new(self.group, key, sink);
        let sample = self.sampler.sample(&context)?;
        let timings = context.into_timings();
        self.recorder.finish(index, sample, timings)
    }

    /// Makes the samples so far count. Collective.
    pub fn commit(&mut self) -> Collective<()> {
        self.recorder.commit()
    }
}
