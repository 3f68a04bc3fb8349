//! One step of state evolution, and the replica-symmetric potential.
//!
//! A step runs from the observation down to the prior, as message passing does:
//!
//! ```text
//! Γ_top ← observation(Q);   (Qₗ, Γₗ₋₁) ← layerₗ(Qₗ₋₁, Γₗ + λₗ) for l = J…1;   Q₀ ← T(Γ₀ + λ₀)
//! ```
//!
//! It is standard replica theory for the models of Barbier (arXiv:1904.02808). T(Γ) = E ηηᵀ is the overlap
//! of the posterior mean η after a Gaussian channel of precision Γ. The observation gives
//!
//! ```text
//! tensor   Γₐ = s·Π_{b≠a} α_bQ_b,   entrywise, with s = snr, or snr/(p − 1)! if it is symmetric
//! layer    Γ = α·E ggᵀ,   g = ∇_ω ln P(y | ω, V),   ω ~ N(0, Q),   V = Ω − Q
//! ```

use super::structured::{Observed, StructuredObservation};
use crate::error::{Error, Result, require};
use crate::model::{Channel, Denoisers, Layer, LayerInput, Model, Observation, Quadrature};
use crate::numeric::small::{Matrix, inner, trace};
use std::cell::OnceCell;

/// Each block's Q.
pub type Overlaps = Vec<Matrix>;

/// The most that a prior's average may cost in a step: some 50 ms.
const MOST_COST: usize = 6_000_000;
/// The same for the observed layer.
const MOST_CHANNEL_COST: f64 = 3e8;
/// The Γ, in units of 1/Ω, that stands in for the infinite one of an exact block.
const EXACT_PRECISION: f64 = 1e14;

pub struct EvolutionStep {
    pub overlaps: Overlaps,
    /// Φ per unit of n. It has its meaning at a fixed point only.
    pub potential: f64,
    /// The mean squared error on a fresh observation; NaN for a tensor or a structured design.
    pub generalisation_error: f64,
}

pub struct OverlapEvolution<'a> {
    pub denoisers: &'a Denoisers,
    quadrature: Quadrature,
    structured: Option<StructuredObservation>,
    /// −Ψ(Ω): the entropy of an observation given its input.
    noise_entropy: OnceCell<f64>,
}

/// The entrywise product of the given matrices, leaving out those at the places `except`.
pub fn product_except(matrices: &[Matrix], except: &[usize]) -> Matrix {
    let kept = matrices.iter().enumerate().filter(|(place, _)| !except.contains(place));
    kept.fold(Matrix::ones(matrices[0].dim()), |product, (_, matrix)| product * matrix)
}

impl<'a> OverlapEvolution<'a> {
    /// `variant` chooses the quadrature nodes. Fails with the reason if a step would take too long.
    pub fn new(denoisers: &'a Denoisers, variant: usize) -> Result<Self> {
        let components = denoisers.model.components();
        let quadrature = Quadrature::new(components, variant);
        require!(
            variant > 0 || denoisers.priors.iter().all(|prior| prior.average_cost(&quadrature) <= MOST_COST),
            "the prior has too many terms to integrate in {components} dimensions"
        );
        require!(
            denoisers.model.output().is_none() || denoisers.output().average_cost() <= MOST_CHANNEL_COST,
            "the channel changes too quickly to integrate; raise --output-noise or lower --snr"
        );
        denoisers.hidden.iter().try_for_each(|layer| layer.check_average()).map_err(Error::input)?;
        Ok(Self {
            denoisers,
            quadrature,
            structured: StructuredObservation::new(denoisers)?,
            noise_entropy: OnceCell::new(),
        })
    }

