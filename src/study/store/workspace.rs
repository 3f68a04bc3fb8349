//! The work folder of one unfinished run.

use super::bulk::{extend_runs, gaps};
use super::files::{self, Lock, reading, writing};
use super::identity::Identity;
use super::journal::Merged;
use crate::error::{Result, require};
use crate::io::writer::Writer;
use crate::record::Axis;
use crate::study::job::Streamed;
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

const JOURNAL: &str = "journal-";

/// Journals and manifests are private to a version of the program.
const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    version: String,
    pub identity: Identity,
    /// Where each streamed array starts in the data file.
    pub offsets: Vec<usize>,
    /// The data file as it was made: its length, and the bytes around the arrays with their offsets.
    length: usize,
    skeleton: Vec<(usize, Vec<u8>)>,
}

/// `axes` after a leading `sample`.
pub fn per_sample(samples: usize, axes: &[Axis]) -> Vec<Axis> {
    [&[Axis::counting("sample", samples)], axes].concat()
}

/// None of its methods is collective.
#[derive(Clone)]
pub struct Workspace {
    pub folder: PathBuf,
    /// The result's final name.
    pub output: PathBuf,
}

impl Workspace {
    pub fn data(&self) -> PathBuf {
        self.folder.join("data.h5")
    }

    pub fn journal(&self, writer: &str) -> PathBuf {
        self.folder.join(format!("{JOURNAL}{writer}"))
    }

    /// `None` if no run has begun here, or its data file has already become the result.
    pub fn manifest(&self) -> Result<Option<Manifest>> {
        let path = self.folder.join("manifest");
        if !(path.exists() && self.data().exists()) {
            return Ok(None);
        }
        let manifest = postcard::from_bytes::<Manifest>(&fs::read(&path).map_err(reading(&path))?).ok();
        let manifest = manifest.filter(|manifest| manifest.version == VERSION);
        require!(manifest.is_some(), "{} is damaged, or is another version's; --force starts afresh", path.display());
        Ok(manifest)
    }

    /// Makes the folder and the data file, unless another group has.
    pub fn begin(&self, identity: Identity, samples: usize, arrays: &[Streamed]) -> Result<Manifest> {
        fs::create_dir_all(&self.folder).map_err(writing(&self.folder))?;
        let _lock = Lock::wait_for(&self.folder.join("lock"))?;
        if let Some(manifest) = self.manifest()? {
            return Ok(manifest);
        }
        let data = self.data();
        let reserve = || -> Result<Vec<usize>> {
            let writer = Writer::create(&data)?;
            let offsets = arrays.iter().map(|array| writer.reserve(&array.path, &per_sample(samples, &array.axes)));
            let offsets = offsets.map(|offset| Ok(offset? as usize)).collect::<Result<_>>()?;
            writer.close().map(|()| offsets)
        };
        let offsets = reserve().map_err(writing(&data))?;
        let file = File::open(&data).map_err(reading(&data))?;
        let length = file.metadata().map_err(reading(&data))?.len() as usize;
        let reserved = arrays.iter().zip(&offsets).map(|(array, &at)| at..at + samples * array.bytes() as usize);
        let mut skeleton = Vec::new();
        for gap in gaps(0..length, reserved) {
            let mut bytes = vec![0; gap.len()];
            file.read_exact_at(&mut bytes, gap.start as u64).map_err(reading(&data))?;
            skeleton.push((gap.start, bytes));
        }
        let manifest = Manifest { version: VERSION.into(), identity, offsets, length, skeleton };
        let bytes = postcard::to_stdvec(&manifest).expect("plain data can be serialised");
        files::replace_with(&self.folder.join("manifest"), bytes).map(|()| manifest)
    }

    /// Undoes whatever an attempt to finish has done to the data file, keeping the streamed arrays.
    pub fn restore(&self, manifest: &Manifest) -> Result<()> {
        let restore = |file: File| {
            file.set_len(manifest.length as u64)?;
            manifest.skeleton.iter().try_for_each(|(offset, bytes)| file.write_all_at(bytes, *offset as u64))
        };
        File::options().write(true).open(self.data()).and_then(restore).map_err(writing(&self.data()))
    }

    pub fn entries(&self) -> Result<Merged> {
        let names = fs::read_dir(&self.folder).and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
        let names = names.map_err(reading(&self.folder))?.into_iter();
        Merged::open(
            names.filter(|name| name.file_name().to_string_lossy().starts_with(JOURNAL)).map(|name| name.path()),
        )
    }

    /// The runs of samples that are in a journal.
    pub fn finished(&self) -> Result<Vec<Range<usize>>> {
        let mut runs = Vec::new();
        if self.manifest()?.is_some() {
            for entry in self.entries()? {
                let index = entry?.index;
                extend_runs(&mut runs, index..index + 1);
            }
        }
        Ok(runs)
    }

    /// Removes the folder. The manifest goes first, so that a kill leaves nothing to be trusted.
    pub fn clear(&self) -> Result<()> {
        fs::remove_file(self.folder.join("manifest")).ok();
        if self.folder.exists() { fs::remove_dir_all(&self.folder).map_err(writing(&self.folder)) } else { Ok(()) }
    }
}
