//! The planted models of Barbier (arXiv:1904.02808), described without a size.
//!
//! The unknowns come in *blocks* of rows with K columns: the layers of a stack, from the one that
//! the prior draws, or the factors of a non-symmetric tensor.

use super::channel::Channel;
use super::design::DesignLaw;
use super::noise::NoiseSpectrum;
use super::prior::Prior;
use super::tensor::{Tensor, TensorShape, sorted_tuples};
use crate::operator::Shape;
use std::ops::Range;
use std::sync::Arc;

/// A generalised linear layer, with `alpha` times as many rows as block 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    pub alpha: f64,
    pub channel: Channel,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Observation {
    Tensor(Tensor),
    /// The outputs of one more layer on the last block.
    Layer(Layer),
}

impl Observation {
    /// A symmetric tensor. Over hidden layers its order is 2.
    pub fn spike(order: usize, snr: f64) -> Self {
        Self::Tensor(Tensor { order, snr, symmetric: true })
    }
}

/// The spectrum of a matrix whose entries are not independent. It is for K = 1 and a model of one block.
#[derive(Clone, Debug, PartialEq)]
pub enum Structure {
    /// Of the observed layer's θ.
    Design(DesignLaw),
    /// Of the noise of a spiked matrix.
    Noise(Arc<NoiseSpectrum>),
}

/// A signal from the priors, passed through the hidden layers and then observed.
///
/// | model | priors | hidden layers | observation |
/// |---|---|---|---|
/// | `spiked` | one | none | symmetric tensor |
/// | `asymmetric` | one per factor | none | non-symmetric tensor |
/// | `linear`, `probit`, `glm`, `committee` | one | none | layer |
/// | `multilayer` | one | some | layer |
/// | `generative` | one | some | symmetric matrix |
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// Those of the first blocks.
    pub priors: Vec<Prior>,
    /// `hidden[l]` makes block l + 1 from block l.
    pub hidden: Vec<Layer>,
    pub observation: Observation,
    /// Each block's rows per unit of n.
    pub ratios: Vec<f64>,
    /// The first of [`Self::studied`].
    pub first_studied: usize,
    /// Only the theory reads it.
    pub structure: Option<Structure>,
}

/// `ratio`·n to the nearest whole number, and at least 1.
pub fn rows_at(ratio: f64, n: usize) -> usize {
    ((ratio * n as f64).round() as usize).max(1)
}

impl Model {
    /// A stack, whose last block is studied. n counts the rows of that block if a spike is observed,
    /// and otherwise those of the first.
    pub fn stack(prior: Prior, hidden: Vec<Layer>, observation: Observation) -> Self {
        let alphas: Vec<f64> = std::iter::once(1.0).chain(hidden.iter().map(|layer| layer.alpha)).collect();
        let unit = if matches!(observation, Observation::Tensor(_)) { alphas[hidden.len()] } else { 1.0 };
        let ratios = alphas.iter().map(|alpha| alpha / unit).collect();
        Self { priors: vec![prior], first_studied: hidden.len(), hidden, observation, ratios, structure: None }
    }

    /// The non-symmetric tensor, with a factor for each prior and ratio.
    pub fn asymmetric(priors: Vec<Prior>, ratios: Vec<f64>, snr: f64) -> Self {
        let observation = Observation::Tensor(Tensor { order: priors.len(), snr, symmetric: false });
        Self { priors, hidden: Vec::new(), observation, ratios, first_studied: 0, structure: None }
    }

    /// The observed layer, unless a tensor is observed.
    pub fn output(&self) -> Option<&Layer> {
        if let Observation::Layer(layer) = &self.observation { Some(layer) } else { None }
    }

    /// The observed tensor, unless a layer is observed.
    pub fn tensor(&self) -> Option<Tensor> {
        if let Observation::Tensor(tensor) = self.observation { Some(tensor) } else { None }
    }

    /// The hidden layers and then the observed one. Layer l reads block l.
    pub fn layers(&self) -> impl Iterator<Item = &Layer> {
        self.hidden.iter().chain(self.output())
    }

