//! The checksums in a result file, and its samples read back.
//!
//! `/samples/checksum` holds the CRC-32 of each sample's rows, laid end to end, in the datasets that
//! the root attribute `sample_datasets` lists: first the small ones, then the streamed ones. The
//! attribute `checksum` is that of the datasets without a sample axis, which `summary_datasets` lists.

use super::arrays::{Arrays, Location};
use super::journal::{Entry, Timing};
use super::{checksum, ranges};
use crate::error::{Error, Result};
use crate::io::result_file::{INTERRUPTED, ResultFile};
use crate::io::row_reader::RowReader;
use crate::io::writer::Writer;
use crate::record::{Array, Record};
use crate::study::config;
use crate::study::job::Sample;
use std::ops::Range;
use std::path::Path;

pub const CHECKSUMS: &str = "samples/checksum";
pub const FAILED_SAMPLES: &str = "samples/failed";
pub const FAILURES: &str = "samples/failure";
const SAMPLE_DATASETS: &str = "sample_datasets";
const SUMMARY_DATASETS: &str = "summary_datasets";
const SUMMARY_CHECKSUM: &str = "checksum";

/// The checksum of a sample that has not run.
pub const NOT_RUN: i64 = -1;

/// The groups that hold a phase's four measurements. They differ from run to run, and have no checksum.
pub const TIMINGS: [(&str, &str); 4] = [
    ("timing", "seconds in this phase, on the slowest rank"),
    ("communication", "seconds of this phase spent inside MPI, averaged over the ranks"),
    ("traffic", "bytes received in this phase, by the rank that received most"),
    ("flops", "floating-point operations of this phase, summed over the ranks"),
];

/// Turns the checksum of a sample's streamed arrays into that of the whole sample, and back.
pub fn with_small_arrays<'a>(checksum: u32, small: impl IntoIterator<Item = &'a [f64]>, arrays: &Arrays) -> u32 {
    checksum ^ checksum::shift(checksum::of_arrays(small), arrays.bytes())
}

/// Writes the root attributes that go with the checksums.
pub fn write_attributes(writer: &Writer, sample_datasets: &[&str], summary: &Record) -> Result<()> {
    writer.set_text(SAMPLE_DATASETS, &sample_datasets.join(" "))?;
    writer.set_text(SUMMARY_DATASETS, &summary.iter().map(|(path, _)| path).collect::<Vec<_>>().join(" "))?;
    writer.set_count(SUMMARY_CHECKSUM, checksum::of_arrays(summary.iter().map(|(_, array)| &array.values[..])) as usize)
}

/// The first release wrote none, and neither do sweeps' summaries and scaling studies have them.
pub fn has_checksums(file: &ResultFile) -> bool {
    file.attribute(SUMMARY_CHECKSUM).is_some()
}

/// The number of samples that the run has, finished or not.
pub fn samples(file: &ResultFile) -> Result<usize> {
    let settings = config::settings(&config::parse(&file.attribute("config").unwrap_or_default())?)?;
    Ok(if settings.sampling().theory_only { 0 } else { settings.sampling().samples })
}

fn listed(file: &ResultFile, attribute: &str) -> Vec<String> {
    file.attribute(attribute).unwrap_or_default().split_whitespace().map(String::from).collect()
}

/// Whether the predictions and the averages are as they were written.
pub fn summary_is_intact(file: &ResultFile) -> bool {
    let arrays: Result<Vec<_>> = listed(file, SUMMARY_DATASETS).iter().map(|path| file.values(path)).collect();
    let checksum = arrays.map(|arrays| checksum::of_arrays(arrays.iter().map(Vec::as_slice)).to_string());
    checksum.ok() == file.attribute(SUMMARY_CHECKSUM)
}

/// The samples of a file by what their checksums say.
#[derive(Default)]
pub struct Verified {
    pub intact: Vec<Range<usize>>,
    pub damaged: Vec<Range<usize>>,
}

