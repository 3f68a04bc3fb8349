//! The committee machine of Barbier (arXiv:1904.02808): y = sign Σₖ sign zₖ labels the K columns, with 0 for a tie.

use super::law::*;
use super::signs::{SignLayer, check_sign, mismatches, sign, sign_moments};
use crate::model::energy::Energy;
use crate::numeric::small::Matrix;
use std::sync::Arc;

pub const COMMITTEE: Named<Committee> =
    Named { name: "committee", help: "For the observed layer only", build: |_, _| Committee };

#[derive(Clone, Debug, PartialEq)]
pub struct Committee;

impl ChannelLaw for Committee {
    fn name(&self) -> &'static str {
        COMMITTEE.name
    }

    fn properties(&self) -> ChannelProperties {
        let plain = ChannelProperties::plain(ChannelParameters { snr: 1.0, noise: 0.0 });
        ChannelProperties { discrete: true, signs: true, pooled: true, ..plain }
    }

    fn with_parameters(&self, _: ChannelParameters) -> Self {
        Self
    }

    fn output_moments(&self, z: Moments) -> Moments {
        sign_moments(z)
    }

    #[inline(always)]
    fn activation(&self, v: f64) -> f64 {
        sign(v)
    }

    #[inline(always)]
    fn energy(&self, y: &[f64], z: &[f64]) -> Energy {
        mismatches(y, z, 1.0)
    }

    fn check_label(&self, y: f64) -> Result<(), String> {
        check_sign(y, true)
    }

    fn denoiser(&self, moment: &Matrix) -> Result<Arc<dyn OutputDenoiser>, String> {
        Ok(Arc::new(SignLayer::new(self, moment)?))
    }
}
