//! The former names of the axes.

pub use super::quantities::axes::factor_suffix as suffix;
use crate::quantity::Axis;

pub fn matrix_axes(components: usize) -> Vec<Axis> {
    super::quantities::sample::LAMBDA.axes_of(&[components; 2])
}
