//! A law on finitely many rows.

use crate::error::{Result, require};
use std::collections::HashMap;

/// A key that equal rows share. Adding 0 turns −0 into 0.
pub fn bits_of(row: &[f64]) -> Vec<u64> {
    row.iter().map(|value| (value + 0.0).to_bits()).collect()
}

/// Finitely many rows with their probabilities.
#[derive(Clone, Debug, PartialEq)]
pub struct Atoms {
    /// One row after another.
    pub values: Vec<f64>,
    /// Positive, with sum 1.
    pub weights: Vec<f64>,
}

impl Atoms {
    /// Normalises the weights, joins equal rows and drops those of weight zero.
    pub fn new(values: &[f64], weights: &[f64]) -> Result<Self> {
        require!(!values.is_empty() && values.len().is_multiple_of(weights.len()), "a prior needs an atom");
        require!(values.iter().all(|value| value.is_finite()), "the atoms of a prior must be finite");
        let total: f64 = weights.iter().sum();
        require!(
            weights.iter().all(|&weight| weight >= 0.0) && total > 0.0 && total.is_finite(),
            "the weights of a prior must be finite, not negative and not all zero"
        );
        let mut atoms = Self { values: Vec::new(), weights: Vec::new() };
        let mut places = HashMap::new();
        for (row, weight) in values.chunks(values.len() / weights.len()).zip(weights).filter(|(_, w)| **w > 0.0) {
            let place = *places.entry(bits_of(row)).or_insert(atoms.count());
            if let Some(earlier) = atoms.weights.get_mut(place) {
                *earlier += weight / total;
            } else {
                atoms.values.extend(row);
                atoms.weights.push(weight / total);
            }
        }
        Ok(atoms)
    }

    pub fn count(&self) -> usize {
        self.weights.len()
    }

    /// The length of a row.
    pub fn width(&self) -> usize {
        self.values.len() / self.count()
    }

    /// Each row with its probability.
    pub fn iter(&self) -> impl Iterator<Item = (&[f64], f64)> + Clone {
        self.values.chunks(self.width()).zip(self.weights.iter().copied())
    }

    pub fn row(&self, atom: usize) -> &[f64] {
        &self.values[atom * self.width()..][..self.width()]
    }

    pub fn position(&self, row: &[f64]) -> Option<usize> {
        self.values.chunks(row.len()).position(|atom| atom == row)
    }

    /// The row at which the distribution function passes `uniform`.
    pub fn quantile(&self, mut uniform: f64) -> &[f64] {
        let passes = |weight: &f64| {
            uniform -= weight;
            uniform < 0.0
        };
        self.row(self.weights.iter().position(passes).unwrap_or(self.count() - 1))
    }

    /// The law of `copies` independent rows laid end to end.
    pub fn power(&self, copies: usize) -> Self {
        (1..copies).fold(self.clone(), |front, _| {
            let pairs = || front.iter().flat_map(|first| self.iter().map(move |second| (first, second)));
            Self {
                values: pairs().flat_map(|((first, _), (second, _))| first.iter().chain(second)).copied().collect(),
                weights: pairs().map(|((_, first), (_, second))| first * second).collect(),
            }
        })
    }
}
