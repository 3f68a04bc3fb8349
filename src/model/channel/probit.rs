//! y = sign v, entry by entry. Without noise it is the sign channel.

use super::law::*;
use super::probit_table::log_likelihood;
use super::signs::{SignLayer, check_sign, mismatches, sign};
use crate::model::energy::Energy;
use crate::model::prior::Prior;
use crate::numeric::small::Matrix;
use std::sync::Arc;

pub const PROBIT: Named<Probit> = Named { name: "probit", help: "", build: Probit };
pub const SIGN: Named<Probit> = Named {
    name: "sign",
    help: "Probit without noise",
    build: |given| Probit(ChannelParameters { noise: 0.0, ..given }),
};

#[derive(Clone, Debug, PartialEq)]
pub struct Probit(pub ChannelParameters);

impl ChannelLaw for Probit {
    fn properties(&self) -> ChannelProperties {
        let parameters = self.0;
        ChannelProperties {
            parameters,
            discrete: true,
            log_concave: parameters.noise > 0.0,
            linear: false,
            pooled: false,
        }
    }

    fn amplified(&self, factor: f64) -> Self {
        Self(ChannelParameters { snr: factor * self.0.snr, ..self.0 })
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
