//! The checksums in a result file.
//!
//! `/samples/checksum` holds the CRC-32 of each sample's rows, laid end to end, in the datasets that
//! the root attribute `sample_datasets` lists: first the small ones, then the streamed ones. The
//! attribute `checksum` is that of the datasets without a sample axis, which `summary_datasets` lists,
//! and `layout_checksum` is that of the settings and the dimension scales.

use super::arrays::StreamedArrays;
use super::quantities::CHECKSUM;
use super::requested_run::Identity;
use super::result_file::ResultFile;
use super::writer::Writer;
use crate::checksum;
use crate::error::{Error, Result};
use crate::quantity::{Axis, Record};

pub const SAMPLE_DATASETS: &str = "sample_datasets";
/// Those of them that are streamed. The first release did not list them.
pub const STREAMED_DATASETS: &str = "streamed_datasets";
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
pub fn with_small_arrays<'a>(
    checksum: u32,
    small: impl IntoIterator<Item = &'a [f64]>,
    arrays: &StreamedArrays,
) -> u32 {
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
    let (sample_datasets, scales) = (per_sample.join(" "), Vec::from_iter(writer.scales.values().cloned()));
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

/// The names in a root attribute.
pub fn listed(file: &ResultFile, attribute: &str) -> Vec<String> {
    file.attribute(attribute).unwrap_or_default().split_whitespace().map(String::from).collect()
}

fn scales(file: &ResultFile) -> Result<Vec<Axis>> {
    listed(file, SCALE_DATASETS).iter().map(|name| file.scale(name)).collect()
}

/// Whether the settings and the scales are as they were written. Nothing else can be trusted otherwise.
pub fn layout_is_intact(file: &ResultFile) -> bool {
    let texts = LAYOUT_TEXTS.map(|name| file.attribute(name).unwrap_or_default());
    let found = scales(file).map(|scales| layout_checksum(texts.each_ref().map(String::as_str), &scales));
    found.is_ok_and(|found| file.attribute(LAYOUT_CHECKSUM) == Some(found.to_string()))
}

/// A file without a finished sample has no small datasets, and none of checksums.
pub fn has_no_samples(file: &ResultFile) -> bool {
    file.attribute("samples_finished").as_deref() == Some("0")
}

/// Whether the samples have the shapes that their scales give. None can be trusted otherwise.
pub fn samples_fit_scales(file: &ResultFile) -> bool {
    let fits = |path: &String| -> Result<bool> {
        Ok(file.form(path, 1)?.axes.iter().map(|axis| axis.len).eq(file.shape(path)?.into_iter().skip(1)))
    };
    let is_empty = has_no_samples(file);
    listed(file, SAMPLE_DATASETS).iter().all(|path| fits(path).unwrap_or(is_empty))
}

fn has_its_checksum(file: &ResultFile, summary: &Record) -> bool {
    let covered = listed(file, SUMMARY_DATASETS);
    let found = checksum::of_arrays(covered.iter().filter_map(|path| Some(&summary.at(path)?.values[..])));
    file.attribute(SUMMARY_CHECKSUM) == Some(found.to_string())
}

/// The predictions and the averages. Refuses them if they differ from their checksum.
pub fn summary(file: &ResultFile) -> Result<Record> {
    let summary = file.summary()?;
    if has_checksums(file) && !(has_its_checksum(file, &summary) && layout_is_intact(file)) {
        return Err(Error::system(format!("{} is damaged", file.path.display())).with_advice(MEND));
    }
    Ok(summary)
}

/// Whether a scale without coordinates still counts from 0.
fn counts_from_zero(file: &ResultFile, axis: &Axis) -> bool {
    let Ok(mut scale) = file.rows(&axis.name) else { return false };
    (0..axis.len).all(|index| scale.scalar(index).ok() == Some(index as f64))
}

/// Whether the predictions, the averages and the indices are as they were written. Mending them needs no sample to run.
pub fn summary_is_intact(file: &ResultFile) -> bool {
    let is_in_order = |axis: &Axis| axis.coordinates.is_some() || counts_from_zero(file, axis);
    file.summary().is_ok_and(|summary| has_its_checksum(file, &summary))
        && scales(file).is_ok_and(|scales| scales.iter().all(is_in_order))
}
