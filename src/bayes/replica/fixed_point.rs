//! The fixed point that state evolution reaches from a start.
//!
//! Near a threshold one mode is slow. Once the steps line up with it, the solver takes many of them
//! at a time, but never so many that it could leave the basin which plain iteration stays in.

use super::evolution::{EvolutionStep, Overlaps};
use crate::error::Result;
use crate::numeric::small::{Matrix, function_of, inner, trace};
use crate::progress::{Progress, check_stop};

/// The distance from the fixed point, in units of Ω, at which the iteration stops.
pub const TOLERANCE: f64 = 1e-11;
/// Rounding hides where steps lead that are shorter than `NOISE`, plus `CREEP` times the distance
/// from the nearer of Q = 0 and Q = Ω.
const NOISE: f64 = 1e-13;
const CREEP: f64 = 2e-10;
const MOST_ROUNDS: usize = 1500;
/// A jump changes Q and Ω − Q by at most this share of themselves, and by at most `LONGEST` of Ω.
const TRUST: f64 = 0.7;
const LONGEST: f64 = 0.02;

pub struct FixedPoint {
    pub step: EvolutionStep,
    pub converged: bool,
    /// About how far the true fixed point still is, in units of Ω. At a critical point it exceeds the tolerance.
    pub remaining: f64,
}

/// The inner product of two changes of the overlaps, in units of each block's Ω.
pub fn product(moments: &[Matrix], a: &[Matrix], b: &[Matrix]) -> f64 {
    (0..moments.len()).map(|block| inner(&a[block], &b[block]) / inner(&moments[block], &moments[block])).sum()
}

/// a + factor·b, block by block.
pub fn combined(a: &[Matrix], factor: f64, b: &[Matrix]) -> Overlaps {
    a.iter().zip(b).map(|(a, b)| a + b * factor).collect()
}

/// The distance between two sets of overlaps, in units of Ω.
pub fn distance(moments: &[Matrix], a: &[Matrix], b: &[Matrix]) -> f64 {
    let difference = combined(a, -1.0, b);
    product(moments, &difference, &difference).sqrt()
}

/// The largest change of a Q or an Ω − Q, relative to itself.
fn relative_size(moments: &[Matrix], overlaps: &[Matrix], change: &[Matrix]) -> f64 {
    let of_block = |block: usize| {
        let least = 1e-12 * trace(&moments[block]);
        [overlaps[block].clone(), &moments[block] - &overlaps[block]].map(|matrix| {
            let whitener = function_of(&matrix, |value| (value + least).sqrt().recip());
            let whitened = whitener.dot(&change[block]).dot(&whitener);
            inner(&whitened, &whitened).sqrt()
        })
    };
    (0..moments.len()).flat_map(of_block).fold(0.0, f64::max)
}

/// Iterates `step` from `overlaps` to within `tolerance` of a fixed point. `moments` holds every block's Ω.
/// It fails only if it is asked to stop.
pub fn solve(
    step: impl Fn(&[Matrix]) -> EvolutionStep,
    moments: &[Matrix],
    mut overlaps: Overlaps,
    tolerance: f64,
) -> Result<FixedPoint> {
    // Blocks that feed each other give modes that alternate in sign, which two steps turn into slow ones.
    let round = |overlaps: &[Matrix]| match step(overlaps) {
        first if moments.len() == 1 => first,
        first => step(&first.overlaps),
    };
    let (mut previous, mut in_line_before): (Option<Overlaps>, f64) = (None, 0.0);
    // The length of a step over that of the one before it.
    let mut ratio: f64 = 0.0;
    let mut progress = Progress::new("state evolution, until it rests", MOST_ROUNDS);
    let mut rounds = 0;
    loop {
        check_stop()?;
        progress.reach(rounds);
        rounds += 1;
        let step = round(&overlaps);
        let change = combined(&step.overlaps, -1.0, &overlaps);
        let size = product(moments, &change, &change).sqrt();
        let known = product(moments, &overlaps, moments) / moments.len() as f64;
        let before = previous.replace(change.clone());
        if let Some(before) = &before {
            ratio = product(moments, &change, before) / product(moments, before, before);
        }
        let converged = size <= NOISE + CREEP * known.min(1.0 - known)
            || (before.is_some() && size <= tolerance * (1.0 - ratio.abs()));
        if converged || size.is_nan() || rounds > MOST_ROUNDS {
            // At a critical point the steps are quadratic in the distance.
            let remaining = 2.0 * (size / (1.0 - ratio).abs()).min(size.sqrt());
            return Ok(FixedPoint { step, converged, remaining });
        }
        overlaps = step.overlaps;
        let Some(before) = before else { continue };
        // The steps to come sum to ratio/(1 − ratio) of this one. What is out of line grows with the jump.
        let out_of_line = distance(moments, &change, &before.iter().map(|block| block * ratio).collect::<Vec<_>>());
        let in_line = 0.3 * size / out_of_line;
        let wanted = (ratio / (1.0 - ratio).abs()).min(LONGEST / size);
        let wanted = wanted.min(TRUST / relative_size(moments, &overlaps, &change));
        // While the fast modes are still dying out, waiting earns a longer jump.
        let settled = in_line > 2.0 && in_line < 1.05 * std::mem::replace(&mut in_line_before, in_line);
        if wanted > 0.0 && (in_line >= wanted || settled) {
            overlaps = combined(&overlaps, wanted.min(in_line), &change);
            (previous, in_line_before) = (None, 0.0);
        }
    }
}
