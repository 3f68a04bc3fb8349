//! What VAMP asks of a design.

use super::spectrum::{Traces, Variances};
use crate::operator::{Buffer, Outcome, Sites};

/// The observation p, in the form that a design has given it for any number of solves.
pub struct Target {
    /// This rank's rows.
    pub values: Buffer,
    /// Its coordinates along the left singular vectors, if the design works in those,
    pub coordinates: Buffer,
    /// and the square of what they leave of it.
    pub unreached: f64,
}

pub struct Solution {
    pub traces: Traces,
    /// ‖g‖².
    pub score_square: f64,
    /// (p − θr)·g.
    pub misfit: f64,
}

/// A θ whose vectors are shared out: x by its sites, and θx by its rows. All that takes a vector is collective.
pub trait Design {
    fn sites(&self) -> Sites<'_>;

    fn rows(&self) -> Sites<'_>;

    /// That of a row's length. It is exactly 1 for a fast design, and near 1 for a Gaussian one.
    fn mean_square(&self) -> f64;

    /// θx.
    fn apply(&self, x: &[f64]) -> Outcome<Buffer>;

    fn target(&self, p: Buffer) -> Outcome<Target>;

    /// Writes e = θᵀg, and g = (σ + τθθᵀ)⁻¹(p − θr) itself if it is wanted.
    fn solve(&self, p: &Target, r: &[f64], at: Variances, e: &mut [f64], g: Option<&mut [f64]>) -> Outcome<Solution>;

    /// Σ ln(1 + τℓ/σ). Collective.
    fn ln_gain(&self, at: Variances) -> f64;

    /// The diagonal of θᵀ(σ + τθθᵀ)⁻¹θ, whose mean is h, if the sites differ and it is known. Collective.
    fn site_information(&self, _: Variances) -> Option<Buffer> {
        None
    }

    /// Gives `visit` this rank's part of each row, with the numbers of the row and of the part's first column. Collective.
    fn visit_rows(&self, visit: &mut dyn FnMut(usize, usize, &[f64])) -> Outcome<()>;
}
