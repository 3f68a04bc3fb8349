use super::array::BLOCK;
use super::*;
use ndarray::{Array2, Array3, arr1, arr2};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::fmt::Write;
use tempfile::NamedTempFile;

fn saved(bytes: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

fn spec(file: &NamedTempFile, dataset: &str) -> String {
    format!("{}{dataset}", file.path().display())
}

/// The wanted rows of the lower triangle, filled out if the file is sparse.
fn read_rows(spec: &str, wanted: &dyn Fn(usize) -> bool) -> Result<Vec<Vec<f64>>> {
    let file = MatrixFile::open(spec)?;
    let entries = match file.read_rows(wanted)? {
        LowerRows::Dense(rows) => return Ok(rows),
        LowerRows::Sparse(entries) => entries,
    };
    assert!(entries.is_sorted_by(|a, b| (a.0, a.1) < (b.0, b.1)) && entries.iter().all(|entry| entry.2 != 0.0));
    let mut rows: Vec<_> = (0..file.n).map(|i| vec![0.0; if wanted(i) { i + 1 } else { 0 }]).collect();
    entries.into_iter().for_each(|(i, j, value)| rows[i][j] = value);
    Ok(rows)
}

fn read_spec(spec: &str) -> Result<Vec<Vec<f64>>> {
    read_rows(spec, &|_| true)
}

fn read(bytes: impl AsRef<[u8]>) -> Result<Vec<Vec<f64>>> {
    read_spec(&spec(&saved(bytes), ""))
}

fn vector(bytes: impl AsRef<[u8]>) -> Result<Vec<f64>> {
    read_vector(&spec(&saved(bytes), ""))
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, part: &str) {
    let message = result.expect_err(part).to_string();
    assert!(message.contains(part), "`{part}` is not in: {message}");
}

fn npy(dtype: &str, by_columns: bool, shape: &str, data: impl IntoIterator<Item = u8>) -> Vec<u8> {
    let order = if by_columns { "True" } else { "False" };
    let header = format!("{{'descr': '{dtype}', 'fortran_order': {order}, 'shape': ({shape}), }}  \n");
    [npy::MAGIC, &[1, 0, header.len() as u8, 0], header.as_bytes()].concat().into_iter().chain(data).collect()
}

fn doubles(values: &[f64]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn hdf5_file(fill: impl FnOnce(&hdf5::File) -> hdf5::Result<hdf5::Dataset>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fill(&hdf5::File::create(&file).unwrap()).unwrap();
    file
}

#[test]
fn text_reads_alike_however_it_was_saved() {
    let utf16: Vec<u8> = "\u{feff}0\t-1.5\r\n-1.5\t2\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        "0 -1.5\n-1.5 2",
        "\u{feff}0,-1.5\r\n\r\n-1.5,2\r\n,,\r\n",
        "0, -1.5,\r-1.5, 2,\r",
        "# made by hand\n   0.0e+00\t-1.5D0  # first\n% second\n−1.5 +2\n",
        "sep=;\n0;-1,5\n-1,5;2\n",
        "Couplings\n\na,b\n\"0\",\"-1.5\"\n\"-1.5\",\"2\"\n",
        ",0,1\n0,0,-1.5\n1,-1.5,2\n",
        "\t0\t1\n0\t0\t-1.5\n1\t-1.5\t2\n",
        "id,0,1\n0,0,-1.5\n1,-1.5,2\n",
        "\"V1\" \"V2\"\n\"1\" 0 -1.5\n\"2\" -1.5 2\n",
        "0,1\n0,-1.5\n-1.5,2\n",
        "\"\",\"V1\",\"V2\"\n\"1\",0,-1.5\n\"2\",-1.5,2\n",
        "name,a,b\n\"a, left\",0,-1.5\nb,-1.5,2\n",
        "2 2 label\r\n1 2 -1.5\r\n2 2 2\r\n",
        "2.0 3.0\n1.0 2.0 -1\n2 2 2\n1 2 -0.5\n",
        "\n  %%MatrixMarket MATRIX array Real symmetric\n%\n\n2 2\n0\n-1.5\n2",
    ];
    for bytes in texts.iter().map(|text| text.as_bytes()).chain([&utf16[..]]) {
        assert_eq!(read(bytes), Ok(vec![vec![0.0], vec![-1.5, 2.0]]), "{}", String::from_utf8_lossy(bytes));
    }
    let path = vec![vec![0.0], vec![1.0, 0.0]];
    assert_eq!(read("%%MatrixMarket matrix coordinate pattern symmetric\n2 2 1\n2 1\n"), Ok(path.clone()));
    assert_eq!(read("0,1\n1,0\n"), Ok(path));
}

#[test]
fn bad_text_is_refused_at_its_line() {
    let market = |rest: &str| format!("%%MatrixMarket matrix {rest}");
    let cases = [
        ("\n# nothing\n".into(), "empty"),
        ("1 2 3\n4 5 6\n".into(), "2 x 3, which is not square"),
        ("1 2 3\r\n\r\n2 5\r\n3 6 9\r\n".into(), "line 3: 2 numbers, but the first row has 3"),
        ("1 2\n3 4\n".into(), "row 2, column 1 holds 3.0, but row 1, column 2 holds 2.0"),
        ("1,2\n2,nan\n".into(), "line 2, column 2: `nan` is not finite"),
        ("1,2,3\n2,,4\n3,4,5\n".into(), "line 2, column 2: `` is an empty cell"),
        ("#N/A,2\n2,1\n".into(), "line 1, column 1: `#N/A` is not a number"),
        ("1 50%\n50% 1\n".into(), "`50%` is not a number"),
        ("(1+0j) (2+1j)\n(2-1j) (1+0j)\n".into(), "complex"),
        ("0,5\t1,5\n1,5\t0,5\n".into(), "write decimals with a point"),
        ("1 2 1\n1 3 1\n2 3 1\n3 4 1\n".into(), "an edge list needs a first line"),
        ("3 2\n1 2 1\n".into(), "truncated: line 1 announces 2 entries, and 1 follow"),
        ("3 1\n1 2 1\n2 3 1\n".into(), "line 3: one entry more"),
        ("3 1\n0 2 1\n".into(), "line 2: the index 0 is not one of 1 to 3"),
        ("3 2\n1 2 1e308\n1 2 1e308\n".into(), "add up to infinity"),
        ("99999999999999999999999 1\n1 2 1\n".into(), "too large"),
        ("3 99999999999\n1 2 1\n".into(), "too many for 20 bytes"),
        ("PK\x03\x04".into(), "zip archive"),
        ("ab\0c".into(), "not text"),
        (market("coordinate complex general\n1 1 1\n1 1 1 0\n"), "complex"),
        (market("array real skew-symmetric\n2 2\n1\n"), "skew-symmetric"),
        (market("coordinate real general\n3 4 1\n1 1 1\n"), "not square"),
        (market("coordinate real general\n2 2 1\n1 2 1\n"), "not symmetric"),
        (market("array real general\n2 2\n1\n2\n3\n4\n"), "row 1, column 2 holds 3.0"),
        (market("array real general\n2 2\n1\n2\n2\n"), "3 of 4 entries"),
        (market("array real general\n1000000 1000000\n1\n"), "too many"),
        (market("coordinate real general\n0 0 0\n"), "empty"),
    ];
    for (text, part) in cases {
        assert_refused(read(String::as_bytes(&text)), part);
    }
    assert_refused(read_spec("/no/such/matrix.npy"), "/no/such/matrix.npy: cannot read");
}

#[test]
fn asymmetry_is_judged_by_the_precision_of_the_file() {
    let nearly = |gap: f64| [0.0, 1.0, 1.0 + gap, 0.0];
    let single = |gap| npy("<f4", false, "2, 2", nearly(gap).into_iter().flat_map(|x| (x as f32).to_le_bytes()));
    let double = |gap| npy("<f8", false, "2, 2", doubles(&nearly(gap)));
    let gap = 2f64.powi(-22);
    assert_eq!(read(single(gap)).unwrap()[1][0], 1.0 + gap / 2.0);
    assert_eq!(read(double(gap * gap)).unwrap()[1][0], 1.0 + gap * gap / 2.0);
    assert!(read("0 0.123456\n0.123457 0\n").is_ok());
    for bytes in [single(1e-3), double(gap), "0 0.123456000\n0.123457000 0".into(), "0 0.1\n0.2 0".into()] {
        assert_refused(read(bytes), "not symmetric");
    }
}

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
    assert_eq!(read_vector(&spec(&file, "")), Ok(vec![1.0, 2.0]));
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
        hdf5_file(|file| file.new_dataset_builder().chunk([7, 50]).with_data(&matrix).create("J")),
    ];
    for file in files {
        let rows = read_spec(&spec(&file, "")).unwrap();
        assert!((0..n).all(|i| rows[i] == matrix.row(i).to_vec()[..=i]));
    }
}

