//! Axes: their range, and their ticks.

use super::svg::superscript;

/// Larger magnitudes are left out, so that no range overflows.
const LARGEST: f64 = 1e300;
/// The share of the data's span that is left free at either end.
const MARGIN: f64 = 0.05;
/// A range narrower than this share of its values is taken for one value.
const NARROWEST: f64 = 1e-9;
/// The most intervals between labels.
const INTERVALS: f64 = 7.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Spacing {
    Linear,
    Whole,
    Log,
    Doubling,
    Named,
}

/// One axis of a panel.
#[derive(Clone, Debug)]
pub struct Scale {
    pub label: String,
    spacing: Spacing,
    /// The lower end, if it does not follow the data.
    floor: Option<f64>,
    /// The upper end, likewise.
    ceiling: Option<f64>,
    /// What stands at 0, 1, … on an axis of names.
    names: Vec<String>,
}

impl Scale {
    pub fn linear(label: impl Into<String>) -> Self {
        Self { label: label.into(), spacing: Spacing::Linear, floor: None, ceiling: None, names: Vec::new() }
    }

    /// Linear, with ticks at whole numbers alone.
    pub fn whole(label: impl Into<String>) -> Self {
        Self { spacing: Spacing::Whole, ..Self::linear(label) }
    }

    pub fn log(label: impl Into<String>) -> Self {
        Self { spacing: Spacing::Log, ..Self::linear(label) }
    }

    /// Logarithmic, with ticks at powers of two, for sizes and rank counts.
    pub fn doubling(label: impl Into<String>) -> Self {
        Self { spacing: Spacing::Doubling, ..Self::linear(label) }
    }

    /// Fixes the lower end.
    pub fn from(self, low: f64) -> Self {
        Self { floor: Some(low), ..self }
    }

    /// With the names at 0, 1, …
    pub fn of_names(label: impl Into<String>, names: Vec<String>) -> Self {
        let (floor, ceiling) = (Some(-0.5), Some(names.len() as f64 - 0.5));
        Self { spacing: Spacing::Named, floor, ceiling, names, ..Self::linear(label) }
    }

    /// The name that a value stands for, on an axis of names.
    pub fn name_at(&self, value: f64) -> Option<&str> {
        self.names.get(value.round() as usize).map(String::as_str)
    }

    /// Fixes the ends that are given.
    pub fn set_limits(&mut self, low: Option<f64>, high: Option<f64>) {
        (self.floor, self.ceiling) = (low.or(self.floor), high.or(self.ceiling));
    }

    /// An axis of names stays as it is.
    pub fn set_log(&mut self, is_log: bool) {
        if self.is_log() != is_log && self.spacing != Spacing::Named {
            self.spacing = if is_log { Spacing::Log } else { Spacing::Linear };
        }
    }

    /// Whether a value lies between the ends that are fixed.
    pub(super) fn admits(&self, value: f64) -> bool {
        self.floor.is_none_or(|low| value >= low) && self.ceiling.is_none_or(|high| value <= high)
    }

    pub fn is_log(&self) -> bool {
        matches!(self.spacing, Spacing::Log | Spacing::Doubling)
    }

    pub(super) fn shows(&self, value: f64) -> bool {
        value.abs() <= LARGEST && (!self.is_log() || value >= LARGEST.recip())
    }

    /// The coordinate in which the axis is even.
    pub(super) fn flatten(&self, value: f64) -> f64 {
        if self.is_log() { value.max(f64::MIN_POSITIVE).log10() } else { value }
    }

    /// The flattened bounds of the cells around these centres: halfway between neighbours.
    pub(super) fn cell_edges(&self, centres: &[f64]) -> Vec<f64> {
        let centres: Vec<_> = centres.iter().map(|&centre| self.flatten(centre)).collect();
        match centres[..] {
            [] => Vec::new(),
            [only] => vec![only - 0.5, only + 0.5],
            [first, .., last] => {
                let inner = centres.windows(2).map(|pair| pair[0].midpoint(pair[1]));
                let ends = [1.5 * first - 0.5 * centres[1], 1.5 * last - 0.5 * centres[centres.len() - 2]];
                [ends[0]].into_iter().chain(inner).chain([ends[1]]).collect()
            }
        }
    }

    /// Spans `values` with a margin, and the flattened coordinates `exact` without one.
    pub(super) fn fit(&self, values: impl Iterator<Item = f64>, exact: &[f64]) -> Ruler<'_> {
        let flat = values.filter(|&value| self.shows(value)).map(|value| self.flatten(value));
        let flat: Vec<_> = flat.chain(exact.iter().copied()).collect();
        let mut low = flat.iter().copied().reduce(f64::min).unwrap_or(0.0);
        let mut high = flat.iter().copied().reduce(f64::max).unwrap_or(1.0);
        let fixed = |end: Option<f64>| end.filter(|&value| self.shows(value)).map(|value| self.flatten(value));
        let (floor, ceiling) = (fixed(self.floor), fixed(self.ceiling));
        (low, high) = (floor.unwrap_or(low), ceiling.unwrap_or(high));
        let size = low.abs().max(high.abs());
        if high - low <= NARROWEST * size.max(if self.is_log() { 1.0 } else { 1e-280 }) {
            let half = match self.spacing {
                Spacing::Log | Spacing::Doubling => 0.5,
                Spacing::Linear if size > 1e-280 => size / 10.0,
                _ => (size / 10.0).max(1.0),
            };
            (low, high) = match (floor, ceiling) {
                (Some(floor), _) => (floor, floor + half),
                (None, Some(ceiling)) => (ceiling - half, ceiling),
                (None, None) => (high - half, high + half),
            };
        } else if exact.is_empty() {
            let margin = MARGIN * (high - low);
            (low, high) = (floor.unwrap_or(low - margin), ceiling.unwrap_or(high + margin));
        }
        Ruler { scale: self, low, high }
    }
}

