//! One rank's writing of the streamed arrays, in place or to its spool file.

use super::arrays::{Arrays, Location, Piece, SpoolHeader, SpoolRange, VALUE_BYTES};
use super::files::writing;
use super::sample::Sink;
use super::{ranges, writeback};
use crate::error::{Error, Result};
use crate::operator::buffer::Buffer;
use crate::parallel::message_limit;
use serde::{Deserialize, Serialize};
use std::cell::{Cell, RefCell};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Instant;

/// Adjacent pieces are joined into writes of up to this many bytes.
const JOINED: usize = 1 << 16;

/// From this many bytes on, a write is worth a thread, and is sent on to the disk at once.
const LARGE: usize = 1 << 20;

/// The file that a rank writes. Its path starts at the work folder.
pub enum Target {
    InPlace { file: PathBuf, offsets: Vec<usize> },
    Spool { file: PathBuf },
}

/// What one rank has written of a sample.
#[derive(Default, Serialize, Deserialize)]
pub struct Written {
    /// The rows into which it wrote, as bytes of the arrays laid end to end.
    pub rows: Vec<Range<usize>>,
    pub bytes: usize,
    /// Its contribution to the sample's checksum.
    pub checksum: u32,
    /// Empty if it wrote in place.
    spooled: Vec<SpoolRange>,
}

#[derive(Default)]
struct State {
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
    arrays: Arc<Arrays>,
    target: Target,
    path: PathBuf,
    sample: usize,
    state: RefCell<State>,
    seconds: Cell<f64>,
}

/// Writes at an offset, and returns the bytes' contribution to the checksum.
pub fn store(file: &File, offset: usize, arrays: &Arrays, piece: Piece, bytes: &[u8]) -> io::Result<u32> {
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
    pub fn new(work_folder: &Path, arrays: Arc<Arrays>, target: Target) -> Self {
        let (Target::InPlace { file, .. } | Target::Spool { file }) = &target;
        let path = work_folder.join(file);
        Self { arrays, target, path, sample: 0, state: RefCell::default(), seconds: Cell::default() }
    }

    pub fn sample_bytes(&self) -> usize {
        self.arrays.bytes()
    }

    pub fn begin(&mut self, sample: usize) {
        self.sample = sample;
    }

    /// Claims the disk for the sample's large arrays, so that a full one shows before the work is done.
    pub fn allocate(&self) -> Result<()> {
        let Target::InPlace { offsets, .. } = &self.target else { return Ok(()) };
        let mut large = self.arrays.whole().filter(|piece| piece.length > JOINED);
        let claim = |piece: Piece| {
            let file = self.file(&mut self.state.borrow_mut())?;
            writeback::allocate(&file, self.arrays.offset(offsets, self.sample, piece), piece.length)
        };
        large.try_for_each(claim).map_err(writing(&self.path))
    }

    fn file(&self, state: &mut State) -> io::Result<Arc<File>> {
        if let Some(file) = &state.file {
            return Ok(Arc::clone(file));
        }
        let is_spool = matches!(self.target, Target::Spool { .. });
        let file = File::options().write(true).create(is_spool).truncate(false).open(&self.path)?;
        state.spool_end = file.metadata()?.len() as usize;
        Ok(Arc::clone(state.file.insert(file.into())))
    }

    /// The file and the offset for a piece's bytes.
    fn make_room(&self, state: &mut State, piece: Piece) -> io::Result<(Arc<File>, usize)> {
        let file = self.file(state)?;
        state.written.bytes += piece.length;
        let spool = match &self.target {
            Target::InPlace { offsets, .. } => return Ok((file, self.arrays.offset(offsets, self.sample, piece))),
            Target::Spool { file } => file,
        };
        let start = state.spool_end;
        file.write_all_at(bytemuck::bytes_of(&piece.header()), start as u64)?;
        state.spool_end += size_of::<SpoolHeader>() + piece.length;
        match state.written.spooled.last_mut() {
            Some(range) => range.bytes.end = state.spool_end,
            None => state.written.spooled.push(SpoolRange { file: spool.clone(), bytes: start..state.spool_end }),
        }
        Ok((file, start + size_of::<SpoolHeader>()))
    }

    fn write_now(&self, state: &mut State, piece: Piece, bytes: &[u8]) -> io::Result<()> {
        if !bytes.is_empty() {
            let (file, offset) = self.make_room(state, piece)?;
            state.written.checksum ^= store(&file, offset, &self.arrays, piece, bytes)?;
        }
        Ok(())
    }

    fn write_held(&self, state: &mut State) -> io::Result<()> {
        let (piece, bytes) = (std::mem::take(&mut state.held), std::mem::take(&mut state.held_bytes));
        self.write_now(state, piece, &bytes)
    }

    /// Waits for the write in the background, if there is one.
    fn catch_up(state: &mut State) -> io::Result<()> {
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
        write: impl FnOnce(&mut State, Piece) -> io::Result<()>,
    ) {
        let (began, state) = (Instant::now(), &mut *self.state.borrow_mut());
        let array = self.arrays.list().iter().position(|array| array.path == path);
        let Some(array) = array.filter(|_| state.error.is_none() && values > 0) else { return };
        let row_bytes = VALUE_BYTES * self.arrays.list()[array].axes.last().map_or(1, |axis| axis.len);
        let piece = Piece { array, start: row * row_bytes + VALUE_BYTES * column, length: VALUE_BYTES * values };
        assert!(self.arrays.holds(piece) && VALUE_BYTES * (column + values) <= row_bytes, "a piece outside {path}");
        let row_start = self.arrays.span(array).start + row * row_bytes;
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

    /// Stores NaN in the sample's rows into which no rank wrote.
    pub fn fill_around(&self, parts: &[Written]) -> Result<Written> {
        for array in 0..self.arrays.list().len() {
            let span = self.arrays.span(array);
            for gap in ranges::gaps(span.clone(), parts.iter().flat_map(|part| part.rows.iter().cloned())) {
                let blank = vec![f64::NAN; gap.len().min(LARGE) / VALUE_BYTES];
                for piece in (Piece { array, start: gap.start - span.start, length: gap.len() }).cut(LARGE) {
                    let bytes = &bytemuck::cast_slice(&blank)[..piece.length];
                    self.write_now(&mut self.state.borrow_mut(), piece, bytes).map_err(writing(&self.path))?;
                }
            }
        }
        self.finish()
    }

    /// Where the sample is that these parts make up.
    pub fn location(&self, parts: Vec<Written>) -> Location {
        match &self.target {
            Target::InPlace { file, offsets } => Location::InPlace { file: file.clone(), offsets: offsets.clone() },
            Target::Spool { .. } => Location::Spooled(parts.into_iter().flat_map(|part| part.spooled).collect()),
        }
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
            let write = move || store(&file, offset, &arrays, piece, bytemuck::cast_slice(&values));
            state.behind = Some(std::thread::spawn(write));
            Ok(())
        });
    }

    fn seconds(&self) -> f64 {
        self.seconds.get()
    }
}
