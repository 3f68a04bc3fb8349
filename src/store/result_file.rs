//! Reads the files that the program writes.

use super::row_reader::RowReader;
use super::sample_numbers::SAMPLE_AXIS;
use super::watchdog::watch;
use super::writer::without_locks;
use crate::error::{Error, Result, require};
use crate::input::virtual_sources::missing_source;
use crate::parallel::address_space::free_memory;
use crate::quantity::{Array, Axis, Record};
use crate::setting::{Choice, choices, table};
use hdf5::types::{VarLenAscii, VarLenUnicode};
use hdf5::{Dataset, File, Group, Location};
use std::path::{Path, PathBuf};

/// The layout of result files that this version writes and reads.
pub const FORMAT_VERSION: usize = 1;

/// A result has about a dozen.
const MOST_GROUPS: usize = 4096;
/// Up to so many bytes, a dataset's declared size is not questioned.
const SMALL_DATASET: f64 = (1 << 24) as f64;
/// Deflate packs no better, should a user have compressed the file.
const BEST_COMPRESSION: f64 = 1032.0;

choices! {
    /// A result's attribute `status`, or the state of a sweep's point.
    pub enum Status {
        Complete = "complete",
        /// Every sample has run, and some failed numerically
        Failed = "failed",
        /// Some samples have not run
        Interrupted = "interrupted",
        /// A point that has no file yet
        Pending = "pending",
    }
}

impl Status {
    /// Of several points together.
    pub fn overall(points: impl IntoIterator<Item = Self>) -> Self {
        let mut overall = Self::Complete;
        for status in points {
            match status {
                Self::Interrupted | Self::Pending => return Self::Interrupted,
                Self::Failed => overall = Self::Failed,
                Self::Complete => {}
            }
        }
        overall
    }
}

/// The result of a job, a sweep or a scaling study, open for reading.
///
/// Datasets go by their path without the leading slash, such as `theory/q`.
#[derive(Debug)]
pub struct ResultFile {
    file: File,
    pub(crate) path: PathBuf,
}

/// Refuses a link that leads back to a group above it, and passes over a second link to any other.
fn datasets_under(root: &Group) -> hdf5::Result<Vec<Dataset>> {
    let (mut found, mut seen) = (Vec::new(), Vec::new());
    let mut waiting = vec![(root.clone(), Vec::new())];
    while let Some((group, mut above)) = waiting.pop() {
        let token = group.loc_info().map(|info| (info.fileno, info.token))?;
        if above.contains(&token) {
            return Err(format!("its links form a cycle through {}", group.name()).into());
        }
        if seen.len() == MOST_GROUPS {
            return Err(format!("it has over {MOST_GROUPS} groups").into());
        }
        if !seen.contains(&token) {
            seen.push(token);
            above.push(token);
            found.extend(group.datasets()?);
            waiting.extend(group.groups()?.into_iter().rev().map(|member| (member, above.clone())));
        }
    }
    Ok(found)
}

fn declared_bytes(dataset: &Dataset) -> f64 {
    dataset.shape().iter().map(|&length| length as f64).product::<f64>() * size_of::<f64>() as f64
}

fn too_large(dataset: &Dataset, room: &str) -> hdf5::Error {
    format!("it is declared with the shape {:?}, which is more than {room} holds", dataset.shape()).into()
}

/// For a dataset that is read whole.
fn check_fits_memory(dataset: &Dataset) -> hdf5::Result<()> {
    let bytes = declared_bytes(dataset);
    if bytes > SMALL_DATASET && bytes > free_memory() { Err(too_large(dataset, "the memory")) } else { Ok(()) }
}

/// Locks come first only because HDF5 wants all handles that a process has of a file to be alike.
pub fn open_hdf5(path: &Path) -> hdf5::Result<File> {
    File::open(path).or_else(|_| without_locks().open(path))
}

impl ResultFile {
    /// Opens a file, refusing one that is no result or has a later format.
    pub fn open(path: impl AsRef<Path>) -> std::result::Result<Self, Error> {
        let (path, name) = (path.as_ref(), path.as_ref().display());
        let metadata = std::fs::metadata(path).map_err(|error| Error::input(error).at(&name))?;
        require!(metadata.is_file(), "cannot read {name} as HDF5: it is not a regular file");
        let file = open_hdf5(path).map_err(|error| Error::input(format!("cannot read {name} as HDF5: {error}")))?;
        let file = Self { file, path: path.into() };
        let version = file.attribute("format_version").unwrap_or_default();
        require!(!version.is_empty(), "{name} is not a result of semiamp: it has no format_version");
        require!(version == FORMAT_VERSION.to_string(), "{name} has format {version}, which needs a later semiamp");
        Ok(file)
    }

