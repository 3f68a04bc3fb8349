//! Spectral laws, with their Stieltjes transform G and their R-transform.

use crate::numeric::quadrature::Rule;
use crate::numeric::roots::root_between;
use crate::operator::lanczos::Extremes;
use num_complex::Complex64;
use std::f64::consts::PI;
use std::ops::Div;
use std::sync::Arc;

/// Nodes of the rule that stands in for a continuous law.
const NODES: usize = 4096;

/// c of the quartic law.
pub const QUARTIC_SCALE: f64 = 0.866_025_403_784_438_6;

/// The quartic law's G at a real or a complex ζ.
pub fn quartic_stieltjes<T: num_complex::ComplexFloat + Div<f64, Output = T>>(zeta: T) -> T {
    (zeta + zeta.powi(3) / 3.0) / QUARTIC_SCALE
}

/// The quartic law's ζ at which G = s.
fn quartic_zeta(s: f64) -> f64 {
    2.0 * ((1.5 * QUARTIC_SCALE * s).asinh() / 3.0).sinh()
}

/// The limiting distribution ξ of the eigenvalues of J.
#[derive(Clone, Debug, PartialEq)]
pub enum SpectralLaw {
    Semicircle,
    /// With a = √φ.
    MarchenkoPastur {
        a: f64,
    },
    /// The density ∝ (3/2 + x²)√(3 − x²) of the potential 4x⁴/27, which has the variance 1. With z = c(ζ + 1/ζ) and
    /// c = √3/2, it has G = (ζ + ζ³/3)/c.
    Quartic,
    /// Eigenvalues in rising order, with weights that sum to 1.
    Atoms(Arc<Rule>),
}

/// R(s) = G⁻¹(s) − 1/s and R′(s), at one s.
pub struct RTransform {
    pub r: f64,
    pub slope: f64,
}

impl SpectralLaw {
    pub fn plus_minus_one() -> Self {
        Self::listed(vec![-1.0, 1.0])
    }

    /// For φ patterns per site.
    pub fn marchenko_pastur(phi: f64) -> Self {
        Self::MarchenkoPastur { a: phi.sqrt() }
    }

    /// Equal weights on one eigenvalue or more.
    pub fn listed(mut nodes: Vec<f64>) -> Self {
        nodes.sort_by(f64::total_cmp);
        Self::Atoms(Arc::new(Rule { weights: vec![1.0 / nodes.len() as f64; nodes.len()], nodes }))
    }

    pub fn mean(&self) -> f64 {
        match self {
            Self::Semicircle | Self::Quartic => 0.0,
            Self::MarchenkoPastur { a } => *a,
            Self::Atoms(atoms) => atoms.sum(|x| x).clamp(atoms.nodes[0], self.edge()),
        }
    }

    pub fn variance(&self) -> f64 {
        self.r_transform(0.0).slope
    }

    /// The right end of the support.
    pub fn edge(&self) -> f64 {
        match self {
            Self::Semicircle => 2.0,
            Self::MarchenkoPastur { a } => 2.0 + a + 1.0 / a,
            Self::Quartic => 2.0 * QUARTIC_SCALE,
            Self::Atoms(atoms) => atoms.nodes[atoms.nodes.len() - 1],
        }
    }

    /// Both ends of the support, with the atom at 0 of fewer patterns than sites.
    pub fn support(&self) -> Extremes {
        let lowest = match self {
            Self::MarchenkoPastur { a } if *a < 1.0 => 0.0,
            Self::Semicircle | Self::MarchenkoPastur { .. } => self.edge() - 4.0,
            Self::Quartic => -self.edge(),
            Self::Atoms(atoms) => atoms.nodes[0],
        };
        Extremes { lowest, highest: self.edge() }
    }

    /// G at the edge, which bounds the domain of the R-transform.
    pub fn stieltjes_at_edge(&self) -> f64 {
        match self {
            Self::Semicircle => 1.0,
            Self::MarchenkoPastur { a } => a / (1.0 + a),
            Self::Quartic => 4.0 / (3.0 * QUARTIC_SCALE),
            Self::Atoms(_) => f64::INFINITY,
        }
    }

