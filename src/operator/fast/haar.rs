//! A Haar orthogonal matrix U that is drawn as products need it (Y. M. Lu, arXiv:2101.07464).
//!
//! Two frames, each a product of k reflectors, hold what is known: U maps column j of one to ±column
//! j of the other, for j < k. A vector's part outside those columns becomes its frame's next column,
//! and its image is a fresh uniform direction outside the other frame's columns. The law is exact,
//! but the matrix depends on the order of the products.

use crate::buffer::Buffer;
use crate::operator::Sites;
use crate::operator::diagonal::Diagonal;
use crate::operator::vector::{add_block_combination, add_block_dots, add_scaled, dot};
use crate::random::Stream;

/// A new part this much shorter than its vector is rounding error, and gets no column.
const NEGLIGIBLE: f64 = 16.0 * f64::EPSILON;

/// U = L·diag(signs)·Rᵀ, as far as it is known.
pub struct LazyHaar<'a> {
    sites: Sites<'a>,
    stream: Stream,
    left: HouseholderFrame,
    right: HouseholderFrame,
    signs: Vec<f64>,
}

#[derive(Clone, Copy)]
pub enum HaarFactor {
    U,
    UTranspose,
}

impl<'a> LazyHaar<'a> {
    pub fn new(sites: Sites<'a>, stream: Stream) -> Self {
        Self { sites, stream, left: HouseholderFrame::default(), right: HouseholderFrame::default(), signs: Vec::new() }
    }

    /// x ← Ux or Uᵀx. Collective.
    pub fn multiply(&mut self, factor: HaarFactor, x: &mut [f64]) {
        let is_forward = matches!(factor, HaarFactor::U);
        let products = self.sites.dots(&if is_forward { &self.right } else { &self.left }.reflectors, x);
        let coordinates = self.carry_over(factor, x, products);
        let frame = if is_forward { &self.left } else { &self.right };
        frame.expand(self.sites, &coordinates, x, |_, _, _| ());
    }

    /// x ← U·D·Uᵀ·x. Collective.
    pub fn conjugate(&mut self, diagonal: &Diagonal, x: &mut [f64]) {
        let sites = self.sites;
        let products = sites.dots(&self.left.reflectors, x);
        let coordinates = self.carry_over(HaarFactor::UTranspose, x, products);
        // The pass that makes D·Uᵀ·x has the reflectors in the cache, so it takes the products for U too.
        let reflectors = &self.right.reflectors;
        let products = self.right.expand(sites, &coordinates, x, |first, block, products| {
            diagonal.multiply(first, block);
            add_block_dots(products, reflectors, first, block);
        });
        let coordinates = self.carry_over(HaarFactor::U, x, products);
        self.left.expand(sites, &coordinates, x, |_, _, _| ());
    }

    /// The coordinates of x's image in the frame to which the `factor` maps. It takes x's `products` with the
    /// reflectors of the other.
    fn carry_over(&mut self, factor: HaarFactor, x: &[f64], products: Vec<f64>) -> Vec<f64> {
        let (from, to) = match factor {
            HaarFactor::U => (&mut self.right, &mut self.left),
            HaarFactor::UTranspose => (&mut self.left, &mut self.right),
        };
        let mut coordinates = from.absorb(self.sites, x, products);
        if coordinates.len() > self.signs.len() {
            self.signs.push(to.extend_at_random(self.sites, self.stream.lane(self.signs.len())));
        }
        coordinates.iter_mut().zip(&self.signs).for_each(|(coordinate, sign)| *coordinate *= sign);
        coordinates
    }
}

/// A vector, parted after its first k entries.
struct Parted {
    /// Entries 0…k.
    head: Vec<f64>,
    /// The vector with zeros before entry k.
    tail: Buffer,
    /// Of the tail with each of the k reflectors, and with itself.
    products: Vec<f64>,
}

/// Q = H₀…Hₖ₋₁, where Hⱼ reflects along yⱼ, whose first j entries are zero. Methods are collective.
#[derive(Default)]
struct HouseholderFrame {
    reflectors: Vec<Buffer>,
    /// Row j holds yⱼ·yᵢ for i ≤ j, which lets all reflections be applied in one pass.
    gram: Vec<Vec<f64>>,
}

impl HouseholderFrame {
    /// The coordinates of x in the frame, which first gains a column if x is outside its span.
    /// It takes x's `products` with the reflectors.
    fn absorb(&mut self, sites: Sites, x: &[f64], products: Vec<f64>) -> Vec<f64> {
        let k = self.reflectors.len();
        // Qᵀx = x + Σ cⱼyⱼ, where reflection j sees x as changed by those before it.
        let mut weights = products;
        for j in 0..k {
            weights[j] = -2.0 * (weights[j] + dot(&self.gram[j][..j], &weights[..j])) / self.gram[j][j];
        }
        let parted = self.part(sites, |first, block| {
            block.copy_from_slice(&x[first..first + block.len()]);
            add_block_combination(block, first, &weights, &self.reflectors);
        });
        let mut coordinates = parted.head[..k].to_vec();
        if parted.products[k] > NEGLIGIBLE.powi(2) * dot(&coordinates, &coordinates) {
            coordinates.push(self.push(sites, parted));
        }
        coordinates
    }

    /// Adds a column that, times the returned sign, is uniform outside the present ones.
    fn extend_at_random(&mut self, sites: Sites, stream: Stream) -> f64 {
        let start = sites.own().start;
        let fresh = self.part(sites, |first, block| stream.normals(start + first, block));
        self.push(sites, fresh).signum()
    }

