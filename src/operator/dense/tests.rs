use super::format::Format;
use super::integers::{Bytes, Shorts};
use super::short::ShortMatrix;
use super::sliver::as_rows;
use super::tile::Tile;
use super::*;
use crate::checkpoint::Checkpoint;
use crate::operator::vector::{assert_near, test_vector};
use crate::parallel::Comm;
use ndarray::{Array1, Array2, s};
use ndarray_linalg::InverseC;
use proptest::prelude::*;
use std::ops::Range;

/// A Wigner matrix, whose spectrum lies well inside (−4, 4), and its distributed form.
fn wigner<T: Real>(n: usize, seed: u64) -> (Array2<f64>, SymmetricMatrix<T>) {
    let noise = test_vector(n * n, seed);
    let plain = Array2::from_shape_fn((n, n), |(i, j)| {
        noise[i.max(j) * n + i.min(j)].clamp(-3.0, 3.0) / (n as f64 + 1.0).sqrt()
    });
    let matrix = stored(&plain);
    (plain, matrix)
}

pub fn stored<T: Real>(plain: &Array2<f64>) -> SymmetricMatrix<T> {
    let fill = |i: usize, row: &mut [f64]| row.iter_mut().enumerate().for_each(|(j, entry)| *entry = plain[[i, j]]);
    SymmetricMatrix::from_rows(Blocks::new(plain.nrows(), 1, 0), fill)
}

/// Runs `test` on a pool like the program's, of so many threads.
fn on_threads<R: Send>(threads: usize, test: impl FnOnce() -> R + Send) -> R {
    crate::parallel::threads::pool(threads).build().unwrap().install(test)
}

/// A tile with any edges gets its part of L·Rᵀ, and nothing around it changes.
fn assert_tile_product<F: Format>(rows: Range<usize>, columns: Range<usize>, width: usize, seed: u64) {
    let values = test_vector(80 * width, seed);
    let pack = |sliver: usize| {
        let exact: Vec<_> =
            (0..width).map(|k| std::array::from_fn(|row| values[(16 * sliver + row) * width + k])).collect();
        let mut packed = vec![bytemuck::Zeroable::zeroed(); F::lines(width)];
        let errors = F::pack(&exact, &mut packed);
        let rounded = F::unpack(as_rows(&packed)).mapv(Into::<f64>::into);
        let moved = |row: usize| (0..width).map(|k| (rounded[[row, k]] - exact[k][row]).powi(2)).sum::<f64>().sqrt();
        // Unpacking rounds each entry once more.
        let slack = 4.0 * (width as f64).sqrt() * F::Sum::EPSILON;
        assert_near(&errors.map(f64::sqrt), &(0..16).map(moved).collect::<Vec<_>>(), slack);
        (packed, rounded)
    };
    let slivers: Vec<_> = (0..5).map(pack).collect();
    let product = |i: usize, j: usize| slivers[i / 16].1.row(i % 16).dot(&slivers[j / 16].1.row(j % 16));
    let inside = |i: usize, j: usize| f64::from(rows.contains(&i) && columns.contains(&j));
    let want: Vec<f64> = (0..80 * 80).map(|k| 1.0 - 0.5 * inside(k / 80, k % 80) * product(k / 80, k % 80)).collect();
    crate::simd::on_each_instruction_set(|| {
        let mut whole = Array2::<F::Sum>::ones((80, 80));
        let values = whole.slice_mut(s![rows.clone(), columns.clone()]);
        let left = |rows: Range<usize>| {
            as_rows(&slivers[rows.start / 16].0).slice_move(s![rows.start % 16..rows.start % 16 + rows.len(), ..])
        };
        let mut tile = Tile { rows: rows.clone(), columns: columns.clone(), values, is_of_triangle: false };
        tile.add_product::<F>(-0.5, left, |row| &slivers[row / 16].0);
        let tolerance = ((width + 4) as f64).powi(2) * F::Sum::EPSILON;
        assert_near(&whole.iter().map(|&entry| entry.into()).collect::<Vec<f64>>(), &want, tolerance);
    });
}

fn excess_of<T: Real>(matrix: SymmetricMatrix<T>, lambda: f64) -> Option<SymmetricMatrix<T>> {
    Inversion::new(matrix, lambda).finish(&Comm::solo(), Checkpoint::NONE).unwrap().map(|inverse| inverse.excess)
}

