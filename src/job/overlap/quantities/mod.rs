//! Every quantity that `overlap` stores.
//!
//! That of a block is declared for the first one. The later factors of a non-symmetric tensor add
//! `_factor2`, … to its name.

pub mod axes;
pub mod sample;
pub mod summary;
pub mod theory;

#[cfg(test)]
use crate::quantity::Quantity;

/// Those without a `sample` axis, but for the averages of `SAMPLE_QUANTITIES`. One whose rule is `Mean` has a standard error.
#[cfg(test)]
pub static SUMMARY_QUANTITIES: &[&[&Quantity]] = &[
    summary::TOTAL_FLUCTUATIONS.quantities,
    summary::GAPS.quantities,
    summary::OVER_INSTANCES,
    summary::CHECKS,
    summary::PREMISES.quantities,
    summary::WORST_MIXING.quantities,
    theory::BRANCH.quantities,
    theory::BRANCH_BLOCK.quantities,
    theory::OPTIMAL_BLOCK.quantities,
    theory::DIAGNOSTICS.quantities,
    theory::THRESHOLDS.quantities,
    theory::OTHERS,
];

/// Those of a sweep's series in n. Each name follows that of a bounded quantity, as in `thermal_slope`.
#[cfg(test)]
pub static SERIES_QUANTITIES: &[&[&Quantity]] = &[summary::SLOPES.quantities];
