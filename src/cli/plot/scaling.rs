//! Figures of a scaling study.

use super::runs::Request;
use crate::error::Result;
use crate::figure::{Mark, Panel, Scale, Series};
use crate::runner::scaling::TOTAL;

/// A phase with a smaller share of the first run's time is left out.
const SMALLEST_SHARE: f64 = 0.02;

/// Each phase's time, time in MPI, speed-up and efficiency against the cores.
pub fn phases(request: &Request) -> Result<Vec<Panel>> {
    let quantities = [
        ("timing", "Time per sample", Scale::log("seconds")),
        ("communication", "Time inside MPI", Scale::linear("seconds").from(0.0)),
        ("speedup", "Speed-up", Scale::log("rate over the first run's")),
        ("efficiency", "Efficiency", Scale::linear("speed-up per core").from(0.0)),
    ];
    let panel = |(group, title, y): (&str, &str, Scale)| {
        let mut panel = Panel::new(title, Scale::doubling("cores"), y);
        for run in &request.runs {
            let (record, first) = (&run.summary, |phase: &str| run.summary.scalar(&format!("timing/{phase}")));
            let sizes = record.values("runs/ranks").iter().zip(record.values("runs/threads"));
            let cores: Vec<_> = sizes.map(|(ranks, threads)| ranks * threads).collect();
            let phases = record.iter().filter_map(|(path, _)| path.strip_prefix("timing/"));
            for (colour, phase) in phases.filter(|phase| first(phase) >= SMALLEST_SHARE * first(TOTAL)).enumerate() {
                let points = cores.iter().copied().zip(record.values(&format!("{group}/{phase}")).iter().copied());
                let errors = record.values(&format!("{group}_stderr/{phase}")).iter().copied();
                let label = if request.runs.len() > 1 { format!("{}: {phase}", run.label) } else { phase.into() };
                panel.add(
                    Series::new(Mark::Joined, points).errors(errors).colour(colour).marker(run.colour).label(label),
                );
            }
            if group == "speedup" {
                panel.add(Series::new(Mark::Dashed, cores.iter().map(|&count| (count, count / cores[0]))));
            }
        }
        panel
    };
    Ok(quantities.map(panel).into())
}
