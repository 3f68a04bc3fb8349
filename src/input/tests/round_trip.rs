//! Random matrices, tables and vectors, written in each form with awkward labels, are read back equal.

use super::writers::*;
use super::*;
use proptest::prelude::*;
use proptest::sample::{Index, subsequence};
use proptest::test_runner::RngSeed;
use std::ops::RangeInclusive;

/// Labels that look like numbers, missing values, comments or several fields.
const AWKWARD: [&str; 28] = [
    "(Intercept)",
    "INF",
    "nan",
    "NA",
    "#N/A",
    "5HT1a",
    "2024-01-31",
    "2024-01-31 12:00:00",
    "31.01.2024",
    "left a",
    "a, b",
    "x;y",
    "GDP % change",
    "item #1",
    "5\" disk",
    "-",
    "1e",
    "12",
    "2020",
    "β₁",
    "c",
    "p",
    "source",
    "1/2",
    "$x$",
    "a 1",
    "50%",
    "[0, 1)",
];

/// How a program writes a table.
#[derive(Clone, Copy, Debug)]
struct Style {
    separator: &'static str,
    quotes_all_labels: bool,
    /// What stands above the row labels, if anything does.
    corner: Option<&'static str>,
}

const PANDAS: Style = Style { separator: ",", quotes_all_labels: false, corner: Some("") };
const STYLES: [Style; 6] = [
    PANDAS,
    Style { separator: "\t", ..PANDAS },
    Style { separator: ";", ..PANDAS },
    Style { corner: Some("index"), ..PANDAS },
    // R's write.csv and write.table.
    Style { quotes_all_labels: true, ..PANDAS },
    Style { separator: " ", quotes_all_labels: true, corner: None },
];

impl Style {
    fn label(self, label: &str) -> String {
        let quote = if self.separator == " " { "\\\"" } else { "\"\"" };
        let is_quoted = self.quotes_all_labels || label.contains(self.separator) || label.contains('"');
        if is_quoted { format!("\"{}\"", label.replace('"', quote)) } else { label.into() }
    }

    fn write(self, table: &Array2<f64>, header: Option<&[&str]>, row_labels: Option<&[&str]>) -> String {
        let number = |value: &f64| format!("{value:?}").replace('.', if self.separator == ";" { "," } else { "." });
        let corner = self.corner.filter(|_| row_labels.is_some());
        let names =
            header.map(|names| corner.iter().chain(&names[..table.ncols()]).map(|name| self.label(name)).collect());
        let rows = table.rows().into_iter().enumerate().map(|(i, row)| {
            row_labels.map(|labels| self.label(labels[i])).into_iter().chain(row.iter().map(number)).collect()
        });
        names.into_iter().chain(rows).map(|fields: Vec<String>| fields.join(self.separator) + "\r\n").collect()
    }
}

/// The forms that hold a table of any shape, except HDF5.
fn table_forms(table: &Array2<f64>) -> Vec<Vec<u8>> {
    let (array, (rows, columns)) = (table.clone().into_dyn(), table.dim());
    let plain =
        table.rows().into_iter().map(|row| row.iter().map(|value| format!(" {value:.17e}")).collect::<String>() + "\n");
    let by_columns: String = table.t().iter().map(|value| format!("{value}\n")).collect();
    let listed: String =
        table.indexed_iter().map(|((i, j), value)| format!("{} {} {value:e}\n", i + 1, j + 1)).collect();
    let streams = [
        npy_of(&array, false),
        npy_of(&array, true),
        plain.collect::<String>().into(),
        format!("%%MatrixMarket matrix array real general\n{rows} {columns}\n{by_columns}").into(),
        format!("%%MatrixMarket matrix coordinate real general\n{rows} {columns} {}\n{listed}", table.len()).into(),
    ];
    let archives = [
        npz(false, &[("J", npy_of(&array, true))]),
        npz(true, &[("J", npy_of(&array, false))]),
        mat(&array, true, false),
        mat(&array, false, true),
        sparse_mat(table),
    ];
    streams.iter().map(|bytes| gzip(bytes)).chain(streams.clone()).chain(archives).collect()
}

fn hdf5_forms(table: &Array2<f64>) -> [NamedTempFile; 4] {
    let array = table.clone().into_dyn();
    [hdf5_of(&array, false), hdf5_of(&array, true), sparse_hdf5(table), scaled_hdf5(table)]
}

