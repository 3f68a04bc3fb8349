//! The matrix ensembles, one file each, and their spectral laws.

mod cost;
mod covariance;
mod dense;
mod entries;
mod explicit;
mod instance;
mod involution;
mod iterative;
mod law;
mod profile;
mod rotated;
pub mod user;
mod wigner;

pub use cost::{Demand, Work};
pub use entries::Entries;
pub use explicit::{Method, Use};
pub use instance::Instance;
pub use law::Law;
pub use profile::Profile;
pub use rotated::Eigenvalues;

use crate::operator::dense::Blocks;
use crate::operator::diagonal::Diagonal;
use crate::operator::fast::chirp::Wave;
use crate::operator::vector::Space;
use crate::random::Key;
use covariance::Covariance;
use explicit::Explicit;
use involution::Involution;
use rotated::Rotated;
use user::UserMatrix;
use wigner::Wigner;

#[derive(Clone)]
pub enum Family {
    Wigner(Entries),
    Covariance {
        entries: Entries,
        patterns: usize,
    },
    Wave(Wave),
    Walsh,
    Hadamard(Eigenvalues),
    Haar(Eigenvalues),
    /// The matrix is `None` until it has been read.
    User {
        matrix: Option<UserMatrix>,
        sparse_entries: Option<usize>,
    },
}

/// A distribution of N×N matrices, and how to compute with them.
#[derive(Clone)]
pub struct Ensemble {
    pub n: usize,
    pub family: Family,
    /// Whether to conjugate by random signs, in the families that have none of their own.
    pub signed: bool,
    /// For the families that are given entry by entry.
    pub method: Method,
}

impl Ensemble {
    pub fn is_matrix_free(&self) -> bool {
        !matches!(self.family, Family::Wigner(_) | Family::Covariance { .. } | Family::User { .. })
    }

    /// Whether M is stored, so that the checks see all of its entries.
    pub fn is_dense(&self) -> bool {
        !self.is_matrix_free() && !matches!(self.method, Method::Iterative { .. })
    }

    /// Whether N and the number of ranks must be powers of two.
    pub fn needs_powers_of_two(&self) -> bool {
        matches!(self.family, Family::Walsh | Family::Hadamard(_))
    }

    /// The sample that `key` names. Collective.
    pub fn draw<'a>(
        &self,
        space: Space<'a>,
        law: &Law,
        profile: Profile,
        key: Key,
        usage: Use,
    ) -> Box<dyn Instance + 'a> {
        let (blocks, stream) = (Blocks::new(self.n, space.comm.size(), space.comm.rank()), key.stream("matrix"));
        let sign_stream = key.stream("signs");
        let signs = || if self.signed { Diagonal::signs(sign_stream, space.sites()) } else { Diagonal::Constant(1.0) };
        match self.family {
            Family::Wigner(entries) => {
                Wigner { blocks, entries, stream }.into_instance(space, profile, self.method, usage)
            }
            Family::Covariance { entries, patterns } => {
                Covariance { blocks, patterns, entries, stream }.into_instance(space, profile, self.method, usage)
            }
            Family::Wave(wave) => Box::new(Involution::wave(space, profile, wave, &signs())),
            Family::Walsh => Box::new(Involution::walsh(space, profile, signs())),
            Family::Hadamard(draw) => Box::new(Rotated::hadamard(space, profile, law, draw, key, signs())),
            Family::Haar(draw) => Box::new(Rotated::haar(space, profile, law, draw, key)),
            Family::User { ref matrix, .. } => {
                let matrix = matrix.as_ref().expect("the matrix is read before the first sample");
                let matrix = if self.signed { matrix.with_signs(sign_stream) } else { matrix.clone() };
                matrix.into_instance(space, profile, self.method, usage)
            }
        }
    }
}
