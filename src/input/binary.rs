//! Arrays of binary numbers, which are drawn block by block, so that several can be read side by side.

use super::array::{BLOCK, Dense, Order, Receiver, entry_count, float_rounding};
use super::source::{Source, unreadable};
use crate::error::Result;
use std::io::{self, Read};

type Blocks = Box<dyn Iterator<Item = Result<Vec<f64>>>>;

pub struct Binary {
    pub shape: Vec<usize>,
    pub order: Order,
    /// The asymmetry that the precision explains, as a share of the largest entry.
    pub rounding: f64,
    pub blocks: Box<dyn Fn() -> Result<Blocks> + Send + Sync>,
}

/// How one number is stored.
#[derive(Clone, Copy)]
pub struct Encoding {
    pub width: usize,
    is_float: bool,
    is_big_endian: bool,
    /// From little-endian bytes.
    decode: fn(&[u8]) -> Vec<f64>,
}

impl Encoding {
    /// By NumPy's code for a real type, such as `f8`.
    pub fn of(code: &str, is_big_endian: bool) -> Option<Self> {
        macro_rules! stored_as {
            ($type:ty, $convert:expr) => {
                Some(Self {
                    width: size_of::<$type>(),
                    is_float: code.starts_with('f'),
                    is_big_endian,
                    decode: |bytes| {
                        bytes.as_chunks().0.iter().map(|&bytes| <$type>::from_le_bytes(bytes)).map($convert).collect()
                    },
                })
            };
        }
        match code {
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
            _ => None,
        }
    }

    fn read(self, reader: &mut dyn Read, count: usize, bytes: &mut Vec<u8>) -> io::Result<Vec<f64>> {
        bytes.resize(count * self.width, 0);
        reader.read_exact(bytes)?;
        if self.is_big_endian {
            bytes.chunks_exact_mut(self.width).for_each(<[u8]>::reverse);
        }
        Ok((self.decode)(bytes))
    }
}

impl Binary {
    /// Numbers that follow each other from `offset` on. The source must have room for them.
    pub fn contiguous(source: Source, offset: u64, encoding: Encoding, shape: Vec<usize>, order: Order) -> Self {
        let count = entry_count(&shape);
        let blocks = move || {
            let (mut reader, mut bytes, has_checksum) = (source.reader(offset)?, Vec::new(), source.has_checksum());
            let block = move |first: usize| {
                let values = encoding.read(&mut reader, BLOCK.min(count - first), &mut bytes).map_err(unreadable)?;
                if has_checksum && first + BLOCK >= count {
                    io::copy(&mut reader, &mut io::sink()).map_err(unreadable)?;
                }
                Ok(values)
            };
            Ok(Box::new((0..count).step_by(BLOCK).map(block)) as Blocks)
        };
        let rounding = if encoding.is_float { float_rounding(encoding.width) } else { 0.0 };
        Self { shape, order, rounding, blocks: Box::new(blocks) }
    }

    pub fn count(&self) -> usize {
        entry_count(&self.shape)
    }

    /// The numbers one by one, in the order of the file.
    pub fn numbers(&self) -> Result<impl Iterator<Item = Result<f64>> + use<>> {
        Ok((self.blocks)()?.flat_map(|block| {
            let (values, error) = block.map_or_else(|error| (Vec::new(), Some(error)), |values| (values, None));
            values.into_iter().map(Ok).chain(error.map(Err))
        }))
    }

    pub fn into_dense(self) -> Dense {
        let Self { shape, order, rounding, blocks } = self;
        let scan = move |receive: Receiver| blocks()?.try_for_each(|block| receive(&block?)).map(|()| rounding);
        Dense { shape, order, scan: Box::new(scan) }
    }
}
