//! A run on disk, from its first sample to its result file. It knows no physics.
//!
//! Three rules make it safe on any shared file system.
//!
//! 1. A launch writes only files of its own, and a file has one writing node at a time. What an
//!    earlier launch left, a result file included, is only read. The exception is the manifest of a
//!    checkpoint, which the launch that has the claim replaces.
//! 2. A sample counts once it is in a journal. Its streamed arrays are synced before that, and the
//!    entry holds their checksum, which is verified whenever another launch or node takes them over.
//! 3. A result file is completed and synced under another name, and then renamed.
//!
//! So nothing here needs a lock. A [`claim::Claim`] only spares two jobs from doing the same work.

mod array_reader;
mod array_writer;
mod arrays;
mod checkpoint_folder;
pub mod claim;
pub mod files;
mod first_release;
mod first_release_files;
pub mod frames;
mod inputs;
mod journal;
mod process;
mod publish;
pub mod published;
pub mod quantities;
pub mod ranges;
mod recorder;
mod remarks;
mod requested_run;
pub mod result_file;
mod result_samples;
mod row_reader;
mod row_writer;
mod sample;
mod sample_numbers;
mod shared_claim;
pub mod stretch;
pub mod survey;
pub mod watchdog;
mod workspace;
mod writeback;
pub mod writer;

pub use arrays::StreamedArrays;
pub use checkpoint_folder::{CheckpointFolder, CheckpointManifest};
pub use claim::Claim;
pub use files::FileStamp;
pub use frames::FrameReader;
pub use inputs::{Fingerprint, Fingerprints};
pub use publish::Publication;
pub use quantities::Timing;
pub use recorder::Recorder;
pub use remarks::Remarks;
pub use requested_run::{FIRST_SAMPLE, Identity, RequestedRun, SAMPLES, SKIP_SAMPLES};
pub use result_file::{ResultFile, Status};
pub use row_reader::RowReader;
pub use row_writer::RowWriter;
pub use sample::{Sample, Sink, Streamed};
pub use sample_numbers::SampleNumbers;
pub use shared_claim::SharedClaim;
pub use survey::{EarlierWork, Findings, Survey, Verify};
pub use workspace::{LaunchFiles, Workspace};
pub use writer::{RESERVED, Writer};