    /// The work of one step. Small matrices and special functions reach only a few per cent of a processor's peak, so
    /// these are the operations that would take as long at the speed of a large product.
    pub fn step_flops(&self) -> f64 {
        /// Those of a hidden sign layer's integrals, for K = 1, 2, …, as measured.
        const HIDDEN_SIGNS: [f64; 3] = [3e6, 2e8, 5e8];
        let Denoisers { model, priors, .. } = self.denoisers;
        let components = model.components();
        let signs =
            |layer: &Layer| if layer.channel.properties().discrete { HIDDEN_SIGNS[components - 1] } else { 0.0 };
        let algebra = model.ratios.len() as f64 * (2e5 + 100.0 * (components as f64).powi(3));
        // A structured design takes about so many averages of its channel.
        let averages = if self.structured.is_some() { 6.0 } else { 1.0 };
        algebra
            + priors.iter().map(|prior| 200.0 * prior.average_cost(&self.quadrature) as f64).sum::<f64>()
            + model.hidden.iter().map(signs).sum::<f64>()
            + model.output().map_or(0.0, |_| 200.0 * averages * self.denoisers.output().average_cost())
    }

    /// The overlaps that the side channels, of precision `sides[block]`, give by themselves.
    pub fn start(&self, sides: &[Matrix]) -> Overlaps {
        let Denoisers { priors, hidden, second_moments: moments, .. } = self.denoisers;
        let nothing = Matrix::zeros(moments[0].dim());
        let drawn = priors.iter().enumerate().map(|(b, prior)| prior.average(&self.quadrature, &moments[b], &sides[b]));
        let made = hidden.iter().enumerate().map(|(l, layer)| {
            let input_law = LayerInput { overlap: &nothing, variance: &moments[l] };
            layer.average(&self.quadrature, input_law, &sides[l + 1]).0
        });
        drawn.chain(made).map(|block| block.overlap).collect()
    }

    pub fn step(&self, overlaps: &[Matrix], sides: &[Matrix]) -> EvolutionStep {
        self.step_with_exact(overlaps, sides, &vec![false; sides.len()])
    }

    /// A step in which the blocks that are marked as `exact` have, and keep, Q = Ω.
    pub fn step_with_exact(&self, overlaps: &[Matrix], sides: &[Matrix], exact: &[bool]) -> EvolutionStep {
        let Denoisers { model, priors, hidden, second_moments: moments, .. } = self.denoisers;
        let (ratios, identity) = (&model.ratios, Matrix::eye(model.components()));
        let mut precisions = vec![Matrix::zeros(identity.dim()); overlaps.len()];
        // The outputs of a layer without noise tell nothing more once its input is exact.
        let is_explained = |input: usize, layer: &Layer| exact[input] && layer.channel.is_deterministic();
        let mut next = if model.output().is_some_and(|layer| is_explained(hidden.len(), layer)) {
            let generalisation_error = if self.structured.is_some() { f64::NAN } else { 0.0 };
            EvolutionStep { overlaps: overlaps.to_vec(), potential: 0.0, generalisation_error }
        } else {
            self.observe(overlaps, &mut precisions)
        };
        let with_side = |block: usize, precision: &Matrix| {
            if exact[block] {
                &identity * (EXACT_PRECISION / trace(&moments[block]))
            } else {
                precision + &sides[block]
            }
        };
        for (input, layer) in hidden.iter().enumerate().rev() {
            if is_explained(input, &model.hidden[input]) {
                continue;
            }
            let (block, variance) = (input + 1, &moments[input] - &overlaps[input]);
            let input_law = LayerInput { overlap: &overlaps[input], variance: &variance };
            let (own, fisher) = layer.average(&self.quadrature, input_law, &with_side(block, &precisions[block]));
            precisions[input] = fisher * (ratios[block] / ratios[input]);
            next.potential +=
                ratios[block] * own.information - 0.5 * ratios[input] * inner(&variance, &precisions[input]);
            next.overlaps[block] = own.overlap;
        }
        for (block, prior) in priors.iter().enumerate() {
            let own = prior.average(&self.quadrature, &moments[block], &with_side(block, &precisions[block]));
            next.potential += ratios[block] * own.information;
            next.overlaps[block] = own.overlap;
        }
        for block in (0..moments.len()).filter(|&block| exact[block]) {
            next.overlaps[block].assign(&moments[block]);
        }
        next
    }

