//! Deals a sweep's points to its shards, without looking at each point of the grid.

use super::grid::Grid;
use super::study::{Shard, Sweep};
use crate::error::Result;
use crate::runner::plan::Workload;
use crate::runner::point::Points;
use std::collections::HashSet;

/// The most values of an axis at which the cost is looked up.
const MOST_PROBES: usize = 32;

/// A point's nominal time. The outer error is a value that does not parse, and the inner one a
/// point that cannot run.
fn seconds(sweep: &Sweep, index: usize) -> Result<Result<f64>> {
    let work = Workload::of(&*sweep.point(index)?.spec);
    Ok(work.map(|work| work.serial_seconds() * work.samples.max(1) as f64))
}

/// The first point that can run, with its nominal time.
fn first_valid(sweep: &Sweep) -> Result<(usize, f64)> {
    let mut first_error = None;
    for index in 0..sweep.grid.points() {
        match seconds(sweep, index)? {
            Ok(seconds) => return Ok((index, seconds)),
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    Err(first_error.expect("a grid has a point"))
}

/// The factor by which each value of an axis changes the time of the point `base`. It is `None`
/// for a value that only spells an earlier one differently, as `wigner` does `sk`.
fn factors(sweep: &Sweep, axis: usize, base: usize, base_seconds: f64) -> Result<Vec<Option<f64>>> {
    let values = sweep.grid.axes[axis].values.len();
    let (mut factors, mut names, mut factor) = (Vec::new(), HashSet::new(), 1.0);
    for value in 0..values {
        let mut is_new = true;
        if value % values.div_ceil(MOST_PROBES) == 0 {
            let probe = sweep.grid.moved(base, axis, value);
            factor = seconds(sweep, probe)?.map_or(factor, |seconds| seconds / base_seconds);
            is_new = names.insert(sweep.point(probe)?.workspace.output);
        }
        factors.push(is_new.then_some(factor));
    }
    Ok(factors)
}

/// The points of a shard, dealt by falling cost. A point's cost is taken for the product of its axes' factors.
fn deal(grid: &Grid, factors: &[Vec<Option<f64>>], shard: Shard) -> Vec<usize> {
    let cost =
        |point: usize| grid.indices(point).zip(factors).map(|(value, axis)| axis[value]).product::<Option<f64>>();
    let mut costs: Vec<_> = (0..grid.points()).filter_map(|point| Some((point, cost(point)?))).collect();
    costs.sort_by(|a, b| b.1.total_cmp(&a.1));
    costs.into_iter().enumerate().filter(|(turn, _)| shard.has(*turn)).map(|(_, (point, _))| point).collect()
}

/// This shard's points, which depend only on the study and the sizes of its inputs. Refuses a study
/// with no valid point, or with a value among them that does not parse.
pub fn of(sweep: &Sweep) -> Result<Vec<usize>> {
    let (base, base_seconds) = first_valid(sweep)?;
    let axes = 0..sweep.grid.axes.len();
    let factors = axes.map(|axis| factors(sweep, axis, base, base_seconds)).collect::<Result<Vec<_>>>()?;
    let (mut share, mut names) = (Vec::new(), HashSet::new());
    for index in deal(&sweep.grid, &factors, sweep.shard) {
        share.extend(names.insert(sweep.point(index)?.workspace.output).then_some(index));
    }
    Ok(share)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runner::point::Existing;

    #[test]
    fn shards_cover_the_distinct_points_once_and_cost_alike() {
        let study = "command = 'tap'\ntheta = 1\n[sweep]\nensemble = ['sine', 'sk', 'wigner']\n\
                     beta = { from = 0, to = 1, count = 41 }\nn = [256, 512, 1024, 2048]";
        let sweep = |index| {
            let (grid, shard) = (Grid::parse(study, crate::job::JOBS).unwrap(), Shard { index, count: 4 });
            Sweep { grid, folder: "grid".into(), shard, existing: Existing::Refuse, group_size: None }
        };
        let (shares, whole) = ([0, 1, 2, 3].map(|index| of(&sweep(index)).unwrap()), sweep(0));
        let names: HashSet<_> =
            shares.iter().flatten().map(|&index| whole.point(index).unwrap().workspace.output).collect();
        assert_eq!((shares.concat().len(), names.len()), (2 * 41 * 4, 2 * 41 * 4));
        let cost = |index: &usize| seconds(&whole, *index).unwrap().unwrap_or(0.0);
        let dearest = shares.iter().flatten().map(cost).fold(0.0, f64::max);
        let totals = shares.map(|share| share.iter().map(cost).sum::<f64>());
        // Dealing leaves a difference of one point, and the invalid β = 0 of one more.
        assert!(dearest > 0.0 && totals.iter().all(|total| (total - totals[0]).abs() <= 2.0 * dearest), "{totals:?}");
    }
}
