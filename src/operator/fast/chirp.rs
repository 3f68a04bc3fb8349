//! The sine (DST-V) and cosine (DCT-IV) matrices of any size, over any number of ranks.
//!
//! Both are 2/√M times one part of exp(2πi·uⱼuₖ/M). Since 2uⱼuₖ = uⱼ² + uₖ² − (j−k)², that is
//! aⱼ·b₍ⱼ₋ₖ₎·aₖ with aⱼ = exp(iπuⱼ²/M) and b_d = exp(−iπd²/M): a convolution (Bluestein's method).

use super::fourier::{Fourier, WIDTH, convolution_shape, turn};
use super::strips::Strips;
use crate::buffer::Buffer;
use crate::operator::diagonal::Diagonal;
use crate::operator::{Outcome, Shape, Sites, SymmetricOperator};
use crate::parallel::tasks::map_on_threads;
use num_complex::Complex64;
use std::cell::RefCell;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wave {
    /// The imaginary part, with uⱼ = j + 1 and M = 2N + 1.
    Sine,
    /// The real part, with uⱼ = j + ½ and M = 2N.
    Cosine,
}

impl Wave {
    #[inline(always)]
    fn part(self, z: Complex64) -> f64 {
        if self == Self::Sine { z.im } else { z.re }
    }
}

/// S·C·S for the sine or cosine matrix C.
pub struct Chirp<'a> {
    wave: Wave,
    /// Tr C / N.
    pub mean_diagonal: f64,
    sites: Sites<'a>,
    /// Sⱼaⱼ in the order of each round's strip, and zero past the vector's end.
    factors: Vec<Vec<Complex64>>,
    /// This rank's rows of the transform of b, times 2/√M and the inverse FFT's factor.
    kernel: Buffer<Complex64>,
    scratch: RefCell<Scratch<'a>>,
}

struct Scratch<'a> {
    strips: Strips<'a, f64>,
    fourier: Fourier<'a>,
}

impl<'a> Chirp<'a> {
    /// `signs` is this rank's share of S. Collective.
    pub fn new(sites: Sites<'a>, wave: Wave, signs: &Diagonal) -> Self {
        let n = sites.n();
        let modulus = if wave == Wave::Sine { 2 * n + 1 } else { 2 * n };
        let twice_u0 = if wave == Wave::Sine { 2 } else { 1 };
        let Shape { rows, columns } = convolution_shape(n);
        let len = rows * columns;
        let scale = 2.0 / (modulus as f64).sqrt();
        let chirp = |twice: usize| turn((twice as u128).pow(2), 8 * modulus);
        let start = |rank: usize| sites.layout.share(rank).start.min(n);
        let mut strips = Strips::new(sites.comm, start, columns, WIDTH);
        let mut sign_values = sites.zeros();
        signs.fill(0, &mut sign_values);
        let mut fourier = Fourier::new(sites, rows, columns);
        let mut factors: Vec<Vec<Complex64>> = Vec::new();
        for rounds in strips.batches() {
            let first_columns: Vec<usize> = rounds.clone().map(|round| strips.own_columns(round).start).collect();
            let index = |first: usize, k: usize| k / WIDTH * columns + first + k % WIDTH;
            strips.strips_mut().for_each(|strip| strip.fill(0.0));
            strips.gather(rounds.clone(), &sign_values);
            factors.extend(map_on_threads(first_columns.iter().zip(strips.strips_mut()), |(&first, signs)| {
                signs.iter().enumerate().map(|(k, sign)| sign * chirp(2 * index(first, k) + twice_u0)).collect()
            }));
            let b = |d: usize| chirp(2 * d.min(len.abs_diff(d))).conj() * (scale / len as f64);
            fourier.columns_forward(rounds, rows, first_columns.iter().map(|&first| move |k| b(index(first, k))));
        }
        fourier.transform_rows(None);
        let kernel = fourier.take_matrix();
        let trace: f64 = factors.iter().flatten().map(|a: &Complex64| wave.part(a * a)).sum();
        let mean_diagonal = scale * sites.comm.sum(trace) / n as f64;
        Self { wave, mean_diagonal, sites, factors, kernel, scratch: RefCell::new(Scratch { strips, fourier }) }
    }
}

impl SymmetricOperator for Chirp<'_> {
    fn sites(&self) -> Sites<'_> {
        self.sites
    }

    fn apply_in_place(&self, x: &mut [f64]) -> Outcome<()> {
        let Scratch { strips, fourier } = &mut *self.scratch.borrow_mut();
        let (wave, filled_rows) = (self.wave, self.factors[0].len() / WIDTH);
        for rounds in strips.batches() {
            strips.strips_mut().for_each(|strip| strip[(filled_rows - 1) * WIDTH..].fill(0.0));
            strips.gather(rounds.clone(), x);
            let pairs = self.factors[rounds.clone()].iter().zip(strips.strips_mut());
            fourier.columns_forward(
                rounds,
                filled_rows,
                pairs.map(|(factors, strip)| move |k: usize| factors[k] * strip[k]),
            );
        }
        fourier.transform_rows(Some(&self.kernel));
        for rounds in strips.batches() {
            let pairs = self.factors[rounds.clone()].iter().zip(strips.strips_mut());
            let takers =
                pairs.map(|(factors, strip)| move |k: usize, z: Complex64| strip[k] = wave.part(factors[k] * z));
            fourier.columns_backward(rounds.clone(), filled_rows, takers);
            strips.scatter(rounds, x);
        }
        Ok(())
    }
}
