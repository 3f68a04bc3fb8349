//! A Haar orthogonal matrix U that is drawn as products need it (Y. M. Lu, arXiv:2101.07464).
//!
//! Two frames, each a product of k reflectors, hold what is known: U maps column j of one to ±column
//! j of the other, for j < k. A vector's part outside those columns becomes its frame's next column,
//! and its image is a fresh uniform direction outside the other frame's columns. The law is exact,
//! but the matrix depends on the order of the products.

use crate::operator::Sites;
use crate::operator::buffer::Buffer;
use crate::operator::diagonal::Diagonal;
use crate::operator::vector::{BLOCK, TASK, add_combination, add_scaled, dot, for_each_block, map_on_threads, pieces};
use crate::random::Stream;

/// A new part this much shorter than its vector is rounding error, and gets no column.
const NEGLIGIBLE: f64 = 16.0 * f64::EPSILON;

pub struct LazyHaar<'a> {
    sites: Sites<'a>,
    stream: Stream,
    frames: [Frame; 2],
    signs: Vec<f64>,
}

impl<'a> LazyHaar<'a> {
    pub fn new(sites: Sites<'a>, stream: Stream) -> Self {
        Self { sites, stream, frames: Default::default(), signs: Vec::new() }
    }

    /// x ← U·D·Uᵀ·x. Collective.
    pub fn conjugate(&mut self, diagonal: &Diagonal, x: &mut [f64]) {
        self.carry(0, x);
        for_each_block(x, |range, x| diagonal.multiply(range.start, x));
        self.carry(1, x);
    }

    /// Maps x from one frame's side to the other's.
    fn carry(&mut self, from: usize, x: &mut [f64]) {
        let sites = self.sites;
        let mut coordinates = self.frames[from].absorb(sites, x);
        let other = &mut self.frames[1 - from];
        if coordinates.len() > self.signs.len() {
            self.signs.push(other.extend_at_random(sites, self.stream.lane(self.signs.len())));
        }
        coordinates.iter_mut().zip(&self.signs).for_each(|(coordinate, sign)| *coordinate *= sign);
        other.expand(sites, &coordinates, x);
    }
}

/// Q = H₀…Hₖ₋₁, where Hⱼ reflects along yⱼ, whose first j entries are zero.
#[derive(Default)]
struct Frame {
    reflectors: Vec<Buffer>,
    /// Row j holds yⱼ·yᵢ for i ≤ j, which lets all reflections be applied in one pass.
    gram: Vec<Vec<f64>>,
}

impl Frame {
    /// The coordinates of x in the frame, which first gains a column if x is outside its span.
    fn absorb(&mut self, sites: Sites, x: &[f64]) -> Vec<f64> {
        let k = self.reflectors.len();
        // Qᵀx = x + Σ cⱼyⱼ, where reflection j sees x as changed by those before it.
        let mut weights = sites.dots(&self.reflectors, x);
        for j in 0..k {
            weights[j] = -2.0 * (weights[j] + dot(&self.gram[j][..j], &weights[..j])) / self.gram[j][j];
        }
        let mut rest = sites.zeros();
        let (mut coordinates, products) = self.fill_tail(sites, &mut rest, |first, block| {
            block.copy_from_slice(&x[first..first + block.len()]);
            weights
                .iter()
                .zip(&self.reflectors)
                .for_each(|(&c, y)| add_scaled(block, c, &y[first..first + block.len()]));
        });
        let leading = coordinates.pop().expect("k + 1 entries");
        if products[k] > NEGLIGIBLE.powi(2) * dot(&coordinates, &coordinates) {
            coordinates.push(self.push(sites, rest, leading, products));
        }
        coordinates
    }

    /// Adds a column that, times the returned sign, is uniform outside the present ones.
    fn extend_at_random(&mut self, sites: Sites, stream: Stream) -> f64 {
        let (mut fresh, start) = (sites.zeros(), sites.own().start);
        let (head, products) = self.fill_tail(sites, &mut fresh, |first, block| stream.normals(start + first, block));
        self.push(sites, fresh, head[self.reflectors.len()], products).signum()
    }

