//! Completing a [`NodeArray`] on all nodes while their ranks compute. Each byte crosses the network once a node.
#![allow(unsafe_code, reason = "the mpi crate cannot start one request in a callback when another has ended")]

use super::window::Window;
use super::{Comm, NodeArray, Sharing, message_limit};
use bytemuck::Pod;
use mpi::ffi::{self, MPI_Request};
use mpi::raw::AsRaw;
use std::ops::Range;
use std::sync::atomic::{Ordering, fence};

/// Which node has written which bytes of a stretch of the array.
pub struct Origins {
    /// A long part that comes from the node `source` alone.
    pub broadcast: Range<usize>,
    pub source: usize,
    /// One part from each node, end to end.
    pub gathered: Vec<Range<usize>>,
}

impl Sharing<'_> {
    /// Makes what each rank has written to `array` visible to all, while `work` runs. `foreign` bytes of it come from
    /// other ranks. On return, every rank of the node has also ended its `work`. That should call its argument now and
    /// then, because most MPI libraries move data only inside a call. Collective.
    pub fn spread_during<T: Pod>(
        &self,
        array: &mut NodeArray<T>,
        origins: &[Origins],
        foreign: usize,
        work: impl FnOnce(&mut dyn FnMut()),
    ) {
        let (nodes, array) = (self.nodes(), bytemuck::cast_slice_mut::<T, u8>(array.for_writing()));
        let mut parts = origins.iter().flat_map(|origins| origins.gathered.iter().chain([&origins.broadcast]));
        assert!(parts.all(|part| part.end <= array.len()), "the parts lie within the array");
        let array = array.as_mut_ptr();
        let leaders = nodes.leaders.as_ref().filter(|leaders| leaders.size() > 1);
        let mut transfer = Transfer { array, origins, leaders, requests: Vec::new(), sent: Vec::new() };
        fence(Ordering::SeqCst);
        // A leader sends nothing until all ranks of its node have written their parts.
        if nodes.count() > 1 && nodes.within.size() > 1 {
            transfer.start_barrier(&nodes.within);
        }
        work(&mut || {
            if !transfer.is_done() {
                self.comm.communicate(0, |_| transfer.advance());
            }
        });
        self.comm.communicate(foreign, |_| {
            while !transfer.is_done() {
                transfer.advance();
            }
            fence(Ordering::SeqCst);
            nodes.within.barrier();
            fence(Ordering::SeqCst);
        });
    }
}

/// It must be advanced until it is done. A panic before that aborts all ranks.
struct Transfer<'a> {
    /// It stays borrowed meanwhile, and holds all the parts of the `origins`.
    array: *mut u8,
    origins: &'a [Origins],
    /// On a leader that has yet to start its messages.
    leaders: Option<&'a Comm>,
    requests: Vec<MPI_Request>,
    /// Copies of this node's parts, since MPI does not let a gather's source lie in its target.
    sent: Vec<(Vec<u8>, Window)>,
}

impl Transfer<'_> {
    fn is_done(&self) -> bool {
        self.requests.is_empty() && self.leaders.is_none()
    }

    fn new_request(&mut self) -> *mut MPI_Request {
        // SAFETY: a constant of the library.
        self.requests.push(unsafe { ffi::RSMPI_REQUEST_NULL });
        self.requests.last_mut().expect("it has just been pushed")
    }

    fn start_barrier(&mut self, node: &Comm) {
        // SAFETY: the communicator outlives the request.
        unsafe { ffi::MPI_Ibarrier(node.mpi().as_raw(), self.new_request()) };
    }

    fn advance(&mut self) {
        let (count, mut have_ended) = (self.requests.len() as i32, 0);
        // SAFETY: the requests are live, and their number is right.
        unsafe { ffi::MPI_Testall(count, self.requests.as_mut_ptr(), &mut have_ended, ffi::RSMPI_STATUSES_IGNORE) };
        if have_ended != 0 {
            self.requests.clear();
            fence(Ordering::SeqCst);
            if let Some(leaders) = self.leaders.take() {
                self.origins.iter().for_each(|origins| self.start_messages(leaders, origins));
            }
        }
    }

    fn start_messages(&mut self, leaders: &Comm, Origins { broadcast, source, gathered }: &Origins) {
        // SAFETY: a constant of the library.
        let (byte, communicator) = (unsafe { ffi::RSMPI_UINT8_T }, leaders.mpi().as_raw());
        for start in broadcast.clone().step_by(message_limit()) {
            let (piece, len) =
                (self.array.wrapping_add(start).cast(), message_limit().min(broadcast.end - start) as i32);
            // SAFETY: the array stays borrowed until the transfer is done, and no other request has these bytes.
            unsafe { ffi::MPI_Ibcast(piece, len, byte, *source as i32, communicator, self.new_request()) };
        }
        for window in Window::all_over(gathered) {
            let part = window.part_of(leaders.rank());
            // SAFETY: these bytes of the array have been written, and no request has them yet.
            let own = unsafe { std::slice::from_raw_parts(self.array.add(part.start), part.len()) }.to_vec();
            let all = self.array.wrapping_add(window.bytes.start).cast();
            let (counts, offsets, request) = (window.counts.as_ptr(), window.offsets.as_ptr(), self.new_request());
            // SAFETY: as above. `self.sent` keeps the copy and the two lists alive.
            unsafe {
                let (sent, len) = (own.as_ptr().cast(), own.len() as i32);
                ffi::MPI_Iallgatherv(sent, len, byte, all, counts, offsets, byte, communicator, request);
            }
            self.sent.push((own, window));
        }
    }
}
