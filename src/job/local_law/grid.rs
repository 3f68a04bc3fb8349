//! The values of z = E + iη: every pair of an energy and an η.

use crate::error::{Error, Result, require};
use crate::quantity::{Array, Axis, Dimension, Record};
use crate::runner::report::significant;
use crate::setting::{NumberList, settings};
use ndarray::Array2;
use num_complex::Complex64;

pub const ENERGY: Dimension = Dimension::counting("energy");
pub const ETA: Dimension = Dimension::counting("eta");

pub const MOST_POINTS: usize = 10_000;
/// The fourth powers of z and of G must stay within a double's range.
const LARGEST: f64 = 1e30;

settings! {
    pub struct GridSettings under "Complex z" {
        /// The energies E of z = E + iη, as a,b,c or FROM:TO:COUNT
        pub energy: Option<NumberList> as "LIST",
        /// The values of η > 0; each is paired with each energy
        pub eta: Option<NumberList> as "LIST",
        /// In place of --eta: the exponents γ of η = N^(−γ)
        pub eta_exponent: Option<NumberList> as "LIST",
        /// Find only the diagonal of G, from the eigendecomposition, which is far quicker for many points
        pub diagonal_only: bool,
    }
}

/// Its points go through all η of one energy, and then those of the next.
#[derive(Clone)]
pub struct Grid {
    pub energies: Vec<f64>,
    pub etas: Vec<f64>,
}

impl GridSettings {
    /// The energies, and the values or the exponents of η.
    pub fn lists(&self) -> Result<[&NumberList; 2]> {
        let energy = self.energy.as_ref().ok_or_else(|| Error::input("give the real part of z with --energy"))?;
        require!(self.eta.is_none() || self.eta_exponent.is_none(), "give --eta or --eta-exponent, not both");
        let eta = self.eta.as_ref().or(self.eta_exponent.as_ref());
        let eta = eta.ok_or_else(|| Error::input("give the imaginary part of z with --eta or --eta-exponent"))?;
        require!(
            energy.count().saturating_mul(eta.count()) <= MOST_POINTS,
            "the grid of {} energies and {} values of η is too large: it may have {MOST_POINTS} points",
            energy.count(),
            eta.count()
        );
        Ok([energy, eta])
    }

    pub fn grid(&self, n: usize) -> Result<Grid> {
        let [energies, given] = self.lists()?.map(NumberList::numbers);
        for energy in &energies {
            require!(energy.abs() <= LARGEST, "--energy must be between -1e30 and 1e30, not {energy:e}");
        }
        let eta_of = |given: f64| {
            let eta = if self.eta.is_some() { given } else { (n as f64).powf(-given) };
            let source =
                if self.eta.is_some() { String::new() } else { format!(", which --eta-exponent {given} gives") };
            require!(eta > 0.0 || self.eta.is_none(), "--eta must be positive, not {eta}; a real z takes --lambda");
            let is_in_range = given.is_finite() && (1.0 / LARGEST..=LARGEST).contains(&eta);
            require!(is_in_range, "η must be between 1e-30 and 1e30, not {eta:e}{source}");
            Ok(eta)
        };
        Ok(Grid { energies, etas: given.into_iter().map(eta_of).collect::<Result<_>>()? })
    }
}

impl Grid {
    pub fn len(&self) -> usize {
        self.energies.len() * self.etas.len()
    }

    pub fn point(&self, index: usize) -> Complex64 {
        Complex64::new(self.energies[index / self.etas.len()], self.etas[index % self.etas.len()])
    }

    /// Of the point with the energy and the η of these indices.
    pub fn index(&self, energy: usize, eta: usize) -> usize {
        energy * self.etas.len() + eta
    }

    /// Of the points that pair these.
    pub fn indices(&self, energies: &[usize], etas: &[usize]) -> Vec<usize> {
        energies.iter().flat_map(|&energy| etas.iter().map(move |&eta| self.index(energy, eta))).collect()
    }

    /// The γ of η ∝ N^(−γ) at a point, from the grid of an `other` run. This run's N is `size_ratio` times that one's.
    pub fn eta_exponent(&self, index: usize, other: &Self, size_ratio: f64) -> f64 {
        (other.point(index).im / self.point(index).im).ln() / size_ratio.ln()
    }

    /// As [`Self::cells`], but with an η that changes with N as a power of N.
    pub fn cells_in_series(&self, index: usize, gamma: f64) -> [String; 2] {
        let [energy, eta] = self.cells(index);
        [energy, if gamma == 0.0 { eta } else { format!("N^{}", (-1e3 * gamma).round() / 1e3) }]
    }

    pub fn points(&self) -> impl Iterator<Item = Complex64> {
        (0..self.len()).map(|index| self.point(index))
    }

    /// Such as "E = 0.5, η = 0.01".
    pub fn label(&self, index: usize) -> String {
        let [energy, eta] = self.cells(index);
        format!("E = {energy}, η = {eta}")
    }

    /// E and η, for a table.
    pub fn cells(&self, index: usize) -> [String; 2] {
        let z = self.point(index);
        [(z.re, 8), (z.im, 3)].map(|(value, digits)| {
            let text = significant(value, digits);
            if text.contains('.') && !text.contains('e') {
                text.trim_end_matches('0').trim_end_matches('.').into()
            } else {
                text
            }
        })
    }

    /// One value for each point, by energy and η.
    pub fn table(&self, values: impl Iterator<Item = f64>) -> Array2<f64> {
        Array2::from_shape_vec((self.energies.len(), self.etas.len()), values.collect()).expect("one value a point")
    }

    /// The same arrays, with the energies and the η as the coordinates of those axes.
    pub fn with_coordinates(&self, record: &Record) -> Record {
        let located = |axis: &Axis| match axis.name.as_str() {
            name if name == ENERGY.name => Axis::at(name, self.energies.clone()),
            name if name == ETA.name => Axis::at(name, self.etas.clone()),
            _ => axis.clone(),
        };
        let mut result = Record::default();
        for (path, array) in record.iter() {
            result.insert(path, Array { axes: array.axes.iter().map(located).collect(), ..array.clone() });
        }
        result
    }
}

/// The indices of at most `most` different `values`, evenly spread from the largest to the smallest, in their given order.
pub fn evenly_spread(values: &[f64], most: usize) -> Vec<usize> {
    let mut falling = Vec::from_iter(0..values.len());
    falling.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    falling.dedup_by_key(|index| values[*index]);
    let (all, shown) = (falling.len(), falling.len().min(most));
    let mut indices = Vec::from_iter((0..shown).map(|k| falling[k * (all - 1) / (shown - 1).max(1)]));
    indices.sort_unstable();
    indices
}