    fn noise_entropy(&self, channel: &Channel) -> f64 {
        if channel.properties().discrete && channel.is_deterministic() {
            return 0.0;
        }
        let moment = &self.denoisers.second_moments[self.denoisers.hidden.len()];
        let known = LayerInput { overlap: moment, variance: &Matrix::zeros(moment.dim()) };
        *self.noise_entropy.get_or_init(|| self.denoisers.output().average(&self.quadrature, known).entropy)
    }

    /// E H(X)/n, without the terms that do not depend on x. NaN if the observations have no density.
    pub fn signal_energy(&self, sides: &[Matrix]) -> f64 {
        let Denoisers { model, second_moments: moments, .. } = self.denoisers;
        let ratios = &model.ratios;
        let nothing = vec![Matrix::zeros(moments[0].dim()); moments.len()];
        let observed = match model.output() {
            None if self.structured.is_some() => f64::NAN,
            // Where nothing is known, a tensor's Φ is its Σ E u²/2n.
            None => -self.observe(&nothing, &mut nothing.clone()).potential,
            Some(layer) if layer.channel.reveals_exactly() => f64::NAN,
            Some(Layer { alpha, channel }) => {
                alpha * self.denoisers.output().signal_energy(self.noise_entropy(channel), &moments[moments.len() - 1])
            }
        };
        observed
            - 0.5 * (0..moments.len()).map(|block| ratios[block] * inner(&sides[block], &moments[block])).sum::<f64>()
    }

    /// The first part of a step, which sets the Γ of the observed blocks and leaves the overlaps. Its
    /// potential is the observation's part of Φ, less the ½Tr ΓΩ that the blocks' information holds.
    fn observe(&self, overlaps: &[Matrix], precisions: &mut [Matrix]) -> EvolutionStep {
        let Denoisers { model: Model { ratios, hidden, observation, .. }, second_moments: moments, .. } =
            self.denoisers;
        if let Some(structured) = &self.structured {
            let noise_entropy = || self.noise_entropy(&self.denoisers.model.layer(0).channel);
            let Observed { precision, potential } =
                structured.observe(self.denoisers, &self.quadrature, overlaps[0][[0, 0]], noise_entropy);
            precisions[0].fill(precision.min(EXACT_PRECISION / trace(&moments[0])));
            return EvolutionStep { overlaps: overlaps.to_vec(), potential, generalisation_error: f64::NAN };
        }
        let (potential, generalisation_error) = match observation {
            Observation::Tensor(tensor) => {
                let on_axes = |blocks: &[Matrix]| -> Vec<Matrix> {
                    tensor.on_axes(blocks).zip(tensor.on_axes(ratios)).map(|(matrix, ratio)| matrix * *ratio).collect()
                };
                let (q, moments, p) = (on_axes(overlaps), on_axes(moments), tensor.order);
                let products = product_except(&moments, &[]).sum() + (p - 1) as f64 * product_except(&q, &[]).sum();
                let mut energy = tensor.snr_per_tuple(p) * products;
                for (axis, precision) in precisions[hidden.len()..].iter_mut().enumerate() {
                    *precision = product_except(&q, &[axis]) * tensor.snr_per_tuple(p - 1);
                    energy -= inner(precision, &moments[axis]);
                }
                (0.5 * energy, f64::NAN)
            }
            Observation::Layer(Layer { alpha, channel }) => {
                let last = hidden.len();
                let variance = &moments[last] - &overlaps[last];
                let input_law = LayerInput { overlap: &overlaps[last], variance: &variance };
                let observed = self.denoisers.output().average(&self.quadrature, input_law);
                precisions[last] = observed.fisher * (alpha / ratios[last]);
                let shared = 0.5 * ratios[last] * inner(&variance, &precisions[last]);
                (alpha * (observed.entropy - self.noise_entropy(channel)) - shared, observed.error)
            }
        };
        EvolutionStep { overlaps: overlaps.to_vec(), potential, generalisation_error }
    }
}
