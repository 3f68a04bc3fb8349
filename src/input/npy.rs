//! NumPy's .npy: a header that is a Python dictionary, then the raw values.

use super::array::{Order, complex, describe};
use super::binary::{Binary, Encoding};
use super::source::Source;
use crate::error::{Error, Result, require};

pub const MAGIC: &[u8] = b"\x93NUMPY";

pub fn open(source: &Source) -> Result<Binary> {
    let broken = || Error::input("the .npy header is truncated or damaged");
    let (header, offset) = header(&source.start()?).ok_or_else(broken)?;
    let value_of = |key: &str| header.split_once(&format!("'{key}':")).map(|(_, rest)| rest).ok_or_else(broken);

    let descriptor = between(value_of("descr")?, '\'', '\'').unwrap_or("structured");
    let code = descriptor.trim_start_matches(['<', '>', '|', '=']);
    let encoding = Encoding::of(code, descriptor.starts_with('>')).ok_or_else(|| match code {
        "c8" | "c16" | "c32" => complex(),
        "O" => Error::input(
            "the dtype `O` is a pickled object: save an array with astype(float), and a sparse matrix with save_npz",
        ),
        _ => Error::input(format!("the dtype `{code}` cannot be read: save the array with astype(float)")),
    })?;

    let lengths = between(value_of("shape")?, '(', ')').ok_or_else(broken)?.split_terminator(',');
    let shape = lengths.map(|length| length.trim_end_matches('L').parse().map_err(|_| broken()));
    let shape = shape.collect::<Result<Vec<usize>>>()?;
    let needed = shape.iter().fold(encoding.width as f64, |bytes, &length| bytes * length as f64);
    let held = source.length.saturating_sub(offset);
    let fault = if (held as f64) < needed { "is truncated" } else { "has more than its array" };
    let sides = describe(&shape);
    require!(held as f64 == needed, "the file {fault}: an array of {sides} takes {needed} bytes, and it holds {held}");
    let order = if value_of("fortran_order")?.starts_with("True") { Order::Columns } else { Order::Rows };
    Ok(Binary::contiguous(source.clone(), offset, encoding, shape, order))
}

/// A short ASCII word, stored as bytes or as Unicode.
pub fn word(source: &Source) -> Option<String> {
    let start = source.start().ok()?;
    let letters = start[header(&start)?.1 as usize..].iter().filter(|byte| byte.is_ascii_graphic());
    Some(letters.take(16).copied().map(char::from).collect())
}

/// The dictionary without its spaces, and the offset of the values.
fn header(start: &[u8]) -> Option<(String, u64)> {
    let (first, length) = match *start.strip_prefix(MAGIC)? {
        [1, _, a, b, ..] => (10, u32::from_le_bytes([a, b, 0, 0])),
        [2 | 3, _, a, b, c, d, ..] => (12, u32::from_le_bytes([a, b, c, d])),
        _ => return None,
    };
    let end = first + length as usize;
    Some((String::from_utf8_lossy(start.get(first..end)?).replace(' ', "").replace('"', "'"), end as u64))
}

fn between(text: &str, open: char, close: char) -> Option<&str> {
    Some(text.strip_prefix(open)?.split_once(close)?.0)
}
