//! Keeps a second job from repeating the work of one that is running, without a lock.
//!
//! A claim is a folder that holds one folder, which is named after its owner. It is taken by renaming
//! a draft into place, which is atomic on every shared file system and fails while the claim has an
//! owner. A dead owner is removed by its own name, so that two jobs cannot remove each other.
//!
//! An owner on this machine is dead if its process is. Any other is dead once its folder's date,
//! which it renews all the time, has stood still for long. If that verdict is wrong, the owner finds
//! its folder gone and gives up. No result suffers, since each launch writes files of its own.

use super::files::{self, writing};
use super::process;
use crate::error::{Error, Result, require};
use crate::parallel::launch;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant, SystemTime};

/// How often an owner renews the date of its folder.
const HEARTBEAT: Duration = Duration::from_secs(2);

/// An owner that misses its heartbeats for so long is taken for dead.
const LONGEST_SILENCE: Duration = Duration::from_secs(20);

/// How long a process that has been killed may take to end.
const TIME_TO_END: Duration = Duration::from_secs(1);

const POLL: Duration = Duration::from_millis(100);

/// What the name of an owner's folder says.
struct Owner {
    launch: String,
    /// See [`process::place`]; 0 if it is unknown.
    place: u32,
    process: u32,
    start_time: u64,
    /// That of the claim, which a copy of the work folder does not share.
    inode: u64,
    host: String,
}

impl Owner {
    fn this_process(launch: &str, inode: u64) -> Self {
        let process = std::process::id();
        let (place, start_time) = process::place().zip(process::start_time(process)).unwrap_or_default();
        Self { launch: launch.into(), place, process, start_time, inode, host: launch::host().replace('/', "_") }
    }

    fn name(&self) -> String {
        let Self { launch, place, process, start_time, inode, host } = self;
        format!("{launch}.{place}.{process}.{start_time}.{inode}.{host}")
    }

    fn parse(name: &str) -> Option<Self> {
        let mut fields = name.splitn(6, '.');
        Some(Self {
            launch: fields.next()?.into(),
            place: fields.next()?.parse().ok()?,
            process: fields.next()?.parse().ok()?,
            start_time: fields.next()?.parse().ok()?,
            inode: fields.next()?.parse().ok()?,
            host: fields.next()?.into(),
        })
    }
}

/// An owner whose signs of life are being watched.
struct WatchedOwner {
    owner: Owner,
    folder: PathBuf,
    first_date: Option<SystemTime>,
}

/// Opening the folder makes an NFS client ask the server.
fn date_of(folder: &Path) -> Option<SystemTime> {
    File::open(folder).and_then(|folder| folder.metadata()?.modified()).ok()
}

impl WatchedOwner {
    /// Waits until it can tell. Its time counts from `start`, and the user is told once of a long wait.
    fn is_alive(&self, start: Instant, has_told: &mut bool) -> bool {
        let owner = &self.owner;
        let is_here = process::place() == Some(owner.place);
        loop {
            let (waited, date) = (start.elapsed(), date_of(&self.folder));
            if date.is_none() || (is_here && process::start_time(owner.process) != Some(owner.start_time)) {
                return false;
            }
            let is_original = files::folder_of(&self.folder).metadata().is_ok_and(|claim| claim.ino() == owner.inode);
            let has_sign_of_life = if is_here && is_original { waited >= TIME_TO_END } else { date != self.first_date };
            if has_sign_of_life || waited >= LONGEST_SILENCE {
                return has_sign_of_life;
            }
            std::thread::sleep(POLL);
            if start.elapsed() > 2 * HEARTBEAT && !std::mem::replace(has_told, true) {
                let (host, seconds) = (&owner.host, LONGEST_SILENCE.as_secs());
                log::info!("the job on {host} that was writing here is silent; after {seconds} s this one takes over");
            }
        }
    }
}

