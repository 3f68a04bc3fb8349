//! Who may write in a sweep's folder at the same time: different shards of one study.

use super::Sweep;
use super::grid::Grid;
use crate::error::{Result, require};
use crate::study::config;
use crate::study::run::single::Existing;
use crate::study::store::files::{self, Lock, writing};
use std::fs;

/// Makes the folder, and waits until no other job is claiming it or summarising it.
pub fn take_turn(sweep: &Sweep) -> Result<Lock> {
    fs::create_dir_all(sweep.work_folder()).map_err(writing(&sweep.folder))?;
    Lock::wait_for(&sweep.work_folder().join("turn"))
}

/// Refuses to resume if a setting that is an axis neither then nor now has changed.
fn check_settings(sweep: &Sweep, earlier: &Grid) -> Result<()> {
    let is_axis = |key: &str| sweep.grid.axes.iter().chain(&earlier.axes).any(|(axis, _)| axis == key);
    let fixed = |grid: &Grid| -> Result<toml::Table> {
        let mut table = config::settings(&grid.table(0))?.table()?;
        table.retain(|key, _| !is_axis(key));
        Ok(table)
    };
    let differences = config::differences(&fixed(earlier)?, &fixed(&sweep.grid)?).join("; ");
    require!(
        differences.is_empty(),
        "cannot resume {}, as its settings differ: {differences}. Without --resume, the new points join the old ones",
        sweep.folder.display()
    );
    Ok(())
}

/// The locks to hold while this shard runs.
pub fn claim(sweep: &Sweep) -> Result<[Lock; 2]> {
    let _turn = take_turn(sweep)?;
    let (folder, name) = (sweep.work_folder(), sweep.folder.display());
    let (study, shards) = (folder.join("study.toml"), folder.join("shards"));
    let (earlier, count) = (fs::read_to_string(&study).ok(), sweep.shard.count.to_string());
    let running = Lock::open(&folder.join("running"))?;
    if running.try_exclusive()? {
        if let Some(earlier) = earlier.filter(|_| sweep.existing == Existing::Resume) {
            check_settings(sweep, &Grid::parse(&earlier)?)?;
        }
        files::replace_with(&study, &sweep.grid.text)?;
        files::replace_with(&shards, count)?;
    } else {
        let same = earlier.as_ref() == Some(&sweep.grid.text) && fs::read_to_string(&shards).ok() == Some(count);
        require!(same, "another job is writing {name}, with another study or number of shards");
    }
    running.share()?;
    let shard = Lock::open(&folder.join(format!("shard-{}", sweep.shard.index)))?;
    require!(shard.try_exclusive()?, "another job is writing the same points in {name}");
    Ok([running, shard])
}
