//! Sums of weights, kept relative to the lowest energy so far.

use super::space::{Place, StateSpace};
use crate::elementary::{exp, ln};
use crate::operator::vector::add_scaled;
use crate::parallel::Comm;
use crate::simd::vectorise;

/// States this far above the lowest energy are left out: 2³² of them weigh less than 2⁻⁵⁴.
pub const NEGLIGIBLE: f64 = 60.0;
/// The reference energy follows the lowest one only once it is this far ahead.
const SLACK: f64 = 20.0;

/// The joint law of every two sites.
pub struct PairMarginals {
    slots: usize,
    /// Row-major, with the lower triangle filled.
    table: Vec<f64>,
}

impl PairMarginals {
    /// The probability that both slots are taken. For one slot twice, it is that slot's.
    #[inline]
    pub fn joint(&self, a: usize, b: usize) -> f64 {
        self.table[a.max(b) * self.slots + a.min(b)]
    }

    fn row(&mut self, slot: usize) -> &mut [f64] {
        &mut self.table[slot * self.slots..][..self.slots]
    }
}

/// Adds `slab` to `sums`, and returns the slab's total.
#[inline(always)]
fn fold_in(sums: &mut [f64], slab: &[f64]) -> f64 {
    let ((sum_chunks, sum_rest), (chunks, rest)) = (sums.as_chunks_mut::<8>(), slab.as_chunks::<8>());
    let (mut low, mut high) = ([0.0; 4], [0.0; 4]);
    for (sums, chunk) in sum_chunks.iter_mut().zip(chunks) {
        *sums = std::array::from_fn(|lane| sums[lane] + chunk[lane]);
        low = std::array::from_fn(|lane| low[lane] + chunk[lane]);
        high = std::array::from_fn(|lane| high[lane] + chunk[lane + 4]);
    }
    sum_rest.iter_mut().zip(rest).for_each(|(sum, weight)| *sum += weight);
    // Without the barrier the compiler shapes the loop's lanes after this last sum.
    let lanes: [f64; 4] = std::hint::black_box(std::array::from_fn(|lane| low[lane] + high[lane]));
    (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]) + rest.iter().sum::<f64>()
}

/// Sums `weights`, which `places` span, into the weight of each slot, and returns their total.
/// Each place in turn is summed out, so this takes two additions per weight and overwrites them.
#[inline(always)]
fn marginalise(places: &[Place], weights: &mut [f64], slots: &mut [f64]) -> f64 {
    for place in places.iter().rev() {
        let (first, rest) = weights[..place.stride * place.radix].split_at_mut(place.stride);
        for (slab, slot) in rest.chunks_exact(place.stride).zip(&mut slots[place.slot + 1..]) {
            *slot = fold_in(first, slab);
        }
    }
    for place in places {
        slots[place.slot] = (weights[0] - slots[place.slot..][1..place.radix].iter().sum::<f64>()).max(0.0);
    }
    weights[0]
}

pub struct WeightSums<'a> {
    space: &'a StateSpace,
    /// The energy of weight 1.
    reference: f64,
    /// Until they are normalised, only the pairs in which a site lies outside the tile.
    pub pairs: PairMarginals,
    /// The weights within a tile, summed over the tiles.
    tile_sum: Vec<f64>,
    /// The number and the free energy of each tile that counts.
    pub free_energies: Vec<(usize, f64)>,
    pub lowest_free_energy: f64,
    /// The weights of the present tile's own slots.
    slot_weights: Vec<f64>,
}

impl<'a> WeightSums<'a> {
    pub fn new(space: &'a StateSpace) -> Self {
        let slots = space.prior_energies.len();
        Self {
            space,
            reference: f64::INFINITY,
            pairs: PairMarginals { slots, table: vec![0.0; slots * slots] },
            tile_sum: vec![0.0; space.span(space.tile_places)],
            free_energies: Vec::new(),
            lowest_free_energy: f64::INFINITY,
            slot_weights: vec![0.0; space.slots(space.tile_places)],
        }
    }

    fn lower_reference(&mut self, reference: f64) {
        if reference < self.reference {
            let factor = (reference - self.reference).exp();
            self.pairs.table.iter_mut().chain(&mut self.tile_sum).for_each(|weight| *weight *= factor);
            self.reference = reference;
        }
    }

    /// Counts a tile in which weight 1 has the energy `floor`, and overwrites its weights.
    /// The places outside the tile take the `outer` slots.
    pub fn add(&mut self, tile: usize, outer: &[usize], floor: f64, weights: &mut [f64]) {
        if floor < self.reference - SLACK {
            self.lower_reference(floor);
        }
        let scale = exp(self.reference - floor);
        vectorise!({
            self.tile_sum.iter_mut().zip(&*weights).for_each(|(sum, weight)| *sum += scale * weight);
            let total = marginalise(self.space.tile(), weights, &mut self.slot_weights);
            let free_energy = floor - ln(total);
            self.free_energies.push((tile, free_energy));
            self.lowest_free_energy = self.lowest_free_energy.min(free_energy);
            self.slot_weights.iter_mut().for_each(|weight| *weight *= scale);
            for (index, &slot) in outer.iter().enumerate() {
                let row = self.pairs.row(slot);
                row.iter_mut().zip(&self.slot_weights).for_each(|(sum, weight)| *sum += weight);
                outer[..=index].iter().for_each(|&other| row[other] += scale * total);
            }
        });
    }

    pub fn merged(mut self, mut other: Self) -> Self {
        self.lower_reference(other.reference);
        other.lower_reference(self.reference);
        add_scaled(&mut self.pairs.table, 1.0, &other.pairs.table);
        add_scaled(&mut self.tile_sum, 1.0, &other.tile_sum);
        self.free_energies.extend(other.free_energies);
        self
    }

    /// Makes `pairs` the marginals under every rank's weights together, and returns ln Z. Collective.
    pub fn normalise(&mut self, comm: &Comm) -> f64 {
        self.lower_reference(comm.min(self.reference));
        // The pairs within the tile come from the sum over tiles, as its places are summed out.
        for (index, place) in self.space.tile().iter().enumerate().rev() {
            let mut folded = vec![0.0; place.stride];
            for (slot, slab) in (place.slot..).zip(self.tile_sum.chunks_mut(place.stride)) {
                add_scaled(&mut folded, 1.0, slab);
                let row = self.pairs.row(slot);
                row[slot] = marginalise(&self.space.places[..index], slab, row);
            }
            self.tile_sum = folded;
        }
        let total = comm.sum(self.tile_sum[0]);
        self.pairs.table.iter_mut().for_each(|weight| *weight /= total);
        comm.sum_each(&mut self.pairs.table);
        total.ln() - self.reference
    }
}