/// Refuses if a living owner of one of these claims is writing `what`, or else removes them all.
pub fn remove_dead(claims: &[PathBuf], what: &str) -> Result<()> {
    let mut watched = Vec::new();
    for claim in claims {
        for name in files::names_in(claim)? {
            let folder = claim.join(&name);
            let foreign = || Error::input(format!("{} is not semiamp's, and is in its way", folder.display()));
            let owner = Owner::parse(&name).ok_or_else(foreign)?;
            watched.push(WatchedOwner { owner, first_date: date_of(&folder), folder });
        }
    }
    let (start, mut has_told) = (Instant::now(), false);
    for next in watched.iter().rev() {
        let Owner { process, host, .. } = &next.owner;
        require!(!next.is_alive(start, &mut has_told), "another job (process {process} on {host}) is writing {what}");
        // Another job may be removing it too. If it stays, the claim cannot be taken, and that is reported.
        fs::remove_dir_all(&next.folder).ok();
    }
    claims.iter().for_each(|claim| drop(fs::remove_dir(claim)));
    Ok(())
}

/// The right to work on something, until it is dropped.
pub struct Claim {
    /// The owner's folder, where it may keep what is of no use after it. It lasts as long as the claim.
    pub scratch: PathBuf,
    /// Dropping the sender ends the thread.
    heartbeat: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

impl Claim {
    /// Takes the claim at `path`, in a folder that it makes if need be, or refuses because another
    /// job is writing `what`.
    pub fn take(path: &Path, launch: &str, what: &str) -> Result<Self> {
        const ATTEMPTS: usize = 4;
        let mut cause = None;
        for _ in 0..ATTEMPTS {
            match Self::attempt(path, launch) {
                Ok(folder) => return Ok(Self::hold(folder)),
                Err(error) => cause = Some(error),
            }
            if path.is_dir() {
                remove_dead(&[path.into()], what)?;
            }
        }
        Err(writing(Path::new(what))(cause.expect("an attempt failed")))
    }

    /// Returns the owner's folder.
    fn attempt(path: &Path, launch: &str) -> Result<PathBuf> {
        let (above, draft) = (files::folder_of(path), path.with_file_name(format!("draft-{launch}")));
        let failure = |place: &Path, error: std::io::Error| Error::system(format!("{}: {error}", place.display()));
        files::ensure_folder(above).map_err(|error| failure(above, error))?;
        let rename_draft = || {
            fs::create_dir(&draft)?;
            let name = Owner::this_process(launch, draft.metadata()?.ino()).name();
            fs::create_dir(draft.join(&name))?;
            fs::rename(&draft, path).map(|()| path.join(name))
        };
        rename_draft().map_err(|error| {
            fs::remove_dir_all(&draft).ok();
            failure(path, error)
        })
    }

    fn hold(folder: PathBuf) -> Self {
        let ((sender, receiver), entry) = (mpsc::channel(), folder.join("heartbeat"));
        let beat = move || {
            while receiver.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                // Some file systems ignore a date that is set, but all renew it when an entry comes or goes.
                fs::create_dir(&entry).and_then(|()| fs::remove_dir(&entry)).ok();
            }
        };
        Self { scratch: folder, heartbeat: Some((sender, std::thread::spawn(beat))) }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.heartbeat.take() {
            drop(sender);
            thread.join().ok();
        }
        fs::remove_dir_all(&self.scratch).ok();
        // The claim, and the folder that was made for it, go if they are empty.
        self.scratch.ancestors().skip(1).take(2).for_each(|folder| drop(fs::remove_dir(folder)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_of_many_jobs_gets_the_claim_of_a_dead_one() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("work/claim");
        let dead = Owner { start_time: 0, ..Owner::this_process("0", 0) };
        fs::create_dir_all(path.join(dead.name()).join("leftovers")).unwrap();
        let outcomes = std::thread::scope(|scope| {
            let (path, launches) = (&path, ["1", "2", "3", "4", "5", "6"]);
            launches.map(|launch| scope.spawn(move || Claim::take(path, launch, "it"))).map(|job| job.join().unwrap())
        });
        let refusals = outcomes.iter().filter_map(|outcome| outcome.as_ref().err());
        assert_eq!(refusals.filter(|error| error.to_string().contains("another job")).count(), 5);
        assert_eq!(outcomes.iter().filter(|outcome| outcome.is_ok()).count(), 1);
        drop(outcomes);
        assert!(!folder.path().join("work").exists());
    }
}
