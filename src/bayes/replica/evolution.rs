//! One step of state evolution, and the replica-symmetric potential.
//!
//! A step runs from the observation down to the prior, as message passing does:
//!
//! ```text
//! Γ_top ← observation(Q);   (Qₗ, Γₗ₋₁) ← layerₗ(Qₗ₋₁, Γₗ + λₗ) for l = J…1;   Q₀ ← T(Γ₀ + λ₀)
//! ```

use crate::model::averages::Quadrature;
use crate::model::channel::{Channel, LayerInput};
use crate::model::denoisers::Denoisers;
use crate::model::planted::{Layer, Model, Stack, Top};
use crate::numeric::small::{Matrix, inner};
use std::cell::OnceCell;

/// Each block's Q.
pub type Overlaps = Vec<Matrix>;

/// The most work, in the units of a denoiser's `work`, that a step may take: some 50 ms.
const MOST_WORK: usize = 6_000_000;

pub struct Step {
    pub overlaps: Overlaps,
    /// Φ per unit of n. It has its meaning at a fixed point only.
    pub potential: f64,
    /// The mean squared error on a fresh observation; NaN for a tensor.
    pub generalisation_error: f64,
}

pub struct Evolution<'a> {
    pub denoisers: &'a Denoisers,
    quadrature: Quadrature,
    /// Each block's rows per unit of n.
    ratios: Vec<f64>,
    /// −Ψ(Ω): the entropy of an observation given its input.
    noise_entropy: OnceCell<f64>,
}

pub fn factorial(order: usize) -> f64 {
    (1..=order).map(|k| k as f64).product()
}

/// The entrywise product of the given matrices, leaving out those at the places `except`.
pub fn product_except(matrices: &[Matrix], except: &[usize]) -> Matrix {
    let kept = matrices.iter().enumerate().filter(|(place, _)| !except.contains(place));
    kept.fold(Matrix::ones(matrices[0].dim()), |product, (_, matrix)| product * matrix)
}

impl<'a> Evolution<'a> {
    /// `variant` chooses the quadrature nodes. Fails with the reason if a step would take too long.
    pub fn new(denoisers: &'a Denoisers, variant: usize) -> Result<Self, String> {
        let quadrature = Quadrature::new(denoisers.components(), variant);
        if variant == 0 && denoisers.priors.iter().any(|prior| prior.work(&quadrature) > MOST_WORK) {
            return Err(format!("the prior has too many terms to integrate in {} dimensions", denoisers.components()));
        }
        denoisers.hidden.iter().try_for_each(|layer| layer.check_average())?;
        Ok(Self { denoisers, quadrature, ratios: denoisers.model.ratios(), noise_entropy: OnceCell::new() })
    }

    /// The overlaps that the side channels, of precision `sides[block]`, give by themselves.
    pub fn start(&self, sides: &[Matrix]) -> Overlaps {
        let Denoisers { priors, hidden, moments, .. } = self.denoisers;
        let nothing = Matrix::zeros(moments[0].dim());
        let drawn = priors.iter().enumerate().map(|(b, prior)| prior.average(&self.quadrature, &moments[b], &sides[b]));
        let made = hidden.iter().enumerate().map(|(l, layer)| {
            let input_law = LayerInput { overlap: &nothing, variance: &moments[l] };
            layer.average(&self.quadrature, input_law, &moments[l + 1], &sides[l + 1]).0
        });
        drawn.chain(made).map(|block| block.overlap).collect()
    }

    pub fn step(&self, overlaps: &[Matrix], sides: &[Matrix]) -> Step {
        let Denoisers { priors, hidden, moments, .. } = self.denoisers;
        let ratios = &self.ratios;
        let mut next = overlaps.to_vec();
        let mut precisions = vec![Matrix::zeros(moments[0].dim()); overlaps.len()];
        let (mut potential, generalisation_error) = self.observe(overlaps, &mut precisions);
        for (input, layer) in hidden.iter().enumerate().rev() {
            let (block, variance) = (input + 1, &moments[input] - &overlaps[input]);
            let precision = &precisions[block] + &sides[block];
            let input_law = LayerInput { overlap: &overlaps[input], variance: &variance };
            let (own, fisher) = layer.average(&self.quadrature, input_law, &moments[block], &precision);
            precisions[input] = fisher * (ratios[block] / ratios[input]);
            potential += ratios[block] * own.information - 0.5 * ratios[input] * inner(&variance, &precisions[input]);
            next[block] = own.overlap;
        }
        for (block, prior) in priors.iter().enumerate() {
            let own = prior.average(&self.quadrature, &moments[block], &(&precisions[block] + &sides[block]));
            potential += ratios[block] * own.information;
            next[block] = own.overlap;
        }
        Step { overlaps: next, potential, generalisation_error }
    }

