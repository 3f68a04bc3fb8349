//! One step of state evolution, and the replica-symmetric potential.
//!
//! A step runs from the observation down to the prior, as message passing does:
//!
//! ```text
//! Γ_top ← observation(Q);   (Qₗ, Γₗ₋₁) ← layerₗ(Qₗ₋₁, Γₗ + λₗ) for l = J…1;   Q₀ ← T(Γ₀ + λ₀)
//! ```

use super::averages::Averages;
use super::network::{Link, Network, Observation, Readout};
use crate::numeric::small::{Matrix, inner, inverse};
use std::cell::OnceCell;

/// Each block's Q.
pub type Overlaps = Vec<Matrix>;

/// The most work, in the units of [`Averages::work`], that a step may take: some 50 ms.
const MOST_WORK: usize = 6_000_000;

pub struct Step {
    pub overlaps: Overlaps,
    /// Φ per unit of n. It has its meaning at a fixed point only.
    pub potential: f64,
    /// The mean squared error on a fresh observation; NaN for a tensor.
    pub generalisation_error: f64,
}

pub struct Evolution<'a> {
    pub network: &'a Network,
    averages: Averages,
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
    pub fn new(network: &'a Network, variant: usize) -> Result<Self, String> {
        let averages = Averages::new(network.rank(), variant);
        if variant == 0 && network.sources.iter().any(|source| averages.work(source) > MOST_WORK) {
            return Err(format!("the prior has too many terms to integrate in {} dimensions", network.rank()));
        }
        if network.rank() > 3 && network.hidden.iter().any(|link| link.readout != Readout::Linear) {
            return Err("a hidden sign layer is integrated up to --rank 3".into());
        }
        Ok(Self { network, averages, noise_entropy: OnceCell::new() })
    }

    /// The overlaps that the side channels, of precision `sides[block]`, give by themselves.
    pub fn start(&self, sides: &[Matrix]) -> Overlaps {
        let Network { sources, hidden, moments, .. } = self.network;
        let nothing = Matrix::zeros(moments[0].dim());
        let drawn = sources.iter().enumerate().map(|(b, source)| self.averages.source(source, &moments[b], &sides[b]));
        let made = (hidden.iter().enumerate())
            .map(|(l, link)| self.averages.hidden(link, (&nothing, &moments[l]), &moments[l + 1], &sides[l + 1]).0);
        drawn.chain(made).map(|block| block.overlap).collect()
    }

    pub fn step(&self, overlaps: &[Matrix], sides: &[Matrix]) -> Step {
        let Network { sources, hidden, ratios, moments, .. } = self.network;
        let mut next = overlaps.to_vec();
        let mut precisions = vec![Matrix::zeros(moments[0].dim()); overlaps.len()];
        let (mut potential, generalisation_error) = self.observe(overlaps, &mut precisions);
        for (input, link) in hidden.iter().enumerate().rev() {
            let (block, variance) = (input + 1, &moments[input] - &overlaps[input]);
            let precision = &precisions[block] + &sides[block];
            let (own, fisher) = self.averages.hidden(link, (&overlaps[input], &variance), &moments[block], &precision);
            precisions[input] = fisher * (ratios[block] / ratios[input]);
            potential += ratios[block] * own.information - 0.5 * ratios[input] * inner(&variance, &precisions[input]);
            next[block] = own.overlap;
        }
        for (block, source) in sources.iter().enumerate() {
            let own = self.averages.source(source, &moments[block], &(&precisions[block] + &sides[block]));
            potential += ratios[block] * own.information;
            next[block] = own.overlap;
        }
        Step { overlaps: next, potential, generalisation_error }
    }

    fn noise_entropy(&self, link: &Link) -> f64 {
        let moment = &self.network.moments[self.network.blocks() - 1];
        *self.noise_entropy.get_or_init(|| match link.readout {
            Readout::Signs | Readout::Vote if link.noiseless => 0.0,
            _ => self.averages.output(link, (moment, &Matrix::zeros(moment.dim()))).entropy,
        })
    }

    /// E H(X)/n, without the terms that do not depend on x. NaN if the observations have no density.
    pub fn signal_energy(&self, sides: &[Matrix]) -> f64 {
        let Network { observation, ratios, moments, .. } = self.network;
        let nothing = vec![Matrix::zeros(moments[0].dim()); moments.len()];
        let observed = match observation {
            // Where nothing is known, a tensor's Φ is its Σ E u²/2n.
            Observation::Symmetric { .. } | Observation::Asymmetric { .. } => {
                -self.observe(&nothing, &mut nothing.clone()).0
            }
            Observation::Output { ratio, link } if link.readout != Readout::Linear => ratio * self.noise_entropy(link),
            Observation::Output { link, .. } if link.noiseless => f64::NAN,
            Observation::Output { ratio, link } => {
                -0.5 * ratio * inner(&link.amplify(&moments[moments.len() - 1]), &inverse(&link.noise))
            }
        };
        observed
            - 0.5 * (0..moments.len()).map(|block| ratios[block] * inner(&sides[block], &moments[block])).sum::<f64>()
    }

    /// Sets the Γ of the observed blocks. Returns the observation's part of Φ, less the ½Tr ΓΩ that
    /// the blocks' information holds, and the generalisation error.
    fn observe(&self, overlaps: &[Matrix], precisions: &mut [Matrix]) -> (f64, f64) {
        let Network { observation, ratios, moments, .. } = self.network;
        let last = overlaps.len() - 1;
        match observation {
            Observation::Symmetric { order, snr } => {
                let (q, moment, p) = (&overlaps[last], &moments[last], *order as i32);
                precisions[last] = q.powi(p - 1) * (snr / factorial(order - 1));
                let energy =
                    snr / (2.0 * factorial(*order)) * (moment.powi(p).sum() + f64::from(p - 1) * q.powi(p).sum());
                (energy - 0.5 * inner(&precisions[last], moment), f64::NAN)
            }
            Observation::Asymmetric { snr } => {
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
            Observation::Output { ratio, link } => {
                let variance = &moments[last] - &overlaps[last];
                let observed = self.averages.output(link, (&overlaps[last], &variance));
                precisions[last] = observed.fisher * (ratio / ratios[last]);
                let shared = 0.5 * ratios[last] * inner(&variance, &precisions[last]);
                (ratio * (observed.entropy - self.noise_entropy(link)) - shared, observed.error)
            }
        }
    }
}
