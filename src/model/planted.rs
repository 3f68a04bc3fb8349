//! The planted models, described without a size.
//!
//! The unknowns come in *blocks* of rows with K columns: the layers of a stack, from the one that
//! the prior draws, or the factors of a non-symmetric tensor.

use super::channel::Channel;
use super::prior::Prior;
use std::ops::Range;

/// A generalised linear layer, with `alpha` times as many rows as block 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Layer {
    pub alpha: f64,
    pub channel: Channel,
}

/// How the last block of a stack is observed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Top {
    /// Through a symmetric tensor. Over hidden layers its order is 2.
    Spike { order: usize, snr: f64 },
    /// Through one more layer.
    Output(Layer),
}

/// A signal from the prior, passed through the hidden layers and then observed.
///
/// | model | hidden layers | top |
/// |---|---|---|
/// | `spiked` | none | spike |
/// | `linear`, `probit`, `committee` | none | output |
/// | `multilayer` | some | output |
/// | `generative` | some | spike |
#[derive(Clone, Debug, PartialEq)]
pub struct Stack {
    pub prior: Prior,
    /// `hidden[l]` makes block l + 1 from block l.
    pub hidden: Vec<Layer>,
    pub top: Top,
    /// The block that has the side channel, and whose overlap is measured.
    pub studied: usize,
}

impl Stack {
    /// The hidden layers and then the observed one, if there is one. Layer l reads block l.
    pub fn layers(&self) -> impl Iterator<Item = Layer> + '_ {
        self.hidden.iter().copied().chain(if let Top::Output(layer) = self.top { Some(layer) } else { None })
    }

    /// The rows that a layer of this `alpha` has per unit of n. Under a spike n counts the rows of
    /// the last block, and otherwise those of the first.
    fn rows_per_n(&self, alpha: f64) -> f64 {
        match (self.top, self.hidden.last()) {
            (Top::Spike { .. }, Some(last)) => alpha / last.alpha,
            _ => alpha,
        }
    }
}

/// A factor of a non-symmetric tensor, with `alpha`·n rows.
#[derive(Clone, Debug, PartialEq)]
pub struct Factor {
    pub alpha: f64,
    pub prior: Prior,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Model {
    Stack(Stack),
    /// The non-symmetric tensor, whose order is the number of factors.
    Asymmetric {
        factors: Vec<Factor>,
        snr: f64,
    },
}

/// `ratio`·n to the nearest whole number, and at least 1.
pub fn rows_at(ratio: f64, n: usize) -> usize {
    ((ratio * n as f64).round() as usize).max(1)
}

/// c = √snr·n^((1−p)/2), which multiplies the rank-one terms of a tensor of order p.
pub fn spike_strength(snr: f64, order: usize, n: usize) -> f64 {
    (snr * (n as f64).powi(1 - order as i32)).sqrt()
}

impl Model {
    /// The priors of the first blocks: one for a stack, one per factor otherwise.
    pub fn priors(&self) -> Vec<&Prior> {
        match self {
            Self::Stack(stack) => vec![&stack.prior],
            Self::Asymmetric { factors, .. } => factors.iter().map(|factor| &factor.prior).collect(),
        }
    }

    /// K.
    pub fn rank(&self) -> usize {
        self.priors()[0].rank
    }

    /// Each block's rows per unit of n.
    pub fn ratios(&self) -> Vec<f64> {
        match self {
            Self::Stack(stack) => {
                let alphas = std::iter::once(1.0).chain(stack.hidden.iter().map(|layer| layer.alpha));
                alphas.map(|alpha| stack.rows_per_n(alpha)).collect()
            }
            Self::Asymmetric { factors, .. } => factors.iter().map(|factor| factor.alpha).collect(),
        }
    }

    /// Each block's rows at size n. An observed layer has `rows_at(alpha, n)`.
    pub fn rows(&self, n: usize) -> Vec<usize> {
        self.ratios().into_iter().map(|ratio| rows_at(ratio, n)).collect()
    }

    /// The blocks that have a side channel and a measured overlap.
    pub fn studied(&self) -> Range<usize> {
        match self {
            Self::Stack(stack) => stack.studied..stack.studied + 1,
            Self::Asymmetric { factors, .. } => 0..factors.len(),
        }
    }
}
