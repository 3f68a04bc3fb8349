//! What the jobs on semi-random matrices share: `tap`, `amp` and `local-law`.

pub mod checks;
pub mod evidence;
pub mod iterates;
pub mod matrices;
pub mod matrix_file;
pub mod matrix_settings;
pub mod quantities;
pub mod sample;
pub mod structure_settings;
