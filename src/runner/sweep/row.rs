//! What a sweep's summary takes from the file of one point.

use super::quantities::{SAMPLES_FAILED, SAMPLES_FINISHED};
use super::state::PointState;
use super::table;
use crate::error::Result;
use crate::quantity::Record;
use crate::runner::assessment::Assessment;
use crate::runner::job::Spec;
use crate::setting::Choice;
use crate::store::{ResultFile, published};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct PointRow {
    pub index: usize,
    pub state: PointState,
    pub contents: PointContents,
}

/// Empty for a point without a readable file.
#[derive(Default, Serialize, Deserialize)]
pub struct PointContents {
    /// The arrays without a sample axis.
    pub record: Record,
    /// The name of the verdict's finding.
    pub verdict: String,
    pub warnings: Vec<String>,
}

impl PointContents {
    pub fn read(spec: &dyn Spec, file: &ResultFile) -> Result<Self> {
        let mut record = published::summary(file)?;
        let assessment = Assessment::of(spec, file, &record)?;
        for count in [&SAMPLES_FINISHED, &SAMPLES_FAILED] {
            record.store(count, &file.count(count.name()).map_or(f64::NAN, |stored| stored as f64));
        }
        let Some(Assessment { report, verdict }) = assessment else { return Ok(Self { record, ..Self::default() }) };
        // A file of the first release has not stored its verdict.
        verdict.iter().for_each(|verdict| record.merge(verdict.record()));
        let verdict = verdict.map_or("", |verdict| verdict.finding.name()).into();
        Ok(Self { record, verdict, warnings: report.warnings })
    }

    pub fn is_empty(&self) -> bool {
        self.record.iter().next().is_none()
    }

    /// Its numbers in the summary.
    pub fn numbers(&self) -> Record {
        let mut row = table::selection(&self.record);
        for count in [&SAMPLES_FINISHED, &SAMPLES_FAILED] {
            row.store(count, &self.record.find_number(count));
        }
        row
    }
}
