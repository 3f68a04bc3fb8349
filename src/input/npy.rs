//! NumPy's .npy: a header that is a Python dictionary, then the raw values.

use super::array::{BLOCK, Dense, Order, Sink, complex, describe, float_rounding, unreadable};
use crate::error::{Error, Result, require};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

pub const MAGIC: &[u8] = b"\x93NUMPY";

/// Appends the values that these little-endian bytes hold.
type Decode = fn(&[u8], &mut Vec<f64>);

pub struct Npy {
    file: File,
    offset: u64,
    shape: Vec<usize>,
    order: Order,
    big_endian: bool,
    width: usize,
    decode: Decode,
    rounding: f64,
}

impl Npy {
    /// `start` holds the first bytes of a file of `length` bytes.
    pub fn open(path: &Path, start: &[u8], length: u64) -> Result<Self> {
        let broken = || Error::input("the .npy header is truncated or damaged");
        let (header, offset) = header(start).ok_or_else(broken)?;
        let value_of = |key: &str| Some(header.split_once(&format!("'{key}':"))?.1);
        let descriptor = value_of("descr").ok_or_else(broken)?;
        let descriptor = between(descriptor, '\'', '\'').unwrap_or("structured");
        let code = descriptor.trim_start_matches(['<', '>', '|', '=']);
        let (width, decode) = decoder(code)?;
        let lengths = value_of("shape").and_then(|rest| between(rest, '(', ')')).ok_or_else(broken)?;
        let shape = lengths.split_terminator(',').map(|length| length.trim_end_matches('L').parse());
        let shape: Vec<usize> = shape.collect::<std::result::Result<_, _>>().map_err(|_| broken())?;
        let needed = shape.iter().fold(width as f64, |bytes, &length| bytes * length as f64);
        let held = length.saturating_sub(offset);
        require!(
            held as f64 == needed,
            "the file {}: an array of {} takes {needed} bytes, and it holds {held}",
            if (held as f64) < needed { "is truncated" } else { "has more than its array" },
            describe(&shape)
        );
        let by_columns = value_of("fortran_order").ok_or_else(broken)?.starts_with("True");
        Ok(Self {
            file: File::open(path).map_err(unreadable)?,
            offset,
            shape,
            order: if by_columns { Order::Columns } else { Order::Rows },
            big_endian: descriptor.starts_with('>'),
            width,
            decode,
            rounding: if code.starts_with('f') { float_rounding(width) } else { 0.0 },
        })
    }
}

impl Dense for Npy {
    fn shape(&self) -> Vec<usize> {
        self.shape.clone()
    }

    fn order(&self) -> Order {
        self.order
    }

    fn scan(&self, sink: Sink) -> Result<f64> {
        let (count, mut bytes, mut values) = (self.shape.iter().product(), Vec::new(), Vec::new());
        for first in (0..count).step_by(BLOCK) {
            bytes.resize(BLOCK.min(count - first) * self.width, 0);
            self.file.read_exact_at(&mut bytes, self.offset + (first * self.width) as u64).map_err(unreadable)?;
            if self.big_endian {
                bytes.chunks_exact_mut(self.width).for_each(<[u8]>::reverse);
            }
            values.clear();
            (self.decode)(&bytes, &mut values);
            sink(&values)?;
        }
        Ok(self.rounding)
    }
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
        "f2" => stored_as!(u16, half_precision),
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

fn half_precision(bits: u16) -> f64 {
    let size = match (i32::from(bits >> 10 & 31), f64::from(bits & 1023)) {
        (0, fraction) => libm::ldexp(fraction, -24),
        (31, 0.0) => f64::INFINITY,
        (31, _) => f64::NAN,
        (exponent, fraction) => libm::ldexp(1024.0 + fraction, exponent - 25),
    };
    if bits >> 15 == 1 { -size } else { size }
}
