//! Reads the samples of a result file back, so that a run can go on from it or merge it.

use super::array_reader::ArrayReader;
use super::arrays::Location;
use super::first_release;
use super::journal::FinishedSample;
use super::published::{SAMPLE_DATASETS, has_checksums, listed, with_small_arrays};
use super::quantities::{CHECKSUM, FAILED_SAMPLES, FAILURE, TIMING, TIMINGS, Timing};
use super::requested_run::RequestedRun;
use super::result_file::ResultFile;
use super::row_reader::RowReader;
use super::sample::Sample;
use crate::error::{Error, Result};
use crate::quantity::Array;
use std::collections::BTreeMap;
use std::path::Path;

/// A dataset with a small array for each sample.
struct SmallDataset {
    path: String,
    /// The description and the axes of one sample's array.
    form: Array,
    rows: RowReader,
}

pub struct ResultSamples<'a> {
    pub file: ResultFile,
    arrays: ArrayReader<'a>,
    datasets: Vec<SmallDataset>,
    /// The first release wrote none.
    checksums: Option<RowReader>,
    /// Each phase's datasets in the groups of [`TIMINGS`].
    phases: BTreeMap<String, Vec<RowReader>>,
}

impl<'a> ResultSamples<'a> {
    pub fn open(run: &'a RequestedRun, path: &Path) -> Result<Self> {
        let file = ResultFile::open(path)?;
        let checksums = has_checksums(&file).then(|| file.rows(&CHECKSUM.path)).transpose()?;
        let mut small = if checksums.is_some() { listed(&file, SAMPLE_DATASETS) } else { file.per_sample()? };
        small.retain(|path| TIMINGS.iter().all(|group| !path.starts_with(&*group.path)));
        small.retain(|path| run.arrays.list.iter().all(|array| array.path != *path));
        let dataset = |path: String| Ok(SmallDataset { form: file.form(&path, 1)?, rows: file.rows(&path)?, path });
        let datasets = small.into_iter().map(dataset).collect::<Result<_>>()?;
        let phase = |name: &str| -> Result<_> {
            let readers = TIMINGS.iter().map(|group| file.rows(&group.with_suffix(name).path));
            Ok((name.to_owned(), readers.collect::<Result<_>>()?))
        };
        // Timings that cannot be read are not worth the loss of a sample.
        let phases = file.names_in(&TIMING.path).iter().flatten().filter_map(|name| phase(name).ok()).collect();
        Ok(Self { checksums, arrays: ArrayReader::new(run), datasets, phases, file })
    }

    /// The sample in this `row` of the file. A merged run gives it another row.
    pub fn read(&mut self, row: usize, row_in_run: usize) -> Result<FinishedSample> {
        let rows = self.datasets.iter_mut().map(|dataset| dataset.rows.row(row)).collect::<Result<Vec<_>>>()?;
        let location = Location::InResult { file: self.file.path.clone(), row };
        let checksum = match &mut self.checksums {
            Some(checksums) => with_small_arrays(
                checksums.scalar(row)? as u32,
                rows.iter().map(Vec::as_slice),
                &self.arrays.run.arrays,
            ),
            None => first_release::examine(&mut self.arrays, row_in_run, &location).checksum,
        };
        let mut sample = Sample::default();
        for (SmallDataset { path, form, .. }, values) in self.datasets.iter().zip(rows) {
            if values.len() != form.axes.iter().map(|axis| axis.len).product::<usize>() {
                return Err(Error::system(format!("/{path} does not fit its dimension scales")));
            } else if *path != FAILED_SAMPLES.path {
                sample.record.insert(path, Array { values, ..form.clone() });
            } else if values == [1.0] {
                sample.failure = Some(self.file.text_at(&FAILURE.path, row).unwrap_or("the cause is lost".into()));
            }
        }
        let timing = |(phase, readers): (&String, &mut Vec<RowReader>)| {
            Timing::from_values(phase, std::array::from_fn(|group| readers[group].scalar(row).unwrap_or(f64::NAN)))
        };
        let timings = self.phases.iter_mut().map(timing).collect();
        Ok(FinishedSample { row: row_in_run, sample, timings, location, checksum })
    }
}
