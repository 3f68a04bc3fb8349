//! The streamed arrays, which every rank writes straight to their place in the HDF5 file.

use super::files::writing;
use crate::error::{Error, Result};
use crate::parallel::message_limit;
use crate::study::context::Sink;
use crate::study::job::Streamed;
use std::cell::{Cell, RefCell};
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

const VALUE: usize = size_of::<f64>();

/// Adjacent pieces are joined into writes of up to this many bytes.
const JOINED: usize = 1 << 16;

/// Adds a range to a list, joining it to the last one if they touch.
pub fn extend_runs(runs: &mut Vec<Range<usize>>, run: Range<usize>) {
    match runs.last_mut() {
        Some(last) if (last.start..=last.end).contains(&run.start) => last.end = last.end.max(run.end),
        _ => runs.push(run),
    }
}

/// The parts of `whole` that no run covers.
pub fn gaps(whole: Range<usize>, runs: impl IntoIterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    let mut runs: Vec<_> = runs.into_iter().filter(|run| whole.contains(&run.start)).collect();
    runs.sort_by_key(|run| run.start);
    let (mut gaps, mut reached) = (Vec::new(), whole.start);
    for run in runs.into_iter().chain(std::iter::once(whole.end..whole.end)) {
        gaps.extend((reached < run.start).then_some(reached..run.start));
        reached = reached.max(run.end);
    }
    gaps
}

/// Where a streamed array lies. All positions are bytes in the file.
struct Place {
    path: String,
    offset: usize,
    row: usize,
    sample: usize,
}

#[derive(Default)]
struct Pending {
    offset: usize,
    bytes: Vec<u8>,
    rows: Vec<Range<usize>>,
    error: Option<Error>,
}

/// One rank's access to the streamed arrays. It drops those for which no room was set aside.
pub struct Bulk {
    file: File,
    path: PathBuf,
    places: Vec<Place>,
    pub sample: usize,
    pending: RefCell<Pending>,
    seconds: Cell<f64>,
}

impl Bulk {
    pub fn open(path: &Path, arrays: &[Streamed], offsets: &[usize]) -> Result<Self> {
        let place = |(array, &offset): (&Streamed, _)| Place {
            path: array.path.clone(),
            offset,
            row: VALUE * array.axes.last().map_or(1, |axis| axis.len),
            sample: array.bytes() as usize,
        };
        Ok(Self {
            file: File::options().write(true).open(path).map_err(writing(path))?,
            path: path.into(),
            places: arrays.iter().zip(offsets).map(place).collect(),
            sample: 0,
            pending: RefCell::default(),
            seconds: Cell::default(),
        })
    }

    fn write_at(&self, offset: usize, bytes: &[u8]) -> Result<()> {
        let mut pieces = bytes.chunks(message_limit()).zip((offset..).step_by(message_limit()));
        pieces.try_for_each(|(piece, at)| self.file.write_all_at(piece, at as u64)).map_err(writing(&self.path))
    }

    /// Ends this rank's part of a sample, and returns the whole rows into which it wrote.
    pub fn finish(&mut self) -> Result<Vec<Range<usize>>> {
        let Pending { offset, bytes, rows, error } = self.pending.take();
        error.map_or_else(|| self.write_at(offset, &bytes), Err)?;
        // Closing a descriptor is what makes a network file system send the data, and report on it.
        if !rows.is_empty() {
            self.file.try_clone().map_err(writing(&self.path))?;
        }
        Ok(rows)
    }

    /// Stores NaN in the sample's rows into which no rank wrote.
    pub fn fill_around(&self, written: &[Range<usize>]) -> Result<()> {
        for place in &self.places {
            let start = place.offset + self.sample * place.sample;
            for gap in gaps(start..start + place.sample, written.iter().cloned()) {
                let blank = vec![f64::NAN; gap.len().min(JOINED) / VALUE];
                for offset in gap.clone().step_by(JOINED) {
                    self.write_at(offset, &bytemuck::cast_slice(&blank)[..JOINED.min(gap.end - offset)])?;
                }
            }
        }
        Ok(())
    }
}

impl Sink for Bulk {
    fn write(&self, path: &str, row: usize, column: usize, values: &[f64]) {
        let (began, pending) = (Instant::now(), &mut *self.pending.borrow_mut());
        let place = self.places.iter().find(|place| place.path == path);
        let Some(place) = place.filter(|_| pending.error.is_none() && !values.is_empty()) else { return };
        let bytes: &[u8] = bytemuck::cast_slice(values);
        assert!(row * place.row < place.sample && VALUE * column + bytes.len() <= place.row, "a piece outside {path}");
        let row_start = place.offset + self.sample * place.sample + row * place.row;
        let offset = row_start + VALUE * column;
        extend_runs(&mut pending.rows, row_start..row_start + place.row);
        if offset != pending.offset + pending.bytes.len() || pending.bytes.len() + bytes.len() > JOINED {
            pending.error = self.write_at(pending.offset, &pending.bytes).err();
            pending.bytes.clear();
            pending.offset = offset;
        }
        if bytes.len() <= JOINED {
            pending.bytes.extend_from_slice(bytes);
        } else if let Err(error) = self.write_at(offset, bytes) {
            pending.error = Some(error);
        }
        self.seconds.set(self.seconds.get() + began.elapsed().as_secs_f64());
    }

    fn seconds(&self) -> f64 {
        self.seconds.get()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gaps_are_what_overlapping_runs_leave() {
        assert_eq!(gaps(10..30, [18..20, 0..10, 12..16, 13..15, 12..16, 30..40]), [10..12, 16..18, 20..30]);
        assert!(gaps(0..4, [2..4, 0..2]).is_empty());
    }
}
