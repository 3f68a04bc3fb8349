//! θ = Uᵀ·diag(√ℓ)·W, where U and W are rows of two orthogonal matrices that are not stored (Dudeja, Sen and Lu,
//! arXiv:2208.02753).
//!
//! The rows are chosen, ordered and paired at random: with consecutive rows of a transform, VAMP diverges. The singular
//! values stay where the transform of x leaves them, so a step of a linear model moves no values between the ranks
//! beyond its two transforms.

use super::pairing::Pairing;
use super::solving::{Design, Solution, Target};
use super::spectrum::{DesignLaw, Traces, Variances};
use crate::elementary::ln;
use crate::operator::vector::{for_each_block, sum_of, update, update_all};
use crate::operator::{Buffer, Diagonal, Outcome, Rotation, Shape, Sites};
use crate::parallel::Comm;
use crate::random::Key;
use crate::simd::vectorise;

/// The orthogonal matrix of which W has some rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Basis {
    Haar,
    Hadamard,
    Cosine,
}

impl Basis {
    /// That of U. The rows need not be a power of two in number, so it is never Hadamard's.
    pub fn left(self) -> Self {
        if self == Self::Haar { self } else { Self::Cosine }
    }
}

pub struct FastDesign<'a> {
    sites: Sites<'a>,
    rows: Sites<'a>,
    right: Rotation<'a>,
    /// `None` stands for I.
    left: Option<Rotation<'a>>,
    /// √ℓ for each row of `right`, and 0 for those that W lacks.
    singular_values: Buffer,
    /// Of the rows of `right` and of `left` that share a singular value above 0.
    pairing: Pairing<'a>,
    rank: f64,
}

/// The min(rows, n) quantiles of the law by their place in rising order, before they are scaled.
fn quantiles(law: &DesignLaw, Shape { rows, columns }: Shape) -> impl Fn(usize) -> f64 + Sync {
    let (alpha, count) = (rows as f64 / columns as f64, rows.min(columns) as f64);
    move |place| law.quantile(alpha, (place as f64 + 0.5) / count)
}

impl<'a> FastDesign<'a> {
    /// Gaussian noise is the same in any basis, so a `linear` model of no more rows than sites does without U. A sign
    /// forgets the length of its row, so any other needs it. Collective.
    pub fn draw(basis: Basis, law: &DesignLaw, shape: Shape, is_linear: bool, key: Key, comm: &'a Comm) -> Self {
        let (sites, rows) = (Sites::new(shape.columns, comm), Sites::new(shape.rows, comm));
        let rotation = |basis: Basis, on: Sites<'a>, side: usize| {
            let signs = || Diagonal::signs(key.stream("design signs").lane(side), on.own());
            match basis {
                Basis::Haar => Rotation::haar(on, key.stream(["right rotation", "left rotation"][side])),
                Basis::Hadamard => Rotation::hadamard(on, signs()),
                Basis::Cosine => Rotation::cosine(on, signs()),
            }
        };
        let left = (!is_linear || shape.rows > shape.columns).then(|| rotation(basis.left(), rows, 1));

        // Each row of the transform gets a place in a random order, and the first places have the singular values.
        let (order, count) = (key.stream("design order"), shape.rows.min(shape.columns));
        let (shuffle, first, quantile) = (order.permutation(shape.columns), sites.own().start, quantiles(law, shape));
        let places = sites.vector(|site| shuffle(first + site) as f64);
        let mut singular_values =
            sites.vector(|site| if places[site] < count as f64 { quantile(places[site] as usize) } else { 0.0 });
        let scale = shape.columns as f64 * sites.mean(&singular_values) / shape.rows as f64;
        for_each_block(&mut singular_values, |_, block| block.iter_mut().for_each(|x| *x = (*x / scale).sqrt()));

        let shuffle = order.lane(1).permutation(shape.rows);
        let row_of = |site: usize| if left.is_some() { shuffle(places[site] as usize) } else { places[site] as usize };
        let paired = || (0..places.len()).filter(|&site| singular_values[site] > 0.0);
        let pairing = Pairing::new(rows, paired().map(|site| (site, row_of(site))));
        let rank = comm.sum(paired().count() as f64);
        Self { sites, rows, right: rotation(basis, sites, 0), left, singular_values, pairing, rank }
    }

    /// The singular values of a design of this law and shape, in falling order.
    pub fn singular_values(law: &DesignLaw, shape: Shape) -> Vec<f64> {
        let squares: Vec<f64> = (0..shape.rows.min(shape.columns)).rev().map(quantiles(law, shape)).collect();
        let scale = squares.iter().sum::<f64>() / shape.rows as f64;
        squares.into_iter().map(|square| (square / scale).sqrt()).collect()
    }

    /// Uᵀ·`coordinates`.
    fn on_rows(&self, coordinates: &[f64]) -> Outcome<Buffer> {
        let mut values = self.rows.zeros();
        self.pairing.copy_to_rows(coordinates, &mut values);
        self.left.iter().try_for_each(|left| left.rotate_back(&mut values))?;
        Ok(values)
    }
}

