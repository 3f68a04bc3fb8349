//! Sums over thin matrices and dense tensors, in an order that no instruction set alters.

use crate::operator::vector::{add_scaled, dot};
use crate::simd::vectorised;

/// The columns of a row-major matrix, one after another.
pub fn transposed(matrix: &[f64], width: usize) -> Vec<f64> {
    let mut columns = Vec::with_capacity(matrix.len());
    (0..width).for_each(|k| columns.extend(matrix[k..].iter().step_by(width)));
    columns
}

/// aᵀb, row-major, for row-major matrices with `components` columns.
pub fn gram(a: &[f64], b: &[f64], components: usize) -> Vec<f64> {
    #[inline(always)]
    fn add_rows(product: &mut [f64], a: &[f64], b: &[f64], components: usize) {
        for (a, b) in a.chunks_exact(components).zip(b.chunks_exact(components)) {
            for (sums, a) in product.chunks_exact_mut(components).zip(a) {
                sums.iter_mut().zip(b).for_each(|(sum, b)| *sum += a * b);
            }
        }
    }
    if components == 1 {
        return vec![dot(a, b)];
    }
    if components == 2 {
        // The sums of the commonest rank stay in registers.
        let mut product = [0.0; 4];
        add_rows(&mut product, a, b, 2);
        return product.to_vec();
    }
    let mut product = vec![0.0; components * components];
    add_rows(&mut product, a, b, components);
    product
}

/// What ½xᵀAx − b·x gains from x = `old` to x = `new`, for a symmetric A.
#[inline(always)]
pub fn quadratic_change(a: &[f64], b: &[f64], old: &[f64], new: &[f64]) -> f64 {
    let (components, mut change) = (old.len(), 0.0);
    for k in (0..components).filter(|&k| new[k] != old[k]) {
        let pull: f64 = (0..components).map(|l| a[k * components + l] * (old[l] + new[l])).sum();
        change += (new[k] - old[k]) * (0.5 * pull - b[k]);
    }
    change
}

/// The same if only xₖ changes, given row k of A and entry k of b.
#[inline(always)]
pub fn coordinate_change(a: &[f64], b: f64, old: &[f64], k: usize, new: f64) -> f64 {
    let step = new - old[k];
    step * old.iter().zip(a).fold(0.5 * step * a[k] - b, |pull, (x, a)| pull + a * x)
}

/// A row-major tensor contracted with one vector per axis.
pub fn contract<'a>(tensor: &[f64], mut vectors: impl ExactSizeIterator<Item = &'a [f64]> + Clone) -> f64 {
    match vectors.next() {
        None => tensor[0],
        Some(last) if vectors.len() == 0 => dot(tensor, last),
        Some(first) => {
            let slabs = tensor.chunks_exact(tensor.len() / first.len()).zip(first).filter(|(_, x)| **x != 0.0);
            slabs.map(|(slab, x)| x * contract(slab, vectors.clone())).sum()
        }
    }
}

/// Adds to `out` the tensor times `scale`, contracted on the axes before and after that of `out`.
pub fn add_contraction<'a, I>(out: &mut [f64], scale: f64, tensor: &[f64], mut before: I, after: I)
where
    I: ExactSizeIterator<Item = &'a [f64]> + Clone,
{
    match before.next() {
        Some(last) if before.len() + after.len() == 0 => vectorised(
            #[inline(always)]
            || {
                for (row, x) in tensor.chunks_exact(out.len()).zip(last) {
                    out.iter_mut().zip(row).for_each(|(out, entry)| *out += scale * x * entry);
                }
            },
        ),
        Some(first) => {
            for (slab, x) in tensor.chunks_exact(tensor.len() / first.len()).zip(first).filter(|(_, x)| **x != 0.0) {
                add_contraction(out, scale * x, slab, before.clone(), after.clone());
            }
        }
        None if after.len() == 0 => add_scaled(out, scale, tensor),
        None => {
            let slabs = tensor.chunks_exact(tensor.len() / out.len());
            out.iter_mut().zip(slabs).for_each(|(out, slab)| *out += scale * contract(slab, after.clone()));
        }
    }
}