    /// G(λ) = ∫ ξ(dx)/(λ − x), for λ above the edge.
    pub fn stieltjes(&self, lambda: f64) -> f64 {
        let root = || (lambda - self.edge()).sqrt() * (lambda - self.edge() + 4.0).sqrt();
        match self {
            Self::Semicircle => 2.0 / (lambda + root()),
            Self::MarchenkoPastur { a } => 2.0 / (lambda - a + 1.0 / a + root()),
            Self::Quartic => quartic_stieltjes(Self::Semicircle.stieltjes(lambda / QUARTIC_SCALE)),
            Self::Atoms(atoms) => atoms.sum(|x| 1.0 / (lambda - x)),
        }
    }

    /// For 0 ≤ s < G(edge).
    pub fn r_transform(&self, s: f64) -> RTransform {
        match self {
            Self::Semicircle => RTransform { r: s, slope: 1.0 },
            Self::MarchenkoPastur { a } => RTransform { r: a / (1.0 - s / a), slope: (1.0 - s / a).powi(-2) },
            Self::Quartic => {
                let (zeta, square) = (quartic_zeta(s), quartic_zeta(s).powi(2));
                let slope = 0.75 * (1.0 + (3.0 - square) / (3.0 + square).powi(2)) / (1.0 + square);
                RTransform { r: QUARTIC_SCALE * zeta * (1.0 + (3.0 + square).recip()), slope }
            }
            Self::Atoms(atoms) => {
                // With y = (x − R)/(1 − s(x − R)), G(R + 1/s) = s reads E y = 0, which does not
                // cancel at small s. The top atom alone makes G ≥ s at the lower end.
                let y = |x: f64, r: f64| (x - r) / (1.0 - s * (x - r));
                let top_weight = atoms.weights[atoms.weights.len() - 1];
                let lowest = atoms.nodes[0].max(self.edge() - (1.0 - top_weight / 2.0) / s);
                let r = root_between(|r| atoms.sum(|x| y(x, r)), lowest, self.edge()).unwrap_or(lowest);
                let second = atoms.sum(|x| y(x, r).powi(2));
                RTransform { r, slope: second / (1.0 + s * s * second) }
            }
        }
    }

    /// ∫₀ˢ R.
    pub fn r_integral(&self, s: f64) -> f64 {
        match self {
            Self::Semicircle => s * s / 2.0,
            Self::MarchenkoPastur { a } => -a * a * (-s / a).ln_1p(),
            Self::Quartic => {
                let square = quartic_zeta(s).powi(2);
                square + square * square / 4.0 - (square / 3.0).ln_1p()
            }
            Self::Atoms(atoms) => {
                let r = self.r_transform(s).r;
                s * r - atoms.sum(|x| (s * (r - x)).ln_1p())
            }
        }
    }

    /// The bulk is x = edge − 2 − 2cos t, on which the midpoint rule in t converges geometrically. The `density` is
    /// relative to the semicircle's.
    fn bulk(edge: f64, density: impl Fn(f64) -> f64) -> Rule {
        let angles = (0..NODES).map(|k| PI * (k as f64 + 0.5) / NODES as f64);
        let node = |t: f64| edge - 2.0 - 2.0 * t.cos();
        angles.map(|t| (node(t), 2.0 * t.sin().powi(2) / NODES as f64 * density(node(t)))).collect()
    }

    /// Nodes that stand in for it.
    pub fn rule(&self) -> Rule {
        match self {
            Self::Semicircle => Self::bulk(2.0, |_| 1.0),
            Self::MarchenkoPastur { a } => {
                let atom = (*a < 1.0).then_some((0.0, 1.0 - a * a));
                atom.into_iter().chain(Self::bulk(self.edge(), |x| a / x).iter()).collect()
            }
            Self::Quartic => {
                Self::bulk(2.0, |x| (2.0 + x * x) / 3.0).iter().map(|(x, weight)| (QUARTIC_SCALE * x, weight)).collect()
            }
            Self::Atoms(atoms) => Rule::clone(atoms),
        }
    }

