//! Charts as SVG: a figure is a grid of [`Panel`]s, each with [`Series`] and perhaps a [`HeatMap`].
//!
//! Values that an axis cannot show (NaN, infinities, and what is not positive on a log axis) are
//! left out. Text is never markup; Unicode sub- and superscripts, as in `Δₜ`, are typeset as such.

mod covering;
mod heat;
mod layout;
mod legend;
mod panel;
mod scale;
mod series;
mod svg;
#[cfg(test)]
mod tests;

pub use heat::{HeatMap, Shading};
pub use layout::{PanelSize, to_svg};
pub use panel::Panel;
pub use scale::Scale;
pub use series::{DataPoint, Mark, Series};
pub use svg::{is_figure, superscript};
