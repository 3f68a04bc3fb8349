//! Locks, counters and whole-file replacement on a file system that all ranks share.

use crate::error::{Error, Result};
use std::fs::{self, File, TryLockError};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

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

/// Has `write` make the file under another name, so that `path` never holds a part of it.
pub fn replace<T>(path: &Path, write: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
    let draft = with_suffix(path, ".draft");
    let written = write(&draft).and_then(|made| fs::rename(&draft, path).map(|()| made).map_err(Error::system));
    if written.is_err() {
        fs::remove_file(&draft).ok();
    }
    written.map_err(writing(path))
}

pub fn replace_with(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    replace(path, |draft| fs::write(draft, contents).map_err(Error::system))
}

/// Has the file system set blocks aside, which also speeds up writing them. One that cannot is no error.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "the standard library has no fallocate")]
pub fn allocate(file: &File, offset: usize, length: usize) -> std::io::Result<()> {
    // SAFETY: the descriptor is open, and the call touches no memory of ours.
    let failed = unsafe { libc::fallocate(std::os::fd::AsRawFd::as_raw_fd(file), 0, offset as _, length as _) } != 0;
    let error = std::io::Error::last_os_error();
    if failed && matches!(error.raw_os_error(), Some(libc::ENOSPC | libc::EDQUOT)) { Err(error) } else { Ok(()) }
}

#[cfg(not(target_os = "linux"))]
pub fn allocate(_file: &File, _offset: usize, _length: usize) -> std::io::Result<()> {
    Ok(())
}

/// A lock file. The system releases the lock when the file is dropped or its process dies.
pub struct Lock {
    file: File,
    path: PathBuf,
}

impl Lock {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::options().read(true).write(true).create(true).truncate(false).open(path);
        Ok(Self { file: file.map_err(writing(path))?, path: path.into() })
    }

    pub fn wait_for(path: &Path) -> Result<Self> {
        let lock = Self::open(path)?;
        lock.file.lock().map_err(|error| lock.unsupported(error))?;
        Ok(lock)
    }

    /// False if another process holds the lock, or has just finished and removed it.
    pub fn try_exclusive(&self) -> Result<bool> {
        let inode = |metadata: std::io::Result<fs::Metadata>| metadata.map(|metadata| metadata.ino()).ok();
        match self.file.try_lock() {
            Ok(()) => Ok(inode(self.file.metadata()) == inode(fs::metadata(&self.path))),
            Err(TryLockError::WouldBlock) => Ok(false),
            Err(TryLockError::Error(error)) => Err(self.unsupported(error)),
        }
    }

    pub fn share(&self) -> Result<()> {
        self.file.lock_shared().map_err(|error| self.unsupported(error))
    }

    fn unsupported(&self, error: std::io::Error) -> Error {
        Error::system(format!("cannot lock {}: {error}; write to a file system with flock", self.path.display()))
    }
}

/// Adds to the counter that a file holds, and returns what it held before.
///
/// Groups share out work through this and not through MPI, whose one-sided operations may wait
/// until the rank that holds the counter next calls the library.
pub fn fetch_add(path: &Path, amount: usize) -> Result<usize> {
    let (lock, mut bytes) = (Lock::wait_for(path)?, [0; size_of::<usize>()]);
    lock.file.read_at(&mut bytes, 0).map_err(reading(path))?;
    let before = usize::from_le_bytes(bytes);
    lock.file.write_all_at(&(before + amount).to_le_bytes(), 0).map_err(writing(path))?;
    Ok(before)
}
