//! Figures of a scaling study.

use super::runs::Request;
use crate::error::Result;
use crate::figure::{Mark, Panel, Scale, Series};
use crate::quantity::Quantity;
use crate::runner::scaling::{EFFICIENCY, RANKS, SECONDS, SECONDS_IN_MPI, SECONDS_STDERR, SPEEDUP, THREADS, TOTAL};

/// A phase with a smaller share of the first run's time is left out.
const SMALLEST_SHARE: f64 = 0.02;

/// Each phase's time, time in MPI, speed-up and efficiency against the cores.
pub fn phases(request: &Request) -> Result<Vec<Panel>> {
    Ok(vec![
        against_cores(request, &SECONDS, "Time per sample", Scale::log("seconds"))?,
        against_cores(request, &SECONDS_IN_MPI, "Time inside MPI", Scale::linear("seconds").from(0.0))?,
        against_cores(request, &SPEEDUP, "Speed-up", Scale::log("rate over the first run's"))?,
        against_cores(request, &EFFICIENCY, "Efficiency", Scale::linear("speed-up per core").from(0.0))?,
    ])
}

fn against_cores(request: &Request, quantity: &Quantity, title: &str, y: Scale) -> Result<Panel> {
    let mut panel = Panel::new(title, Scale::doubling("cores"), y);
    for run in &request.runs {
        let launches = run.values(&RANKS).iter().zip(run.values(&THREADS));
        let cores: Vec<_> = launches.map(|(ranks, threads)| ranks * threads).collect();
        let shortest = SMALLEST_SHARE * run.summary.number(&SECONDS.with_suffix(TOTAL))?;
        let phases = run.summary.members(&SECONDS).filter(|(_, seconds)| seconds.values.first() >= Some(&shortest));
        for (colour, (phase, _)) in phases.enumerate() {
            let points = cores.iter().copied().zip(run.values(&quantity.with_suffix(phase)).iter().copied());
            let errors =
                if quantity.path == SECONDS.path { run.values(&SECONDS_STDERR.with_suffix(phase)) } else { &[] };
            let label = if request.runs.len() > 1 { format!("{}: {phase}", run.label) } else { phase.into() };
            let series = Series::new(Mark::Joined, points).errors(errors.iter().copied());
            panel.add(series.colour(colour).marker(run.colour).label(label));
        }
        if quantity.path == SPEEDUP.path {
            panel.add(Series::new(Mark::Dashed, cores.iter().map(|&count| (count, count / cores[0]))).label("ideal"));
        }
    }
    Ok(panel)
}
