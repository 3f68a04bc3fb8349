//! The averages that test the local law at complex z.

use super::grid::Grid;
use super::quantities::*;
use crate::error::Result;
use crate::job::semirandom::evidence::ratio_test;
use crate::quantity::Record;
use crate::runner::{Comparison, Evidence};

/// The standard deviation of the square of a real Gaussian is √2, so that of a root mean square is half that.
const FLUCTUATION_OF_ONE_NUMBER: f64 = std::f64::consts::FRAC_1_SQRT_2;
/// The entrywise ratio has a tail, so a point may fail its check in up to this share of many samples.
const RARE: f64 = 0.05;

/// The points at which the predictions apply, or are not known.
pub fn tested_points(summary: &Record, grid: &Grid) -> Vec<usize> {
    (0..grid.len()).filter(|&index| !summary.entry(&APPLIES, index).is_ok_and(|share| share < 0.5)).collect()
}

/// Whether a point fails its check in more than a few samples.
pub fn fails_check(summary: &Record, index: usize) -> bool {
    Comparison::of(summary, &POINT_PASSED, index).measured < 1.0 - RARE
}

pub fn evidence(summary: &Record) -> Result<Evidence> {
    let (mut evidence, grid) = (Evidence::new("the local law"), grid_of(summary)?);
    let tested = tested_points(summary, &grid);
    for kind in &DEVIATIONS {
        let fluctuation = if kind.is_maximum { 0.0 } else { FLUCTUATION_OF_ONE_NUMBER };
        for &index in &tested {
            let label = format!("the {} at {}", kind.ratio.label, grid.label(index));
            evidence.add(ratio_test(label, Comparison::of(summary, kind.ratio, index), fluctuation));
        }
    }
    if tested.is_empty() {
        evidence.doubts.push("z is too near to single eigenvalues for the predictions at this N".into());
    }
    if tested.iter().any(|&index| fails_check(summary, index)) {
        evidence.doubts.push("not every sample passes the local-law check".into());
    }
    Ok(evidence)
}
