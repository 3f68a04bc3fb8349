//! Departures from entries that are all alike, under which a matrix need not be semi-random.

mod band;
mod dilution;
mod population;
mod profile;
mod sparse;

pub use band::Band;
pub use dilution::Dilution;
pub use population::Population;
pub use profile::Profile;
pub use sparse::SparseWigner;

use crate::error::{Result, require};
use std::sync::Arc;

/// What `sk` may have in place of equal variances.
#[derive(Clone)]
pub enum Variances {
    Equal,
    /// W.
    Band(usize),
    Profile(Arc<Profile>),
    /// The mean degree d.
    Diluted(f64),
}

/// Returns the largest of some variances, which must leave the fourth power of J's entries within a double's range.
fn check_scale(variances: impl Iterator<Item = f64>) -> Result<f64> {
    let largest = variances.fold(0.0, f64::max);
    require!((1e-30..=1e30).contains(&largest), "the largest value must be between 1e-30 and 1e30, not {largest}");
    Ok(largest)
}
