//! Large arrays on pages of their own.

use bytemuck::Pod;
use memmap2::MmapMut;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

/// A zeroed array. Unlike a `Vec` it is aligned for vector loads, asks for huge pages (which spare
/// most page faults and TLB misses), and returns its memory to the system when dropped.
pub struct Buffer<T = f64> {
    pages: MmapMut,
    values: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    pub fn zeros(len: usize) -> Self {
        let pages = MmapMut::map_anon(len * size_of::<T>()).expect("the system has the memory that it reported");
        // Only a hint: a kernel without huge pages refuses it.
        #[cfg(target_os = "linux")]
        let _ = pages.advise(memmap2::Advice::HugePage);
        Self { pages, values: PhantomData }
    }

    pub fn copy_of(values: &[T]) -> Self {
        let mut copy = Self::zeros(values.len());
        copy.copy_from_slice(values);
        copy
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.pages)
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.pages)
    }
}
