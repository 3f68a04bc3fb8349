mod binary;
mod edges;
mod labels;
mod round_trip;
mod text;
mod writers;

use super::*;
use tempfile::NamedTempFile;

fn saved(bytes: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

fn spec(file: &NamedTempFile, dataset: &str) -> String {
    format!("{}{dataset}", file.path().display())
}

fn hints() -> Hints {
    Hints::new("matrix", None)
}

/// The wanted rows of the lower triangle, filled out if the file is sparse.
fn read_rows(spec: &str, hints: Hints, wanted: &dyn Fn(usize) -> bool) -> Result<(Vec<Vec<f64>>, Account)> {
    let file = MatrixFile::open(spec, hints)?;
    let contents = file.read_rows(wanted)?;
    let account = file.account(&contents.findings);
    let entries = match contents.rows {
        LowerRows::Dense(rows) => return Ok((rows, account)),
        LowerRows::Sparse(entries) => entries,
    };
    assert!(entries.is_sorted_by(|a, b| (a.0, a.1) < (b.0, b.1)) && entries.iter().all(|entry| entry.2 != 0.0));
    let mut rows: Vec<_> = (0..file.n()).map(|i| vec![0.0; if wanted(i) { i + 1 } else { 0 }]).collect();
    entries.into_iter().for_each(|(i, j, value)| rows[i][j] = value);
    Ok((rows, account))
}

fn read_spec(spec: &str) -> Result<Vec<Vec<f64>>> {
    Ok(read_rows(spec, hints(), &|_| true)?.0)
}

fn read_with(bytes: impl AsRef<[u8]>, hints: Hints) -> Result<(Vec<Vec<f64>>, Account)> {
    read_rows(&spec(&saved(bytes), ""), hints, &|_| true)
}

fn read(bytes: impl AsRef<[u8]>) -> Result<Vec<Vec<f64>>> {
    Ok(read_with(bytes, hints())?.0)
}

fn vector(bytes: impl AsRef<[u8]>) -> Result<Vec<f64>> {
    Ok(read_vector(&spec(&saved(bytes), ""), Hints::new("field", None))?.0)
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, part: &str) {
    let message = result.expect_err(part).to_string();
    assert!(message.contains(part), "`{part}` is not in: {message}");
}

/// Expects one doubt, which says `part`; or none.
#[track_caller]
fn assert_doubt(account: &Account, part: Option<&str>) {
    let found: Vec<_> = account.doubts.iter().map(|doubt| part.is_some_and(|part| doubt.contains(part))).collect();
    assert_eq!(found, part.map_or(vec![], |_| vec![true]), "{account:?}");
}
