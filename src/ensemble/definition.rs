//! What an ensemble provides, and what it is made from.

use super::structure::{Population, Variances};
use super::{Coupling, Demand, Equivalent, MatrixCost, SpectralLaw};
use crate::error::Result;
use crate::operator::{Diagonal, Rotation, Sites};
use crate::parallel::CheckStop;
use crate::random::{Key, Stream};
use num_complex::Complex64;
use std::sync::Arc;

/// A distribution of symmetric N×N matrices J.
pub trait Ensemble {
    /// The limiting law of the eigenvalues; `None` if a sample's own eigenvalues have to stand in for it.
    fn spectral_law(&self) -> Option<SpectralLaw>;

    /// That of the resolvent at z, for N sites; `None` if only a sample can tell it.
    fn equivalent(&self, z: Complex64, n: usize, _: CheckStop) -> Result<Option<Equivalent>> {
        Ok(self.spectral_law().map(|law| Equivalent::of_law(&law, z, n)))
    }

    /// Whether a product takes far less than N² flops, although J is given entry by entry.
    fn is_sparse(&self) -> bool {
        false
    }

    /// Whether a sample depends on the products that are taken with it, and so cannot be drawn again for a checkpoint.
    fn is_drawn_by_its_products(&self) -> bool {
        false
    }

    /// The patterns that J is made of, if it is.
    fn patterns(&self) -> Option<&dyn Patterns> {
        None
    }

    /// Of one sample on so many ranks.
    fn cost(&self, ranks: usize, demand: Demand) -> MatrixCost;

    /// The sample that `key` names, which depends on neither the ranks nor the demand. Collective.
    fn draw<'a>(&'a self, sites: Sites<'a>, key: Key, demand: Demand) -> Box<dyn Coupling + 'a>;

    /// The same sample as FᵀΛF, with this rank's share of Λ, if its eigenvectors take no decomposition. Collective.
    fn draw_diagonalised<'a>(&self, _: Sites<'a>, _: Key) -> Option<(Rotation<'a>, Diagonal)> {
        None
    }

    /// The matrix whose eigenvalues stand in for a missing spectral law. Collective.
    fn draw_for_law<'a>(&'a self, sites: Sites<'a>, seed: u64) -> Box<dyn Coupling + 'a> {
        self.draw(sites, Key { seed, sample: 0 }, Demand::of_products(0))
    }
}

/// The vectors ξ that a Hopfield model stores.
pub trait Patterns: Sync {
    fn count(&self) -> usize;

    /// Writes a pattern of the sample that `key` names, from `first_site` on.
    fn fill(&self, key: Key, pattern: usize, first_site: usize, out: &mut [f64]);
}

/// The ensembles of one name, which differ in their parameters.
#[derive(Clone, Copy, Debug)]
pub struct Family {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub help: &'static str,
    /// The settings that matter to it. The user is warned of any other that is given.
    pub uses: &'static [Parameter],
    /// Whether N and the number of ranks must be powers of two.
    pub needs_powers_of_two: bool,
    /// Whether J is a Wigner matrix, as Bolthausen's iteration needs.
    pub is_wigner: bool,
    /// Checks the parameters, and allocates nothing large.
    pub ensemble: fn(&Parameters) -> Result<Box<dyn Ensemble>>,
}

/// A setting that only some families use.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Parameter {
    Entries,
    Phi,
    Spectrum,
    Signs,
    Variances,
    Population,
    /// J is given entry by entry, so there is a choice of how to apply its resolvent.
    ResolventMethod,
}

#[derive(Clone)]
pub struct Parameters {
    pub n: usize,
    pub entries: EntryLaw,
    /// φ, the patterns per site.
    pub phi: f64,
    pub spectrum: Spectrum,
    /// Whether J is conjugated by a diagonal S of random signs.
    pub signed: bool,
    pub variances: Variances,
    pub population: Option<Arc<Population>>,
}

impl Parameters {
    #[cfg(test)]
    pub fn plain(n: usize) -> Self {
        let (entries, spectrum, variances) = (EntryLaw::Gaussian, Spectrum::Signs, Variances::Equal);
        Self { n, entries, phi: 1.0, spectrum, signed: true, variances, population: None }
    }

    /// This rank's share of S.
    pub fn signs(&self, sites: Sites, key: Key) -> Diagonal {
        if self.signed { Diagonal::signs(key.stream("signs"), sites.own()) } else { Diagonal::Constant(1.0) }
    }
}

/// Eigenvalues that are chosen apart from the eigenvectors.
#[derive(Clone)]
pub enum Spectrum {
    /// Independent fair signs.
    Signs,
    /// The law's quantiles at (k + ½)/N, in random order.
    Quantiles(SpectralLaw),
}

/// The law of independent matrix entries: sign-symmetric, of variance 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EntryLaw {
    Gaussian,
    Rademacher,
    Uniform,
    Laplace,
    /// With ν > 2 degrees of freedom.
    Student {
        nu: f64,
    },
}

impl EntryLaw {
    /// Fills `out` with a stream's values from `first` on.
    pub fn draw(self, stream: Stream, first: usize, out: &mut [f64]) {
        match self {
            Self::Gaussian => stream.normals(first, out),
            Self::Rademacher => stream.signs(first, out),
            Self::Laplace => stream.laplace(first, out),
            Self::Student { nu } => stream.student(nu, first, out),
            Self::Uniform => {
                stream.uniforms(first, out);
                out.iter_mut().for_each(|u| *u = (*u - 0.5) * 12f64.sqrt());
            }
        }
    }

    /// `None` if it is infinite.
    pub fn fourth_moment(self) -> Option<f64> {
        match self {
            Self::Gaussian => Some(3.0),
            Self::Rademacher => Some(1.0),
            Self::Uniform => Some(1.8),
            Self::Laplace => Some(6.0),
            Self::Student { nu } => (nu > 4.0).then(|| 3.0 * (nu - 2.0) / (nu - 4.0)),
        }
    }
}
