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

pub mod array_reader;
pub mod array_writer;
pub mod arrays;
pub mod checksum;
pub mod claim;
pub mod columns;
pub mod data_file;
pub mod files;
mod first_release;
mod first_release_files;
pub mod frames;
pub mod identity;
pub mod inputs;
pub mod journal;
mod process;
pub mod publish;
pub mod published;
mod published_samples;
pub mod quantities;
pub mod ranges;
pub mod recorder;
pub mod result_file;
pub mod row_reader;
pub mod sample;
pub mod shared_folder;
pub mod status;
pub mod stretch;
pub mod survey;
pub mod watchdog;
pub mod workspace;
mod writeback;
pub mod writer;
