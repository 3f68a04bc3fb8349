//! Sums over thin matrices and dense tensors, in an order that no instruction set alters.

use crate::operator::vector::{add_scaled, dot};
use crate::simd::vectorise;

/// The columns of a row-major matrix, one after another.
pub fn transposed(matrix: &[f64], width: usize) -> Vec<f64> {
    let mut columns = Vec::with_capacity(matrix.len());
    (0..width).for_each(|k| columns.extend(matrix[k..].iter().step_by(width)));
    columns
}

#[inline(always)]
pub fn row_of(matrix: &[f64], row: usize, width: usize) -> &[f64] {
    &matrix[row * width..][..width]
}

/// aᵀb, row-major, for row-major matrices with `components` columns.
pub fn gram(a: &[f64], b: &[f64], components: usize) -> Vec<f64> {
    #[inline(always)]
    fn add_rows<P: AsMut<[f64]>>(mut product: P, a: &[f64], b: &[f64], components: usize) -> P {
        for (a, b) in a.chunks_exact(components).zip(b.chunks_exact(components)) {
            for (sums, a) in product.as_mut().chunks_exact_mut(components).zip(a) {
                sums.iter_mut().zip(b).for_each(|(sum, b)| *sum += a * b);
            }
        }
        product
    }
    match components {
        1 => vec![dot(a, b)],
        // These sums stay in registers.
        2 => add_rows([0.0; 4], a, b, 2).to_vec(),
        _ => add_rows(vec![0.0; components * components], a, b, components),
    }
}

/// Writes abᵀ to `product`, for a square b.
pub fn times_transpose(product: &mut [f64], a: &[f64], b: &[f64]) {
    #[inline(always)]
    fn multiply(product: &mut [f64], a: &[f64], b: &[f64], components: usize) {
        for (row, a) in product.chunks_exact_mut(components).zip(a.chunks_exact(components)) {
            for (entry, b) in row.iter_mut().zip(b.chunks_exact(components)) {
                *entry = a.iter().zip(b).map(|(a, b)| a * b).sum();
            }
        }
    }
    match b.len() {
        1 => multiply(product, a, b, 1),
        4 => multiply(product, a, b, 2),
        entries => multiply(product, a, b, entries.isqrt()),
    }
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
        Some(last) if before.len() + after.len() == 0 => vectorise!({
            for (row, x) in tensor.chunks_exact(out.len()).zip(last) {
                out.iter_mut().zip(row).for_each(|(out, entry)| *out += scale * x * entry);
            }
        }),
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
