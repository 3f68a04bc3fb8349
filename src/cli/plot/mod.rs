//! The `plot` command, and the figures that it knows.

mod appearance;
mod axes;
mod complex_law;
mod data;
mod fit;
mod ising;
mod iterates;
mod local_law;
mod names;
mod overlap;
mod replica;
mod runs;
mod scaling;
mod summary;
mod sweep;

use crate::error::{Error, Result, require};
use crate::figure::{self, Panel};
use crate::job::local_law::grid::MOST_POINTS;
use crate::runner::sweep::quantities::POINT_FILE;
use crate::store::ResultFile;
use crate::store::files::reading;
use appearance::Appearance;
use runs::{Request, Run, Selection};
use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

struct FigureKind {
    /// For `--kind`.
    name: &'static str,
    /// The commands whose files it can draw.
    commands: &'static [&'static str],
    /// Those of them for which it is drawn only on request.
    on_request: &'static [&'static str],
    /// It may return empty panels, or none, where the files hold nothing for it.
    draw: fn(&Request) -> Result<Vec<Panel>>,
}

const ITERATING: &[&str] = &["tap", "amp"];
const CHECKING: &[&str] = &["tap", "amp", "local-law", "sweep"];
const LOCAL_LAW: &[&str] = &["local-law"];

const FIGURES: &[FigureKind] = &[
    FigureKind { name: "steps", commands: ITERATING, on_request: &[], draw: iterates::steps },
    FigureKind { name: "variance", commands: ITERATING, on_request: &["tap"], draw: iterates::variance },
    FigureKind { name: "histogram", commands: ITERATING, on_request: &[], draw: iterates::histogram },
    FigureKind { name: "covariance", commands: ITERATING, on_request: &[], draw: iterates::covariance },
    FigureKind { name: "local-law", commands: CHECKING, on_request: &["amp"], draw: local_law::deviations },
    FigureKind { name: "density", commands: LOCAL_LAW, on_request: &[], draw: complex_law::density },
    FigureKind { name: "ratios", commands: LOCAL_LAW, on_request: &[], draw: complex_law::ratios },
    FigureKind { name: "eta", commands: LOCAL_LAW, on_request: &[], draw: complex_law::against_eta },
    FigureKind { name: "entries", commands: LOCAL_LAW, on_request: &[], draw: local_law::entries },
    FigureKind { name: "magnetizations", commands: &["tap"], on_request: &[], draw: ising::magnetizations },
    FigureKind { name: "sites", commands: &["tap"], on_request: &[], draw: ising::sites },
    FigureKind { name: "overlaps", commands: &["tap"], on_request: &[], draw: ising::overlaps },
    FigureKind { name: "fluctuations", commands: &["overlap"], on_request: &[], draw: overlap::fluctuations },
    FigureKind { name: "distribution", commands: &["overlap"], on_request: &[], draw: overlap::distribution },
    FigureKind { name: "state-evolution", commands: &["overlap"], on_request: &[], draw: replica::state_evolution },
    FigureKind { name: "branches", commands: &["overlap"], on_request: &[], draw: replica::branches },
    FigureKind { name: "phase-diagram", commands: &["overlap"], on_request: &[], draw: replica::phase_diagram },
    FigureKind { name: "potential", commands: &["overlap"], on_request: &[], draw: replica::potential },
    FigureKind { name: "coefficients", commands: &["fit"], on_request: &[], draw: fit::coefficients },
    FigureKind { name: "curves", commands: &["sweep"], on_request: &[], draw: sweep::curves },
    FigureKind { name: "map", commands: &["sweep"], on_request: &[], draw: sweep::maps },
    FigureKind { name: "scaling", commands: &["scaling"], on_request: &[], draw: scaling::phases },
];

/// The flags of `plot`.
#[derive(clap::Args, Default)]
#[command(mut_arg("kind", |flag| flag.help(kind_help())))]
pub struct PlotArguments {
    /// Result files, or the folders of sweeps; several are drawn over each other
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The figure to write; it replaces an earlier figure of semiamp
    #[arg(short, long, value_name = "FIG.svg")]
    output: PathBuf,
    /// Also write the plotted numbers, with a row for each point
    #[arg(long, value_name = "FILE.csv")]
    data: Option<PathBuf>,
    /// Replace the outputs even if semiamp has not made them
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    appearance: Appearance,
}

/// Whether writing there loses nothing but an earlier output, which `is_own` knows by its start.
fn is_replaceable(output: &Path, is_own: fn(&str) -> bool) -> Result<bool> {
    let mut start = Vec::new();
    if output.is_file() {
        File::open(output).and_then(|file| file.take(1024).read_to_end(&mut start)).map_err(reading(output))?;
    }
    Ok(start.is_empty() || is_own(&String::from_utf8_lossy(&start)))
}

/// Refuses to draw over a file that holds anything but one of our figures.
pub fn check_is_own(output: &Path) -> Result<()> {
    let is_own = is_replaceable(output, figure::is_figure)?;
    require!(is_own, "{} is not a figure that semiamp has drawn; --force replaces it", output.display());
    Ok(())
}

fn kind_help() -> String {
    let kinds = Vec::from_iter(FIGURES.iter().map(|kind| kind.name)).join(", ");
    format!("The panels to draw, each from all files or from those with one setting. Kinds: {kinds}")
}

impl PlotArguments {
    /// The figure of one file, with nothing chosen.
    pub fn by_default(file: &Path, output: &Path, force: bool) -> Self {
        Self { files: vec![file.into()], output: output.into(), force, ..Self::default() }
    }