/// The forms that only a symmetric matrix has.
fn matrix_forms(matrix: &Array2<f64>) -> Vec<Vec<u8>> {
    let n = matrix.nrows();
    let upper: Vec<_> = matrix.indexed_iter().filter(|((i, j), _)| i <= j).collect();
    let count = upper.len();
    let list = |header: &str, line: &dyn Fn(usize, usize, f64) -> String| {
        upper.iter().fold(header.to_owned(), |text, &((i, j), &value)| text + &line(i, j, value) + "\n").into_bytes()
    };
    let from_zero = |i: usize, j: usize, value: f64| format!("{i} {j} {value:?}");
    let from_one = |i: usize, j: usize, value: f64| from_zero(j + 1, i + 1, value);
    let Compressed { starts, rows, columns, values } = Compressed::of(matrix);
    let mut forms = vec![
        list(&format!("%%MatrixMarket matrix array real symmetric\n{n} {n}\n"), &|_, _, value| value.to_string()),
        list(&format!("%%MatrixMarket matrix coordinate real symmetric\n{n} {n} {count}\n"), &from_one),
        list(&format!("{n} {count}\n"), &from_one),
        list(&format!("{n} {count}\n"), &from_zero),
        list("# vartype=SPIN\n", &from_zero),
        list(&format!("c a graph\np edge {n} {count}\n"), &|i, j, value| format!("e {}", from_one(i, j, value))),
        list("", &|i, j, value| format!("{i} {j} {{'weight': {value:?}}}")),
        list("weight,source,target\n", &|i, j, value| format!("{value},{i},{j}")),
        scipy("csr", n, &[("indptr", &starts), ("indices", &rows), ("data", &values)]),
        scipy("csc", n, &[("indptr", &starts), ("indices", &rows), ("data", &values)]),
        scipy("coo", n, &[("row", &rows), ("col", &columns), ("data", &values)]),
    ];
    // Shorter lists without a header could be dense matrices.
    if n > 2 {
        forms.extend([list("", &from_zero), gzip(&list("", &from_one))]);
        forms.push(list("i,j,J\n", &|i, j, value| format!("{i},{j},{value}")));
    }
    forms
}

fn table(rows: RangeInclusive<usize>, columns: RangeInclusive<usize>) -> impl Strategy<Value = Array2<f64>> {
    let entry = || prop_oneof![Just(0.0), Just(1.0), -1e3..1e3, -1e-7..1e-7];
    (rows, columns).prop_flat_map(move |shape| {
        prop::collection::vec(entry(), shape.0 * shape.1)
            .prop_map(move |values| Array2::from_shape_vec(shape, values).unwrap())
    })
}

fn matrix(sizes: RangeInclusive<usize>) -> impl Strategy<Value = Array2<f64>> {
    let mirrored = |table: Array2<f64>| Array2::from_shape_fn(table.dim(), |(i, j)| table[[i.max(j), i.min(j)]]);
    sizes.prop_flat_map(move |n| table(n..=n, n..=n).prop_map(mirrored))
}

fn labels() -> impl Strategy<Value = Vec<&'static str>> {
    let counted = |names: [&'static str; 8]| Just(names.to_vec());
    prop_oneof![
        8 => subsequence(AWKWARD.to_vec(), 8).prop_shuffle(),
        1 => counted(["0", "1", "2", "3", "4", "5", "6", "7"]),
        1 => counted(["1999", "2003", "2001", "7", "-4", "0", "12", "5"]),
    ]
}

fn lower_rows(matrix: &Array2<f64>, wanted: &dyn Fn(usize) -> bool) -> Vec<Vec<f64>> {
    (0..matrix.nrows()).map(|i| matrix.row(i).to_vec()[..if wanted(i) { i + 1 } else { 0 }].to_vec()).collect()
}

