//! The one-row energies ½xᵢᵀλxᵢ − xᵢ·hᵢ, and the symmetries that only they break.
//!
//! A symmetry x → xR leaves the rest of H unchanged. So a global move keeps the stored rows and
//! all that is cached about them, and turns λ and h the other way: the true rows are the stored
//! ones times a *frame*.

use super::kernels::{coordinate_change, gram, quadratic_change, transposed};
use crate::model::prior::Prior;
use crate::model::variates::Variates;
use crate::operator::vector::dot;
use std::f64::consts::PI;
use std::sync::Arc;

/// An orthogonal map of the K coordinates.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Turn {
    Flip(usize),
    FlipAll,
    Swap(usize, usize),
    /// By a random angle.
    Rotate(usize, usize),
}

impl Turn {
    pub fn all(components: usize) -> impl Iterator<Item = Self> {
        let pairs = (0..components).flat_map(|l| (0..l).flat_map(move |k| [Self::Swap(k, l), Self::Rotate(k, l)]));
        (0..components).map(Self::Flip).chain((components > 1).then_some(Self::FlipAll)).chain(pairs)
    }

    pub fn is_sign_change(self) -> bool {
        matches!(self, Self::Flip(_) | Self::FlipAll)
    }

    fn apply(self, row: &mut [f64], angle: f64) {
        match self {
            Self::Flip(k) => row[k] = -row[k],
            Self::FlipAll => row.iter_mut().for_each(|x| *x = -*x),
            Self::Swap(k, l) => row.swap(k, l),
            Self::Rotate(k, l) => {
                let (sin, cos) = libm::sincos(angle);
                (row[k], row[l]) = (cos * row[k] - sin * row[l], sin * row[k] + cos * row[l]);
            }
        }
    }

    pub fn preserves(self, prior: &Prior) -> bool {
        if let Self::Rotate(..) = self {
            prior.law.is_gaussian()
        } else {
            prior.is_invariant(|row| self.apply(row, 0.0))
        }
    }
}

/// A turn of some tilted blocks, and of any others, under which only the tilts change.
#[derive(Clone, Debug)]
pub struct Symmetry {
    pub turn: Turn,
    pub tilts: Vec<usize>,
}

/// One block's energy Σᵢ ½xᵢᵀλxᵢ − xᵢ·hᵢ. All matrices are row-major.
#[derive(Clone, Debug)]
pub struct Tilt {
    components: usize,
    lambda: Vec<f64>,
    field: Arc<Vec<f64>>,
    frame: Vec<f64>,
    /// RλRᵀ and hRᵀ for the frame R: what the stored rows feel.
    turned_lambda: Vec<f64>,
    turned_field: Vec<f64>,
}

/// Appends a·bᵀ for a square b.
fn append_product(out: &mut Vec<f64>, a: &[f64], b: &[f64], components: usize) {
    #[inline(always)]
    fn fill(out: &mut [f64], a: &[f64], b: &[f64], components: usize) {
        for (out, a) in out.chunks_exact_mut(components).zip(a.chunks_exact(components)) {
            for (out, b) in out.iter_mut().zip(b[..components * components].chunks_exact(components)) {
                *out = a.iter().zip(b).map(|(a, b)| a * b).sum();
            }
        }
    }
    let start = out.len();
    out.resize(start + a.len(), 0.0);
    match components {
        1 => fill(&mut out[start..], a, b, 1),
        2 => fill(&mut out[start..], a, b, 2),
        _ => fill(&mut out[start..], a, b, components),
    }
}

impl Tilt {
    pub fn new(lambda: Vec<f64>, field: Vec<f64>) -> Self {
        let components = lambda.len().isqrt();
        let frame = (0..components * components).map(|entry| f64::from(entry % (components + 1) == 0)).collect();
        Self {
            components,
            turned_lambda: lambda.clone(),
            turned_field: field.clone(),
            lambda,
            field: field.into(),
            frame,
        }
    }

    pub fn energy(&self, values: &[f64]) -> f64 {
        0.5 * dot(&gram(values, values, self.components), &self.turned_lambda) - dot(values, &self.turned_field)
    }

    #[inline(always)]
    pub fn change(&self, row: usize, old: &[f64], new: &[f64]) -> f64 {
        let components = old.len();
        quadratic_change(
            &self.turned_lambda[..components * components],
            &self.turned_field[row * components..][..components],
            old,
            new,
        )
    }

    #[inline(always)]
    pub fn coordinate_change(&self, row: usize, old: &[f64], k: usize, new: f64) -> f64 {
        let components = old.len();
        coordinate_change(
            &self.turned_lambda[k * components..][..components],
            self.turned_field[row * components + k],
            old,
            k,
            new,
        )
    }

    /// Appends the true rows.
    pub fn observe(&self, values: &[f64], out: &mut Vec<f64>) {
        append_product(out, values, &transposed(&self.frame, self.components), self.components);
    }

    /// RλRᵀ.
    fn lambda_in(&self, frame: &[f64]) -> Vec<f64> {
        let (mut half, mut whole) = (Vec::new(), Vec::new());
        append_product(&mut half, frame, &self.lambda, self.components);
        append_product(&mut whole, &half, frame, self.components);
        whole
    }

    fn set_frame(&mut self, frame: Vec<f64>) {
        if frame != self.frame {
            self.turned_lambda = self.lambda_in(&frame);
            self.turned_field.clear();
            append_product(&mut self.turned_field, &self.field, &frame, self.components);
            self.frame = frame;
        }
    }
}

/// Heat-bath moves among the frames, at O(K³) each. `values[t]` holds the stored rows of tilt t.
/// Returns what the energy gained.
pub fn jump(
    tilts: &mut [Tilt],
    values: &[Vec<f64>],
    symmetries: &[Symmetry],
    beta: f64,
    variates: &mut Variates,
) -> f64 {
    if symmetries.is_empty() {
        return 0.0;
    }
    let components = tilts[0].components;
    let sums: Vec<_> =
        tilts.iter().zip(values).map(|(t, x)| (gram(x, x, components), gram(x, &t.field, components))).collect();
    // In the frame R the energy is ½Tr(xᵀx·RλRᵀ) − Tr(Rᵀ·xᵀh).
    let energy = |t: usize, frame: &[f64]| 0.5 * dot(&sums[t].0, &tilts[t].lambda_in(frame)) - dot(&sums[t].1, frame);
    let mut frames: Vec<_> =
        tilts.iter().enumerate().map(|(t, own)| (own.frame.clone(), energy(t, &own.frame))).collect();
    let (mut trial, mut gain) = (frames.clone(), 0.0);
    for _ in 0..symmetries.len().min(components + 1) {
        let symmetry = &symmetries[variates.below(symmetries.len())];
        let angle = PI * (2.0 * variates.uniform() - 1.0);
        let mut change = 0.0;
        for &t in &symmetry.tilts {
            let (frame, turned) = &mut trial[t];
            frame.copy_from_slice(&frames[t].0);
            frame.chunks_mut(components).for_each(|row| symmetry.turn.apply(row, angle));
            *turned = energy(t, frame);
            change += *turned - frames[t].1;
        }
        if beta * change < variates.logistic() {
            symmetry.tilts.iter().for_each(|&t| std::mem::swap(&mut frames[t], &mut trial[t]));
            gain += change;
        }
    }
    tilts.iter_mut().zip(frames).for_each(|(tilt, (frame, _))| tilt.set_frame(frame));
    gain
}
