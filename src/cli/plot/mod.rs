//! The `plot` command, and the figures that it knows.

mod iterates;
mod local_law;
mod overlap;
mod replica;
mod runs;
mod scaling;
mod sweep;

use crate::error::{Error, Result, require};
use crate::figure::{self, Figure, Panel};
use crate::store::files::reading;
use runs::Run;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

const ITERATING: &[&str] = &["tap", "amp"];

/// Every figure, one a line: its name for `--kind`, the commands whose files it draws, those for
/// which it is drawn unasked, and its function.
const FIGURES: &[Kind] = &[
    Kind("steps", ITERATING, ITERATING, iterates::steps),
    Kind("variance", ITERATING, &["amp"], iterates::variance),
    Kind("histogram", ITERATING, ITERATING, iterates::histogram),
    Kind("covariance", ITERATING, ITERATING, iterates::covariance),
    Kind("local-law", &["tap", "amp", "local-law"], &["tap", "local-law"], local_law::deviations),
    Kind("fluctuations", &["overlap"], &["overlap"], overlap::fluctuations),
    Kind("distribution", &["overlap"], &["overlap"], overlap::distribution),
    Kind("state-evolution", &["overlap"], &["overlap"], replica::state_evolution),
    Kind("branches", &["overlap"], &["overlap"], replica::branches),
    Kind("phase-diagram", &["overlap"], &["overlap"], replica::phase_diagram),
    Kind("curves", &["sweep"], &["sweep"], sweep::curves),
    Kind("map", &["sweep"], &["sweep"], sweep::maps),
    Kind("scaling", &["scaling"], &["scaling"], scaling::phases),
];

/// The function may return empty panels, or none, where the files hold nothing for it.
struct Kind(&'static str, &'static [&'static str], &'static [&'static str], fn(&Request) -> Result<Vec<Panel>>);

/// What one figure is to show.
struct Request<'a> {
    /// At least one, and all of the figure's commands.
    runs: Vec<&'a Run>,
    options: &'a PlotArguments,
}

/// The flags of `plot`.
#[derive(clap::Args, Default)]
pub struct PlotArguments {
    /// Result files; several are drawn over each other
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The figure to write; it replaces an earlier figure of semiamp
    #[arg(short, long, value_name = "FIG.svg")]
    output: PathBuf,
    #[arg(long, value_name = "KIND[:SETTING=VALUE]", value_delimiter = ',', help = kind_help())]
    kind: Vec<String>,
    /// The iterate whose histogram is drawn [default: the last]
    #[arg(long, value_name = "T")]
    iterate: Option<usize>,
    /// The setting along the horizontal axis, for a sweep
    #[arg(long, value_name = "NAME")]
    x: Option<String>,
    /// The quantities to draw, for a sweep
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    y: Vec<String>,
    /// The heading [default: the settings that the files share]
    #[arg(long)]
    title: Option<String>,
    /// Replace the output even if semiamp has not drawn it
    #[arg(long)]
    force: bool,
}

/// Refuses to draw over a file that holds anything but one of our figures.
pub fn check_is_own(output: &Path) -> Result<()> {
    let mut start = Vec::new();
    if output.is_file() {
        File::open(output).and_then(|file| file.take(1024).read_to_end(&mut start)).map_err(reading(output))?;
    }
    let is_own = start.is_empty() || figure::is_figure(&String::from_utf8_lossy(&start));
    require!(is_own, "{} is not a figure that semiamp has drawn; --force replaces it", output.display());
    Ok(())
}

fn kind_help() -> String {
    format!("The panels to draw, each from all files or from those with one setting. Kinds: {}", names(|_| true))
}

fn names(wanted: impl Fn(&Kind) -> bool) -> String {
    let mut names: Vec<_> = FIGURES.iter().filter(|kind| wanted(kind)).map(|kind| kind.0).collect();
    names.dedup();
    names.join(", ")
}

impl PlotArguments {
    /// The figure of one file, with nothing chosen.
    pub fn by_default(file: &Path, output: &Path, force: bool) -> Self {
        Self { files: vec![file.into()], output: output.into(), force, ..Self::default() }
    }

    /// Not collective.
    pub fn run(&self) -> Result<()> {
        let is_svg = self.output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("svg"));
        require!(is_svg, "figures are SVG, so the name {} must end in .svg", self.output.display());
        let runs = Run::open_all(&self.files)?;
        let mut panels = Vec::new();
        if self.kind.is_empty() {
            for kind in FIGURES {
                panels.extend(self.draw(kind, runs.iter().filter(|run| kind.2.contains(&run.command.as_str())))?);
            }
            require!(!panels.is_empty(), "these files hold nothing that is drawn by default; {}", advice(&runs));
        }
        for choice in &self.kind {
            panels.extend(self.draw_chosen(choice, &runs)?);
        }
        if !self.force {
            check_is_own(&self.output)?;
        }
        let title = self.title.clone().unwrap_or_else(|| runs::shared_title(&runs));
        let written = std::fs::write(&self.output, Figure { title, panels }.to_svg());
        written.map_err(|error| Error::system(format!("cannot write {}: {error}", self.output.display())))
    }

    fn draw_chosen(&self, choice: &str, runs: &[Run]) -> Result<Vec<Panel>> {
        let (name, filter) = choice.split_once(':').map_or((choice, None), |(name, filter)| (name, Some(filter)));
        require!(FIGURES.iter().any(|kind| kind.0 == name), "there is no kind of figure `{name}`; {}", advice(runs));
        let chosen: Vec<_> = runs.iter().filter(|run| filter.is_none_or(|filter| run.has(filter))).collect();
        require!(!chosen.is_empty(), "--kind {choice}: no file has that SETTING=VALUE");
        let mut panels = Vec::new();
        for kind in FIGURES.iter().filter(|kind| kind.0 == name) {
            panels
                .extend(self.draw(kind, chosen.iter().copied().filter(|run| kind.1.contains(&run.command.as_str())))?);
        }
        require!(!panels.is_empty(), "these files hold nothing for --kind {name}; {}", advice(runs));
        if let Some((key, _)) = filter.and_then(|filter| filter.split_once('=')) {
            panels.iter_mut().for_each(|panel| panel.title += &format!(" ({})", chosen[0].describe(&[key])));
        }
        Ok(panels)
    }

    fn draw<'a>(&'a self, kind: &Kind, runs: impl Iterator<Item = &'a Run>) -> Result<Vec<Panel>> {
        let request = Request { runs: runs.collect(), options: self };
        let mut panels = if request.runs.is_empty() { Vec::new() } else { kind.3(&request)? };
        panels.retain(|panel| !panel.is_empty());
        Ok(panels)
    }
}

fn advice(runs: &[Run]) -> String {
    let kinds = names(|kind| runs.iter().any(|run| kind.1.contains(&run.command.as_str())));
    format!("the kinds for such files are: {}", if kinds.is_empty() { "none" } else { &kinds })
}
