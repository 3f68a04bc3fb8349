//! Three ways to make large writes faster on Linux. None is needed for the data to be safe.
#![allow(unsafe_code, reason = "the standard library has neither fallocate nor sync_file_range")]

use std::fs::File;
use std::io;
#[cfg(target_os = "linux")]
use std::os::{fd::AsRawFd, unix::fs::OpenOptionsExt};
use std::path::Path;

/// What a write past the file cache must be aligned to, in the file and in memory.
pub const PAGE: usize = 4096;

/// The file, opened for writes that go straight to the disk. That spares a copy, and as many new pages as it writes.
/// It is `None` if these bytes or this file system do not allow that.
#[cfg(target_os = "linux")]
pub fn past_the_cache(path: &Path, offset: usize, bytes: &[u8]) -> Option<File> {
    let is_aligned = [offset, bytes.len(), bytes.as_ptr().addr()].iter().all(|number| number.is_multiple_of(PAGE));
    is_aligned.then(|| File::options().write(true).custom_flags(libc::O_DIRECT).open(path).ok()).flatten()
}

/// Has the file system set blocks aside, so that a full disk shows now. One that cannot is no error.
#[cfg(target_os = "linux")]
pub fn allocate(file: &File, offset: usize, length: usize) -> io::Result<()> {
    // SAFETY: the descriptor is open, and the call touches no memory of ours.
    let failed = unsafe { libc::fallocate(file.as_raw_fd(), 0, offset as _, length as _) } != 0;
    let error = io::Error::last_os_error();
    if failed && matches!(error.raw_os_error(), Some(libc::ENOSPC | libc::EDQUOT)) { Err(error) } else { Ok(()) }
}

/// Sends these bytes on their way to the disk, so that the next sync has less to wait for. That
/// sync reports any error.
#[cfg(target_os = "linux")]
pub fn start(file: &File, offset: usize, length: usize) {
    // SAFETY: as above.
    unsafe { libc::sync_file_range(file.as_raw_fd(), offset as _, length as _, libc::SYNC_FILE_RANGE_WRITE) };
}

#[cfg(not(target_os = "linux"))]
pub fn past_the_cache(_path: &Path, _offset: usize, _bytes: &[u8]) -> Option<File> {
    None
}

#[cfg(not(target_os = "linux"))]
pub fn allocate(_file: &File, _offset: usize, _length: usize) -> io::Result<()> {
    Ok(())
}

#[cfg(not(target_os = "linux"))]
pub fn start(_file: &File, _offset: usize, _length: usize) {}
