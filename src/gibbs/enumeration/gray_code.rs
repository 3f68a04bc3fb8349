//! Energies along a reflected Gray code. Here they include −ln P₀.

use super::space::{Place, StateSpace};
use super::sums::{NEGLIGIBLE, WeightSums};
use crate::elementary::exp;
use crate::gibbs::measure::Gibbs;
use crate::model::Energy;
use crate::simd::vectorise;
use std::ops::Range;

/// A tile whose energies span less than this is filled with products of weights, none of which can
/// underflow. That saves an exponential per state.
const NARROW: f64 = 200.0;

/// For a pairwise measure: what the sites of a tile add to its energies by acting on each other.
#[derive(Default)]
struct Interaction {
    energies: Vec<f64>,
    lowest: f64,
    highest: f64,
    /// Relative to the lowest energy.
    weights: Vec<f64>,
}

pub struct GrayCode<'a, G> {
    measure: G,
    space: &'a StateSpace,
    /// The number of the current state.
    number: usize,
    /// The slot that each place takes, and whether its digit is on the way up.
    taken: Vec<usize>,
    rising: Vec<bool>,
    energy: Energy,
    tile: Vec<f64>,
    interaction: Interaction,
    /// What each slot of the tile's places adds alone, to the energy of the tile's first state.
    gains: Vec<f64>,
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

/// The running sums of some weights.
pub struct Quantiles(Vec<f64>);

impl Quantiles {
    pub fn of(weights: &[f64]) -> Self {
        let mut sums = weights.to_vec();
        (1..sums.len()).for_each(|index| sums[index] += sums[index - 1]);
        Self(sums)
    }

    /// The index at which they pass this fraction of their total. It has some weight, if any has.
    pub fn index(&self, fraction: f64) -> usize {
        let total = self.0[self.0.len() - 1];
        self.0.partition_point(|&sum| sum <= fraction * total && sum < total)
    }
}

/// Turns energies into weights relative to the lowest one, which it returns.
fn exponentiate(energies: &mut [f64]) -> f64 {
    vectorise!({
        let lowest = lowest(energies);
        for value in energies {
            // A weight that is merely tiny would make its sums subnormal, and slow.
            *value = if *value - lowest < NARROW { exp(lowest - *value) } else { 0.0 };
        }
        lowest
    })
}

/// Fills the tile from its first value, with one `join` per state for the slots' own `terms` and
/// one for the `shared` ones.
#[inline(always)]
fn expand(tile: &mut [f64], places: &[Place], terms: &[f64], shared: &[f64], join: impl Fn(f64, f64) -> f64) {
    vectorise!({
        for place in places {
            let (known, rest) = tile.split_at_mut(place.stride);
            for (slab, &term) in rest.chunks_exact_mut(place.stride).zip(&terms[place.slot..][1..place.radix]) {
                slab.iter_mut().zip(&*known).for_each(|(value, &known)| *value = join(known, term));
            }
        }
        tile.iter_mut().zip(shared).for_each(|(value, &shared)| *value = join(*value, shared));
    });
}

impl<'a, G: Gibbs> GrayCode<'a, G> {
    pub fn new(measure: G, space: &'a StateSpace) -> Self {
        let mut code = Self {
            measure,
            space,
            number: 0,
            taken: vec![0; space.places.len()],
            rising: vec![true; space.places.len()],
            energy: Energy::default(),
            tile: vec![0.0; space.span(space.tile_places)],
            interaction: Interaction::default(),
            gains: vec![0.0; space.slots(space.tile_places)],
        };
        if space.pairwise {
            code.find_interaction();
        }
        code
    }

    fn find_interaction(&mut self) {
        self.go_to(0);
        self.find_gains();
        self.add_up_tile();
        let separate = self.tile.clone();
        self.step_through_tile();
        let energies: Vec<_> = self.tile.iter().zip(separate).map(|(whole, separate)| whole - separate).collect();
        let highest = energies.iter().copied().fold(0.0, f64::max);
        let mut weights = energies.clone();
        self.interaction = Interaction { lowest: exponentiate(&mut weights), highest, energies, weights };
    }

    pub fn go_to(&mut self, number: usize) -> &G {
        let (mut state, mut prior) = (vec![Vec::new(); self.space.atoms.len()], 0.0);
        for (place, taken) in self.space.places.iter().zip(&mut self.taken) {
            let digit = number / place.stride % place.radix;
            *taken = place.slot + digit;
            state[place.site.group].extend(self.space.value(place, digit));
            prior += self.space.prior_energies[*taken];
        }
        self.rising.fill(true);
        self.number = number;
        self.energy = self.measure.reset(&state) + Energy::soft(prior);
        &self.measure
    }

