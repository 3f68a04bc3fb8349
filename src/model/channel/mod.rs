//! The channels of a generalised linear layer, after Barbier (arXiv:1904.02808).
//!
//! A layer computes z = θx and v = √snr·z + √Δ·N(0, 1), and its channel makes the outputs y from v.

mod law;
mod preactivation;
mod probit_table;
mod signs;

pub use law::{ChannelLaw, ChannelParameters, HiddenDenoiser, LayerInput, OutputDenoiser};

use crate::model::energy::Energy;
use crate::setting::{Choice, choice_as_setting};

pub type NamedChannel = law::Named<Channel>;
choice_as_setting!(NamedChannel);

/// Each line gives a module, its [`ChannelLaw`], and the module's entries for the table.
macro_rules! channels {
    ($($module:ident::$law:ident => $($entry:ident),+;)*) => {
        $(pub mod $module;)*

        /// One of the laws. It is an enum so that the samplers' inner loops can inline it.
        #[derive(Clone, Debug, PartialEq)]
        pub enum Channel {
            $($law($module::$law),)*
        }

        $($(pub const $entry: NamedChannel = NamedChannel {
            name: $module::$entry.name,
            help: $module::$entry.help,
            build: |given| Channel::$law(($module::$entry.build)(given)),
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
            /// The law's name, for messages.
            pub fn family(&self) -> &'static str {
                match self { $(Self::$law(_) => stringify!($module),)* }
            }

            /// The channel that makes of z what this one makes of √`factor`·z.
            pub fn amplified(&self, factor: f64) -> Self {
                match self { $(Self::$law(law) => Self::$law(law.amplified(factor)),)* }
            }

            /// Turns one row's standard normal noise into its `outputs`. `z` gives each of the row's `components`.
            pub fn observe(&self, z: impl Fn(usize) -> f64, components: usize, outputs: &mut [f64]) {
                let ChannelParameters { snr, noise } = self.properties().parameters;
                if self.properties().pooled {
                    outputs[0] = self.activation((0..components).map(|k| self.activation(z(k))).sum());
                } else {
                    for (k, y) in outputs.iter_mut().enumerate() {
                        *y = self.activation(snr.sqrt() * z(k) + noise.sqrt() * *y);
                    }
                }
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
    linear::Linear => LINEAR;
    probit::Probit => PROBIT, SIGN;
    committee::Committee => COMMITTEE;
}
