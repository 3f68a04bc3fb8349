//! Fingerprints of the user's input files, on which all ranks agree.

use super::files::Stamp;
use crate::error::{Collective, Result, require};
use crate::io::matrix::file_named_in;
use crate::parallel::{Comm, launch};
use crate::study::job::Input;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// What is cheap to know of a file, and the same on all nodes that share it.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Outward {
    inode: u64,
    stamp: Stamp,
    /// The CRC-32 of its first 64 KiB.
    beginning: u32,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Fingerprint {
    outward: Outward,
    /// The CRC-32 of the whole file.
    checksum: u32,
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

impl Fingerprint {
    /// The file is read whole unless it is outwardly the one that is `known`. `None` if it is no
    /// readable file, which is for the job to report.
    fn of(path: &Path, known: Option<Self>) -> Option<Self> {
        let file = File::open(path.is_file().then_some(path)?).ok()?;
        let beginning = checksum_of((&file).take(1 << 16)).ok()?;
        let outward = Outward { inode: file.metadata().ok()?.ino(), stamp: Stamp::of(path)?, beginning };
        let read_whole = || Some(Self { outward, checksum: File::open(path).and_then(checksum_of).ok()? });
        known.filter(|known| known.outward == outward).or_else(read_whole)
    }

    /// What a result file stores.
    pub fn text(&self) -> String {
        format!("{} bytes with CRC-32 {:08x}", self.outward.stamp.bytes, self.checksum)
    }

    /// Whether an earlier launch stored this text for the same file. The first release knew a large
    /// file by its date.
    pub fn matches(&self, stored: &str) -> bool {
        let Stamp { bytes, seconds, .. } = self.outward.stamp;
        stored == self.text() || stored == format!("{bytes} bytes modified at {seconds}")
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
        let first_seen: Vec<_> = dealt.map(|name| Fingerprint::of(file_named_in(name), None)).collect();
        let first_seen = world.gather_on_all(first_seen);
        let compare = |(index, name): (usize, &String)| {
            let reader = index % world.size();
            let theirs = first_seen[reader][index / world.size()];
            let own = Fingerprint::of(file_named_in(name), theirs);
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
            let now = Fingerprint::of(file_named_in(name), before);
            require!(describe(now) == describe(before), "{name} has changed since this job began");
        }
        Ok(())
    }
}
