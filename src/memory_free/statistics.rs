//! What is measured of the iterates, in one pass through them. The Hermite means test the Gaussian
//! limit (Dudeja, Lu and Sen, arXiv:2204.04281, Theorem 3).

use crate::operator::histogram::{BIN_WIDTH, BINS, add_counts};
use crate::operator::vector::{BLOCK, add_block_dots, dot};
use crate::operator::{Diagonal, Sites};
use crate::simd::vectorise;
use ndarray::{Array2, arr1};
use serde::{Deserialize, Serialize};

/// The highest Hermite polynomial.
pub const DEGREES: usize = 6;

/// What the iterates are measured against.
#[derive(Clone, Copy)]
pub struct Reference<'a> {
    pub sites: Sites<'a>,
    /// h.
    pub field: &'a Diagonal,
    /// The predicted σₜ², for t = 0…T.
    pub variances: &'a [f64],
}

/// One iterate's sums over sites, in the flat array that the ranks add up.
struct IterateSums<'a> {
    along_field: &'a mut f64,
    powers: &'a mut [f64],
    counts: &'a mut [f64],
    /// With each iterate up to itself.
    products: &'a mut [f64],
}

impl<'a> IterateSums<'a> {
    fn within(sums: &'a mut [f64]) -> Self {
        let (powers, rest) = sums.split_at_mut(DEGREES);
        let (counts, rest) = rest.split_at_mut(BINS);
        let (along_field, products) = rest.split_at_mut(1);
        Self { along_field: &mut along_field[0], powers, counts, products }
    }
}

/// Row t describes zᵗ. What was not reached or is undefined is NaN.
#[derive(Serialize, Deserialize)]
pub struct Statistics {
    /// zˢ·zᵗ/N.
    pub covariance: Array2<f64>,
    /// ‖zᵗ − zᵗ⁻¹‖²/N.
    pub step: Vec<f64>,
    /// h·zᵗ/N.
    pub field_overlap: Vec<f64>,
    /// The density of zᵗ/σₜ.
    pub histogram: Array2<f64>,
    /// The means of the normalised Hermite polynomials H₁… of zᵗ/σₜ.
    pub hermite: Array2<f64>,
}

impl Statistics {
    /// What they take for `len` iterates.
    pub fn bytes(len: f64) -> f64 {
        8.0 * len * (len + (2 + BINS + DEGREES) as f64)
    }

    pub fn new(len: usize) -> Self {
        let unknown = |width: usize| Array2::from_elem((len, width), f64::NAN);
        Self {
            covariance: unknown(len),
            step: vec![f64::NAN; len],
            field_overlap: vec![f64::NAN; len],
            histogram: unknown(BINS),
            hermite: unknown(DEGREES),
        }
    }

    /// Measures the consecutive `iterates`, of which the first is z at `first`, but for the first
    /// `known` ones: those only enter the covariance. Collective.
    pub fn measure(&mut self, reference: Reference, iterates: &[&[f64]], first: usize, known: usize) {
        let Reference { sites, field, variances } = reference;
        let width = DEGREES + BINS + 1 + iterates.len();
        let mut means = sites.sums((iterates.len() - known) * width, |block, sums| {
            let h = &mut [0.0; BLOCK][..block.len()];
            field.fill(block.start, h);
            // The last comes first, since its products fetch the others from memory side by side.
            for (k, sums) in (known..iterates.len()).zip(sums.chunks_mut(width).map(IterateSums::within)).rev() {
                let z = &iterates[k][block.clone()];
                add_block_dots(sums.products, &iterates[..=k], block.start, z);
                let scale = variances[first + k].sqrt().recip();
                if scale.is_finite() {
                    add_powers(sums.powers, z, scale);
                    add_counts(sums.counts, z, scale / BIN_WIDTH);
                }
                *sums.along_field += dot(h, z);
            }
        });
        means.iter_mut().for_each(|sum| *sum /= sites.n() as f64);
        for (t, means) in (first + known..).zip(means.chunks_mut(width).map(IterateSums::within)) {
            self.field_overlap[t] = *means.along_field;
            for (s, &product) in (first..=t).zip(&*means.products) {
                self.covariance[(t, s)] = product;
                self.covariance[(s, t)] = product;
            }
            if variances[t] > 0.0 {
                self.histogram.row_mut(t).assign(&(arr1(means.counts) / BIN_WIDTH));
                self.hermite.row_mut(t).assign(&arr1(&hermite_means(means.powers)));
            }
        }
    }
}

