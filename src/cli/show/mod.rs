//! What is printed of a result file, at the end of a run and by `show`.

mod datasets;
mod failures;
pub mod job;
mod json;
mod points;
mod samples;
pub mod scaling;
pub mod sweep;

use super::output::print;
use crate::error::Result;
use crate::store::ResultFile;
use std::path::PathBuf;

/// The flags of `show`.
#[derive(clap::Args)]
pub struct ShowArguments {
    /// A result file, or a sweep's folder
    file: PathBuf,
    /// Print the report's numbers, warnings and verdict as JSON
    #[arg(long, group = "form")]
    json: bool,
    /// Print CSV with a row for each sample; of a sweep, the short table with a row for each point
    #[arg(long, group = "form")]
    csv: bool,
    /// List the file's datasets, with their axes and descriptions
    #[arg(long, group = "form")]
    list: bool,
}

impl ShowArguments {
    /// Not collective.
    pub fn run(&self) -> Result<()> {
        let file = ResultFile::open_with_folders(&self.file)?;
        if self.list {
            return datasets::list(&file);
        }
        let command = file.attribute("command").unwrap_or_default();
        let [report, json, csv]: [fn(&ResultFile) -> Result<()>; 3] = match command.as_str() {
            "sweep" => [sweep::report, json::of_sweep, points::csv],
            "scaling" => [scaling::report, json::of_scaling, scaling::csv],
            _ => [job::report, json::of_job, samples::csv],
        };
        let form = [(self.json, json), (self.csv, csv)].into_iter().find(|(is_chosen, _)| *is_chosen);
        form.map_or(report, |(_, form)| form)(&file).map_err(|error| error.at(self.file.display()))?;
        if form.is_none() {
            let text = |name| file.attribute(name).unwrap_or_default();
            let [status, version, ranks, threads] = ["status", "version", "ranks", "threads"].map(text);
            print(&format!(
                "Status: {status}. Written by semiamp {version}; ranks: {ranks}, threads per rank: {threads}.\n"
            ));
        }
        Ok(())
    }
}
