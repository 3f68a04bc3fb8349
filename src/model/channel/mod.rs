//! The channels of a generalised linear layer, after Barbier (arXiv:1904.02808).
//!
//! A layer computes z = θx and v = √snr·z + √Δ·N(0, 1), and its channel makes the outputs y from v.

mod abs;
pub mod committee;
mod door;
mod formula;
mod glm;
mod law;
pub mod linear;
mod log_concave;
mod logistic;
mod poisson;
mod preactivation;
pub mod probit;
mod probit_table;
mod relu;
mod response;
mod signs;

pub use law::{ChannelLaw, ChannelParameters, HiddenDenoiser, LayerInput, Moments, OutputDenoiser};

use crate::model::energy::Energy;
use crate::numeric::formula::Formula;
use crate::random::Key;
use crate::setting::Choice;

pub type NamedChannel = law::Named<Channel>;

/// Each line gives a module and its [`ChannelLaw`], and then the entries for the table, each with its own module.
macro_rules! channels {
    ($($module:ident::$law:ident => $($home:ident::$entry:ident),+;)*) => {
        /// One of the laws. It is an enum so that the samplers' inner loops can inline it.
        #[derive(Clone, Debug, PartialEq)]
        pub enum Channel {
            $($law($module::$law),)*
        }

        $($(pub const $entry: NamedChannel = NamedChannel {
            name: $home::$entry.name,
            help: $home::$entry.help,
            build: |given, door_width| Channel::$law(($home::$entry.build)(given, door_width)),
        };)+)*

        /// What `--channel` can name.
        impl Choice for NamedChannel {
            const ALL: &'static [Self] = &[$($($entry,)+)*];

            fn name(self) -> &'static str {
                self.name
            }

            fn help(self) -> &'static str {
                self.help
            }
        }

        impl std::ops::Deref for Channel {
            type Target = dyn ChannelLaw;

            fn deref(&self) -> &Self::Target {
                match self { $(Self::$law(law) => law,)* }
            }
        }

        impl Channel {
            /// The same law of y given v.
            pub fn with_parameters(&self, parameters: ChannelParameters) -> Self {
                match self { $(Self::$law(law) => Self::$law(law.with_parameters(parameters)),)* }
            }

            #[inline(always)]
            pub fn activation(&self, v: f64) -> f64 {
                match self { $(Self::$law(law) => law.activation(v),)* }
            }

            /// Adds each entry's activation to its sum. The law is chosen outside the loop, so that it vectorises.
            #[inline(always)]
            pub fn add_activations(&self, v: &[f64], sums: &mut [f64]) {
                let entries = sums.iter_mut().zip(v);
                match self { $(Self::$law(law) => entries.for_each(|(sum, &v)| *sum += law.activation(v)),)* }
            }

            #[inline(always)]
            pub fn energy(&self, y: &[f64], z: &[f64]) -> Energy {
                match self { $(Self::$law(law) => law.energy(y, z),)* }
            }
        }
    };
}

channels! {
    linear::Linear => linear::LINEAR;
    probit::Probit => probit::PROBIT, probit::SIGN;
    committee::Committee => committee::COMMITTEE;
    glm::Glm => logistic::LOGISTIC, abs::ABS, relu::RELU, door::DOOR, poisson::POISSON;
}

/// The rows of a layer whose noise is drawn.
#[derive(Clone, Copy)]
pub struct NoisyRows {
    pub key: Key,
    pub layer: usize,
    pub first_row: usize,
}

impl Channel {
    /// y = φ(v) + √`output_noise`·N(0, 1).
    pub fn of_formula(parameters: ChannelParameters, formula: Formula, output_noise: f64) -> Self {
        Self::Glm(glm::Glm::new(parameters, formula::TypedResponse::new(formula, output_noise)))
    }

    /// The channel that makes of z what this one makes of √`factor`·z.
    pub fn amplified(&self, factor: f64) -> Self {
        let parameters = self.properties().parameters;
        self.with_parameters(ChannelParameters { snr: factor * parameters.snr, ..parameters })
    }

    /// The outputs for some rows of z = θx, both row-major. Without `noisy` all noise is 0.
    pub fn observe(&self, z: &[f64], components: usize, noisy: Option<NoisyRows>) -> Vec<f64> {
        let properties = self.properties();
        if properties.pooled {
            let vote = |row: &[f64]| self.activation(row.iter().map(|&z| self.activation(z)).sum());
            return z.chunks(components).map(vote).collect();
        }
        let draw = |purpose: &'static str, is_needed: bool| {
            let mut normals = vec![0.0; z.len()];
            if let Some(NoisyRows { key, layer, first_row }) = noisy.filter(|_| is_needed) {
                key.stream(purpose).lane(layer).normals(first_row * components, &mut normals);
            }
            normals
        };
        let (gain, deviation) = (properties.parameters.snr.sqrt(), properties.parameters.noise.sqrt());
        let noises = draw("channel noise", true).into_iter().zip(draw("output noise", properties.random));
        z.iter().zip(noises).map(|(z, (inner, outer))| self.output(gain * z + deviation * inner, outer)).collect()
    }
}
