//! `summary.h5` and `summary.csv`: a row for each point of the grid, whatever has become of it.
//!
//! The points' files are read once into a file of rows, which is then replayed for each thing to be
//! written, so that memory does not grow with the grid.

use super::inputs::SeenInputs;
use super::quantities::{
    POINT_CAUSE, POINT_FILE, POINT_STATUS, POINT_VERDICT, POINT_WARNINGS, SERIES_LABEL, SERIES_REPORT, SETTING,
};
use super::row::{PointContents, PointRow};
use super::series::{self, SeriesAnalysis};
use super::state::{FolderListing, PointState};
use super::study::Sweep;
use super::table::{self, SummaryShape};
use crate::error::{Error, Result, require};
use crate::quantity::{Axis, Quantity};
use crate::runner::job::SizedSummary;
use crate::runner::point::{Existing, Points};
use crate::runner::session::Session;
use crate::setting::Choice;
use crate::setting::table::plain;
use crate::store::files::{self, writing};
use crate::store::{FrameReader, ResultFile, RowWriter, Status, Writer, frames};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use toml::Value;

/// The columns of the CSV file between the settings and the numbers.
const STATE_HEADINGS: [&str; 3] = ["status", "cause", "file"];

fn setting(key: &str) -> Quantity {
    SETTING.with_suffix(key).described(format!("{} {key}", SETTING.description))
}

/// `None` for a whole number that a double would round, such as a long seed, which is then stored as text.
fn number(value: &Value) -> Option<f64> {
    let exact = value.as_integer().filter(|whole| whole.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS);
    value.as_float().or(exact.map(|whole| whole as f64))
}

struct SweepSummary<'a> {
    sweep: &'a Sweep,
    listing: FolderListing,
    rows: PathBuf,
    shape: SummaryShape,
    statuses: Vec<Status>,
    /// Every setting, and whether it is a number at all points.
    settings: BTreeMap<String, bool>,
}

fn csv_path(sweep: &Sweep) -> PathBuf {
    sweep.summary().with_extension("csv")
}

fn is_summary_table(path: &Path) -> bool {
    let headings = path.is_file().then(|| csv::Reader::from_path(path).ok()?.headers().ok().cloned()).flatten();
    headings.is_some_and(|headings| Vec::from_iter(&headings).windows(3).any(|three| three == STATE_HEADINGS))
}

/// Refuses, without `--force`, to go on where the summary would replace a file that is none.
pub fn check_is_own(sweep: &Sweep) -> Result<()> {
    let (hdf5, csv) = (sweep.summary(), csv_path(sweep));
    let is_own = [ResultFile::command_of(&hdf5).as_deref() == Some("sweep"), is_summary_table(&csv)];
    for (path, is_own) in [hdf5, csv].iter().zip(is_own) {
        require!(
            is_own || !path.exists() || sweep.existing == Existing::Replace,
            "{} is not the summary of a sweep; move it away, or replace it with --summary-only --force",
            path.display()
        );
    }
    Ok(())
}

/// Writes both files, with their drafts in `scratch`, and returns each point's status. Not collective.
pub fn write(sweep: &Sweep, session: &Session, scratch: &Path) -> Result<Vec<Status>> {
    let (summary, draft) = (SweepSummary::gather(sweep, scratch.join("rows"))?, scratch.join("summary"));
    check_is_own(sweep)?;
    files::replace(&sweep.summary(), &draft, |draft| summary.write_hdf5(draft, session))?;
    files::replace(&csv_path(sweep), &draft, |draft| summary.write_csv(draft))?;
    Ok(summary.statuses)
}

impl<'a> SweepSummary<'a> {
    fn gather(sweep: &'a Sweep, rows: PathBuf) -> Result<Self> {
        let mut file = File::create(&rows).map_err(writing(&rows))?;
        let (listing, shape) = (FolderListing::of(sweep)?, SummaryShape::default());
        let mut summary = Self { sweep, listing, rows, shape, statuses: Vec::new(), settings: BTreeMap::new() };
        let mut inputs = SeenInputs::default();
        for index in 0..sweep.grid.points() {
            let point = sweep.point(index)?;
            let (state, result) = summary.listing.inspect(&point);
            let read = |file| PointContents::read(&*point.spec, file);
            let row = match result.as_ref().map_or(Ok(PointContents::default()), read) {
                Ok(contents) => PointRow { index, state, contents },
                Err(error) => PointRow {
                    index,
                    state: PointState::new(Status::Failed, error),
                    contents: PointContents::default(),
                },
            };
            if let Some(result) = result.filter(|_| !row.contents.is_empty()) {
                inputs.include(&point, &result)?;
            }
            summary.shape.include(&row.contents.numbers());
            for (key, value) in point.spec.config()? {
                *summary.settings.entry(key).or_insert(true) &= number(&value).is_some();
            }
            file.write_all(&frames::encode(&row)).map_err(writing(&summary.rows))?;
            summary.statuses.push(row.state.status);
        }
        Ok(summary)
    }

    /// One for each point of the grid.
    fn rows(&self) -> Result<impl Iterator<Item = Result<PointRow>>> {
        let mut frames = FrameReader::open(&self.rows, 0)?;
        let cut_short = || Error::system(format!("{} is cut short", self.rows.display()));
        Ok((0..self.statuses.len()).map(move |_| frames.next()?.ok_or_else(cut_short)))
    }

    /// Empty if the point has no file.
    fn file_name(&self, index: usize) -> Result<String> {
        let output = self.sweep.point(index)?.workspace.output;
        Ok(output.file_name().filter(|_| self.listing.has(&output)).unwrap_or_default().to_string_lossy().into())
    }

