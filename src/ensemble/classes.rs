//! Runs of consecutive sites that behave alike.

use crate::error::{Result, require};
use std::ops::Range;
use std::sync::Arc;

/// Shares that are typed with three digits, such as thirds, miss a sum of 1 by no more than this each.
const ROUNDING_OF_A_SHARE: f64 = 5e-4;

#[derive(Clone, Debug)]
pub struct Classes {
    /// The first site of each class, and then N.
    starts: Arc<[usize]>,
}

impl Classes {
    pub fn single(n: usize) -> Self {
        Self { starts: [0, n].into() }
    }

    /// The shares that the user has `given` for so many classes, scaled to a sum of 1; or else equal ones.
    pub fn nominal_shares(count: usize, given: Option<&[f64]>) -> Result<Vec<f64>> {
        let Some(given) = given else { return Ok(vec![1.0 / count as f64; count]) };
        require!(given.len() == count, "--shares has {} value(s), but the file has {count} class(es)", given.len());
        let total: f64 = given.iter().sum();
        require!(given.iter().all(|&share| share > 0.0), "--shares must be positive");
        let allowed = (ROUNDING_OF_A_SHARE * count as f64).min(0.01);
        require!((total - 1.0).abs() <= allowed, "--shares must add up to 1, not to {total}");
        Ok(given.iter().map(|share| share / total).collect())
    }

    /// Each class ends at the site that is nearest to the sum of the `shares` so far.
    pub fn new(n: usize, shares: &[f64]) -> Result<Self> {
        let (mut starts, mut sum) = (vec![0], 0.0);
        for (class, share) in shares.iter().enumerate() {
            sum += share;
            let end = if class + 1 == shares.len() { n } else { ((sum * n as f64).round() as usize).min(n) };
            require!(end > starts[class], "class {} of {} has no site at N = {n}; raise -n", class + 1, shares.len());
            starts.push(end);
        }
        Ok(Self { starts: starts.into() })
    }

    pub fn n(&self) -> usize {
        self.starts[self.count()]
    }

    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn of(&self, site: usize) -> usize {
        self.starts.partition_point(|&start| start <= site) - 1
    }

    /// The shares that whole numbers of sites give. The theory must use these.
    pub fn shares(&self) -> Vec<f64> {
        self.starts.windows(2).map(|ends| (ends[1] - ends[0]) as f64 / self.n() as f64).collect()
    }

    /// Each class that has some of these `sites`, with their places among them.
    pub fn within(&self, sites: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
        let classes = if sites.is_empty() { 0..0 } else { self.of(sites.start)..self.of(sites.end - 1) + 1 };
        let place = move |site: usize| site.clamp(sites.start, sites.end) - sites.start;
        classes.map(move |class| (class, place(self.starts[class])..place(self.starts[class + 1])))
    }

    /// Multiplies the `values` of the sites from `first` on by the `factor` of their class.
    pub fn scale(&self, first: usize, values: &mut [f64], factor: impl Fn(usize) -> f64) {
        for (class, places) in self.within(first..first + values.len()) {
            let factor = factor(class);
            values[places].iter_mut().for_each(|value| *value *= factor);
        }
    }
}
