//! Onsager terms that follow the variances v of the spins, and so need no q*.

use super::model::OnsagerCorrection;
use crate::ensemble::{RTransform, SpectralLaw};
use crate::operator::{Diagonal, Outcome, Sites};

/// V(v) = ∂ρ/∂v, where ρ(v)/2 is what the term adds to ln Z. Methods are collective.
pub trait OnsagerTerm {
    fn at(&self, variances: &[f64]) -> Outcome<Diagonal>;

    /// The first-order change of V when these variances change so.
    fn change(&self, variances: &[f64], change: &[f64]) -> Outcome<Diagonal>;
}

/// V = βR(βv̄) at every site, with v̄ the mean of the vᵢ (Parisi and Potters, J. Phys. A 28, 5267).
pub struct SelfConsistent<'a> {
    pub sites: Sites<'a>,
    pub law: &'a SpectralLaw,
    pub beta: f64,
}

impl SelfConsistent<'_> {
    /// Collective.
    fn s(&self, variances: &[f64]) -> f64 {
        self.beta * self.sites.mean(variances)
    }

    /// Past G(edge), where R ends, λ = R + 1/s stays on the edge. An iteration may pass through there.
    fn r_transform(&self, s: f64) -> RTransform {
        if s <= self.law.stieltjes_at_edge() {
            return self.law.r_transform(s);
        }
        RTransform { r: self.law.edge() - s.recip(), slope: s.powi(-2) }
    }

    /// Whether βv̄ ≤ G(edge), as a solution needs. For the SK model it is Plefka's condition. Collective.
    pub fn holds_at(&self, variances: &[f64]) -> bool {
        self.s(variances) <= self.law.stieltjes_at_edge() * (1.0 + 1e-12)
    }

    /// With ρ = N∫₀ˢR. Collective.
    pub fn correction(&self, variances: &[f64]) -> OnsagerCorrection {
        let s = self.s(variances);
        let within = s.min(self.law.stieltjes_at_edge());
        let integral = self.law.r_integral(within) + self.law.edge() * (s - within) - (s / within).ln();
        OnsagerCorrection { pressure: integral / 2.0, energy: -s / self.beta * self.r_transform(s).r / 2.0 }
    }
}

impl OnsagerTerm for SelfConsistent<'_> {
    fn at(&self, variances: &[f64]) -> Outcome<Diagonal> {
        Ok(Diagonal::Constant(self.beta * self.r_transform(self.s(variances)).r))
    }

    fn change(&self, variances: &[f64], change: &[f64]) -> Outcome<Diagonal> {
        Ok(Diagonal::Constant(self.beta * self.r_transform(self.s(variances)).slope * self.s(change)))
    }
}