    fn propose(&mut self, index: usize, digit: usize) -> Energy {
        let (place, priors) = (&self.space.places[index], &self.space.prior_energies);
        let prior = priors[place.slot + digit] - priors[self.taken[index]];
        self.measure.propose(place.site, self.space.value(place, digit)) + Energy::soft(prior)
    }

    /// Moves the lowest of these digits that can go on, and turns those below it round.
    /// Returns false once all are at their ends, ready to go back the same way.
    #[inline(always)]
    fn step(&mut self, indices: Range<usize>) -> bool {
        for index in indices {
            let place = self.space.places[index];
            let old = self.taken[index] - place.slot;
            let digit = if self.rising[index] { old + 1 } else { old.wrapping_sub(1) };
            if digit < place.radix {
                let gain = self.propose(index, digit);
                self.energy += gain;
                self.measure.accept(place.site, self.space.value(&place, digit));
                self.number = self.number + digit * place.stride - old * place.stride;
                self.taken[index] = place.slot + digit;
                return true;
            }
            self.rising[index] ^= true;
        }
        false
    }

    fn step_through_tile(&mut self) {
        let first = self.number - self.number % self.tile.len();
        loop {
            self.tile[self.number - first] = self.energy.total();
            if !self.step(0..self.space.tile_places) {
                return;
            }
        }
    }

    /// Returns the least and the most that the gains can add up to.
    fn find_gains(&mut self) -> (f64, f64) {
        let (mut least, mut most) = (0.0, 0.0);
        for (index, place) in self.space.tile().iter().enumerate() {
            let (mut low, mut high) = (0f64, 0f64);
            for digit in 1..place.radix {
                let gain = self.propose(index, digit).soft;
                self.gains[place.slot + digit] = gain;
                (low, high) = (low.min(gain), high.max(gain));
            }
            (least, most) = (least + low, most + high);
        }
        (least, most)
    }

    fn add_up_tile(&mut self) {
        self.tile[0] = self.energy.soft;
        expand(&mut self.tile, self.space.tile(), &self.gains, &self.interaction.energies, |a, b| a + b);
    }

    /// Fills the tile with weights of at most 1, and returns the energy of weight 1. If that is
    /// `ceiling` or more, the tile may be left as it was.
    fn weigh_tile(&mut self, ceiling: f64) -> f64 {
        if !self.space.pairwise {
            self.step_through_tile();
            return exponentiate(&mut self.tile);
        }
        let (least, most) = self.find_gains();
        let floor = self.energy.soft + least + self.interaction.lowest;
        if floor >= ceiling {
            return floor;
        }
        if most - least + self.interaction.highest - self.interaction.lowest >= NARROW {
            self.add_up_tile();
            return exponentiate(&mut self.tile);
        }
        vectorise!(self.gains.iter_mut().for_each(|gain| *gain = exp(-*gain)));
        self.tile[0] = exp(least);
        expand(&mut self.tile, self.space.tile(), &self.gains, &self.interaction.weights, |a, b| a * b);
        floor
    }

    /// Counts each tile of the run that starts here, unless it is negligible beside those counted before.
    pub fn count_run(&mut self, sums: &mut WeightSums) {
        loop {
            let ceiling = sums.lowest_free_energy + NEGLIGIBLE;
            let floor = self.weigh_tile(ceiling);
            if floor < ceiling {
                sums.add(self.number / self.tile.len(), &self.taken[self.space.tile_places..], floor, &mut self.tile);
            }
            if !self.step(self.space.tile_places..self.space.run_places) {
                return;
            }
        }
    }

    /// Hands over the measure in each state of the run that starts here, with its energy.
    pub fn each_state(&mut self, mut take: impl FnMut(&G, f64)) {
        loop {
            take(&self.measure, self.energy.total());
            if !self.step(0..self.space.run_places) {
                return;
            }
        }
    }

    /// Writes the probabilities of this tile's states.
    pub fn fill_probabilities(&mut self, tile: usize, log_partition: f64, out: &mut [f64]) {
        self.go_to(tile * self.tile.len());
        let unit = (-self.weigh_tile(f64::INFINITY) - log_partition).exp();
        out.iter_mut().zip(&self.tile).for_each(|(probability, weight)| *probability = unit * weight);
    }

    /// A state of this tile, chosen by its weight.
    pub fn draw_from(&mut self, tile: usize, uniform: f64) -> &G {
        self.go_to(tile * self.tile.len());
        self.weigh_tile(f64::INFINITY);
        self.go_to(tile * self.tile.len() + Quantiles::of(&self.tile).index(uniform))
    }
}
