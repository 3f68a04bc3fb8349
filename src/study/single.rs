//! Runs one job's samples into a file.

use super::context::{Context, Sink};
use super::job::Streamed;
use super::registry::AnySettings;
use crate::error::{Collective, Error, Result};
use crate::io::writer::Writer;
use crate::parallel::Comm;
use crate::random::Key;
use crate::record::{Axis, Record};
use std::collections::BTreeMap;
use std::os::unix::fs::FileExt;
use std::path::Path;

struct Pieces<'a>(Option<&'a std::fs::File>, &'a [Streamed], &'a [u64], usize);

impl Sink for Pieces<'_> {
    fn write(&self, path: &str, row: usize, column: usize, values: &[f64]) {
        let Some(file) = self.0 else { return };
        let index = self.1.iter().position(|array| array.path == path).expect("a declared array");
        let axes = &self.1[index].axes;
        let first =
            self.3 * axes.iter().map(|axis| axis.len).product::<usize>() + row * axes[axes.len() - 1].len + column;
        file.write_all_at(bytemuck::cast_slice(values), self.2[index] + 8 * first as u64).expect("room on the disk");
    }
}

/// Returns the arrays without a sample axis, and the failures. Collective.
pub fn run(world: &Comm, settings: &dyn AnySettings, output: Option<&Path>) -> Collective<(Record, Vec<String>)> {
    let mut job = world.agree(settings.job())?;
    let active = world.rank() < job.usable_ranks(world.size());
    let comm = world.split(usize::from(!active));
    let result = (|| {
        if !active {
            return Ok(Default::default());
        }
        let sampling = settings.sampling();
        let count = if sampling.theory_only { 0 } else { sampling.samples };
        let mut summary = job.prepare(&comm)?;
        let streamed = if count == 0 { Vec::new() } else { job.streamed() };
        let axes = |rest: &[Axis]| [&[Axis::counting("sample", count)], rest].concat();
        let reserve = |path| -> Result<Vec<u64>> {
            let writer = Writer::create(path)?;
            let offsets = streamed.iter().map(|array| writer.reserve(&array.path, &axes(&array.axes))).collect();
            writer.close().and(offsets)
        };
        let offsets = comm.agree(comm.share(0, || output.map_or(Ok(Vec::new()), reserve)))?;
        let file = output.map(|path| std::fs::File::options().write(true).open(path).map_err(Error::system));
        let file = comm.agree(file.transpose())?;
        let mut samples = Vec::new();
        for index in 0..count {
            let sink = Pieces(file.as_ref(), &streamed, &offsets, index);
            for array in streamed.iter().filter(|_| comm.is_root() && file.is_some()) {
                sink.write(&array.path, 0, 0, &vec![f64::NAN; array.axes.iter().map(|axis| axis.len).product()]);
            }
            comm.barrier();
            let context = Context::new(&comm, Key { seed: sampling.seed, sample: index as u64 }, &sink);
            let mut sample = job.sample(&context)?;
            for phase in context.into_phases() {
                let path = format!("timing/{}", phase.name);
                let seconds = comm.max(phase.seconds) + sample.record.values(&path).iter().sum::<f64>();
                sample.record.put_scalar(&path, "seconds on the slowest rank", seconds);
            }
            samples.push(sample);
        }
        comm.barrier();
        let failures: Vec<_> = samples.iter().filter_map(|sample| sample.failure.clone()).collect();
        if count > 0 {
            summary.merge(job.summarise(&mut samples.iter().cloned()));
        }
        let finish = |path| -> Result<()> {
            let mut writer = Writer::reopen(path)?;
            writer.set_count("format_version", 1)?;
            writer.set_text("command", settings.command())?;
            writer.set_text("status", if failures.is_empty() { "complete" } else { "failed" })?;
            writer.set_text("config", &settings.table()?.to_string())?;
            writer.put_record(&summary)?;
            for array in &streamed {
                writer.describe(&array.path, &array.description, &axes(&array.axes))?;
            }
            let mut datasets = BTreeMap::new();
            for (index, sample) in samples.iter().enumerate() {
                for (path, array) in sample.record.iter() {
                    if !datasets.contains_key(path) {
                        datasets.insert(path, writer.numbers(path, &array.description, &axes(&array.axes))?);
                    }
                    datasets[path].write_numbers(index, &array.values)?;
                }
            }
            drop(datasets);
            writer.close()
        };
        comm.agree(output.filter(|_| comm.is_root()).map_or(Ok(()), finish))?;
        Ok((summary, failures))
    })();
    world.agree(result.map_err(|error: crate::error::SharedError| error.into_inner()))
}
