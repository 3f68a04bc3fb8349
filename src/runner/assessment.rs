//! All that is said of a result: the job's report, with what holds for every job alike.

use super::job::Spec;
use super::report::Report;
use super::verdict::{Evidence, Verdict};
use crate::error::Result;
use crate::quantity::{AVERAGES, Record};
use crate::store::{Remarks, ResultFile};

pub struct Assessment {
    pub report: Report,
    /// `None` for a prediction alone, and for a job without one.
    pub verdict: Option<Verdict>,
}

/// The verdict on a run with these predictions and averages, of whose samples so many `failed`.
fn verdict(spec: &dyn Spec, summary: &Record, failed: usize) -> Result<Option<Verdict>> {
    let Some(mut evidence) = spec.evidence(summary)? else { return Ok(None) };
    evidence.doubts.extend(match failed {
        0 => None,
        1 => Some("a sample failed".into()),
        _ => Some(format!("{failed} samples failed")),
    });
    Ok(Some(Verdict::on(&evidence)))
}

/// That verdict as a file stores it. A job without a theory stores an open one, so that every file has these arrays.
pub fn stored_verdict(spec: &dyn Spec, summary: &Record, failed: usize) -> Result<Record> {
    Ok(verdict(spec, summary, failed)?.unwrap_or_else(|| Verdict::on(&Evidence::default())).record())
}

/// A warning of the flags that were given and have no effect. They are no error, so that one study can
/// sweep over ensembles, models or methods.
pub fn idle_flags(spec: &dyn Spec) -> Result<Option<String>> {
    let (config, defaults) = (spec.config()?, spec.kind().defaults()?);
    let given = spec.idle_settings().into_iter().filter(|idle| config.get(idle.key) != defaults.get(idle.key));
    let phrases: Vec<_> = given.map(|idle| format!("--{} has no effect: it needs {}", idle.key, idle.needs)).collect();
    Ok((!phrases.is_empty()).then(|| phrases.join("; ")))
}

impl Assessment {
    /// `summary` holds the file's arrays without a sample axis. `None` if the run was stopped before its first sample.
    pub fn of(spec: &dyn Spec, file: &ResultFile, summary: &Record) -> Result<Option<Self>> {
        let count = |name| file.count(name).unwrap_or(0);
        let (samples, failed) = (count("samples_finished"), count("samples_failed"));
        if samples == 0 && !spec.sampling().theory_only {
            return Ok(None);
        }
        let mut report = Report { samples, ..spec.report(summary)? };
        let Remarks { notes, warnings } = Remarks::read(file);
        report.notes.splice(..0, notes);
        report.warnings.splice(..0, idle_flags(spec)?.into_iter().chain(warnings));
        if failed > 0 {
            let mut averages = summary.members(&AVERAGES).map(|(name, _)| AVERAGES.with_suffix(name));
            if averages.any(|average| summary.find(&average.count()).is_some()) {
                report.notes.push("A failed sample counts in each average for which it has a value.".into());
            } else {
                let warning =
                    "these averages have no counts, and may leave out failed samples; --force computes them anew";
                report.warnings.extend(summary.members(&AVERAGES).next().map(|_| warning.into()));
            }
        }
        let verdict = if samples > 0 { verdict(spec, summary, failed)? } else { None };
        report.warnings.extend(verdict.as_ref().and_then(|verdict| verdict.warning.clone()));
        Ok(Some(Self { report, verdict }))
    }
}
