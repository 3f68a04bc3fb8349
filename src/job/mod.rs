//! The jobs. Each wires its settings to the algorithms, and their results to stored quantities.

mod amp;
pub mod fit;
pub mod local_law;
#[cfg(test)]
mod manual;
pub mod overlap;
pub mod semirandom;
pub mod tap;

use crate::error::{Error, Result};
use crate::parallel::{Comm, blas};
use crate::runner::{Existing, JobKind, Session, Spec, single};
use crate::setting::table;
use crate::store::ResultFile;
use std::path::Path;

/// Every job.
pub const JOBS: &[&JobKind] = &[&tap::TAP, &amp::AMP, &local_law::LOCAL_LAW, &overlap::OVERLAP, &fit::FIT];

/// The spec of the job that the table's `command` names.
pub fn spec(table: &toml::Table) -> Result<Box<dyn Spec>> {
    JobKind::of(table, JOBS)?.spec(table)
}

/// The spec of the run that wrote a result.
pub fn spec_of(file: &ResultFile) -> Result<Box<dyn Spec>> {
    spec(&file.config()?)
}

/// Runs a job in this process, writes its result to a new file, and opens that.
///
/// `config` is TOML: `command` names the job, and the other keys are its long flags. A sample that
/// fails is no error; it shows in the result's `status`.
///
/// ```
/// # let folder = tempfile::tempdir().unwrap();
/// let config = "command = 'tap'\nensemble = 'sk'\nn = 128\nbeta = 0.5\ntheta = 1";
/// let result = semiamp::run(config, folder.path().join("tap.h5"))?;
/// assert_eq!(result.shape("iterates/magnetization")?, [1, 128]);
/// # Ok::<(), semiamp::Error>(())
/// ```
pub fn run(config: &str, output: impl AsRef<Path>) -> std::result::Result<ResultFile, Error> {
    blas::check_integer_width()?;
    let alone = Comm::solo();
    let result = single::run(
        &Session::new(&alone, None),
        spec(&table::parse(config)?)?.into(),
        Some(output.as_ref()),
        Existing::Refuse,
        None,
    );
    Ok(result.map_err(|error| error.into_inner())?.expect("a lone rank is the root"))
}
