//! Histograms of values that should be standard Gaussians.

use super::vector::{BLOCK, update};

/// They are centred on 0.
pub const BINS: usize = 51;
pub const BIN_WIDTH: f64 = 0.2;

pub fn bin_centres() -> Vec<f64> {
    (0..BINS).map(|bin| (bin as f64 - (BINS / 2) as f64) * BIN_WIDTH).collect()
}

/// Counts each value of a block in the bin nearest to scale·z.
pub fn add_counts(counts: &mut [f64], z: &[f64], scale: f64) {
    // Bins 0 and BINS + 1 take the tails. Adding 2⁵² leaves the nearest integer in the low bits.
    let (middle, mut bins) = ((BINS / 2 + 1) as f64, [0.0; BLOCK]);
    update(&mut bins[..z.len()], z, move |_, z| (scale * z).clamp(-middle, middle) + (middle + (1u64 << 52) as f64));
    // Several tallies, so that neighbours in one bin need not wait for each other.
    let mut tallies = [[0u16; 64]; 4];
    let slot = |bin: &f64| (bin.to_bits() & 63) as usize;
    let (groups, rest) = bins[..z.len()].as_chunks::<4>();
    groups.iter().for_each(|group| tallies.iter_mut().zip(group).for_each(|(tally, bin)| tally[slot(bin)] += 1));
    rest.iter().for_each(|bin| tallies[0][slot(bin)] += 1);
    for (count, bin) in counts.iter_mut().zip(1..) {
        *count += f64::from(tallies.iter().map(|tally| tally[bin]).sum::<u16>());
    }
}
