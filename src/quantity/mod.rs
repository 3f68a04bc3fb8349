//! What result files store. Each quantity is declared once, by [`quantities!`], and is written and
//! read through that declaration, so a misspelt name does not compile.

mod averages;
mod declaration;
mod record;
mod schema;

pub use averages::Averages;
pub use declaration::{Averaging, Dimension, Quantity};
pub use record::{Array, Axis, Record, Storable};
pub(crate) use schema::quantities;
pub use schema::{AVERAGES, CHECKS, GRIDS, PREDICTIONS, Schema};
