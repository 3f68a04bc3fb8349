//! The state of an adaptive search between two inversions.

use crate::checkpoint::{StateReader, StateWriter};
use crate::error::Collective;
use crate::ising::covariance::Covariance;
use crate::ising::descent::Iterate;
use crate::operator::vector::update;
use crate::operator::{Buffer, Outcome, Sites};
use serde::{Deserialize, Serialize};

/// The rounding error of φ/N.
const ROUNDING: f64 = 1e-13;
/// Their name in a checkpoint.
const VECTORS: &str = "vectors of the adaptive trial";

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Counts {
    /// An inversion counts as a step too.
    pub steps: usize,
    pub inversions: usize,
}

/// Where a round can go back to.
pub struct LineSearch {
    /// Λ of the last good inversion.
    pub origin: Buffer,
    /// Of that inversion. It is −∞ after a rough one, whose φ is no measure for the next.
    pub log_determinant: f64,
    /// Between v and the diagonal of that C, in root mean square.
    pub distance: f64,
    /// Newton's step on φ from there.
    pub direction: Buffer,
    /// The share of it that is tried next.
    pub share: f64,
}

impl LineSearch {
    /// A precision that falls takes the step in 1/Λᵢ. So it stays positive, and is exact for a free spin that leaves saturation.
    pub fn next_precisions(&mut self) -> Buffer {
        let (mut precisions, share) = (self.origin.clone(), self.share);
        update(&mut precisions, &self.direction, move |origin, direction| {
            let step = share * direction;
            if step < 0.0 { origin / (1.0 - step / origin) } else { origin + step }
        });
        self.share /= 2.0;
        precisions
    }

    /// Whether φ is no higher than at the origin. Collective.
    fn accepts(&self, sites: Sites, covariance: &Covariance, variances: &[f64]) -> bool {
        let (new, old) = (&covariance.precisions, &self.origin);
        let of_sites = sites.mean(&sites.vector(|i| (new[i] - old[i]) * variances[i] - (new[i] / old[i]).ln()));
        of_sites - (covariance.log_determinant - self.log_determinant) / sites.n() as f64 <= ROUNDING
    }
}

/// What the next inversion is to test.
pub struct Trial {
    pub iterate: Iterate,
    /// Λ.
    pub precisions: Buffer,
    /// `None` before the first good inversion.
    pub line: Option<LineSearch>,
    pub counts: Counts,
}

impl Trial {
    /// Whether the inversion at its precisions is a good one. Collective.
    pub fn accepts(&self, sites: Sites, covariance: &Covariance) -> bool {
        self.line.as_ref().is_none_or(|line| line.accepts(sites, covariance, &self.iterate.variances))
    }

    /// After an inversion that was not good.
    pub fn go_back(&mut self) {
        match &mut self.line {
            Some(line) => self.precisions = line.next_precisions(),
            // Large enough precisions make Λ − K positive definite.
            None => self.precisions.iter_mut().for_each(|precision| *precision *= 2.0),
        }
    }

    pub fn save(&self, sites: Sites, part: &str, state: &mut StateWriter) {
        let Self { iterate, precisions, line, counts } = self;
        state.value(part, &(counts, line.as_ref().map(|line| [line.log_determinant, line.distance, line.share])));
        let of_line = line.iter().flat_map(|line| [&line.origin, &line.direction]);
        sites.save(state, VECTORS, [&iterate.z, precisions].into_iter().chain(of_line));
    }

    /// `iterate_at` takes z. Collective.
    pub fn restore(
        sites: Sites,
        part: &str,
        state: &StateReader,
        iterate_at: impl Fn(Buffer) -> Outcome<Iterate>,
    ) -> Collective<Outcome<Self>> {
        let (counts, line): (Counts, Option<[f64; 3]>) = state.value(part)?;
        let mut vectors = sites.restore(state, VECTORS)?.into_iter();
        let mut next = || vectors.next().expect("the list is as it was saved");
        let (iterate, precisions) = (iterate_at(next()), next());
        let line = line.map(|[log_determinant, distance, share]| LineSearch {
            origin: next(),
            direction: next(),
            log_determinant,
            distance,
            share,
        });
        Ok(iterate.map(|iterate| Self { iterate, precisions, line, counts }))
    }
}
