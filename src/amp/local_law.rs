//! The local law of the resolvent, and the four conditions on a semi-random matrix.

use crate::ensemble::{Instance, Profile};
use crate::linalg::Outcome;
use crate::linalg::vector::{Space, largest_of};

/// The rule of thumb: a deviation may be this many times that of Gaussian entries,
pub const LARGEST_RATIO: f64 = 2.5;
/// and one eigenvalue may carry this share of Tr M².
pub const LARGEST_SHARE: f64 = 0.25;

/// With X the resolvent (or J), m₁ and m₂ the law's means of X and X², and ‖·‖ the largest entry.
#[derive(Clone, Copy, Debug)]
pub struct LocalLaw {
    /// ‖X − m₁I‖ and ‖X² − m₂I‖.
    pub deviations: [f64; 2],
    /// The deviations over their [`typical_deviations`].
    pub ratios: [f64; 2],
    /// (a): ‖M‖.
    pub max_entry: f64,
    /// (b).
    pub operator_norm: f64,
    /// (c): the largest entry of M² off the diagonal.
    pub gram_off_diagonal: f64,
    /// (d): the largest |M²ᵢᵢ − σ_ψ²|.
    pub gram_diagonal: f64,
    /// The share of Tr M² that the largest eigenvalue carries.
    pub top_share: f64,
}

/// The expected largest of the entries in so many columns, were they Gaussian.
pub fn typical_deviations(profile: &Profile, n: usize, columns: usize) -> [f64; 2] {
    let largest = (2.0 * (n as f64 * columns as f64).max(2.0).ln() / n as f64).sqrt();
    [profile.variance, profile.square_variance].map(|variance| largest * variance.sqrt())
}

impl LocalLaw {
    /// Looks at `columns` evenly spaced columns, which must be all N for a stored M. Collective.
    pub fn measure(instance: &mut dyn Instance, space: Space, profile: &Profile, columns: usize) -> Outcome<Self> {
        let n = space.n();
        let probed: Vec<usize> =
            (0..columns).map(|k| ((2 * k + 1) as u128 * n as u128 / (2 * columns) as u128) as usize).collect();
        // X = M + cI, so X² − m₂ = M² + 2cM + δ(m₁ + c) − σ_ψ², where c = m₁ + δ.
        let delta = instance.centring_error();
        let centre = profile.mean + delta;
        let (mut largest, mut trace) = ([0.0f64; 5], 0.0);
        let mut raise = |values: [f64; 5]| {
            largest.iter_mut().zip(values).for_each(|(largest, value)| *largest = largest.max(value.abs()))
        };
        instance.visit_square(space, &probed, &mut |m, square, diagonal| {
            let place = diagonal.unwrap_or(m.len());
            for part in [0..place, m.len().min(place + 1)..m.len()] {
                let (m, square) = (&m[part.clone()], &square[part]);
                let entry = largest_of(m, square, |m, _| m);
                let deviation = largest_of(m, square, move |m, square| square + 2.0 * centre * m);
                raise([entry, deviation, entry, largest_of(m, square, |_, square| square), 0.0]);
            }
            if let Some(i) = diagonal {
                let gram = square[i] - profile.variance;
                raise([m[i] + delta, gram + 2.0 * centre * m[i] + delta * (profile.mean + centre), m[i], 0.0, gram]);
                trace += square[i] * n as f64 / columns as f64;
            }
        })?;
        space.comm.max_each(&mut largest);
        let [first, second, max_entry, gram_off_diagonal, gram_diagonal] = largest;
        let typical = typical_deviations(profile, n, columns);
        // Where the law allows no deviation, as for J² = I, only the centring makes one.
        let ratio = |deviation: f64, typical: f64| {
            if typical > 1e-7 * profile.variance { deviation / typical } else { f64::NAN }
        };
        let operator_norm = instance.operator_norm();
        Ok(Self {
            deviations: [first, second],
            ratios: [first / typical[0], ratio(second, typical[1])],
            max_entry,
            operator_norm,
            gram_off_diagonal,
            gram_diagonal,
            top_share: operator_norm.powi(2) / space.comm.sum(trace),
        })
    }

    /// A ratio that is undefined does not count against the matrix.
    pub fn passed(&self) -> bool {
        !(self.ratios.iter().any(|&ratio| ratio > LARGEST_RATIO) || self.top_share > LARGEST_SHARE)
    }
}
