//! The averages that test the local law at complex z.

use super::grid::Grid;
use super::quantities::*;
use crate::error::Result;
use crate::job::semirandom::evidence::ratio_test;
use crate::job::semirandom::quantities::{OUTLIER, OUTLIER_OVERLAP, SIZE};
use crate::local_law::prediction::LEAST_RESOLUTION;
use crate::quantity::Record;
use crate::runner::{Comparison, Evidence};

/// The standard deviation of the square of a real Gaussian is √2, so that of a root mean square is half that.
const FLUCTUATION_OF_ONE_NUMBER: f64 = std::f64::consts::FRAC_1_SQRT_2;
/// An outlier moves by about 1/√N of the spectrum's width from sample to sample, so G is not predicted within so many times that.
const REACH_OF_OUTLIER: f64 = 3.0;

/// The points at which the predictions apply, or are not known.
pub fn resolved_points(summary: &Record, grid: &Grid) -> Result<Vec<usize>> {
    let has_outlier = summary.find_number(&OUTLIER_OVERLAP).is_some_and(|overlap| overlap > 0.0);
    let (outlier, sites) = (summary.find_number(&OUTLIER).filter(|_| has_outlier), summary.number(&SIZE)?);
    let is_unresolved = |index: usize| {
        let is_near =
            |outlier: f64| (grid.point(index) - outlier).norm() < REACH_OF_OUTLIER * outlier.abs() / sites.sqrt();
        summary.entry(&RESOLUTION, index).is_ok_and(|resolution| resolution < LEAST_RESOLUTION)
            || outlier.is_some_and(is_near)
    };
    Ok((0..grid.len()).filter(|&index| !is_unresolved(index)).collect())
}

pub fn evidence(summary: &Record) -> Result<Evidence> {
    let (mut evidence, grid) = (Evidence::new("the local law"), grid_of(summary)?);
    let resolved = resolved_points(summary, &grid)?;
    for kind in &DEVIATIONS {
        let fluctuation = if kind.is_maximum() { 0.0 } else { FLUCTUATION_OF_ONE_NUMBER };
        for &index in &resolved {
            let label = format!("the {} at {}", kind.ratio.label, grid.label(index));
            evidence.add(ratio_test(label, Comparison::of(summary, kind.ratio, index), fluctuation));
        }
    }
    if resolved.is_empty() {
        evidence.doubts.push("η is too small for the predictions at this N".into());
    }
    if resolved.iter().any(|&index| Comparison::of(summary, &POINT_PASSED, index).measured < 1.0) {
        evidence.doubts.push("not every sample passes the local-law check".into());
    }
    Ok(evidence)
}
