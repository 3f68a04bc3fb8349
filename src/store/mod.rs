//! A run on disk, from its first sample to its result file. It knows no physics.
//!
//! Three rules make it safe on any shared file system.
//!
//! 1. A launch writes only files of its own, and a file has one writing node at a time. What an
//!    earlier launch left, a result file included, is only read.
//! 2. A sample counts once it is in a journal. Its streamed arrays are synced before that, and the
//!    entry holds their checksum, which is verified whenever another launch or node takes them over.
//! 3. A result file is completed and synced under another name, and then renamed.
//!
//! So nothing here needs a lock. A [`claim::Claim`] only spares two jobs from doing the same work.

mod array_reader;
mod array_writer;
pub mod arrays;
mod checksum;
pub mod claim;
pub mod files;
mod first_release;
mod first_release_files;
pub mod frames;
pub mod inputs;
mod journal;
mod process;
pub mod publish;
pub mod published;
pub mod quantities;
pub mod ranges;
pub mod recorder;
pub mod requested_run;
pub mod result_file;
mod result_samples;
pub mod row_reader;
pub mod row_writer;
pub mod sample;
pub mod shared_claim;
pub mod stretch;
pub mod survey;
pub mod watchdog;
pub mod workspace;
mod writeback;
pub mod writer;
