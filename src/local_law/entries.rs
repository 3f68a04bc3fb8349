//! The entries of G against those of Π, a stretch of one row at a time.

use super::EntryHistogram;
use crate::ensemble::Equivalent;
use crate::operator::vector::{BLOCK, largest_of, magnitude, pieces};
use crate::parallel::Comm;
use crate::simd::vectorise;
use num_complex::Complex64;
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::sync::Arc;

/// The site of column k, among so many that are evenly spaced.
pub fn probed_site(k: usize, columns: usize, n: usize) -> usize {
    ((2 * k + 1) as u128 * n as u128 / (2 * columns) as u128) as usize
}

/// The largest [`magnitude`] that has been seen.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Largest(pub f64);

impl Largest {
    pub fn raise(&mut self, value: f64) {
        self.0 = self.0.max(magnitude(value));
    }
}

/// What some entries of G have shown.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Seen {
    /// Of G − Π.
    pub off_diagonal: Largest,
    pub diagonal: Largest,
    /// −Im Gᵢᵢ.
    pub local_density: Largest,
    pub ward_residual: Largest,
    pub histogram: EntryHistogram,
}

impl Seen {
    fn maxima(&mut self) -> [&mut Largest; 4] {
        [&mut self.off_diagonal, &mut self.diagonal, &mut self.local_density, &mut self.ward_residual]
    }

    pub fn join(mut self, mut other: Self) -> Self {
        self.maxima().into_iter().zip(other.maxima()).for_each(|(own, other)| own.raise(other.0));
        self.histogram.join(&other.histogram);
        self
    }

    /// Collective.
    pub fn by_all_ranks(mut self, comm: &Comm) -> Self {
        let mut sizes = self.maxima().map(|largest| largest.0);
        comm.max_each(&mut sizes);
        self.maxima().into_iter().zip(sizes).for_each(|(largest, size)| largest.0 = size);
        Self { histogram: self.histogram.summed(comm), ..self }
    }
}

/// Some neighbouring entries of a row of G, all off the diagonal.
pub struct Stretch<'a> {
    pub columns: Range<usize>,
    pub real: &'a [f64],
    pub imaginary: &'a [f64],
    /// x in those columns.
    pub direction: &'a [f64],
}

/// A site, with its entry of x.
#[derive(Clone, Copy)]
pub struct Site {
    pub index: usize,
    pub direction: f64,
}

/// What G should be. A spike c·xxᵀ adds c·Πx·xᵀΠ/(1 − cm) to the diagonal Π of the `equivalent`.
pub struct Expected {
    pub z: Complex64,
    pub equivalent: Arc<Equivalent>,
    /// c/(1 − cm).
    spike_weight: Complex64,
}

impl Expected {
    pub fn new(z: Complex64, equivalent: Arc<Equivalent>, strength: f64) -> Self {
        Self { z, spike_weight: strength / (1.0 - strength * equivalent.stieltjes()), equivalent }
    }

    /// xᵀΠx, with the spike.
    pub fn along_direction(&self) -> Complex64 {
        let stieltjes = self.equivalent.stieltjes();
        stieltjes + self.spike_weight * stieltjes * stieltjes
    }

    /// Takes Gᵢᵢ, and Σⱼ|Gᵢⱼ|² if that is known. Ward's identity says that η times this sum is −Im Gᵢᵢ.
    pub fn see_diagonal(&self, seen: &mut Seen, site: Site, entry: Complex64, squared_norm: Option<f64>) {
        let unspiked = self.equivalent.at_site(site.index);
        seen.diagonal.raise((entry - unspiked - self.spike_weight * (unspiked * site.direction).powi(2)).norm());
        seen.local_density.raise(entry.im);
        squared_norm.into_iter().for_each(|sum| seen.ward_residual.raise(entry.im / (self.z.im * sum) + 1.0));
    }

    pub fn see_off_diagonal(&self, seen: &mut Seen, row: Site, stretch: Stretch) {
        let (equivalent, first) = (&*self.equivalent, stretch.columns.start);
        let of_row = self.spike_weight * equivalent.at_site(row.index) * row.direction;
        let (mut deviations, mut normalisers) = ([[0.0; BLOCK]; 2], [Complex64::ZERO; BLOCK]);
        for block in pieces(0..stretch.columns.len(), BLOCK) {
            let columns = first + block.start..first + block.end;
            let [real, imaginary] = deviations.each_mut().map(|part| &mut part[..block.len()]);
            real.copy_from_slice(&stretch.real[block.clone()]);
            imaginary.copy_from_slice(&stretch.imaginary[block.clone()]);
            if of_row != Complex64::ZERO {
                for (class, places) in equivalent.classes.within(columns.clone()) {
                    let weight = of_row * equivalent.diagonal[class];
                    for place in places {
                        let expected = weight * stretch.direction[block.start + place];
                        (real[place], imaginary[place]) = (real[place] - expected.re, imaginary[place] - expected.im);
                    }
                }
            }
            seen.off_diagonal.raise(largest_of(real, imaginary, |re, im| re * re + im * im).sqrt());
            equivalent.fill_normalisers(row.index, columns, &mut normalisers[..block.len()]);
            vectorise!(for ((re, im), c) in real.iter_mut().zip(&*imaginary).zip(&normalisers) {
                *re = c.re * *re - c.im * im;
            });
            seen.histogram.add(real, (equivalent.classes.n() as f64).sqrt());
        }
    }
}
