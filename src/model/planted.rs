//! The planted models of Barbier (arXiv:1904.02808), described without a size.
//!
//! The unknowns come in *blocks* of rows with K columns: the layers of a stack, from the one that
//! the prior draws, or the factors of a non-symmetric tensor.

use super::channel::Channel;
use super::prior::Prior;
use std::ops::Range;

/// A generalised linear layer, with `alpha` times as many rows as block 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    pub alpha: f64,
    pub channel: Channel,
}

/// How the last block of a stack is observed.
#[derive(Clone, Debug, PartialEq)]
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

/// An observed tensor. A symmetric one has the last block on every axis, and another has block a on axis a.
#[derive(Clone, Copy)]
pub struct Tensor {
    pub order: usize,
    pub snr: f64,
    pub symmetric: bool,
}

impl Tensor {
    /// c = √snr·n^((1−p)/2), which multiplies the rank-one terms.
    pub fn strength(self, n: usize) -> f64 {
        (self.snr * (n as f64).powi(1 - self.order as i32)).sqrt()
    }

    /// What each axis has, from what each block has.
    pub fn on_axes<T>(self, blocks: &[T]) -> impl Iterator<Item = &T> {
        (0..self.order).map(move |axis| &blocks[if self.symmetric { blocks.len() - 1 } else { axis }])
    }
}

#[derive(Clone, Copy)]
pub struct DesignShape {
    pub rows: usize,
    pub columns: usize,
}

/// `ratio`·n to the nearest whole number, and at least 1.
pub fn rows_at(ratio: f64, n: usize) -> usize {
    ((ratio * n as f64).round() as usize).max(1)
}

/// The number of tuples i₁ ≤ … ≤ iₚ below n.
pub fn sorted_tuples(n: usize, order: usize) -> f64 {
    (0..order).fold(1.0, |count, j| count * (n as f64 + j as f64) / (j + 1) as f64)
}

impl Model {
    /// The priors of the first blocks: one for a stack, one per factor otherwise.
    pub fn priors(&self) -> Vec<&Prior> {
        match self {
            Self::Stack(stack) => vec![&stack.prior],
            Self::Asymmetric { factors, .. } => factors.iter().map(|factor| &factor.prior).collect(),
        }
    }

    /// `hidden()[l]` makes block l + 1 from block l.
    pub fn hidden(&self) -> &[Layer] {
        if let Self::Stack(stack) = self { &stack.hidden } else { &[] }
    }

    /// The observed layer, unless a tensor is observed.
    pub fn output(&self) -> Option<&Layer> {
        if let Self::Stack(Stack { top: Top::Output(layer), .. }) = self { Some(layer) } else { None }
    }

    /// The observed tensor, unless a layer is observed.
    pub fn tensor(&self) -> Option<Tensor> {
        match *self {
            Self::Stack(Stack { top: Top::Spike { order, snr }, .. }) => Some(Tensor { order, snr, symmetric: true }),
            Self::Stack(Stack { top: Top::Output(_), .. }) => None,
            Self::Asymmetric { ref factors, snr } => Some(Tensor { order: factors.len(), snr, symmetric: false }),
        }
    }

    /// The hidden layers and then the observed one. Layer l reads block l.
    pub fn layers(&self) -> impl Iterator<Item = &Layer> {
        self.hidden().iter().chain(self.output())
    }

    /// K.
    pub fn components(&self) -> usize {
        self.priors()[0].components
    }

    /// Whether several columns give one label, and so stay alike until they specialise.
    pub fn is_committee(&self) -> bool {
        self.output().is_some_and(|layer| layer.channel.properties().pooled) && self.components() > 1
    }

    /// Whether every rotation of the columns leaves the law of the blocks as it is.
    pub fn is_rotation_invariant(&self) -> bool {
        self.priors().iter().all(|prior| prior.law.is_gaussian())
            && self.hidden().iter().all(|layer| layer.channel.properties().linear)
    }

    /// Each block's rows per unit of n. In a stack, n counts the rows of the last block if a spike
    /// is observed, and otherwise those of the first.
    pub fn ratios(&self) -> Vec<f64> {
        match self {
            Self::Stack(Stack { hidden, .. }) => {
                let unit = hidden.last().filter(|_| self.tensor().is_some()).map_or(1.0, |last| last.alpha);
                std::iter::once(1.0).chain(hidden.iter().map(|layer| layer.alpha)).map(|alpha| alpha / unit).collect()
            }
            Self::Asymmetric { factors, .. } => factors.iter().map(|factor| factor.alpha).collect(),
        }
    }

    /// Each block's rows at size n.
    pub fn rows(&self, n: usize) -> Vec<usize> {
        self.ratios().into_iter().map(|ratio| rows_at(ratio, n)).collect()
    }

    /// The shape of each layer's θ at size n.
    pub fn design_shapes(&self, n: usize) -> Vec<DesignShape> {
        let mut rows = self.rows(n);
        rows.extend(self.output().map(|layer| rows_at(layer.alpha, n)));
        (0..self.layers().count()).map(|layer| DesignShape { rows: rows[layer + 1], columns: rows[layer] }).collect()
    }

    /// The entries of all the designs.
    pub fn design_entries(&self, n: usize) -> f64 {
        self.design_shapes(n).iter().map(|shape| shape.rows as f64 * shape.columns as f64).sum()
    }

    /// The observed values, counting K for each row of an observed layer.
    pub fn observed_entries(&self, n: usize) -> f64 {
        match self {
            Self::Stack(Stack { top: Top::Spike { order, .. }, .. }) => sorted_tuples(n, *order),
            Self::Stack(Stack { top: Top::Output(layer), .. }) => {
                rows_at(layer.alpha, n) as f64 * self.components() as f64
            }
            Self::Asymmetric { .. } => self.rows(n).into_iter().map(|rows| rows as f64).product(),
        }
    }

    /// The least S such that the studied blocks lie in [−S, S]^K at every n.
    #[allow(dead_code)]
    pub fn bound(&self) -> f64 {
        match self.studied().start.checked_sub(1) {
            Some(layer) => self.hidden()[layer].channel.hidden().reference_prior(1).law.bound(),
            None => self.priors().iter().map(|prior| prior.law.bound()).fold(0.0, f64::max),
        }
    }

    /// The blocks that have a side channel and a measured overlap.
    pub fn studied(&self) -> Range<usize> {
        match self {
            Self::Stack(stack) => stack.studied..stack.studied + 1,
            Self::Asymmetric { factors, .. } => 0..factors.len(),
        }
    }
}
