//! Power laws through measurements.

use super::statistics::Estimate;
use super::student;

/// The two-sided 95% point of the normal law.
pub const NORMAL_95: f64 = 1.959_963_984_540_054;

/// The fitted quantities are of order 1 at small N, so one below this is zero up to rounding.
const ROUNDING: f64 = 1e-12;

/// The least-squares line through (ln N, ln |y|).
#[derive(Clone, Copy, Debug)]
pub struct PowerLaw {
    pub slope: f64,
    /// Half the width of the slope's 95% interval; NaN for two points without errors.
    pub half_width: f64,
}

/// Fits y ∝ N^slope to the points (N, y), passing over values that were not measured.
/// `None` unless two are left, all of one sign and above rounding error.
///
/// The interval comes from the standard errors, widened by √(χ²/ν) if the points scatter more than
/// these allow. Without standard errors it comes from the scatter alone.
pub fn power_law(points: impl IntoIterator<Item = (f64, Estimate)>) -> Option<PowerLaw> {
    let points: Vec<_> = points.into_iter().filter(|(_, y)| y.value.is_finite()).collect();
    let [(_, first), _, ..] = points[..] else { return None };
    if !points.iter().all(|(_, y)| y.value * first.value.signum() > ROUNDING) {
        return None;
    }
    let weighted = points.iter().all(|(_, y)| y.stderr > 0.0);
    let weight = |y: &Estimate| if weighted { (y.value / y.stderr).powi(2) } else { 1.0 };
    let sum = |term: &dyn Fn(f64, f64) -> f64| -> f64 {
        points.iter().map(|(n, y)| weight(y) * term(n.ln(), y.value.abs().ln())).sum()
    };
    let total = sum(&|_, _| 1.0);
    let (mean_x, mean_y) = (sum(&|x, _| x) / total, sum(&|_, y| y) / total);
    let spread = sum(&|x, _| (x - mean_x).powi(2));
    let slope = sum(&|x, y| (x - mean_x) * (y - mean_y)) / spread;
    let freedom = points.len() - 2;
    let scatter = sum(&|x, y| (y - mean_y - slope * (x - mean_x)).powi(2)) / freedom as f64;
    let half_width = match (weighted, freedom) {
        (true, 0) => NORMAL_95 / spread.sqrt(),
        (true, _) => NORMAL_95 * (scatter.max(1.0) / spread).sqrt(),
        (false, 0) => f64::NAN,
        (false, _) => student::two_sided_quantile(0.95, freedom) * (scatter / spread).sqrt(),
    };
    slope.is_finite().then_some(PowerLaw { slope, half_width })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_power_law_gives_its_exponent_and_a_change_of_sign_none() {
        // ln N = 0, 1, 2 with relative errors of 0.1: the slope has the variance 0.01/2.
        let point = |n: f64, value: f64| (n, Estimate { value, stderr: 0.1 * value.abs() });
        let fit = power_law([0.0, 1.0, 2.0f64].map(|x| point(x.exp(), (-x / 2.0).exp()))).unwrap();
        assert!((fit.slope + 0.5).abs() < 1e-12 && (fit.half_width - NORMAL_95 * 0.005f64.sqrt()).abs() < 1e-12);
        assert!(power_law([point(1.0, 1.0), point(2.0, -1.0)]).is_none());
        assert!(power_law([point(1.0, 2e-16), point(2.0, 4e-16)]).is_none());
    }
}
