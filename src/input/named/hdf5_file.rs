//! HDF5, which is also the format of netCDF-4 and of MATLAB's `-v7.3`.

use super::conventions::{Conventions, numbers, text_attribute};
use super::format::{Member, NamedArrays, sparse_slice};
use super::sparse::{self, Positions};
use crate::error::{Error, Result, require};
use crate::input::array::{Array, BLOCK, Order, Slice, Storage, complex, float_rounding};
use crate::input::binary::Binary;
use crate::input::limits::require_memory;
use crate::input::virtual_sources::missing_source;
use hdf5::types::TypeDescriptor;
use hdf5::{Dataset, Hyperslab, SliceOrIndex};
use std::ops::Range;
use std::path::{Path, PathBuf};

/// The search for datasets ends at this depth.
const SEARCH_DEPTH: usize = 3;
/// The most values read at a time to avoid unpacking a chunk twice.
const LARGEST_BLOCK: usize = 1 << 23;

/// The signature may follow a user block, as it does in MATLAB's files.
pub fn recognises(start: &[u8]) -> bool {
    [0, 512, 1024, 2048].iter().any(|&at| start.get(at..).is_some_and(|rest| rest.starts_with(b"\x89HDF\r\n\x1a\n")))
}

/// The file in which the dataset lies, if that is not the one at `path`.
pub fn linked_file(path: &Path, name: &str) -> Option<PathBuf> {
    let file = hdf5::File::open(path).ok()?;
    let holder = file.dataset(name).ok()?.filename();
    (holder != file.filename()).then(|| holder.into())
}

pub struct Hdf5File(hdf5::File);

impl Hdf5File {
    pub fn open(path: &Path) -> Result<Self> {
        hdf5::File::open(path).map(Self).map_err(unreadable)
    }

    fn dataset(&self, name: &str) -> Result<Dataset> {
        require!(self.0.group(name).is_err(), "/{name} is a group, not a dataset");
        let dataset = self.0.dataset(name).map_err(|error| {
            let version = hdf5::library_version();
            let advice = format!(
                "this program has HDF5 {}.{}: if a later one wrote the file, save it without libver='latest'",
                version.0, version.1
            );
            let refusal = Error::input(format!("HDF5 cannot open /{name}: {error}"));
            if error.to_string().contains("version") { refusal.with_advice(&advice) } else { refusal }
        })?;
        match missing_source(&dataset).map_err(Error::input)? {
            Some(source) => Err(Error::input(format!("/{name} is virtual, and its source {source} cannot be opened"))),
            None => Ok(dataset),
        }
    }

    /// The number of rows, if this is a group in which MATLAB keeps a sparse matrix.
    fn sparse_rows(&self, name: &str) -> Option<usize> {
        let group = self.0.group(name).ok()?;
        let rows = *numbers(&group, "MATLAB_sparse").ok()?.first()?;
        Some(rows as usize)
    }

    fn sparse_matrix(&self, name: &str, rows: usize) -> Result<Array> {
        require!(self.has(&format!("{name}/data")), "the sparse matrix is zero");
        let part = |part: &str| {
            let numbers = binary(&self.dataset(&format!("{name}/{part}"))?, None)?;
            Ok::<_, Error>(Binary { shape: vec![numbers.count()], ..numbers })
        };
        let starts = part("jc")?;
        let shape = [rows, starts.count().saturating_sub(1)];
        let positions = Positions::Compressed { runs: Order::Columns, starts, indices: part("ir")? };
        let matrix = sparse::open(shape, positions, part("data")?)?;
        Ok(Array::new(Storage::Sparse(matrix), format!("MATLAB's sparse matrix {name}")))
    }

    fn dense(&self, name: &str, slice: Option<Slice>) -> Result<Array> {
        let dataset = self.dataset(name)?;
        let mut array =
            Array::new(Storage::Dense(binary(&dataset, slice)?.into_dense()), format!("the HDF5 dataset /{name}"));
        array.phrases.extend(Conventions::of(&dataset)?.describe());
        Ok(array)
    }

    /// What a link is, if it is no group to search.
    fn member(&self, name: &str) -> Option<Member> {
        let unreadable = Member { name: name.into(), shape: Vec::new(), is_coordinate: false };
        if self.0.group(name).is_ok() && self.sparse_rows(name).is_none() {
            return None;
        }
        let Ok(array) = self.array(name) else { return Some(unreadable) };
        let class = self.0.dataset(name).ok().and_then(|dataset| text_attribute(&dataset, "CLASS"));
        Some(Member {
            shape: array.shape().into(),
            is_coordinate: class.as_deref() == Some("DIMENSION_SCALE"),
            ..unreadable
        })
    }
}

