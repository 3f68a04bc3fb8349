//! The sine (DST-V) and cosine (DCT-IV) matrices of any size, over any number of ranks.
//!
//! Both are 2/√M times one part of exp(2πi·uⱼuₖ/M). Since 2uⱼuₖ = uⱼ² + uₖ² − (j−k)², that is
//! aⱼ·b₍ⱼ₋ₖ₎·aₖ with aⱼ = exp(iπuⱼ²/M) and b_d = exp(−iπd²/M): a convolution (Bluestein's method).

use super::fourier::{Fourier, WIDTH, convolution_shape, turn};
use super::strips::Strips;
use crate::operator::buffer::Buffer;
use crate::operator::diagonal::Diagonal;
use crate::operator::{Outcome, Shape, Sites, SymmetricOperator};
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
    strip: Buffer,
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
        let mut strip = Buffer::zeros(n.div_ceil(columns) * WIDTH);
        let mut sign_values = sites.zeros();
        signs.fill(0, &mut sign_values);
        let mut fourier = Fourier::new(sites, rows, columns);
        let mut factors = Vec::new();
        for round in 0..strips.rounds() {
            let first = strips.own_columns(round).start;
            let index = move |k: usize| k / WIDTH * columns + first + k % WIDTH;
            strip.fill(0.0);
            strips.gather(round, &sign_values, &mut strip);
            factors.push(strip.iter().enumerate().map(|(k, sign)| sign * chirp(2 * index(k) + twice_u0)).collect());
            let b = |k: usize| chirp(2 * index(k).min(len.abs_diff(index(k)))).conj() * (scale / len as f64);
            fourier.columns_forward(round, rows, b);
        }
        fourier.transform_rows(None);
        let kernel = fourier.take_matrix();
        let trace: f64 = factors.iter().flatten().map(|a: &Complex64| wave.part(a * a)).sum();
        let mean_diagonal = scale * sites.comm.sum(trace) / n as f64;
        Self { wave, mean_diagonal, sites, factors, kernel, scratch: RefCell::new(Scratch { strips, strip, fourier }) }
    }
}

impl SymmetricOperator for Chirp<'_> {
    fn sites(&self) -> Sites<'_> {
        self.sites
    }

    fn apply_in_place(&self, x: &mut [f64]) -> Outcome<()> {
        let Scratch { strips, strip, fourier } = &mut *self.scratch.borrow_mut();
        let strip = &mut strip[..];
        let wave = self.wave;
        let filled_rows = strip.len() / WIDTH;
        for (round, factors) in self.factors.iter().enumerate() {
            strip[(filled_rows - 1) * WIDTH..].fill(0.0);
            strips.gather(round, x, strip);
            fourier.columns_forward(round, filled_rows, |k| factors[k] * strip[k]);
        }
        fourier.transform_rows(Some(&self.kernel));
        for (round, factors) in self.factors.iter().enumerate() {
            fourier.columns_backward(round, filled_rows, |k, z| strip[k] = wave.part(factors[k] * z));
            strips.scatter(round, strip, x);
        }
        Ok(())
    }
}
