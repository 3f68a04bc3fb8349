use super::format::Format;
use super::integers::{Bytes, Shorts};
use super::rough_square::RoughSquare;
use super::tests::stored;
use super::*;
use crate::checkpoint::Checkpoint;
use crate::operator::Sites;
use crate::operator::vector::{assert_near, test_vector};
use crate::parallel::Comm;
use crate::simd::on_each_instruction_set;
use ndarray::Array2;

const WEIGHTS: [f64; 2] = [0.0, 0.7];

/// Its entry (i, j) is `entry(i, j, g, h)` for i ≥ j, with two independent normals g and h.
fn symmetric(n: usize, seed: u64, entry: impl Fn(usize, usize, f64, f64) -> f64) -> Array2<f64> {
    let noise = test_vector(2 * n * n, seed);
    let lower = |i: usize, j: usize| entry(i, j, noise[2 * (i * n + j)], noise[2 * (i * n + j) + 1]);
    Array2::from_shape_fn((n, n), |(i, j)| lower(i.max(j), i.min(j)))
}

/// Matrices that are hard on rounding, each with the first precision that must settle it.
fn cases(n: usize, seed: u64) -> Vec<(&'static str, Array2<f64>, Precision)> {
    let root = (n as f64).sqrt();
    let nearly_diagonal = |size: f64| symmetric(n, seed, |i, j, g, _| if i == j { g } else { size * g });
    vec![
        ("Gaussian", symmetric(n, seed, |_, _, g, _| g / root), Precision::Bytes),
        ("Cauchy", symmetric(n, seed, |_, _, g, h| g / h / n as f64), Precision::Bytes),
        ("heavier than Cauchy", symmetric(n, seed, |_, _, g, h| g / h.powi(3) / 1e12), Precision::Double),
        ("nearly diagonal", nearly_diagonal(1e-6), Precision::Bytes),
        ("diagonal but for underflow", nearly_diagonal(1e-42), Precision::Double),
        ("diagonal", nearly_diagonal(0.0), Precision::Bytes),
        ("graded", symmetric(n, seed, |i, j, g, _| g * 0.7f64.powi((i + j) as i32)), Precision::Double),
        ("banded", symmetric(n, seed, |i, j, g, _| if i - j < 3 { g } else { 0.0 }), Precision::Bytes),
        ("nearly constant", symmetric(n, seed, |_, _, g, _| (1.0 + 1e-9 * g) / root), Precision::Double),
    ]
}

fn largest_off_diagonal(matrix: &Array2<f64>) -> f64 {
    matrix.indexed_iter().filter(|((i, j), _)| i != j).fold(0.0, |largest, (_, entry)| entry.abs().max(largest))
}

/// Each error as a share of its bound, at most.
fn share_of_bound<F: Format>(plain: &Array2<f64>) -> f64 {
    let (comm, off_diagonal) = (Comm::solo(), plain - Array2::from_diag(&plain.diag()));
    let sites = Sites::new(plain.nrows(), &comm);
    let square = RoughSquare::new::<F, f64>(&stored(plain), sites, 1.0, Checkpoint::NONE, "").unwrap();
    let RoughSquare { products, lengths, errors, .. } = &square;
    let share = |((i, j), exact): ((usize, usize), &f64)| {
        let error = (products.row(i)[j].into() - exact).abs();
        assert!(error.is_finite());
        if error == 0.0 { 0.0 } else { error / (errors[i] * lengths[j] + lengths[i] * errors[j]) }
    };
    off_diagonal.dot(&off_diagonal).indexed_iter().filter(|((i, j), _)| i > j).map(share).fold(0.0, f64::max)
}

#[test]
fn no_entry_of_a_rough_square_leaves_its_bound() {
    on_each_instruction_set(|| {
        for (name, plain, _) in cases(131, 1) {
            let shares = [share_of_bound::<Bytes>, share_of_bound::<Shorts>, share_of_bound::<f32>];
            assert!(shares.iter().all(|share| share(&plain) <= 1.0), "{name}");
        }
        // All entries but one in each sliver's row are rounded down by nearly half a step, so the errors add up.
        let worst = symmetric(131, 1, |i, j, _, _| if i % 16 == 0 || j % 16 == 0 { 127.0 } else { 100.49 });
        assert!((0.9..=1.0).contains(&share_of_bound::<Bytes>(&worst)), "the bound is sharp");
    });
}

#[test]
fn a_widest_slab_of_the_largest_integers_does_not_overflow() {
    let ones = Array2::ones((4 * blocks::WIDEST, 4 * blocks::WIDEST));
    assert_eq!(Blocks::new(ones.nrows(), 1, 0).gram_width(), blocks::WIDEST);
    on_each_instruction_set(|| {
        assert!(share_of_bound::<Bytes>(&ones) <= 1.0 && share_of_bound::<Shorts>(&ones) <= 1.0)
    });
}

#[test]
fn the_maxima_are_exact_in_every_precision_that_gives_any() {
    let comm = Comm::solo();
    for (n, seed) in [(1, 1), (2, 2), (17, 3), (131, 4), (200, 5)] {
        for (name, plain, enough) in cases(n, seed) {
            let (matrix, square) = (stored::<f64>(&plain), plain.dot(&plain));
            let search = SquareSearch::new(&matrix, Sites::new(n, &comm), 0.5, WEIGHTS);
            let want = WEIGHTS.map(|weight| largest_off_diagonal(&(&square + weight * &plain)));
            let terms = plain.abs().dot(&plain.abs());
            let rounding = n as f64 * f64::EPSILON;
            on_each_instruction_set(|| {
                let tried = Precision::ALL.map(|precision| search.try_in(precision, Checkpoint::NONE).unwrap());
                assert!(tried[enough as usize..].iter().all(Option::is_some), "{name}, N = {n}");
                for found in tried.into_iter().flatten().chain([search.run(Checkpoint::NONE).unwrap()]) {
                    assert_near(&found.largest, &want, rounding * largest_off_diagonal(&(&terms + plain.abs())));
                    assert_eq!(
                        (found.largest_entry, found.diagonal),
                        (largest_off_diagonal(&plain), plain.diag().to_vec())
                    );
                    let ratios = found.square_diagonal.iter().zip(square.diag()).map(|(found, want)| found / want);
                    assert_near(&ratios.collect::<Vec<_>>(), &vec![1.0; n], 2.0 * rounding);
                }
            });
        }
    }
}

#[test]
fn near_ties_are_left_to_double_precision_and_nan_is_infinite() {
    let (comm, mut plain) = (Comm::solo(), cases(100, 1).pop().unwrap().1);
    let try_in = |plain: &Array2<f64>, precision| {
        let matrix = stored::<f64>(plain);
        SquareSearch::new(&matrix, Sites::new(100, &comm), 1.0, WEIGHTS).try_in(precision, Checkpoint::NONE).unwrap()
    };
    assert_eq!(Precision::ALL.map(|precision| try_in(&plain, precision).is_some()), [false, false, false, true]);
    plain[[70, 3]] = f64::NAN;
    for found in Precision::ALL.map(|precision| try_in(&plain, precision).unwrap()) {
        assert_eq!((found.largest_entry, found.largest), (f64::INFINITY, [f64::INFINITY; 2]));
    }
}
