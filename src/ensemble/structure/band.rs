//! Band matrices: Jᵢⱼ has the variance Sᵢⱼ = 1/(2W + 1) up to the periodic distance W, and is 0 beyond it.
//! The local law needs Wη ≫ 1 (Erdős, Knowles, Yau and Yin, arXiv:1212.0164).

use super::sparse::Sparsity;
use crate::ensemble::equivalent::{LEAST_SPREAD, Normalisers};
use crate::ensemble::{EntryLaw, EntryMoments, Equivalent, SpectralLaw};
use crate::error::{Result, require};
use crate::random::Stream;
use num_complex::Complex64;
use rustfft::FftPlanner;
use std::f64::consts::SQRT_2;

pub struct Band {
    n: usize,
    width: usize,
    entries: EntryLaw,
}

impl Band {
    /// The bytes for each site that finding an equivalent takes, and the most that one keeps.
    pub const WORKING_BYTES: f64 = 160.0;
    pub const KEPT_BYTES: f64 = 8.0;

    pub fn new(n: usize, width: usize, entries: EntryLaw) -> Result<Self> {
        require!(width < n.div_ceil(2), "--band must be below N/2, but it is {width} at N = {n}");
        Ok(Self { n, width, entries })
    }

    /// v and w by the distance i − j. Each is N(I − DS)⁻¹DSD, where D is |m|² or m², and S is diagonal in Fourier space.
    fn moments_by_distance(&self, stieltjes: Complex64) -> Vec<EntryMoments> {
        let fft = FftPlanner::new().plan_fft_forward(self.n);
        let variance_at = |offset: usize| f64::from(offset.min(self.n - offset) <= self.width) / self.entries_per_row();
        let mut symbol: Vec<Complex64> = (0..self.n).map(|offset| variance_at(offset).into()).collect();
        fft.process(&mut symbol);
        // The symbol is even, so the forward transform is also N times the inverse one.
        let [variances, squares] = [stieltjes.norm_sqr().into(), stieltjes * stieltjes].map(|d: Complex64| {
            let mut ladder: Vec<Complex64> = symbol.iter().map(|s| d * d * s.re / (1.0 - d * s.re)).collect();
            fft.process(&mut ladder);
            ladder
        });
        variances.iter().zip(squares).map(|(variance, square)| EntryMoments { variance: variance.re, square }).collect()
    }
}

impl Sparsity for Band {
    fn n(&self) -> usize {
        self.n
    }

    fn entries_per_row(&self) -> f64 {
        (2 * self.width + 1) as f64
    }

    /// They are those of `sk` for the same seed, scaled up.
    fn visit_row(&self, stream: Stream, i: usize, mut visit: impl FnMut(usize, f64)) {
        let scale = self.entries_per_row().sqrt().recip();
        let corner = 0..(i + self.width + 1).saturating_sub(self.n);
        for columns in [corner, i.saturating_sub(self.width)..i + 1].into_iter().filter(|columns| !columns.is_empty()) {
            let mut values = vec![0.0; columns.len()];
            self.entries.draw(stream.lane(i), columns.start, &mut values);
            columns.zip(values).for_each(|(j, value)| visit(j, value * if j == i { SQRT_2 * scale } else { scale }));
        }
    }

    /// The rows of S add up to 1, so Π and the means of v and w are those of `sk`.
    fn equivalent(&self, z: Complex64) -> Result<Equivalent> {
        let white = Equivalent::of_law(&SpectralLaw::Semicircle, z, self.n);
        let moments = self.moments_by_distance(white.stieltjes());
        let largest_spread = moments.iter().map(|moments| moments.spread()).fold(0.0, f64::max);
        let normalisers =
            moments[..=self.n / 2].iter().map(|moments| moments.normaliser(LEAST_SPREAD * largest_spread));
        let variance = moments.iter().map(|moments| moments.variance).sum::<f64>() / self.n as f64;
        let equivalent = Equivalent {
            mean_moments: EntryMoments { variance, ..white.mean_moments },
            largest_spread,
            normalisers: Normalisers::ByDistance(normalisers.take_while(|normaliser| !normaliser.is_nan()).collect()),
            trace_deviation: f64::NAN,
            ..white
        };
        equivalent.checked(z)
    }
}
