//! .npy, .npz, .mat, HDF5 and gzip.

use super::super::array::BLOCK;
use super::super::container::Container;
use super::writers::*;
use super::*;
use ndarray::{Array2, Array3, arr1, arr2};

#[test]
fn npy_holds_any_real_dtype() {
    let cases: [(&str, &[u8], f64); 6] = [
        ("<f2", &[0, 0xc1], -2.5),
        ("<f2", &[1, 0], 2f64.powi(-24)),
        (">i2", &[0xff, 0xfe], -2.0),
        ("<i8", &[0xff; 8], -1.0),
        ("<u4", &[0xff; 4], 4294967295.0),
        ("|b1", &[1], 1.0),
    ];
    for (dtype, bytes, value) in cases {
        assert_eq!(read(npy(dtype, false, "1, 1", bytes.to_vec())), Ok(vec![vec![value]]), "{dtype}");
    }
    assert_refused(read(npy("<c16", false, "1, 1", [0; 16])), "complex");
    assert_refused(read(npy("|O", false, "1, 1", [0; 8])), "dtype `O`");
    assert_refused(read(npy("<f8", false, "2, 2", [0; 31])), "truncated");
    assert_refused(read(npy("<f8", false, "9999999999, 9999999999", [0; 8])), "truncated");
    assert_refused(read(npy("<f8", false, "4,", [0; 32])), "two axes");
    assert_refused(read(npy("<f8", true, "2, 2", doubles(&[0.0, f64::NAN, 0.0, 0.0]))), "row 2, column 1");
}

#[test]
fn hdf5_datasets_are_found_or_named() {
    let samples = Array3::from_shape_fn((2, 2, 2), |(sample, i, j)| (10 * sample + i + j) as i32);
    let file = hdf5_file(|file| {
        file.new_dataset_builder().with_data(&arr2(&[[false, true], [true, false]])).create("graph")?;
        file.new_dataset_builder().with_data(&arr1(&[1f32, 2.0])).create("h")?;
        file.new_dataset::<f64>().chunk([8, 8]).shape([1 << 31, 1 << 31]).create("vast")?;
        file.new_dataset_builder().with_data(&samples).create("matrix/coupling")
    });
    assert_eq!(read_spec(&spec(&file, ":/graph")), Ok(vec![vec![0.0], vec![1.0, 0.0]]));
    assert_eq!(read_spec(&spec(&file, ":/matrix/coupling[1]")), Ok(vec![vec![10.0], vec![11.0, 12.0]]));
    assert_eq!(read_vector(&spec(&file, ""), hints()).unwrap().0, [1.0, 2.0]);
    assert_refused(read_spec(&spec(&file, "")), "as in FILE:/matrix/coupling[0]");
    assert_refused(read_spec(&spec(&file, ":/matrix/coupling[2]")), "no sample 2");
    assert_refused(read_spec(&spec(&file, ":/J")), "no dataset /J; the file has /graph");
    assert_refused(read_spec(&spec(&file, ":/vast")), "too large");
    assert_refused(read(&std::fs::read(&file).unwrap()[..1000]), "truncated");
}

#[test]
fn binary_files_of_several_blocks_are_read_whole() {
    let n = 401;
    assert!(n * n > BLOCK);
    let matrix = Array2::from_shape_fn((n, n), |(i, j)| (i * j + i + j) as f64);
    let files = [
        saved(npy("<f8", false, "401, 401", doubles(matrix.as_slice().unwrap()))),
        saved(npz(true, &[("J", npy_of(&matrix.clone().into_dyn(), false))])),
        saved(mat(&matrix.clone().into_dyn(), true, false)),
        hdf5_file(|file| file.new_dataset_builder().chunk([7, 50]).with_data(&matrix).create("J")),
    ];
    for file in files {
        let rows = read_spec(&spec(&file, "")).unwrap();
        assert!((0..n).all(|i| rows[i] == matrix.row(i).to_vec()[..=i]));
    }
}

#[test]
fn a_container_gives_slices_in_its_authors_order() {
    let array = Array3::from_shape_fn((2, 3, 4), |(i, j, k)| (100 * i + 10 * j + k) as f64).into_dyn();
    let files = [
        saved(npz(false, &[("J", npy_of(&array, false))])),
        saved(npz(true, &[("J", npy_of(&array, true))])),
        saved(mat(&array, true, true)),
        hdf5_of(&array, false),
        hdf5_of(&array, true),
    ];
    let values = array.as_slice().unwrap();
    for file in files {
        let container = Container::open(&spec(&file, "")).unwrap();
        assert_eq!(container.shape("J").unwrap(), [2, 3, 4]);
        assert_eq!(container.read("J", None).unwrap(), values);
        assert_eq!(container.read("J", Some(1)).unwrap(), values[12..]);
        assert_refused(container.read("J", Some(2)), "no sample 2");
        assert_refused(container.shape("K"), "has no /K");
    }
}

#[test]
fn matlab_stacks_its_matrices_along_the_last_axis() {
    let pages = Array3::from_shape_fn((2, 2, 3), |(i, j, page)| (10 * page + i + j) as f64).into_dyn();
    for file in [saved(mat(&pages, false, false)), hdf5_of(&pages, true)] {
        assert_eq!(read_spec(&spec(&file, ":/J[2]")), Ok(vec![vec![20.0], vec![21.0, 22.0]]));
        assert_refused(read_spec(&spec(&file, "")), "along its last axis");
    }
}

#[test]
fn damaged_archives_are_refused() {
    let identity = npy_of(&Array2::eye(2).into_dyn(), false);
    let mut archive = npz(false, &[("J", identity.clone())]);
    let one = archive.windows(8).position(|bytes| bytes == 1f64.to_le_bytes()).unwrap();
    archive[one] = 1;
    assert_refused(read(archive), "checksum is wrong");
    let mut packed = mat(&Array2::eye(2).into_dyn(), true, false);
    *packed.last_mut().unwrap() ^= 1;
    assert_refused(read(packed), "cannot read the file");
    let packed = gzip(b"1 0\n0 1\n");
    assert_refused(read(&packed[..packed.len() - 4]), "truncated");
    assert_refused(read(gzip(&npz(false, &[("J", identity.clone())]))), "gunzip");
    assert_refused(read(npz(false, &[("A", identity.clone()), ("B", identity)])), "FILE:/dataset; the file has /A, /B");

    let csr = |starts: &[f64], indices: &[f64]| {
        scipy("csr", 2, &[("indptr", starts), ("indices", indices), ("data", &[1.0, 1.0])])
    };
    assert_eq!(read(csr(&[0.0, 1.0, 2.0], &[1.0, 0.0])), Ok(vec![vec![0.0], vec![1.0, 0.0]]));
    assert_refused(read(csr(&[0.0, 1.0, 2.0], &[2.0, 0.0])), "column 2 (counted from 0) lies outside");
    assert_refused(read(csr(&[0.0, 2.0, 1.0], &[1.0, 0.0])), "do not rise");
    assert_refused(read(csr(&[0.0, 1.0, 1e18], &[1.0, 0.0])), "do not fit");
    assert_refused(read(csr(&[0.0, 2.0], &[1.0, 0.0])), "do not fit");
}
