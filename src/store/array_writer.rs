//! One rank's writing of the streamed arrays, in place or to its spool file.

use super::arrays::{Location, Piece, SpoolHeader, SpoolRange, StreamedArrays, VALUE_BYTES};
use super::files::writing;
use super::requested_run::RequestedRun;
use super::sample::Sink;
use super::{ranges, writeback};
use crate::buffer::Buffer;
use crate::error::{Error, Result};
use crate::parallel::message_limit;
use serde::{Deserialize, Serialize};
use std::cell::{Cell, RefCell};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Instant;

/// Adjacent pieces are joined into writes of up to this many bytes.
const JOINED: usize = 1 << 16;

/// From this many bytes on, a write is worth a thread, and is sent on to the disk at once.
const LARGE: usize = 1 << 20;

/// What one rank has written of a sample.
#[derive(Default, Serialize, Deserialize)]
pub struct Written {
    /// The rows into which it wrote, as bytes of the arrays laid end to end.
    rows: Vec<Range<usize>>,
    bytes: usize,
    /// Its contribution to the sample's checksum.
    checksum: u32,
    /// Empty if it wrote in place.
    spooled: Vec<SpoolRange>,
}

#[derive(Default)]
struct WriterState {
    /// Opened by the first write, since many ranks write nothing.
    file: Option<Arc<File>>,
    spool_end: usize,
    written: Written,
    /// Small pieces that wait for their neighbours.
    held: Piece,
    held_bytes: Vec<u8>,
    /// The write that is going on in the background, which gives its contribution to the checksum.
    behind: Option<JoinHandle<io::Result<u32>>>,
    /// The first error, which ends the writing.
    error: Option<Error>,
}

/// It drops the arrays that it was not told of. No method is collective.
pub struct ArrayWriter {
    arrays: Arc<StreamedArrays>,
    /// Its path from the work folder on, and its whole path.
    file: PathBuf,
    path: PathBuf,
    /// Where each array starts if that is a data file; `None` if it is a spool file.
    in_place: Option<Vec<usize>>,
    /// The one that is being written.
    pub sample_row: usize,
    state: RefCell<WriterState>,
    seconds: Cell<f64>,
}

/// Writes at an offset, and returns the bytes' contribution to the checksum.
pub fn store(file: &File, offset: usize, arrays: &StreamedArrays, piece: Piece, bytes: &[u8]) -> io::Result<u32> {
    let mut checksum = 0;
    for part in piece.cut(message_limit().min(8 * LARGE)) {
        let done = part.start - piece.start;
        let bytes = &bytes[done..][..part.length];
        checksum ^= arrays.contribution(part, bytes);
        file.write_all_at(bytes, (offset + done) as u64)?;
        if part.length >= LARGE {
            writeback::start(file, offset + done, part.length);
        }
    }
    Ok(checksum)
}

impl ArrayWriter {
    pub fn new(run: &RequestedRun, file: PathBuf, in_place: Option<Vec<usize>>) -> Self {
        let (arrays, path) = (Arc::clone(&run.arrays), run.workspace.folder.join(&file));
        Self { arrays, file, path, in_place, sample_row: 0, state: RefCell::default(), seconds: Cell::default() }
    }

    /// Claims the disk for the sample's large arrays, so that a full one shows before the work is done.
    pub fn allocate(&self) -> Result<()> {
        let Some(offsets) = &self.in_place else { return Ok(()) };
        for piece in self.arrays.whole().filter(|piece| piece.length > JOINED) {
            let file = self.open(&mut self.state.borrow_mut()).map_err(writing(&self.path))?;
            let offset = self.arrays.offset(offsets, self.sample_row, piece);
            writeback::allocate(&file, offset, piece.length).map_err(writing(&self.path))?;
        }
        Ok(())
    }

    fn open(&self, state: &mut WriterState) -> io::Result<Arc<File>> {
        if let Some(file) = &state.file {
            return Ok(Arc::clone(file));
        }
        let file = File::options().write(true).create(self.in_place.is_none()).truncate(false).open(&self.path)?;
        state.spool_end = file.metadata()?.len() as usize;
        Ok(Arc::clone(state.file.insert(file.into())))
    }

    /// The file and the offset for a piece's bytes.
    fn make_room(&self, state: &mut WriterState, piece: Piece) -> io::Result<(Arc<File>, usize)> {
        let file = self.open(state)?;
        state.written.bytes += piece.length;
        if let Some(offsets) = &self.in_place {
            return Ok((file, self.arrays.offset(offsets, self.sample_row, piece)));
        }
        let start = state.spool_end;
        file.write_all_at(bytemuck::bytes_of(&piece.header()), start as u64)?;
        state.spool_end += size_of::<SpoolHeader>() + piece.length;
        match state.written.spooled.last_mut() {
            Some(range) => range.bytes.end = state.spool_end,
            None => state.written.spooled.push(SpoolRange { file: self.file.clone(), bytes: start..state.spool_end }),
        }
        Ok((file, start + size_of::<SpoolHeader>()))
    }

    fn write_now(&self, state: &mut WriterState, piece: Piece, bytes: &[u8]) -> io::Result<()> {
        if !bytes.is_empty() {
            let (file, offset) = self.make_room(state, piece)?;
            state.written.checksum ^= store(&file, offset, &self.arrays, piece, bytes)?;
        }
        Ok(())
    }

