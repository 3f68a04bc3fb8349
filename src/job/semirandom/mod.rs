//! The jobs on semi-random matrices: `tap`, `amp` and `local-law`.

mod amp;
mod checks;
mod iterates;
mod local_law;
mod matrices;
mod matrix_settings;
mod summary;
mod tap;
mod tap_report;
mod tap_spec;
mod truth;

pub use amp::AMP;
pub use local_law::LOCAL_LAW;
pub use tap::TAP;