    fn write_hdf5(&self, path: &Path, session: &Session) -> Result<()> {
        let (grid, mut writer) = (&self.sweep.grid, Writer::create(path)?);
        let axis = Axis::counting("point", grid.points());
        let mut datasets = RowWriter::new(&mut writer, axis.clone());
        for row in self.rows()? {
            let PointRow { index, contents, .. } = row?;
            datasets.put_record(index, &self.shape.pad(&contents.numbers()))?;
            for (key, value) in grid.spec(index)?.config()?.iter().filter(|(key, _)| self.settings[*key]) {
                datasets.put_number(index, &setting(key), number(value).unwrap_or(f64::NAN))?;
            }
        }
        datasets.finish()?;
        for (key, _) in self.settings.iter().filter(|(_, numeric)| !**numeric) {
            // A setting that is no axis is the same at every point, but for an independent seed, which is a number.
            let fixed = grid.spec(0)?.config()?.get(key).map(plain).unwrap_or_default();
            writer.put_texts(&setting(key), &axis, |index| {
                let on_axis = grid.coordinates(index).find(|(axis, _)| *axis == key);
                Ok(on_axis.map_or(fixed.clone(), |(_, value)| plain(value)))
            })?;
        }
        let mut put_from_rows = |column: &Quantity, text: fn(PointRow) -> String| {
            let mut rows = self.rows()?;
            writer.put_texts(column, &axis, |_| Ok(rows.next().transpose()?.map(text).unwrap_or_default()))
        };
        put_from_rows(&POINT_CAUSE, |row| row.state.cause)?;
        put_from_rows(&POINT_VERDICT, |row| row.contents.verdict)?;
        put_from_rows(&POINT_WARNINGS, |row| row.contents.warnings.join("\n"))?;
        writer.put_texts(&POINT_STATUS, &axis, |index| Ok(self.statuses[index].name().into()))?;
        writer.put_texts(&POINT_FILE, &axis, |index| self.file_name(index))?;
        if let Some(sizes) = grid.sizes() {
            self.write_series(&mut writer, sizes)?;
        }
        session.write_provenance(&writer, "sweep", Status::overall(self.statuses.iter().copied()), &grid.text)?;
        writer.set_text("axes", &grid.axes.iter().map(|axis| axis.key.as_str()).collect::<Vec<_>>().join(" "))?;
        writer.close()
    }

    /// The arrays and the text of each series in turn.
    fn series(&self, sizes: usize) -> Result<impl Iterator<Item = Result<SeriesAnalysis>>> {
        let (grid, mut rows) = (&self.sweep.grid, self.rows()?);
        Ok((0..grid.points()).step_by(sizes).map(move |first| {
            let (mut points, mut doubtful) = (Vec::new(), Vec::new());
            for row in rows.by_ref().take(sizes) {
                let PointRow { index, state, contents } = row?;
                let n = grid.spec(index)?.sampling().n.filter(|_| !contents.is_empty());
                doubtful.extend(n.filter(|_| state.status == Status::Failed || !contents.warnings.is_empty()));
                points.extend(n.map(|n| SizedSummary { n, summary: contents.record }));
            }
            points.sort_by_key(|point| point.n);
            series::analyse(&*grid.spec(first)?, &grid.label(first, grid.axes.len() - 1), &points, &doubtful)
        }))
    }

    fn write_series(&self, writer: &mut Writer, sizes: usize) -> Result<()> {
        let (grid, mut shape) = (&self.sweep.grid, self.shape.axes_alone());
        self.series(sizes)?.try_for_each(|series| series.map(|series| shape.include(&series.record)))?;
        let axis = Axis::counting("curve", grid.points() / sizes);
        let mut datasets = RowWriter::new(writer, axis.clone());
        for (index, series) in self.series(sizes)?.enumerate() {
            datasets.put_record(index, &shape.pad(&series?.record))?;
        }
        datasets.finish()?;
        writer.put_texts(&SERIES_LABEL, &axis, |index| Ok(grid.label(index * sizes, grid.axes.len() - 1)))?;
        let mut series = self.series(sizes)?;
        writer.put_texts(&SERIES_REPORT, &axis, |_| Ok(series.next().transpose()?.unwrap_or_default().text))
    }

    fn write_csv(&self, path: &Path) -> Result<()> {
        let mut csv = csv::Writer::from_path(path).map_err(Error::system)?;
        let axes: Vec<_> = self.sweep.grid.axes.iter().map(|axis| &axis.key).collect();
        let keys: Vec<_> = axes.iter().copied().chain(self.settings.keys().filter(|key| !axes.contains(key))).collect();
        for row in self.rows()? {
            let PointRow { index, state, contents } = row?;
            let (settings, file) = (self.sweep.grid.spec(index)?.config()?, self.file_name(index)?);
            let setting = |key: &&String| ((*key).clone(), settings.get(*key).map(plain).unwrap_or_default());
            let state =
                STATE_HEADINGS.map(String::from).into_iter().zip([state.status.name().into(), state.cause, file]);
            // A cell stays on one line, for the tools that read CSV by lines.
            let assessment =
                [(&POINT_VERDICT, contents.verdict.clone()), (&POINT_WARNINGS, contents.warnings.join(" | "))];
            let assessment = assessment.map(|(column, text)| (column.name().into(), text));
            let texts = keys.iter().map(setting).chain(state).chain(assessment);
            let padded = self.shape.pad(&contents.numbers());
            let (headings, cells): (Vec<_>, Vec<_>) = texts.chain(table::cells(&padded)).unzip();
            if index == 0 {
                csv.write_record(headings).map_err(Error::system)?;
            }
            csv.write_record(cells.into_iter().map(table::inert)).map_err(Error::system)?;
        }
        csv.flush().map_err(Error::system)
    }
}
