//! Energies along a reflected Gray code. Here they include −ln P₀.

use super::space::Space;
use crate::model::gibbs::{Energy, Gibbs};
use crate::simd::vectorised;
use std::ops::Range;

pub struct Walk<'a, G> {
    model: G,
    space: &'a Space,
    /// The number of the current state, and its digits.
    number: usize,
    digits: Vec<usize>,
    rising: Vec<bool>,
    energy: Energy,
    tile: Vec<f64>,
    /// For a pairwise model: what the sites of a tile add to its energies by acting on each other.
    interaction: Vec<f64>,
    /// What each slot of the tile's places adds alone.
    gains: Vec<f64>,
}

impl<'a, G: Gibbs> Walk<'a, G> {
    pub fn new(model: G, space: &'a Space) -> Self {
        let (digits, rising) = (vec![0; space.places.len()], vec![true; space.places.len()]);
        let (tile, gains) = (vec![0.0; space.span(space.tile_places)], vec![0.0; space.slots(space.tile_places)]);
        let energy = Energy::default();
        let mut walk = Self { model, space, number: 0, digits, rising, energy, tile, interaction: Vec::new(), gains };
        if space.pairwise {
            walk.go_to(0);
            walk.add_up_tile();
            let separate = walk.tile.clone();
            walk.step_through_tile();
            walk.interaction = walk.tile.iter().zip(separate).map(|(whole, separate)| whole - separate).collect();
        }
        walk
    }

    pub fn go_to(&mut self, number: usize) -> &G {
        let (mut state, mut prior) = (vec![Vec::new(); self.space.atoms.len()], 0.0);
        for (place, digit) in self.space.places.iter().zip(&mut self.digits) {
            *digit = number / place.stride % place.radix;
            state[place.site.group].extend(self.space.value(place, *digit));
            prior += self.space.prior_energies[place.slot + *digit];
        }
        self.rising.fill(true);
        self.number = number;
        self.energy = self.model.reset(&state) + Energy::soft(prior);
        &self.model
    }

    #[inline(always)]
    fn propose(&mut self, index: usize, digit: usize) -> Energy {
        let (place, priors) = (&self.space.places[index], &self.space.prior_energies);
        let prior = priors[place.slot + digit] - priors[place.slot + self.digits[index]];
        self.model.propose(place.site, self.space.value(place, digit)) + Energy::soft(prior)
    }

    /// Moves the lowest of these digits that can go on, and turns those below it round.
    /// Returns false once all are at their ends, ready to go back the same way.
    #[inline(always)]
    fn step(&mut self, indices: Range<usize>) -> bool {
        for index in indices {
            let (place, old) = (self.space.places[index], self.digits[index]);
            let digit = if self.rising[index] { old + 1 } else { old.wrapping_sub(1) };
            if digit < place.radix {
                let gain = self.propose(index, digit);
                self.model.accept(place.site, self.space.value(&place, digit));
                self.energy += gain;
                self.number = self.number + digit * place.stride - old * place.stride;
                self.digits[index] = digit;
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

    /// Fills the tile from its first state with one addition per state, and the interaction.
    fn add_up_tile(&mut self) {
        let places = &self.space.places[..self.space.tile_places];
        for (index, place) in places.iter().enumerate() {
            for digit in 1..place.radix {
                self.gains[place.slot + digit] = self.propose(index, digit).soft;
            }
        }
        self.tile[0] = self.energy.soft;
        vectorised(
            #[inline(always)]
            || {
                for place in places {
                    let (known, rest) = self.tile.split_at_mut(place.stride);
                    let gains = &self.gains[place.slot + 1..place.slot + place.radix];
                    for (slab, gain) in rest.chunks_exact_mut(place.stride).zip(gains) {
                        slab.iter_mut().zip(&*known).for_each(|(energy, known)| *energy = known + gain);
                    }
                }
                self.tile.iter_mut().zip(&self.interaction).for_each(|(energy, interaction)| *energy += interaction);
            },
        );
    }

    fn fill_tile(&mut self) {
        if self.space.pairwise { self.add_up_tile() } else { self.step_through_tile() }
    }

    /// Hands over the number, the digits and the energies of each tile of a run.
    pub fn each_tile(&mut self, run: usize, mut take: impl FnMut(usize, &[usize], &mut [f64])) {
        self.go_to(run * self.space.span(self.space.run_places));
        loop {
            self.fill_tile();
            take(self.number / self.tile.len(), &self.digits, &mut self.tile);
            if !self.step(self.space.tile_places..self.space.run_places) {
                return;
            }
        }
    }

    /// Hands over the model in each state of a run, with its energy.
    pub fn each_state(&mut self, run: usize, mut take: impl FnMut(&G, f64)) {
        self.go_to(run * self.space.span(self.space.run_places));
        loop {
            take(&self.model, self.energy.total());
            if !self.step(0..self.space.run_places) {
                return;
            }
        }
    }

    /// The weights of a tile's states, relative to the heaviest.
    pub fn tile_weights(&mut self, tile: usize) -> Vec<f64> {
        self.go_to(tile * self.tile.len());
        self.fill_tile();
        let lowest = self.tile.iter().copied().fold(f64::INFINITY, f64::min);
        self.tile.iter().map(|energy| (lowest - energy).exp()).collect()
    }
}
