//! The unnormalised Walsh-Hadamard transform of a slice, in place.

use super::butterflies::{Butterflies, Portable};
use crate::parallel::tasks::map_on_threads;
use crate::simd::vectorise;
use bytemuck::Zeroable;

/// A slice this short stays in the first-level cache through all its passes.
const LEAF: usize = 1 << 11;
/// A slice this long is worth splitting between threads.
const THREADED: usize = 1 << 17;

/// x ← (H ⊗ I)x, where I has the size `width`: the transform of each column of a row-major matrix.
/// The length and `width` are powers of two.
pub fn transform(x: &mut [f64], width: usize) {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = super::butterflies::Avx2::if_chosen() {
        return recurse(avx2, x, width);
    }
    recurse(Portable, x, width);
}

/// Depth first, so that each part is finished while it is in cache.
fn recurse<B: Butterflies>(butterflies: B, x: &mut [f64], width: usize) {
    if x.len() <= LEAF {
        return vectorise!(leaf(butterflies, x, width));
    }
    let part = width.max(x.len() / 8);
    if part > width && x.len() >= THREADED {
        map_on_threads(x.chunks_mut(part), |part| recurse(butterflies, part, width));
    } else if part > width {
        x.chunks_mut(part).for_each(|part| recurse(butterflies, part, width));
    }
    vectorise!(passes(butterflies, x, part));
}

#[inline(always)]
fn leaf<B: Butterflies>(butterflies: B, x: &mut [f64], mut width: usize) {
    if width == 1 && x.len() >= 32 {
        for group in x.as_chunks_mut::<4>().0.as_chunks_mut::<8>().0 {
            let mut rows = [B::Register::zeroed(); 8];
            for r in 0..8 {
                rows[r] = butterflies.within(&group[r]);
            }
            *group = bytemuck::cast(across(butterflies, rows));
        }
        width = 32;
    }
    while width < x.len().min(4) {
        for pair in x.chunks_exact_mut(2 * width) {
            (0..width)
                .for_each(|k| (pair[k], pair[k + width]) = (pair[k] + pair[k + width], pair[k] - pair[k + width]));
        }
        width *= 2;
    }
    passes(butterflies, x, width);
}

/// All levels from `width` ≥ 4 up, three to a pass.
#[inline(always)]
fn passes<B: Butterflies>(butterflies: B, x: &mut [f64], mut width: usize) {
    while width < x.len() {
        let radix = if x.len() == 16 * width { 4 } else { (x.len() / width).min(8) };
        match radix {
            2 => pass::<B, 2>(butterflies, x, width),
            4 => pass::<B, 4>(butterflies, x, width),
            _ => pass::<B, 8>(butterflies, x, width),
        }
        width *= radix;
    }
}

#[inline(always)]
fn pass<B: Butterflies, const RADIX: usize>(butterflies: B, x: &mut [f64], width: usize) {
    let len = width / 4;
    for mut group in x.as_chunks_mut::<4>().0.chunks_exact_mut(RADIX * len) {
        let mut rows: [&mut [[f64; 4]]; RADIX] = std::array::from_fn(|_| Default::default());
        for row in &mut rows {
            (*row, group) = group.split_at_mut(len);
        }
        #[allow(clippy::needless_range_loop, reason = "k runs along all the rows at once")]
        for k in 0..len {
            let mut column = [B::Register::zeroed(); RADIX];
            for r in 0..RADIX {
                column[r] = bytemuck::cast(rows[r][k]);
            }
            column = across(butterflies, column);
            for r in 0..RADIX {
                rows[r][k] = bytemuck::cast(column[r]);
            }
        }
    }
}

#[inline(always)]
fn across<B: Butterflies, const RADIX: usize>(butterflies: B, mut rows: [B::Register; RADIX]) -> [B::Register; RADIX] {
    for level in 0..RADIX.ilog2() {
        for pair in 0..RADIX / 2 {
            let low = pair + (pair >> level << level);
            let high = low + (1 << level);
            (rows[low], rows[high]) = butterflies.between(rows[low], rows[high]);
        }
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operator::vector::{assert_near, test_vector};

    #[test]
    fn every_size_and_width_matches_the_definition() {
        for (bits, width) in (0..=17).flat_map(|bits| [1, 2, 8, 4096].map(|width| (bits, width))) {
            let x = test_vector(1 << bits, 1);
            let entry = |i: usize| -> f64 {
                let sign = |j: usize| if ((i & j) / width).count_ones().is_multiple_of(2) { 1.0 } else { -1.0 };
                (i % width..x.len()).step_by(width).map(|j| sign(j) * x[j]).sum()
            };
            let probes = (0..x.len()).step_by((x.len() / 40) | 1);
            let want: Vec<f64> = probes.clone().map(entry).collect();
            crate::simd::on_each_instruction_set(|| {
                let mut y = x.clone();
                transform(&mut y, width);
                let got: Vec<f64> = probes.clone().map(|i| y[i]).collect();
                assert_near(&got, &want, 4.0 * x.len() as f64 * f64::EPSILON);
            });
        }
    }
}
