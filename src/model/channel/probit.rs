//! y = sign v, entry by entry. Without noise it is the sign channel.

use super::law::*;
use super::probit_table::log_likelihood;
use super::signs::{SignLayer, check_sign, mismatches, sign, sign_moments};
use crate::model::energy::Energy;
use crate::model::prior::Prior;
use crate::numeric::small::Matrix;
use std::sync::Arc;

pub const PROBIT: Named<Probit> = Named { name: "probit", help: "", build: |given, _| Probit(given) };
pub const SIGN: Named<Probit> = Named {
    name: "sign",
    help: "Probit without noise",
    build: |given, _| Probit(ChannelParameters { noise: 0.0, ..given }),
};

#[derive(Clone, Debug, PartialEq)]
pub struct Probit(pub ChannelParameters);

impl ChannelLaw for Probit {
    fn name(&self) -> &'static str {
        PROBIT.name
    }

    fn properties(&self) -> ChannelProperties {
        let plain = ChannelProperties::plain(self.0);
        ChannelProperties { discrete: true, signs: true, log_concave: self.0.noise > 0.0, ..plain }
    }

    fn with_parameters(&self, parameters: ChannelParameters) -> Self {
        Self(parameters)
    }

    fn output_moments(&self, z: Moments) -> Moments {
        sign_moments(self.0.preactivation(z))
    }

    #[inline(always)]
    fn activation(&self, v: f64) -> f64 {
        sign(v)
    }

    #[inline(always)]
    fn energy(&self, y: &[f64], z: &[f64]) -> Energy {
        let ChannelParameters { snr, noise } = self.0;
        if noise > 0.0 {
            Energy::soft(-log_likelihood(y, z, (snr / noise).sqrt()))
        } else {
            mismatches(y, z, snr.sqrt())
        }
    }

    fn check_label(&self, y: f64) -> Result<(), String> {
        check_sign(y, self.0.noise == 0.0)
    }

    fn denoiser(&self, moment: &Matrix) -> Result<Arc<dyn OutputDenoiser>, String> {
        Ok(Arc::new(SignLayer::new(self, moment)?))
    }

    fn as_hidden(&self) -> Option<&dyn HiddenChannel> {
        Some(self)
    }
}

impl HiddenChannel for Probit {
    fn reference_prior(&self, components: usize) -> Prior {
        Prior::rademacher(components)
    }

    fn energy_offset(&self, values: &[f64]) -> f64 {
        -std::f64::consts::LN_2 * values.len() as f64
    }

    fn hidden_denoiser(&self, moment: &Matrix) -> Result<Arc<dyn HiddenDenoiser>, String> {
        Ok(Arc::new(SignLayer::new(self, moment)?))
    }
}
