//! The comparisons on which all suites rest must themselves be able to fail.

use crate::common::{Folder, distance, distance_where_defined, largest};
use crate::{TAP, assert_same};
use std::panic::catch_unwind;

const NAN: f64 = f64::NAN;

#[test]
fn no_comparison_passes_over_nan_or_missing_values() {
    assert_eq!((largest(&[1.0, -3.0]), distance(&[1.0, 2.0], &[1.0, 4.0])), (3.0, 2.0));
    assert_eq!(distance_where_defined(&[NAN, 2.0], &[NAN, 2.5]), 0.5);
    for values in [&[][..], &[NAN, NAN], &[1.0, NAN], &[NAN, 1.0], &[f64::INFINITY]] {
        assert!(catch_unwind(|| largest(values)).is_err(), "{values:?}");
        assert!(catch_unwind(|| distance(values, values)).is_err(), "{values:?}");
    }
    let pairs: [[&[f64]; 2]; 5] =
        [[&[], &[]], [&[NAN], &[NAN]], [&[1.0], &[1.0, 2.0]], [&[1.0, NAN], &[1.0, 2.0]], [&[1.0, 2.0], &[1.0, NAN]]];
    for [a, b] in pairs {
        assert!(catch_unwind(|| distance(a, b)).is_err(), "{a:?} {b:?}");
        assert!(catch_unwind(|| distance_where_defined(a, b)).is_err(), "{a:?} {b:?}");
    }
}

#[test]
fn two_files_whose_results_are_all_nan_are_not_the_same() {
    let folder = Folder::new();
    folder.run(1, &format!("{TAP} -n 16 -o whole.h5")).exits(0);
    folder.shell("cp whole.h5 blank.h5");
    folder.python(
        "import h5py\nwith h5py.File('blank.h5', 'r+') as file:\n\
         \tfor dataset in file['average'].values(): dataset[...] = float('nan')",
    );
    let are_same = |a, b| catch_unwind(|| assert_same(&folder.open(a), &folder.open(b))).is_ok();
    assert!(are_same("whole.h5", "whole.h5") && !are_same("whole.h5", "blank.h5") && !are_same("blank.h5", "blank.h5"));
}
