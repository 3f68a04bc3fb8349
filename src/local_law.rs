//! The local law of the resolvent, and the four conditions on a semi-random matrix.

use crate::ensemble::{Instance, Profile};
use crate::operator::Outcome;
use crate::operator::vector::{Space, dot, largest_of};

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

/// The largest entries, in magnitude, that the checks have seen.
struct Extremes<'a> {
    profile: &'a Profile,
    /// δ in X = M + (m₁ + δ)I.
    delta: f64,
    /// Of X − m₁I and M, and then those that need the square: X² − m₂I, and M² − σ_ψ²I off and on the diagonal.
    largest: [f64; 5],
    /// The row or column in which each lies.
    lines: [usize; 5],
}

impl Extremes<'_> {
    fn raise(&mut self, line: usize, values: [f64; 5]) {
        for (k, value) in values.map(f64::abs).into_iter().enumerate() {
            if value > self.largest[k] {
                (self.largest[k], self.lines[k]) = (value, line);
            }
        }
    }

    /// Takes a stretch of a line of M and of M², with the place of the diagonal entry in it.
    fn see(&mut self, line: usize, m: &[f64], square: &[f64], diagonal: Option<usize>) {
        // X = M + cI, so X² − m₂ = M² + 2cM + δ(m₁ + c) − σ_ψ², where c = m₁ + δ.
        let (Profile { mean, variance, .. }, delta) = (*self.profile, self.delta);
        let (centre, place) = (mean + delta, diagonal.unwrap_or(m.len()));
        for part in [0..place, m.len().min(place + 1)..m.len()] {
            let (m, square) = (&m[part.clone()], &square[part]);
            let entry = largest_of(m, square, |m, _| m);
            let deviation = largest_of(m, square, move |m, square| square + 2.0 * centre * m);
            self.raise(line, [entry, entry, deviation, largest_of(m, square, |_, square| square), 0.0]);
        }
        if let Some(i) = diagonal {
            let gram = square[i] - variance;
            self.raise(line, [m[i] + delta, m[i], gram + 2.0 * centre * m[i] + delta * (mean + centre), 0.0, gram]);
        }
    }

    /// Forgets the extremes that need the square, and returns the lines that hold them. Collective.
    fn take_square_lines(&mut self, space: Space) -> Vec<usize> {
        let mut overall = self.largest;
        space.comm.max_each(&mut overall);
        let mut lines = [2, 3, 4].map(|k| if self.largest[k] == overall[k] { self.lines[k] as f64 } else { 0.0 });
        space.comm.max_each(&mut lines);
        self.largest[2..].fill(0.0);
        lines.map(|line| line as usize).into()
    }

    /// Sees these columns exactly, and returns this rank's part of their diagonal entries of M². Collective.
    fn probe(&mut self, instance: &mut dyn Instance, space: Space, columns: &[usize]) -> Outcome<f64> {
        let mut diagonal_sum = 0.0;
        for &site in columns {
            let (mut column, mut square) = (space.unit(site), space.zeros());
            instance.apply(&mut column)?;
            square.copy_from_slice(&column);
            instance.apply(&mut square)?;
            let diagonal = space.sites().contains(&site).then(|| site - space.sites().start);
            self.see(site, &column, &square, diagonal);
            diagonal_sum += diagonal.map_or(0.0, |i| square[i]);
        }
        Ok(diagonal_sum)
    }
}

impl LocalLaw {
    /// Looks at `columns` evenly spaced columns, which must be all N for a stored M. Collective.
    pub fn measure(instance: &mut dyn Instance, space: Space, profile: &Profile, columns: usize) -> Outcome<Self> {
        let n = space.n();
        let mut extremes = Extremes { profile, delta: instance.centring_error(), largest: [0.0; 5], lines: [0; 5] };
        let mut trace = 0.0;
        let is_stored = instance.visit_rough_square(&mut |m, square| {
            let i = m.len() - 1;
            extremes.see(i, m, square, Some(i));
            trace += 2.0 * dot(m, m) - m[i] * m[i];
        });
        if is_stored {
            // Single precision only says where the largest entries are; their values are found anew.
            let lines = extremes.take_square_lines(space);
            extremes.probe(instance, space, &lines)?;
        } else {
            let spaced = (0..columns).map(|k| ((2 * k + 1) as u128 * n as u128 / (2 * columns) as u128) as usize);
            trace = extremes.probe(instance, space, &spaced.collect::<Vec<_>>())? * n as f64 / columns as f64;
        }
        space.comm.max_each(&mut extremes.largest);
        let [first, max_entry, second, gram_off_diagonal, gram_diagonal] = extremes.largest;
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
