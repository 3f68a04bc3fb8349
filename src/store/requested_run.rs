//! The run that a launch was asked for, and what must stay the same for it to be resumed.

use super::arrays::StreamedArrays;
use super::inputs::Fingerprint;
use super::result_file::ResultFile;
use super::workspace::Workspace;
use crate::error::{Result, require};
use crate::setting::table;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use toml::{Table, Value};

/// The one setting that may change, if it grows.
pub const SAMPLES: &str = "samples";
/// With it, the settings that say which samples a run has.
pub const FIRST_SAMPLE: &str = "first-sample";
pub const SKIP_SAMPLES: &str = "skip-samples";

/// What a result file or a journal stores of its run. Both fields are TOML.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Identity {
    pub config: String,
    /// A fingerprint for each setting that names an input file.
    pub inputs: String,
}

impl Identity {
    pub fn stored_in(file: &ResultFile) -> Self {
        let text = |name| file.attribute(name).unwrap_or_default();
        Self { config: text("config"), inputs: text("inputs") }
    }
}

pub struct RequestedRun {
    pub workspace: Workspace,
    pub arrays: Arc<StreamedArrays>,
    pub settings: Table,
    /// They stand in for the settings that an earlier release did not have.
    pub defaults: Table,
    /// By the key of its setting.
    pub inputs: Vec<(String, Fingerprint)>,
}

impl RequestedRun {
    pub fn identity(&self) -> Identity {
        let inputs: Table = self.inputs.iter().map(|(key, file)| (key.clone(), file.text().into())).collect();
        Identity { config: self.settings.to_string(), inputs: inputs.to_string() }
    }

    /// Refuses to go on with a run that was begun as `before`, if anything differs but that it had fewer samples.
    /// Returns their number.
    pub fn check_against(&self, before: &Identity) -> Result<usize> {
        let mut earlier = self.defaults.clone();
        earlier.extend(table::parse(&before.config)?);
        let samples = |settings: &Table| settings.get(SAMPLES).and_then(Value::as_integer).unwrap_or(1);
        let held = samples(&earlier);
        if let Some(count) = earlier.get_mut(SAMPLES) {
            *count = held.max(samples(&self.settings)).into();
        }
        let compared = [
            ("its settings differ", table::differences(&earlier, &self.settings)),
            ("an input file has changed", self.changed_inputs(&table::parse(&before.inputs)?)),
        ];
        let advice = match &table::changes(&earlier, &self.settings)[..] {
            [(key, ..)] if *key == SAMPLES => format!("Give --samples {held} or more"),
            changes if changes.iter().any(|(key, ..)| *key == SKIP_SAMPLES) => {
                "To fill a gap, run its samples with --first-sample, and merge them".into()
            }
            _ => "Repeat its own settings and inputs to go on; --force discards it and starts afresh".into(),
        };
        for (cause, differences) in compared {
            require!(
                differences.is_empty(),
                "cannot resume {}, as {cause}: {}. {advice}",
                self.workspace.output.display(),
                differences.join("; ")
            );
        }
        Ok(self.arrays.samples.min(held as usize))
    }

    /// Only the inputs that both know are compared: the first release left out the tables of priors,
    /// and took in any file that happened to bear the name of a setting's value.
    fn changed_inputs(&self, before: &Table) -> Vec<String> {
        let change = |(key, now): &(String, Fingerprint)| {
            let stored = before.get(key).map(table::plain).filter(|stored| !now.matches(stored))?;
            Some(format!("`{key}` was {stored} and is now {}", now.text()))
        };
        self.inputs.iter().filter_map(change).collect()
    }
}
