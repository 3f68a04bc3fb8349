//! Fingerprints of the user's input files, on which all ranks agree.

use super::files::FileStamp;
use crate::error::{Collective, Result, require};
use crate::input::{file_linked_in, file_named_in};
use crate::parallel::{Comm, launch};
use crate::setting::Input;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// What is cheap to know of a file, and the same on all nodes that share it.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct OutwardSigns {
    inode: u64,
    stamp: FileStamp,
    /// The CRC-32 of its first 64 KiB.
    beginning: u32,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct FileContents {
    outward: OutwardSigns,
    /// The CRC-32 of the whole file.
    checksum: u32,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Fingerprint {
    named: FileContents,
    /// Of the file to which an HDF5 file's external link leads.
    linked: Option<FileContents>,
}

fn checksum_of(mut source: impl Read) -> io::Result<u32> {
    let (mut hasher, mut block) = (crc32fast::Hasher::new(), vec![0; 1 << 16]);
    loop {
        match source.read(&mut block)? {
            0 => return Ok(hasher.finalize()),
            read => hasher.update(&block[..read]),
        }
    }
}

impl FileContents {
    /// The file is read whole unless it is outwardly the one that is `known`. `None` if it is no
    /// readable file, which is for the job to report.
    fn of(path: &Path, known: Option<Self>) -> Option<Self> {
        let file = File::open(path.is_file().then_some(path)?).ok()?;
        let beginning = checksum_of((&file).take(1 << 16)).ok()?;
        let outward = OutwardSigns { inode: file.metadata().ok()?.ino(), stamp: FileStamp::of(path)?, beginning };
        let read_whole = || Some(Self { outward, checksum: File::open(path).and_then(checksum_of).ok()? });
        known.filter(|known| known.outward == outward).or_else(read_whole)
    }

    fn text(&self) -> String {
        format!("{} bytes with CRC-32 {:08x}", self.outward.stamp.bytes, self.checksum)
    }
}

impl Fingerprint {
    /// Of `FILE` or `FILE:/dataset`. See [`FileContents::of`] for the rest.
    pub fn of(name: &str, known: Option<Self>) -> Option<Self> {
        let named = FileContents::of(file_named_in(name), known.map(|known| known.named))?;
        let linked =
            file_linked_in(name).and_then(|path| FileContents::of(&path, known.and_then(|known| known.linked)));
        Some(Self { named, linked })
    }

    /// What a result file stores.
    pub fn text(&self) -> String {
        let link = self.linked.map(|linked| format!(", with a link to {}", linked.text()));
        self.named.text() + &link.unwrap_or_default()
    }

    /// Whether an earlier launch stored this text for the same file. The first release knew a large
    /// file by its date, and followed no link.
    pub fn matches(&self, stored: &str) -> bool {
        let FileStamp { bytes, seconds, .. } = self.named.outward.stamp;
        stored == self.text() || stored == self.named.text() || stored == format!("{bytes} bytes modified at {seconds}")
    }

    /// Whether two stored texts that differ may be of one file, since the first release wrote one of them.
    pub fn cannot_tell_apart(first: &str, second: &str) -> bool {
        let says_less = |old: &str, new: &str| match old.split_once(" modified at ") {
            Some((size, _)) => new.starts_with(&format!("{size} with CRC-32")),
            None => new.starts_with(&format!("{old}, with a link")),
        };
        says_less(first, second) || says_less(second, first)
    }
}

fn describe(fingerprint: Option<Fingerprint>) -> String {
    fingerprint.map_or("no readable file".into(), |fingerprint| fingerprint.text())
}

/// The fingerprint of each input of a launch, by the value of its setting.
#[derive(Default)]
pub struct Fingerprints(BTreeMap<String, Option<Fingerprint>>);

impl Fingerprints {
    /// Refuses inputs whose contents differ between ranks. A copy on each node's own disk is fine.
    /// A shared file is read by one rank. Collective; all ranks give the same `names`.
    pub fn agree(world: &Comm, names: &[String]) -> Collective<Self> {
        let dealt = names.iter().skip(world.rank()).step_by(world.size());
        let first_seen: Vec<_> = dealt.map(|name| Fingerprint::of(name, None)).collect();
        let first_seen = world.gather_on_all(first_seen);
        let compare = |(index, name): (usize, &String)| {
            let reader = index % world.size();
            let theirs = first_seen[reader][index / world.size()];
            let own = Fingerprint::of(name, theirs);
            require!(
                describe(own) == describe(theirs),
                "the ranks do not see the same {name}: rank {reader} finds {}, and rank {} on {} finds {}",
                describe(theirs),
                world.rank(),
                launch::host(),
                describe(own)
            );
            Ok((name.clone(), own))
        };
        world.agree(names.iter().enumerate().map(compare).collect::<Result<_>>()).map(Self)
    }

    pub fn get(&self, input: &Input) -> Option<Fingerprint> {
        self.0.get(&input.name).copied().flatten()
    }

    /// Refuses inputs that have changed since the launch began. Not collective.
    pub fn check_unchanged(&self, inputs: &[Input]) -> Result<()> {
        for input in inputs {
            let (before, name) = (self.get(input), &input.name);
            let now = Fingerprint::of(name, before);
            require!(describe(now) == describe(before), "{name} has changed since this job began");
        }
        Ok(())
    }
}
