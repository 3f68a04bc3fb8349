//! A model as theory and message passing see it: blocks of rows, their laws and their second moments.

use crate::model::channel::Channel;
use crate::model::planted::{Model, Top};
use crate::model::prior::{Atoms, Law, Prior};
use crate::numeric::orthant::MAX_DIMENSION;
use crate::numeric::small::{Matrix, function_of, outer, trace};
use ndarray::{Array1, ArrayView1};
use std::f64::consts::FRAC_2_PI;

/// The most atoms, or Gaussian components, that a tilted prior sums over.
const MOST_TERMS: f64 = 4096.0;
/// The noise, as a share of the signal's variance, that stands in for none. It keeps the precisions
/// finite at exact recovery. A sign channel feels its square root, so there it is smaller.
const LEAST_LINEAR_NOISE: f64 = 1e-12;
const LEAST_SIGN_NOISE: f64 = 1e-14;

/// The law of a row of a block that no layer makes.
#[derive(Clone, Debug)]
pub enum Source {
    Atoms(Atoms),
    Gaussian {
        mean: Array1<f64>,
        covariance: Matrix,
    },
    /// Centred Gaussians: each one's weight and covariance.
    Mixture(Vec<(f64, Matrix)>),
}

impl Source {
    /// Fails with the reason if a row has too many terms.
    pub fn new(prior: &Prior) -> Result<Self, String> {
        let rank = prior.rank;
        if prior.is_gaussian() {
            return Ok(Self::Gaussian { mean: Array1::zeros(rank), covariance: Matrix::eye(rank) });
        }
        let terms = if prior.atom_count().is_finite() { prior.atom_count() } else { 2f64.powi(rank as i32) };
        if terms > MOST_TERMS {
            return Err(format!("a row of this prior has {terms:e} terms, and the limit is {MOST_TERMS}"));
        }
        let Law::GaussBernoulli { density } = prior.law else {
            return Ok(Self::Atoms(prior.atoms().expect("the law is finite")));
        };
        let component = |support: usize| {
            let active = Array1::from_shape_fn(rank, |k| (support >> k & 1) as f64);
            (active.mapv(|on| if on == 1.0 { density } else { 1.0 - density }).product(), Matrix::from_diag(&active))
        };
        Ok(Self::Mixture((0..1 << rank).map(component).collect()))
    }

    pub fn mean(&self) -> Array1<f64> {
        match self {
            Self::Atoms(atoms) => {
                atoms.iter().fold(Array1::zeros(atoms.width()), |sum, (row, p)| sum + &ArrayView1::from(row) * p)
            }
            Self::Gaussian { mean, .. } => mean.clone(),
            Self::Mixture(components) => Array1::zeros(components[0].1.nrows()),
        }
    }
}

/// What a layer makes of v.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Readout {
    Linear,
    Signs,
    Vote,
}

/// A layer's channel: v = gain∘z + N(0, noise), and then the readout.
#[derive(Clone, Debug)]
pub struct Link {
    pub readout: Readout,
    pub gain: Array1<f64>,
    pub noise: Matrix,
    /// Whether there is a signal, and `noise` only stands in for none.
    pub noiseless: bool,
}

impl Link {
    /// `moment` is the Ω of the block that the layer reads.
    pub fn new(channel: Channel, moment: &Matrix) -> Self {
        let (readout, snr, noise, least) = match channel {
            Channel::Linear { snr, noise } => (Readout::Linear, snr, noise, LEAST_LINEAR_NOISE),
            Channel::Probit { snr, noise } => (Readout::Signs, snr, noise, LEAST_SIGN_NOISE),
            Channel::Committee => (Readout::Vote, 1.0, 0.0, LEAST_SIGN_NOISE),
        };
        let rank = moment.nrows();
        let (gain, noise) = (Array1::from_elem(rank, snr.sqrt()), Matrix::eye(rank) * noise);
        Self { readout, gain, noise, noiseless: channel.is_noiseless() && snr > 0.0 }.with_least_noise(least, moment)
    }

    /// Raises the noise to `share` of the variance of the signal in v.
    pub fn with_least_noise(mut self, share: f64, moment: &Matrix) -> Self {
        let least = (share * trace(&self.amplify(moment)) / self.gain.len() as f64).max(1e-100);
        self.noise.diag_mut().mapv_inplace(|noise| noise.max(least));
        self
    }

    /// GMG, with G = diag(gain).
    pub fn amplify(&self, matrix: &Matrix) -> Matrix {
        matrix * &outer(&self.gain, &self.gain)
    }

    /// N, the covariance of v when z has the covariance `variance`.
    pub fn spread(&self, variance: &Matrix) -> Matrix {
        self.amplify(&function_of(variance, |value| value)) + &self.noise
    }