#[track_caller]
fn assert_lower_triangle<T: Real>(matrix: &SymmetricMatrix<T>, want: &Array2<f64>, tolerance: f64) {
    assert_eq!(matrix.rows().count(), want.nrows());
    for (row, want) in matrix.rows().zip(want.rows()) {
        let row: Vec<f64> = row.iter().map(|&entry| entry.into()).collect();
        assert_near(&row, &want.to_vec()[..row.len()], tolerance);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn resolvent_and_product_match_plain_algebra(n in 1..150usize, seed in 0..99u64) {
        let (plain, matrix) = wigner::<f64>(n, seed);
        let (double, single) = (n as f64 * f64::EPSILON, (n as f64).sqrt() * 4.0 * f64::from(f32::EPSILON));
        let x = test_vector(n, seed + 1);
        crate::simd::on_each_instruction_set(|| {
            let mut y = vec![0.0; n];
            matrix.add_product(&x, &mut y);
            assert_near(&y, &plain.dot(&Array1::from(x.clone())).to_vec(), 8.0 * double);
        });
        let excess = (4.0 * Array2::<f64>::eye(n) - &plain).invc().unwrap() - Array2::<f64>::eye(n) / 4.0;
        crate::simd::on_each_instruction_set(|| {
            assert_lower_triangle(&excess_of(wigner::<f64>(n, seed).1, 4.0).unwrap(), &excess, double);
            assert_lower_triangle(&excess_of(wigner::<f32>(n, seed).1, 4.0).unwrap(), &excess, single);
        });
    }

    #[test]
    fn every_kernel_matches_plain_sums(
        (top, height, left, length) in (0..30usize, 1..50usize, 0..20usize, 1..60usize), width in 1..70usize, seed in 0..99u64
    ) {
        assert_tile_product::<f64>(top..top + height, left..left + length, width, seed);
        assert_tile_product::<f32>(top..top + height, left..left + length, width, seed);
        assert_tile_product::<Bytes>(top..top + height, left..left + length, width, seed);
        assert_tile_product::<Shorts>(top..top + height, left..left + length, width, seed);
    }

    #[test]
    fn blocks_are_dealt_evenly(n in 1..100_000usize, ranks in 1..40usize) {
        let stored = |rank| {
            let blocks = Blocks::new(n, ranks, rank);
            blocks.own().map(|block| blocks.rows(block).len() * blocks.rows(block).end).sum::<usize>() as f64
        };
        let (fullest, estimate) = ((0..ranks).map(stored).fold(0.0, f64::max), Blocks::new(n, ranks, 0).entries_per_rank());
        prop_assert!(n < 2000 * ranks || (fullest / estimate - 1.0).abs() < 0.1, "{fullest} against {estimate}");
    }
}

#[test]
fn a_huge_lambda_keeps_the_digits_of_the_excess() {
    let (plain, matrix) = wigner::<f64>(40, 1);
    assert_lower_triangle(&excess_of(matrix, 1e20).unwrap(), &(plain / 1e40), 1e-54);
}

#[test]
fn lambda_inside_the_spectrum_and_nan_are_failures() {
    assert!(excess_of(wigner::<f64>(100, 1).1, 1.7).is_none());
    let poisoned = SymmetricMatrix::<f64>::from_rows(Blocks::new(20, 1, 0), |i, row| {
        row[0] = if i == 19 { f64::NAN } else { 0.0 }
    });
    assert!(excess_of(poisoned, 3.0).is_none());
}

#[test]
fn the_inverse_has_the_same_bits_on_any_number_of_threads() {
    // Its blocks have 176 rows and its panels 64 columns, so some panels reach into two blocks.
    let invert = || excess_of(wigner::<f64>(700, 1).1, 2.5).unwrap().rows().flatten().copied().collect::<Vec<_>>();
    let alone = on_threads(1, invert);
    for threads in [3, 128] {
        assert!(alone == on_threads(threads, invert), "{threads} threads give other bits than one");
    }
    let excess =
        (2.5 * Array2::<f64>::eye(700) - wigner::<f64>(700, 1).0).invc().unwrap() - Array2::<f64>::eye(700) / 2.5;
    assert_near(&alone[alone.len() - 700..], &excess.row(699).to_vec(), 700.0 * f64::EPSILON);
}

#[test]
fn a_short_matrix_errs_by_half_a_step_an_entry_at_most() {
    for n in [1, 9, 141] {
        let (mut plain, x) = (wigner::<f64>(n, 3).0, Array1::from(test_vector(n, 4)));
        let half_step = plain.fold(0.0, |largest, entry| entry.abs().max(largest)) / f64::from(i16::MAX) / 2.0;
        plain.diag_mut().mapv_inplace(|entry| 1e6 * entry);
        crate::simd::on_each_instruction_set(|| {
            let mut y = vec![0.0; n];
            ShortMatrix::of(&stored(&plain)).add_product(x.as_slice().unwrap(), &mut y);
            assert_near(&y, &plain.dot(&x).to_vec(), half_step * x.abs().sum());
        });
    }
}
