//! Reads the samples of a result file back, so that a run can go on from it.

use super::arrays::{Arrays, Location};
use super::journal::Entry;
use super::published::{sample_datasets, with_small_arrays};
use super::quantities::{CHECKSUM, FAILED_SAMPLES, FAILURE, TIMING, TIMINGS, Timing};
use super::result_file::ResultFile;
use super::row_reader::RowReader;
use super::sample::Sample;
use crate::error::{Error, Result};
use crate::quantity::Array;
use std::path::Path;

/// A dataset with a small array for each sample.
struct Column {
    path: String,
    /// The description and the axes of one sample's array.
    form: Array,
    rows: RowReader,
}

/// Reads the samples of a result file as the entries from which it was written.
pub struct PublishedSamples {
    file: ResultFile,
    arrays: Arrays,
    columns: Vec<Column>,
    checksums: RowReader,
    /// Each phase's name, with its datasets in the groups of [`TIMINGS`].
    phases: Vec<(String, Vec<RowReader>)>,
}

impl PublishedSamples {
    pub fn open(path: &Path, arrays: &Arrays) -> Result<Self> {
        let file = ResultFile::open(path)?;
        let mut small = sample_datasets(&file);
        small.retain(|path| arrays.list().iter().all(|array| array.path != *path));
        let column = |path: String| Ok(Column { form: file.row_form(&path)?, rows: file.rows(&path)?, path });
        let columns = small.into_iter().map(column).collect::<Result<_>>()?;
        let phase = |name: &str| -> Result<_> {
            let readers = TIMINGS.iter().map(|group| file.rows(&group.with_suffix(name).path));
            Ok((name.to_owned(), readers.collect::<Result<_>>()?))
        };
        // Timings that cannot be read are not worth the loss of a sample.
        let phases = file.names_in(&TIMING.path).iter().flatten().filter_map(|name| phase(name).ok()).collect();
        Ok(Self { checksums: file.rows(&CHECKSUM.path)?, arrays: arrays.clone(), columns, phases, file })
    }

    pub fn entry(&mut self, index: usize) -> Result<Entry> {
        let rows = self.columns.iter_mut().map(|column| column.rows.row(index)).collect::<Result<Vec<_>>>()?;
        let checksum =
            with_small_arrays(self.checksums.scalar(index)? as u32, rows.iter().map(Vec::as_slice), &self.arrays);
        let mut sample = Sample::default();
        for (Column { path, form, .. }, values) in self.columns.iter().zip(rows) {
            if values.len() != form.axes.iter().map(|axis| axis.len).product::<usize>() {
                return Err(Error::system(format!("/{path} does not fit its dimension scales")));
            } else if *path != FAILED_SAMPLES.path {
                sample.record.insert(path, Array { values, ..form.clone() });
            } else if values == [1.0] {
                sample.failure = Some(self.file.text_at(&FAILURE.path, index).unwrap_or("the cause is lost".into()));
            }
        }
        let timing = |(phase, readers): &mut (String, Vec<RowReader>)| -> Timing {
            Timing::from_values(phase, std::array::from_fn(|group| readers[group].scalar(index).unwrap_or(f64::NAN)))
        };
        let timings = self.phases.iter_mut().map(timing).collect();
        Ok(Entry { index, sample, timings, location: Location::Published, checksum })
    }
}