/// Checks these samples. With `read_all` false it believes that those which have run are intact.
pub fn verify(file: &ResultFile, samples: Range<usize>, read_all: bool) -> Verified {
    let readers = listed(file, SAMPLE_DATASETS).into_iter().filter(|_| read_all).map(|path| file.rows(&path));
    let (Ok(mut stored), Ok(mut readers)) = (file.rows(CHECKSUMS), readers.collect::<Result<Vec<_>>>()) else {
        // An interrupted file without a finished sample has no dataset of checksums.
        let is_empty = samples.is_empty() || file.attribute("samples_finished").as_deref() == Some("0");
        return Verified { intact: Vec::new(), damaged: if is_empty { Vec::new() } else { vec![samples] } };
    };
    let is_finished = file.attribute("status").as_deref() != Some(INTERRUPTED);
    let mut verified = Verified::default();
    for index in samples {
        let stored = stored.scalar(index).ok();
        if stored == Some(NOT_RUN as f64) && !is_finished {
            continue;
        }
        let is_intact =
            !read_all || checksum_of_rows(&mut readers, index).is_ok_and(|found| stored == Some(found.into()));
        ranges::extend(if is_intact { &mut verified.intact } else { &mut verified.damaged }, index..index + 1);
    }
    verified
}

fn checksum_of_rows(readers: &mut [RowReader], sample: usize) -> Result<u32> {
    let mut hasher = crc32fast::Hasher::new();
    for reader in readers {
        reader.scan(sample, &mut |values| {
            hasher.update(bytemuck::cast_slice(values));
            Ok(())
        })?;
    }
    Ok(hasher.finalize())
}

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
        let mut small = listed(&file, SAMPLE_DATASETS);
        small.retain(|path| arrays.list().iter().all(|array| array.path != *path));
        let column = |path: String| Ok(Column { form: file.row_form(&path)?, rows: file.rows(&path)?, path });
        let columns = small.into_iter().map(column).collect::<Result<_>>()?;
        let phase = |name: &str| -> Result<_> {
            let readers = TIMINGS.iter().map(|(group, _)| file.rows(&format!("{group}/{name}")));
            Ok((name.to_owned(), readers.collect::<Result<_>>()?))
        };
        let phases = file.names_in(TIMINGS[0].0)?.iter().map(|name| phase(name)).collect::<Result<_>>()?;
        Ok(Self { checksums: file.rows(CHECKSUMS)?, arrays: arrays.clone(), columns, phases, file })
    }

    pub fn entry(&mut self, index: usize) -> Result<Entry> {
        let rows = self.columns.iter_mut().map(|column| column.rows.row(index)).collect::<Result<Vec<_>>>()?;
        let checksum =
            with_small_arrays(self.checksums.scalar(index)? as u32, rows.iter().map(Vec::as_slice), &self.arrays);
        let mut sample = Sample::default();
        for (Column { path, form, .. }, values) in self.columns.iter().zip(rows) {
            if values.len() != form.axes.iter().map(|axis| axis.len).product::<usize>() {
                return Err(Error::system(format!("/{path} does not fit its dimension scales")));
            } else if path != FAILED_SAMPLES {
                sample.record.put(path, &form.description, &form.axes, values);
            } else if values == [1.0] {
                sample.failure = Some(self.file.text_at(FAILURES, index)?);
            }
        }
        let timing = |(phase, readers): &mut (String, Vec<RowReader>)| -> Result<Timing> {
            let values = readers.iter_mut().map(|reader| reader.scalar(index)).collect::<Result<Vec<_>>>()?;
            Ok((phase.clone(), values.try_into().expect("a reader for each group")))
        };
        let timings = self.phases.iter_mut().map(timing).collect::<Result<_>>()?;
        Ok(Entry { index, sample, timings, location: Location::Published, checksum })
    }
}
