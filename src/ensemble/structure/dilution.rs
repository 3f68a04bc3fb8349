//! Diluted couplings: each pair of sites is joined with probability d/N, by an entry of variance 1/d. The diagonal is 0.
//! The entrywise law needs d ≫ ln N (He, Knowles and Marcozzi, arXiv:1808.09437).

use super::sparse::Sparsity;
use crate::elementary::ln;
use crate::ensemble::{EntryLaw, Equivalent, SpectralLaw};
use crate::error::{Result, require};
use crate::random::Stream;
use num_complex::Complex64;

/// The gaps between a row's entries that are drawn at a time.
const BATCH: usize = 32;

pub struct Dilution {
    n: usize,
    degree: f64,
    entries: EntryLaw,
}

impl Dilution {
    pub fn new(n: usize, degree: f64, entries: EntryLaw) -> Result<Self> {
        require!((1e-9..=n as f64).contains(&degree), "--degree must be between 1e-9 and N = {n}, not {degree}");
        Ok(Self { n, degree, entries })
    }

    /// Those of row i's entries before the diagonal. The gaps between them are geometric, so they take O(d) time.
    fn columns(&self, gaps: Stream, i: usize) -> Vec<usize> {
        let rate = libm::log1p(-self.degree / self.n as f64);
        let (mut columns, mut next, mut uniforms) = (Vec::new(), 0, [0.0; BATCH]);
        loop {
            gaps.uniforms(columns.len(), &mut uniforms);
            for uniform in uniforms {
                let column = usize::saturating_add(next, (ln(uniform) / rate) as usize);
                if column >= i {
                    return columns;
                }
                columns.push(column);
                next = column + 1;
            }
        }
    }
}

impl Sparsity for Dilution {
    fn n(&self) -> usize {
        self.n
    }

    fn entries_per_row(&self) -> f64 {
        self.degree
    }

    /// Lane 2i of the stream places the entries, and lane 2i + 1 holds their values.
    fn visit_row(&self, stream: Stream, i: usize, mut visit: impl FnMut(usize, f64)) {
        let (columns, scale) = (self.columns(stream.lane(2 * i), i), self.degree.sqrt().recip());
        let mut values = vec![0.0; columns.len()];
        self.entries.draw(stream.lane(2 * i + 1), 0, &mut values);
        columns.into_iter().zip(values).for_each(|(j, value)| visit(j, scale * value));
    }

    /// That of `sk`. At a fixed d, Tr G/N is nearer to ζ + κζ⁵/(d(1 − ζ²)), where κ is the entries' fourth moment.
    fn equivalent(&self, z: Complex64) -> Result<Equivalent> {
        let white = Equivalent::of_law(&SpectralLaw::Semicircle, z, self.n);
        let zeta = white.stieltjes();
        let shifted = |kappa: f64| zeta + kappa / self.degree * zeta.powi(5) / (1.0 - zeta * zeta);
        Ok(Equivalent { diluted_stieltjes: self.entries.fourth_moment().map(shifted), ..white })
    }
}
