//! The states as numbers in a mixed radix, with one digit per site.

use crate::error::{Result, require};
use crate::gibbs::measure::{Site, VariableGroup};
use crate::model::Atoms;
use std::ops::Range;

const MOST_STATES: f64 = (1u64 << 32) as f64;
/// The pair marginals take the square of this, at 8 bytes each.
const MOST_SLOTS: f64 = 4096.0;
/// A tile, its fixed part and its sum over tiles stay in the second-level cache.
const TILE: usize = 4096;
/// Energies are computed afresh after at most this many steps of the Gray code, which keeps their
/// rounding error near 1e-14 of their size.
const STEPS_PER_RUN: usize = 1 << 14;
/// A pairwise measure takes a step per tile. Its runs are kept short enough to share out evenly.
const TILES_PER_RUN: usize = 128;

fn part_atoms(group: &VariableGroup) -> &Atoms {
    group.prior.law.atoms().expect("a finite prior")
}

/// Says why the groups cannot be enumerated, if they cannot.
pub fn check(groups: &[VariableGroup]) -> Result<()> {
    require!(
        groups.iter().all(|group| group.prior.law.atoms().is_some()),
        "a continuous variable cannot be enumerated"
    );
    let atoms = |group: &VariableGroup| (part_atoms(group).count() as f64).powi(group.prior.parts() as i32);
    let bits: f64 = groups.iter().map(|group| group.rows as f64 * atoms(group).log2()).sum();
    let slots: f64 = groups.iter().map(|group| group.rows as f64 * atoms(group)).sum();
    require!(bits <= MOST_STATES.log2(), "there are 2^{bits:.1} states, and enumeration stops at 2^32");
    require!(slots <= MOST_SLOTS, "the rows take {slots} values between them, and enumeration stops at {MOST_SLOTS}");
    Ok(())
}

/// A site, as the place of a digit.
#[derive(Clone, Copy)]
pub struct Place {
    pub site: Site,
    pub radix: usize,
    /// Each value of each site has a *slot*. This is the site's first.
    pub slot: usize,
    /// What a unit of this digit adds to a state's number.
    pub stride: usize,
}

pub struct StateSpace {
    /// The values of a row of each group.
    pub atoms: Vec<Atoms>,
    pub places: Vec<Place>,
    /// −ln of each slot's prior probability.
    pub prior_energies: Vec<f64>,
    /// The places below this span a tile.
    pub tile_places: usize,
    /// The places below this span a run, which the Gray code goes through from one fresh energy.
    pub run_places: usize,
    pub pairwise: bool,
}

impl StateSpace {
    /// The groups must have passed the [`check`].
    pub fn new(groups: &[VariableGroup], pairwise: bool) -> Self {
        let atoms: Vec<_> = groups.iter().map(|group| part_atoms(group).power(group.prior.parts())).collect();
        let (mut places, mut prior_energies, mut states) = (Vec::new(), Vec::new(), 1);
        for (group, atoms) in atoms.iter().enumerate() {
            let energies: Vec<_> = atoms.weights.iter().map(|weight| -weight.ln()).collect();
            for row in 0..groups[group].rows {
                let site = Site { group, row, column: 0 };
                places.push(Place { site, radix: atoms.count(), slot: prior_energies.len(), stride: states });
                prior_energies.extend(&energies);
                states *= atoms.count();
            }
        }
        let spanning = |most: usize| places.iter().take_while(|place| place.stride * place.radix <= most).count();
        // A pairwise measure pays once for each state of a tile, and once for each tile.
        let tile_places = spanning(TILE.min(states.isqrt())).max(1);
        let tile_places = if pairwise { tile_places.min(groups[0].rows) } else { tile_places };
        let tile = places[tile_places - 1].stride * places[tile_places - 1].radix;
        let run_places = spanning(if pairwise { tile * TILES_PER_RUN } else { STEPS_PER_RUN }).max(tile_places);
        Self { atoms, places, prior_energies, tile_places, run_places, pairwise }
    }

    pub(super) fn tile(&self) -> &[Place] {
        &self.places[..self.tile_places]
    }

    /// The number of states that the places below `end` span.
    pub(super) fn span(&self, end: usize) -> usize {
        self.places[..end].last().map_or(1, |place| place.stride * place.radix)
    }

    pub fn states(&self) -> usize {
        self.span(self.places.len())
    }

    pub fn tiles(&self) -> usize {
        self.states() / self.span(self.tile_places)
    }

    pub fn runs(&self) -> usize {
        self.states() / self.span(self.run_places)
    }

    /// The number of slots of the places below `end`.
    pub(super) fn slots(&self, end: usize) -> usize {
        self.places[..end].last().map_or(0, |place| place.slot + place.radix)
    }

    /// A group's slots: those of its first row, then those of its second, and so on.
    pub fn slots_of(&self, group: usize) -> Range<usize> {
        let before = |group| self.slots(self.places.partition_point(|place| place.site.group < group));
        before(group)..before(group + 1)
    }

    pub(super) fn value(&self, place: &Place, digit: usize) -> &[f64] {
        self.atoms[place.site.group].row(digit)
    }
}
