//! Sums of weights, kept relative to the lowest energy so far.

use super::space::{Place, Space};
use crate::numeric::elementary::{exp, ln};
use crate::parallel::Comm;
use crate::simd::vectorised;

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

pub struct Tally<'a> {
    space: &'a Space,
    /// The energy of weight 1.
    reference: f64,
    /// The pairs in which one site, at least, lies outside the tile.
    pairs: Vec<f64>,
    /// The weights within a tile, summed over the tiles.
    overlay: Vec<f64>,
    /// The number and the free energy of each tile that counts.
    tiles: Vec<(usize, f64)>,
    pub lowest_free_energy: f64,
    /// The present tile: the weights of its own slots, and the slots of the other places.
    slot_weights: Vec<f64>,
    taken: Vec<usize>,
}

impl<'a> Tally<'a> {
    pub fn new(space: &'a Space) -> Self {
        Self {
            space,
            reference: f64::INFINITY,
            pairs: vec![0.0; space.slots(space.places.len()).pow(2)],
            overlay: vec![0.0; space.span(space.tile_places)],
            tiles: Vec::new(),
            lowest_free_energy: f64::INFINITY,
            taken: Vec::new(),
            slot_weights: vec![0.0; space.slots(space.tile_places)],
        }
    }

    fn lower_reference(&mut self, reference: f64) {
        if reference < self.reference {
            let factor = (reference - self.reference).exp();
            self.pairs.iter_mut().chain(&mut self.overlay).for_each(|weight| *weight *= factor);
            self.reference = reference;
        }
    }

    /// Counts a tile in which weight 1 has the energy `floor`. It overwrites the weights.
    pub fn add(&mut self, tile: usize, digits: &[usize], floor: f64, weights: &mut [f64]) {
        if floor < self.reference - SLACK {
            self.lower_reference(floor);
        }
        let scale = exp(self.reference - floor);
        vectorised(
            #[inline(always)]
            || {
                for (sum, weight) in self.overlay.iter_mut().zip(&*weights) {
                    *sum += scale * weight;
                }
                let total = marginalise(&self.space.places[..self.space.tile_places], weights, &mut self.slot_weights);
                let free_energy = floor - ln(total);
                self.tiles.push((tile, free_energy));
                self.lowest_free_energy = self.lowest_free_energy.min(free_energy);
                self.slot_weights.iter_mut().for_each(|weight| *weight *= scale);
                self.add_outer_pairs(digits, scale * total);
            },
        );
    }

    #[inline(always)]
    fn add_outer_pairs(&mut self, digits: &[usize], total: f64) {
        let (inner, slots) = (self.space.tile_places, self.space.prior_energies.len());
        self.taken.clear();
        self.taken
            .extend(self.space.places[inner..].iter().zip(&digits[inner..]).map(|(place, digit)| place.slot + digit));
        for (count, slot) in self.taken.iter().enumerate() {
            let row = &mut self.pairs[slot * slots..][..slots];
            for (sum, weight) in row.iter_mut().zip(&self.slot_weights) {
                *sum += weight;
            }
            for &other in &self.taken[..=count] {
                row[other] += total;
            }
        }
    }

    /// Adds the pairs within the tile, from the overlay.
    fn add_inner_pairs(&mut self) {
        let slots = self.space.prior_energies.len();
        for (index, place) in self.space.places[..self.space.tile_places].iter().enumerate().rev() {
            let mut folded = vec![0.0; place.stride];
            for (slot, slab) in (place.slot..).zip(self.overlay.chunks_mut(place.stride)) {
                folded.iter_mut().zip(&*slab).for_each(|(sum, weight)| *sum += weight);
                let row = &mut self.pairs[slot * slots..][..slots];
                row[slot] = marginalise(&self.space.places[..index], slab, row);
            }
            self.overlay = folded;
        }
    }

    /// ln Z, the pair marginals and each tile's probability, from every rank's tallies. Collective.
    pub fn join(mut tallies: Vec<Self>, comm: &Comm) -> (f64, PairMarginals, Vec<f64>) {
        let reference = -comm.max(tallies.iter().map(|tally| -tally.reference).fold(f64::NEG_INFINITY, f64::max));
        for tally in &mut tallies {
            tally.lower_reference(reference);
            tally.add_inner_pairs();
        }
        let total = comm.sum(tallies.iter().map(|tally| tally.overlay[0]).sum());
        let (space, log_partition) = (tallies[0].space, total.ln() - reference);
        let mut tiles = vec![0.0; space.tiles()];
        for &(tile, free_energy) in tallies.iter().flat_map(|tally| &tally.tiles) {
            tiles[tile] = (-free_energy - log_partition).exp();
        }
        let add = |mut sums: Vec<f64>, more: Vec<f64>| {
            sums.iter_mut().zip(more).for_each(|(sum, weight)| *sum += weight);
            sums
        };
        let mut table = tallies.into_iter().map(|tally| tally.pairs).reduce(add).expect("a tally per thread");
        table.iter_mut().for_each(|weight| *weight /= total);
        comm.sum_each(&mut table);
        comm.sum_each(&mut tiles);
        (log_partition, PairMarginals { slots: space.prior_energies.len(), table }, tiles)
    }
}
