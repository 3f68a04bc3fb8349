//! The unnormalised Walsh-Hadamard transform of a slice, in place.

use crate::simd::vectorised;

/// A slice this short stays in the first-level cache through all its passes.
const LEAF: usize = 1 << 11;
/// A slice this long is worth splitting between threads.
const THREADED: usize = 1 << 15;

type Lanes = [f64; 4];

/// x ← (H ⊗ I)x, where I has the size `width`: the transform of each column of a row-major matrix.
/// The length and `width` are powers of two.
pub fn transform(x: &mut [f64], width: usize) {
    let rows = x.len() / width;
    if rows <= 1 {
        return;
    }
    if x.len() <= LEAF {
        return vectorised(
            #[inline(always)]
            || leaf(x, width),
        );
    }
    // Depth first, so that each part is finished while it is in cache.
    let levels = (x.len() / LEAF.max(width)).ilog2();
    let part = x.len() >> ((levels - 1) % 3 + 1);
    if x.len() >= THREADED {
        crate::linalg::vector::map_on_threads(x.chunks_mut(part), |part| transform(part, width));
    } else {
        x.chunks_mut(part).for_each(|part| transform(part, width));
    }
    vectorised(
        #[inline(always)]
        || passes(x, part),
    );
}

#[inline(always)]
fn leaf(x: &mut [f64], mut width: usize) {
    if width == 1 && x.len() >= 32 {
        for group in x.as_chunks_mut::<4>().0.as_chunks_mut::<8>().0 {
            let mut rows = *group;
            for row in &mut rows {
                *row = within_lanes(*row);
            }
            *group = across_rows(rows);
        }
        width = 32;
    }
    while width < 4.min(x.len()) {
        for pair in x.chunks_exact_mut(2 * width) {
            for k in 0..width {
                (pair[k], pair[k + width]) = (pair[k] + pair[k + width], pair[k] - pair[k + width]);
            }
        }
        width *= 2;
    }
    passes(x, width);
}

/// All levels from `width` ≥ 4 up, three to a pass.
#[inline(always)]
fn passes(x: &mut [f64], mut width: usize) {
    while width < x.len() {
        match x.len() / width {
            2 => pass::<2>(x, width),
            4 => pass::<4>(x, width),
            _ => pass::<8>(x, width),
        }
        width *= 8;
    }
}

#[inline(always)]
fn pass<const RADIX: usize>(x: &mut [f64], width: usize) {
    let len = width / 4;
    for mut group in x.as_chunks_mut::<4>().0.chunks_exact_mut(RADIX * len) {
        let rows: [&mut [Lanes]; RADIX] = std::array::from_fn(|_| group.split_off_mut(..len).expect("RADIX rows"));
        for k in 0..len {
            let mut column = [[0.0; 4]; RADIX];
            for r in 0..RADIX {
                column[r] = rows[r][k];
            }
            column = across_rows(column);
            for r in 0..RADIX {
                rows[r][k] = column[r];
            }
        }
    }
}

#[inline(always)]
fn within_lanes([a, b, c, d]: Lanes) -> Lanes {
    let [a, b, c, d] = [b + a, a - b, d + c, c - d];
    [c + a, d + b, a - c, b - d]
}

#[inline(always)]
fn across_rows<const RADIX: usize>(mut rows: [Lanes; RADIX]) -> [Lanes; RADIX] {
    for level in 0..RADIX.ilog2() {
        for pair in 0..RADIX / 2 {
            let low = pair + (pair >> level << level);
            let (a, b) = (rows[low], rows[low + (1 << level)]);
            rows[low] = [a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]];
            rows[low + (1 << level)] = [a[0] - b[0], a[1] - b[1], a[2] - b[2], a[3] - b[3]];
        }
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::linalg::vector::{assert_near, test_vector};

    #[test]
    fn every_size_and_width_matches_the_definition() {
        for (bits, width) in (0..=17).flat_map(|bits| [1, 2, 8, 4096].map(|width| (bits, width))) {
            let x = test_vector(1 << bits, 1);
            let entry = |i: usize| -> f64 {
                let sign = |j: usize| if ((i & j) / width).count_ones() % 2 == 0 { 1.0 } else { -1.0 };
                (i % width..x.len()).step_by(width).map(|j| sign(j) * x[j]).sum()
            };
            let probes = (0..x.len()).step_by(x.len() / 40 | 1);
            let want: Vec<f64> = probes.clone().map(entry).collect();
            crate::simd::on_each_instruction_set(|| {
                let mut y = x.clone();
                transform(&mut y, width);
                assert_near(
                    &probes.clone().map(|i| y[i]).collect::<Vec<_>>(),
                    &want,
                    4.0 * x.len() as f64 * f64::EPSILON,
                );
            });
        }
    }
}
