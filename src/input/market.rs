//! Matrix Market: its banner, and its dense `array` format.

use super::array::{Dense, Order, Receiver, complex, require_size, side};
use super::coordinate::{Coordinates, Storage, require_room};
use super::lines::{Digits, Lines};
use crate::error::{Error, Result, require};
use std::path::Path;

/// `None` if the file has no banner.
pub fn open(path: &Path) -> Result<Option<Storage>> {
    let mut lines = Lines::open(path)?;
    let Some(banner) = banner(&mut lines)? else { return Ok(None) };
    let [_, "matrix", format @ ("coordinate" | "array"), field, symmetry] =
        banner.split_whitespace().collect::<Vec<_>>()[..]
    else {
        return Err(Error::input("the banner must read `%%MatrixMarket matrix coordinate|array FIELD SYMMETRY`"));
    };
    let pattern = match field {
        "real" | "double" | "integer" | "unsigned-integer" => false,
        "pattern" if format == "coordinate" => true,
        "complex" => return Err(complex()),
        _ => return Err(Error::input(format!("the banner's field `{field}` is unknown for the {format} format"))),
    };
    let mirrored = match symmetry {
        "general" => false,
        "symmetric" | "hermitian" => true,
        "skew-symmetric" => return Err(Error::input("the matrix is skew-symmetric, and a symmetric one is needed")),
        _ => return Err(Error::input(format!("the banner's symmetry `{symmetry}` is unknown"))),
    };
    let line = lines.next()?.ok_or_else(|| Error::input("the file is truncated: it ends before its sizes"))?;
    let sizes: Option<Vec<_>> = line.fields().map(|field| line.whole(field)).collect();
    Ok(Some(match (format, sizes.as_deref()) {
        ("coordinate", Some(&[rows, columns, entries])) => {
            let listed = Coordinates::new(path, line.number, side(&[rows, columns])?, entries)?;
            Storage::Sparse(Coordinates { mirrored, pattern, ..listed })
        }
        ("array", Some(&[rows, columns])) => Storage::Dense(open_array(path, line.number, rows, columns, mirrored)?),
        ("array", _) => return Err(line.error("expected the sizes `rows columns`")),
        _ => return Err(line.error("expected the sizes `rows columns entries`")),
    }))
}

/// In lower case, if it stands before the first line of data.
fn banner(lines: &mut Lines) -> Result<Option<String>> {
    while let Some(line) = lines.next_raw()?.map(str::trim) {
        if !line.is_empty() && !line.starts_with(['%', '#']) {
            break;
        }
        let words = line.trim_start_matches('%').to_lowercase();
        if words.starts_with("matrixmarket") {
            return Ok(Some(words));
        }
    }
    Ok(None)
}

/// The values after line `header` run column by column; from the diagonal down, if `mirrored`.
fn open_array(path: &Path, header: usize, rows: usize, columns: usize, mirrored: bool) -> Result<Dense> {
    if mirrored { side(&[rows, columns]).map(drop) } else { require_size(rows.max(columns)) }?;
    let entries = if mirrored { rows * (rows + 1) / 2 } else { rows * columns };
    require_room(path, header, entries as f64)?;
    let path = path.to_owned();
    let scan = move |receive: Receiver| {
        let (mut lines, mut digits) = (Lines::after(&path, header)?, Digits::default());
        let mut column = Vec::new();
        let (mut count, mut finished_columns) = (0, 0);
        while let Some(line) = lines.next()? {
            for (place, field) in line.fields().enumerate() {
                if count == entries {
                    return Err(line.error(format!("one entry more than the {entries} of this matrix")));
                }
                column.push(line.value(place, field)?);
                digits.count(field);
                count += 1;
                if column.len() == rows {
                    receive(&column)?;
                    finished_columns += 1;
                    column.truncate(if mirrored { finished_columns } else { 0 });
                    column.fill(0.0);
                }
            }
        }
        require!(count == entries, "the file is truncated: it has {count} of {entries} entries");
        Ok(digits.rounding())
    };
    let order = if mirrored { Order::UpperTriangle } else { Order::Columns };
    Ok(Dense { shape: vec![rows, columns], order, scan: Box::new(scan) })
}
