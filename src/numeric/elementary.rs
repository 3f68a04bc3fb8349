//! Elementary functions without branches or tables, so that loops over them vectorise and every
//! platform gives the same bits. All are accurate to a few units in the last place.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

/// Adding this leaves the nearest integer in the low bits of the mantissa.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
const MANTISSA: u64 = (1 << 52) - 1;

/// 1/(first + k·stride)! for k = 0, 1, …
const fn inverse_factorials<const N: usize>(first: usize, stride: usize) -> [f64; N] {
    let (mut table, mut factorial, mut m, mut k) = ([0.0; N], 1.0, 0, 0);
    while k < N {
        if m == first + k * stride {
            table[k] = 1.0 / factorial;
            k += 1;
        }
        m += 1;
        factorial *= m as f64;
    }
    table
}

/// Horner's rule on the even and the odd terms apart, which halves the dependency chain.
#[inline(always)]
fn polynomial<const N: usize>(coefficients: [f64; N], x: f64) -> f64 {
    const { assert!(N.is_multiple_of(2)) };
    let (mut even, mut odd, square) = (coefficients[N - 2], coefficients[N - 1], x * x);
    for k in (0..N / 2 - 1).rev() {
        even = even * square + coefficients[2 * k];
        odd = odd * square + coefficients[2 * k + 1];
    }
    even + x * odd
}

/// (2ᵏ, eʳ − 1) with x = k ln 2 + r, for |x| ≤ 708.
#[inline(always)]
fn reduced_exponential(x: f64) -> (f64, f64) {
    const LN_2_HIGH: f64 = f64::from_bits(LN_2.to_bits() & !0xffff_ffff);
    const LN_2_LOW: f64 = (LN_2 - LN_2_HIGH) + 2.319_046_813_846_299_6e-17;
    let shifted = x * LOG2_E + ROUNDER;
    let k = shifted - ROUNDER;
    let r = (x - k * LN_2_HIGH) - k * LN_2_LOW;
    let power = f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52);
    (power, r + r * r * polynomial(const { inverse_factorials::<12>(2, 1) }, r))
}

/// eˣ for x ≤ 708; it is 0 below −708, and NaN stays NaN.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    let (power, rest) = reduced_exponential(x);
    if x < -708.0 { 0.0 } else { power + power * rest }
}

/// tanh x; NaN stays NaN.
#[inline(always)]
pub fn tanh(x: f64) -> f64 {
    let size = if x.abs() > 20.0 { 20.0 } else { x.abs() };
    let (power, rest) = reduced_exponential(2.0 * size);
    let exp_minus_one = power * rest + (power - 1.0);
    (exp_minus_one / (exp_minus_one + 2.0)).copysign(x)
}

/// ln x for a positive normal x, from ln m = 2 artanh((m−1)/(m+1)) with √½ ≤ m < √2.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    const ODD: [f64; 10] = [1., 1. / 3., 1. / 5., 1. / 7., 1. / 9., 1. / 11., 1. / 13., 1. / 15., 1. / 17., 1. / 19.];
    let bits = x.to_bits().wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let exponent = f64::from_bits(ROUNDER.to_bits() | (bits >> 52)) - (ROUNDER + 1023.0);
    let m = f64::from_bits((bits & MANTISSA).wrapping_add(FRAC_1_SQRT_2.to_bits()));
    let s = (m - 1.0) / (m + 1.0);
    exponent * LN_2 + 2.0 * s * polynomial(ODD, s * s)
}

/// (sin x, cos x) for |x| ≤ π/4.
#[inline(always)]
pub fn sin_cos(x: f64) -> (f64, f64) {
    let sin = x * polynomial(const { inverse_factorials::<8>(1, 2) }, -x * x);
    (sin, polynomial(const { inverse_factorials::<8>(0, 2) }, -x * x))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_close(got: f64, want: f64) {
        assert!((got - want).abs() <= 8.0 * f64::EPSILON * want.abs(), "{got} against {want}");
    }

    #[test]
    fn functions_match_the_standard_library() {
        for x in (-4000..=4000).map(|k| (f64::from(k) / 4000.0).powi(3)) {
            assert_close(exp(700.0 * x), (700.0 * x).exp());
            assert_close(tanh(30.0 * x), (30.0 * x).tanh());
            assert_close(ln((40.0 * x).exp()), (40.0 * x).exp().ln());
            assert_close(sin_cos(0.785 * x).0, (0.785 * x).sin());
            assert_close(sin_cos(0.785 * x).1, (0.785 * x).cos());
        }
    }

    #[test]
    fn extremes_are_kept() {
        assert!(tanh(f64::NAN).is_nan() && exp(f64::NAN).is_nan());
        assert_eq!((tanh(f64::NEG_INFINITY), exp(f64::NEG_INFINITY)), (-1.0, 0.0));
    }
}
