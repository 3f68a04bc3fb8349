//! What is stored of every sample, whatever the job.

use crate::quantity::quantities;
use serde::{Deserialize, Serialize};

quantities! {
    pub static SAMPLE_STATE {
        /// 1 if the sample failed, 0 if not, NaN if it has not run
        FAILED_SAMPLES: "samples/failed" [], "failed", NotAveraged;
        /// why the sample failed; empty if it did not
        FAILURE: "samples/failure" [], "cause", NotAveraged;
        /// CRC-32 of the sample's results; −1 if it has not run
        CHECKSUM: "samples/checksum" [], "checksum", NotAveraged;
    }
}

quantities! {
    /// Each has a phase's name as its suffix. They differ from run to run, and have no checksum.
    pub static TIMINGS {
        /// seconds in this phase, on the slowest rank
        TIMING: "timing/" [], "seconds", NotAveraged;
        /// seconds of this phase spent inside MPI, averaged over the ranks
        COMMUNICATION: "communication/" [], "seconds in MPI", NotAveraged;
        /// bytes received in this phase, by the rank that received most
        TRAFFIC: "traffic/" [], "bytes received", NotAveraged;
        /// floating-point operations of this phase, summed over the ranks
        FLOPS: "flops/" [], "flops", NotAveraged;
    }
}

/// What one named phase of a sample took. Journals store the fields in this order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Timing {
    pub phase: String,
    pub seconds: f64,
    pub seconds_in_mpi: f64,
    pub bytes_received: f64,
    pub flops: f64,
}

impl Timing {
    /// In the order of [`TIMINGS`].
    pub fn values(&self) -> [f64; 4] {
        [self.seconds, self.seconds_in_mpi, self.bytes_received, self.flops]
    }

    pub fn from_values(phase: &str, [seconds, seconds_in_mpi, bytes_received, flops]: [f64; 4]) -> Self {
        Self { phase: phase.into(), seconds, seconds_in_mpi, bytes_received, flops }
    }
}
