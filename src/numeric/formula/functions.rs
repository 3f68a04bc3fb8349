//! The operators and functions of a formula, as loops over a block.
//!
//! A block of length 1 stands for a value that is the same at every x. NaN always stays NaN.

use crate::elementary::{exp, ln, tanh};
use crate::simd::vectorise;

/// Long enough to hide the dispatch, short enough for the stack to stay in the first cache.
pub const BLOCK: usize = 256;
/// The highest degree of `hermite`.
const MAX_DEGREE: f64 = 100.0;
/// The largest whole exponent that is done by multiplying.
const MAX_WHOLE_POWER: f64 = 64.0;
/// The range of the vectorised exponential.
const MAX_EXPONENT: f64 = 708.0;

/// Overwrites its first argument with the result.
#[derive(Clone, Copy, Debug)]
pub enum Kernel {
    Unary(fn(&mut [f64])),
    Binary(fn(&mut [f64], &[f64])),
    /// clip(x, low, high)
    Clip,
}

impl Kernel {
    pub fn arity(self) -> usize {
        match self {
            Self::Unary(_) => 1,
            Self::Binary(_) => 2,
            Self::Clip => 3,
        }
    }

    pub fn apply(self, arguments: &mut [Vec<f64>]) {
        let length = arguments.iter().map(Vec::len).max().unwrap_or(1);
        let (first, rest) = arguments.split_first_mut().expect("every kernel has an argument");
        first.resize(length, first[0]);
        match self {
            Self::Unary(kernel) => kernel(first),
            Self::Binary(kernel) => kernel(first, &rest[0]),
            Self::Clip => {
                zip(first, &rest[0], max);
                zip(first, &rest[1], min);
            }
        }
    }
}

pub const NEGATE: Kernel = Kernel::Unary(|x| map(x, |x| -x));
pub const ADD: Kernel = Kernel::Binary(|x, y| zip(x, y, |x, y| x + y));
pub const SUBTRACT: Kernel = Kernel::Binary(|x, y| zip(x, y, |x, y| x - y));
pub const MULTIPLY: Kernel = Kernel::Binary(|x, y| zip(x, y, |x, y| x * y));
pub const DIVIDE: Kernel = Kernel::Binary(|x, y| zip(x, y, |x, y| x / y));
pub const POWER: Kernel = Kernel::Binary(power);

pub const FUNCTIONS: &[(&str, Kernel)] = &[
    ("abs", Kernel::Unary(|x| map(x, f64::abs))),
    ("sign", Kernel::Unary(|x| map(x, sign))),
    ("step", Kernel::Unary(|x| map(x, |x| (1.0 + sign(x)) / 2.0))),
    ("relu", Kernel::Unary(|x| map(x, |x| max(x, 0.0)))),
    ("soft", Kernel::Binary(|x, level| zip(x, level, |x, level| sign(x) * max(x.abs() - level, 0.0)))),
    ("hard", Kernel::Binary(|x, level| zip(x, level, |x, level| x * sign(max(x.abs() - level, 0.0))))),
    ("clip", Kernel::Clip),
    ("min", Kernel::Binary(|x, y| zip(x, y, min))),
    ("max", Kernel::Binary(|x, y| zip(x, y, max))),
    ("floor", Kernel::Unary(|x| map(x, f64::floor))),
    ("round", Kernel::Unary(|x| map(x, f64::round_ties_even))),
    ("hermite", Kernel::Binary(hermite)),
    ("sqrt", Kernel::Unary(|x| map(x, f64::sqrt))),
    ("exp", Kernel::Unary(exponential)),
    ("log", Kernel::Unary(logarithm)),
    ("ln", Kernel::Unary(logarithm)),
    ("sigmoid", Kernel::Unary(sigmoid)),
    ("softplus", Kernel::Unary(|x| map(x, |x| max(x, 0.0) + libm::log1p(exp(-x.abs()))))),
    ("erf", Kernel::Unary(|x| map(x, libm::erf))),
    ("erfc", Kernel::Unary(|x| map(x, libm::erfc))),
    ("sin", Kernel::Unary(|x| map(x, libm::sin))),
    ("cos", Kernel::Unary(|x| map(x, libm::cos))),
    ("tan", Kernel::Unary(|x| map(x, libm::tan))),
    ("asin", Kernel::Unary(|x| map(x, libm::asin))),
    ("acos", Kernel::Unary(|x| map(x, libm::acos))),
    ("atan", Kernel::Unary(|x| map(x, libm::atan))),
    ("sinh", Kernel::Unary(|x| map(x, libm::sinh))),
    ("cosh", Kernel::Unary(|x| map(x, libm::cosh))),
    ("tanh", Kernel::Unary(|x| map(x, tanh))),
    ("asinh", Kernel::Unary(|x| map(x, libm::asinh))),
    ("acosh", Kernel::Unary(|x| map(x, libm::acosh))),
    ("atanh", Kernel::Unary(|x| map(x, libm::atanh))),
];

