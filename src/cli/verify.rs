//! The `verify` command.

use super::output::{Exit, print};
use crate::error::{Error, Result, require};
use crate::job;
use crate::runner::sweep::quantities::POINT_FILE;
use crate::store::result_file::open_hdf5;
use crate::store::survey::verify_result;
use crate::store::{ResultFile, Verify, files, published, ranges, stretch};
use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct VerifyArguments {
    /// Result files, or the folders of sweeps
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

impl VerifyArguments {
    /// Goes through all files whatever it finds. Damage decides the exit code before a wrong name does.
    pub fn run(&self) -> Exit {
        let mut exit = Exit::Done;
        let mut report = |error: Error| {
            let outcome = Exit::after(&error);
            exit = if exit == Exit::System { exit } else { outcome };
        };
        for given in &self.files {
            match results_in(given) {
                Ok(paths) => paths.iter().filter_map(|path| verify(path).err()).for_each(&mut report),
                Err(error) => report(error),
            }
        }
        exit
    }
}

/// A file itself, or the points of a sweep: those that are there, and those that its summary names.
fn results_in(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let names = files::names_in(path)?.into_iter().filter(|name| name.ends_with(".h5") && name != "summary.h5");
    let summarised = ResultFile::open(path.join("summary.h5")).and_then(|summary| summary.texts(&POINT_FILE.path));
    let names: BTreeSet<_> = names.chain(summarised.unwrap_or_default()).filter(|name| !name.is_empty()).collect();
    let results: Vec<_> = names.iter().map(|name| path.join(name)).collect();
    require!(!results.is_empty(), "{} holds no result files", path.display());
    Ok(results)
}

/// A file that begins as HDF5 does, and that HDF5 cannot open, has been damaged.
fn open(path: &Path) -> Result<ResultFile> {
    const SIGNATURE: [u8; 8] = *b"\x89HDF\r\n\x1a\n";
    require!(path.is_file() || !path.exists(), "{} is not a plain file", path.display());
    ResultFile::open(path).map_err(|error| {
        let mut start = [0; SIGNATURE.len()];
        let is_hdf5 =
            std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == SIGNATURE;
        if is_hdf5 && open_hdf5(path).is_err() { Error::system(format!("damaged as a whole: {error}")) } else { error }
    })
}

/// Prints what it finds in one file. Damage is an error.
fn verify(path: &Path) -> Result<()> {
    let (file, name) = (open(path)?, path.display());
    if matches!(file.attribute("command").as_deref(), Some("sweep" | "scaling")) {
        print(&format!("{name}: skipped, since it holds no samples\n"));
        return Ok(());
    }
    if !published::has_checksums(&file) {
        job::spec_of(&file).map_err(|error| error.at(&name))?;
        print(&format!("{name}: not checked, since it has no checksums\n"));
        return Ok(());
    }
    if !(published::layout_is_intact(&file) && published::samples_fit_scales(&file)) {
        let found = Error::system(format!("{name}: found damage in its settings or dimension scales"));
        return Err(found.with_advice("compute it again"));
    }
    let spec = job::spec_of(&file).map_err(|error| Error::system(format!("{name} is damaged: {error}")))?;
    let numbers = spec.sampling().numbers()?;
    let samples = numbers.count();
    let verified = verify_result(&file, 0..samples, Verify::Everything);
    let in_samples = (!verified.damaged.is_empty()).then(|| ranges::name_samples(&numbers.in_rows(&verified.damaged)));
    let in_summary = (!published::summary_is_intact(&file)).then(|| "the predictions, averages or indices".to_owned());
    let damage: Vec<_> = in_samples.into_iter().chain(in_summary).collect();
    if !damage.is_empty() {
        let found = Error::system(format!("{name}: found damage in {}", damage.join(", and in ")));
        return Err(found.with_advice(published::MEND));
    }
    print(&format!("{name}: intact, with {} of {samples} samples finished\n", stretch::count(&verified.intact)));
    Ok(())
}
