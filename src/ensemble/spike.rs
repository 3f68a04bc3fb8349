//! A spike: J + c·xxᵀ for any ensemble of J, where x has the entries ±1/√N
//! (Benaych-Georges and Nadakuditi, arXiv:0910.2120).

use super::coupling::RowVisitor;
use super::entrywise::{Formable, with_method};
use super::fast_resolvent::FastResolvent;
use super::{CentredResolvent, Coupling, Demand, Ensemble, Equivalent, MatrixCost, Patterns};
use super::{RTransform, ResolventMethod, ResolventMoments, SpectralLaw};
use crate::checkpoint::Checkpoint;
use crate::error::Result;
use crate::operator::vector::{update, update_all};
use crate::operator::{Blocks, Buffer, Failure, LinearOperator, Outcome, Real, Sites, SymmetricMatrix};
use crate::operator::{SymmetricOperator, lanczos};
use crate::parallel::CheckStop;
use crate::random::Key;
use crate::setting::choices;
use num_complex::Complex64;
use std::rc::Rc;

choices! {
    pub enum SpikeDirection {
        /// Fresh random signs in each sample
        Random = "random",
        /// All signs are +, as in a ferromagnet
        Flat = "flat",
    }
}

impl SpikeDirection {
    /// Writes x from `first_site` on, for the sample that `key` names.
    pub fn fill(self, key: Key, n: usize, first_site: usize, out: &mut [f64]) {
        match self {
            Self::Random => key.stream("spike").signs(first_site, out),
            Self::Flat => out.fill(1.0),
        }
        let size = (n as f64).sqrt().recip();
        out.iter_mut().for_each(|sign| *sign *= size);
    }

    /// This rank's share of x.
    pub fn share(self, key: Key, sites: Sites) -> Buffer {
        let mut share = sites.zeros();
        self.fill(key, sites.n(), sites.own().start, &mut share);
        share
    }

    pub fn whole(self, key: Key, n: usize) -> Vec<f64> {
        let mut whole = vec![0.0; n];
        self.fill(key, n, 0, &mut whole);
        whole
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Spike {
    /// c.
    pub strength: f64,
    pub direction: SpikeDirection,
}

/// The top eigenvalue of a spiked matrix, as N grows.
pub struct Outlier {
    pub eigenvalue: f64,
    /// Of its eigenvector with x, squared.
    pub overlap: f64,
}

impl Spike {
    /// It leaves the spectrum if c > 1/G(edge). Otherwise it is the edge, and has no overlap.
    pub fn outlier(self, law: &SpectralLaw) -> Outlier {
        if self.strength <= 1.0 / law.stieltjes_at_edge() {
            return Outlier { eigenvalue: law.edge(), overlap: 0.0 };
        }
        let RTransform { r, slope } = law.r_transform(1.0 / self.strength);
        Outlier { eigenvalue: self.strength + r, overlap: (1.0 - slope / self.strength.powi(2)).max(0.0) }
    }

    /// Of a sample, where `unspiked` gives the cost of one without the spike.
    pub fn cost(n: usize, ranks: usize, demand: Demand, unspiked: impl Fn(Demand) -> MatrixCost) -> MatrixCost {
        let for_norm = if demand.local_law { 2 * lanczos::usual_steps(n) } else { 0 };
        let cost = unspiked(Demand { products: demand.products + 1 + for_norm, ..demand });
        // A stored J is formed in double precision, from the whole of x.
        let forming = match demand.method {
            ResolventMethod::DenseSingle => 4.0 * Blocks::new(n, ranks, 0).entries_per_rank(),
            _ => 0.0,
        };
        MatrixCost { memory: cost.memory + forming + 3.0 * 8.0 * n as f64 / ranks as f64, ..cost }
    }
}

/// A spike changes neither the spectral law nor the diagonal of the equivalent, to leading order.
pub struct Spiked {
    pub unspiked: Rc<dyn Ensemble>,
    pub spike: Spike,
    pub n: usize,
}

impl Ensemble for Spiked {
    fn spectral_law(&self) -> Option<SpectralLaw> {
        self.unspiked.spectral_law()
    }

    fn equivalent(&self, z: Complex64, n: usize, check_stop: CheckStop) -> Result<Option<Equivalent>> {
        // The spike moves Tr G by as much as it fluctuates.
        let unspiked = self.unspiked.equivalent(z, n, check_stop)?;
        Ok(unspiked.map(|unspiked| Equivalent { trace_deviation: f64::NAN, ..unspiked }))
    }

    fn is_drawn_by_its_products(&self) -> bool {
        self.unspiked.is_drawn_by_its_products()
    }

    fn is_sparse(&self) -> bool {
        self.unspiked.is_sparse()
    }

    fn patterns(&self) -> Option<&dyn Patterns> {
        self.unspiked.patterns()
    }

    fn cost(&self, ranks: usize, demand: Demand) -> MatrixCost {
        Spike::cost(self.n, ranks, demand, |demand| self.unspiked.cost(ranks, demand))
    }

    fn draw<'a>(&'a self, sites: Sites<'a>, key: Key, demand: Demand) -> Box<dyn Coupling + 'a> {
        let of_unspiked =
            Demand { method: ResolventMethod::Unused, coupling_products: demand.products_with_j(), ..demand };
        let (unspiked, spike) = (self.unspiked.draw(sites, key, of_unspiked), self.spike);
        let sample = SpikedSample { unspiked, spike, key, direction: spike.direction.share(key, sites) };
        if sample.unspiked.fast_resolvent().is_some() { Box::new(sample) } else { with_method(sample, demand.method) }
    }

    fn draw_for_law<'a>(&'a self, sites: Sites<'a>, seed: u64) -> Box<dyn Coupling + 'a> {
        self.unspiked.draw_for_law(sites, seed)
    }
}

struct SpikedSample<'a> {
    unspiked: Box<dyn Coupling + 'a>,
    spike: Spike,
    key: Key,
    /// This rank's share of x.
    direction: Buffer,
}

impl SymmetricOperator for SpikedSample<'_> {
    fn sites(&self) -> Sites<'_> {
        self.unspiked.sites()
    }

    fn apply_in_place(&self, x: &mut [f64]) -> Outcome<()> {
        let weight = self.spike.strength * self.sites().dot(&self.direction, x);
        self.unspiked.apply_in_place(x)?;
        update_all(x, &self.direction, move |product, direction| product + weight * direction);
        Ok(())
    }
}

