//! One step's non-linearity as a function of a standard normal, cut into smooth intervals.
//!
//! Nothing is known of f but its values. A fine grid is bisected wherever a polynomial misses f,
//! which corners each kink and jump; neighbours are then joined again for as long as one fits.

use crate::error::{Error, Result, require};
use crate::memory_free::nonlinearity::Nonlinearity;
use crate::numeric::normal;
use crate::numeric::quadrature::Rule;
use std::sync::LazyLock;

pub const POINTS: usize = 16;
pub static GAUSS: LazyLock<Rule> = LazyLock::new(|| Rule::gauss_legendre(POINTS));
/// The widest interval, in standard deviations, on which the rule integrates the normal density.
pub const WIDEST: f64 = 3.0;
/// The normal density is 10⁻¹⁸ here.
pub const LEAST_REACH: f64 = 9.0;
/// The normal density underflows soon after.
const GREATEST_REACH: f64 = 36.0;
const FIRST_WIDTH: f64 = 1.0 / 16.0;
const NARROWEST: f64 = 1e-14;
/// Keeps the grid off round numbers, where a formula such as sin(x)/x is undefined.
const OFFSET: f64 = 0.012_345_678_9;
/// How well a polynomial must fit. Gauss's rule has twice its degree, and so about the square of its error.
const FIT: f64 = 1e-9;
/// Cuts this close mark the same kink or jump.
const SAME_CUT: f64 = 1e-7;
/// How well the final intervals must repeat the mean square that the finest ones give.
const AGREEMENT: f64 = 1e-6;
const MAX_BISECTED_INTERVALS: usize = 30_000;
const MAX_INTERVALS: usize = 400;

/// u ↦ fₜ(centre + σu)
#[derive(Clone, Copy)]
pub struct RescaledFunction<'a> {
    pub f: &'a dyn Nonlinearity,
    pub t: usize,
    pub centre: f64,
    pub sigma: f64,
}

/// Of f on U: E[U f], and the root mean square of f − U E[U f].
#[derive(Clone, Copy)]
struct Projection {
    slope: f64,
    norm: f64,
}

impl RescaledFunction<'_> {
    fn values(&self, u: &[f64]) -> Result<Vec<f64>> {
        let x: Vec<_> = u.iter().map(|u| self.centre + self.sigma * u).collect();
        let mut values = vec![0.0; x.len()];
        self.f.apply(self.t, &x, &mut values);
        let faults = x.iter().zip(&values).filter(|(_, value)| !value.is_finite());
        match faults.min_by(|a, b| a.0.abs().total_cmp(&b.0.abs())) {
            Some((x, value)) => Err(Error::input(format!("the non-linearity is not finite: f({x:.4e}) = {value}"))),
            None => Ok(values),
        }
    }

    fn projection(&self, cuts: &[f64]) -> Result<Projection> {
        let rule = normal_rule(cuts);
        let values = self.values(&rule.nodes)?;
        let terms = || rule.iter().zip(&values);
        let slope = terms().map(|((u, w), f)| w * u * f).sum::<f64>() / rule.sum(|u| u * u);
        let square: f64 = terms().map(|((u, w), f)| (w.sqrt() * (f - slope * u)).powi(2)).sum();
        require!(square.is_finite(), "the variance overflows");
        Ok(Projection { slope, norm: square.sqrt() })
    }

    /// The largest error, at the `cuts` and in the middle, of the polynomial through Gauss's nodes
    /// between the first cut and the last; weighted by the root of the density, as in the mean square.
    fn misfit(&self, cuts: &[f64]) -> Result<f64> {
        /// The weights of the barycentric formula.
        static BARYCENTRIC: LazyLock<Vec<f64>> = LazyLock::new(|| {
            let signs = [1.0, -1.0].iter().cycle();
            GAUSS.iter().zip(signs).map(|((x, w), sign)| sign * ((1.0 - x * x) * w).sqrt()).collect()
        });
        let (a, b) = (cuts[0], cuts[cuts.len() - 1]);
        let u: Vec<_> =
            GAUSS.between(a, b).map(|(u, _)| u).chain(cuts.iter().copied()).chain([a.midpoint(b)]).collect();
        let values = self.values(&u)?;
        let errors = u.iter().zip(&values).skip(POINTS).map(|(probe, exact)| {
            let place = 2.0 * (probe - a) / (b - a) - 1.0;
            let weights = GAUSS.nodes.iter().zip(&*BARYCENTRIC).map(|(node, weight)| weight / (place - node));
            let weighted_error: f64 = weights.clone().zip(&values).map(|(w, value)| w * (value - exact)).sum();
            (weighted_error / weights.sum::<f64>()).abs()
        });
        Ok(errors.fold(0.0, f64::max) * normal::density(0f64.clamp(a, b)).sqrt())
    }

    /// The rounding error of f: the median misfit of intervals so narrow that nothing else is left.
    fn noise(&self) -> Result<f64> {
        let starts = (-16..16).map(|k| OFFSET + f64::from(k) / 8.0);
        let mut misfits = starts.map(|a| self.misfit(&[a, a + 1e-3])).collect::<Result<Vec<_>>>()?;
        misfits.sort_by(f64::total_cmp);
        Ok(misfits[misfits.len() / 2])
    }

    /// An even grid that reaches as far as the tails add to the mean square.
    fn first_cuts(&self) -> Result<(Vec<f64>, Projection)> {
        let mut reach = LEAST_REACH;
        loop {
            let half = (reach / FIRST_WIDTH) as i32;
            let cuts: Vec<_> = (-half..=half).map(|k| OFFSET + f64::from(k) * FIRST_WIDTH).collect();
            let projection = self.projection(&cuts)?;
            let edge =
                self.values(&[-reach, reach])?.iter().map(|f| f.abs()).sum::<f64>() * normal::density(reach).sqrt();
            if edge <= (64.0 * f64::EPSILON).sqrt() * projection.norm.hypot(projection.slope) {
                return Ok((cuts, projection));
            }
            reach += WIDEST;
            require!(reach <= GREATEST_REACH, "the non-linearity grows too fast for its square to be integrable");
        }
    }

    fn bisect(&self, mut pending: Vec<f64>, tolerance: f64) -> Result<Vec<f64>> {
        pending.reverse();
        let mut cuts = Vec::from_iter(pending.pop());
        while let (Some(&a), Some(&b)) = (cuts.last(), pending.last()) {
            if b - a < NARROWEST || self.misfit(&[a, b])? <= tolerance {
                cuts.extend(pending.pop());
            } else {
                pending.push(a.midpoint(b));
            }
            require!(cuts.len() <= MAX_BISECTED_INTERVALS, "{}", self.too_rough());
        }
        Ok(cuts)
    }

    fn join(&self, fine: &[f64], tolerance: f64) -> Result<Vec<f64>> {
        let (mut cuts, mut first) = (vec![fine[0]], 0);
        for last in 2..fine.len() {
            if fine[last] - fine[first] > WIDEST || self.misfit(&fine[first..=last])? > tolerance {
                first = last - 1;
                cuts.push(fine[first]);
            }
        }
        cuts.extend(fine.last());
        cuts.dedup_by(|later, earlier| *later - *earlier < SAME_CUT);
        require!(cuts.len() <= MAX_INTERVALS, "{}", self.too_rough());
        Ok(cuts)
    }

    fn too_rough(&self) -> String {
        format!("the non-linearity has too many poles, jumps or oscillations to integrate at σ = {:.3e}", self.sigma)
    }
}

