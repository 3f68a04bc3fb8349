//! The replica prediction and message passing, through the command line.

#[path = "../common/mod.rs"]
mod common;
mod figures;
mod passing;
mod theory;
mod thresholds;

#[track_caller]
fn assert_near(got: f64, want: f64, tolerance: f64, what: &str) {
    assert!((got - want).abs() <= tolerance, "{what}: {got} against {want}, beyond {tolerance}");
}
