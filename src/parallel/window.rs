//! Gathering more bytes than one message can hold.

use super::message_limit;
use std::ops::Range;

/// As much of an array as one message holds, with each rank's part of it as MPI wants it.
pub struct Window {
    pub bytes: Range<usize>,
    pub counts: Vec<i32>,
    /// From the start of the window.
    pub offsets: Vec<i32>,
}

impl Window {
    /// Those that cover the ranks' `spans`, which lie end to end.
    pub fn all_over(spans: &[Range<usize>]) -> impl Iterator<Item = Self> {
        let (first, end) = (spans[0].start, spans[spans.len() - 1].end);
        (first..end).step_by(message_limit()).map(move |start| {
            let bytes = start..end.min(start + message_limit());
            let offset = |byte: usize| (byte.clamp(bytes.start, bytes.end) - start) as i32;
            let counts = spans.iter().map(|span| offset(span.end) - offset(span.start)).collect();
            Self { counts, offsets: spans.iter().map(|span| offset(span.start)).collect(), bytes }
        })
    }

    /// As bytes of the whole array.
    pub fn part_of(&self, rank: usize) -> Range<usize> {
        let start = self.bytes.start + self.offsets[rank] as usize;
        start..start + self.counts[rank] as usize
    }
}
