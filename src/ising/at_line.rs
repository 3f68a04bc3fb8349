//! The de Almeida-Thouless line: the lowest β at which the rate reaches 1, that is β²R′(s)·E sech⁴ = 1.

use super::cavity_field::LARGEST_SIGMA;
use super::overlap_equation::{CRITICAL_WIDTH, OverlapEquation};
use super::theory::TapTheory;
use crate::ensemble::SpectralLaw;
use crate::error::Result;
use crate::numeric::quadrature::Rule;
use crate::numeric::roots::root_between;
use crate::parallel::CheckStop;
use crate::progress::Progress;

/// The ratio of neighbouring β in the scan.
const GROWTH: f64 = 1.2;
/// The scan ends at this β, over the law's standard deviation.
const COLDEST: f64 = 1e6;
/// About so many fixed points are found on the way to the line.
pub const TYPICAL_STEPS: f64 = 40.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AtLine {
    Beta(f64),
    /// The rate stays below 1 up to this β, at which the scan ends or σ* grows too large.
    NoneUpTo(f64),
}

impl AtLine {
    pub fn find(law: &SpectralLaw, field_law: &Rule, check_stop: CheckStop) -> Result<Self> {
        let theory = |beta: f64| TapTheory::of_any_size(OverlapEquation { law, beta, field_law }, check_stop);
        let is_too_broad = |theory: &TapTheory| theory.sigma2.sqrt() > LARGEST_SIGMA;
        let excess = |beta: f64| -> Result<f64> {
            Ok(theory(beta)?.map_or(-1.0, |theory| if is_too_broad(&theory) { 1.0 } else { theory.rate - 1.0 }))
        };
        let width = law.variance().sqrt();
        if width == 0.0 {
            return Ok(Self::NoneUpTo(f64::INFINITY));
        }
        // Up to here R′ is within a factor of two of the variance, so that β²R′ is far below 1.
        let hottest = 0.25 / (law.edge() - law.mean()).max(width);
        let cells = ((COLDEST / width / hottest).ln() / GROWTH.ln()).ceil() as usize;
        let mut progress = Progress::new("AT line", cells);
        let mut below = hottest;
        for cell in 0..cells {
            progress.reach(cell);
            let above = below * GROWTH;
            if excess(above)? <= 0.0 {
                below = above;
                continue;
            }
            // A stop ends the search as a zero, and the next solution then reports it.
            let beta = root_between(|beta| excess(beta).unwrap_or(0.0), below, above).unwrap_or(below);
            let critical = law.stieltjes_at_edge();
            return Ok(match theory(beta * (1.0 + 1e-9))? {
                Some(theory) if is_too_broad(&theory) => Self::NoneUpTo(beta),
                _ if (beta / critical - 1.0).abs() <= 2.0 * CRITICAL_WIDTH => Self::Beta(critical),
                _ => Self::Beta(beta),
            });
        }
        Ok(Self::NoneUpTo(below))
    }

    pub fn beta(self) -> Option<f64> {
        if let Self::Beta(beta) = self { Some(beta) } else { None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ising::field::Field;

    fn line(law: &SpectralLaw, theta: f64) -> AtLine {
        AtLine::find(law, &Field::Uniform.magnitude_law(theta), &|| Ok(())).unwrap()
    }

    /// For the semicircle the line is β²·E sech⁴ = 1, here by a plain sum. A strong field puts it past β = 50.
    #[test]
    fn the_instability_is_the_de_almeida_thouless_line() {
        assert!((line(&SpectralLaw::plus_minus_one(), 2.0).beta().unwrap() - 6.70044).abs() < 1e-5);
        for theta in [0.5, 150.0] {
            let (law, field_law) = (&SpectralLaw::Semicircle, &Field::Uniform.magnitude_law(theta));
            let beta = line(law, theta).beta().unwrap();
            let sigma = TapTheory::new(OverlapEquation { law, beta, field_law }, &|| Ok(())).unwrap().sigma2.sqrt();
            let fourth = Rule::normal(1e-3, 12.0).sum(|z| (theta + sigma * z).cosh().powi(-4));
            assert!((beta * beta * fourth - 1.0).abs() < 1e-11 && (theta < 1.0 || beta > 50.0));
        }
    }

    #[test]
    fn a_weak_field_moves_the_line_from_the_critical_point_by_its_two_thirds_power() {
        for theta in [0.0, 1e-30] {
            assert_eq!(line(&SpectralLaw::Semicircle, theta), AtLine::Beta(1.0));
            for a in [0.01, 1.0, 3.0] {
                assert_eq!(line(&SpectralLaw::MarchenkoPastur { a }, theta), AtLine::Beta(a / (1.0 + a)));
            }
        }
        // θ² = 4τ³/3, up to a relative error of the order of τ = β − 1.
        for theta in [1e-12, 1e-6] {
            let tau = line(&SpectralLaw::Semicircle, theta).beta().unwrap() - 1.0;
            assert!((4.0 * tau.powi(3) / (3.0 * theta * theta) - 1.0).abs() < 10.0 * tau + 1e-15 / tau, "{tau}");
        }
    }

    #[test]
    fn a_search_that_finds_nothing_says_how_far_it_went() {
        assert!(matches!(line(&SpectralLaw::plus_minus_one(), 0.0), AtLine::NoneUpTo(beta) if beta >= COLDEST));
        assert!(matches!(line(&SpectralLaw::Semicircle, 500.0), AtLine::NoneUpTo(beta) if (beta - 100.0).abs() < 0.01));
    }
}
