//! Exact recovery, which follows from a model's structure. No bound on the error could tell it from a large snr.
//!
//! Let a block's error V tend to 0. A layer without noise that reads the block then gives it a precision Γ that
//! diverges: as 1/√V through signs, and as (equations per row)/V through an observed linear map. A discrete block is
//! left with an error that is exponentially small in Γ, so V = 0 is stable under either. A continuous one is left with
//! (real unknowns per row)/Γ, so it takes more equations than unknowns.

use super::evolution::Overlaps;
use crate::model::{Layer, Model, Structure};
use crate::numeric::small::{Matrix, trace};

/// A block that can be recovered has been once its error is below this share of Ω. A continuous one stalls above zero,
/// since its channel is given a little noise: at the threshold, by 10⁻⁶.
const DISCRETE_ERROR: f64 = 1e-10;
const CONTINUOUS_ERROR: f64 = 1e-5;

/// What tells about a block: the layers after it, and its side channel.
#[derive(Clone, Copy, PartialEq)]
enum Evidence {
    Nothing,
    Noisy,
    Signs,
    /// So many exact linear equations, per n.
    Equations(f64),
}

/// The real unknowns of a block, per n, if `is_exact` says which of the blocks before it are known.
fn real_unknowns(model: &Model, block: usize, is_exact: &impl Fn(usize) -> bool) -> f64 {
    let rows = model.ratios[block];
    if let Some(prior) = model.priors.get(block) {
        return rows * prior.law.continuous_share();
    }
    match &model.hidden[block - 1].channel {
        channel if channel.properties().discrete => 0.0,
        channel if channel.is_deterministic() && is_exact(block - 1) => {
            rows.min(real_unknowns(model, block - 1, is_exact))
        }
        _ => rows,
    }
}

/// Those that an observed layer without noise gives, per n.
fn equations(model: &Model, layer: &Layer) -> f64 {
    let revealed = layer.alpha * layer.channel.properties().revealed_share;
    match &model.structure {
        Some(Structure::Design(law)) if law.nonzero_share() < 1.0 => revealed.min(law.spectrum(layer.alpha).rank_share),
        _ => revealed,
    }
}

/// Which blocks of a model can be recovered exactly.
pub struct Recovery<'a> {
    model: &'a Model,
    /// For a block whose evidence keeps it exact, the error below which it counts as such.
    least_errors: Vec<Option<f64>>,
}

impl<'a> Recovery<'a> {
    /// `sides` holds every block's λ.
    pub fn new(model: &'a Model, sides: &[Matrix]) -> Self {
        let mut least_errors = vec![None; sides.len()];
        let mut evidence = match (model.output(), model.tensor()) {
            (Some(layer), _) if layer.channel.reveals_exactly() => Evidence::Equations(equations(model, layer)),
            (Some(layer), _) if layer.channel.is_deterministic() => Evidence::Signs,
            (Some(layer), _) if layer.channel.properties().parameters.snr > 0.0 => Evidence::Noisy,
            (_, Some(tensor)) if tensor.snr > 0.0 => Evidence::Noisy,
            _ => Evidence::Nothing,
        };
        for block in (0..=model.hidden.len()).rev() {
            let rows = model.ratios[block];
            let is_discrete = real_unknowns(model, block, &|_| false) == 0.0;
            least_errors[block] = match evidence {
                Evidence::Signs | Evidence::Equations(_) if is_discrete => Some(DISCRETE_ERROR),
                Evidence::Equations(count) if count >= rows || count > real_unknowns(model, block, &|_| true) => {
                    Some(CONTINUOUS_ERROR)
                }
                _ => None,
            };
            let Some(layer) = block.checked_sub(1).map(|input| &model.hidden[input].channel) else { break };
            evidence = match evidence {
                Evidence::Nothing if trace(&sides[block]) == 0.0 => Evidence::Nothing,
                _ if layer.properties().parameters.snr == 0.0 => Evidence::Nothing,
                _ if !layer.is_deterministic() => Evidence::Noisy,
                _ if layer.properties().discrete => Evidence::Signs,
                Evidence::Equations(count) => Evidence::Equations(count.min(rows)),
                Evidence::Signs => Evidence::Signs,
                Evidence::Nothing | Evidence::Noisy => Evidence::Noisy,
            };
        }
        Self { model, least_errors }
    }

    /// Whether each block is exact at these overlaps: by its own evidence, or as a function of an exact input.
    pub fn exact_blocks(&self, moments: &[Matrix], overlaps: &Overlaps) -> Vec<bool> {
        let mut exact: Vec<bool> = Vec::new();
        for (block, least) in self.least_errors.iter().enumerate() {
            let error = 1.0 - trace(&overlaps[block]) / trace(&moments[block]);
            let follows = |input: usize| exact[input] && self.model.hidden[input].channel.is_deterministic();
            let is_implied = block >= self.model.priors.len() && follows(block - 1);
            exact.push(is_implied || least.is_some_and(|least| error < least));
        }
        exact
    }

    /// The factor of ½ ln(1/Δ) in Φ, as the noise Δ of a linear observation vanishes. It counts the real
    /// unknowns that the observations reveal, or all the observations if they leave some open.
    pub fn divergence(&self, exact: &[bool]) -> f64 {
        let last = self.model.hidden.len();
        match self.model.output().filter(|layer| layer.channel.reveals_exactly()) {
            Some(_) if exact[last] => real_unknowns(self.model, last, &|block| exact[block]),
            Some(layer) => equations(self.model, layer),
            None => 0.0,
        }
    }
}
