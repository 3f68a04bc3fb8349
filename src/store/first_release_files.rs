//! The files in a work folder of the first release.

use super::files::{self, is_named_after_launch, writing};
use crate::error::Result;
use std::fs;
use std::path::{Path, PathBuf};

pub const MANIFEST: &str = "manifest";
pub const DATA: &str = "data.h5";

/// The journals that hold samples. Without the manifest and the data file none does.
pub fn journals(folder: &Path) -> Result<Vec<PathBuf>> {
    let names = files::names_in(folder)?;
    let is_begun = [MANIFEST, DATA].iter().all(|needed| names.iter().any(|name| name == needed));
    let journals = names.iter().filter(|name| is_begun && is_named_after_launch(name, "journal-")).map(PathBuf::from);
    Ok(journals.filter(|name| folder.join(name).metadata().is_ok_and(|file| file.len() > 0)).collect())
}

/// Removes that release's files from a work folder, and its lock and queues from the folder above.
pub fn clear(folder: &Path) -> Result<()> {
    let names = files::names_in(folder)?;
    if !names.iter().any(|name| name == MANIFEST || name == "lock") {
        return Ok(());
    }
    let is_own = |name: &&String| {
        [MANIFEST, DATA, "manifest.draft", "lock"].contains(&name.as_str())
            || ["journal-", "tasks-", "stops-"].iter().any(|prefix| is_named_after_launch(name, prefix))
    };
    names.iter().filter(is_own).try_for_each(|name| fs::remove_file(folder.join(name))).map_err(writing(folder))?;
    let above = files::folder_of(folder);
    for queue in files::names_in(above)?.iter().filter(|name| is_named_after_launch(name, "queue-")) {
        fs::remove_dir_all(above.join(queue)).ok();
    }
    fs::remove_file(above.join("lock")).ok();
    Ok(())
}
