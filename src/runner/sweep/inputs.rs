//! Keeps points that were computed from different contents of one input file out of one summary.

use crate::error::{Result, require};
use crate::runner::point::Point;
use crate::setting::table;
use crate::store::{Fingerprint, Identity, ResultFile};
use std::collections::BTreeMap;
use std::path::PathBuf;

struct SeenInput {
    /// The first result that was computed from this input.
    result: PathBuf,
    /// The fingerprints that are known to be those of the same contents, with that result's first.
    fingerprints: Vec<String>,
}

/// By the input's name.
#[derive(Default)]
pub struct SeenInputs(BTreeMap<String, SeenInput>);

impl SeenInputs {
    /// Refuses a point's `result` if an earlier point's was computed from another version of an input.
    pub fn include(&mut self, point: &Point, result: &ResultFile) -> Result<()> {
        let (stored, path) = (table::parse(&Identity::stored_in(result).inputs)?, &result.path);
        for input in point.spec.inputs() {
            let Some(fingerprint) = stored.get(&input.key).map(table::plain) else { continue };
            let first = || SeenInput { result: path.clone(), fingerprints: vec![fingerprint.clone()] };
            let seen = self.0.entry(input.name.clone()).or_insert_with(first);
            if seen.fingerprints.contains(&fingerprint) {
                continue;
            }
            // The first release described a large file differently, so only the file can tell.
            let now = Fingerprint::of(&input.name, None);
            require!(
                now.is_some_and(|now| now.matches(&fingerprint) && now.matches(&seen.fingerprints[0])),
                "cannot write a summary, as {} and {} were computed from different versions of {}; \
                 --force computes the points again",
                seen.result.display(),
                path.display(),
                input.name
            );
            seen.fingerprints.push(fingerprint);
        }
        Ok(())
    }
}
