//! MATLAB's default .mat (level 5, as `-v6` and `-v7` write it): tagged elements, which may be packed with zlib.
//!
//! The crates for this format unpack each variable whole, whatever its size, so the tags are read here.

use super::format::{Member, NamedArrays};
use super::sparse::{self, Positions};
use crate::error::{Error, Result, require};
use crate::input::array::{Array, DOUBLE_ROUNDING, Order, Storage, complex, entry_count};
use crate::input::binary::{Binary, Encoding};
use crate::input::limits::require_memory;
use crate::input::source::{Packing, Source, unreadable};
use std::collections::BTreeMap;
use std::io::{self, Read};

const HEADER_BYTES: usize = 128;
/// The types of elements.
const BYTES: u32 = 2;
const MATRIX: u32 = 14;
const COMPRESSED: u32 = 15;
/// The classes of variables.
const STRUCT: u32 = 2;
const SPARSE: u32 = 5;
const DOUBLE: u32 = 6;
const UINT64: u32 = 15;
const OPAQUE: u32 = 17;
/// The flags beside the class.
const LOGICAL: u32 = 0x200;
const COMPLEX: u32 = 0x800;
/// Limits on what is held to list a file's variables.
const LONGEST_DESCRIPTION: u64 = 1 << 20;
const MOST_VARIABLES: usize = 1 << 14;
const DEEPEST_STRUCT: usize = 8;

/// The header ends in the version and in two letters that show the byte order.
pub fn recognises(start: &[u8]) -> bool {
    matches!(start.get(HEADER_BYTES - 4..HEADER_BYTES), Some(b"\0\x01IM" | b"\x01\0MI"))
}

pub struct MatFile {
    /// A struct's fields appear as `struct/field`. An unreadable variable keeps its reason until it is asked for.
    variables: BTreeMap<String, Result<Variable>>,
}

struct Variable {
    source: Source,
    is_big_endian: bool,
    flags: u32,
    shape: Vec<usize>,
    /// The values, which in a sparse matrix follow the rows and the starts of the columns.
    elements: Vec<Element>,
}

#[derive(Clone, Copy)]
struct Element {
    data_type: u32,
    /// Where its data lie.
    offset: u64,
    bytes: u64,
    /// Where the next element starts.
    end: u64,
}

/// Reads elements in their order.
struct Cursor {
    source: Source,
    is_big_endian: bool,
    reader: Box<dyn Read>,
    position: u64,
}

impl Cursor {
    fn new(source: Source, is_big_endian: bool, position: u64) -> Result<Self> {
        Ok(Self { reader: source.reader(position)?, source, is_big_endian, position })
    }

    fn to_word(&self, bytes: [u8; 4]) -> u32 {
        if self.is_big_endian { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) }
    }

    fn word(&mut self) -> Result<u32> {
        let mut bytes = [0; 4];
        self.reader.read_exact(&mut bytes).map_err(unreadable)?;
        self.position += 4;
        Ok(self.to_word(bytes))
    }

    /// Up to four bytes of data share eight bytes with their tag. Longer data are padded to a multiple of eight.
    fn tag(&mut self) -> Result<Element> {
        let first = self.word()?;
        let (data_type, bytes, room) = match u64::from(first >> 16) {
            0 => self.word().map(u64::from).map(|bytes| (first, bytes, bytes.next_multiple_of(8)))?,
            bytes => (first & 0xffff, bytes, 4),
        };
        require!(bytes <= room && self.position + bytes <= self.source.length, "{}", damaged());
        Ok(Element { data_type, offset: self.position, bytes, end: self.position + room })
    }

    fn skip(&mut self, element: Element) -> Result<()> {
        let rest = element.end.checked_sub(self.position).ok_or_else(damaged)?;
        io::copy(&mut (&mut self.reader).take(rest), &mut io::sink()).map_err(unreadable)?;
        self.position = element.end;
        Ok(())
    }

    /// The data of a short element, such as a name.
    fn bytes(&mut self) -> Result<Vec<u8>> {
        let element = self.tag()?;
        require!(element.bytes <= LONGEST_DESCRIPTION, "{}", damaged());
        let mut bytes = vec![0; element.bytes as usize];
        self.reader.read_exact(&mut bytes).map_err(unreadable)?;
        self.position += element.bytes;
        self.skip(element).map(|()| bytes)
    }

    fn words(&mut self) -> Result<Vec<u32>> {
        Ok(self.bytes()?.as_chunks().0.iter().map(|&bytes| self.to_word(bytes)).collect())
    }

    /// For a variable that cannot be passed over without unpacking it.
    fn require_memory(&self) -> Result<()> {
        let is_packed = self.source.packing != Packing::None;
        require_memory(if is_packed { self.source.length as f64 } else { 0.0 }, "unpacking the variable")
    }
}

impl MatFile {
    pub fn open(source: &Source) -> Result<Self> {
        let is_big_endian = source.start()?.get(HEADER_BYTES - 1) == Some(&b'I');
        let (mut file, mut position) = (Self { variables: BTreeMap::new() }, HEADER_BYTES as u64);
        while position < source.length {
            let mut cursor = Cursor::new(source.clone(), is_big_endian, position)?;
            let mut element = cursor.tag()?;
            position = element.end;
            if element.data_type == COMPRESSED {
                position = element.offset + element.bytes;
                let packed = Source {
                    range: element.offset..position,
                    packing: Packing::Zlib,
                    length: u64::MAX,
                    ..source.clone()
                };
                cursor = Cursor::new(packed, is_big_endian, 0)?;
                element = cursor.tag()?;
                cursor.source.length = element.end;
            }
            file.add(&mut cursor, element, None)?;
        }
        Ok(file)
    }