/// Adds Σ (scale·z)ᵏ for k = 1…6.
fn add_powers(sums: &mut [f64], z: &[f64], scale: f64) {
    const LANES: usize = 4;
    let (groups, rest) = z.as_chunks::<LANES>();
    let mut last = [0.0; LANES];
    last[..rest.len()].copy_from_slice(rest);
    let lanes = vectorise!({
        let mut lanes = [[0.0; LANES]; DEGREES];
        for groups in [groups, &[last]] {
            for group in groups {
                crate::simd::keep_iterations_apart();
                for lane in 0..LANES {
                    let x = scale * group[lane];
                    let (square, cube) = (x * x, x * x * x);
                    let powers = [x, square, cube, square * square, square * cube, cube * cube];
                    for degree in 0..DEGREES {
                        lanes[degree][lane] += powers[degree];
                    }
                }
            }
        }
        lanes
    });
    sums.iter_mut().zip(lanes).for_each(|(sum, lanes)| *sum += lanes.iter().sum::<f64>());
}

/// From the means of x, x², …, x⁶.
fn hermite_means(m: &[f64]) -> [f64; DEGREES] {
    [
        m[0],
        (m[1] - 1.0) / 2f64.sqrt(),
        (m[2] - 3.0 * m[0]) / 6f64.sqrt(),
        (m[3] - 6.0 * m[1] + 3.0) / 24f64.sqrt(),
        (m[4] - 10.0 * m[2] + 15.0 * m[0]) / 120f64.sqrt(),
        (m[5] - 15.0 * m[3] + 45.0 * m[1] - 15.0) / 720f64.sqrt(),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operator::histogram::bin_centres;
    use crate::operator::vector::assert_near;
    use crate::parallel::Comm;
    use crate::random::Key;

    #[test]
    fn the_fused_pass_matches_plain_sums() {
        let (comm, n, stream) = (Comm::solo(), 2 * BLOCK + 7, Key { seed: 1, sample: 0 }.stream("test"));
        let sites = Sites::new(n, &comm);
        let iterates = [&sites.normals(stream)[..], &sites.normals(stream.lane(1))[..]];
        let mean = |f: &dyn Fn(usize) -> f64| (0..n).map(f).sum::<f64>() / n as f64;
        // The predicted variance is too small, so both tails fall outside the bins.
        let x = |i: usize| iterates[1][i] / 0.4;
        let hermite = |degree: usize, x: f64| {
            (0..degree)
                .fold((0.0, 1.0), |(below, h), k| (h, (x * h - (k as f64).sqrt() * below) / (k as f64 + 1.0).sqrt()))
                .1
        };
        crate::simd::on_each_instruction_set(|| {
            let mut statistics = Statistics::new(3);
            let reference = Reference { sites, field: &Diagonal::Constant(2.0), variances: &[1.0, 0.16, 1.0] };
            statistics.measure(reference, &iterates, 0, 0);
            let density = |centre: f64| mean(&|i| f64::from((x(i) - centre).abs() < BIN_WIDTH / 2.0)) / BIN_WIDTH;
            let densities: Vec<f64> = bin_centres().into_iter().map(density).collect();
            assert_near(&statistics.histogram.row(1).to_vec(), &densities, 1e-14);
            let moments: Vec<f64> = (1..=DEGREES).map(|degree| mean(&|i| hermite(degree, x(i)))).collect();
            assert_near(&statistics.hermite.row(1).to_vec(), &moments, 1e-10);
            assert_near(&[statistics.covariance[(1, 0)]], &[mean(&|i| iterates[0][i] * iterates[1][i])], 1e-14);
            assert_near(&statistics.field_overlap[..1], &[mean(&|i| 2.0 * iterates[0][i])], 1e-14);
            assert!(statistics.covariance[(0, 2)].is_nan());
        });
    }
}