    /// As [`Self::open`], but a sweep's folder stands for its summary.
    pub(crate) fn open_with_folders(path: &Path) -> Result<Self> {
        let summary = path.join("summary.h5");
        require!(
            summary.exists() || !path.is_dir(),
            "the folder {} has no summary.h5. If it is that of an unfinished sweep, repeat the sweep with --resume to finish it, \
             or with --summary-only to gather what there is",
            path.display()
        );
        Self::open(if path.is_dir() { &summary } else { path })
    }

    /// The command that wrote a file, if it is a result at all.
    pub(crate) fn command_of(path: &Path) -> Option<String> {
        Self::open(path.is_file().then_some(path)?).ok()?.attribute("command")
    }

    /// A root attribute as text, such as `command`, `status` or `config`.
    pub fn attribute(&self, name: &str) -> Option<String> {
        self.text_of(&self.file, name)
    }

    /// A root attribute that holds a whole number.
    pub(crate) fn count(&self, name: &str) -> Option<usize> {
        self.attribute(name)?.parse().ok()
    }

    /// `None` if it is damaged.
    pub(crate) fn status(&self) -> Option<Status> {
        Status::named(&self.attribute("status")?)
    }

    /// The attribute `config`: a job's settings, or a sweep's study.
    pub(crate) fn config(&self) -> Result<toml::Table> {
        table::parse(&self.attribute("config").unwrap_or_default())
    }

    /// The paths of all datasets.
    pub fn datasets(&self) -> std::result::Result<Vec<String>, Error> {
        let found = watch(&self.path, 0, || datasets_under(&self.file)).map_err(|error| self.unreadable("", error))?;
        Ok(found.iter().map(|dataset| dataset.name().trim_start_matches('/').to_owned()).collect())
    }

    /// The length of each of a dataset's axes.
    pub fn shape(&self, path: &str) -> std::result::Result<Vec<usize>, Error> {
        self.read(path, |dataset| Ok(dataset.shape()))
    }

    /// A dataset's numbers, in row-major order.
    pub fn values(&self, path: &str) -> std::result::Result<Vec<f64>, Error> {
        self.read(path, |dataset| check_fits_memory(dataset).and_then(|()| dataset.read_raw()))
    }

    /// A dataset of texts, such as `samples/failure`.
    pub fn texts(&self, path: &str) -> std::result::Result<Vec<String>, Error> {
        let texts = self.read(path, |dataset| {
            self.check_is_stored(dataset).and_then(|()| check_fits_memory(dataset))?;
            watch(&self.path, dataset.size(), || dataset.read_raw::<VarLenUnicode>())
        })?;
        Ok(texts.iter().map(ToString::to_string).collect())
    }

    /// As [`Self::texts`], for a dataset that not every file has.
    pub(crate) fn texts_if_any(&self, path: &str) -> Result<Vec<String>> {
        if watch(&self.path, 1, || self.file.link_exists(path)) { self.texts(path) } else { Ok(Vec::new()) }
    }

    /// For a dataset that is written in full, as all are but the numbers of samples that have not run.
    fn check_is_stored(&self, dataset: &Dataset) -> hdf5::Result<()> {
        let bytes = declared_bytes(dataset);
        if bytes > SMALL_DATASET && bytes > BEST_COMPRESSION * self.file.size() as f64 {
            return Err(too_large(dataset, "the file"));
        }
        Ok(())
    }

    /// A dataset's description, and its axes from `first_axis` on. The values are left out.
    pub(crate) fn form(&self, path: &str, first_axis: usize) -> Result<Array> {
        self.read(path, |dataset| {
            let names = self.axis_names(dataset);
            let axes = names.iter().skip(first_axis).map(|name| self.axis(name)).collect::<hdf5::Result<_>>()?;
            let description = self.text_of(dataset, "description").unwrap_or_default();
            Ok(Array { description, axes, values: Vec::new() })
        })
    }

