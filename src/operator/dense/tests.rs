use super::*;
use crate::checkpoint::Checkpoint;
use crate::operator::vector::{assert_near, test_vector};
use crate::parallel::Comm;
use ndarray::{Array1, Array2};
use ndarray_linalg::InverseC;
use proptest::prelude::*;

/// A Wigner matrix, whose spectrum lies well inside (−4, 4), and its distributed form.
fn wigner<T: Real>(n: usize, seed: u64) -> (Array2<f64>, SymmetricMatrix<T>) {
    let noise = test_vector(n * n, seed);
    let plain = Array2::from_shape_fn((n, n), |(i, j)| {
        noise[i.max(j) * n + i.min(j)].clamp(-3.0, 3.0) / (n as f64 + 1.0).sqrt()
    });
    let fill = |i: usize, row: &mut [f64]| row.iter_mut().enumerate().for_each(|(j, entry)| *entry = plain[[i, j]]);
    let matrix = SymmetricMatrix::from_rows(Blocks::new(n, 1, 0), fill);
    (plain, matrix)
}

fn excess_of<T: Real>(matrix: SymmetricMatrix<T>, lambda: f64) -> Option<SymmetricMatrix<T>> {
    Inversion::new(matrix, lambda).finish(&Comm::solo(), Checkpoint::NONE).unwrap()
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
    fn resolvent_square_and_product_match_plain_algebra(n in 1..150usize, seed in 0..99u64) {
        let (comm, (plain, matrix)) = (Comm::solo(), wigner::<f64>(n, seed));
        let (double, single) = (n as f64 * f64::EPSILON, (n as f64).sqrt() * 4.0 * f64::from(f32::EPSILON));
        let x = test_vector(n, seed + 1);
        crate::simd::on_each_instruction_set(|| {
            let mut y = vec![0.0; n];
            matrix.add_product(&x, &mut y);
            assert_near(&y, &plain.dot(&Array1::from(x.clone())).to_vec(), 8.0 * double);
        });
        assert_lower_triangle(&matrix.scaled_square(&comm, 0.5, Checkpoint::NONE).unwrap(), &(plain.dot(&plain) / 4.0), single);
        let excess = (4.0 * Array2::<f64>::eye(n) - &plain).invc().unwrap() - Array2::<f64>::eye(n) / 4.0;
        assert_lower_triangle(&excess_of(matrix, 4.0).unwrap(), &excess, double);
        assert_lower_triangle(&excess_of(wigner::<f32>(n, seed).1, 4.0).unwrap(), &excess, single);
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
