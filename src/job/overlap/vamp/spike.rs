//! PCA and OAMP on one instance of a spiked matrix.

use super::sample::{Interruption, VampSample};
use crate::bayes::message_passing::AmpPlan;
use crate::bayes::vamp::spike::{SpikeStep, SpikedMatrix, WithSpike};
use crate::bayes::vamp::{SiteData, VampRun};
use crate::ensemble::Demand;
use crate::job::overlap::matrices::Matrices;
use crate::job::overlap::quantities::{LEARNED_SNR, OUTLIER_STANDS_OUT, PCA_OUTLIER, PCA_OVERLAP, POSTERIOR_MEAN};
use crate::model::noise::NoiseSpectrum;
use crate::operator::lanczos::Eigenpair;
use crate::operator::vector::for_each_block;
use crate::operator::{Buffer, OnShares, Outcome, Rotation, SymmetricOperator};
use crate::store::Sample;

/// The eigenvector of an outlier with less overlap than this hardly matters.
const NOTABLE_OVERLAP: f64 = 1e-2;

impl VampSample<'_> {
    /// For a matrix with this `top` eigenpair, whose noise has this `spectrum` and is taken to hide a spike of this
    /// `strength`. Collective.
    fn denoise(
        &self,
        (matrix, top): (SpikedMatrix, &Eigenpair),
        (spectrum, strength): (&NoiseSpectrum, f64),
        data: &SiteData,
        plan: AmpPlan,
    ) -> Outcome<Sample> {
        let (context, sites, prior) = (self.context, data.sites, self.prior(&[]));
        let (mut sample, vector) = (Sample::default(), matrix.on_sites(&top.vector)?);
        if spectrum.check_degree(spectrum.degree).is_ok() {
            let polynomials = spectrum.polynomials(strength, spectrum.degree);
            let mut step =
                context.phase("start", 0.0, || SpikeStep::new(matrix, polynomials, &top.vector, &*prior.law, data))?;
            let hides_sign = self.has_even_prior();
            let run =
                context.phase("iterate", 0.0, || VampRun::new(data, prior, &mut step, plan, hides_sign, context.key));
            sample = context.phase("estimate", 0.0, || self.results(&run, plan, None))?;
        } else if self.spec.stores_estimate() {
            // This multiple of the eigenvector has the least error, up to its sign.
            let length = (self.n as f64 * spectrum.outlier(strength).overlap * prior.law.mean_square()).sqrt();
            self.write_column(&POSTERIOR_MEAN, sites, &Vec::from_iter(vector.iter().map(|u| length * u)));
        }
        let overlap = data.signal.as_ref().map_or(f64::NAN, |x| sites.dot(&vector, x).powi(2) / sites.dot(x, x));
        sample.record.store(&PCA_OUTLIER, &top.value);
        sample.record.store(&PCA_OVERLAP, &overlap);
        Ok(sample)
    }

    /// Plants the signal in a `noise` that is given in this `basis`. Collective.
    fn planted(
        &self,
        (noise, basis): (&dyn SymmetricOperator, Option<&Rotation>),
        spectrum: &NoiseSpectrum,
        data: &SiteData,
        plan: AmpPlan,
    ) -> Outcome<Sample> {
        let mut signal = Buffer::copy_of(data.signal.as_ref().expect("the signal has been drawn"));
        basis.iter().try_for_each(|basis| basis.rotate(&mut signal))?;
        let snr = self.model.tensor().expect("a matrix is observed").snr;
        let matrix = SpikedMatrix { operator: &WithSpike { noise, signal: &signal, snr }, basis };
        let strength = self.student.spike_strength();
        let has_outlier = spectrum.outlier(strength).overlap > 0.0;
        let top = self.context.phase("start", 0.0, || matrix.top_eigenpair(has_outlier))?;
        let mut sample = self.denoise((matrix, &top), (spectrum, strength), data, plan)?;
        if has_outlier && !top.has_converged && spectrum.outlier(strength).overlap > NOTABLE_OVERLAP {
            sample.failure = Some("the outlier's eigenvector has not converged, as it is too close to the bulk".into());
        }
        if self.spec.save_instance {
            self.save_matrix(matrix)?;
        }
        Ok(sample)
    }

    /// Collective.
    pub(super) fn spike(&self, data: &SiteData, plan: AmpPlan) -> Result<Sample, Interruption> {
        let (context, sites, demand) = (self.context, data.sites, Demand::of_products(plan.steps));
        match self.matrices {
            Matrices::OwnSpike(own) => {
                let bulk = own.bulk.draw(sites, context.key, demand);
                let matrix = SpikedMatrix { operator: &*bulk, basis: None };
                let mut sample = self.denoise((matrix, &own.top), (&own.spectrum, own.strength), data, plan)?;
                sample.record.store(&LEARNED_SNR, &own.snr(self.student));
                sample.record.store(&OUTLIER_STANDS_OUT, &own.stands_out(self.n));
                Ok(sample)
            }
            Matrices::Noise { ensemble, spectrum } => {
                let Some((basis, eigenvalues)) =
                    context.phase("instance", 0.0, || ensemble.draw_diagonalised(sites, context.key))
                else {
                    let noise = context.phase("instance", 0.0, || ensemble.draw(sites, context.key, demand));
                    return Ok(self.planted((&*noise, None), spectrum, data, plan)?);
                };
                let product = |x: &mut [f64]| for_each_block(x, |block, x| eigenvalues.multiply(block.start, x));
                Ok(self.planted((&OnShares { sites, product }, Some(&basis)), spectrum, data, plan)?)
            }
            _ => unreachable!("a spiked matrix has no design"),
        }
    }
}
