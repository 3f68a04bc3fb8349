//! Joins the results of runs that differ only in their samples.

use super::assessment;
use super::job::{JobKind, Spec};
use super::point::Existing;
use super::session::Session;
use super::single;
use crate::error::{Error, Result, SharedError, require};
use crate::parallel::Comm;
use crate::quantity::{AVERAGES, Record};
use crate::setting::table;
use crate::store::published::{self, STREAMED_DATASETS};
use crate::store::stretch::{Origin, Stretch};
use crate::store::survey::{inspect_unchecked, verify_result};
use crate::store::{
    EarlierWork, FIRST_SAMPLE, FileStamp, Fingerprint, Identity, LaunchFiles, Publication, Remarks, RequestedRun,
    ResultFile, SAMPLES, SKIP_SAMPLES, SampleNumbers, SharedClaim, Status, Streamed, StreamedArrays, Verify, Workspace,
    files, ranges,
};
use std::ops::Range;
use std::path::{Path, PathBuf};
use toml::Table;

/// One of the files. It is not held open, since there may be thousands.
struct Part {
    path: PathBuf,
    spec: Box<dyn Spec>,
    identity: Identity,
    /// Whether it can say for all which datasets are streamed.
    lists_streamed: bool,
    has_checksums: bool,
    numbers: SampleNumbers,
}

/// Consecutive samples of a part, by their numbers.
struct Holding<'a> {
    part: &'a Part,
    numbers: Range<usize>,
}

impl Part {
    fn open(path: &Path, jobs: &[&'static JobKind]) -> Result<Self> {
        let name = path.display();
        require!(
            !path.is_dir(),
            "{name} is a folder; merge joins result files, and `sweep --resume` gives a sweep more samples"
        );
        let file = ResultFile::open(path)?;
        let command = file.attribute("command").unwrap_or_default();
        require!(
            jobs.iter().any(|kind| kind.name == command),
            "{name} is the result of `{command}`, which has no samples"
        );
        published::summary(&file)?;
        let config = file.config()?;
        let spec = JobKind::of(&config, jobs)?.spec(&config).map_err(|error| error.at(&name))?;
        require!(!spec.sampling().theory_only, "{name} is a prediction alone, and has no samples");
        let (identity, lists_streamed) = (Identity::stored_in(&file), file.attribute(STREAMED_DATASETS).is_some());
        let (numbers, has_checksums) = (spec.sampling().numbers()?, published::has_checksums(&file));
        Ok(Self { path: path.into(), spec, identity, lists_streamed, has_checksums, numbers })
    }

    /// All settings but those that say which samples it has.
    fn shared_settings(&self) -> Result<Table> {
        let mut settings = self.spec.config()?;
        settings.retain(|key, _| ![SAMPLES, FIRST_SAMPLE, SKIP_SAMPLES].contains(&key));
        Ok(settings)
    }

    fn check_alike(&self, other: &Self) -> Result<()> {
        let (name, other_name) = (self.path.display(), other.path.display());
        let (mut inputs, mut other_inputs) =
            (table::parse(&self.identity.inputs)?, table::parse(&other.identity.inputs)?);
        // The first release did not know all inputs, and knew some less well.
        inputs.retain(|key, own| {
            let Some(others) = other_inputs.get(key) else { return false };
            let cannot_tell = Fingerprint::cannot_tell_apart(&table::plain(own), &table::plain(others));
            if cannot_tell {
                log::warn!("{name} and {other_name} are taken to have the same `{key}`, as far as their records go");
            }
            !cannot_tell
        });
        other_inputs.retain(|key, _| inputs.contains_key(key));
        let compared =
            [("settings", self.shared_settings()?, other.shared_settings()?), ("input files", inputs, other_inputs)];
        for (what, own, others) in compared {
            let phrase = |(key, own, others)| format!("`{key}` is {own} in {name} and {others} in {other_name}");
            let differences: Vec<_> = table::changes(&own, &others).into_iter().map(phrase).collect();
            require!(differences.is_empty(), "cannot merge runs with different {what}: {}", differences.join("; "));
        }
        Ok(())
    }

    /// Its finished samples, which it verifies.
    fn holdings(&self) -> Result<Vec<Holding<'_>>> {
        let (file, name, rows) = (ResultFile::open(&self.path)?, self.path.display(), 0..self.numbers.count());
        let is_interrupted = file.status() == Some(Status::Interrupted);
        let finished = if self.has_checksums {
            let found = verify_result(&file, rows.clone(), Verify::Everything);
            if !found.damaged.is_empty() {
                let damaged = ranges::name_samples(&self.numbers.in_rows(&found.damaged));
                return Err(Error::system(format!("{name}: found damage in {damaged}")).with_advice(published::MEND));
            }
            found.intact.into_iter().map(|stretch| stretch.rows).collect()
        } else {
            require!(!is_interrupted, "{name} is unfinished, and has its samples in another folder; resume it first");
            log::warn!("{name} has no checksums, so its samples are taken as they are");
            vec![rows.clone()]
        };
        if is_interrupted {
            let missing = ranges::name_samples(&self.numbers.in_rows(&ranges::gaps(rows, finished.clone())));
            log::warn!("{name} is unfinished, and lacks {missing}");
        }
        Ok(self.numbers.in_rows(&finished).into_iter().map(|numbers| Holding { part: self, numbers }).collect())
    }

    /// Refuses the zeros that the first release could leave in the streamed arrays, which are those of the `run`.
    fn check_for_lost_writes(&self, run: &RequestedRun) -> Result<()> {
        let suspect = inspect_unchecked(run, &self.path, 0..self.numbers.count(), Verify::Everything).damaged;
        if suspect.is_empty() {
            return Ok(());
        }
        let (name, samples) = (self.path.display(), ranges::name_samples(&self.numbers.in_rows(&suspect)));
        let advice = "compute that file again, or extend it with --resume, which repeats only what is suspect";
        Err(Error::system(format!("{name}: found a run of zeros, as a lost write leaves, in {samples}"))
            .with_advice(advice))
    }
}

