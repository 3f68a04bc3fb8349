//! Spectral laws, with their Stieltjes transform G and their R-transform.

use crate::numeric::quadrature::Rule;
use crate::numeric::roots::root_between;
use crate::operator::lanczos::Extremes;
use std::f64::consts::PI;
use std::sync::Arc;

/// Nodes of the rule that stands in for a continuous law.
const NODES: usize = 4096;

/// The limiting distribution ξ of the eigenvalues of J.
#[derive(Clone, Debug)]
pub enum SpectralLaw {
    Semicircle,
    /// With a = √φ.
    MarchenkoPastur {
        a: f64,
    },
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
            Self::Semicircle => 0.0,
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
            Self::Atoms(atoms) => atoms.nodes[atoms.nodes.len() - 1],
        }
    }

    /// Both ends of the support, with the atom at 0 of fewer patterns than sites.
    pub fn support(&self) -> Extremes {
        let lowest = match self {
            Self::MarchenkoPastur { a } if *a < 1.0 => 0.0,
            Self::Semicircle | Self::MarchenkoPastur { .. } => self.edge() - 4.0,
            Self::Atoms(atoms) => atoms.nodes[0],
        };
        Extremes { lowest, highest: self.edge() }
    }

    /// G at the edge, which bounds the domain of the R-transform.
    pub fn stieltjes_at_edge(&self) -> f64 {
        match self {
            Self::Semicircle => 1.0,
            Self::MarchenkoPastur { a } => a / (1.0 + a),
            Self::Atoms(_) => f64::INFINITY,
        }
    }

    /// G(λ) = ∫ ξ(dx)/(λ − x), for λ above the edge.
    pub fn stieltjes(&self, lambda: f64) -> f64 {
        let root = || (lambda - self.edge()).sqrt() * (lambda - self.edge() + 4.0).sqrt();
        match self {
            Self::Semicircle => 2.0 / (lambda + root()),
            Self::MarchenkoPastur { a } => 2.0 / (lambda - a + 1.0 / a + root()),
            Self::Atoms(atoms) => atoms.sum(|x| 1.0 / (lambda - x)),
        }
    }

    /// For 0 ≤ s < G(edge).
    pub fn r_transform(&self, s: f64) -> RTransform {
        match self {
            Self::Semicircle => RTransform { r: s, slope: 1.0 },
            Self::MarchenkoPastur { a } => RTransform { r: a / (1.0 - s / a), slope: (1.0 - s / a).powi(-2) },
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
            Self::Atoms(atoms) => {
                let r = self.r_transform(s).r;
                s * r - atoms.sum(|x| (s * (r - x)).ln_1p())
            }
        }
    }

    /// ∫ f dξ, for an f that is smooth on the support.
    pub fn average(&self, f: impl Fn(f64) -> f64) -> f64 {
        // The bulk is x = edge − 2 − 2cos t, on which the midpoint rule in t converges geometrically.
        let bulk = |density: &dyn Fn(f64) -> f64| -> Rule {
            let angles = (0..NODES).map(|k| PI * (k as f64 + 0.5) / NODES as f64);
            let node = |t: f64| self.edge() - 2.0 - 2.0 * t.cos();
            angles.map(|t| (node(t), 2.0 * t.sin().powi(2) / NODES as f64 * density(node(t)))).collect()
        };
        match self {
            Self::Semicircle => bulk(&|_| 1.0).sum(f),
            Self::MarchenkoPastur { a } => f(0.0) + bulk(&|x| a / x).sum(|x| f(x) - f(0.0)),
            Self::Atoms(atoms) => atoms.sum(f),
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
