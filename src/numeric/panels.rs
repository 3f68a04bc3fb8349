//! Composite Gauss-Legendre rules, whose panels are as narrow as the integrand asks for at each place.

use super::quadrature::Rule;
use std::sync::LazyLock;

/// With so many, a panel of two standard deviations integrates a Gaussian to 10⁻¹¹.
pub const NODES: usize = 8;

static STANDARD: LazyLock<Rule> = LazyLock::new(|| Rule::gauss_legendre(NODES));

#[derive(Clone, Copy)]
pub struct Panel {
    pub start: f64,
    pub end: f64,
    pub nodes: [f64; NODES],
    pub weights: [f64; NODES],
}

impl Panel {
    /// The weights are positive whichever end is the larger.
    pub fn new(start: f64, end: f64) -> Self {
        let (half, standard) = ((end - start) / 2.0, &*STANDARD);
        let nodes = std::array::from_fn(|k| start + half * (standard.nodes[k] + 1.0));
        Self { start, end, nodes, weights: std::array::from_fn(|k| half.abs() * standard.weights[k]) }
    }

    /// Each node with its weight.
    pub fn points(self) -> impl Iterator<Item = (f64, f64)> {
        self.nodes.into_iter().zip(self.weights)
    }
}

/// The panels from `start` to `end`, in either direction. `width` gives that of the panel which begins at a place.
pub fn panels(mut start: f64, end: f64, mut width: impl FnMut(f64) -> f64) -> impl Iterator<Item = Panel> {
    std::iter::from_fn(move || {
        let remaining = end - start;
        (remaining.abs() > 0.0).then(|| {
            let step = width(start).max(4.0 * f64::EPSILON * start.abs());
            let next = if step < remaining.abs() { start + step.copysign(remaining) } else { end };
            Panel::new(std::mem::replace(&mut start, next), next)
        })
    })
}

/// The factor by which a variant of a rule narrows its panels, so that its error differs.
pub fn narrowing(variant: usize) -> f64 {
    0.87f64.powi(variant as i32)
}

/// A place near which an integrand changes over a short distance.
#[derive(Clone, Copy, Debug)]
pub struct Feature {
    pub at: f64,
    pub width: f64,
}

impl Feature {
    /// The width of a panel at x. It grows in proportion to the distance, so that few panels resolve any feature.
    pub fn panel_width(self, x: f64) -> f64 {
        self.width.max(0.5 * (x - self.at).abs())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn graded_panels_resolve_a_narrow_peak_in_either_direction() {
        let feature = Feature { at: 0.3, width: 1e-7 };
        let peak = |x: f64| feature.width / ((x - feature.at).powi(2) + feature.width.powi(2));
        let integral = |start, end, width: &dyn Fn(f64) -> f64| -> f64 {
            panels(start, end, width).flat_map(Panel::points).map(|(x, weight)| weight * peak(x)).sum()
        };
        let exact = (4.7 / feature.width).atan() + (2.3 / feature.width).atan();
        assert!((integral(-2.0, 5.0, &|x| feature.panel_width(x)) - exact).abs() < 1e-8);
        assert!((integral(5.0, -2.0, &|x| feature.panel_width(x)) - exact).abs() < 1e-8);
        assert!((integral(-2.0, 5.0, &|_| 0.1) - exact).abs() > 1.0);
    }
}
