//! Sums of weights, kept relative to the heaviest state so far.

use super::space::{Place, Space};
use crate::linalg::vector::sum_of;
use crate::numeric::elementary::exp;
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

/// Sums `weights`, which `places` span, into the weight of each slot, and returns their total.
/// Each place in turn is summed out, so this takes two additions per weight and overwrites them.
#[inline(always)]
fn marginalise(places: &[Place], weights: &mut [f64], slots: &mut [f64]) -> f64 {
    for place in places.iter().rev() {
        let (first, rest) = weights[..place.stride * place.radix].split_at_mut(place.stride);
        slots[place.slot] = sum_of(first, first, |weight, _| weight);
        for (slab, slot) in rest.chunks_exact(place.stride).zip(&mut slots[place.slot + 1..]) {
            *slot = sum_of(slab, slab, |weight, _| weight);
            first.iter_mut().zip(slab).for_each(|(sum, weight)| *sum += weight);
        }
    }
    weights[0]
}

#[inline(always)]
fn lowest(energies: &[f64]) -> f64 {
    let less = |a: f64, b: f64| if b < a { b } else { a };
    let (chunks, rest) = energies.as_chunks::<16>();
    let mut lanes = [f64::INFINITY; 16];
    for chunk in chunks {
        lanes.iter_mut().zip(chunk).for_each(|(lane, &energy)| *lane = less(*lane, energy));
    }
    lanes.iter().chain(rest).copied().fold(f64::INFINITY, less)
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
    slot_weights: Vec<f64>,
}

impl<'a> Tally<'a> {
    pub fn new(space: &'a Space) -> Self {
        Self {
            space,
            reference: f64::INFINITY,
            pairs: vec![0.0; space.slots(space.places.len()).pow(2)],
            overlay: vec![0.0; space.span(space.tile_places)],
            tiles: Vec::new(),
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

    /// Counts a tile, whose energies it overwrites.
    pub fn add(&mut self, tile: usize, digits: &[usize], energies: &mut [f64]) {
        vectorised(
            #[inline(always)]
            || {
                let lowest = lowest(energies);
                if lowest >= self.reference + NEGLIGIBLE {
                    return;
                }
                if lowest < self.reference - SLACK {
                    self.lower_reference(lowest);
                }
                for (value, sum) in energies.iter_mut().zip(&mut self.overlay) {
                    // A weight that is merely tiny would make its sums subnormal, and slow.
                    let exponent = self.reference - *value;
                    *value = if exponent < -2.0 * NEGLIGIBLE { 0.0 } else { exp(exponent) };
                    *sum += *value;
                }
                let total = marginalise(&self.space.places[..self.space.tile_places], energies, &mut self.slot_weights);
                self.tiles.push((tile, self.reference - total.ln()));
                self.add_outer_pairs(digits, total);
            },
        );
    }

    #[inline(always)]
    fn add_outer_pairs(&mut self, digits: &[usize], total: f64) {
        let (inner, slots) = (self.space.tile_places, self.space.prior_energies.len());
        let taken = self.space.places[inner..].iter().zip(&digits[inner..]).map(|(place, digit)| place.slot + digit);
        for (count, slot) in taken.clone().enumerate() {
            let row = &mut self.pairs[slot * slots..][..slots];
            row.iter_mut().zip(&self.slot_weights).for_each(|(sum, weight)| *sum += weight);
            taken.clone().take(count + 1).for_each(|other| row[other] += total);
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
        let mut tiles = vec![0.0; space.span(space.places.len()) / space.span(space.tile_places)];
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
