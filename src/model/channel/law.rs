//! What a channel must state.

use crate::model::averages::{Denoised, Quadrature};
use crate::model::energy::Energy;
use crate::model::prior::Prior;
use crate::model::tilted::Derivatives;
use crate::numeric::small::Matrix;
use std::sync::Arc;

/// A line of the table of channels.
#[derive(Clone, Debug)]
pub struct Named<C> {
    pub name: &'static str,
    pub help: &'static str,
    /// The second argument is the width κ of a door.
    pub build: fn(ChannelParameters, f64) -> C,
}

impl<C: Clone> Copy for Named<C> {}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ChannelParameters {
    pub snr: f64,
    /// The variance Δ.
    pub noise: f64,
}

impl ChannelParameters {
    /// The moments of v, from those of z.
    pub fn preactivation(self, z: Moments) -> Moments {
        Moments { mean: self.snr.sqrt() * z.mean, variance: self.snr * z.variance + self.noise }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Moments {
    pub mean: f64,
    pub variance: f64,
}

impl Moments {
    /// Of a sign that is +1 with this probability.
    pub fn of_sign(probability: f64) -> Self {
        let probability = probability.clamp(0.0, 1.0);
        Self { mean: 2.0 * probability - 1.0, variance: 4.0 * probability * (1.0 - probability) }
    }
}

pub struct ChannelProperties {
    /// The snr and Δ of v.
    pub parameters: ChannelParameters,
    /// Whether y takes separate values, as opposed to having a density.
    pub discrete: bool,
    /// Whether those values are ±1, with 0 for a tie.
    pub signs: bool,
    /// Whether y is random even if v is known.
    pub random: bool,
    /// Whether v and −v give the same law of y.
    pub even: bool,
    /// The share of the outputs that have a density, unless they are discrete.
    pub revealed_share: f64,
    /// Whether P(y | z) is smooth and log-concave in z, so that sampling needs no tempering.
    pub log_concave: bool,
    /// Whether y = v. The energy is then quadratic, and leaves out the terms that lack z.
    pub linear: bool,
    /// Whether a row gives the one output φ(Σₖ φ(zₖ)), without noise.
    pub pooled: bool,
}

impl ChannelProperties {
    /// Of a real function of v about which nothing more is known.
    pub fn plain(parameters: ChannelParameters) -> Self {
        Self {
            parameters,
            discrete: false,
            signs: false,
            random: false,
            even: false,
            revealed_share: 1.0,
            log_concave: false,
            linear: false,
            pooled: false,
        }
    }

    /// Whether y only tells on which side of some thresholds v lies.
    pub fn is_threshold(&self) -> bool {
        self.discrete && !self.random
    }
}

/// The law of y given z. The required methods give the draw, exact sums and MCMC, and a denoiser
/// adds message passing and the replica theory.
pub trait ChannelLaw {
    /// For messages.
    fn name(&self) -> &'static str;

    fn properties(&self) -> ChannelProperties;

    /// The same law of y given v.
    fn with_parameters(&self, parameters: ChannelParameters) -> Self
    where
        Self: Sized;

    /// φ in y = φ(v), or the median of a random y.
    fn activation(&self, v: f64) -> f64;

    /// y, from a standard normal variate if it is random.
    fn output(&self, v: f64, _noise: f64) -> f64 {
        self.activation(v)
    }

    /// The mean and the variance of y, for one normal z.
    fn output_moments(&self, z: Moments) -> Moments;

    /// −Σ ln P(y | z) over one column. If the columns are pooled, z holds Σₖ φ(zₖ).
    fn energy(&self, y: &[f64], z: &[f64]) -> Energy;

    /// Refuses a finite label that the channel cannot give.
    fn check_label(&self, y: f64) -> Result<(), String>;

    /// Refuses an input of this mean square if the outputs would not be finite.
    fn check_range(&self, _mean_square: f64) -> Result<(), String> {
        Ok(())
    }

    /// The denoiser of an observed layer whose input has Ω = `moment`, or the reason why there is none.
    fn denoiser(&self, _moment: &Matrix) -> Result<Arc<dyn OutputDenoiser>, String> {
        Err("the tilted moments of this channel are not known".into())
    }

    /// `None` if the channel can only be observed.
    fn as_hidden(&self) -> Option<&dyn HiddenChannel> {
        None
    }
}

impl dyn ChannelLaw {
    /// The number of outputs that a row of so many components gives.
    pub fn width(&self, components: usize) -> usize {
        if self.properties().pooled { 1 } else { components }
    }

    /// Refuses the first label that the channel cannot give, among finite rows of this `width`.
    pub fn check_labels(&self, labels: &[f64], width: usize) -> Result<(), String> {
        labels.iter().enumerate().try_for_each(|(index, &y)| {
            self.check_label(y).map_err(|reason| format!("{reason}, in row {} (from 1)", index / width + 1))
        })
    }

    /// Refuses the first output that is not finite, among rows from `first_row` on.
    pub fn check_finite(&self, outputs: &[f64], first_row: usize) -> Result<(), String> {
        outputs.iter().position(|y| !y.is_finite()).map_or(Ok(()), |row| {
            Err(format!("the {} channel gives {} in row {} (from 1)", self.name(), outputs[row], first_row + row + 1))
        })
    }

    /// Whether y is the sign of v, so that only the ratio of the signal to the noise matters.
    pub fn is_scale_free(&self) -> bool {
        self.properties().is_threshold() && !self.properties().even
    }

    /// Whether the output is a function of z.
    pub fn is_noiseless(&self) -> bool {
        self.properties().parameters.noise == 0.0 && !self.properties().random
    }

    /// Whether there is a signal, and no noise.
    pub fn is_deterministic(&self) -> bool {
        self.is_noiseless() && self.properties().parameters.snr > 0.0
    }

    /// Whether the outputs reveal real functions of the signal exactly, and so carry infinite information.
    pub fn reveals_exactly(&self) -> bool {
        self.is_deterministic() && !self.properties().discrete
    }

    /// For the channel of a hidden layer.
    pub fn hidden(&self) -> &dyn HiddenChannel {
        self.as_hidden().expect("a model's hidden layers have such channels")
    }
}

/// What a channel must add to make a hidden layer. Its φ must be odd: the global moves and the
/// theory take a hidden block to change sign with its input.
pub trait HiddenChannel {
    /// The law that a noisy layer's outputs have as variables of a Gibbs measure. It has their support.
    fn reference_prior(&self, components: usize) -> Prior;

    /// What −ln(P(x | z)/reference(x)) adds to the channel's energy. It does not depend on z.
    fn energy_offset(&self, values: &[f64]) -> f64;

    /// The denoiser of a layer whose input has Ω = `moment`, or the reason why there is none.
    fn hidden_denoiser(&self, moment: &Matrix) -> Result<Arc<dyn HiddenDenoiser>, String>;
}

/// An observed layer as message passing and state evolution use it, with the input z ~ N(ω, V).
pub trait OutputDenoiser: Send + Sync {
    /// P(y | ω, V). A threshold gets noise of at least `least_noise` times the signal's variance.
    fn likelihood(&self, variance: &Matrix, least_noise: f64) -> Likelihood<'_>;

    /// The averages over y and ω.
    fn average(&self, quadrature: &Quadrature, input: LayerInput) -> OutputAverages;

    /// The cost of one average, in exponentials or their like.
    fn average_cost(&self) -> f64;

    /// The mean energy of an observation at the true input, whose Ω is `moment`.
    fn signal_energy(&self, noise_entropy: f64, _moment: &Matrix) -> f64 {
        noise_entropy
    }
}

/// Takes y and ω. Gives ln P(y | ω, V), and writes its derivatives g and ∂g in ω.
pub type Likelihood<'a> = Box<dyn Fn(&[f64], &[f64], &mut Derivatives) -> f64 + Sync + 'a>;

pub struct OutputAverages {
    /// E ggᵀ.
    pub fisher: Matrix,
    /// −E ln P(y | ω, V), up to a constant.
    pub entropy: f64,
    /// E‖y − E[y | ω]‖² for a fresh observation.
    pub error: f64,
}

/// A hidden layer as message passing and state evolution use it.
pub trait HiddenDenoiser: Send + Sync {
    /// The Ω of the outputs, from that of the input.
    fn second_moment(&self, moment: &Matrix) -> Matrix;

    /// The linear layer with the same first and second moments.
    fn linearised(&self, moment: &Matrix) -> Arc<dyn HiddenDenoiser>;

    /// P(x | ω, V) tilted by exp(B·x − ½xᵀAx), for A = `precision`, with `least_noise` as for an observed layer.
    fn tilted(&self, precision: &Matrix, variance: &Matrix, least_noise: f64) -> TiltedLayer<'_>;

    /// The layer's own block under the precision Γ, and the E ggᵀ that it passes down.
    fn average(&self, quadrature: &Quadrature, input: LayerInput, precision: &Matrix) -> (Denoised, Matrix);

    /// Says why state evolution cannot average the layer, if it cannot.
    fn check_average(&self) -> Result<(), String> {
        Ok(())
    }
}

/// Takes B and ω. Gives ln ζ, and writes its derivatives in B and those in ω.
pub type TiltedLayer<'a> = Box<dyn Fn(&[f64], &[f64], &mut Derivatives, &mut Derivatives) -> f64 + Sync + 'a>;

/// A layer's input in state evolution: z ~ N(ω, V) with ω ~ N(0, Q).
#[derive(Clone, Copy)]
pub struct LayerInput<'a> {
    pub overlap: &'a Matrix,
    pub variance: &'a Matrix,
}
