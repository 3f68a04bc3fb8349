//! Scales that follow from the values on them, and the grid of a heat map.

use crate::figure::{HeatMap, Scale, Shading};

/// Positive values that span more than this ratio get a logarithmic scale.
const WIDE: f64 = 100.0;

pub fn scale_for<'a>(label: &str, values: impl IntoIterator<Item = &'a f64>) -> Scale {
    let (low, high) = values.into_iter().fold((f64::INFINITY, 0.0f64), |(low, high), &x| (low.min(x), high.max(x)));
    if low > 0.0 && high > WIDE * low { Scale::log(label) } else { Scale::linear(label) }
}

/// For the values of a setting: logarithmic if they are spaced more evenly so, as those of a geometric grid are.
pub fn scale_of_grid(label: &str, values: impl IntoIterator<Item = f64>) -> Scale {
    /// A grid that is nearly as even either way stays linear.
    const CLEARLY: f64 = 1.2;
    let levels = levels(values);
    let unevenness = |flatten: fn(f64) -> f64| {
        let gaps = levels.windows(2).map(|pair| flatten(pair[1]) - flatten(pair[0]));
        gaps.clone().fold(0.0, f64::max) / gaps.fold(f64::INFINITY, f64::min)
    };
    let is_positive = levels.first().is_some_and(|&lowest| lowest > 0.0);
    let is_geometric = is_positive && CLEARLY * unevenness(f64::ln).powi(2) < unevenness(|value| value);
    if is_geometric { Scale::log(label) } else { Scale::linear(label) }
}

/// The different values, in rising order and without NaN.
pub fn levels(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut levels: Vec<_> = values.into_iter().filter(|value| !value.is_nan()).collect();
    levels.sort_by(f64::total_cmp);
    levels.dedup();
    levels
}

/// From each cell's place (x, y) and value. Of several in one place, the first counts.
pub fn heat_map(cells: &[((f64, f64), f64)], shading: Shading) -> HeatMap {
    let (x, y) = (levels(cells.iter().map(|((x, _), _)| *x)), levels(cells.iter().map(|((_, y), _)| *y)));
    let mut values = vec![f64::NAN; x.len() * y.len()];
    for &((across, up), value) in cells.iter().rev().filter(|((x, y), _)| !x.is_nan() && !y.is_nan()) {
        values[y.partition_point(|&level| level < up) * x.len() + x.partition_point(|&level| level < across)] = value;
    }
    HeatMap { x, y, values, shading }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_geometric_grid_gets_a_logarithmic_axis() {
        let is_log = |values: &[f64]| scale_of_grid("", values.iter().copied()).is_log();
        for geometric in
            [&[0.25, 0.5, 1.0][..], &[1.0, 2.0, 5.0, 10.0, 20.0], &[100.0, 1.0, 10.0, 1.0], &[1.0, 1.3, 1.69]]
        {
            assert!(is_log(geometric), "{geometric:?}");
        }
        let even = Vec::from_iter((1..=200).map(f64::from));
        for other in [&even[..], &[0.0, 1.0, 2.0, 4.0], &[1.0, 1000.0], &[0.4, 0.6, 0.8, 0.9, 1.0], &[1.0], &[]] {
            assert!(!is_log(other), "{other:?}");
        }
    }
}
