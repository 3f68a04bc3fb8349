//! One chain's random numbers, drawn in batches so that their logarithms vectorise.

use crate::elementary::ln;
use crate::random::{Key, Stream};
use crate::simd::vectorise;

const BATCH: usize = 512;

struct Batches {
    stream: Stream,
    fill: fn(Stream, usize, &mut [f64]),
    values: Box<[f64; BATCH]>,
    drawn: usize,
}

impl Batches {
    #[inline(always)]
    fn next(&mut self) -> f64 {
        if self.drawn.is_multiple_of(BATCH) {
            (self.fill)(self.stream, self.drawn, &mut self.values[..]);
        }
        self.drawn += 1;
        self.values[(self.drawn - 1) % BATCH]
    }
}

#[inline(always)]
fn transformed(stream: Stream, first: usize, out: &mut [f64], quantile: impl Fn(f64) -> f64) {
    stream.uniforms(first, out);
    vectorise!(out.iter_mut().for_each(|value| *value = quantile(*value)));
}

pub struct Variates {
    uniform: Batches,
    normal: Batches,
    logistic: Batches,
    exponential: Batches,
}

impl Variates {
    pub fn new(key: Key, chain: usize) -> Self {
        let batches = |purpose, fill| Batches {
            stream: key.stream(purpose).lane(chain),
            fill,
            values: Box::new([0.0; BATCH]),
            drawn: 0,
        };
        Self {
            uniform: batches("chain uniform", Stream::uniforms),
            normal: batches("chain normal", Stream::normals),
            logistic: batches("chain heat bath", |stream, first, out| {
                transformed(stream, first, out, |u| ln(u / (1.0 - u)))
            }),
            exponential: batches("chain Metropolis", |stream, first, out| transformed(stream, first, out, |u| -ln(u))),
        }
    }

    #[inline(always)]
    pub fn uniform(&mut self) -> f64 {
        self.uniform.next()
    }

    /// Uniform on 0..`count`.
    #[inline(always)]
    pub fn below(&mut self, count: usize) -> usize {
        if count == 1 { 0 } else { ((self.uniform() * count as f64) as usize).min(count - 1) }
    }

    #[inline(always)]
    pub fn normal(&mut self) -> f64 {
        self.normal.next()
    }

    /// Exceeds E with probability 1/(1 + e^E): the heat-bath rule for a move that costs E.
    #[inline(always)]
    pub fn logistic(&mut self) -> f64 {
        self.logistic.next()
    }

    /// Exceeds E with probability min(1, e^−E): the Metropolis rule.
    #[inline(always)]
    pub fn exponential(&mut self) -> f64 {
        self.exponential.next()
    }
}