    pub(crate) fn rows(&self, path: &str) -> Result<RowReader> {
        self.read(path, |dataset| Ok(RowReader::new(dataset.clone(), format!("/{path} in {}", self.path.display()))))
    }

    /// One entry of a dataset of texts.
    pub(crate) fn text_at(&self, path: &str, index: usize) -> Result<String> {
        let read =
            |dataset: &Dataset| watch(&self.path, 1, || dataset.read_slice_1d::<VarLenUnicode, _>(index..index + 1));
        Ok(self.read(path, read)?[0].to_string())
    }

    /// The names of a group's members.
    pub(crate) fn names_in(&self, group: &str) -> Result<Vec<String>> {
        self.file.group(group).and_then(|group| group.member_names()).map_err(|error| self.unreadable(group, error))
    }

    /// The dimension scale of this name.
    pub(crate) fn scale(&self, name: &str) -> Result<Axis> {
        self.axis(name).map_err(|error| self.unreadable(name, error))
    }

    fn text_of(&self, place: &Location, name: &str) -> Option<String> {
        let attribute = place.attr(name).ok()?;
        let text = watch(&self.path, 1, || attribute.read_scalar::<VarLenUnicode>()).map(|text| text.to_string());
        text.or_else(|_| attribute.read_scalar::<i64>().map(|count| count.to_string())).ok()
    }

    fn axis_names(&self, dataset: &Dataset) -> Vec<String> {
        let read = || dataset.attr("DIMENSION_LABELS")?.read_raw::<VarLenAscii>();
        watch(&self.path, 1, read).unwrap_or_default().iter().map(ToString::to_string).collect()
    }

    fn axis(&self, name: &str) -> hdf5::Result<Axis> {
        let scale = self.dataset(name)?;
        self.check_is_stored(&scale).and_then(|()| check_fits_memory(&scale))?;
        let has_coordinates = scale.dtype()?.is::<f64>();
        Ok(if has_coordinates { Axis::at(name, scale.read_raw()?) } else { Axis::counting(name, scale.size()) })
    }

    /// The paths of the datasets of doubles that have a `sample` axis.
    pub(crate) fn per_sample(&self) -> Result<Vec<String>> {
        let mut found = Vec::new();
        for path in self.datasets()? {
            let has_axis = |dataset: &Dataset| self.axis_names(dataset).first().is_some_and(|name| name == SAMPLE_AXIS);
            if self.read(&path, |dataset| Ok(has_axis(dataset) && dataset.dtype()?.is::<f64>()))? {
                found.push(path);
            }
        }
        Ok(found)
    }

    /// The numeric arrays that have no `sample` axis, without the scales.
    pub(crate) fn summary(&self) -> Result<Record> {
        let mut record = Record::default();
        for path in self.datasets()? {
            let wanted = self.read(&path, |dataset| {
                let axes = self.axis_names(dataset);
                let per_sample = axes.first().is_some_and(|name| name == SAMPLE_AXIS);
                if !per_sample {
                    self.check_is_stored(dataset)?;
                }
                Ok(axes.len() == dataset.ndim() && !per_sample && dataset.dtype()?.is::<f64>())
            })?;
            if wanted {
                let array = Array { values: self.values(&path)?, ..self.form(&path, 0)? };
                let whole = array.values.len() == array.axes.iter().map(|axis| axis.len).product::<usize>();
                require!(whole, "{}: /{path} does not fit its dimension scales", self.path.display());
                record.insert(&path, array);
            }
        }
        Ok(record)
    }

    /// A missing source is no error here, since the first release kept those of an interrupted file in another folder.
    fn dataset(&self, path: &str) -> hdf5::Result<Dataset> {
        // A virtual dataset keeps its layout among the texts.
        let dataset = watch(&self.path, 1, || self.file.dataset(path))?;
        missing_source(&dataset).map(|_| dataset)
    }

    fn read<T>(&self, path: &str, read: impl FnOnce(&Dataset) -> hdf5::Result<T>) -> Result<T> {
        self.dataset(path).and_then(|dataset| read(&dataset)).map_err(|error| self.unreadable(path, error))
    }

    fn unreadable(&self, path: &str, error: hdf5::Error) -> Error {
        Error::input(format!("cannot read /{path} in {}: {error}", self.path.display()))
    }
}
