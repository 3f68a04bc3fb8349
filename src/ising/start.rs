//! Where the search for a solution starts, and how near it ends to the patterns of a Hopfield model.

use super::model::IsingModel;
use crate::ensemble::Patterns;
use crate::operator::vector::{dot, pieces};
use crate::operator::{Buffer, Sites};
use crate::parallel::tasks::map_on_threads;
use crate::random::Key;

/// A start of ±1 stands for this, which has a finite cavity field.
const LARGEST_START: f64 = 1.0 - 1e-12;
/// In one thread's task.
const PATTERNS_PER_TASK: usize = 16;

/// The z at which this rank's sites have the magnetisation `m`.
pub fn cavity_field_of(IsingModel { sites, theta, field, .. }: IsingModel, m: &[f64]) -> Buffer {
    let mut z = sites.vector(|i| m[i].clamp(-LARGEST_START, LARGEST_START).atanh());
    field.combine(0, &mut z, |total, h| total - theta * h);
    z
}

/// This rank's share of the signs of a pattern.
pub fn pattern_signs(patterns: &dyn Patterns, key: Key, pattern: usize, sites: Sites) -> Buffer {
    let mut signs = sites.zeros();
    patterns.fill(key, pattern, sites.own().start, &mut signs);
    signs.iter_mut().for_each(|entry| *entry = entry.signum());
    signs
}

/// ξ·m/N for each pattern ξ. Collective.
pub fn pattern_overlaps(patterns: &dyn Patterns, key: Key, sites: Sites, m: &[f64]) -> Vec<f64> {
    let (first_site, n) = (sites.own().start, sites.n() as f64);
    let of_task = |task: std::ops::Range<usize>| -> Vec<f64> {
        let mut entries = vec![0.0; m.len()];
        let overlap = |pattern: usize| {
            patterns.fill(key, pattern, first_site, &mut entries);
            dot(&entries, m) / n
        };
        task.map(overlap).collect()
    };
    let mut overlaps = map_on_threads(pieces(0..patterns.count(), PATTERNS_PER_TASK), of_task).concat();
    sites.comm.sum_each(&mut overlaps);
    overlaps
}