fn read_as(file: &NamedTempFile, is_vector: bool, labels: Option<Labels>) -> Result<Vec<f64>> {
    let (name, hints) = (spec(file, ""), Hints::new("list", labels));
    Ok(if is_vector { read_vector(&name, hints)?.0 } else { read_table(&name, hints)?.0.into_iter().collect() })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn every_form_of_a_matrix_gives_the_wanted_rows(matrix in prop_oneof![matrix(1..=5), matrix(30..=40)], ranks in 1..4usize) {
        let wanted = |i: usize| (i / 3).is_multiple_of(ranks);
        let files = [table_forms(&matrix), matrix_forms(&matrix)].concat().into_iter().map(saved).chain(hdf5_forms(&matrix));
        for (form, file) in files.enumerate() {
            let rows = read_rows(&spec(&file, ""), hints(), &wanted).map(|(rows, _)| rows);
            prop_assert_eq!(rows, Ok(lower_rows(&matrix, &wanted)), "form {}", form);
        }
    }

    #[test]
    fn every_form_of_a_table_or_a_vector_gives_its_rows(table in table(1..=6, 1..=4)) {
        let values: Vec<f64> = table.iter().copied().collect();
        for (form, file) in table_forms(&table).into_iter().map(saved).chain(hdf5_forms(&table)).enumerate() {
            prop_assert_eq!(read_as(&file, false, None), Ok(values.clone()), "form {}", form);
            if table.shape().contains(&1) {
                prop_assert_eq!(read_as(&file, true, None), Ok(values.clone()), "form {}", form);
            }
        }
    }

    #[test]
    fn one_unequal_pair_is_found_by_the_owner_of_its_row(n in 2..80usize, place: (Index, Index)) {
        let i = 1 + place.0.index(n - 1);
        let j = place.1.index(i);
        let file = saved(npy("|i1", false, &format!("{n}, {n}"), (0..n * n).map(|at| 1 + u8::from(at == j * n + i))));
        let read = |wanted: &dyn Fn(usize) -> bool| read_rows(&spec(&file, ""), hints(), wanted);
        assert_refused(read(&|row| row == i), &format!("row {}, column {} holds 1.0", i + 1, j + 1));
        prop_assert!(read(&|row| row != i).is_ok());
    }

    #[test]
    fn a_damaged_file_is_refused_or_finite(
        matrix in matrix(1..=4),
        edits in prop::collection::vec((any::<Index>(), prop::sample::select(&b"\0\n\r ,;#%\"'(9e-\xff"[..])), 1..4),
        kept in 0.5..2f64,
    ) {
        for mut bytes in [table_forms(&matrix), matrix_forms(&matrix)].concat() {
            edits.iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = *byte);
            bytes.truncate((kept * bytes.len() as f64) as usize);
            let file = saved(bytes);
            // The runner refuses a size that does not fit in memory.
            let Some(matrix) = MatrixFile::open(&spec(&file, ""), hints()).ok().filter(|matrix| matrix.n() < 1000) else { continue };
            match matrix.read_rows(&|_| true).map(|contents| contents.rows) {
                Ok(LowerRows::Dense(rows)) => prop_assert!(rows.iter().flatten().all(|value| value.is_finite())),
                Ok(LowerRows::Sparse(entries)) => prop_assert!(entries.iter().all(|&(i, j, x)| j <= i && x.is_finite())),
                Err(_) => {}
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(2), ..ProptestConfig::default() })]

    #[test]
    fn a_matrix_is_found_under_any_labels(matrix in matrix(3..=8), labels in labels()) {
        for style in STYLES {
            for row_labels in [Some(&labels[..]), None] {
                let text = style.write(&matrix, Some(&labels), row_labels);
                prop_assert_eq!(read(&text), Ok(lower_rows(&matrix, &|_| true)), "{}", text);
            }
        }
    }

    #[test]
    fn a_table_or_a_vector_is_found_under_any_labels(table in table(2..=8, 1..=4), names in labels(), labels in labels()) {
        let (values, is_vector): (Vec<f64>, _) = (table.iter().copied().collect(), table.ncols() == 1);
        for style in STYLES {
            let text = style.write(&table, Some(&names), Some(&labels));
            prop_assert_eq!(read_as(&saved(&text), is_vector, None), Ok(values.clone()), "{}", text);
            // Without a corner, position cannot tell a label such as 12 from a value.
            let halves = [(Labels::Header, Some(&names[..]), None), (Labels::Rows, None, Some(&labels[..]))];
            for (flag, header, row_labels) in halves {
                let text = style.write(&table, header, row_labels);
                if style.separator == ";" && !text.lines().last().unwrap().contains(';') {
                    continue;
                }
                let file = saved(&text);
                prop_assert_eq!(read_as(&file, is_vector, Some(flag)), Ok(values.clone()), "{}", text);
                let has_number = header.or(row_labels).unwrap().iter().any(|label| label.parse::<i64>().is_ok());
                let unaided = read_as(&file, is_vector, None);
                prop_assert!(has_number || unaided.is_err() || unaided == Ok(values.clone()), "{}", text);
            }
        }
    }
}
