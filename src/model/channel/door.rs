//! y = sign(|v| − κ).

use super::glm::Glm;
use super::law::{ChannelProperties, Moments, Named};
use super::response::{Information, LnLikelihood, Nodes, Response, SIGNS, Survey};
use super::signs::check_sign;
use crate::numeric::normal::{ln_cdf, ln_cdf_derivatives};

pub const DOOR: Named<Glm> = Named {
    name: "door",
    help: "sign(|v| − κ)",
    build: |given, door_width| Glm::new(given, Door { width: door_width }),
};

/// The V that stands in for none, as for a sign channel.
const LEAST_VARIANCE: f64 = 1e-14;

#[derive(Debug)]
struct Door {
    /// κ.
    width: f64,
}

impl Response for Door {
    fn name(&self) -> &'static str {
        DOOR.name
    }

    fn properties(&self, plain: ChannelProperties) -> ChannelProperties {
        ChannelProperties { discrete: true, signs: true, even: true, ..plain }
    }

    fn output(&self, v: f64, _: f64) -> f64 {
        if v.abs() > self.width { 1.0 } else { -1.0 }
    }

    /// Z = Φ(a) + yΦ(b), with a = y(|ω| − κ)/√V for the nearer edge and b = −(|ω| + κ)/√V < a for the other.
    fn smoothed(&self, y: f64, Moments { mean, variance }: Moments) -> LnLikelihood {
        let deviation = variance.sqrt();
        let (near, far) = (y * (mean.abs() - self.width) / deviation, -(mean.abs() + self.width) / deviation);
        let ratio = y * (ln_cdf(far) - ln_cdf(near)).exp();
        let ((near_slope, near_bend), (far_slope, far_bend)) = (ln_cdf_derivatives(near), ln_cdf_derivatives(far));
        // The two terms are a mixture, in which the second has a negative share inside the door.
        let (far_share, near_slope, far_slope) = (ratio / (1.0 + ratio), y * near_slope, -far_slope);
        let mixed = |near: f64, far: f64| near + far_share * (far - near);
        let scatter = far_share * (1.0 - far_share) * (near_slope - far_slope).powi(2);
        LnLikelihood {
            value: ln_cdf(near) + ratio.ln_1p(),
            slope: mean.signum() * mixed(near_slope, far_slope) / deviation,
            curvature: (scatter - mixed(near_bend, far_bend)) / variance,
        }
    }

    fn information(&self, v: Moments, _: Nodes) -> Information {
        Information::over(SIGNS, |y| self.smoothed(y, v))
    }

    fn moments(&self, v: Moments) -> Moments {
        Moments::of_sign(self.smoothed(1.0, v).value.exp())
    }

    fn check_label(&self, y: f64) -> Result<(), String> {
        check_sign(y, false)
    }

    fn survey(&self, _: f64) -> Result<Survey, String> {
        Ok(Survey::with_edges(&[-self.width, self.width], LEAST_VARIANCE))
    }
}