impl Design for FastDesign<'_> {
    fn sites(&self) -> Sites<'_> {
        self.sites
    }

    fn rows(&self) -> Sites<'_> {
        self.rows
    }

    fn mean_square(&self) -> f64 {
        1.0
    }

    fn apply(&self, x: &[f64]) -> Outcome<Buffer> {
        let mut coordinates = self.sites.zeros();
        self.right.rotate_into(x, &mut coordinates)?;
        update_all(&mut coordinates, &self.singular_values, |x, value| x * value);
        self.on_rows(&coordinates)
    }

    fn target(&self, values: Buffer) -> Outcome<Target> {
        let (mut rotated, mut coordinates) = (values.clone(), self.sites.zeros());
        self.left.iter().try_for_each(|left| left.rotate(&mut rotated))?;
        self.pairing.move_to_sites(&mut rotated, &mut coordinates);
        Ok(Target { values, coordinates, unreached: self.rows.dot(&rotated, &rotated) })
    }

    /// With a = Up − √ℓ∘Wr and b = a/(σ + τℓ), e = Wᵀ(√ℓ∘b), and the fit θ(r + τe) is Uᵀ(Up − σb) = p − σg.
    fn solve(&self, p: &Target, r: &[f64], at: Variances, e: &mut [f64], g: Option<&mut [f64]>) -> Outcome<Solution> {
        let (Variances { guess: tau, observation: sigma }, values) = (at, &self.singular_values[..]);
        self.right.rotate_into(r, e)?;
        let sums = self.sites.write_and_sum(e, 4, |first, block, sums| {
            let (values, seen) = (&values[first..][..block.len()], &p.coordinates[first..][..block.len()]);
            let mut inverses = [0.0; crate::operator::vector::BLOCK];
            let inverses = &mut inverses[..block.len()];
            update(
                inverses,
                values,
                move |_, value| if value > 0.0 { (sigma + tau * value * value).recip() } else { 0.0 },
            );
            update(block, values, |x, value| x * value);
            update(block, seen, |fit, seen| seen - fit);
            vectorise!({
                sums[0] += sum_of(inverses, values, |inverse, value| inverse * value * value);
                sums[1] += sum_of(inverses, inverses, |inverse, _| inverse);
                sums[2] += sum_of(inverses, block, |inverse, a| (inverse * a) * (inverse * a));
                sums[3] += sum_of(inverses, block, |inverse, a| inverse * a * a);
            });
            update(block, inverses, |a, inverse| a * inverse);
            update(block, values, |b, value| b * value);
        });
        if let Some(g) = g {
            let fit = |site: usize| p.coordinates[site] - sigma * e[site] / values[site];
            g.copy_from_slice(&self.on_rows(&self.sites.vector(fit))?);
            update_all(g, &p.values, move |fit, p| (p - fit) / sigma);
        }
        self.right.rotate_back(e)?;
        let n = self.sites.n() as f64;
        Ok(Solution {
            traces: Traces::new([sums[0] / n, sums[1] / n], self.rank / n, self.rows.n() as f64 / n, sigma),
            score_square: sums[2] + p.unreached / (sigma * sigma),
            misfit: sums[3] + p.unreached / sigma,
        })
    }

    fn ln_gain(&self, at: Variances) -> f64 {
        let (ratio, values) = (at.guess / at.observation, &self.singular_values[..]);
        self.sites
            .sum(|block| vectorise!(sum_of(&values[block.clone()], &values[block], |a, b| ln(1.0 + ratio * a * b))))
    }

    fn visit_rows(&self, visit: &mut dyn FnMut(usize, usize, &[f64])) -> Outcome<()> {
        for row in 0..self.rows.n() {
            let mut entries = self.target(self.rows.unit(row))?.coordinates;
            update_all(&mut entries, &self.singular_values, |x, value| x * value);
            self.right.rotate_back(&mut entries)?;
            visit(row, self.sites.own().start, &entries);
        }
        Ok(())
    }
}
