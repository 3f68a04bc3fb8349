//! `summary.h5` and `summary.csv`: a row for each point of the grid, whatever has become of it.
//!
//! The points' files are read once into a journal, which is then replayed for each thing to be
//! written, so that memory does not grow with the grid.

use super::table::{self, Layout};
use super::{Sweep, claim, rejection, series};
use crate::error::{Error, Result};
use crate::io::result_file::ResultFile;
use crate::io::writer::Writer;
use crate::record::{Axis, Record};
use crate::study::config;
use crate::study::job::Sample;
use crate::study::run::{Point, Points};
use crate::study::session::Session;
use crate::study::store::columns::{Columns, put_texts};
use crate::study::store::files;
use crate::study::store::journal::{Entry, Journal, Merged};
use crate::study::store::publish::{COMPLETE, FAILED, INTERRUPTED};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use toml::Value;

const PENDING: &str = "pending";

/// A point's status, the cause if it failed, and its arrays.
fn inspect(point: &Point) -> (&'static str, Option<String>, Record) {
    let read = || -> Result<_> {
        let file = ResultFile::open(&point.workspace.output)?;
        let stored = file.attribute("status");
        let status = [COMPLETE, FAILED].into_iter().find(|&status| stored.as_deref() == Some(status));
        let cause = file.texts("samples/failure").unwrap_or_default().into_iter().find(|cause| !cause.is_empty());
        let mut record = file.summary()?;
        for (name, description) in
            [("samples_finished", "samples that have run"), ("samples_failed", "samples that failed")]
        {
            let count = file.attribute(name).and_then(|count| count.parse().ok());
            record.put_scalar(&format!("points/{name}"), description, count.unwrap_or(f64::NAN));
        }
        Ok((status.unwrap_or(INTERRUPTED), cause, record))
    };
    if point.workspace.output.exists() {
        return read().unwrap_or_else(|error| (FAILED, Some(error.to_string()), Record::default()));
    }
    let cause = std::fs::read_to_string(rejection(point)).ok();
    let begun = point.workspace.data().exists();
    (
        if cause.is_some() {
            FAILED
        } else if begun {
            INTERRUPTED
        } else {
            PENDING
        },
        cause,
        Record::default(),
    )
}

/// A point's numbers in the summary.
fn row(summary: &Record) -> Record {
    let mut row = table::selection(summary);
    for (path, array) in summary.iter().filter(|(path, _)| path.starts_with("points/")) {
        row.put(path, &array.description, &[], array.values.clone());
    }
    row
}

fn number(value: &Value) -> Option<f64> {
    value.as_float().or(value.as_integer().map(|whole| whole as f64))
}

/// The status of some points together.
fn overall<'a>(statuses: impl Iterator<Item = &'a str> + Clone) -> &'static str {
    let any = |wanted| statuses.clone().any(|status| status == wanted);
    if any(PENDING) || any(INTERRUPTED) {
        INTERRUPTED
    } else if any(FAILED) {
        FAILED
    } else {
        COMPLETE
    }
}

struct Summary<'a> {
    sweep: &'a Sweep,
    spool: PathBuf,
    layout: Layout,
    statuses: Vec<&'static str>,
    /// Every setting, and whether it is a number at all points.
    settings: BTreeMap<String, bool>,
}

/// Writes both files, and returns the status of the points in `share`. Not collective.
pub fn write(sweep: &Sweep, session: &Session, share: &[usize]) -> Result<String> {
    let _turn = claim::take_turn(sweep)?;
    let summary = Summary::gather(sweep)?;
    files::replace(&sweep.folder.join("summary.h5"), |draft| summary.write_hdf5(draft, session))?;
    files::replace(&sweep.folder.join("summary.csv"), |draft| summary.write_csv(draft))?;
    std::fs::remove_file(&summary.spool).ok();
    Ok(overall(share.iter().map(|&index| summary.statuses[index])).into())
}

impl<'a> Summary<'a> {
    fn gather(sweep: &'a Sweep) -> Result<Self> {
        let spool = sweep.work_folder().join("rows");
        let mut journal = Journal::create(&spool)?;
        let mut summary =
            Self { sweep, spool, layout: Layout::default(), statuses: Vec::new(), settings: BTreeMap::new() };
        for index in 0..sweep.grid.points() {
            let point = sweep.point(index)?;
            let (status, failure, record) = inspect(&point);
            summary.statuses.push(status);
            summary.layout.include(&row(&record));
            for (key, value) in point.settings.table()? {
                *summary.settings.entry(key).or_insert(true) &= number(&value).is_some();
            }
            journal.append(Entry { index, sample: Sample { record, failure }, timings: Vec::new() })?;
        }
        Ok(summary)
    }

    fn entries(&self) -> Result<Merged> {
        Merged::open([self.spool.clone()])
    }

    /// A point's settings with their defaults, and the name of its file if it has one.
    fn identify(&self, index: usize) -> Result<(toml::Table, String)> {
        let point = self.sweep.point(index)?;
        let name = point.workspace.output.file_name().filter(|_| point.workspace.output.exists());
        Ok((point.settings.table()?, name.unwrap_or_default().to_string_lossy().into()))
    }