impl Formable for SpikedSample<'_> {
    fn formed<T: Real>(&self, checkpoint: Checkpoint) -> Outcome<SymmetricMatrix<T>> {
        let (mut matrix, strength) = (self.unspiked.dense(checkpoint)?, self.spike.strength);
        let direction = self.spike.direction.whole(self.key, self.sites().n());
        matrix.update_rows(|row| {
            let weight = strength * direction[row.len() - 1];
            update(row, &direction[..row.len()], move |entry, direction| entry + weight * direction);
        });
        Ok(matrix.rounded())
    }
}

/// This serves a fast transform. Any other matrix is formed or solved with its spike, by [`with_method`].
impl Coupling for SpikedSample<'_> {
    /// By Sherman and Morrison's formula, X gains c·uuᵀ/(1 − c·x·u) with u = Xx. Without a λ it gains c·xxᵀ.
    fn resolvent(&self, moments: ResolventMoments, checkpoint: Checkpoint) -> Outcome<Box<dyn CentredResolvent + '_>> {
        let (sites, unspiked) = (self.sites(), self.unspiked.resolvent(moments, checkpoint)?);
        let (mut vector, mut weight) = (Buffer::copy_of(&self.direction), self.spike.strength);
        if let Some(lambda) = moments.lambda {
            let centre = moments.mean + unspiked.centring_error();
            unspiked.apply(&self.direction, &mut vector)?;
            update_all(&mut vector, &self.direction, move |centred, x| centred + centre * x);
            let margin = 1.0 - weight * sites.dot(&self.direction, &vector);
            if margin <= 0.0 {
                return Err(Failure::inside_spectrum(lambda));
            }
            weight /= margin;
        }
        let mean_gain = weight * sites.dot(&vector, &vector) / sites.n() as f64;
        Ok(Box::new(SpikedResolvent { unspiked, vector, weight, mean_gain }))
    }

    fn visit_rows(&self, visit: RowVisitor) -> Outcome<()> {
        let whole = self.spike.direction.whole(self.key, self.sites().n());
        self.unspiked.visit_rows(&mut |i, row| {
            let spiked = row.iter().zip(&*self.direction).map(|(entry, x)| entry + self.spike.strength * whole[i] * x);
            visit(i, &spiked.collect::<Vec<f64>>());
        })
    }

    fn fast_resolvent(&self) -> Option<FastResolvent<'_>> {
        Some(self.unspiked.fast_resolvent()?.with_spike(self.spike.strength, &self.direction))
    }
}

/// M + weight·uuᵀ − mean_gain·I, for the `vector` u.
struct SpikedResolvent<'a> {
    unspiked: Box<dyn CentredResolvent + 'a>,
    vector: Buffer,
    weight: f64,
    mean_gain: f64,
}

impl SymmetricOperator for SpikedResolvent<'_> {
    fn sites(&self) -> Sites<'_> {
        self.unspiked.sites()
    }

    fn apply_in_place(&self, x: &mut [f64]) -> Outcome<()> {
        let (along, mean_gain) = (self.weight * self.sites().dot(&self.vector, x), self.mean_gain);
        let u: &[f64] = &self.vector;
        let gain = self.sites().vector(|place| along * u[place] - mean_gain * x[place]);
        self.unspiked.apply_in_place(x)?;
        update_all(x, &gain, |product, gain| product + gain);
        Ok(())
    }
}

impl CentredResolvent for SpikedResolvent<'_> {
    fn centring_error(&self) -> f64 {
        self.unspiked.centring_error() + self.mean_gain
    }

    fn operator_norm(&self) -> Outcome<f64> {
        Ok(lanczos::norm(self).unwrap_or(f64::NAN))
    }
}
