//! The checksums in a result file.
//!
//! `/samples/checksum` holds the CRC-32 of each sample's rows, laid end to end, in the datasets that
//! the root attribute `sample_datasets` lists: first the small ones, then the streamed ones. The
//! attribute `checksum` is that of the datasets without a sample axis, which `summary_datasets` lists,
//! and `layout_checksum` is that of the settings and the dimension scales.

use super::arrays::Arrays;
use super::identity::Identity;
use super::quantities::CHECKSUM;
use super::result_file::ResultFile;
use super::row_reader::RowReader;
use super::status::Status;
use super::writer::Writer;
use super::{checksum, ranges};
use crate::error::{Error, Result};
use crate::quantity::{Axis, Record};
use std::ops::Range;

const SAMPLE_DATASETS: &str = "sample_datasets";
const SUMMARY_DATASETS: &str = "summary_datasets";
const SCALE_DATASETS: &str = "scale_datasets";
const SUMMARY_CHECKSUM: &str = "checksum";
const LAYOUT_CHECKSUM: &str = "layout_checksum";
const LAYOUT_TEXTS: [&str; 4] = ["config", "inputs", SAMPLE_DATASETS, SUMMARY_DATASETS];

/// The advice for a damaged result.
pub const MEND: &str = "the command that made it, with --resume, computes the damaged part again";

/// The checksum of a sample that has not run.
pub const NOT_RUN: i64 = -1;

/// Turns the checksum of a sample's streamed arrays into that of the whole sample, and back.
pub fn with_small_arrays<'a>(checksum: u32, small: impl IntoIterator<Item = &'a [f64]>, arrays: &Arrays) -> u32 {
    checksum ^ checksum::shift(checksum::of_arrays(small), arrays.bytes())
}

/// The checksum of the attributes in [`LAYOUT_TEXTS`] and of the dimension scales.
fn layout_checksum(texts: [&str; 4], scales: &[Axis]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    texts.iter().for_each(|text| hasher.update(text.as_bytes()));
    for Axis { name, len, coordinates } in scales {
        hasher.update(name.as_bytes());
        hasher.update(&(*len as u64).to_le_bytes());
        hasher.update(bytemuck::cast_slice(coordinates.as_deref().unwrap_or_default()));
    }
    hasher.finalize()
}

/// Writes the root attributes that go with the checksums, once all datasets are there.
pub fn write_attributes(writer: &Writer, identity: &Identity, per_sample: &[&str], summary: &Record) -> Result<()> {
    let (sample_datasets, scales) = (per_sample.join(" "), writer.scales());
    let summary_datasets = summary.iter().map(|(path, _)| path).collect::<Vec<_>>().join(" ");
    writer.set_text(SAMPLE_DATASETS, &sample_datasets)?;
    writer.set_text(SUMMARY_DATASETS, &summary_datasets)?;
    writer.set_text(SCALE_DATASETS, &scales.iter().map(|axis| axis.name.as_str()).collect::<Vec<_>>().join(" "))?;
    let layout = layout_checksum([&identity.config, &identity.inputs, &sample_datasets, &summary_datasets], &scales);
    writer.set_count(LAYOUT_CHECKSUM, layout as usize)?;
    writer.set_count(SUMMARY_CHECKSUM, checksum::of_arrays(summary.iter().map(|(_, array)| &array.values[..])) as usize)
}

/// The first release wrote none, and sweeps' summaries and scaling studies have none. Damage may
/// have removed any one sign of them.
pub fn has_checksums(file: &ResultFile) -> bool {
    [SUMMARY_CHECKSUM, LAYOUT_CHECKSUM].iter().any(|name| file.attribute(name).is_some())
        || file.rows(&CHECKSUM.path).is_ok()
}

fn listed(file: &ResultFile, attribute: &str) -> Vec<String> {
    file.attribute(attribute).unwrap_or_default().split_whitespace().map(String::from).collect()
}

/// The datasets that a sample's checksum covers, in order.
pub fn sample_datasets(file: &ResultFile) -> Vec<String> {
    listed(file, SAMPLE_DATASETS)
}

fn scales(file: &ResultFile) -> Result<Vec<Axis>> {
    listed(file, SCALE_DATASETS).iter().map(|name| file.scale(name)).collect()
}

fn has_its_layout_checksum(file: &ResultFile) -> bool {
    let texts = LAYOUT_TEXTS.map(|name| file.attribute(name).unwrap_or_default());
    let found = scales(file).map(|scales| layout_checksum(texts.each_ref().map(String::as_str), &scales));
    found.is_ok_and(|found| file.attribute(LAYOUT_CHECKSUM) == Some(found.to_string()))
}

/// Whether the settings, the scales and the samples' axes are as they were written. No sample can be
/// trusted otherwise.
pub fn layout_is_intact(file: &ResultFile) -> bool {
    let fits = |path: &String| -> Result<bool> {
        Ok(file.row_form(path)?.axes.iter().map(|axis| axis.len).eq(file.shape(path)?.into_iter().skip(1)))
    };
    has_its_layout_checksum(file) && sample_datasets(file).iter().all(|path| fits(path).unwrap_or(false))
}

/// The predictions and the averages. Refuses them if they differ from their checksum.
pub fn summary(file: &ResultFile) -> Result<Record> {
    let record = file.summary()?;
    let covered = listed(file, SUMMARY_DATASETS);
    let found = checksum::of_arrays(covered.iter().filter_map(|path| Some(&record.at(path)?.values[..])));
    let is_intact = || file.attribute(SUMMARY_CHECKSUM) == Some(found.to_string()) && has_its_layout_checksum(file);
    if has_checksums(file) && !is_intact() {
        let damage = Error::system(format!("{} is damaged", file.path().display()));
        return Err(damage.with_advice(MEND));
    }
    Ok(record)
}

/// Whether a scale without coordinates still counts from 0.
fn counts_from_zero(file: &ResultFile, axis: &Axis) -> bool {
    let Ok(mut scale) = file.rows(&axis.name) else { return false };
    (0..axis.len).all(|index| scale.scalar(index).ok() == Some(index as f64))
}

/// Whether the predictions, the averages and the indices are as they were written. Mending them needs no sample to run.
pub fn summary_is_intact(file: &ResultFile) -> bool {
    let is_in_order = |axis: &Axis| axis.coordinates.is_some() || counts_from_zero(file, axis);
    summary(file).is_ok() && scales(file).is_ok_and(|scales| scales.iter().all(is_in_order))
}

/// The samples of a file by what their checksums say.
#[derive(Default)]
pub struct Verified {
    pub intact: Vec<Range<usize>>,
    pub damaged: Vec<Range<usize>>,
}

/// Checks these samples. With `read_all` false it believes that those which have run are intact.
pub fn verify(file: &ResultFile, samples: Range<usize>, read_all: bool) -> Verified {
    let readers = sample_datasets(file).into_iter().filter(|_| read_all).map(|path| file.rows(&path));
    let (Ok(mut stored), Ok(mut readers)) = (file.rows(&CHECKSUM.path), readers.collect::<Result<Vec<_>>>()) else {
        // An interrupted file without a finished sample has no dataset of checksums.
        let is_empty = samples.is_empty() || file.attribute("samples_finished").as_deref() == Some("0");
        return Verified { intact: Vec::new(), damaged: if is_empty { Vec::new() } else { vec![samples] } };
    };
    let is_finished = file.status() != Some(Status::Interrupted);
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
