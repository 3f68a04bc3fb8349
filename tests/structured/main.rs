//! Structured matrices, any channel and `fit`, through the command line.

mod channels;
#[path = "../common/mod.rs"]
mod common;
mod fit;
mod posterior;
mod reference;
mod refusals;
mod spiked;

#[track_caller]
fn assert_near(got: f64, want: f64, tolerance: f64, what: &str) {
    assert!(got == want || (got - want).abs() <= tolerance, "{what}: {got} against {want}, beyond {tolerance}");
}