#[test]
fn vectors_are_a_row_or_a_column() {
    let texts = ["1\n-2.5\n", "1, -2.5", "field\r\n1\r\n-2.5\r\n", ",0\n0,1\n1,-2.5\n"];
    for text in texts {
        assert_eq!(vector(text), Ok(vec![1.0, -2.5]), "{text}");
    }
    assert_eq!(vector(npy("<f8", false, "2,", doubles(&[1.0, -2.5]))), Ok(vec![1.0, -2.5]));
    assert_refused(vector(npy("<f8", false, "2,", doubles(&[1.0, f64::INFINITY]))), "entry 2");
    assert_refused(vector("1,5\n2,5\n"), "a comma separates columns");
    for missing in ["NA", "#DIV/0!", "1.5x", "\"\""] {
        assert_refused(vector(format!("{missing}\n1\n")), "line 1");
    }
}

#[test]
fn tables_come_row_by_row() {
    let by_columns = npy("<f8", true, "2, 3", doubles(&[1.0, 4.0, 2.0, 5.0, 3.0, 6.0]));
    for bytes in [by_columns, "a,b,weight\n1,2,3\n4,5,6\n".into()] {
        assert_eq!(read_table(&spec(&saved(bytes), "")), Ok(arr2(&[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])));
    }
}

