//! Files: results, matrices and figures. It knows no physics.

pub mod matrix;
pub mod plot;
pub mod result_file;
pub mod row_reader;
pub mod watchdog;
pub mod writer;
