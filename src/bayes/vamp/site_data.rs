//! What an instance has at each site, as shares of vectors: the signal, and its side channel.

use crate::model::prior::ScalarPrior;
use crate::model::{Instance, Prior, SideChannel, SideData};
use crate::operator::vector::{TASK, update};
use crate::operator::{Buffer, Sites};
use crate::parallel::tasks::map_on_threads;
use crate::random::Key;

pub struct SiteData<'a> {
    pub sites: Sites<'a>,
    /// X, if it is known.
    pub signal: Option<Buffer>,
    pub lambda: f64,
    /// Y = √λ·X + noise, unless λ = 0.
    pub side: Option<Buffer>,
}

impl<'a> SiteData<'a> {
    /// Of data that come with neither.
    pub fn unknown(sites: Sites<'a>) -> Self {
        Self { sites, signal: None, lambda: 0.0, side: None }
    }

    /// Those of [`Instance::draw`].
    pub fn draw(prior: &Prior, side: &SideChannel, key: Key, sites: Sites<'a>) -> Self {
        let (mut signal, first) = (sites.zeros(), sites.own().start);
        map_on_threads(signal.chunks_mut(TASK).enumerate(), |(task, x)| {
            prior.draw_rows(key, 0, first + task * TASK, x)
        });
        let lambda = side.lambda(key, 0, 1, sites.n());
        let draw = || Buffer::copy_of(&SideData::draw_rows(key, 0, lambda.clone(), first, &signal).observations);
        Self { sites, lambda: lambda[[0, 0]], side: (lambda[[0, 0]] > 0.0).then(draw), signal: Some(signal) }
    }

    pub fn of(instance: &Instance, sites: Sites<'a>) -> Self {
        let (share, side) = (|whole: &[f64]| Buffer::copy_of(&whole[sites.own()]), &instance.sides[0]);
        let (signal, lambda) = (instance.signal.as_ref().map(|blocks| share(&blocks[0])), side.lambda[[0, 0]]);
        Self { sites, signal, lambda, side: (lambda > 0.0).then(|| share(&side.observations)) }
    }

    pub fn side_field(&self) -> SideField<'_> {
        SideField { root: self.lambda.sqrt(), observations: self.side.as_deref() }
    }

    /// Σ ln ζ(Γ + λ, Bᵢ + √λ·Yᵢ), where B is `factor` times `field`. Collective.
    pub fn ln_mass(&self, prior: &dyn ScalarPrior, precision: f64, factor: f64, field: &[f64]) -> f64 {
        let (side, tilted) = (self.side_field(), prior.tilt(precision + self.lambda));
        self.sites.sum(|block| {
            let mut fields: Vec<f64> = field[block.clone()].iter().map(|field| factor * field).collect();
            side.add_to(block.start, &mut fields);
            tilted.total_ln_mass(&fields)
        })
    }

    /// Whether −B has the larger [`Self::ln_mass`]. Rounding does not choose for a symmetric prior. Collective.
    pub fn prefers_the_opposite(&self, prior: &dyn ScalarPrior, precision: f64, factor: f64, field: &[f64]) -> bool {
        let [kept, turned] = [factor, -factor].map(|factor| self.ln_mass(prior, precision, factor, field));
        self.sites.comm.any(turned - kept > 1e-9 * (kept.abs() + self.sites.n() as f64))
    }
}

/// √λ·Y, for any thread.
#[derive(Clone, Copy)]
pub struct SideField<'a> {
    root: f64,
    observations: Option<&'a [f64]>,
}

impl SideField<'_> {
    pub fn at(self, place: usize) -> f64 {
        self.observations.map_or(0.0, |observations| self.root * observations[place])
    }

    /// Adds it to some `fields` from the place `first` on.
    pub fn add_to(self, first: usize, fields: &mut [f64]) {
        if let Some(observations) = self.observations {
            update(fields, &observations[first..first + fields.len()], move |field, y| field + self.root * y);
        }
    }
}
