//! The functions f₁, f₂, … of the iteration.

use crate::numeric::formula::Formula;

/// The functions f₁, f₂, … that message passing applies entry by entry.
///
/// Any closure `|x: f64, t: usize| -> f64` is one. A value may depend on `x` and `t` alone, since
/// state evolution calls the same function at its own points. Kinks and jumps need no declaring.
pub trait Nonlinearity: Sync {
    /// Sets `out[i]` to fₜ(`x[i]`), where `t` counts from 1. The slices are equally long.
    fn apply(&self, t: usize, x: &[f64], out: &mut [f64]);
}

impl Nonlinearity for Formula {
    fn apply(&self, t: usize, x: &[f64], out: &mut [f64]) {
        self.evaluate(t as f64, x, out);
    }
}

impl<F: Fn(f64, usize) -> f64 + Sync> Nonlinearity for F {
    fn apply(&self, t: usize, x: &[f64], out: &mut [f64]) {
        out.iter_mut().zip(x).for_each(|(out, &x)| *out = self(x, t));
    }
}
