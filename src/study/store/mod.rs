//! A run on disk, from its first sample to its result file.
//!
//! Until it is finished, a run lives in a work folder: `data.h5`, into which the ranks write the
//! streamed arrays; a journal of the small arrays for each group; and a manifest. A sample counts
//! once it is in a journal. Finishing completes `data.h5` in place and renames it, so large arrays
//! are written once and a file under its final name is always whole.

pub mod bulk;
pub mod columns;
pub mod files;
pub mod identity;
pub mod journal;
pub mod publish;
pub mod workspace;
