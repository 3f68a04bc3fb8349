//! Listing, syncing and replacing files on a file system that several nodes share.

use crate::error::{Error, Result};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// Some file systems show another node's changes only after a second or so.
const LONGEST_DELAY: Duration = Duration::from_secs(2);

/// Names the file that could not be written.
pub fn writing<E: ToString>(path: &Path) -> impl Fn(E) -> Error {
    move |error| Error::system(format!("cannot write {}: {}", path.display(), error.to_string()))
}

/// Names the file that could not be read.
pub fn reading<E: ToString>(path: &Path) -> impl Fn(E) -> Error {
    move |error| Error::system(format!("cannot read {}: {}", path.display(), error.to_string()))
}

pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// The folder that holds `path`, which is `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The folders that a launch may have made on the way to `path` and the one that holds them, outermost first.
pub fn folders_above(path: &Path) -> Vec<&Path> {
    let mut folders: Vec<_> = path.ancestors().take(4).map(folder_of).collect();
    folders.dedup();
    folders.reverse();
    folders
}

/// Makes a folder in one that exists, unless it is there.
pub fn ensure_folder(folder: &Path) -> io::Result<()> {
    fs::create_dir(folder).or_else(|error| if folder.is_dir() { Ok(()) } else { Err(error) })
}

/// The names in a folder, in order; none if it does not exist.
///
/// To learn whether another node has made a file, look here and do not ask for the file: an NFS
/// client remembers for up to a minute that a name did not exist.
pub fn names_in(folder: &Path) -> Result<Vec<String>> {
    let list = || -> io::Result<Vec<String>> {
        fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    };
    let mut names = match list() {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        listed => listed.map_err(reading(folder))?,
    };
    names.sort();
    Ok(names)
}

/// Waits until this node sees a folder that another has just made.
pub fn wait_for(folder: &Path) -> io::Result<fs::Metadata> {
    let start = Instant::now();
    loop {
        // Opening a folder makes an NFS client forget the names that it has missed there before.
        folders_above(folder).into_iter().for_each(|above| drop(File::open(above)));
        let found = folder.metadata();
        if found.is_ok() || start.elapsed() > LONGEST_DELAY {
            return found;
        }
        std::thread::sleep(LONGEST_DELAY / 20);
    }
}

/// Whether a file or folder that was there still is. Unlike `stat`, opening it asks an NFS server.
pub fn is_still_there(path: &Path) -> bool {
    File::open(path).is_ok()
}

/// Makes the names in a folder survive a crash, where the file system has a way to.
pub fn sync_folder(folder: &Path) -> Result<()> {
    const NO_WAY: [ErrorKind; 3] = [ErrorKind::InvalidInput, ErrorKind::Unsupported, ErrorKind::PermissionDenied];
    match File::open(folder).and_then(|folder| folder.sync_all()) {
        Err(error) if !NO_WAY.contains(&error.kind()) => Err(writing(folder)(error)),
        _ => Ok(()),
    }
}

pub fn sync_file(path: &Path) -> io::Result<()> {
    File::options().write(true).open(path)?.sync_all()
}

/// The bytes that are free on a folder's file system, if it tells. A user's quota does not show.
pub fn free_bytes(folder: &Path) -> Option<f64> {
    let found = rustix::fs::statvfs(folder).ok().filter(|found| found.f_blocks > 0)?;
    Some(found.f_bavail as f64 * found.f_frsize as f64)
}

/// Gives a synced file its final name, for good.
pub fn rename(draft: &Path, path: &Path) -> Result<()> {
    fs::rename(draft, path).map_err(writing(path))?;
    sync_folder(folder_of(path))
}

/// Has `write` make the file at `draft`, a name that nobody else uses, and then moves it to `path`,
/// which thus never holds a part of it.
pub fn replace(path: &Path, draft: &Path, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    write(draft).and_then(|()| sync_file(draft).map_err(Error::system)).map_err(writing(path))?;
    rename(draft, path)
}

pub fn replace_with(path: &Path, draft: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    replace(path, draft, |draft| fs::write(draft, contents).map_err(Error::system))
}

/// The size and date of a file, which change when it is written or replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileStamp {
    pub bytes: u64,
    /// Since 1970.
    pub seconds: i64,
    pub nanoseconds: i64,
}

impl FileStamp {
    /// `None` if there is no such file.
    pub fn of(path: &Path) -> Option<Self> {
        // Opening a pipe would wait for its writer.
        let found = fs::metadata(path).ok()?;
        let fresh = found.is_file().then(|| File::open(path).and_then(|file| file.metadata()).ok()).flatten();
        let metadata = fresh.unwrap_or(found);
        Some(Self { bytes: metadata.len(), seconds: metadata.mtime(), nanoseconds: metadata.mtime_nsec() })
    }
}

/// Whether a name is `prefix` and then a launch's id, which a user's file is not likely to be.
pub fn is_named_after_launch(name: &str, prefix: &str) -> bool {
    let is_id = |id: &str| id.len() > 16 && id.chars().all(|letter| letter.is_ascii_hexdigit() || letter == '-');
    name.strip_prefix(prefix).is_some_and(is_id)
}

/// The size of a file, or of all that a folder holds.
pub fn bytes_under(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => names_in(path).iter().flatten().map(|name| bytes_under(&path.join(name))).sum(),
        found => found.map_or(0, |found| found.len()),
    }
}
