//! Tells whether a process of this machine still runs, from Linux's /proc.

use std::fs;
use std::os::unix::fs::MetadataExt;

/// A checksum that two processes share if each can see the other under its own id: they have the
/// same kernel, namespace of process ids and user.
pub fn place() -> Option<u32> {
    let kernel = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    let namespace = fs::read_link("/proc/self/ns/pid").ok()?;
    // A /proc that was mounted for another namespace lists other ids than ours.
    let own = fs::read_link("/proc/self").ok().filter(|own| *own == *std::process::id().to_string())?;
    let user = fs::metadata(std::path::Path::new("/proc").join(own)).ok()?.uid();
    Some(crc32fast::hash(format!("{kernel} {} {user}", namespace.display()).as_bytes()))
}

/// When the process started, in clock ticks since boot, which tells it from a later one with its id.
/// `None` if it has ended.
pub fn start_time(id: u32) -> Option<u64> {
    // The fields after the program's name begin with the third of proc(5), the state.
    const STATE: usize = 0;
    const START_TIME: usize = 19;
    let line = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
    let fields: Vec<&str> = line.rsplit_once(')')?.1.split_whitespace().collect();
    let has_ended = ["Z", "X"].contains(fields.get(STATE)?);
    fields.get(START_TIME).filter(|_| !has_ended)?.parse().ok()
}