/// g(u) = (f(σu) − slope·u)/norm, which has mean square 1 and no correlation with u.
pub struct NormalisedFunction<'a> {
    rescaled: RescaledFunction<'a>,
    /// Ascending; g is smooth between them, and negligible outside.
    pub cuts: Vec<f64>,
    /// E[U f(σU)]
    pub slope: f64,
    /// The root mean square of f̌; 0 if f is linear to rounding error.
    pub norm: f64,
    tolerance: f64,
}

impl<'a> NormalisedFunction<'a> {
    pub fn new(rescaled: RescaledFunction<'a>) -> Result<Self> {
        let (grid, rough) = rescaled.first_cuts()?;
        let noise = rescaled.noise()?.max(4.0 * f64::EPSILON * rough.slope.abs());
        if rough.norm <= 8.0 * noise {
            return Ok(Self { slope: rough.slope, ..Self::zero(rescaled) });
        }
        let tolerance = (FIT * rough.norm).max(64.0 * noise);
        let fine = rescaled.bisect(grid, tolerance)?;
        let cuts = rescaled.join(&fine, tolerance)?;
        let Projection { slope, norm } = rescaled.projection(&cuts)?;
        require!(
            (rescaled.projection(&fine)?.norm - norm).abs() <= AGREEMENT * norm + tolerance,
            "the non-linearity has a pole, near which its square is not integrable, or barely so"
        );
        Ok(Self { rescaled, cuts, slope, norm, tolerance })
    }

    pub fn zero(rescaled: RescaledFunction<'a>) -> Self {
        Self { rescaled, cuts: Vec::new(), slope: 0.0, norm: 0.0, tolerance: 0.0 }
    }

    /// Sets `out` to g(u), keeping g constant beyond the cuts. `x` is scratch space of the same length.
    #[inline(always)]
    pub fn evaluate(&self, u: &[f64], x: &mut [f64], out: &mut [f64]) {
        let RescaledFunction { f, t, centre, sigma } = self.rescaled;
        let (low, high) = (self.cuts[0], self.reach());
        let scale = self.norm.recip();
        for (x, u) in x.iter_mut().zip(u) {
            *x = centre + sigma * u.clamp(low, high);
        }
        f.apply(t, x, out);
        for (out, u) in out.iter_mut().zip(u) {
            *out = (*out - self.slope * u.clamp(low, high)) * scale;
        }
    }

    pub fn reach(&self) -> f64 {
        self.cuts[self.cuts.len() - 1]
    }

    pub fn is_smooth_between(&self, a: f64, b: f64) -> bool {
        self.rescaled.misfit(&[a, b]).is_ok_and(|misfit| misfit <= self.tolerance)
    }
}

/// Gauss's rule on every interval, for the standard normal law.
pub fn normal_rule(cuts: &[f64]) -> Rule {
    cuts.windows(2).flat_map(|ends| GAUSS.between(ends[0], ends[1])).map(|(u, w)| (u, w * normal::density(u))).collect()
}
