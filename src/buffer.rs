//! Large arrays on pages of their own.

use bytemuck::Pod;
use memmap2::MmapMut;
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::Mutex;

/// A small sample would spend a third of its time on new pages, so those of dropped buffers are kept for the
/// next: up to so many bytes, and so many buffers.
const SPARE_BYTES: usize = 12 << 20;
const SPARE_BUFFERS: usize = 64;

/// The oldest first.
static SPARES: Mutex<VecDeque<MmapMut>> = Mutex::new(VecDeque::new());

/// A zeroed array. Unlike a `Vec` it is aligned for vector loads, asks for huge pages (which spare
/// most page faults and TLB misses), and returns its memory to the system when dropped, unless it is small.
pub struct Buffer<T = f64> {
    /// `None` only while it is dropped.
    pages: Option<MmapMut>,
    /// Whether no other process has the pages.
    is_private: bool,
    values: PhantomData<T>,
}

fn take_spare(bytes: usize) -> Option<MmapMut> {
    let mut spares = SPARES.lock().ok()?;
    let latest = spares.iter().rposition(|pages| pages.len() == bytes)?;
    spares.remove(latest)
}

fn keep_spare(pages: MmapMut) {
    let Some(mut spares) = SPARES.lock().ok().filter(|_| pages.len() <= SPARE_BYTES / 4) else { return };
    spares.push_back(pages);
    while spares.len() > SPARE_BUFFERS || spares.iter().map(|pages| pages.len()).sum::<usize>() > SPARE_BYTES {
        spares.pop_front();
    }
}

fn zeroed_pages(bytes: usize) -> MmapMut {
    if let Some(mut pages) = take_spare(bytes) {
        pages.fill(0);
        return pages;
    }
    let pages = MmapMut::map_anon(bytes).expect("the system has the memory that it reported");
    // Only a hint: a kernel without huge pages refuses it.
    #[cfg(target_os = "linux")]
    let _ = pages.advise(memmap2::Advice::HugePage);
    pages
}

impl<T: Pod> Buffer<T> {
    pub fn zeros(len: usize) -> Self {
        Self { pages: Some(zeroed_pages(len * size_of::<T>())), is_private: true, values: PhantomData }
    }

    /// On pages that other processes have mapped too.
    pub fn on_shared_pages(pages: MmapMut) -> Self {
        Self { pages: Some(pages), is_private: false, values: PhantomData }
    }

    pub fn copy_of(values: &[T]) -> Self {
        let mut copy = Self::zeros(values.len());
        copy.copy_from_slice(values);
        copy
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        self.pages.take().filter(|_| self.is_private).into_iter().for_each(keep_spare);
    }
}

impl<T: Pod> Clone for Buffer<T> {
    fn clone(&self) -> Self {
        Self::copy_of(self)
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.pages.as_deref().map_or(&[], bytemuck::cast_slice)
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        self.pages.as_deref_mut().map_or(&mut [], bytemuck::cast_slice_mut)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reused_pages_are_zero() {
        for _ in 0..3 {
            let mut buffer = Buffer::<u8>::zeros(12_345);
            assert!(buffer.len() == 12_345 && buffer.iter().all(|&byte| byte == 0));
            buffer.fill(7);
        }
    }
}
