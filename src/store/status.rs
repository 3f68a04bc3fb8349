//! How far a run has come.

use crate::setting::choices;

choices! {
    /// A result's attribute `status`, or the state of a sweep's point.
    pub enum Status {
        Complete = "complete",
        /// Every sample has run, and some failed numerically
        Failed = "failed",
        /// Some samples have not run
        Interrupted = "interrupted",
        /// A point that has no file yet
        Pending = "pending",
    }
}

impl Status {
    /// Of several points together.
    pub fn overall(points: impl IntoIterator<Item = Self>) -> Self {
        let mut overall = Self::Complete;
        for status in points {
            match status {
                Self::Interrupted | Self::Pending => return Self::Interrupted,
                Self::Failed => overall = Self::Failed,
                Self::Complete => {}
            }
        }
        overall
    }
}