    fn noise_entropy(&self, channel: &Channel) -> f64 {
        if channel.properties().discrete && channel.is_deterministic() {
            return 0.0;
        }
        let moment = &self.denoisers.moments[self.ratios.len() - 1];
        let known = LayerInput { overlap: moment, variance: &Matrix::zeros(moment.dim()) };
        *self.noise_entropy.get_or_init(|| self.denoisers.output().average(&self.quadrature, known).entropy)
    }

    /// E H(X)/n, without the terms that do not depend on x. NaN if the observations have no density.
    pub fn signal_energy(&self, sides: &[Matrix]) -> f64 {
        let Denoisers { model, moments, .. } = self.denoisers;
        let ratios = &self.ratios;
        let nothing = vec![Matrix::zeros(moments[0].dim()); moments.len()];
        let observed = match model.output() {
            // Where nothing is known, a tensor's Φ is its Σ E u²/2n.
            None => -self.observe(&nothing, &mut nothing.clone()).0,
            Some(layer) if layer.channel.reveals_exactly() => f64::NAN,
            Some(Layer { alpha, channel }) => {
                alpha * self.denoisers.output().signal_energy(self.noise_entropy(channel), &moments[moments.len() - 1])
            }
        };
        observed
            - 0.5 * (0..moments.len()).map(|block| ratios[block] * inner(&sides[block], &moments[block])).sum::<f64>()
    }

    /// Sets the Γ of the observed blocks. Returns the observation's part of Φ, less the ½Tr ΓΩ that
    /// the blocks' information holds, and the generalisation error.
    fn observe(&self, overlaps: &[Matrix], precisions: &mut [Matrix]) -> (f64, f64) {
        let Denoisers { model, moments, .. } = self.denoisers;
        let ratios = &self.ratios;
        let last = overlaps.len() - 1;
        match model {
            Model::Stack(Stack { top: Top::Spike { order, snr }, .. }) => {
                let (q, moment, p) = (&overlaps[last], &moments[last], *order as i32);
                precisions[last] = q.powi(p - 1) * (snr / factorial(order - 1));
                let energy =
                    snr / (2.0 * factorial(*order)) * (moment.powi(p).sum() + f64::from(p - 1) * q.powi(p).sum());
                (energy - 0.5 * inner(&precisions[last], moment), f64::NAN)
            }
            Model::Asymmetric { snr, .. } => {
                let scaled = |blocks: &[Matrix]| blocks.iter().zip(ratios).map(|(m, r)| m * *r).collect::<Vec<_>>();
                let (q, moments) = (scaled(overlaps), scaled(moments));
                let mut energy =
                    snr * (product_except(&moments, &[]).sum() + last as f64 * product_except(&q, &[]).sum());
                for (block, precision) in precisions.iter_mut().enumerate() {
                    *precision = product_except(&q, &[block]) * *snr;
                    energy -= inner(precision, &moments[block]);
                }
                (0.5 * energy, f64::NAN)
            }
            Model::Stack(Stack { top: Top::Output(Layer { alpha, channel }), .. }) => {
                let variance = &moments[last] - &overlaps[last];
                let input_law = LayerInput { overlap: &overlaps[last], variance: &variance };
                let observed = self.denoisers.output().average(&self.quadrature, input_law);
                precisions[last] = observed.fisher * (alpha / ratios[last]);
                let shared = 0.5 * ratios[last] * inner(&variance, &precisions[last]);
                (alpha * (observed.entropy - self.noise_entropy(channel)) - shared, observed.error)
            }
        }
    }
}
