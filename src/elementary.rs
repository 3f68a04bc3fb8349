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

/// Values that the `_lanes` functions take at once. Their long chains of dependent operations are
/// written step by step over all lanes, which lets the processor overlap them.
pub const LANES: usize = 16;

/// `[value(0), value(1), …]`, always unrolled.
#[inline(always)]
pub fn lanes<const L: usize>(value: impl Fn(usize) -> f64) -> [f64; L] {
    let mut values = [0.0; L];
    for (lane, slot) in values.iter_mut().enumerate() {
        *slot = value(lane);
    }
    values
}

/// Horner's rule on the even and the odd terms apart, which halves the dependency chain.
#[inline(always)]
fn polynomial<const N: usize, const L: usize>(coefficients: [f64; N], x: [f64; L]) -> [f64; L] {
    const { assert!(N.is_multiple_of(2)) };
    let (mut even, mut odd) = ([coefficients[N - 2]; L], [coefficients[N - 1]; L]);
    let square: [f64; L] = lanes(|i| x[i] * x[i]);
    for k in (0..N / 2 - 1).rev() {
        even = lanes(|i| even[i] * square[i] + coefficients[2 * k]);
        odd = lanes(|i| odd[i] * square[i] + coefficients[2 * k + 1]);
    }
    lanes(|i| even[i] + x[i] * odd[i])
}

/// (2ᵏ, eʳ − 1) with x = k ln 2 + r, for |x| ≤ 708.
#[inline(always)]
fn reduced_exponential<const L: usize>(x: [f64; L]) -> ([f64; L], [f64; L]) {
    const LN_2_HIGH: f64 = f64::from_bits(LN_2.to_bits() & !0xffff_ffff);
    const LN_2_LOW: f64 = (LN_2 - LN_2_HIGH) + 2.319_046_813_846_299_6e-17;
    let shifted: [f64; L] = lanes(|i| x[i] * LOG2_E + ROUNDER);
    let r: [f64; L] = lanes(|i| (x[i] - (shifted[i] - ROUNDER) * LN_2_HIGH) - (shifted[i] - ROUNDER) * LN_2_LOW);
    let series = polynomial(const { inverse_factorials::<12>(2, 1) }, r);
    (
        lanes(|i| f64::from_bits(shifted[i].to_bits().wrapping_add(1023) << 52)),
        lanes(|i| r[i] + r[i] * r[i] * series[i]),
    )
}

/// eˣ for x ≤ 708; it is 0 below −708, and NaN stays NaN.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    exp_lanes([x])[0]
}

#[inline(always)]
pub fn exp_lanes<const L: usize>(x: [f64; L]) -> [f64; L] {
    let (power, rest) = reduced_exponential(x);
    lanes(|i| if x[i] < -708.0 { 0.0 } else { power[i] + power[i] * rest[i] })
}

/// tanh x; NaN stays NaN.
#[inline(always)]
pub fn tanh(x: f64) -> f64 {
    tanh_lanes([x])[0]
}

#[inline(always)]
fn tanh_lanes<const L: usize>(x: [f64; L]) -> [f64; L] {
    let (power, rest) = reduced_exponential::<L>(lanes(|i| 2.0 * if x[i].abs() > 20.0 { 20.0 } else { x[i].abs() }));
    let exp_minus_one: [f64; L] = lanes(|i| power[i] * rest[i] + (power[i] - 1.0));
    lanes(|i| (exp_minus_one[i] / (exp_minus_one[i] + 2.0)).copysign(x[i]))
}

/// Replaces each value by its tanh.
pub fn tanh_each(values: &mut [f64]) {
    let (groups, rest) = values.as_chunks_mut::<LANES>();
    rest.iter_mut().for_each(|x| *x = tanh(*x));
    crate::simd::vectorise!(for group in groups {
        crate::simd::keep_iterations_apart();
        *group = tanh_lanes(*group);
    });
}

/// ln x for a positive normal x.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    ln_lanes([x])[0]
}

/// From ln m = 2 artanh((m−1)/(m+1)) with √½ ≤ m < √2.
#[inline(always)]
pub fn ln_lanes<const L: usize>(x: [f64; L]) -> [f64; L] {
    const ODD: [f64; 10] = [2., 2. / 3., 2. / 5., 2. / 7., 2. / 9., 2. / 11., 2. / 13., 2. / 15., 2. / 17., 2. / 19.];
    let bits = |i: usize| x[i].to_bits().wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let m: [f64; L] = lanes(|i| f64::from_bits((bits(i) & MANTISSA).wrapping_add(FRAC_1_SQRT_2.to_bits())));
    let s: [f64; L] = lanes(|i| (m[i] - 1.0) / (m[i] + 1.0));
    let series = polynomial::<_, L>(ODD, lanes(|i| s[i] * s[i]));
    lanes(|i| (f64::from_bits(ROUNDER.to_bits() | (bits(i) >> 52)) - (ROUNDER + 1023.0)) * LN_2 + s[i] * series[i])
}

/// (sin x, cos x) for |x| ≤ π/4.
#[inline(always)]
pub fn sin_cos_lanes<const L: usize>(x: [f64; L]) -> ([f64; L], [f64; L]) {
    let square: [f64; L] = lanes(|i| -x[i] * x[i]);
    let series = polynomial(const { inverse_factorials::<8>(1, 2) }, square);
    (lanes(|i| x[i] * series[i]), polynomial(const { inverse_factorials::<8>(0, 2) }, square))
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
            assert_close(sin_cos_lanes([0.785 * x]).0[0], (0.785 * x).sin());
            assert_close(sin_cos_lanes([0.785 * x]).1[0], (0.785 * x).cos());
        }
    }

    #[test]
    fn extremes_are_kept() {
        assert!(tanh(f64::NAN).is_nan() && exp(f64::NAN).is_nan());
        assert_eq!((tanh(f64::NEG_INFINITY), exp(f64::NEG_INFINITY)), (-1.0, 0.0));
    }
}
