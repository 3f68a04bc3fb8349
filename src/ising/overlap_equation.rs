//! The solutions q of q = E tanh²(θh + σZ), where σ² = β² q R′(s) and s = β(1 − q) is at most G(edge)
//! (Dudeja, Lu and Sen, arXiv:2204.04281).
//!
//! They are sought in u = ln((1 − q)/q), which keeps the digits of both q and 1 − q.

use super::cavity_field::{CavityField, LARGEST_SIGMA, broad_mean_of_sech_squared, saturation, sech_squared};
use crate::ensemble::SpectralLaw;
use crate::error::Result;
use crate::numeric::quadrature::Rule;
use crate::numeric::roots::root_between;
use crate::parallel::CheckStop;
use crate::progress::{Progress, signalled};

/// The range of u, on either side of 0.
const DEEPEST: f64 = 300.0;
const CELLS: usize = 64;
/// A β within this share of G(edge) is the critical one.
pub const CRITICAL_WIDTH: f64 = 1e-14;

#[derive(Clone, Copy)]
pub struct Overlap {
    pub q: f64,
    pub one_minus_q: f64,
}

impl Overlap {
    fn at(u: f64) -> Self {
        Self { q: 1.0 / (1.0 + u.exp()), one_minus_q: 1.0 / (1.0 + (-u).exp()) }
    }
}

#[derive(Clone, Copy)]
pub struct OverlapEquation<'a> {
    pub law: &'a SpectralLaw,
    pub beta: f64,
    /// The distribution of |θh|.
    pub field_law: &'a Rule,
}

/// A value of u, with the gap there.
#[derive(Clone, Copy)]
struct Probe {
    u: f64,
    gap: f64,
}

impl OverlapEquation<'_> {
    pub fn has_field(&self) -> bool {
        self.field_law.nodes != [0.0]
    }

    /// Whether q = 0 puts λ* on the edge of the spectrum.
    pub fn is_critical(&self) -> bool {
        (self.beta / self.law.stieltjes_at_edge() - 1.0).abs() <= CRITICAL_WIDTH
    }

    /// σ²/q = β²R′(s).
    fn gain(&self, one_minus_q: f64) -> f64 {
        self.beta * self.beta * self.law.r_transform(self.beta * one_minus_q).slope
    }

    /// The u of E tanh², less u itself: positive where q is too large.
    fn gap(&self, u: f64) -> f64 {
        let Overlap { q, one_minus_q } = Overlap::at(u);
        let gain = self.gain(one_minus_q);
        let sigma = (gain * q).sqrt();
        if sigma > LARGEST_SIGMA {
            let variance = broad_mean_of_sech_squared(self.field_law, sigma);
            return (variance / (1.0 - variance)).ln() - u;
        }
        let cavity = CavityField::new(self.field_law, sigma);
        let gap = (cavity.mean(sech_squared) / cavity.mean(|x| x.tanh().powi(2))).ln() - u;
        let field_square = self.field_law.sum(|field| field * field);
        if gap.abs() > 1e-6 || q > 1e-4 || field_square > 2.0 * q {
            return gap;
        }
        // Near the critical point the two sides agree to first order in q. As E x² = E θ²h² + gain·q, the gap is
        // (q − E tanh² x)/q = 1 − gain + (E(x² − tanh² x) − E θ²h²)/q, in which they do not cancel.
        let critical_gain = if self.is_critical() { self.gain(1.0) } else { 1.0 };
        critical_gain - gain + (cavity.mean(|x| saturation(x) * (x + x.tanh())) - field_square) / q
    }

    /// Even cells in 1 − q, and ever finer ones at both ends.
    fn grid(&self) -> Vec<f64> {
        // A solution can lie within rounding of s = G(edge), but never beyond it, so the grid may pass it a little.
        let widest = ((1.0 + 1e-9) * self.law.stieltjes_at_edge() / self.beta).min(1.0);
        let even = (0..=CELLS).map(|k| k as f64 / CELLS as f64);
        let fine = (1..=10).map(|k| 0.25f64.powi(k) / CELLS as f64).flat_map(|share| [share, 1.0 - share]);
        let logit = |one_minus_q: f64| (one_minus_q / (1.0 - one_minus_q)).ln().clamp(-DEEPEST, DEEPEST);
        let mut grid: Vec<f64> = even.chain(fine).map(|share| logit(widest * share)).collect();
        grid.sort_by(f64::total_cmp);
        grid
    }

    /// From the largest down. There is none only if 1 − q is too small to be found.
    pub fn solutions(&self, check_stop: CheckStop) -> Result<Vec<Overlap>> {
        // A signal makes the searches end at once, and the last check throws their results away.
        let gap = |u: f64| if signalled() { 0.0 } else { self.gap(u) };
        let (grid, mut probes) = (self.grid(), Vec::new());
        let mut progress = Progress::new("overlap q*", grid.len());
        for u in grid {
            check_stop()?;
            progress.reach(probes.len());
            probes.push(Probe { u, gap: gap(u) });
        }
        let dips: Vec<Probe> = probes.windows(3).filter_map(|three| dip(gap, [three[0], three[1], three[2]])).collect();
        probes.extend(dips);
        probes.sort_by(|a, b| a.u.total_cmp(&b.u));
        let changes = probes.windows(2).filter(|cell| (cell[0].gap > 0.0) != (cell[1].gap > 0.0));
        let mut roots: Vec<f64> = changes.filter_map(|cell| root_between(gap, cell[0].u, cell[1].u)).collect();
        check_stop()?;
        if !self.has_field() && (self.beta < self.law.stieltjes_at_edge() || self.is_critical()) {
            roots.push(f64::INFINITY);
        }
        Ok(roots.into_iter().map(Overlap::at).collect())
    }
}

/// Two solutions within one cell show only as a gap that turns back close to 0. This closes in on such a turn, and
/// returns a place where the gap has the other sign, if there is one.
fn dip(gap: impl Fn(f64) -> f64, [mut left, mut best, mut right]: [Probe; 3]) -> Option<Probe> {
    let sign = best.gap.signum();
    let height = |probe: Probe| sign * probe.gap;
    for _ in 0..64 {
        let rises = [height(left) - height(best), height(right) - height(best)];
        if !(rises[0] >= 0.0 && rises[1] >= 0.0 && height(best) < rises[0] + rises[1]) {
            return None;
        }
        let wider_side = if best.u - left.u > right.u - best.u { left } else { right };
        let u = best.u.midpoint(wider_side.u);
        let probe = Probe { u, gap: gap(u) };
        if height(probe) < 0.0 {
            return Some(probe);
        }
        [left, best, right] = match (u < best.u, height(probe) < height(best)) {
            (true, true) => [left, probe, best],
            (true, false) => [probe, best, right],
            (false, true) => [best, probe, right],
            (false, false) => [left, best, probe],
        };
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_roots_within_a_cell_are_found_and_a_near_miss_is_none() {
        for (depth, has_roots) in [(1e-9, true), (-1e-9, false)] {
            let gap = |u: f64| (u - 0.3).powi(2) - depth;
            let found = dip(gap, [-1.0, 0.0, 1.0].map(|u| Probe { u, gap: gap(u) }));
            assert_eq!(found.is_some_and(|probe| gap(probe.u) < 0.0), has_roots);
        }
    }
}
