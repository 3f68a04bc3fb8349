//! What some jobs will take on an allocation: memory, disk and time.

use super::allocation::Arrangement;
use super::job::Cost;
use super::pilot::{Pilot, SampleTime};
use super::plan::{BYTES_PER_SECOND, Grouping, SECONDS_PER_MESSAGE, Workload};
use super::session::Machine;
use std::time::Duration;

/// Starting the ranks and writing a small result.
const START_SECONDS: f64 = 0.2;
/// Storing one sample's small arrays.
const SECONDS_TO_STORE: f64 = 2e-4;
/// The prediction is made of scalar sums and special functions, on one rank.
const THEORY_FLOPS_PER_SECOND: f64 = 5e9;
/// The predictions, and the averages with their errors and counts, are each about as large as a sample's record.
const SUMMARY_RECORDS: usize = 4;
/// HDF5's own records in a result.
const FILE_BYTES: f64 = 1.5e5;

#[derive(Default)]
pub struct Forecast {
    pub memory_per_rank: f64,
    pub memory_per_node: f64,
    /// The size of all results.
    pub result_bytes: f64,
    /// That of the largest, which one rank copies after a stop or a run on several nodes.
    pub largest_result: f64,
    /// One checkpoint of every group; 0 if no sample saves any.
    pub checkpoint_bytes: f64,
    /// The longest that a stop has to wait for a sample without checkpoints.
    pub unbroken_seconds: f64,
    /// All but writing the arrays.
    pub computing_seconds: f64,
}

/// The time of one sample on a group, with its messages.
pub fn sample_time(work: &Workload, arrangement: &Arrangement, pilot: &Pilot) -> SampleTime {
    let (computing, grouping) = (pilot.scaled_up(work, arrangement.cores_per_group()), arrangement.grouping);
    if grouping.size <= grouping.ranks_per_node {
        return computing;
    }
    // The ranks of a node share its link.
    let Cost { traffic, node_traffic, messages, .. } = work.cost(grouping.size);
    let on_link = node_traffic + grouping.ranks_per_node as f64 * (traffic - node_traffic);
    SampleTime { whole: computing.whole + on_link / BYTES_PER_SECOND + messages * SECONDS_PER_MESSAGE, ..computing }
}

/// Some samples of one job, with the groups that run them.
pub struct Load<'a> {
    pub work: &'a Workload,
    pub grouping: Grouping,
    pub samples: usize,
    /// How many samples one group runs in turn. It is a fraction where other jobs fill the gaps.
    pub rounds: f64,
    pub sample_seconds: f64,
    /// `None` for a prediction alone.
    pub pilot: Option<&'a Pilot>,
}

impl Forecast {
    pub fn add(&mut self, load: Load, machine: &Machine, checkpoint_every: Option<Duration>) {
        let Load { work, grouping, samples, rounds, sample_seconds, pilot } = load;
        let cost = work.cost(grouping.size);
        self.memory_per_rank = self.memory_per_rank.max(cost.memory);
        let sharing = grouping.ranks_per_node.min(grouping.size * grouping.groups);
        self.memory_per_node = self.memory_per_node.max(cost.node_memory(sharing, grouping.size));
        let records = (work.samples + SUMMARY_RECORDS) as f64 * pilot.map_or(0.0, |pilot| pilot.record_bytes(work));
        let own_bytes = FILE_BYTES + work.streamed_bytes() + records;
        self.result_bytes += own_bytes;
        self.largest_result = self.largest_result.max(own_bytes);
        match work.checkpoint_bytes(grouping.size, machine.threads, checkpoint_every) {
            Some(bytes) => self.checkpoint_bytes = self.checkpoint_bytes.max(bytes * grouping.groups as f64),
            None => self.unbroken_seconds = self.unbroken_seconds.max(sample_seconds),
        }
        let theory = work.job.theory_flops() / THEORY_FLOPS_PER_SECOND * rounds.min(1.0);
        self.computing_seconds += theory + rounds * sample_seconds + samples as f64 * SECONDS_TO_STORE;
    }

    /// With a disk that takes so many bytes a second. On several nodes the arrays are written twice.
    pub fn seconds(&self, machine: &Machine, disk_rate: f64, checkpoint_every: Option<Duration>) -> f64 {
        let writes = if machine.nodes.len() > 1 { 2.0 } else { 1.0 };
        let saves =
            checkpoint_every.map_or(0.0, |every| (self.computing_seconds / every.as_secs_f64().max(1.0)).floor());
        // The arrays are written behind the computing, which hides between none and all of the shorter of the two.
        let hidden = self.computing_seconds.min(self.result_bytes / disk_rate) / 2.0;
        let writing = (writes * self.result_bytes + saves * self.checkpoint_bytes) / disk_rate;
        START_SECONDS + self.computing_seconds + writing - hidden
    }

    /// From a request to stop until all is on the disk, if the next checkpoint can be `step_seconds` away.
    pub fn seconds_to_stop(&self, step_seconds: f64, disk_rate: f64) -> f64 {
        self.unbroken_seconds.max(step_seconds) + (self.checkpoint_bytes + 2.0 * self.largest_result) / disk_rate
    }

    /// The most that is on the disk at a time: each group's last checkpoint beside its next, and a result beside its copy.
    pub fn disk_bytes(&self) -> f64 {
        self.result_bytes + self.largest_result + 2.0 * self.checkpoint_bytes
    }
}