/// A scale with its flattened range.
#[derive(Clone, Copy)]
pub struct Ruler<'a> {
    pub scale: &'a Scale,
    low: f64,
    high: f64,
}

/// A minor tick has no label.
pub struct Tick {
    pub fraction: f64,
    pub label: String,
}

impl Ruler<'_> {
    /// How far along the axis a value lies: 0 at the lower end, and 1 at the upper.
    pub fn fraction(&self, value: f64) -> f64 {
        self.fraction_of_flat(self.scale.flatten(value))
    }

    pub fn fraction_of_flat(&self, flat: f64) -> f64 {
        ((flat - self.low) / (self.high - self.low)).clamp(-1e4, 1e4)
    }

    pub fn ticks(&self) -> Vec<Tick> {
        let span = self.high - self.low;
        let ticks = match self.scale.spacing {
            Spacing::Linear => even_ticks(self.low, self.high, 0.0),
            Spacing::Named => (0..).map(f64::from).zip(self.scale.names.clone()).collect(),
            Spacing::Whole => even_ticks(self.low, self.high, 1.0),
            Spacing::Doubling if span >= 2.0 * std::f64::consts::LOG10_2 => doubling_ticks(self.low, self.high),
            Spacing::Log if span >= 0.8 => decade_ticks(self.low, self.high),
            spacing => even_ticks(10f64.powf(self.low), 10f64.powf(self.high), f64::from(spacing == Spacing::Doubling)),
        };
        let ticks = ticks.into_iter().map(|(value, label)| Tick { fraction: self.fraction(value), label });
        ticks.filter(|tick| (-1e-6..=1.0 + 1e-6).contains(&tick.fraction)).collect()
    }
}

/// The least of 1, 2 and 5 times a power of ten that is at least `least`, as (digit, exponent).
fn round_step(least: f64) -> (i64, i32) {
    let exponent = least.log10().floor() as i32;
    let digit = [1, 2, 5].into_iter().find(|&digit| digit as f64 * 10f64.powi(exponent) >= least * (1.0 - 1e-9));
    digit.map_or((1, exponent + 1), |digit| (digit, exponent))
}

fn multiples(low: f64, high: f64, step: f64) -> impl Iterator<Item = i64> {
    (low / step).floor() as i64..=(high / step).ceil() as i64
}

fn even_ticks(low: f64, high: f64, least_step: f64) -> Vec<(f64, String)> {
    let magnitude = low.abs().max(high.abs()).log10().floor() as i32;
    let scientific = !(-3..=5).contains(&magnitude);
    // Long labels need more room.
    let intervals = if scientific || high - low < 10f64.powi(magnitude.min(0) - 2) { 4.0 } else { INTERVALS };
    let (digit, exponent) = round_step(((high - low) / intervals).max(least_step));
    let label = |count: i64| {
        let shift = exponent - if scientific { magnitude } else { 0 };
        let number = format!("{:.*}", (-shift).max(0) as usize, count as f64 * 10f64.powi(shift)).replace('-', "−");
        match (scientific, count) {
            (false, _) => number,
            (true, 0) => "0".into(),
            (true, _) => format!("{number}×10{}", superscript(magnitude.into())),
        }
    };
    let unit = 10f64.powi(exponent);
    multiples(low, high, digit as f64 * unit).map(|k| ((k * digit) as f64 * unit, label(k * digit))).collect()
}

/// `low` and `high` are decimal logarithms.
fn decade_ticks(low: f64, high: f64) -> Vec<(f64, String)> {
    let (digit, exponent) = round_step(((high - low) / (INTERVALS + 1.0)).max(1.0));
    let (stride, plain) = (digit * 10i64.pow(exponent as u32), low > -3.5 && high < 4.5 && high - low < 4.0);
    let label = |digit: i64, decade: i64| match digit {
        _ if plain => format!("{:.*}", (-decade).max(0) as usize, digit as f64 * 10f64.powi(decade as i32)),
        1 => format!("10{}", superscript(decade)),
        _ => format!("{digit}×10{}", superscript(decade)),
    };
    let candidates = multiples(low, high, 1.0).flat_map(|decade| (1..10).map(move |digit| (digit, decade)));
    let ticks = candidates.filter_map(|(digit, decade)| {
        let labelled = (digit == 1 && decade % stride == 0) || (high - low < 2.0 && matches!(digit, 2 | 5));
        let shown = labelled || stride == 1 || (digit == 1 && stride <= 5);
        let text = if labelled { label(digit, decade) } else { String::new() };
        shown.then(|| (digit as f64 * 10f64.powi(decade as i32), text))
    });
    ticks.collect()
}

fn doubling_ticks(low: f64, high: f64) -> Vec<(f64, String)> {
    let [low, high] = [low, high].map(|end| end * std::f64::consts::LOG2_10);
    let stride = ((high - low) / INTERVALS).ceil();
    let powers = multiples(low, high, stride).map(|k| k * stride as i64).map(|power| (power, (power as f64).exp2()));
    let plain = low > -3.0 && high < 17.0;
    let label = |power, value: f64| if plain { value.to_string() } else { format!("2{}", superscript(power)) };
    powers.map(|(power, value)| (value, label(power, value))).collect()
}
