//! The side channel's energy H_λ = Σᵢ ½xᵢᵀλxᵢ − xᵢ·hᵢ of Barbier (arXiv:1904.02808), and the global moves that feel it.
//!
//! A symmetry x → xR leaves the rest of H unchanged. So a global move keeps the stored rows and
//! all that is cached about them, and turns λ and h the other way: the true rows are the stored
//! ones times a *frame*.

use super::symmetry::Symmetry;
use crate::gibbs::kernels::{gram, row_of, times_transpose, transposed};
use crate::model::Variates;
use crate::numeric::small::Matrix;
use crate::operator::vector::dot;
use std::f64::consts::PI;
use std::sync::Arc;

/// The energy Σᵢ ½xᵢᵀAxᵢ − xᵢ·bᵢ of independent rows. All matrices are row-major.
#[derive(Clone, Default)]
pub struct Quadratic {
    /// A, which is symmetric.
    pub curvature: Vec<f64>,
    /// b.
    pub fields: Vec<f64>,
}

impl Quadratic {
    pub fn energy(&self, values: &[f64]) -> f64 {
        0.5 * dot(&gram(values, values, self.curvature.len().isqrt()), &self.curvature) - dot(values, &self.fields)
    }

    /// What the energy gains if a row changes.
    #[inline(always)]
    pub fn change(&self, row: usize, old: &[f64], new: &[f64]) -> f64 {
        let components = old.len();
        let mut gain = 0.0;
        for k in (0..components).filter(|&k| new[k] != old[k]) {
            let pull: f64 = (0..components).map(|l| self.curvature[k * components + l] * (old[l] + new[l])).sum();
            gain += (new[k] - old[k]) * (0.5 * pull - self.fields[row * components + k]);
        }
        gain
    }

    /// The same if only its coordinate k changes.
    #[inline(always)]
    pub fn coordinate_change(&self, row: usize, old: &[f64], k: usize, new: f64) -> f64 {
        let curvature = row_of(&self.curvature, k, old.len());
        let step = new - old[k];
        let own = 0.5 * step * curvature[k] - self.fields[row * old.len() + k];
        step * old.iter().zip(curvature).fold(own, |pull, (x, a)| pull + a * x)
    }
}

/// Each list here, and each list of `blocks` below, has an entry for each studied block.
#[derive(Clone)]
pub struct SideEnergy {
    components: usize,
    symmetries: Arc<[Symmetry]>,
    /// λ and h.
    given: Arc<[Quadratic]>,
    frames: Vec<Vec<f64>>,
    /// RλRᵀ and hRᵀ for the frame R: what the stored rows feel.
    pub turned: Vec<Quadratic>,
}

/// RλRᵀ.
fn turn(lambda: &[f64], frame: &[f64]) -> Vec<f64> {
    let (mut half, mut whole) = (lambda.to_vec(), lambda.to_vec());
    times_transpose(&mut half, frame, lambda);
    times_transpose(&mut whole, &half, frame);
    whole
}

impl SideEnergy {
    pub fn new(given: Vec<Quadratic>, components: usize, symmetries: Arc<[Symmetry]>) -> Self {
        let frames = vec![Matrix::eye(components).into_iter().collect(); given.len()];
        Self { components, symmetries, turned: given.clone(), given: given.into(), frames }
    }

    /// The same at λ = 0.
    pub fn switched_off(&self) -> Self {
        let zeros = |like: &[f64]| vec![0.0; like.len()];
        let flat = |block: &Quadratic| Quadratic { curvature: zeros(&block.curvature), fields: zeros(&block.fields) };
        Self::new(self.given.iter().map(flat).collect(), self.components, self.symmetries.clone())
    }

    /// Appends the true rows.
    pub fn observe(&self, blocks: &[Vec<f64>], out: &mut Vec<f64>) {
        for (stored, frame) in blocks.iter().zip(&self.frames) {
            let start = out.len();
            out.resize(start + stored.len(), 0.0);
            times_transpose(&mut out[start..], stored, &transposed(frame, self.components));
        }
    }

    /// Heat-bath moves among the frames, at O(K³) each. Returns what the energy gained.
    pub fn move_frames(&mut self, blocks: &[Vec<f64>], beta: f64, variates: &mut Variates) -> f64 {
        let Self { components, ref symmetries, ref given, .. } = *self;
        if symmetries.is_empty() {
            return 0.0;
        }
        let xx: Vec<_> = blocks.iter().map(|x| gram(x, x, components)).collect();
        let xh: Vec<_> = blocks.iter().zip(given.iter()).map(|(x, side)| gram(x, &side.fields, components)).collect();
        // In the frame R the energy is ½Tr(xᵀx·RλRᵀ) − Tr(Rᵀ·xᵀh).
        let energy =
            |b: usize, frame: &[f64]| 0.5 * dot(&xx[b], &turn(&given[b].curvature, frame)) - dot(&xh[b], frame);
        let mut frames: Vec<_> = self.frames.iter().enumerate().map(|(b, r)| (r.clone(), energy(b, r))).collect();
        let mut trials = frames.clone();
        let mut gain = 0.0;
        for _ in 0..symmetries.len().min(components + 1) {
            let symmetry = &symmetries[variates.below(symmetries.len())];
            let angle = PI * (2.0 * variates.uniform() - 1.0);
            let mut change = 0.0;
            for &b in &symmetry.blocks {
                let ((frame, frame_energy), (trial, trial_energy)) = (&frames[b], &mut trials[b]);
                trial.copy_from_slice(frame);
                trial.chunks_mut(components).for_each(|row| symmetry.isometry.apply(row, angle));
                *trial_energy = energy(b, trial);
                change += *trial_energy - frame_energy;
            }
            if beta * change < variates.logistic() {
                symmetry.blocks.iter().for_each(|&b| std::mem::swap(&mut frames[b], &mut trials[b]));
                gain += change;
            }
        }
        for (b, (frame, _)) in frames.into_iter().enumerate() {
            if frame != self.frames[b] {
                self.turned[b].curvature = turn(&given[b].curvature, &frame);
                times_transpose(&mut self.turned[b].fields, &given[b].fields, &frame);
                self.frames[b] = frame;
            }
        }
        gain
    }
}
