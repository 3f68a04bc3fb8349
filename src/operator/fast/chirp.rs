//! The sine (DST-V) and cosine (DCT-IV) matrices of any size, over any number of ranks.
//!
//! Both are 2/√M times one part of exp(2πi·uⱼuₖ/M). Since 2uⱼuₖ = uⱼ² + uₖ² − (j−k)², that is
//! aⱼ·b₍ⱼ₋ₖ₎·aₖ with aⱼ = exp(iπuⱼ²/M) and b_d = exp(−iπd²/M): a convolution (Bluestein's method).

use super::fourier::{Fourier, WIDTH, convolution_shape, multiply, turn};
use super::strips::Strips;
use crate::operator::buffer::Buffer;
use crate::operator::diagonal::Diagonal;
use crate::operator::vector::Space;
use num_complex::Complex64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wave {
    /// The imaginary part, with uⱼ = j + 1 and M = 2N + 1.
    Sine,
    /// The real part, with uⱼ = j + ½ and M = 2N.
    Cosine,
}

impl Wave {
    /// M, and 2u₀.
    fn parameters(self, n: usize) -> (usize, usize) {
        match self {
            Self::Sine => (2 * n + 1, 2),
            Self::Cosine => (2 * n, 1),
        }
    }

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
    sites: Strips<'a, f64>,
    site_strip: Buffer,
    /// Sⱼaⱼ in the order of each round's strip, and zero past the vector's end.
    factors: Vec<Vec<Complex64>>,
    fourier: Fourier<'a>,
    /// This rank's rows of the transform of b, times 2/√M and the inverse FFT's factor.
    kernel: Buffer<Complex64>,
}

impl<'a> Chirp<'a> {
    /// `signs` is this rank's share of S. Collective.
    pub fn new(space: Space<'a>, wave: Wave, signs: &Diagonal) -> Self {
        let n = space.n();
        let ((modulus, offset), (rows, columns)) = (wave.parameters(n), convolution_shape(n));
        let (len, scale) = (rows * columns, 2.0 / (modulus as f64).sqrt());
        let chirp = |twice: usize| turn((twice as u128).pow(2), 8 * modulus);
        let start = |rank: usize| space.layout.share(rank).start.min(n);
        let mut sites = Strips::new(space.comm, start, columns, WIDTH);
        let mut site_strip = Buffer::zeros(n.div_ceil(columns) * WIDTH);
        let mut sign_values = space.zeros();
        signs.fill(0, &mut sign_values);
        let mut fourier = Fourier::new(space, rows, columns);
        let mut factors = Vec::new();
        for round in 0..sites.rounds() {
            let first = sites.own_columns(round).start;
            let index = move |k: usize| k / WIDTH * columns + first + k % WIDTH;
            site_strip.fill(0.0);
            sites.gather(round, &sign_values, &mut site_strip);
            factors.push(site_strip.iter().enumerate().map(|(k, sign)| sign * chirp(2 * index(k) + offset)).collect());
            let b = |k: usize| chirp(2 * index(k).min(len.abs_diff(index(k)))).conj() * (scale / len as f64);
            fourier.columns_forward(round, rows, b);
        }
        fourier.for_each_row(|_, _| false);
        let kernel = fourier.take_matrix();
        let trace: f64 = factors.iter().flatten().map(|a: &Complex64| wave.part(a * a)).sum();
        let mean_diagonal = scale * space.comm.sum(trace) / n as f64;
        Self { wave, mean_diagonal, sites, site_strip, factors, fourier, kernel }
    }

    /// x ← S·C·S·x. Collective.
    pub fn reflect(&mut self, x: &mut [f64]) {
        let (wave, filled_rows) = (self.wave, self.site_strip.len() / WIDTH);
        let strip = &mut self.site_strip[..];
        for (round, factors) in self.factors.iter().enumerate() {
            strip[(filled_rows - 1) * WIDTH..].fill(0.0);
            self.sites.gather(round, x, strip);
            self.fourier.columns_forward(round, filled_rows, |k| factors[k] * strip[k]);
        }
        let kernel = &self.kernel[..];
        self.fourier.for_each_row(|row, values| {
            multiply(values, &kernel[row * values.len()..], |z| z);
            true
        });
        for (round, factors) in self.factors.iter().enumerate() {
            self.fourier.columns_backward(round, filled_rows, |k, z| strip[k] = wave.part(factors[k] * z));
            self.sites.scatter(round, strip, x);
        }
    }
}
