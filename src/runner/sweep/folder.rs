//! The rules of a sweep's folder: different shards of one study may write there at the same time,
//! and the one that finishes last writes the summary.
//!
//! The work folder holds the study's text, a claim for each running shard, a mark for each finished
//! one, and a mark once their summary is written. These names end in the number of shards and a digest of the study.

use super::extension::{note_fewer_samples, samples_of};
use super::grid::{Grid, INDEPENDENT, digest};
use super::study::Sweep;
use crate::error::{Result, require};
use crate::runner::point::Existing;
use crate::runner::session::Session;
use crate::setting::table;
use crate::store::files::{self, writing};
use crate::store::{Claim, SAMPLES, claim};
use std::fs;
use std::path::{Path, PathBuf};

const CLAIM: &str = "claim-";
const FINISHED: &str = "finished-";
const SUMMARISED: &str = "summarised";

/// What the names of all this study's shards end in.
fn study_suffix(sweep: &Sweep) -> String {
    format!("-of-{}-{:016x}", sweep.shard.count, digest(&sweep.grid.text))
}

fn own_path(sweep: &Sweep, prefix: &str) -> PathBuf {
    sweep.work_folder().join(format!("{prefix}{}{}", sweep.shard.index, study_suffix(sweep)))
}

/// The claims or the marks of this study's shards, and those of other studies.
struct ByStudy {
    ours: Vec<PathBuf>,
    others: Vec<PathBuf>,
}

fn list(sweep: &Sweep, prefix: &str) -> Result<ByStudy> {
    let (folder, suffix) = (sweep.work_folder(), study_suffix(sweep));
    let names = files::names_in(&folder)?.into_iter().filter(|name| name.starts_with(prefix) && name.contains("-of-"));
    let (ours, others): (Vec<_>, Vec<_>) = names.partition(|name| name.ends_with(&suffix));
    let paths = |names: Vec<String>| names.into_iter().map(|name| folder.join(name)).collect();
    Ok(ByStudy { ours: paths(ours), others: paths(others) })
}

/// Claims this shard's points. Refuses while another job has them, or runs another study here.
pub fn claim(sweep: &Sweep, session: &Session) -> Result<Claim> {
    let name = sweep.folder.display();
    fs::create_dir_all(&sweep.folder).map_err(writing(&sweep.folder))?;
    let claim = Claim::take(&own_path(sweep, CLAIM), &session.id, &format!("the same points in {name}"))?;
    claim::remove_dead(&list(sweep, CLAIM)?.others, &format!("{name}, with another study or number of shards"))?;
    Ok(claim)
}

/// Refuses to resume if a setting that is an axis neither then nor now has changed. Only the samples may grow.
fn check_settings(sweep: &Sweep, earlier: &Grid) -> Result<()> {
    let is_axis = |key: &str| sweep.grid.axes.iter().chain(&earlier.axes).any(|axis| axis.key == key);
    let is_extended = samples_of(earlier) < samples_of(&sweep.grid);
    let fixed = |grid: &Grid| -> Result<toml::Table> {
        let mut table = grid.given_spec(0)?.config()?;
        table.insert(INDEPENDENT.into(), grid.is_independent.into());
        table.retain(|key, _| !(is_axis(key) || (is_extended && key == SAMPLES)));
        Ok(table)
    };
    let (before, now) = (fixed(earlier)?, fixed(&sweep.grid)?);
    let advice = match &table::changes(&before, &now)[..] {
        [(key, held, _)] if *key == SAMPLES => format!("Give --samples {held} or more"),
        _ => "Without --resume, the new points join the old ones".into(),
    };
    let differences = table::differences(&before, &now).join("; ");
    require!(
        differences.is_empty(),
        "cannot resume {}, as its settings differ: {differences}. {advice}",
        sweep.folder.display()
    );
    Ok(())
}

fn study_file(sweep: &Sweep) -> PathBuf {
    sweep.work_folder().join("study.toml")
}

/// The samples of the study that last ran in the folder, if they are more than this one's.
pub fn more_samples_before(sweep: &Sweep) -> Option<usize> {
    let earlier = Grid::parse(&fs::read_to_string(study_file(sweep)).ok()?, sweep.grid.jobs).ok()?;
    samples_of(&earlier).filter(|&samples| samples_of(&sweep.grid).is_some_and(|own| own < samples))
}

/// Makes this study the folder's, unless `--resume` finds another there.
pub fn adopt_study(sweep: &Sweep, scratch: &Path) -> Result<()> {
    let path = study_file(sweep);
    let earlier = fs::read_to_string(&path).ok();
    if earlier.as_ref() != Some(&sweep.grid.text) {
        let earlier = earlier.map(|text| Grid::parse(&text, sweep.grid.jobs)).transpose();
        if sweep.existing == Existing::Resume {
            let place =
                format!("{} is damaged, so leave out --resume, which compares it with the study", path.display());
            let earlier = earlier.as_ref().map_err(|error| error.clone().at(place))?;
            earlier.iter().try_for_each(|earlier| check_settings(sweep, earlier))?;
        } else if let Some(samples) = more_samples_before(sweep) {
            let folder = sweep.folder.display();
            log::warn!("{folder} last ran with {samples} samples; its points are reused only with --samples {samples}");
        }
        note_fewer_samples(sweep, earlier.ok().flatten().as_ref())?;
        files::replace_with(&path, &scratch.join("study"), &sweep.grid.text)?;
    }
    for prefix in [FINISHED, SUMMARISED] {
        list(sweep, prefix)?.others.iter().for_each(|mark| drop(fs::remove_file(mark)));
    }
    Ok(())
}

/// Notes that this shard has work left.
pub fn mark_unfinished(sweep: &Sweep) {
    fs::remove_file(own_path(sweep, FINISHED)).ok();
}

/// Notes that this shard has finished. Returns whether all have, and the summary is still to be written.
pub fn mark_finished(sweep: &Sweep) -> Result<bool> {
    let mark = own_path(sweep, FINISHED);
    if !mark.exists() {
        list(sweep, SUMMARISED)?.ours.iter().for_each(|outdated| drop(fs::remove_file(outdated)));
    }
    fs::File::create(&mark).map_err(writing(&mark))?;
    let all_have_finished = list(sweep, FINISHED)?.ours.len() == sweep.shard.count;
    Ok(all_have_finished && (list(sweep, SUMMARISED)?.ours.is_empty() || !sweep.summary().exists()))
}

/// Notes that the summary holds the points of all shards.
pub fn mark_summarised(sweep: &Sweep) -> Result<()> {
    let mark = sweep.work_folder().join(format!("{SUMMARISED}{}", study_suffix(sweep)));
    fs::File::create(&mark).map(drop).map_err(writing(&mark))
}
