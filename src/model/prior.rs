//! The law p₀ of one row of the signal.

use crate::error::{Result, require};
use crate::random::Key;
use ndarray::Array2;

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
        for (row, weight) in values.chunks(values.len() / weights.len()).zip(weights).filter(|(_, w)| **w > 0.0) {
            if let Some(earlier) = atoms.position(row) {
                atoms.weights[earlier] += weight / total;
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
    fn power(&self, copies: usize) -> Self {
        (1..copies).fold(self.clone(), |front, _| {
            let pairs = || front.iter().flat_map(|first| self.iter().map(move |second| (first, second)));
            Self {
                values: pairs().flat_map(|((first, _), (second, _))| first.iter().chain(second)).copied().collect(),
                weights: pairs().map(|((_, first), (_, second))| first * second).collect(),
            }
        })
    }
}

/// The law of an independent part of a row.
#[derive(Clone, Debug, PartialEq)]
pub enum Law {
    /// Of one coordinate (Rademacher, sparse) or of the whole row (one-hot, a table).
    Finite(Atoms),
    /// One coordinate: N(0, 1) with probability `density`, else 0. Density 1 is the Gaussian prior.
    GaussBernoulli { density: f64 },
}

/// A row has `rank` = K coordinates, in independent parts of the same law.
#[derive(Clone, Debug, PartialEq)]
pub struct Prior {
    pub rank: usize,
    pub law: Law,
}

impl Prior {
    pub fn rademacher(rank: usize) -> Self {
        Self { rank, law: Law::Finite(Atoms { values: vec![-1.0, 1.0], weights: vec![0.5; 2] }) }
    }

    /// Each coordinate is ±1 with probability `density`, which is in (0, 1], and else 0.
    pub fn sparse(rank: usize, density: f64) -> Self {
        if density == 1.0 {
            return Self::rademacher(rank);
        }
        let weights = vec![density / 2.0, 1.0 - density, density / 2.0];
        Self { rank, law: Law::Finite(Atoms { values: vec![-1.0, 0.0, 1.0], weights }) }
    }

    pub fn one_hot(rank: usize) -> Self {
        let values = Array2::eye(rank).into_iter().collect();
        Self::table(Atoms { values, weights: vec![1.0 / rank as f64; rank] })
    }

    pub fn table(atoms: Atoms) -> Self {
        Self { rank: atoms.width(), law: Law::Finite(atoms) }
    }

    pub fn gaussian(rank: usize) -> Self {
        Self::gauss_bernoulli(rank, 1.0)
    }

    pub fn gauss_bernoulli(rank: usize, density: f64) -> Self {
        Self { rank, law: Law::GaussBernoulli { density } }
    }

    pub fn is_gaussian(&self) -> bool {
        self.law == Law::GaussBernoulli { density: 1.0 }
    }

    /// The number of coordinates in an independent part: 1 or K.
    pub fn part_width(&self) -> usize {
        match &self.law {
            Law::Finite(atoms) => atoms.width(),
            Law::GaussBernoulli { .. } => 1,
        }
    }

    /// The number of values that a row can take; infinite if it is continuous.
    pub fn atom_count(&self) -> f64 {
        match &self.law {
            Law::Finite(atoms) => (atoms.count() as f64).powi((self.rank / atoms.width()) as i32),
            Law::GaussBernoulli { .. } => f64::INFINITY,
        }
    }

    /// Every value of a whole row, if they are finitely many. Look at `atom_count` first.
    pub fn atoms(&self) -> Option<Atoms> {
        match &self.law {
            Law::Finite(atoms) => Some(atoms.power(self.rank / atoms.width())),
            Law::GaussBernoulli { .. } => None,
        }
    }

    /// Ω = E XXᵀ.
    pub fn second_moment(&self) -> Array2<f64> {
        let atoms = match &self.law {
            Law::Finite(atoms) => atoms,
            Law::GaussBernoulli { density } => return Array2::eye(self.rank) * *density,
        };
        let width = atoms.width();
        let mean = |k: usize| atoms.iter().map(|(row, weight)| weight * row[k % width]).sum::<f64>();
        Array2::from_shape_fn((self.rank, self.rank), |(k, l)| {
            if k / width != l / width {
                return mean(k) * mean(l);
            }
            atoms.iter().map(|(row, weight)| weight * row[k % width] * row[l % width]).sum()
        })
    }

    /// The least S such that every row lies in [−S, S]^K.
    pub fn bound(&self) -> f64 {
        match &self.law {
            Law::Finite(atoms) => atoms.values.iter().fold(0.0, |most, value| value.abs().max(most)),
            Law::GaussBernoulli { .. } => f64::INFINITY,
        }
    }

    /// The first `rows` rows of the signal in `block`, row-major.
    pub fn draw(&self, key: Key, block: usize, rows: usize) -> Vec<f64> {
        let mut uniforms = vec![0.0; rows * self.rank / self.part_width()];
        key.stream("signal").lane(block).uniforms(0, &mut uniforms);
        match &self.law {
            Law::Finite(atoms) => uniforms.iter().flat_map(|&uniform| atoms.quantile(uniform)).copied().collect(),
            Law::GaussBernoulli { density } => {
                let mut values = vec![0.0; uniforms.len()];
                key.stream("signal slab").lane(block).normals(0, &mut values);
                values.iter().zip(uniforms).map(|(&value, u)| if u < *density { value } else { 0.0 }).collect()
            }
        }
    }
}