fn map(values: &mut [f64], f: impl Fn(f64) -> f64) {
    vectorise!(for value in values {
        *value = f(*value);
    });
}

fn zip(values: &mut [f64], others: &[f64], f: impl Fn(f64, f64) -> f64) {
    if let &[other] = others {
        return map(values, |value| f(value, other));
    }
    vectorise!(for (value, &other) in values.iter_mut().zip(others) {
        *value = f(*value, other);
    });
}

#[inline(always)]
fn sign(x: f64) -> f64 {
    if x.abs() > 0.0 { 1f64.copysign(x) } else { x }
}

#[inline(always)]
fn max(x: f64, y: f64) -> f64 {
    if x > y || x.is_nan() { x } else { y }
}

#[inline(always)]
fn min(x: f64, y: f64) -> f64 {
    if x < y || x.is_nan() { x } else { y }
}

/// Without the early exit of `Iterator::all`, which would keep the loop scalar.
fn all(values: &[f64], holds: impl Fn(f64) -> bool) -> bool {
    vectorise!(values.iter().fold(true, |so_far, &value| so_far & holds(value)))
}

/// Maps by `fast` where it is `valid` and by `general` elsewhere, so that no value depends on
/// which others share its block.
fn map_mostly(values: &mut [f64], valid: impl Fn(f64) -> bool, fast: impl Fn(f64) -> f64, general: fn(f64) -> f64) {
    if all(values, &valid) {
        map(values, fast);
    } else {
        values.iter_mut().for_each(|x| *x = if valid(*x) { fast(*x) } else { general(*x) });
    }
}

fn exponential(values: &mut [f64]) {
    map_mostly(values, |x| x.abs() <= MAX_EXPONENT, exp, libm::exp);
}

fn logarithm(values: &mut [f64]) {
    map_mostly(values, |x| (f64::MIN_POSITIVE..=f64::MAX).contains(&x), ln, libm::log);
}

fn sigmoid(values: &mut [f64]) {
    map(values, |x| -x);
    exponential(values);
    map(values, |x| 1.0 / (1.0 + x));
}

fn power(bases: &mut [f64], exponents: &[f64]) {
    match *exponents {
        [exponent] => uniform_power(bases, exponent),
        _ => bases.chunks_mut(1).zip(exponents).for_each(|(base, &exponent)| uniform_power(base, exponent)),
    }
}

fn uniform_power(bases: &mut [f64], exponent: f64) {
    if exponent == 2.0 {
        map(bases, |x| x * x);
    } else if exponent.fract() == 0.0 && (1.0..=MAX_WHOLE_POWER).contains(&exponent.abs()) {
        if exponent < 0.0 {
            map(bases, f64::recip);
        }
        whole_power(bases, exponent.abs() as u32);
    } else {
        map(bases, |x| if x.is_nan() || exponent.is_nan() { f64::NAN } else { libm::pow(x, exponent) });
    }
}

/// Squares and multiplies, from the exponent's leading bit down.
fn whole_power(values: &mut [f64], exponent: u32) {
    let bases = &mut [0.0; BLOCK][..values.len()];
    bases.copy_from_slice(values);
    for bit in (0..exponent.ilog2()).rev() {
        if exponent >> bit & 1 == 1 {
            zip(values, bases, |value, base| value * value * base);
        } else {
            map(values, |value| value * value);
        }
    }
}

/// Heₖ(x)/√k!, which is NaN unless k is a whole number up to `MAX_DEGREE`.
fn hermite(degrees: &mut [f64], x: &[f64]) {
    let first = degrees[0];
    if degrees.len() == x.len() && all(degrees, |degree| degree == first) {
        uniform_hermite(first, x, degrees);
    } else {
        for (degree, x) in degrees.chunks_mut(1).zip(x.chunks(1).cycle()) {
            uniform_hermite(degree[0], x, degree);
        }
    }
}

/// √(k+1) Hₖ₊₁ = x Hₖ − √k Hₖ₋₁
fn uniform_hermite(degree: f64, x: &[f64], out: &mut [f64]) {
    if degree.fract() != 0.0 || !(0.0..=MAX_DEGREE).contains(&degree) {
        return out.fill(f64::NAN);
    }
    let mut below = [0.0; BLOCK];
    zip(out, x, |_, x| if x.is_nan() { x } else { 1.0 });
    for k in (0..degree as u32).map(f64::from) {
        let (root, scale) = (k.sqrt(), (k + 1.0).sqrt().recip());
        vectorise!(for ((value, below), x) in out.iter_mut().zip(&mut below).zip(x) {
            (*below, *value) = (*value, (x * *value - root * *below) * scale);
        });
    }
}
