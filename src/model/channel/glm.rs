//! A [`Response`] as the channel of a layer, entry by entry. Its denoiser is for K = 1.

use super::law::*;
use super::response::{LnLikelihood, Nodes, REACH, Response, Survey};
use crate::model::averages::Quadrature;
use crate::model::energy::Energy;
use crate::numeric::normal::density;
use crate::numeric::panels::{Panel, narrowing, panels};
use crate::numeric::small::Matrix;
use ndarray::array;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct Glm {
    parameters: ChannelParameters,
    response: Arc<dyn Response>,
}

impl Glm {
    pub fn new(parameters: ChannelParameters, response: impl Response + 'static) -> Self {
        Self { parameters, response: Arc::new(response) }
    }

    /// That of v, for a z of this mean square.
    fn deviation(&self, mean_square: f64) -> f64 {
        (self.parameters.snr * mean_square + self.parameters.noise).sqrt().max(1e-50)
    }
}

impl PartialEq for Glm {
    fn eq(&self, other: &Self) -> bool {
        format!("{self:?}") == format!("{other:?}")
    }
}

impl ChannelLaw for Glm {
    fn name(&self) -> &'static str {
        self.response.name()
    }

    fn properties(&self) -> ChannelProperties {
        self.response.properties(ChannelProperties::plain(self.parameters))
    }

    fn with_parameters(&self, parameters: ChannelParameters) -> Self {
        Self { parameters, ..self.clone() }
    }

    fn activation(&self, v: f64) -> f64 {
        self.response.output(v, 0.0)
    }

    fn output(&self, v: f64, noise: f64) -> f64 {
        self.response.output(v, noise)
    }

    fn energy(&self, y: &[f64], z: &[f64]) -> Energy {
        let (gain, variance) = (self.parameters.snr.sqrt(), self.parameters.noise);
        let mut energy = Energy::default();
        for (&y, &z) in y.iter().zip(z) {
            let ln_probability = match variance {
                0.0 => self.response.ln_probability(y, gain * z),
                _ => self.response.smoothed(y, Moments { mean: gain * z, variance }).value,
            };
            let is_possible = ln_probability.is_finite();
            energy += if is_possible { Energy::soft(-ln_probability) } else { Energy { soft: 0.0, violations: 1.0 } };
        }
        energy
    }

    fn output_moments(&self, z: Moments) -> Moments {
        self.response.moments(self.parameters.preactivation(z))
    }

    fn check_label(&self, y: f64) -> Result<(), String> {
        self.response.check_label(y)
    }

    fn check_range(&self, mean_square: f64) -> Result<(), String> {
        self.response.check_range(self.deviation(mean_square))
    }

    fn denoiser(&self, moment: &Matrix) -> Result<Arc<dyn OutputDenoiser>, String> {
        if moment.nrows() > 1 {
            return Err(format!("the tilted moments of the {} channel are known for --rank 1 only", self.name()));
        }
        let deviation = self.deviation(moment[[0, 0]]);
        Ok(Arc::new(GlmLayer { channel: self.clone(), deviation, survey: self.response.survey(deviation)? }))
    }
}

struct GlmLayer {
    channel: Glm,
    /// That of v.
    deviation: f64,
    survey: Survey,
}

impl GlmLayer {
    /// The variance of v given ω, with a noise of at least `least_noise` times that of v itself.
    fn spread(&self, variance: &Matrix, least_noise: f64) -> f64 {
        let ChannelParameters { snr, noise } = self.channel.parameters;
        let least = least_noise.max(self.survey.least_variance) * self.deviation.powi(2);
        snr * variance[[0, 0]].max(0.0) + noise.max(least)
    }

    /// The values of ω ~ N(0, `overlap`) with their weights, for a function that is smoothed over `blur`.
    fn means(&self, overlap: f64, blur: f64, narrowing: f64) -> Vec<(f64, f64)> {
        let deviation = overlap.max(0.0).sqrt();
        if deviation == 0.0 {
            return vec![(0.0, 1.0)];
        }
        let width = |omega: f64| {
            let near_features = self.survey.features.iter().map(|feature| feature.panel_width(omega).max(blur));
            narrowing * near_features.fold(2.0 * deviation, f64::min)
        };
        let (end, is_even) = ((REACH - 0.5) * deviation, self.channel.properties().even);
        let points = panels(if is_even { 0.0 } else { -end }, end, width).flat_map(Panel::points);
        let weighted: Vec<_> = points.map(|(omega, weight)| (omega, weight * density(omega / deviation))).collect();
        let total: f64 = weighted.iter().map(|(_, weight)| weight).sum();
        weighted.into_iter().map(|(omega, weight)| (omega, weight / total)).collect()
    }
}

impl OutputDenoiser for GlmLayer {
    fn likelihood(&self, variance: &Matrix, least_noise: f64) -> Likelihood<'_> {
        let variance = self.spread(variance, if self.channel.properties().is_threshold() { least_noise } else { 0.0 });
        let gain = self.channel.parameters.snr.sqrt();
        Box::new(move |y, omega, out| {
            let LnLikelihood { value, slope, curvature } =
                self.channel.response.smoothed(y[0], Moments { mean: gain * omega[0], variance });
            (out.gradient[0], out.hessian[[0, 0]]) = (gain * slope, gain * gain * curvature);
            value
        })
    }

    fn average(&self, quadrature: &Quadrature, input: LayerInput) -> OutputAverages {
        let (response, snr) = (&self.channel.response, self.channel.parameters.snr);
        let variance = self.spread(input.variance, 0.0);
        let nodes = Nodes { narrowing: narrowing(quadrature.variant), largest: REACH * self.deviation };
        let (mut fisher, mut entropy, mut error) = (0.0, 0.0, 0.0);
        for (mean, weight) in self.means(snr * input.overlap[[0, 0]], variance.sqrt(), nodes.narrowing) {
            let information = response.information(Moments { mean, variance }, nodes);
            fisher += weight * information.fisher;
            entropy += weight * information.entropy;
            error += weight * response.moments(Moments { mean, variance }).variance;
        }
        OutputAverages { fisher: array![[snr * fisher]], entropy, error }
    }

    fn average_cost(&self) -> f64 {
        self.survey.cost
    }
}