    /// A setting as text. One that is no axis is the same at every point.
    fn setting_texts(&self, key: &str) -> Result<impl Fn(usize) -> Result<String>> {
        let fixed = self.identify(0)?.0.get(key).map(config::plain).unwrap_or_default();
        Ok(move |index| {
            let on_axis = self.sweep.grid.coordinates(index).find(|(axis, _)| *axis == key);
            Ok(on_axis.map_or(fixed.clone(), |(_, value)| config::plain(value)))
        })
    }

    fn write_hdf5(&self, path: &Path, session: &Session) -> Result<()> {
        let (grid, mut writer) = (&self.sweep.grid, Writer::create(path)?);
        let axis = Axis::counting("point", grid.points());
        let mut columns = Columns::new(&mut writer, axis.clone());
        for entry in self.entries()? {
            let Entry { index, sample, .. } = entry?;
            columns.put_record(index, &self.layout.pad(&row(&sample.record)))?;
            for (key, value) in self.identify(index)?.0.iter().filter(|(key, _)| self.settings[*key]) {
                columns.put(
                    index,
                    &format!("settings/{key}"),
                    &format!("the setting {key}"),
                    &[],
                    number(value).as_slice(),
                )?;
            }
        }
        columns.finish()?;
        for (key, _) in self.settings.iter().filter(|(_, numeric)| !**numeric) {
            put_texts(
                &mut writer,
                &format!("settings/{key}"),
                &format!("the setting {key}"),
                &axis,
                self.setting_texts(key)?,
            )?;
        }
        let mut entries = self.entries()?;
        let cause = |_| Ok(entries.next().transpose()?.and_then(|entry| entry.sample.failure).unwrap_or_default());
        put_texts(&mut writer, "points/cause", "why the point, or its first failed sample, failed", &axis, cause)?;
        let status = |index: usize| Ok(self.statuses[index].into());
        put_texts(&mut writer, "points/status", "complete, failed, interrupted or pending", &axis, status)?;
        put_texts(&mut writer, "points/file", "the point's result file", &axis, |index| Ok(self.identify(index)?.1))?;
        if let Some(sizes) = grid.sizes() {
            self.write_series(&mut writer, sizes)?;
        }
        session.stamp(&writer, "sweep", overall(self.statuses.iter().copied()), &grid.text)?;
        writer.set_text("axes", &grid.axes.iter().map(|(key, _)| key.as_str()).collect::<Vec<_>>().join(" "))?;
        writer.close()
    }

    /// The arrays and the text of each series in turn.
    fn series(&self, sizes: usize) -> Result<impl Iterator<Item = Result<(Record, String)>>> {
        let (grid, mut entries) = (&self.sweep.grid, self.entries()?);
        Ok((0..grid.points()).step_by(sizes).map(move |first| {
            let mut points = Vec::new();
            for entry in entries.by_ref().take(sizes) {
                let Entry { index, sample, .. } = entry?;
                let n = self.sweep.point(index)?.settings.sampling().n;
                points.extend(n.filter(|_| sample.record.iter().next().is_some()).map(|n| (n, sample.record)));
            }
            points.sort_by_key(|(n, _)| *n);
            Ok(series::analyse(&*self.sweep.point(first)?.settings, &grid.label(first, grid.axes.len() - 1), &points))
        }))
    }

    fn write_series(&self, writer: &mut Writer, sizes: usize) -> Result<()> {
        let (grid, mut layout) = (&self.sweep.grid, self.layout.axes_alone());
        self.series(sizes)?.try_for_each(|series| series.map(|(record, _)| layout.include(&record)))?;
        let axis = Axis::counting("curve", grid.points() / sizes);
        let mut columns = Columns::new(writer, axis.clone());
        for (index, series) in self.series(sizes)?.enumerate() {
            columns.put_record(index, &layout.pad(&series?.0))?;
        }
        columns.finish()?;
        let label = |index| Ok(grid.label(index * sizes, grid.axes.len() - 1));
        put_texts(writer, "series/label", "the settings that the series' points share", &axis, label)?;
        let mut series = self.series(sizes)?;
        let report = |_| Ok(series.next().transpose()?.unwrap_or_default().1);
        put_texts(writer, "series/report", "what `show` prints of the series", &axis, report)
    }

    fn write_csv(&self, path: &Path) -> Result<()> {
        let mut csv = csv::Writer::from_path(path).map_err(Error::system)?;
        let axes: Vec<_> = self.sweep.grid.axes.iter().map(|(key, _)| key).collect();
        let keys: Vec<_> = axes.iter().copied().chain(self.settings.keys().filter(|key| !axes.contains(key))).collect();
        for entry in self.entries()? {
            let Entry { index, sample, .. } = entry?;
            let (settings, file) = self.identify(index)?;
            let setting = |key: &&String| ((*key).clone(), settings.get(*key).map(config::plain).unwrap_or_default());
            let state = [
                ("status", self.statuses[index].into()),
                ("cause", sample.failure.unwrap_or_default()),
                ("file", file),
            ];
            let texts = keys.iter().map(setting).chain(state.map(|(heading, text)| (heading.into(), text)));
            let padded = self.layout.pad(&row(&sample.record));
            let (headings, cells): (Vec<_>, Vec<_>) = texts.chain(table::cells(&padded)).unzip();
            if index == 0 {
                csv.write_record(headings).map_err(Error::system)?;
            }
            csv.write_record(cells.into_iter().map(table::inert)).map_err(Error::system)?;
        }
        csv.flush().map_err(Error::system)
    }
}