    /// The one of [`Self::layers`] that reads this block.
    pub fn layer(&self, block: usize) -> &Layer {
        self.layers().nth(block).expect("a layer reads the block")
    }

    /// The same data as a model of standard designs, if each layer's θ is √`scale` times a standard one.
    pub fn with_design_scales(&self, scales: &[f64]) -> Self {
        let mut model = self.clone();
        let output = if let Observation::Layer(layer) = &mut model.observation { Some(layer) } else { None };
        for (layer, &scale) in model.hidden.iter_mut().chain(output).zip(scales) {
            layer.channel = layer.channel.amplified(scale);
        }
        model
    }

    /// K.
    pub fn components(&self) -> usize {
        self.priors[0].components
    }

    /// Whether several columns give one label, and so stay alike until they specialise.
    pub fn is_committee(&self) -> bool {
        self.output().is_some_and(|layer| layer.channel.properties().pooled) && self.components() > 1
    }

    /// Whether a layer is observed, and cannot tell its input from the opposite one.
    pub fn has_even_channel(&self) -> bool {
        self.output().is_some_and(|layer| layer.channel.properties().even)
    }

    /// β = √snr·Ω, the eigenvalue of the spike of a matrix with K = 1.
    pub fn spike_strength(&self) -> f64 {
        self.tensor().map_or(0.0, |tensor| tensor.snr.sqrt() * self.priors[0].second_moment()[[0, 0]])
    }

    /// Whether every rotation of the columns leaves the law of the blocks as it is.
    pub fn is_rotation_invariant(&self) -> bool {
        self.priors.iter().all(|prior| prior.law.is_gaussian())
            && self.hidden.iter().all(|layer| layer.channel.properties().linear)
    }

    /// Each block's rows at size n.
    pub fn rows(&self, n: usize) -> Vec<usize> {
        self.ratios.iter().map(|&ratio| rows_at(ratio, n)).collect()
    }

    /// The shape of each layer's θ at size n.
    pub fn design_shapes(&self, n: usize) -> Vec<Shape> {
        let mut rows = self.rows(n);
        rows.extend(self.output().map(|layer| rows_at(layer.alpha, n)));
        (0..self.layers().count()).map(|layer| Shape { rows: rows[layer + 1], columns: rows[layer] }).collect()
    }

    /// The shape of the observed tensor at size n.
    pub fn tensor_shape(&self, n: usize) -> Option<TensorShape> {
        let tensor = self.tensor()?;
        Some(TensorShape { lengths: tensor.on_axes(&self.rows(n)).copied().collect(), symmetric: tensor.symmetric })
    }

    /// The entries of all the designs.
    pub fn design_entries(&self, n: usize) -> f64 {
        self.design_shapes(n).iter().map(|shape| shape.rows as f64 * shape.columns as f64).sum()
    }

    /// The observed values, counting K for each row of an observed layer.
    pub fn observed_entries(&self, n: usize) -> f64 {
        match &self.observation {
            Observation::Tensor(tensor) if tensor.symmetric => sorted_tuples(n, tensor.order),
            Observation::Tensor(_) => self.rows(n).into_iter().map(|rows| rows as f64).product(),
            Observation::Layer(layer) => rows_at(layer.alpha, n) as f64 * self.components() as f64,
        }
    }

    /// Those of the designs and of the observations, which make up nearly all of an instance.
    pub fn instance_entries(&self, n: usize) -> f64 {
        self.design_entries(n) + self.observed_entries(n)
    }

    /// The least S such that the studied blocks lie in [−S, S]^K at every n.
    pub fn bound(&self) -> f64 {
        match self.first_studied.checked_sub(1) {
            Some(layer) => self.hidden[layer].channel.hidden().reference_prior(1).law.bound(),
            None => self.priors.iter().map(|prior| prior.law.bound()).fold(0.0, f64::max),
        }
    }

    /// The blocks that have a side channel and a measured overlap: one of a stack, or all the factors.
    pub fn studied(&self) -> Range<usize> {
        self.first_studied..self.first_studied + self.priors.len()
    }
}