    /// Makes a vector block by block and zeroes its first k entries. Returns its first k + 1 entries
    /// as they were, and its products with the reflectors and with itself.
    fn fill_tail(
        &self,
        sites: Sites,
        tail: &mut [f64],
        fill: impl Fn(usize, &mut [f64]) + Sync,
    ) -> (Vec<f64>, Vec<f64>) {
        let (k, start) = (self.reflectors.len(), sites.own().start);
        let reflectors = &self.reflectors;
        let parts = map_on_threads(pieces(0..tail.len(), TASK).zip(tail.chunks_mut(TASK)), |(task, tail)| {
            let mut sums = vec![0.0; 2 * (k + 1)];
            let (head, products) = sums.split_at_mut(k + 1);
            for (range, block) in pieces(task, BLOCK).zip(tail.chunks_mut(BLOCK)) {
                fill(range.start, block);
                for (site, entry) in (start + range.start..=k).zip(block.iter_mut()) {
                    head[site] = if site < k { std::mem::take(entry) } else { *entry };
                }
                products.iter_mut().zip(reflectors).for_each(|(sum, y)| *sum += dot(&y[range.clone()], block));
                products[k] += dot(block, block);
            }
            sums
        });
        let mut head = sites.total(2 * (k + 1), &parts);
        let products = head.split_off(k + 1);
        (head, products)
    }

    /// Adds the reflection that takes `tail`, whose entry k is `leading`, to α·eₖ. Returns α.
    fn push(&mut self, sites: Sites, mut tail: Buffer, leading: f64, mut products: Vec<f64>) -> f64 {
        let k = self.reflectors.len();
        let alpha = -products[k].sqrt().copysign(leading);
        let mut row_k = vec![0.0; k];
        if sites.own().contains(&k) {
            let place = k - sites.own().start;
            tail[place] -= alpha;
            row_k = self.reflectors.iter().map(|y| y[place]).collect();
        }
        sites.comm.sum_each(&mut row_k);
        add_scaled(&mut products[..k], -alpha, &row_k);
        products[k] = 2.0 * alpha * (alpha - leading);
        self.reflectors.push(tail);
        self.gram.push(products);
        alpha
    }

    /// x ← Q·(coordinates, 0, …, 0).
    fn expand(&self, sites: Sites, coordinates: &[f64], x: &mut [f64]) {
        let k = self.reflectors.len();
        let own = &coordinates[sites.own().start.min(k)..sites.own().end.min(k)];
        let mut weights: Vec<f64> = self.reflectors.iter().map(|y| dot(&y[..own.len()], own)).collect();
        sites.comm.sum_each(&mut weights);
        for j in (0..k).rev() {
            let weight = -2.0 * weights[j] / self.gram[j][j];
            add_scaled(&mut weights[..j], weight, &self.gram[j][..j]);
            weights[j] = weight;
        }
        x.fill(0.0);
        x[..own.len()].copy_from_slice(own);
        add_combination(x, &weights, &self.reflectors);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::statistics::Mean;
    use crate::operator::vector::{assert_near, test_vector};
    use crate::parallel::Comm;
    use crate::random::Key;

    fn image(haar: &mut LazyHaar, from: usize, x: &[f64]) -> Vec<f64> {
        let mut y = x.to_vec();
        haar.carry(from, &mut y);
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
                let y = image(&mut haar, 0, &x);
                image(&mut haar, 1, &y.iter().map(|y| y.tanh()).collect::<Vec<_>>());
                pairs.push((x.clone(), y));
            }
            for (x, y) in &pairs {
                assert_near(&image(&mut haar, 0, x), y, 1e-12);
                assert_near(&image(&mut haar, 1, y), x, 1e-12);
                assert!((dot(x, &pairs[3].0) - dot(y, &pairs[3].1)).abs() < 1e-13 * n as f64);
            }
        }
    }

    #[test]
    fn small_matrices_have_the_moments_of_haar_measure() {
        let (comm, n) = (Comm::solo(), 4.0);
        let sites = Sites::new(4, &comm);
        let mut moments = [Mean::default(); 6];
        for sample in 0..4000 {
            let mut haar = LazyHaar::new(sites, Key { seed: 2, sample }.stream("test"));
            let first_row = image(&mut haar, 0, &sites.unit(0));
            let columns: Vec<Vec<f64>> = (0..4).map(|j| image(&mut haar, 1, &sites.unit(j))).collect();
            let u = |i: usize, j: usize| columns[j][i];
            assert!((first_row[2] - u(0, 2)).abs() < 1e-14);
            let trace: f64 = (0..4).map(|i| u(i, i)).sum();
            let cycle = u(0, 0) * u(0, 1) * u(1, 1) * u(1, 0);
            let values = [trace, trace * trace, u(3, 3), u(2, 1).powi(4), (u(0, 0) * u(1, 1)).powi(2), cycle];
            moments.iter_mut().zip(values).for_each(|(moment, value)| moment.add(value));
        }
        let pairings = n * (n - 1.0) * (n + 2.0);
        for (moment, exact) in
            moments.iter().zip([0.0, 1.0, 0.0, 3.0 / (n * (n + 2.0)), (n + 1.0) / pairings, -1.0 / pairings])
        {
            assert!((moment.value() - exact).abs() < 4.0 * moment.stderr(), "{moment:?} against {exact}");
        }
    }
}