    /// ∫ f dξ, for an f that is smooth on the support.
    pub fn average(&self, f: impl Fn(f64) -> f64) -> f64 {
        match self {
            Self::Semicircle | Self::Quartic => self.rule().sum(f),
            // The difference cancels the density's pole at 0, which nears the bulk as φ nears 1.
            Self::MarchenkoPastur { a } => f(0.0) + Self::bulk(self.edge(), |x| a / x).sum(|x| f(x) - f(0.0)),
            Self::Atoms(atoms) => atoms.sum(f),
        }
    }

    /// G(x + i0) at the x that lies (1 − cos `angle`)/2 of the way down from the edge, if the law is a bounded density.
    pub fn stieltjes_on_support(&self, angle: f64) -> Option<Complex64> {
        let zeta = Complex64::cis(-angle);
        match *self {
            Self::Semicircle => Some(zeta),
            Self::MarchenkoPastur { a } => (a > 1.0).then(|| a * zeta / (a + zeta)),
            Self::Quartic => Some(quartic_stieltjes(zeta)),
            Self::Atoms(_) => None,
        }
    }

    /// The eigenvalue below which a fraction 0 < u < 1 lies. Atoms must have equal weights.
    pub fn quantile(&self, u: f64) -> f64 {
        let centre = self.edge() - 2.0;
        let invert = |mass_below: &dyn Fn(f64) -> f64| {
            root_between(|t| mass_below(t) - u, 0.0, PI).map(|t| centre - 2.0 * t.cos())
        };
        match self {
            Self::Semicircle => invert(&|t| (t - (2.0 * t).sin() / 2.0) / PI).unwrap_or(self.edge()),
            Self::MarchenkoPastur { a } => {
                let (atom, gap) = ((1.0 - a * a).max(0.0), (a - 1.0 / a).abs());
                let arc = |t: f64| ((centre + 2.0) * (t / 2.0).sin()).atan2(gap * (t / 2.0).cos());
                invert(&|t| atom + a / (2.0 * PI) * (2.0 * t.sin() + centre * t - 2.0 * gap * arc(t))).unwrap_or(0.0)
            }
            Self::Quartic => {
                let mass_below = |t: f64| (t - (2.0 * t).sin() / 3.0 - (4.0 * t).sin() / 12.0) / PI;
                root_between(|t| mass_below(t) - u, 0.0, PI).map_or(self.edge(), |t| -self.edge() * t.cos())
            }
            Self::Atoms(atoms) => atoms.nodes[(u * atoms.nodes.len() as f64) as usize],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn laws() -> Vec<SpectralLaw> {
        let uneven = SpectralLaw::listed(vec![-3.0, -2.5, -2.5, 7.0]);
        let pastur = [0.5, 1.0, 1.7].map(|a| SpectralLaw::MarchenkoPastur { a });
        [[SpectralLaw::Semicircle, SpectralLaw::plus_minus_one(), uneven], pastur].concat()
    }

    #[test]
    fn transforms_agree_with_integrals_over_the_law() {
        for (law, gap) in laws().iter().flat_map(|law| [(law, 0.05), (law, 3.0)]) {
            let lambda = law.edge() + gap;
            let s = law.stieltjes(lambda);
            let RTransform { r, slope } = law.r_transform(s);
            assert!((law.average(|x| 1.0 / (lambda - x)) - s).abs() < 1e-12, "{law:?}");
            assert!((r + 1.0 / s - lambda).abs() < 1e-12);
            assert!((slope - 1.0 / (s * s) + 1.0 / law.average(|x| (lambda - x).powi(-2))).abs() < 1e-10);
            assert!((law.r_integral(s) - s * r + law.average(|x| (s * (lambda - x)).ln())).abs() < 1e-11);
            assert!((law.r_transform(1e-30).r - law.mean()).abs() < 1e-14);
        }
    }

    #[test]
    fn quantiles_have_the_laws_second_moment() {
        let n = 4000;
        for law in laws() {
            let moment =
                (0..n).map(|k| law.quantile((f64::from(k) + 0.5) / f64::from(n)).powi(2)).sum::<f64>() / f64::from(n);
            // A midpoint sum errs by at most the variation over one cell.
            assert!((moment - law.average(|x| x * x)).abs() < law.edge().powi(2) / f64::from(n), "{law:?}");
        }
    }
}
