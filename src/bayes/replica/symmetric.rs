//! The fixed point that a symmetry of the model keeps at every snr, and whether it is stable.
//!
//! Its multiplier μ is the factor by which a step of state evolution enlarges a small overlap that breaks the symmetry.
//! Detection and specialisation set in where μ passes 1. Iteration alone would find that place only roughly, since it
//! creeps there.

use super::evolution::{EvolutionStep, OverlapEvolution, Overlaps};
use super::fixed_point::{FixedPoint, TOLERANCE, combined, distance, product, solve};
use crate::error::Result;
use crate::model::Model;
use crate::numeric::small::{Matrix, inner, outer};
use crate::progress::check_stop;

/// A step that is shorter than this, in units of Ω, stands still.
const AT_REST: f64 = 1e-12;
/// μ is known to about this. The critical point itself counts as stable, since the overlap is still zero there.
const MARGINAL: f64 = 1e-7;
const MOST_ITERATIONS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Symmetry {
    /// The estimate is the prior mean, as Q = 0 is for a spike.
    Undetected,
    /// A committee's columns are alike, so all entries of Q are equal.
    Unspecialised,
}

pub struct SymmetricPoint {
    pub symmetry: Symmetry,
    /// It has not converged if its stability could not be decided.
    pub point: FixedPoint,
    pub is_stable: bool,
}

/// The overlaps of the priors' means. A hidden block has none.
pub fn without_data(evolution: &OverlapEvolution) -> Overlaps {
    let priors = &evolution.denoisers.model.priors;
    let of_block = |(block, moment): (usize, &Matrix)| {
        priors.get(block).map_or(Matrix::zeros(moment.dim()), |prior| outer(&prior.mean(), &prior.mean()))
    };
    evolution.denoisers.second_moments.iter().enumerate().map(of_block).collect()
}

fn has_alike_columns(model: &Model, sides: &[Matrix]) -> bool {
    let can_swap = |column: usize| model.priors[0].is_invariant(|row| row.swap(0, column));
    model.is_committee() && sides.iter().flatten().all(|&entry| entry == 0.0) && (1..model.components()).all(can_swap)
}

impl Symmetry {
    /// The part of a change of Q that breaks the symmetry. Quadrature in many dimensions does not
    /// keep the columns alike, so their differences are averaged.
    fn breaking_part(self, change: Matrix) -> Matrix {
        if self == Self::Undetected {
            return change;
        }
        let components = change.nrows() as f64;
        let differences = Matrix::eye(change.nrows()) - components.recip();
        &differences * (inner(&differences, &change) / (components - 1.0))
    }

    /// The step of the finite differences, in units of Ω. Beside an overlap that is not small, it has to stand out.
    fn increment(self) -> f64 {
        if self == Self::Undetected { 1e-8 } else { 1e-4 }
    }
}

impl SymmetricPoint {
    /// `None` if the model, with these side channels, has no such fixed point.
    pub fn find(evolution: &OverlapEvolution, sides: &[Matrix]) -> Result<Option<Self>> {
        let (moments, start) = (&evolution.denoisers.second_moments, without_data(evolution));
        let step = evolution.step(&start, sides);
        let (symmetry, mut point) = if distance(moments, &step.overlaps, &start) <= AT_REST {
            let step = EvolutionStep { overlaps: start, ..step };
            (Symmetry::Undetected, FixedPoint { step, converged: true, remaining: 0.0 })
        } else if has_alike_columns(&evolution.denoisers.model, sides) {
            let alike = |overlap: &mut Matrix| {
                *overlap = Matrix::from_elem(overlap.dim(), overlap.sum() / overlap.len() as f64)
            };
            let symmetrised = |overlaps: &[Matrix]| {
                let mut step = evolution.step(overlaps, sides);
                step.overlaps.iter_mut().for_each(alike);
                step
            };
            (Symmetry::Unspecialised, solve(symmetrised, moments, start, TOLERANCE)?)
        } else {
            return Ok(None);
        };
        let Multiplier { value, error } = multiplier(evolution, sides, symmetry, &point.step.overlaps)?;
        point.converged &= error < (value - 1.0).abs().max(MARGINAL);
        Ok(Some(Self { symmetry, point, is_stable: value <= 1.0 + MARGINAL }))
    }
}

struct Multiplier {
    value: f64,
    error: f64,
}

/// μ at the fixed point `at`, by power iteration. State evolution is monotone, so by the Perron-Frobenius theorem
/// its leading mode is real and positive. Blocks that feed each other also have the mode −μ, which a shift removes.
fn multiplier(evolution: &OverlapEvolution, sides: &[Matrix], symmetry: Symmetry, at: &[Matrix]) -> Result<Multiplier> {
    let (moments, increment) = (&evolution.denoisers.second_moments, symmetry.increment());
    let breaking = |changes: Overlaps| changes.into_iter().map(|change| symmetry.breaking_part(change)).collect();
    let scaled = |blocks: &[Matrix], factor: f64| -> Overlaps { blocks.iter().map(|block| block * factor).collect() };
    let length = |blocks: &[Matrix]| product(moments, blocks, blocks).sqrt();
    let mut mode: Overlaps = breaking(combined(moments, -1.0, at));
    // A prior of one atom leaves nothing to find.
    let mut found = Multiplier { value: 0.0, error: 0.0 };
    for _ in 0..if length(&mode) > AT_REST { MOST_ITERATIONS } else { 0 } {
        check_stop()?;
        mode = scaled(&mode, length(&mode).recip());
        let slope = |size: f64| {
            let moved = evolution.step(&combined(at, size, &mode), sides).overlaps;
            scaled(&breaking(combined(&moved, -1.0, at)), size.recip())
        };
        // Richardson's extrapolation removes the curvature.
        let image = combined(&scaled(&slope(increment), 2.0), -1.0, &slope(2.0 * increment));
        let value = length(&image);
        found = Multiplier { value, error: distance(moments, &image, &scaled(&mode, value)) };
        if found.error <= 1e-4 * (value - 1.0).abs() + 0.1 * MARGINAL || value.is_nan() {
            break;
        }
        mode = combined(&mode, value.recip(), &image);
    }
    Ok(found)
}
