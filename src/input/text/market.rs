//! Matrix Market: its banner, and its dense `array` format.

use super::coordinate::{Columns, Coordinates, require_room};
use super::digits::Digits;
use super::lines::Lines;
use crate::error::{Error, Result, require};
use crate::input::array::{Array, Dense, Mirror, Order, Receiver, Storage, complex, side};
use crate::input::limits::require_size;
use crate::input::source::Source;

/// `None` if the file has no banner.
pub fn open(source: &Source) -> Result<Option<Array>> {
    let Some((number, banner)) = Lines::leading_comment(source, "matrixmarket")? else { return Ok(None) };
    let mut lines = Lines::after(source, number)?;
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
    let storage = match (format, sizes.as_deref()) {
        ("coordinate", Some(&[rows, columns, entries])) => {
            if mirrored {
                side(&[rows, columns])?;
            }
            require_room(source, line.number, entries as f64)?;
            let listed = Coordinates {
                source: source.clone(),
                preamble: line.number,
                columns: if pattern { Columns::UNWEIGHTED } else { Columns::WEIGHTED },
                announced_on: Some(line.number),
                shape: [rows, columns],
                index_base: 1,
                entries,
            };
            Storage::Sparse(listed.into_sparse(if mirrored { Mirror::Added } else { Mirror::Stored })?)
        }
        ("array", Some(&[rows, columns])) => Storage::Dense(open_array(source, line.number, rows, columns, mirrored)?),
        ("array", _) => return Err(line.error("expected the sizes `rows columns`")),
        _ => return Err(line.error("expected the sizes `rows columns entries`")),
    };
    Ok(Some(Array::new(storage, format!("Matrix Market ({format} {field} {symmetry})"))))
}

/// The values after line `header` run column by column; from the diagonal down, if `mirrored`.
fn open_array(source: &Source, header: usize, rows: usize, columns: usize, mirrored: bool) -> Result<Dense> {
    if mirrored { side(&[rows, columns]).map(drop) } else { require_size(rows.max(columns)) }?;
    let entries = if mirrored { rows * (rows + 1) / 2 } else { rows * columns };
    require_room(source, header, entries as f64)?;
    let source = source.clone();
    let scan = move |receive: Receiver| {
        let (mut lines, mut digits) = (Lines::after(&source, header)?, Digits::default());
        let mut column = Vec::new();
        let (mut count, mut finished_columns) = (0, 0);
        while let Some(line) = lines.next()? {
            for (place, field) in line.fields().enumerate() {
                if count == entries {
                    return Err(line.error(format!("one entry more than the {entries} of this matrix")));
                }
                column.push(digits.count(field, line.value(place, field)?));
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