/// The matrix with this lower triangle, in every format but HDF5.
fn in_every_format(lower: &[Vec<f64>]) -> Vec<Vec<u8>> {
    let n = lower.len();
    let all: Vec<_> = (0..n).flat_map(|i| (0..n).map(move |j| (i, j, lower[i.max(j)][i.min(j)]))).collect();
    let upper: Vec<_> = all.iter().copied().filter(|(i, j, _)| i <= j).collect();
    let list = |header: String, entries: &[(usize, usize, f64)]| {
        entries.iter().rev().fold(header, |text, (i, j, value)| text + &format!("{} {} {value:e}\n", j + 1, i + 1))
    };
    let (mut csv, mut array) = (String::new(), format!("%%MatrixMarket matrix array real symmetric\n{n} {n}\n"));
    all.iter().for_each(|&(_, j, value)| write!(csv, "{value}{}", if j + 1 == n { "\r\n" } else { "," }).unwrap());
    upper.iter().for_each(|(_, _, value)| writeln!(array, "{value}").unwrap());
    let banner = "%%MatrixMarket matrix coordinate real";
    vec![
        npy(">f8", true, &format!("{n}, {n}"), all.iter().flat_map(|entry| entry.2.to_be_bytes())),
        csv.into(),
        array.into(),
        list(format!("{n} {}\n", upper.len()), &upper).into(),
        list(format!("{banner} symmetric\n{n} {n} {}\n", upper.len()), &upper).into(),
        list(format!("{banner} general\n{n} {n} {}\n", all.len()), &all).into(),
    ]
}

fn lower_triangle(largest: usize) -> impl Strategy<Value = Vec<Vec<f64>>> {
    let entry = || prop_oneof![Just(0.0), Just(1.0), -1e3..1e3];
    (1..=largest)
        .prop_flat_map(move |n| (1..=n).map(|length| prop::collection::vec(entry(), length)).collect::<Vec<_>>())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn every_format_gives_the_wanted_rows(lower in lower_triangle(70), ranks in 1..4usize) {
        let wanted = |i: usize| (i / 3).is_multiple_of(ranks);
        let rows: Vec<_> = lower.iter().enumerate().map(|(i, row)| if wanted(i) { row.clone() } else { vec![] }).collect();
        for bytes in in_every_format(&lower) {
            prop_assert_eq!(&read_rows(&spec(&saved(bytes), ""), &wanted).unwrap(), &rows);
        }
    }

    #[test]
    fn one_unequal_pair_is_found_by_the_owner_of_its_row(n in 2..80usize, place: (prop::sample::Index, prop::sample::Index)) {
        let i = 1 + place.0.index(n - 1);
        let j = place.1.index(i);
        let file = saved(npy("|i1", false, &format!("{n}, {n}"), (0..n * n).map(|at| u8::from(at == j * n + i))));
        assert_refused(read_rows(&spec(&file, ""), &|row| row == i), &format!("row {}, column {} holds 0.0", i + 1, j + 1));
        prop_assert!(read_rows(&spec(&file, ""), &|row| row != i).is_ok());
    }

    #[test]
    fn a_damaged_file_is_refused_or_finite(
        lower in lower_triangle(4),
        edits in prop::collection::vec((any::<prop::sample::Index>(), prop::sample::select(&b"\0\n\r ,;#%\"'(9e-\xff"[..])), 1..4),
        kept in 0.5..1.5f64,
    ) {
        for mut bytes in in_every_format(&lower) {
            edits.iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = *byte);
            bytes.truncate((kept * bytes.len() as f64) as usize);
            let file = saved(bytes);
            match MatrixFile::open(&spec(&file, "")).and_then(|matrix| matrix.read_rows(&|_| true)) {
                Ok(LowerRows::Dense(rows)) => prop_assert!(rows.iter().flatten().all(|value| value.is_finite())),
                Ok(LowerRows::Sparse(entries)) => prop_assert!(entries.iter().all(|&(i, j, x)| j <= i && x.is_finite())),
                Err(_) => {}
            }
        }
    }
}
