//! A file of named arrays (HDF5, netCDF-4, .npz or .mat), and the choice of one array in it.

use super::array::{Array, Slice, Storage, describe, long_axes};
use super::hints::Wanted;
use super::named::{self, Member, NamedArrays};
use super::source::Source;
use crate::error::{Error, Result, require};
use std::path::Path;

/// Where a result file keeps its matrix.
const SAVED_MATRIX: &str = "matrix/coupling";

/// Names are paths without the leading slash, such as `instance/design`. In a MATLAB file a struct is a group.
/// Every error names the file and the array.
pub struct Container {
    arrays: Box<dyn NamedArrays>,
    name: String,
}

impl Container {
    pub fn open(name: &str) -> Result<Self> {
        let is_whole_file = Path::new(name).exists() || !name.contains(":/");
        require!(
            is_whole_file,
            "{name}: there is no such file; give the file alone, since its arrays are found by their names"
        );
        let arrays = Source::open(Path::new(name)).and_then(|source| named::open(&source));
        let arrays = arrays.map_err(|error| error.at(name))?;
        let arrays = arrays.ok_or_else(|| Error::input(format!("cannot read {name} as HDF5, .npz or .mat")))?;
        Ok(Self { arrays, name: name.into() })
    }

    pub fn has(&self, array: &str) -> bool {
        self.arrays.has(array)
    }

    /// The arrays of the file, for a message.
    pub fn names(&self) -> Vec<String> {
        self.arrays.members().into_iter().map(|member| member.name).collect()
    }

    fn with_array<T>(&self, name: &str, take: impl FnOnce(Array) -> Result<T>) -> Result<T> {
        require!(self.has(name), "{} has no /{name}", self.name);
        self.arrays.array(name).and_then(take).map_err(|error| error.at(format!("{}:/{name}", self.name)))
    }

    /// In the order in which the file's author saw the axes. MATLAB's vectors have a second axis of length 1.
    pub fn shape(&self, array: &str) -> Result<Vec<usize>> {
        self.with_array(array, |array| Ok(array.shape().into()))
    }

    /// What was done to the stored numbers, in phrases such as "with MATLAB's order of axes".
    pub fn conventions(&self, array: &str) -> Result<Vec<String>> {
        self.with_array(array, |mut array| Ok(array.phrases.split_off(1)))
    }

    /// The whole array, or the slice at one `index` of its first axis, with the last axis running fastest.
    /// Booleans are 0 and 1. NaN and the infinities are left to the caller.
    pub fn read(&self, name: &str, index: Option<usize>) -> Result<Vec<f64>> {
        self.with_array(name, |array| match index {
            Some(row) if matches!(array.storage, Storage::Sparse(_)) => {
                let columns = array.shape()[1];
                Ok(array.values()?.into_iter().skip(row * columns).take(columns).collect())
            }
            Some(index) => sample(&*self.arrays, name, array.shape(), Slice { axis: 0, index })?.values(),
            None => array.values(),
        })
    }
}

fn sample(arrays: &dyn NamedArrays, name: &str, shape: &[usize], slice: Slice) -> Result<Array> {
    let Slice { axis, index } = slice;
    let has_sample = shape.get(axis).is_some_and(|&length| index < length);
    require!(has_sample, "/{name} is {}, so it has no sample {index}", describe(shape));
    arrays.slice(name, slice)
}

/// Splits `/name[k]` into the array's name and the index of a sample.
pub fn split_index(name: &str) -> (&str, Option<usize>) {
    let name = name.trim_start_matches('/');
    let indexed = name.strip_suffix(']').and_then(|rest| rest.rsplit_once('['));
    indexed.and_then(|(name, index)| Some((name, Some(index.parse().ok()?)))).unwrap_or((name, None))
}

/// The array `/name` or `/name[k]`. Without a name, it is the only one that could be what is wanted.
pub(super) fn choose(arrays: &dyn NamedArrays, name: Option<&str>, wanted: Wanted) -> Result<Array> {
    let axes = if wanted == Wanted::Vector { 1 } else { 2 };
    let name = name.map_or_else(|| only_candidate(arrays, axes), |name| Ok(name.into()))?;
    let (name, index) = split_index(&name);
    require!(arrays.has(name), "there is no dataset /{name}; {}", suggest(&arrays.members(), axes));
    let mut array = arrays.array(name)?;
    let shape = array.shape().to_vec();
    require!(!shape.is_empty(), "/{name} is a scalar");
    let (axis, side) = if arrays.stacks_on_last_axis(name) { (shape.len() - 1, "last") } else { (0, "first") };
    if let Some(index) = index {
        require!(shape.len() > 1, "/{name} is {}, so it has no sample {index}", describe(&shape));
        array = sample(arrays, name, &shape, Slice { axis, index })?;
        array.phrases.push(format!("at index {index} of its {side} axis"));
    }
    if let Storage::Dense(dense) = &mut array.storage {
        require!(
            index.is_some() || shape.len() != axes + 1 || shape[0] == 1 || shape[axes] == 1,
            "/{name} is {}: choose one along its {side} axis, as in FILE:/{name}[0]",
            describe(&shape)
        );
        while let Some(single) = dense.shape.iter().position(|&length| length == 1).filter(|_| dense.shape.len() > axes)
        {
            dense.shape.remove(single);
        }
    }
    Ok(array)
}

fn only_candidate(arrays: &dyn NamedArrays, axes: usize) -> Result<String> {
    let members = arrays.members();
    match (&candidates(&members, axes)[..], &members[..]) {
        (found, _) if found.iter().any(|member| member.name == SAVED_MATRIX) => Ok(SAVED_MATRIX.into()),
        (&[only], _) | (_, [only]) => Ok(only.name.clone()),
        _ => Err(Error::input(format!("name the dataset, as in FILE:/dataset; {}", suggest(&members, axes)))),
    }
}

/// The arrays with that many axes longer than 1, or one more for samples. Coordinates count only if no others do.
fn candidates(members: &[Member], axes: usize) -> Vec<&Member> {
    let fits = |member: &&Member| long_axes(&member.shape) == axes || (axes == 2 && member.shape.len() == 3);
    let (coordinates, others): (Vec<_>, _) = members.iter().filter(fits).partition(|member| member.is_coordinate);
    if others.is_empty() { coordinates } else { others }
}

fn suggest(members: &[Member], axes: usize) -> String {
    const SHOWN: usize = 8;
    let list = |members: Vec<&Member>| {
        let names: Vec<_> = members.iter().take(SHOWN).map(|member| format!("/{}", member.name)).collect();
        let more = if members.len() > SHOWN { format!(" and {} more", members.len() - SHOWN) } else { String::new() };
        names.join(", ") + &more
    };
    match candidates(members, axes) {
        _ if members.is_empty() => "the file holds no arrays".into(),
        found if !found.is_empty() => format!("the file has {}", list(found)),
        _ if members.iter().any(|member| member.name.starts_with("theory/")) => {
            "none in the file has a fitting shape (a run stores its matrix only with --save-matrix)".into()
        }
        _ => format!("none of {} is an array of numbers with a fitting shape", list(members.iter().collect())),
    }
}
