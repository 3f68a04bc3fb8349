//! Roots of scalar functions.

/// A root of `f` between `a` and `b`, to rounding error, or `None` if the signs there agree.
///
/// Regula falsi with the Illinois rule, which bisects whenever two steps fail to halve the bracket.
pub fn root_between(mut f: impl FnMut(f64) -> f64, mut a: f64, mut b: f64) -> Option<f64> {
    let (mut fa, mut fb) = (f(a), f(b));
    if fa == 0.0 {
        return Some(a);
    }
    if fa.is_nan() || fb.is_nan() || (fb != 0.0 && (fa < 0.0) == (fb < 0.0)) {
        return None;
    }
    let mut earlier_widths = [f64::INFINITY; 2];
    while fb != 0.0 {
        let (width, middle) = ((b - a).abs(), a + (b - a) / 2.0);
        if middle == a || middle == b {
            break;
        }
        let secant = b - fb * (b - a) / (fb - fa);
        let inside = a.min(b) < secant && secant < a.max(b);
        let x = if inside && width <= earlier_widths[0] / 2.0 { secant } else { middle };
        earlier_widths = [earlier_widths[1], width];
        let fx = f(x);
        if (fx < 0.0) == (fb < 0.0) {
            fa /= 2.0;
        } else {
            (a, fa) = (b, fb);
        }
        (b, fb) = (x, fx);
    }
    Some(b)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_smooth_flat_and_discontinuous_roots() {
        assert!((root_between(|x| x * x - 2.0, 0.0, 9.0).unwrap() - 2f64.sqrt()).abs() < 1e-15);
        assert!((root_between(|x| (x - 1.0).powi(7), 3.0, 0.0).unwrap() - 1.0).abs() < 1e-15);
        assert!((root_between(|x| (x - 0.3).signum(), 0.0, 1.0).unwrap() - 0.3).abs() < 1e-15);
        assert_eq!(root_between(|x| x * x + 1.0, -1.0, 1.0), None);
    }
}