    /// The Ω of a hidden layer, from that of its input. Signs obey the arcsine law.
    fn output_moment(&self, moment: &Matrix) -> Matrix {
        let spread = self.spread(moment);
        if self.readout == Readout::Linear {
            return spread;
        }
        let correlation = |k: usize, l: usize| spread[[k, l]] / (spread[[k, k]] * spread[[l, l]]).sqrt();
        let entry = |(k, l)| if k == l { 1.0 } else { FRAC_2_PI * correlation(k, l).clamp(-1.0, 1.0).asin() };
        Matrix::from_shape_fn(spread.dim(), entry)
    }

    /// The linear layer with the same first and second moments.
    fn linearised(&self, moment: &Matrix) -> Self {
        if self.readout == Readout::Linear {
            return self.clone();
        }
        let gain = &self.gain * &self.spread(moment).diag().mapv(|variance| (FRAC_2_PI / variance).sqrt());
        let noise = self.output_moment(moment) - moment * &outer(&gain, &gain);
        Self { readout: Readout::Linear, gain, noise, noiseless: false }
    }
}

/// What is seen.
#[derive(Clone, Debug)]
pub enum Observation {
    /// A symmetric tensor of the last block.
    Symmetric { order: usize, snr: f64 },
    /// A tensor with every block as a factor.
    Asymmetric { snr: f64 },
    /// A layer on the last block, with `ratio`·n rows.
    Output { ratio: f64, link: Link },
}

#[derive(Clone, Debug)]
pub struct Network {
    /// The laws of the first blocks.
    pub sources: Vec<Source>,
    /// `hidden[l]` makes block l + 1 from block l.
    pub hidden: Vec<Link>,
    pub observation: Observation,
    /// Each block's rows per unit of n.
    pub ratios: Vec<f64>,
    /// Each block's Ω.
    pub moments: Vec<Matrix>,
}

impl Network {
    /// Fails with the reason if the tilted moments are out of reach.
    pub fn new(model: &Model) -> Result<Self, String> {
        let sources = model.priors().into_iter().map(Source::new).collect::<Result<_, _>>()?;
        let mut moments: Vec<Matrix> = model.priors().into_iter().map(Prior::second_moment).collect();
        if moments.iter().any(|moment| trace(moment) == 0.0) {
            return Err("a prior is zero with certainty".into());
        }
        let mut hidden = Vec::new();
        let observation = match model {
            Model::Asymmetric { snr, .. } => Observation::Asymmetric { snr: *snr },
            Model::Stack(stack) => {
                let has_signs = stack.layers().any(|layer| !matches!(layer.channel, Channel::Linear { .. }));
                if has_signs && model.rank() > MAX_DIMENSION {
                    return Err(format!("orthant probabilities are computed up to --rank {MAX_DIMENSION}"));
                }
                for (block, layer) in stack.hidden.iter().enumerate() {
                    hidden.push(Link::new(layer.channel, &moments[block]));
                    if layer.channel.is_noiseless() && !hidden[block].noiseless {
                        return Err("a hidden layer has neither signal nor noise".into());
                    }
                    moments.push(hidden[block].output_moment(&moments[block]));
                }
                match stack.top {
                    Top::Spike { order, snr } => Observation::Symmetric { order, snr },
                    Top::Output(layer) => Observation::Output {
                        ratio: layer.alpha,
                        link: Link::new(layer.channel, &moments[hidden.len()]),
                    },
                }
            }
        };
        Ok(Self { sources, hidden, observation, ratios: model.ratios(), moments })
    }

    /// K.
    pub fn rank(&self) -> usize {
        self.moments[0].nrows()
    }

    pub fn blocks(&self) -> usize {
        self.moments.len()
    }

    /// The order of the observed tensor, if one is observed.
    pub fn order(&self) -> Option<usize> {
        match self.observation {
            Observation::Symmetric { order, .. } => Some(order),
            Observation::Asymmetric { .. } => Some(self.blocks()),
            Observation::Output { .. } => None,
        }
    }

    /// The observed layer's channel, if a layer is observed.
    pub fn output(&self) -> Option<&Link> {
        if let Observation::Output { link, .. } = &self.observation { Some(link) } else { None }
    }

    pub fn is_committee(&self) -> bool {
        self.output().is_some_and(|link| link.readout == Readout::Vote) && self.rank() > 1
    }

    /// The jointly Gaussian model with the same first and second moments. Its message passing is
    /// linear, and so a spectral method.
    pub fn linearised(&self) -> Self {
        let gaussian = |(source, moment): (&Source, &Matrix)| {
            let mean = source.mean();
            Source::Gaussian { covariance: moment - outer(&mean, &mean), mean }
        };
        Self {
            sources: self.sources.iter().zip(&self.moments).map(gaussian).collect(),
            hidden: self.hidden.iter().zip(&self.moments).map(|(link, moment)| link.linearised(moment)).collect(),
            ..self.clone()
        }
    }
}
