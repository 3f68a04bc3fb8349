//! Writers of the binary formats. `tests/input` has the same forms written by NumPy, SciPy and h5py.

use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};
use hdf5::types::FixedAscii;
use ndarray::{Array2, ArrayD, arr1};
use std::io::{Cursor, Write};
use tempfile::NamedTempFile;
use zip::CompressionMethod::{Deflated, Stored};

pub fn npy(dtype: &str, by_columns: bool, shape: &str, data: impl IntoIterator<Item = u8>) -> Vec<u8> {
    let order = if by_columns { "True" } else { "False" };
    let header = format!("{{'descr': '{dtype}', 'fortran_order': {order}, 'shape': ({shape}), }}  \n");
    [crate::input::npy::MAGIC, &[1, 0, header.len() as u8, 0], header.as_bytes()]
        .concat()
        .into_iter()
        .chain(data)
        .collect()
}

pub fn doubles(values: &[f64]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

pub fn hdf5_file(fill: impl FnOnce(&hdf5::File) -> hdf5::Result<hdf5::Dataset>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fill(&hdf5::File::create(&file).unwrap()).unwrap();
    file
}

fn by_columns(array: &ArrayD<f64>) -> Vec<f64> {
    array.t().iter().copied().collect()
}

pub fn npy_of(array: &ArrayD<f64>, is_by_columns: bool) -> Vec<u8> {
    let shape: String = array.shape().iter().map(|length| format!("{length},")).collect();
    let values = if is_by_columns { by_columns(array) } else { array.iter().copied().collect() };
    npy("<f8", is_by_columns, &shape, doubles(&values))
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn npz(is_packed: bool, members: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options =
        zip::write::SimpleFileOptions::default().compression_method(if is_packed { Deflated } else { Stored });
    for (name, bytes) in members {
        archive.start_file(format!("{name}.npy"), options).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// What `save_npz` writes of an n × n matrix.
pub fn scipy(format: &str, n: usize, parts: &[(&str, &[f64])]) -> Vec<u8> {
    let list = |values: &[f64]| npy_of(&arr1(values).into_dyn(), false);
    let mut members = vec![("format", npy("|S3", false, "", format.bytes())), ("shape", list(&[n as f64; 2]))];
    members.extend(parts.iter().map(|&(name, values)| (name, list(values))));
    npz(true, &members)
}

/// The non-zero entries of a matrix, column by column.
pub struct Compressed {
    pub starts: Vec<f64>,
    pub rows: Vec<f64>,
    pub columns: Vec<f64>,
    pub values: Vec<f64>,
}

impl Compressed {
    pub fn of(matrix: &Array2<f64>) -> Self {
        let entries: Vec<_> =
            matrix.t().indexed_iter().map(|((j, i), &value)| (i, j, value)).filter(|entry| entry.2 != 0.0).collect();
        Self {
            starts: (0..=matrix.ncols()).map(|j| entries.partition_point(|entry| entry.1 < j) as f64).collect(),
            rows: entries.iter().map(|entry| entry.0 as f64).collect(),
            columns: entries.iter().map(|entry| entry.1 as f64).collect(),
            values: entries.iter().map(|entry| entry.2).collect(),
        }
    }
}

/// A .mat file with one variable `J`, of which each of `parts` is an element of doubles.
fn mat_file(class: usize, shape: &[usize], parts: &[&[f64]], is_packed: bool, is_big_endian: bool) -> Vec<u8> {
    let word = |word: usize| if is_big_endian { (word as u32).to_be_bytes() } else { (word as u32).to_le_bytes() };
    let words = |words: &[usize]| words.iter().flat_map(|&each| word(each)).collect::<Vec<_>>();
    let element = |data_type: usize, mut data: Vec<u8>| {
        let tag = words(&[data_type, data.len()]);
        data.resize(data.len().next_multiple_of(8), 0);
        [tag, data].concat()
    };
    let name = [word(1 << 16 | 1), *b"J\0\0\0"].concat();
    let mut body = [element(6, words(&[class, 0])), element(5, words(shape)), name].concat();
    for part in parts {
        let bytes = part.iter().flat_map(|value| if is_big_endian { value.to_be_bytes() } else { value.to_le_bytes() });
        body.extend(element(9, bytes.collect()));
    }
    let mut variable = element(14, body);
    if is_packed {
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(&variable).unwrap();
        let packed = encoder.finish().unwrap();
        variable = [words(&[15, packed.len()]), packed].concat();
    }
    let version = if is_big_endian { "\x01\0MI" } else { "\0\x01IM" };
    [format!("{:124}{version}", "MATLAB 5.0 MAT-file").into_bytes(), variable].concat()
}

pub fn mat(array: &ArrayD<f64>, is_packed: bool, is_big_endian: bool) -> Vec<u8> {
    mat_file(6, array.shape(), &[&by_columns(array)], is_packed, is_big_endian)
}

pub fn sparse_mat(matrix: &Array2<f64>) -> Vec<u8> {
    let Compressed { starts, rows, values, .. } = Compressed::of(matrix);
    mat_file(5, matrix.shape(), &[&rows, &starts, &values], true, false)
}

/// The dataset `J`, as h5py or as MATLAB writes it.
pub fn hdf5_of(array: &ArrayD<f64>, is_matlab: bool) -> NamedTempFile {
    hdf5_file(|file| {
        let stored = if is_matlab { array.t() } else { array.view() };
        let dataset = file.new_dataset_builder().with_data(&stored.as_standard_layout()).create("J")?;
        if is_matlab {
            let class = dataset.new_attr::<FixedAscii<6>>().create("MATLAB_class")?;
            class.write_scalar(&FixedAscii::<6>::from_ascii("double").unwrap())?;
        }
        Ok(dataset)
    })
}

pub fn sparse_hdf5(matrix: &Array2<f64>) -> NamedTempFile {
    let Compressed { starts, rows, values, .. } = Compressed::of(matrix);
    hdf5_file(|file| {
        let group = file.create_group("J")?;
        group.new_attr::<usize>().create("MATLAB_sparse")?.write_scalar(&matrix.nrows())?;
        group.new_dataset_builder().with_data(&starts).create("jc")?;
        group.new_dataset_builder().with_data(&rows).create("ir")?;
        group.new_dataset_builder().with_data(&values).create("data")
    })
}

/// As netCDF packs it, with a scale that loses no bit.
pub fn scaled_hdf5(matrix: &Array2<f64>) -> NamedTempFile {
    hdf5_file(|file| {
        let dataset = file.new_dataset_builder().with_data(&(matrix * 4.0)).create("J")?;
        dataset.new_attr::<f64>().create("scale_factor")?.write_scalar(&0.25)?;
        Ok(dataset)
    })
}