/// The samples of all parts, in order. Refuses one that is there twice.
fn holdings(parts: &[Part]) -> Result<Vec<Holding<'_>>> {
    let mut holdings = Vec::new();
    for part in parts {
        holdings.extend(part.holdings()?);
    }
    holdings.sort_by_key(|holding| holding.numbers.start);
    for (earlier, later) in holdings.iter().zip(holdings.iter().skip(1)) {
        let repeated = later.numbers.start..earlier.numbers.end.min(later.numbers.end);
        require!(
            repeated.is_empty(),
            "cannot merge {} and {}, as both hold {}; --first-sample gives a run other samples",
            earlier.part.path.display(),
            later.part.path.display(),
            ranges::name_samples(std::slice::from_ref(&repeated))
        );
    }
    require!(!holdings.is_empty(), "none of the files has a finished sample");
    Ok(holdings)
}

/// The settings of one run of just these samples.
fn joint_spec(model: &Part, holdings: &[Holding]) -> Result<Box<dyn Spec>> {
    let held: Vec<_> = holdings.iter().map(|holding| holding.numbers.clone()).collect();
    let span = held[0].start..held[held.len() - 1].end;
    let (mut settings, skipped) = (model.shared_settings()?, ranges::gaps(span.clone(), held.clone()));
    settings.insert(SAMPLES.into(), (ranges::count(&held) as i64).into());
    settings.insert(FIRST_SAMPLE.into(), (span.start as i64).into());
    if !skipped.is_empty() {
        log::warn!("none of the files holds {}", ranges::name_samples(&skipped));
        settings.insert(SKIP_SAMPLES.into(), ranges::as_list(&skipped).into());
    }
    model.spec.kind().spec(&settings)
}

/// The arrays that do not depend on the samples. The checks among them that do are made again.
fn theory(file: &ResultFile) -> Result<Record> {
    let mut theory = Record::default();
    for (path, array) in published::summary(file)?.iter().filter(|(path, _)| !path.starts_with(&*AVERAGES.path)) {
        theory.insert(path, array.clone());
    }
    Ok(theory)
}

fn streamed(file: &ResultFile) -> Result<Vec<Streamed>> {
    let describe = |path: String| {
        let form = file.form(&path, 1)?;
        Ok(Streamed { path, description: form.description, axes: form.axes })
    };
    published::listed(file, STREAMED_DATASETS).into_iter().map(describe).collect()
}

/// Writes the result that one run of all their samples would have written, and opens it. Not collective.
pub fn merge(
    session: &Session,
    jobs: &[&'static JobKind],
    paths: &[PathBuf],
    output: &Path,
    existing: Existing,
) -> Result<ResultFile> {
    let workspace = Workspace::beside(&single::destination(session, Some(output)));
    single::check_output(&workspace.output, existing)?;
    let parts = paths.iter().map(|path| Part::open(path, jobs)).collect::<Result<Vec<_>>>()?;
    parts.iter().skip(1).try_for_each(|part| parts[0].check_alike(part))?;
    let holdings = holdings(&parts)?;
    let model = parts.iter().find(|part| part.lists_streamed);
    let model = model.ok_or_else(|| Error::input("one of the files must come from a run with --first-sample"))?;
    let (spec, model_file) = (joint_spec(model, &holdings)?, ResultFile::open(&model.path)?);
    let numbers = spec.sampling().numbers()?;
    let stretch = |Holding { part, numbers: held }: &Holding| {
        let (row, own_row) = (numbers.row_of(held.start), part.numbers.row_of(held.start));
        let origin = Origin::OtherResult { file: part.path.clone(), row_shift: own_row as isize - row as isize };
        Stretch { rows: row..row + held.len(), origin }
    };
    let kept = holdings.iter().map(stretch).collect();

    let claim = single::claim(session, &workspace.output)?;
    let claim =
        SharedClaim::agree(&Comm::solo(), 0, Some(claim), &workspace.output).map_err(SharedError::into_inner)?;
    require!(
        !workspace.holds_samples()?,
        "{} holds unfinished work that this would replace; finish that run with --resume, or remove the folder",
        files::folder_of(&workspace.folder).display()
    );
    let (result, is_forced) = (FileStamp::of(&workspace.output), existing == Existing::Replace);
    let run = RequestedRun {
        workspace,
        arrays: StreamedArrays::new(numbers, streamed(&model_file)?).into(),
        settings: spec.config()?,
        defaults: spec.kind().defaults()?,
        inputs: Vec::new(),
    };
    parts.iter().filter(|part| !part.has_checksums).try_for_each(|part| part.check_for_lost_writes(&run))?;
    let publication = Publication {
        launch: LaunchFiles::of(&session.id),
        claim: &claim,
        run: &run,
        identity: Identity { inputs: model.identity.inputs.clone(), ..run.identity() },
        earlier: &EarlierWork { kept, result, is_forced, ..EarlierWork::default() },
        write_provenance: &|writer, status, config| session.write_provenance(writer, spec.kind().name, status, config),
        summarise: &|samples| spec.summarise(samples),
        judge: &|summary, failed| assessment::stored_verdict(&*spec, summary, failed),
        theory: &theory(&model_file)?,
        remarks: &Remarks::read(&model_file),
        group_size: model_file.count("group_size").unwrap_or(1),
        advice: "the files to be merged are unchanged",
    };
    publication.publish(true)?;
    ResultFile::open(&run.workspace.output)
}
