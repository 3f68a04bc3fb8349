//! The flags of `plot` that change how its panels look.

use crate::cli::options::one_to;
use crate::error::{Result, require};
use crate::figure::{Panel, PanelSize, Scale};
use std::ops::RangeInclusive;

/// Of a panel's side.
const PIXELS: RangeInclusive<f64> = 120.0..=4000.0;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Spacing {
    Linear,
    Log,
}

/// An end that is not given follows the data.
#[derive(Clone, Copy)]
struct Limits {
    low: Option<f64>,
    high: Option<f64>,
}

fn limits(text: &str) -> std::result::Result<Limits, &'static str> {
    let end = |text: &str| match text.trim() {
        "" => Some(None),
        number => number.parse::<f64>().ok().filter(|end| end.is_finite()).map(Some),
    };
    let limits = text.split_once(',').and_then(|(low, high)| Some(Limits { low: end(low)?, high: end(high)? }));
    let rises = |limits: &Limits| limits.low.zip(limits.high).is_none_or(|(low, high)| low < high);
    limits.filter(rises).ok_or("give LOW,HIGH with the lower one first; either may be left out, as in `0,`")
}

fn panel_size(text: &str) -> std::result::Result<PanelSize, String> {
    let side = |text: &str| text.trim().parse().ok().filter(|pixels| PIXELS.contains(pixels));
    let size = text.split_once(['x', ',']);
    let size = size.and_then(|(width, height)| Some(PanelSize { width: side(width)?, height: side(height)? }));
    size.ok_or_else(|| format!("give pixels such as 480x300, each from {} to {}", PIXELS.start(), PIXELS.end()))
}

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Appearance (of every panel; --kind chooses one)")]
pub struct Appearance {
    /// The heading [default: the settings that the files share]
    #[arg(long)]
    pub title: Option<String>,
    /// The spacing of the horizontal axis [default: log for a geometric grid]
    #[arg(long, value_name = "SPACING")]
    x_scale: Option<Spacing>,
    /// The spacing of the vertical axis
    #[arg(long, value_name = "SPACING")]
    y_scale: Option<Spacing>,
    /// The ends of the horizontal axis; one that is left out follows the data
    #[arg(long, value_name = "LOW,HIGH", allow_hyphen_values = true, value_parser = limits)]
    x_limits: Option<Limits>,
    /// The ends of the vertical axis
    #[arg(long, value_name = "LOW,HIGH", allow_hyphen_values = true, value_parser = limits)]
    y_limits: Option<Limits>,
    /// What the horizontal axis says
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    x_label: Option<String>,
    /// What the vertical axis says
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    y_label: Option<String>,
    /// The pixels within a panel's axes [default: 360x270]
    #[arg(long, value_name = "WIDTHxHEIGHT", value_parser = panel_size)]
    pub size: Option<PanelSize>,
    /// The panels in a row [default: up to 3]
    #[arg(long, value_name = "COUNT", value_parser = one_to(64))]
    pub columns: Option<usize>,
}

/// `axis` is the letter with which its flags begin.
fn adjust(scale: &mut Scale, axis: char, spacing: Option<Spacing>, limits: Option<Limits>) -> Result<()> {
    spacing.inspect(|spacing| scale.set_log(*spacing == Spacing::Log));
    if let Some(Limits { low, high }) = limits {
        require!(
            !scale.is_log() || low.into_iter().chain(high).all(|end| end > 0.0),
            "--{axis}-limits must be above 0, as the axis `{}` is logarithmic; --{axis}-scale linear changes that",
            scale.label
        );
        scale.set_limits(low, high);
    }
    Ok(())
}

impl Appearance {
    pub fn apply(&self, panel: &mut Panel) -> Result<()> {
        let shown_before = panel.shown_points();
        adjust(&mut panel.x, 'x', self.x_scale, self.x_limits)?;
        adjust(&mut panel.y, 'y', self.y_scale, self.y_limits)?;
        let title = &panel.title;
        require!(!panel.is_empty(), "a logarithmic axis can show nothing of `{title}`, which has no values above 0");
        require!(
            panel.fits_its_heat_map(),
            "a logarithmic axis cannot show the cells of `{title}` that are not above 0"
        );
        if let lost @ 1.. = shown_before.saturating_sub(panel.shown_points()) {
            log::warn!("the logarithmic axis of `{title}` leaves out {lost} points that are not above 0");
        }
        for (scale, label) in [(&mut panel.x, &self.x_label), (&mut panel.y, &self.y_label)] {
            label.as_ref().inspect(|label| scale.label.clone_from(label));
        }
        Ok(())
    }
}
