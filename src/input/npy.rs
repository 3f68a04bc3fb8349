//! NumPy's .npy: a header that is a Python dictionary, then the raw values.

use super::array::{BLOCK, Dense, Order, Receiver, complex, describe, float_rounding, unreadable};
use crate::error::{Error, Result, require};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

pub const MAGIC: &[u8] = b"\x93NUMPY";

/// Appends the values that these little-endian bytes hold.
type Decode = fn(&[u8], &mut Vec<f64>);

/// `start` holds the first bytes of a file of `length` bytes.
pub fn open(path: &Path, start: &[u8], length: u64) -> Result<Dense> {
    let broken = || Error::input("the .npy header is truncated or damaged");
    let (header, offset) = header(start).ok_or_else(broken)?;
    let value_of = |key: &str| header.split_once(&format!("'{key}':")).map(|(_, rest)| rest).ok_or_else(broken);

    let descriptor = between(value_of("descr")?, '\'', '\'').unwrap_or("structured");
    let code = descriptor.trim_start_matches(['<', '>', '|', '=']);
    let big_endian = descriptor.starts_with('>');
    let (width, decode) = decoder(code)?;
    let rounding = if code.starts_with('f') { float_rounding(width) } else { 0.0 };

    let lengths = between(value_of("shape")?, '(', ')').ok_or_else(broken)?.split_terminator(',');
    let shape = lengths.map(|length| length.trim_end_matches('L').parse().map_err(|_| broken()));
    let shape = shape.collect::<Result<Vec<usize>>>()?;
    let needed = shape.iter().fold(width as f64, |bytes, &length| bytes * length as f64);
    let held = length.saturating_sub(offset);
    let fault = if (held as f64) < needed { "is truncated" } else { "has more than its array" };
    let sides = describe(&shape);
    require!(held as f64 == needed, "the file {fault}: an array of {sides} takes {needed} bytes, and it holds {held}");
    let order = if value_of("fortran_order")?.starts_with("True") { Order::Columns } else { Order::Rows };

    let file = File::open(path).map_err(unreadable)?;
    let scan = move |receive: Receiver| {
        let (mut bytes, mut values) = (Vec::new(), Vec::new());
        for first in (offset..length).step_by(BLOCK * width) {
            bytes.resize((BLOCK * width).min((length - first) as usize), 0);
            file.read_exact_at(&mut bytes, first).map_err(unreadable)?;
            if big_endian {
                bytes.chunks_exact_mut(width).for_each(<[u8]>::reverse);
            }
            values.clear();
            decode(&bytes, &mut values);
            receive(&values)?;
        }
        Ok(rounding)
    };
    Ok(Dense { shape, order, scan: Box::new(scan) })
}

/// The dictionary without its spaces, and the offset of the values.
fn header(start: &[u8]) -> Option<(String, u64)> {
    let (first, length) = match *start.get(MAGIC.len()..)? {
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

fn decoder(code: &str) -> Result<(usize, Decode)> {
    macro_rules! stored_as {
        ($type:ty, $convert:expr) => {
            (size_of::<$type>(), |bytes, values| {
                values.extend(bytes.as_chunks().0.iter().map(|&bytes| <$type>::from_le_bytes(bytes)).map($convert))
            })
        };
    }
    Ok(match code {
        "f8" => stored_as!(f64, f64::from),
        "f4" => stored_as!(f32, f64::from),
        "f2" => stored_as!(half::f16, f64::from),
        "i8" => stored_as!(i64, |value| value as f64),
        "i4" => stored_as!(i32, f64::from),
        "i2" => stored_as!(i16, f64::from),
        "i1" => stored_as!(i8, f64::from),
        "u8" => stored_as!(u64, |value| value as f64),
        "u4" => stored_as!(u32, f64::from),
        "u2" => stored_as!(u16, f64::from),
        "u1" | "b1" => stored_as!(u8, f64::from),
        "c8" | "c16" | "c32" => return Err(complex()),
        _ => return Err(Error::input(format!("the dtype `{code}` cannot be read: save the array with astype(float)"))),
    })
}
