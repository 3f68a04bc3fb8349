//! The deterministic equivalent Π of G = (z − J)⁻¹ at z = E + iη, with the size of G − Π
//! (Erdős, Yau and Yin, arXiv:1007.4652; Benaych-Georges and Knowles, arXiv:1601.04055).
//!
//! Here Im Gᵢᵢ < 0, where those papers have the opposite sign.

use super::spectral_law::{QUARTIC_SCALE, quartic_stieltjes};
use super::{Classes, SpectralLaw};
use crate::error::{Error, Result, require};
use crate::operator::lanczos::Extremes;
use crate::parallel::CheckStop;
use num_complex::Complex64;
use serde::{Deserialize, Serialize};
use std::f64::consts::PI;
use std::ops::Range;

/// A self-consistent equation is solved when a full step changes no unknown by this share of it.
const FIXED_POINT_TOLERANCE: f64 = 1e-14;
const MOST_STEPS: usize = 1_000_000;
/// An equivalent must obey Ward's identity to within this share.
const LARGEST_INCONSISTENCY: f64 = 1e-4;
/// Entries whose spread is below this share of the largest are predicted no better than rounding allows.
pub const LEAST_SPREAD: f64 = 1e-8;

/// Of an entry of G off the diagonal, to leading order.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct EntryMoments {
    /// v = N·E|Gᵢⱼ|².
    pub variance: f64,
    /// w = N·E Gᵢⱼ².
    pub square: Complex64,
}

impl EntryMoments {
    /// v + |w|, which is 2N times the variance of the entry in its widest direction of the complex plane.
    pub fn spread(self) -> f64 {
        self.variance + self.square.norm()
    }

    /// The c for which √N·Re(c·Gᵢⱼ) has variance 1, as it turns the widest direction onto the real axis.
    /// It is NaN unless the spread exceeds `least`.
    pub fn normaliser(self, least: f64) -> Complex64 {
        let size = if self.spread() > least { (2.0 / self.spread()).sqrt() } else { f64::NAN };
        Complex64::from_polar(size, -self.square.arg() / 2.0)
    }
}

/// The [`EntryMoments::normaliser`] of every pair of sites.
pub enum Normalisers {
    /// K×K, row by row.
    ByClasses(Vec<Complex64>),
    /// That of two classes is the product of theirs.
    Factored(Vec<Complex64>),
    /// By the periodic distance, as far as it is defined.
    ByDistance(Vec<Complex64>),
}

pub struct Equivalent {
    pub classes: Classes,
    /// Πᵢᵢ in each class.
    pub diagonal: Vec<Complex64>,
    /// Over all pairs of sites.
    pub mean_moments: EntryMoments,
    pub largest_spread: f64,
    pub normalisers: Normalisers,
    /// δ ≥ η, from z to an interval that holds the spectral law.
    pub distance: f64,
    /// The root mean square of Tr G − Tr Π for Gaussian entries; NaN where it is not known.
    pub trace_deviation: f64,
    /// The mean of Tr G/N to first order in 1/d, for a diluted matrix.
    pub diluted_stieltjes: Option<Complex64>,
}

/// What the eigenvalues g of G show of a matrix that is its own law.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct OwnMoments {
    /// m, the mean of g.
    pub stieltjes: Complex64,
    /// The means of |g − m|² and (g − m)².
    pub entries: EntryMoments,
}

/// The mean of a function over some eigenvalues.
pub type EigenvalueMean<'a> = &'a dyn Fn(&(dyn Fn(f64) -> f64 + Sync)) -> f64;

impl OwnMoments {
    pub fn over(mean: EigenvalueMean, z: Complex64) -> Self {
        let complex_mean = |f: &(dyn Fn(Complex64) -> Complex64 + Sync)| {
            Complex64::new(mean(&|x| f((z - x).inv()).re), mean(&|x| f((z - x).inv()).im))
        };
        let stieltjes = complex_mean(&|g| g);
        let variance = mean(&|x| ((z - x).inv() - stieltjes).norm_sqr());
        Self { stieltjes, entries: EntryMoments { variance, square: complex_mean(&|g| (g - stieltjes).powi(2)) } }
    }
}

/// ζ, the semicircle law's Stieltjes transform. The product of the two roots is cut along [−2, 2] alone, which
/// √(y² − 4) is not.
pub fn semicircle(y: Complex64) -> Complex64 {
    if y.re < 0.0 {
        // Near the negative axis a complex root loses its small part.
        return -semicircle(-y.conj()).conj();
    }
    2.0 / (y + (y - 2.0).sqrt() * (y + 2.0).sqrt())
}

/// The mean of |g|² is −Im G/η, and that of g² is −G′.
fn quartic(z: Complex64) -> OwnMoments {
    let zeta = semicircle(z / QUARTIC_SCALE);
    let stieltjes = quartic_stieltjes(zeta);
    let mean_square = (zeta / QUARTIC_SCALE).powi(2) * (1.0 + zeta * zeta) / (1.0 - zeta * zeta);
    let variance = -stieltjes.im / z.im - stieltjes.norm_sqr();
    OwnMoments { stieltjes, entries: EntryMoments { variance, square: mean_square - stieltjes * stieltjes } }
}

pub fn distance(z: Complex64, Extremes { lowest, highest }: Extremes) -> f64 {
    (z - z.re.min(highest).max(lowest)).norm()
}

impl Equivalent {
    /// Π = mI, with the same moments for all entries.
    pub fn uniform(n: usize, OwnMoments { stieltjes, entries }: OwnMoments, distance: f64) -> Self {
        Self {
            classes: Classes::single(n),
            diagonal: vec![stieltjes],
            mean_moments: entries,
            largest_spread: entries.spread(),
            normalisers: Normalisers::ByClasses(vec![entries.normaliser(0.0)]),
            distance,
            trace_deviation: f64::NAN,
            diluted_stieltjes: None,
        }
    }

