//! Arrays of which the ranks of a node share one copy.
//!
//! It is a file in /dev/shm that all of them map. Unlike with `MPI_Win_allocate_shared`, a lack of room there, as in
//! many containers, is an error that the ranks can agree on and get around.
#![allow(unsafe_code, reason = "mapping a file that other processes write to")]

use super::Comm;
use super::comm::Nodes;
use crate::buffer::Buffer;
use bytemuck::Pod;
use memmap2::MmapMut;
use rustix::fs::{FallocateFlags, fallocate};
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::Once;
use std::time::SystemTime;

/// An array that other processes may have too, so the borrow checker does not guard it.
///
/// They come in pairs, which take turns. While all ranks read one, each writes its own parts of the other. The barrier
/// that ends [`Sharing::spread_during`] then does two things: it shows those parts to all, and it frees the array that
/// was read, since every rank has ended its work on that.
pub struct NodeArray<T>(Buffer<T>);

impl<T: Pod> NodeArray<T> {
    /// Only after it has been spread.
    pub fn complete(&self) -> &[T] {
        &self.0
    }

    /// A rank may touch only its own parts, and only in the array's turn to be written.
    pub fn for_writing(&mut self) -> &mut [T] {
        &mut self.0
    }
}

/// The ranks of a group that share their [`NodeArray`]s.
pub struct Sharing<'a> {
    pub comm: &'a Comm,
    /// In place of the group's own nodes, if their memory cannot be shared.
    apart: Option<Nodes>,
}

impl<'a> Sharing<'a> {
    /// With `COUNT` arrays of `len` zeros. Collective.
    pub fn with_arrays<T: Pod, const COUNT: usize>(comm: &'a Comm, len: usize) -> (Self, [NodeArray<T>; COUNT]) {
        let node = &comm.nodes().within;
        let allocate = |_| match node.size() {
            1 => Ok(Buffer::zeros(len)),
            _ => map_shared(node, len * size_of::<T>()).map(Buffer::on_shared_pages),
        };
        let arrays: [io::Result<Buffer<T>>; COUNT] = std::array::from_fn(allocate);
        if !comm.any(arrays.iter().any(Result::is_err)) {
            log::debug!("each node holds {} bytes of panels, once for all its ranks", COUNT * len * size_of::<T>());
            return (Self { comm, apart: None }, arrays.map(|array| NodeArray(array.expect("none has failed"))));
        }
        static WARNING: Once = Once::new();
        WARNING.call_once(|| {
            let megabytes = (COUNT * len * size_of::<T>()).div_ceil(1_000_000);
            log::warn!("the ranks of a node cannot share {megabytes} MB in /dev/shm, so each keeps its own copy");
        });
        (
            Self { comm, apart: Some(Nodes::one_for_each_rank(comm)) },
            std::array::from_fn(|_| NodeArray(Buffer::zeros(len))),
        )
    }

    pub fn nodes(&self) -> &Nodes {
        self.apart.as_ref().unwrap_or_else(|| self.comm.nodes())
    }
}

/// The file has a name only until every rank has opened it, and takes memory only after that, so a kill leaves
/// at most an empty one behind. Collective over the `node`.
fn map_shared(node: &Comm, bytes: usize) -> io::Result<MmapMut> {
    let mut created = None;
    let path = node.share(0, || {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let path = format!("/dev/shm/semiamp-{}-{now:x}", std::process::id());
        created = Some(File::options().read(true).write(true).create_new(true).mode(0o600).open(&path));
        path
    });
    let file = created.unwrap_or_else(|| File::options().read(true).write(true).open(&path));
    node.barrier();
    // Without this, a full /dev/shm would show as SIGBUS at the first use of a page.
    let reserve = |file: File| -> io::Result<File> {
        if node.is_root() {
            fs::remove_file(&path)?;
            fallocate(&file, FallocateFlags::empty(), 0, bytes as u64)?;
        }
        Ok(file)
    };
    let file = file.and_then(reserve);
    node.barrier();
    // SAFETY: only this node's ranks can reach the file. They never shorten it, and they take turns as `NodeArray` says.
    unsafe { MmapMut::map_mut(&file?) }
}