    /// Lists the variable whose tag has just been read. A struct's field brings its `path`.
    fn add(&mut self, cursor: &mut Cursor, element: Element, path: Option<String>) -> Result<()> {
        require!(element.data_type == MATRIX, "{}", damaged());
        require!(self.variables.len() < MOST_VARIABLES, "the file has over {MOST_VARIABLES} variables");
        if element.bytes == 0 {
            return Ok(());
        }
        let flags = *cursor.words()?.first().ok_or_else(damaged)?;
        let class = flags & 0xff;
        let shape = if class == OPAQUE { Vec::new() } else { cursor.words()? };
        let shape: Vec<usize> = shape.into_iter().map(|length| length as usize).collect();
        let name = path.unwrap_or(name_in(&cursor.bytes()?));
        let elements = match (class, cursor.require_memory()) {
            // MATLAB keeps its objects in a variable without a name.
            _ if name.is_empty() => return Ok(()),
            (_, Err(error)) => Err(error),
            (STRUCT, _) if shape == [1, 1] && name.matches('/').count() < DEEPEST_STRUCT => {
                return self.add_fields(cursor, &name);
            }
            (SPARSE..=UINT64, _) if flags & COMPLEX != 0 => Err(complex()),
            (SPARSE, _) => {
                let mut passed = || cursor.tag().and_then(|element| cursor.skip(element).map(|()| element));
                Ok(vec![passed()?, passed()?, cursor.tag()?])
            }
            (DOUBLE..=UINT64, _) => Ok(vec![cursor.tag()?]),
            _ => Err(Error::input("this MATLAB variable is no array of numbers; a table needs table2array")),
        };
        require!(shape.len() <= 64 && name.len() <= 1024, "{}", damaged());
        let (source, is_big_endian) = (cursor.source.clone(), cursor.is_big_endian);
        self.variables
            .insert(name, elements.map(|elements| Variable { source, is_big_endian, flags, shape, elements }));
        Ok(())
    }

    fn add_fields(&mut self, cursor: &mut Cursor, path: &str) -> Result<()> {
        let name_length = cursor.words()?.first().map_or(1, |&length| length.max(1));
        for name in cursor.bytes()?.chunks(name_length as usize) {
            let element = cursor.tag()?;
            self.add(cursor, element, Some(format!("{path}/{}", name_in(name))))?;
            cursor.skip(element)?;
        }
        Ok(())
    }
}

impl Variable {
    /// MATLAB stores doubles in the narrowest type that holds them.
    fn numbers(&self, element: Element) -> Result<Binary> {
        const CODES: [&str; 14] = ["", "i1", "u1", "i2", "u2", "i4", "u4", "f4", "", "f8", "", "", "i8", "u8"];
        let code = CODES.get(element.data_type as usize).ok_or_else(damaged)?;
        let encoding = Encoding::of(code, self.is_big_endian).ok_or_else(damaged)?;
        let shape = vec![element.bytes as usize / encoding.width];
        let numbers = Binary::contiguous(self.source.clone(), element.offset, encoding, shape, Order::Columns);
        Ok(if self.flags & 0xff == DOUBLE { Binary { rounding: DOUBLE_ROUNDING, ..numbers } } else { numbers })
    }

    fn storage(&self) -> Result<Storage> {
        match (&self.elements[..], &self.shape[..]) {
            (&[values], shape) => {
                let values = self.numbers(values)?;
                require!(values.count() == entry_count(shape), "{}", damaged());
                Ok(Storage::Dense(Binary { shape: shape.into(), ..values }.into_dense()))
            }
            (&[indices, starts, mut values], &[rows, columns]) => {
                let (indices, starts) = (self.numbers(indices)?, self.numbers(starts)?);
                // MATLAB tags the bytes of a logical matrix as doubles.
                if self.flags & LOGICAL != 0 && values.bytes <= indices.count() as u64 {
                    values.data_type = BYTES;
                }
                let positions = Positions::Compressed { runs: Order::Columns, starts, indices };
                sparse::open([rows, columns], positions, self.numbers(values)?).map(Storage::Sparse)
            }
            _ => Err(damaged()),
        }
    }
}

impl NamedArrays for MatFile {
    fn members(&self) -> Vec<Member> {
        let member = |(name, variable): (&String, &Result<Variable>)| {
            let shape = variable.as_ref().map_or(Vec::new(), |variable| variable.shape.clone());
            Member { name: name.clone(), shape, is_coordinate: false }
        };
        self.variables.iter().map(member).collect()
    }

    fn has(&self, name: &str) -> bool {
        self.variables.contains_key(name)
    }

    fn array(&self, name: &str) -> Result<Array> {
        let variable = self.variables.get(name).ok_or_else(|| Error::input(format!("there is no variable {name}")))?;
        let storage = variable.as_ref().map_err(Error::clone)?.storage()?;
        let kind = if let Storage::Sparse(_) = storage { "sparse matrix" } else { "variable" };
        Ok(Array::new(storage, format!("MATLAB's {kind} {name}")))
    }

    fn stacks_on_last_axis(&self, _: &str) -> bool {
        true
    }
}

fn name_in(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).split('\0').next().unwrap_or_default().into()
}

fn damaged() -> Error {
    Error::input("the MATLAB file is truncated or damaged")
}