    fn write_held(&self, state: &mut WriterState) -> io::Result<()> {
        let (piece, bytes) = (std::mem::take(&mut state.held), std::mem::take(&mut state.held_bytes));
        self.write_now(state, piece, &bytes)
    }

    /// Waits for the write in the background, if there is one.
    fn catch_up(state: &mut WriterState) -> io::Result<()> {
        if let Some(thread) = state.behind.take() {
            state.written.checksum ^= thread.join().expect("writing does not panic")?;
        }
        Ok(())
    }

    /// Notes that a row is written from `column` on, and times the `write` that stores the piece.
    fn place(
        &self,
        path: &str,
        row: usize,
        column: usize,
        values: usize,
        write: impl FnOnce(&mut WriterState, Piece) -> io::Result<()>,
    ) {
        let (began, state) = (Instant::now(), &mut *self.state.borrow_mut());
        let array = self.arrays.list.iter().position(|array| array.path == path);
        let Some(array) = array.filter(|_| state.error.is_none() && values > 0) else { return };
        let row_bytes = VALUE_BYTES * self.arrays.list[array].axes.last().map_or(1, |axis| axis.len);
        let piece = Piece { array, start: row * row_bytes + VALUE_BYTES * column, length: VALUE_BYTES * values };
        assert!(self.arrays.holds(piece) && VALUE_BYTES * (column + values) <= row_bytes, "a piece outside {path}");
        let row_start = self.arrays.spans[array].start + row * row_bytes;
        ranges::extend(&mut state.written.rows, row_start..row_start + row_bytes);
        state.error = write(state, piece).err().map(writing(&self.path));
        self.seconds.set(self.seconds.get() + began.elapsed().as_secs_f64());
    }

    /// Ends this rank's part of a sample.
    pub fn finish(&self) -> Result<Written> {
        let state = &mut *self.state.borrow_mut();
        let outcome = Self::catch_up(state).and(self.write_held(state)).map_err(writing(&self.path));
        let written = std::mem::take(&mut state.written);
        state.error.take().map_or(outcome, Err).map(|()| written)
    }

    /// Stores NaN in the sample's rows into which none of the ranks has `written`. Returns where the
    /// whole sample is, and its checksum.
    pub fn complete(&self, mut written: Vec<Written>) -> Result<(Location, u32)> {
        for (array, span) in self.arrays.spans.iter().enumerate() {
            for gap in ranges::gaps(span.clone(), written.iter().flat_map(|part| part.rows.iter().cloned())) {
                let blank = vec![f64::NAN; gap.len().min(LARGE) / VALUE_BYTES];
                for piece in (Piece { array, start: gap.start - span.start, length: gap.len() }).cut(LARGE) {
                    let bytes = &bytemuck::cast_slice(&blank)[..piece.length];
                    self.write_now(&mut self.state.borrow_mut(), piece, bytes).map_err(writing(&self.path))?;
                }
            }
        }
        written.push(self.finish()?);
        let bytes: usize = written.iter().map(|part| part.bytes).sum();
        assert_eq!(bytes, self.arrays.bytes(), "the ranks write each value of a row once");
        let checksum = written.iter().fold(0, |sum, part| sum ^ part.checksum);
        let location = match self.in_place.clone() {
            Some(offsets) => Location::InPlace { file: self.file.clone(), offsets },
            None => Location::Spooled(written.into_iter().flat_map(|part| part.spooled).collect()),
        };
        Ok((location, checksum))
    }

    /// Waits until all that this rank wrote is on the disk, and closes the file.
    pub fn sync(&self) -> Result<()> {
        let file = self.state.borrow_mut().file.take();
        file.map_or(Ok(()), |file| file.sync_data()).map_err(writing(&self.path))
    }
}

impl Sink for ArrayWriter {
    fn write(&self, path: &str, row: usize, column: usize, values: &[f64]) {
        self.place(path, row, column, values.len(), |state, piece| {
            let follows = piece.array == state.held.array && piece.start == state.held.start + state.held.length;
            if !follows || state.held.length + piece.length > JOINED {
                self.write_held(state)?;
                state.held = Piece { length: 0, ..piece };
            }
            if piece.length > JOINED {
                return self.write_now(state, piece, bytemuck::cast_slice(values));
            }
            state.held.length += piece.length;
            state.held_bytes.extend_from_slice(bytemuck::cast_slice(values));
            Ok(())
        });
    }

    fn write_behind(&self, path: &str, row: usize, column: usize, values: Arc<Buffer>) {
        if VALUE_BYTES * values.len() < LARGE {
            return self.write(path, row, column, &values);
        }
        self.place(path, row, column, values.len(), |state, piece| {
            Self::catch_up(state)?;
            let ((file, offset), arrays) = (self.make_room(state, piece)?, Arc::clone(&self.arrays));
            let direct = writeback::past_the_cache(&self.path, offset, bytemuck::cast_slice(&values));
            let write = move || {
                let store_in = |file: &File| store(file, offset, &arrays, piece, bytemuck::cast_slice(&values));
                // A file system may want a coarser alignment, and says so only now.
                let is_refused = |error: &io::Error| error.kind() == io::ErrorKind::InvalidInput;
                direct
                    .as_ref()
                    .map(store_in)
                    .filter(|stored| !stored.as_ref().is_err_and(is_refused))
                    .unwrap_or_else(|| store_in(&file))
            };
            state.behind = Some(std::thread::spawn(write));
            Ok(())
        });
    }

    fn seconds(&self) -> f64 {
        self.seconds.get()
    }
}
