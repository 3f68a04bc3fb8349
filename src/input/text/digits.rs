//! The precision of a text file, as far as its numbers show it.

use crate::input::array::{DOUBLE_ROUNDING, float_rounding};

#[derive(Default)]
pub struct Digits {
    /// The most significant digits of any decimal fraction so far.
    longest: usize,
    /// Whether a fraction has been printed to all the digits of single precision.
    has_long_fraction: bool,
    /// Whether a number is not what printing one of single precision gives.
    has_double: bool,
}

impl Digits {
    /// Shorter numbers are taken as exact.
    const FEWEST: usize = 5;
    /// Shorter numbers cannot tell single precision from double.
    const SINGLE: usize = 8;
    /// From here on the printing adds nothing to the rounding of arithmetic.
    const MOST: usize = 12;

    /// Takes note of a field, and passes its value on.
    pub fn count(&mut self, field: &str, value: f64) -> f64 {
        let may_be_longest = self.longest < Self::MOST && field.len() > self.longest;
        let may_tell_precision = !self.has_double && field.len() > Self::SINGLE;
        if (may_be_longest || may_tell_precision) && field.contains(['.', ',']) {
            let unsigned = field.trim_start_matches(['+', '-', '−']);
            let mantissa = unsigned.bytes().take_while(|byte| byte.is_ascii_digit() || b".,".contains(byte));
            let digits = mantissa.filter(u8::is_ascii_digit).skip_while(|&digit| digit == b'0').count();
            self.longest = self.longest.max(digits);
            if digits >= Self::SINGLE {
                self.has_long_fraction |= value.fract() != 0.0;
                self.has_double |= (f64::from(value as f32) - value).abs() > 0.5 * last_place(digits) * value.abs();
            }
        }
        value
    }

    /// The asymmetry that the precision explains, as a share of the largest entry.
    pub fn rounding(&self) -> f64 {
        let arithmetic = if self.has_long_fraction && !self.has_double { float_rounding(4) } else { DOUBLE_ROUNDING };
        arithmetic + if self.longest < Self::FEWEST { 0.0 } else { last_place(self.longest) }
    }
}

/// A unit in the last of so many digits, as a share of the number, at most.
fn last_place(digits: usize) -> f64 {
    10f64.powi(1 - digits.min(Digits::MOST) as i32)
}