    /// Not collective.
    pub fn run(&self) -> Result<()> {
        let ends_in = |path: &Path, ending: &str| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending));
        require!(
            ends_in(&self.output, "svg"),
            "figures are SVG, so the name {} must end in .svg",
            self.output.display()
        );
        if let Some(table) = &self.data {
            require!(ends_in(table, "csv"), "--data writes CSV, so the name {} must end in .csv", table.display());
            let is_free = self.force || is_replaceable(table, data::is_table)?;
            require!(is_free, "{} is not the data of a figure; --force replaces it", table.display());
        }
        let is_short =
            [&self.selection.energy, &self.selection.eta].into_iter().flatten().all(|list| list.count() <= MOST_POINTS);
        require!(is_short, "--energy and --eta may list at most {MOST_POINTS} values");
        let runs = Run::open_all(&self.files_to_draw()?)?;
        let mut panels = Vec::new();
        if self.selection.kind.is_empty() {
            for kind in FIGURES {
                let usual = runs.iter().filter(|run| !kind.on_request.contains(&run.command.as_str()));
                panels.extend(self.draw(kind, usual)?);
            }
            require!(!panels.is_empty(), "these files hold nothing that is drawn by default; {}", advice(&runs));
        }
        for choice in &self.selection.kind {
            panels.extend(self.draw_chosen(choice, &runs)?);
        }
        panels.iter_mut().try_for_each(|panel| self.appearance.apply(panel))?;
        if self.selection.residuals {
            panels = with_residuals(panels)?;
        }
        if !self.force {
            check_is_own(&self.output)?;
        }
        let Appearance { title, size, columns, .. } = &self.appearance;
        let title = title.clone().unwrap_or_else(|| runs::shared_title(&runs));
        let written = std::fs::write(&self.output, figure::to_svg(&title, &panels, size.unwrap_or_default(), *columns));
        written.map_err(|error| Error::system(format!("cannot write {}: {error}", self.output.display())))?;
        self.data.iter().try_for_each(|table| data::write(&panels, table))
    }

    /// If no chosen kind draws a sweep's summary, a sweep stands for the files of its points.
    fn files_to_draw(&self) -> Result<Vec<PathBuf>> {
        let is_chosen =
            |kind: &&FigureKind| self.selection.kind.iter().any(|own| own.split(':').next() == Some(kind.name));
        let chosen = Vec::from_iter(FIGURES.iter().filter(is_chosen));
        if chosen.is_empty() || chosen.iter().any(|kind| kind.commands.contains(&"sweep")) {
            return Ok(self.files.clone());
        }
        let mut files = Vec::new();
        for path in &self.files {
            let file = ResultFile::open_with_folders(path)?;
            let mut points = file.texts_if_any(&POINT_FILE.path)?;
            points.retain(|name| !name.is_empty());
            files.extend(points.iter().map(|name| file.path.with_file_name(name)));
            files.extend(points.is_empty().then(|| path.clone()));
        }
        // A pattern such as grid/*.h5 names both a summary and its points.
        let mut seen = BTreeSet::new();
        files.retain(|path| seen.insert(path.clone()));
        Ok(files)
    }

    fn draw_chosen(&self, choice: &str, runs: &[Run]) -> Result<Vec<Panel>> {
        let (name, filter) = choice.split_once(':').unzip();
        let (name, condition) = (name.unwrap_or(choice), filter.and_then(|filter| filter.split_once('=')));
        let unknown = || Error::input(format!("there is no kind of figure `{name}`; {}", advice(runs)));
        let kind = FIGURES.iter().find(|kind| kind.name == name).ok_or_else(unknown)?;
        let passes = |run: &&Run| filter.is_none() || condition.is_some_and(|(key, value)| run.has(key, value));
        let chosen: Vec<_> = runs.iter().filter(passes).collect();
        require!(!chosen.is_empty(), "--kind {choice}: no file has that SETTING=VALUE");
        let mut panels = self.draw(kind, chosen.iter().copied())?;
        require!(
            !panels.is_empty(),
            "these files hold nothing for --kind {name}; docs/plots.md says what each kind needs, and {}",
            advice(runs)
        );
        if let Some((key, _)) = condition {
            panels.iter_mut().for_each(|panel| panel.title += &format!(" ({})", chosen[0].describe(&[key])));
        }
        Ok(panels)
    }

    fn draw<'a>(&'a self, kind: &FigureKind, runs: impl Iterator<Item = &'a Run>) -> Result<Vec<Panel>> {
        let runs = runs.filter(|run| kind.commands.contains(&run.command.as_str())).collect();
        let request = Request { runs, options: &self.selection };
        let mut panels = if request.runs.is_empty() { Vec::new() } else { (kind.draw)(&request)? };
        panels.retain(|panel| !panel.is_empty());
        Ok(panels)
    }
}

/// Each panel, and after it that of its residuals if it has any.
fn with_residuals(panels: Vec<Panel>) -> Result<Vec<Panel>> {
    let count = panels.len();
    let pairs = panels.into_iter().map(|panel| (panel.residuals(), panel));
    let all = Vec::from_iter(pairs.flat_map(|(residuals, panel)| std::iter::once(panel).chain(residuals)));
    require!(
        all.len() > count,
        "--residuals needs a mean of at least two --samples beside its prediction, and these panels have none"
    );
    Ok(all)
}

fn advice(runs: &[Run]) -> String {
    let fitting = FIGURES.iter().filter(|kind| runs.iter().any(|run| kind.commands.contains(&run.command.as_str())));
    let kinds = Vec::from_iter(fitting.map(|kind| kind.name)).join(", ");
    let has_sweep = runs.iter().any(|run| run.command == "sweep");
    let of_points =
        if has_sweep { "; in a figure without these, the kinds of a sweep's job draw its points" } else { "" };
    format!("the kinds for such files are: {}{of_points}", if kinds.is_empty() { "none" } else { &kinds })
}
