//! The report of one job.

use super::failures::warn_of_failures;
use crate::cli::output::print;
use crate::error::Result;
use crate::job::spec_of;
use crate::quantity::Record;
use crate::runner::assessment::Assessment;
use crate::store::quantities::FAILURE;
use crate::store::{ResultFile, SampleNumbers, Status, published};

/// All that `show` says of a job's result, in whatever form.
pub struct JobAccount {
    /// The arrays without a sample axis.
    pub summary: Record,
    pub assessment: Option<Assessment>,
    pub numbers: SampleNumbers,
    /// Each sample's number, and why it failed; that is empty unless it did. There are none if no sample failed.
    pub causes: Vec<(usize, String)>,
    /// A warning, if some samples have not run.
    pub unfinished: Option<String>,
}

impl JobAccount {
    pub fn of(file: &ResultFile) -> Result<Self> {
        let (spec, summary) = (spec_of(file)?, published::summary(file)?);
        let assessment = Assessment::of(&*spec, file, &summary)?;
        let numbers = spec.sampling().numbers()?;
        let causes = file.texts_if_any(&FAILURE.path)?.into_iter().enumerate();
        let causes = causes.map(|(row, cause)| (numbers.in_row(row), cause)).collect();
        let unfinished = (file.status() == Some(Status::Interrupted)).then(|| {
            let finished = file.attribute("samples_finished").unwrap_or_default();
            format!("only {finished} of {} samples are finished", spec.sampling().samples)
        });
        Ok(Self { summary, assessment, numbers, causes, unfinished })
    }
}

pub fn report(file: &ResultFile) -> Result<()> {
    let JobAccount { assessment, causes, unfinished, .. } = JobAccount::of(file)?;
    if let Some(Assessment { report, .. }) = &assessment {
        print(&report.to_string());
        report.warnings.iter().for_each(|warning| log::warn!("{warning}"));
    }
    warn_of_failures("sample", causes.iter().map(|(sample, cause)| (*sample, cause)));
    unfinished.inspect(|warning| log::warn!("{warning}"));
    if let Some(verdict) = assessment.and_then(|assessment| assessment.verdict) {
        print(&format!("{}\n", verdict.sentence));
    }
    Ok(())
}