    /// Parts the vector that `fill` writes block by block, in the same pass.
    fn part(&self, sites: Sites, fill: impl Fn(usize, &mut [f64]) + Sync) -> Parted {
        let k = self.reflectors.len();
        let start = sites.own().start;
        let mut tail = sites.zeros();
        let mut head = sites.write_and_sum(&mut tail, 2 * (k + 1), |first, block, sums| {
            let (head, products) = sums.split_at_mut(k + 1);
            fill(first, block);
            for (site, entry) in (start + first..=k).zip(block.iter_mut()) {
                head[site] = if site < k { std::mem::take(entry) } else { *entry };
            }
            add_block_dots(products, &self.reflectors, first, block);
            products[k] += dot(block, block);
        });
        let products = head.split_off(k + 1);
        Parted { head, tail, products }
    }

    /// Adds the reflection that takes the tail to α·eₖ. Returns α.
    fn push(&mut self, sites: Sites, Parted { head, mut tail, mut products }: Parted) -> f64 {
        let k = self.reflectors.len();
        let alpha = -products[k].sqrt().copysign(head[k]);
        let mut row_k = vec![0.0; k];
        if sites.own().contains(&k) {
            let place = k - sites.own().start;
            tail[place] -= alpha;
            row_k = self.reflectors.iter().map(|y| y[place]).collect();
        }
        sites.comm.sum_each(&mut row_k);
        add_scaled(&mut products[..k], -alpha, &row_k);
        products[k] = 2.0 * alpha * (alpha - head[k]);
        self.reflectors.push(tail);
        self.gram.push(products);
        alpha
    }

    /// x ← Q·(coordinates, 0, …, 0). Each block then goes to `finish`, with its first place and one sum for each
    /// reflector to add to. Returns those sums.
    fn expand(
        &self,
        sites: Sites,
        coordinates: &[f64],
        x: &mut [f64],
        finish: impl Fn(usize, &mut [f64], &mut [f64]) + Sync,
    ) -> Vec<f64> {
        let k = self.reflectors.len();
        let own = &coordinates[sites.own().start.min(k)..sites.own().end.min(k)];
        let mut weights: Vec<f64> = self.reflectors.iter().map(|y| dot(&y[..own.len()], own)).collect();
        sites.comm.sum_each(&mut weights);
        for j in (0..k).rev() {
            let weight = -2.0 * weights[j] / self.gram[j][j];
            add_scaled(&mut weights[..j], weight, &self.gram[j][..j]);
            weights[j] = weight;
        }
        sites.write_and_sum(x, k, |first, block, sums| {
            block.fill(0.0);
            block.iter_mut().zip(own.iter().skip(first)).for_each(|(entry, &coordinate)| *entry = coordinate);
            add_block_combination(block, first, &weights, &self.reflectors);
            finish(first, block, sums);
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::statistics::Mean;
    use crate::operator::vector::{assert_near, test_vector};
    use crate::parallel::Comm;
    use crate::random::Key;

    fn image(haar: &mut LazyHaar, factor: HaarFactor, x: &[f64]) -> Vec<f64> {
        let mut y = x.to_vec();
        haar.multiply(factor, &mut y);
        y
    }

    #[test]
    fn stays_orthogonal_and_consistent_on_converging_vectors() {
        let comm = Comm::solo();
        for n in [1, 7, 3000] {
            let mut haar = LazyHaar::new(Sites::new(n, &comm), Key { seed: 1, sample: 0 }.stream("test"));
            let (mut x, mut pairs) = (test_vector(n, 0), Vec::new());
            for step in 0..100 {
                add_scaled(&mut x, 0.6f64.powi(step), &test_vector(n, step as u64 + 1));
                let y = image(&mut haar, HaarFactor::UTranspose, &x);
                image(&mut haar, HaarFactor::U, &y.iter().map(|y| y.tanh()).collect::<Vec<_>>());
                pairs.push((x.clone(), y));
            }
            for (x, y) in &pairs {
                assert_near(&image(&mut haar, HaarFactor::UTranspose, x), y, 1e-12);
                assert_near(&image(&mut haar, HaarFactor::U, y), x, 1e-12);
                assert!((dot(x, &pairs[3].0) - dot(y, &pairs[3].1)).abs() < 1e-13 * n as f64);
            }
        }
    }

    #[test]
    fn small_matrices_have_the_moments_of_haar_measure() {
        let comm = Comm::solo();
        let sites = Sites::new(4, &comm);
        let mut moments = [Mean::default(); 6];
        for sample in 0..4000 {
            let mut haar = LazyHaar::new(sites, Key { seed: 2, sample }.stream("test"));
            let first_row = image(&mut haar, HaarFactor::UTranspose, &sites.unit(0));
            let columns: Vec<Vec<f64>> = (0..4).map(|j| image(&mut haar, HaarFactor::U, &sites.unit(j))).collect();
            let u = |i: usize, j: usize| columns[j][i];
            assert!((first_row[2] - u(0, 2)).abs() < 1e-14);
            let trace: f64 = (0..4).map(|i| u(i, i)).sum();
            let cycle = u(0, 0) * u(0, 1) * u(1, 1) * u(1, 0);
            let values = [trace, trace * trace, u(3, 3), u(2, 1).powi(4), (u(0, 0) * u(1, 1)).powi(2), cycle];
            moments.iter_mut().zip(values).for_each(|(moment, value)| moment.add(value));
        }
        let n = 4.0;
        let pairings = n * (n - 1.0) * (n + 2.0);
        let exact = [0.0, 1.0, 0.0, 3.0 / (n * (n + 2.0)), (n + 1.0) / pairings, -1.0 / pairings];
        for (moment, exact) in moments.iter().zip(exact) {
            assert!((moment.value() - exact).abs() < 4.0 * moment.stderr(), "{moment:?} against {exact}");
        }
    }
}