    /// For a matrix with this law whose eigenvectors prefer no site.
    pub fn of_law(law: &SpectralLaw, z: Complex64, n: usize) -> Self {
        let centre = law.edge() - 2.0;
        let zeta = semicircle(z - centre);
        let to_bulk = distance(z, Extremes { lowest: centre - 2.0, highest: centre + 2.0 });
        let (stieltjes, distance) = match *law {
            SpectralLaw::Semicircle => (zeta, to_bulk),
            // The two forms are equal, but each cancels on the other side of φ = 1. The second has the atom at 0.
            SpectralLaw::MarchenkoPastur { a } if a >= 1.0 => (a * zeta / (a + zeta), to_bulk),
            SpectralLaw::MarchenkoPastur { a } => ((1.0 + a * zeta) / z, to_bulk.min(z.norm())),
            SpectralLaw::Quartic => return Self::uniform(n, quartic(z), distance(z, law.support())),
            SpectralLaw::Atoms(ref atoms) => {
                return Self::uniform(n, OwnMoments::over(&|f| atoms.sum(f), z), distance(z, law.support()));
            }
        };
        // 1 − |ζ|², which would cancel for small η.
        let margin = z.im * zeta.norm_sqr() / -zeta.im;
        let (product, square_margin) = (stieltjes * zeta, 1.0 - zeta * zeta);
        let entries = EntryMoments { variance: product.norm_sqr() / margin, square: product * product / square_margin };
        // The mean and the variance of Tr G − Nm.
        let bias = zeta.powi(3) / square_margin.powi(2);
        let variance = 2.0 * (zeta.norm_sqr() / (square_margin.norm() * margin)).powi(2);
        let trace_deviation = (variance + bias.norm_sqr()).sqrt();
        Self { trace_deviation, ..Self::uniform(n, OwnMoments { stieltjes, entries }, distance) }
    }

    fn mean_over_sites(&self, f: impl Fn(Complex64) -> Complex64) -> Complex64 {
        self.classes.shares().iter().zip(&self.diagonal).map(|(share, &entry)| share * f(entry)).sum()
    }

    /// m = Tr Π/N.
    pub fn stieltjes(&self) -> Complex64 {
        self.mean_over_sites(|entry| entry)
    }

    /// The law, smoothed by a Cauchy kernel of width η.
    pub fn density(&self) -> f64 {
        -self.stieltjes().im / PI
    }

    /// d ln(−Im m)/d ln η, from m′ = −Tr G²/N.
    pub fn density_exponent(&self, eta: f64) -> f64 {
        let slope = -(self.mean_moments.square + self.mean_over_sites(|entry| entry * entry));
        eta * slope.re / self.stieltjes().im
    }

    pub fn at_site(&self, site: usize) -> Complex64 {
        self.diagonal[self.classes.of(site)]
    }

    /// Writes those of the entries in one `row` and some `columns`.
    pub fn fill_normalisers(&self, row: usize, columns: Range<usize>, out: &mut [Complex64]) {
        let (classes, own) = (&self.classes, self.classes.of(row));
        let mut by_class = |normaliser: &dyn Fn(usize) -> Complex64| {
            classes.within(columns.clone()).for_each(|(class, places)| out[places].fill(normaliser(class)));
        };
        match &self.normalisers {
            Normalisers::ByClasses(table) => by_class(&|class| table[own * classes.count() + class]),
            Normalisers::Factored(factors) => by_class(&|class| factors[own] * factors[class]),
            Normalisers::ByDistance(table) => {
                for (slot, offset) in out.iter_mut().zip(columns.map(|column| column.abs_diff(row))) {
                    *slot = table.get(offset.min(classes.n() - offset)).copied().unwrap_or(f64::NAN.into());
                }
            }
        }
    }

    /// Fails unless mean v + mean |Πᵢᵢ|² = −Im m/η, as Ward's identity demands. Rounding breaks that at a tiny η.
    pub fn checked(self, z: Complex64) -> Result<Self> {
        let total = self.mean_moments.variance + self.mean_over_sites(|entry| entry.norm_sqr().into()).re;
        require!(
            (z.im * total / -self.stieltjes().im - 1.0).abs() <= LARGEST_INCONSISTENCY,
            "rounding spoils the prediction at E = {}, η = {:e}; raise η",
            z.re,
            z.im
        );
        Ok(self)
    }
}

/// The solution of x = `update`(x) in the lower half-plane, by half steps from `start`. They cannot leave it, and it is
/// unique there (Helton, Rashidi Far and Speicher, arXiv:math/0703510). Full steps stall, and Newton's find wrong roots.
pub fn fixed_point(
    z: Complex64,
    mut x: Vec<Complex64>,
    update: impl Fn(&[Complex64]) -> Vec<Complex64>,
    check_stop: CheckStop,
) -> Result<Vec<Complex64>> {
    for step in 1..=MOST_STEPS {
        let image = update(&x);
        if image.iter().zip(&x).all(|(image, x)| (image - x).norm() <= FIXED_POINT_TOLERANCE * x.norm()) {
            return Ok(image);
        }
        x.iter_mut().zip(image).for_each(|(x, image)| *x = (*x + image) / 2.0);
        if step % 1000 == 0 {
            check_stop()?;
        }
    }
    Err(Error::input(format!("the self-consistent equation does not settle at E = {}, η = {:e}; raise η", z.re, z.im)))
}
