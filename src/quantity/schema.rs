//! The quantities that one struct of results is stored as.

use super::declaration::Quantity;
use super::record::Record;
use ndarray::ArrayD;

pub struct Schema<T> {
    pub quantities: &'static [&'static Quantity],
    /// One for each quantity, or `None` to leave it out.
    pub values: fn(&T) -> Vec<Option<ArrayD<f64>>>,
}

impl<T> Schema<T> {
    pub fn record(&self, results: &T) -> Record {
        self.record_as(results, Quantity::clone)
    }

    /// Stores each quantity as its `variant`, such as that of one factor.
    pub fn record_as(&self, results: &T, variant: impl Fn(&Quantity) -> Quantity) -> Record {
        let mut record = Record::default();
        for (quantity, values) in self.quantities.iter().zip((self.values)(results)) {
            record.store(&variant(quantity), &values);
        }
        record
    }
}

/// Declares quantities, each as a `static` of its name, and the [`Schema`] that stores them.
///
/// ```text
/// quantities! {
///     pub static SOLUTION for solution: Solution {
///         /// The description in the file
///         TAP_RESIDUAL: "statistics/tap_residual" [AXIS, …], "the label", Mean = solution.residual;
///     }
/// }
/// ```
///
/// Without `for` and the values it makes a plain list, for quantities that are streamed or stored one by one.
macro_rules! quantities {
    (@one $visibility:vis $name:ident [$($line:literal)+] $path:literal $axes:tt $label:literal $($averaging:tt)+) => {
        $(#[doc = $line])+
        $visibility static $name: $crate::quantity::Quantity = $crate::quantity::Quantity {
            path: std::borrow::Cow::Borrowed($path),
            axes: &$axes,
            description: std::borrow::Cow::Borrowed(concat!($($line),+).trim_ascii()),
            label: $label,
            averaging: $crate::quantity::Averaging::$($averaging)+,
        };
    };
    ($(#[$attribute:meta])* $visibility:vis static $list:ident {$(
        $(#[doc = $description:literal])+
        $name:ident: $path:literal [$($axis:expr),*], $label:literal, $averaging:ident $(($argument:expr))?;
    )*}) => {
        $($crate::quantity::quantities!(
            @one $visibility $name [$($description)+] $path [$($axis),*] $label $averaging $(($argument))?
        );)*
        $(#[$attribute])*
        #[allow(dead_code, reason = "some lists serve only the manual's tables")]
        $visibility static $list: &[&$crate::quantity::Quantity] = &[$(&$name),*];
    };
    ($(#[$attribute:meta])* $visibility:vis static $schema:ident for $results:ident: $type:ty {$(
        $(#[doc = $description:literal])+
        $name:ident: $path:literal [$($axis:expr),*], $label:literal, $averaging:ident $(($argument:expr))? = $value:expr;
    )*}) => {
        $($crate::quantity::quantities!(
            @one $visibility $name [$($description)+] $path [$($axis),*] $label $averaging $(($argument))?
        );)*
        $(#[$attribute])*
        $visibility static $schema: $crate::quantity::Schema<$type> = $crate::quantity::Schema {
            quantities: &[$(&$name),*],
            values: |$results| vec![$($crate::quantity::Storable::to_array(&$value)),*],
        };
    };
}
pub(crate) use quantities;

quantities! {
    /// The groups that sweeps and their figures take from any job. A member's name is their suffix.
    pub static COMMON_GROUPS {
        /// the prediction
        PREDICTIONS: "theory/" [], "predicted", NotAveraged;
        /// the coordinates of the axis of this name, where they may differ between the points of a sweep
        GRIDS: "theory/grid_" [], "coordinates", NotAveraged;
        /// the mean over the samples
        AVERAGES: "average/" [], "measured", NotAveraged;
        /// a test of the averages
        CHECKS: "checks/" [], "check", NotAveraged;
    }
}