impl NamedArrays for Hdf5File {
    fn members(&self) -> Vec<Member> {
        let (mut prefixes, mut members, mut seen) = (vec![String::new()], Vec::new(), Vec::new());
        for _ in 0..SEARCH_DEPTH {
            for prefix in std::mem::take(&mut prefixes) {
                let Ok(group) = self.0.group(&format!("/{prefix}")) else { continue };
                // Links can lead to a group many times, even from within itself.
                let identity = group.loc_info().ok().map(|info| (info.fileno, info.token));
                if seen.contains(&identity) {
                    continue;
                }
                seen.push(identity);
                // MATLAB keeps the contents of cells and objects under names such as `#refs#`.
                for link in group.member_names().unwrap_or_default().iter().filter(|link| !link.starts_with('#')) {
                    match self.member(&format!("{prefix}{link}")) {
                        Some(member) => members.push(member),
                        None => prefixes.push(format!("{prefix}{link}/")),
                    }
                }
            }
        }
        members
    }

    fn has(&self, name: &str) -> bool {
        self.0.link_exists(name)
    }

    fn array(&self, name: &str) -> Result<Array> {
        self.sparse_rows(name).map_or_else(|| self.dense(name, None), |rows| self.sparse_matrix(name, rows))
    }

    fn slice(&self, name: &str, slice: Slice) -> Result<Array> {
        self.sparse_rows(name).map_or_else(|| self.dense(name, Some(slice)), |_| Err(sparse_slice()))
    }

    fn stacks_on_last_axis(&self, name: &str) -> bool {
        self.0.dataset(name).is_ok_and(|dataset| Conventions::of(&dataset).is_ok_and(|found| found.is_matlab))
    }
}

fn binary(dataset: &Dataset, slice: Option<Slice>) -> Result<Binary> {
    let (conventions, rounding) = (Conventions::of(dataset)?, rounding(dataset)?);
    let mut shape = dataset.shape();
    require!(!shape.is_empty() || dataset.is_scalar(), "the dataset is empty");
    let mut ranges: Vec<_> = shape.iter().map(|&length| 0..length).collect();
    let order = if conventions.is_matlab { Order::Columns } else { Order::Rows };
    if conventions.is_matlab {
        shape.reverse();
    }
    if let Some(Slice { axis, index }) = slice {
        ranges[if conventions.is_matlab { shape.len() - 1 - axis } else { axis }] = index..index + 1;
        shape.remove(axis);
    }
    let dataset = dataset.clone();
    let blocks = move || {
        let (dataset, conventions) = (dataset.clone(), conventions.clone());
        let chunk = dataset.chunk().unwrap_or_else(|| vec![1; ranges.len()]);
        require_memory(chunk.iter().fold(8.0, |bytes, &length| bytes * length as f64), "unpacking one chunk")?;
        let blocks = slabs(ranges.clone(), &chunk).map(move |slab| {
            let values = if dataset.is_scalar() { dataset.read_dyn() } else { dataset.read_slice(slab) };
            let values: ndarray::ArrayD<f64> =
                values.map_err(|error| missing_filter(&dataset).unwrap_or(unreadable(error)))?;
            let mut values = values.into_raw_vec_and_offset().0;
            conventions.unpack(&mut values).map(|()| values)
        });
        Ok(Box::new(blocks) as Box<dyn Iterator<Item = _>>)
    };
    Ok(Binary { shape, order, rounding, blocks: Box::new(blocks) })
}

/// Cuts the selection along its first long axis, at the borders of chunks if it can.
fn slabs(ranges: Vec<Range<usize>>, chunk: &[usize]) -> impl Iterator<Item = Hyperslab> + use<> {
    let axis = ranges.iter().position(|range| range.len() > 1).unwrap_or(0);
    let row_length = ranges.iter().skip(axis + 1).map(Range::len).fold(1, usize::saturating_mul).max(1);
    let rows = if ranges.iter().any(Range::is_empty) { 0..0 } else { ranges.get(axis).cloned().unwrap_or(0..1) };
    let chunk_rows = chunk.get(axis).map_or(1, |&rows| rows.max(1));
    let block = BLOCK.div_ceil(row_length).next_multiple_of(chunk_rows).min(LARGEST_BLOCK.div_ceil(row_length));
    let end = rows.end;
    rows.step_by(block).map(move |first| {
        let cut = |(at, range): (usize, &Range<usize>)| {
            if at == axis { first..end.min(first + block) } else { range.clone() }
        };
        ranges.iter().enumerate().map(cut).map(SliceOrIndex::from).collect::<Vec<_>>().into()
    })
}

fn rounding(dataset: &Dataset) -> Result<f64> {
    let datatype = dataset.dtype().map_err(unreadable)?;
    match datatype.to_descriptor() {
        Ok(TypeDescriptor::Compound(compound)) if compound.fields.len() == 2 => Err(complex()),
        _ if datatype.conv_to::<f64>().is_none() => Err(Error::input("the dataset holds no numbers")),
        // Half and extended precision have no descriptor.
        Ok(TypeDescriptor::Float(_)) | Err(_) => Ok(float_rounding(datatype.size())),
        Ok(_) => Ok(0.0),
    }
}

fn missing_filter(dataset: &Dataset) -> Option<Error> {
    let filter = dataset.filters().into_iter().find(|filter| !filter.is_available())?;
    Some(Error::input(format!(
        "this HDF5 lacks the dataset's filter {}: save it with gzip compression, or none",
        filter.id()
    )))
}

fn unreadable(error: hdf5::Error) -> Error {
    Error::input(format!("cannot read the HDF5 file: {error}"))
}
