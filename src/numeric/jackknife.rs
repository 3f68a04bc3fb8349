//! Unbiased products of means from a few independent estimates, with their jackknife errors.

use super::statistics::{Estimate, Mean};

/// A statistic of some independent estimates, such as those of Markov chains.
#[derive(Clone, Debug)]
pub struct Jackknife {
    of_all: f64,
    /// With each estimate left out in turn.
    without: Vec<f64>,
}

impl Jackknife {
    /// The mean of `term` over all ways to choose `K` different ones of `count` > `K` estimates (a U-statistic). Factors
    /// from different estimates are independent, so their noise does not bias the product.
    pub fn over_distinct<const K: usize>(count: usize, term: impl Fn([usize; K]) -> f64) -> Self {
        let (mut of_all, mut without) = (Mean::default(), vec![Mean::default(); count]);
        for number in 0..count.pow(K as u32) {
            let chosen: [usize; K] = std::array::from_fn(|place| number / count.pow(place as u32) % count);
            if (1..K).all(|place| !chosen[..place].contains(&chosen[place])) {
                let value = term(chosen);
                of_all.add(value);
                (0..count)
                    .filter(|left_out| !chosen.contains(left_out))
                    .for_each(|left_out| without[left_out].add(value));
            }
        }
        Self { of_all: of_all.value(), without: without.iter().map(Mean::value).collect() }
    }

    /// A function of two statistics of the same estimates.
    pub fn combine(&self, other: &Self, f: impl Fn(f64, f64) -> f64) -> Self {
        let without = self.without.iter().zip(&other.without).map(|(&own, &other)| f(own, other)).collect();
        Self { of_all: f(self.of_all, other.of_all), without }
    }

    pub fn estimate(&self) -> Estimate {
        let scatter: Mean = self.without.iter().copied().collect();
        Estimate { value: self.of_all, stderr: (scatter.count() - 1.0) * scatter.stderr() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mean_keeps_its_error_and_a_square_loses_its_bias() {
        let values = [1.0, 4.0, -2.0, 7.0, 0.5];
        let plain = Mean::from_iter(values);
        let mean = Jackknife::over_distinct(5, |[a]| values[a]).estimate();
        assert!((mean.value - plain.value()).abs() < 1e-14 && (mean.stderr - plain.stderr()).abs() < 1e-14);
        let square = Jackknife::over_distinct(5, |[a, b]| values[a] * values[b]).estimate();
        assert!((square.value - plain.value().powi(2) + plain.stderr().powi(2)).abs() < 1e-14);
    }
}
