//! Σ ln Φ from a table of Taylor polynomials, which is many times faster than through erfc.

use crate::elementary::ln;
use crate::numeric::normal::{LN_SQRT_TAU, ln_cdf, ln_cdf_derivatives};
use std::sync::LazyLock;

const NODES: usize = 1024;
const NODES_PER_UNIT: f64 = 32.0;
/// Beyond this ln Φ is below rounding error.
const LAST: f64 = 8.5;
const FIRST: f64 = LAST - (NODES - 1) as f64 / NODES_PER_UNIT;
/// Adding this leaves the nearest integer in the low bits of the mantissa.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

type Table = [[f64; 6]; NODES];

/// The coefficients follow from the equation r′ = −r(x + r) of the slope r.
static TABLE: LazyLock<Box<Table>> = LazyLock::new(|| {
    let expand = |x: f64| {
        let (slope, curvature) = ln_cdf_derivatives(x);
        let mut r = vec![slope, -curvature];
        for j in 1..4 {
            let square: f64 = (0..=j).map(|i| r[i] * r[j - i]).sum();
            r.push(-(x * r[j] + r[j - 1] + square) / (j + 1) as f64);
        }
        std::array::from_fn(|j| if j == 0 { ln_cdf(x) } else { r[j - 1] / (j as f64 * NODES_PER_UNIT.powi(j as i32)) })
    };
    Box::new(std::array::from_fn(|node| expand(FIRST + node as f64 / NODES_PER_UNIT)))
});

/// The polynomial at `position`, which counts in nodes from the first.
#[inline(always)]
fn interpolate(table: &Table, position: f64) -> f64 {
    let rounded = position + ROUNDER;
    let (t, c) = (position - (rounded - ROUNDER), &table[rounded.to_bits() as usize % NODES]);
    let square = t * t;
    (c[0] + t * c[1]) + square * ((c[2] + t * c[3]) + square * (c[4] + t * c[5]))
}

/// The asymptotic series of ln Φ, which below `FIRST` is good to rounding error.
#[cold]
fn far_tail(x: f64) -> f64 {
    let s = (x * x).recip();
    let series = s * (-1.0 + s * (2.5 + s * (-37.0 / 3.0 + s * (353.0 / 4.0 - s * 4081.0 / 5.0))));
    series - 0.5 * x * x - ln(-x) - LN_SQRT_TAU
}

/// Σ ln Φ(`gain`·yᵢzᵢ), each term to about 1e-14.
#[inline(always)]
pub fn log_likelihood(y: &[f64], z: &[f64], gain: f64) -> f64 {
    let (table, mut sum): (&Table, _) = (&TABLE, 0.0);
    let (scale, last) = (gain * NODES_PER_UNIT, (NODES - 1) as f64);
    for (y, z) in y.iter().zip(z) {
        let position = scale * y * z - FIRST * NODES_PER_UNIT;
        sum += if position < 0.0 {
            far_tail(gain * y * z)
        } else {
            interpolate(table, if position < last { position } else { last })
        };
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_matches_the_error_function() {
        for x in (-5000..2000).map(|k| f64::from(k) * 0.00713) {
            let error = log_likelihood(&[-1.0], &[-x / 2.0], 2.0) - ln_cdf(x);
            assert!(error.abs() < 2e-14 * (1.0 + ln_cdf(x).abs()), "{error} at {x}");
        }
    }
}
