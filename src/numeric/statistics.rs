//! Means with standard errors, and how many of these a deviation may be.

/// A test of one number fails at this many standard errors: by chance, once in 16000 times.
pub const SCORE_LIMIT: f64 = 4.0;

/// The largest of so many normal scores passes this no more often than a single one passes [`SCORE_LIMIT`].
pub fn score_limit(tests: usize) -> f64 {
    (SCORE_LIMIT.powi(2) + 2.0 * (tests as f64).ln()).sqrt()
}

/// A measured number. NaN if it was not measured.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub value: f64,
    pub stderr: f64,
}

impl Estimate {
    pub const NOT_MEASURED: Self = Self { value: f64::NAN, stderr: f64::NAN };

    pub fn exact(value: f64) -> Self {
        Self { value, stderr: 0.0 }
    }
}

/// A running mean and variance (Welford). NaN stands for "not measured" and is passed over.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mean {
    count: f64,
    mean: f64,
    squares: f64,
}

impl Mean {
    pub fn add(&mut self, value: f64) {
        if !value.is_nan() {
            self.count += 1.0;
            let offset = value - self.mean;
            // An infinite mean stays so, where the update would make it NaN.
            self.mean += if self.mean.is_infinite() { value } else { offset / self.count };
            self.squares += offset * (value - self.mean);
        }
    }

    /// Of the values that were not NaN.
    pub fn count(&self) -> f64 {
        self.count
    }

    /// NaN without values.
    pub fn value(&self) -> f64 {
        if self.count > 0.0 { self.mean } else { f64::NAN }
    }

    /// The unbiased variance of one value; NaN with fewer than two.
    pub fn variance(&self) -> f64 {
        if self.count > 1.0 { self.squares / (self.count - 1.0) } else { f64::NAN }
    }

    pub fn stderr(&self) -> f64 {
        (self.variance() / self.count).sqrt()
    }
}

impl FromIterator<f64> for Mean {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut mean = Self::default();
        values.into_iter().for_each(|value| mean.add(value));
        mean
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mean_survives_a_large_offset_and_skips_nan() {
        let mean: Mean = [1e9 + 1.0, f64::NAN, 1e9 + 2.0, 1e9 + 3.0].into_iter().collect();
        assert_eq!((mean.value(), mean.variance()), (1e9 + 2.0, 1.0));
        assert_eq!(mean.count(), 3.0);
        assert!(Mean::from_iter([1.0]).stderr().is_nan());
        assert_eq!(Mean::from_iter([1.0, f64::INFINITY, 2.0]).value(), f64::INFINITY);
    }
}
