//! What must stay the same for a run to be resumed: its settings and its input files.

use super::files::reading;
use crate::error::{Result, require};
use crate::io::result_file::ResultFile;
use crate::study::config;
use crate::study::registry::AnySettings;
use serde::{Deserialize, Serialize};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// A larger input is known by its size and date, since a checksum would read it once more.
const LARGEST_SUMMED: u64 = 1 << 25;

thread_local! {
    /// The points of a sweep share their inputs. The key holds all that changes when a file does.
    static CHECKSUMS: RefCell<BTreeMap<(u64, u64, i64, i64), u32>> = RefCell::default();
}

/// Both fields are TOML.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Identity {
    pub config: String,
    /// A fingerprint for each setting that names a file.
    pub inputs: String,
}

/// `None` unless the setting names a file, as `FILE` or `FILE:/dataset`.
fn fingerprint(setting: &str) -> Result<Option<String>> {
    let names = [Some(setting), setting.rsplit_once(':').map(|(file, _)| file)];
    let Some(path) = names.into_iter().flatten().map(Path::new).find(|path| path.is_file()) else { return Ok(None) };
    let metadata = path.metadata().map_err(reading(path))?;
    let size = metadata.len();
    if size > LARGEST_SUMMED {
        return Ok(Some(format!("{size} bytes modified at {}", metadata.mtime())));
    }
    let key = (metadata.ino(), size, metadata.ctime(), metadata.ctime_nsec());
    // An unreadable input is for the job to report.
    let sum = || std::fs::read(path).map_or(0, |bytes| crc32fast::hash(&bytes));
    let checksum = CHECKSUMS.with_borrow_mut(|known| *known.entry(key).or_insert_with(sum));
    Ok(Some(format!("{size} bytes with CRC-32 {checksum:08x}")))
}

impl Identity {
    pub fn of(settings: &dyn AnySettings) -> Result<Self> {
        let (table, mut inputs) = (settings.table()?, toml::Table::new());
        for (key, value) in table.iter().filter(|(key, _)| *key != "command") {
            inputs.extend(fingerprint(value.as_str().unwrap_or_default())?.map(|print| (key.clone(), print.into())));
        }
        Ok(Self { config: table.to_string(), inputs: inputs.to_string() })
    }

    pub fn stored_in(file: &ResultFile) -> Self {
        let text = |name| file.attribute(name).unwrap_or_default();
        Self { config: text("config"), inputs: text("inputs") }
    }

    /// Refuses to go on with the run in `output`, which was begun as `before`, if anything differs.
    pub fn check_against(&self, before: &Self, output: &Path) -> Result<()> {
        let compared = [
            ("its settings differ", &before.config, &self.config),
            ("an input file has changed", &before.inputs, &self.inputs),
        ];
        for (cause, before, now) in compared {
            let differences = config::differences(&config::parse(before)?, &config::parse(now)?).join("; ");
            require!(
                differences.is_empty(),
                "cannot resume {}, as {cause}: {differences}. --force starts afresh",
                output.display()
            );
        }
        Ok(())
    }
}
