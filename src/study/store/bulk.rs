//! The streamed arrays, which every rank writes straight to their place in the HDF5 file.

use super::files::{allocate, writing};
use crate::error::{Error, Result};
use crate::linalg::buffer::Buffer;
use crate::parallel::message_limit;
use crate::study::context::Sink;
use crate::study::job::Streamed;
use std::cell::{Cell, RefCell};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Instant;

const VALUE: usize = size_of::<f64>();

/// Adjacent pieces are joined into writes of up to this many bytes.
const JOINED: usize = 1 << 16;

/// Fewer bytes than this are written sooner than a thread starts.
const WORTH_A_THREAD: usize = 1 << 20;

/// Adds a range to a list, joining it to the last one if they touch.
pub fn extend_runs(runs: &mut Vec<Range<usize>>, run: Range<usize>) {
    match runs.last_mut() {
        Some(last) if (last.start..=last.end).contains(&run.start) => last.end = last.end.max(run.end),
        _ => runs.push(run),
    }
}

/// The parts of `whole` that no run covers.
pub fn gaps(whole: Range<usize>, runs: impl IntoIterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    let mut runs: Vec<_> = runs.into_iter().filter(|run| run.start < whole.end).collect();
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
    /// The write that is going on in the background.
    behind: Option<JoinHandle<io::Result<()>>>,
}

/// One rank's access to the streamed arrays. It drops those for which no room was set aside.
pub struct Bulk {
    file: Arc<File>,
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
            file: File::options().write(true).open(path).map_err(writing(path))?.into(),
            path: path.into(),
            places: arrays.iter().zip(offsets).map(place).collect(),
            sample: 0,
            pending: RefCell::default(),
            seconds: Cell::default(),
        })
    }

    fn write_at(&self, offset: usize, bytes: &[u8]) -> Result<()> {
        write_in_pieces(&self.file, offset, bytes).map_err(writing(&self.path))
    }

    /// Waits for the write in the background, if there is one.
    fn catch_up(&self, pending: &mut Pending) {
        if let Some(Err(error)) = pending.behind.take().map(|thread| thread.join().expect("writing does not panic")) {
            pending.error.get_or_insert(writing(&self.path)(error));
        }
    }

    /// Notes that a piece's row is written, and lets `write` store it at its offset, on the clock.
    fn place(&self, path: &str, (row, column): (usize, usize), len: usize, write: impl FnOnce(usize, &mut Pending)) {
        let (began, pending) = (Instant::now(), &mut *self.pending.borrow_mut());
        let place = self.places.iter().find(|place| place.path == path);
        let Some(place) = place.filter(|_| pending.error.is_none() && len > 0) else { return };
        assert!(row * place.row < place.sample && VALUE * (column + len) <= place.row, "a piece outside {path}");
        let row_start = place.offset + self.sample * place.sample + row * place.row;
        extend_runs(&mut pending.rows, row_start..row_start + place.row);
        write(row_start + VALUE * column, pending);
        self.seconds.set(self.seconds.get() + began.elapsed().as_secs_f64());
    }

    /// Claims the disk for the sample's large arrays, so that a full one shows before the work is done.
    pub fn allocate(&self) -> Result<()> {
        let mut large = self.places.iter().filter(|place| place.sample > JOINED);
        let claim = |place: &Place| allocate(&self.file, place.offset + self.sample * place.sample, place.sample);
        large.try_for_each(claim).map_err(writing(&self.path))
    }

    /// Ends this rank's part of a sample, and returns the whole rows into which it wrote.
    pub fn finish(&mut self) -> Result<Vec<Range<usize>>> {
        self.catch_up(&mut self.pending.borrow_mut());
        let Pending { offset, bytes, rows, error, .. } = self.pending.take();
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

fn write_in_pieces(file: &File, offset: usize, bytes: &[u8]) -> io::Result<()> {
    let mut pieces = bytes.chunks(message_limit()).zip((offset..).step_by(message_limit()));
    pieces.try_for_each(|(piece, at)| file.write_all_at(piece, at as u64))
}

impl Sink for Bulk {
    fn write(&self, path: &str, row: usize, column: usize, values: &[f64]) {
        self.place(path, (row, column), values.len(), |offset, pending| {
            let bytes: &[u8] = bytemuck::cast_slice(values);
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
        });
    }

    fn write_behind(&self, path: &str, row: usize, column: usize, values: Arc<Buffer>) {
        if VALUE * values.len() < WORTH_A_THREAD {
            return self.write(path, row, column, &values);
        }
        self.place(path, (row, column), values.len(), |offset, pending| {
            self.catch_up(pending);
            let file = Arc::clone(&self.file);
            pending.behind =
                Some(std::thread::spawn(move || write_in_pieces(&file, offset, bytemuck::cast_slice(&values))));
        });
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
        // Arrays lie side by side in the file, so a run can start in one and end in another.
        assert_eq!(gaps(10..30, [0..12, 14..16, 28..40]), [12..14, 16..28]);
    }
}
