//! NumPy's .npz, a zip archive of .npy files, and the sparse matrix that SciPy's `save_npz` puts into one.

use super::format::{Member, NamedArrays};
use super::sparse::{self, Positions};
use crate::error::{Error, Result, require};
use crate::input::array::{Array, Order, Storage};
use crate::input::binary::Binary;
use crate::input::limits::require_memory;
use crate::input::npy;
use crate::input::source::{Packing, Source, unreadable};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufReader;
use zip::{CompressionMethod, ZipArchive};

/// The name under which SciPy's matrix appears, since it has none of its own.
const SPARSE_MATRIX: &str = "matrix";

pub fn recognises(start: &[u8]) -> bool {
    start.starts_with(b"PK\x03\x04") || start.starts_with(b"PK\x05\x06")
}

pub struct NpzFile {
    members: BTreeMap<String, Source>,
}

impl NpzFile {
    pub fn open(file: &Source) -> Result<Self> {
        let damaged = |error| Error::input(format!("the zip archive is truncated or damaged: {error}"));
        let mut archive =
            ZipArchive::new(BufReader::new(File::open(&file.path).map_err(unreadable)?)).map_err(damaged)?;
        let mut members = BTreeMap::new();
        for index in 0..archive.len() {
            let member = archive.by_index_raw(index).map_err(damaged)?;
            let name = String::from_utf8_lossy(member.name_raw());
            let Some(name) = name.strip_suffix(".npy") else { continue };
            let packing = match member.compression() {
                _ if member.encrypted() => return Err(Error::input("the zip archive is encrypted")),
                CompressionMethod::Stored => Packing::None,
                CompressionMethod::Deflated => Packing::Deflate,
                _ => return Err(Error::input("the zip archive is not packed as NumPy does it: use savez_compressed")),
            };
            let start = member.data_start().unwrap_or(file.length);
            let range = start..start.saturating_add(member.compressed_size());
            let source = Source {
                path: file.path.clone(),
                range,
                packing,
                length: member.size(),
                checksum: Some(member.crc32()),
            };
            members.insert(name.trim_start_matches('/').into(), source);
        }
        require!(!members.is_empty(), "this zip archive holds no .npy file: unpack it, or save a spreadsheet as CSV");
        Ok(Self { members })
    }

    fn binary(&self, name: &str) -> Result<Binary> {
        let source = self.members.get(name).ok_or_else(|| Error::input(format!("the archive lacks {name}.npy")))?;
        if source.packing != Packing::None {
            require_memory(source.length as f64, &format!("unpacking {name}.npy"))?;
        }
        npy::open(source)
    }

    fn is_sparse(&self) -> bool {
        ["format", "shape", "data"].iter().all(|&name| self.members.contains_key(name))
    }

    fn sparse_matrix(&self) -> Result<Array> {
        let lengths = self.binary("shape")?.numbers()?.take(3).collect::<Result<Vec<_>>>()?;
        let [rows, columns] = lengths[..] else { return Err(Error::input("the sparse array does not have two axes")) };
        let format = npy::word(&self.members["format"]).unwrap_or_default();
        let compressed = |runs| -> Result<_> {
            Ok(Positions::Compressed { runs, starts: self.binary("indptr")?, indices: self.binary("indices")? })
        };
        let positions = match &*format {
            "csr" | "bsr" => compressed(Order::Rows)?,
            "csc" => compressed(Order::Columns)?,
            "coo" => Positions::Coordinates { rows: self.binary("row")?, columns: self.binary("col")? },
            "dia" => Positions::Diagonals { offsets: self.binary("offsets")? },
            _ => {
                return Err(Error::input(format!("SciPy's sparse format `{format}` is unknown: save it with tocsr()")));
            }
        };
        let matrix = sparse::open([rows as usize, columns as usize], positions, self.binary("data")?)?;
        Ok(Array::new(Storage::Sparse(matrix), format!("SciPy's sparse format {format}")))
    }
}

impl NamedArrays for NpzFile {
    fn members(&self) -> Vec<Member> {
        let member = |name: &str, shape| Member { name: name.into(), shape, is_coordinate: false };
        if self.is_sparse() {
            return vec![member(
                SPARSE_MATRIX,
                self.sparse_matrix().map_or(Vec::new(), |matrix| matrix.shape().into()),
            )];
        }
        let shape = |source| npy::open(source).map_or(Vec::new(), |array| array.shape);
        self.members.iter().map(|(name, source)| member(name, shape(source))).collect()
    }

    fn has(&self, name: &str) -> bool {
        self.members.contains_key(name) || (self.is_sparse() && name == SPARSE_MATRIX)
    }

    fn array(&self, name: &str) -> Result<Array> {
        if self.is_sparse() && name == SPARSE_MATRIX {
            return self.sparse_matrix();
        }
        Ok(Array::new(Storage::Dense(self.binary(name)?.into_dense()), format!("the array {name} of a .npz archive")))
    }
}
