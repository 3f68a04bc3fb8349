//! What `tap`, `amp` and `local-law` store.

use crate::ensemble::{LawError, Outlier, ResolventMoments};
use crate::gibbs::mcmc::mixing::Mixing;
use crate::ising::model::Solution;
use crate::ising::theory::TapTheory;
use crate::local_law::{Deviations, LocalLaw};
use crate::memory_free::statistics::{DEGREES, Statistics};
use crate::operator::histogram::bin_centres;
use crate::quantity::{Averages, Dimension, Quantity, Record, quantities};
use crate::store::Sample;

const T: Dimension = Dimension::counting("t");
const S: Dimension = Dimension::counting("s");
pub const SITE: Dimension = Dimension::counting("site");
pub const ROW: Dimension = Dimension::counting("row");
pub const COLUMN: Dimension = Dimension::counting("column");
pub const BIN: Dimension = Dimension { name: "bin", coordinates: Some(bin_centres) };
const DEGREE: Dimension =
    Dimension { name: "degree", coordinates: Some(|| (1..=DEGREES).map(|degree| degree as f64).collect()) };

quantities! {
    pub static LARGE_ARRAYS {
        /// the iterates zᵗ
        ITERATES: "iterates/z" [T, SITE], "iterate", NotAveraged;
        /// the last iterate, under --save-iterates last or an Onsager term that follows m
        LAST_ITERATE: "iterates/z" [Dimension::counting("last"), SITE], "last iterate", NotAveraged;
        /// m = tanh(θh + z) of the last iterate
        MAGNETIZATION: "iterates/magnetization" [SITE], "magnetisation", NotAveraged;
        /// the field h
        FIELD: "iterates/field" [SITE], "field", NotAveraged;
        /// the matrix J, with --save-matrix
        COUPLING: "matrix/coupling" [ROW, COLUMN], "J", NotAveraged;
    }
}

quantities! {
    pub static STATISTICS for statistics: Statistics {
        /// zᵗ·zˢ/N
        COVARIANCE: "statistics/covariance" [T, S], "measured zˢ·zᵗ/N", Mean = statistics.covariance;
        /// Δₜ = ‖zᵗ − zᵗ⁻¹‖²/N, which is NaN at t = 0
        STEP: "statistics/step" [T], "step Δ", Mean = statistics.step;
        /// h·zᵗ/N
        FIELD_OVERLAP: "statistics/field_overlap" [T], "overlap with the field", Mean = statistics.field_overlap;
        /// density of zᵗ/σₜ, in 51 bins of width 0.2
        HISTOGRAM: "statistics/histogram" [T, BIN], "density", Mean = statistics.histogram;
        /// means of the normalised Hermite polynomials H₁…H₆ of zᵗ/σₜ
        HERMITE: "statistics/hermite" [T, DEGREE], "Hermite moment", Mean = statistics.hermite;
    }
}

quantities! {
    pub static SOLUTION for solution: Solution {
        /// root mean square error of the last iterate in the TAP equations
        TAP_RESIDUAL: "statistics/tap_residual" [], "TAP residual", Mean = solution.residual;
        /// ‖m‖²/N
        Q: "statistics/q" [], "overlap q", Mean = solution.overlap;
        /// sign(θh)·m/N
        MEAN_MAGNETIZATION: "statistics/mean_magnetization" [], "magnetisation", Mean = solution.magnetization;
        /// TAP's −ln Z/N at the last iterate
        FREE_ENERGY: "statistics/free_energy" [], "free energy -ln Z/N", Mean = -solution.pressure;
    }
}

quantities! {
    pub static CONVERGENCE {
        /// the steps taken
        ITERATIONS: "statistics/iterations" [], "iterations", Mean;
        /// products with J that --resolvent iterative took
        SOLVER_PRODUCTS: "statistics/solver_products" [], "products with J", Mean;
        /// 1 if the --tolerance was reached, else 0
        CONVERGED: "statistics/converged" [], "converged", Mean;
        /// lowest eigenvalue of the scaled Hessian at the last iterate, with Anderson mixing
        CURVATURE: "statistics/curvature" [], "lowest curvature", Mean;
        /// 1 where the curvature is positive (a minimum), 0 at a saddle
        MINIMUM: "statistics/minimum" [], "minimum", Mean;
        /// fresh starts of --solver anderson after a stall or a saddle
        RESTARTS: "statistics/restarts" [], "restarts", Mean;
    }
}

quantities! {
    pub static CHECKS for law: LocalLaw {
        /// largest entry of X − m₁I, where X is the resolvent, or J without λ, and mₖ the law's mean of Xᵏ
        RESOLVENT_DEVIATION: "local_law/resolvent_deviation" [], "resolvent deviation", Mean = law.deviations.resolvent;
        /// largest entry of X² − m₂I
        SQUARE_DEVIATION: "local_law/square_deviation" [], "square deviation", Mean = law.deviations.square;
        /// resolvent deviation over that of Gaussian entries
        RESOLVENT_RATIO: "local_law/resolvent_ratio" [], "resolvent ratio", Mean = law.ratios.resolvent;
        /// square deviation over that of Gaussian entries
        SQUARE_RATIO: "local_law/square_ratio" [], "square ratio", Mean = law.ratios.square;
        /// condition (a): largest entry of M
        MAX_ENTRY: "local_law/max_entry" [], "(a) largest entry of M", Mean = law.max_entry;
        /// condition (b): operator norm of M
        OPERATOR_NORM: "local_law/operator_norm" [], "(b) operator norm of M", Mean = law.operator_norm;
        /// condition (c): largest off-diagonal entry of M²
        GRAM_OFF_DIAGONAL: "local_law/gram_off_diagonal" [], "(c) M² off the diagonal", Mean = law.gram_off_diagonal;
        /// condition (d): largest distance of a diagonal entry of M² from σ_ψ²
        GRAM_DIAGONAL: "local_law/gram_diagonal" [], "(d) M² − σ_ψ² on the diagonal", Mean = law.gram_diagonal;
        /// share of Tr M² that the largest eigenvalue carries
        TOP_SHARE: "local_law/top_share" [], "top share", Mean = law.top_share;
        /// 1 if both ratios are at most 2.5 and the top share at most 1/4, else 0
        PASSED: "local_law/passed" [], "passed", Mean = law.passed();
    }
}

quantities! {
    pub static ENTRIES {
        /// density of Mᵢⱼ·√N/σ_ψ off the diagonal, in 51 bins of width 0.2, for local-law --lambda
        ENTRY_HISTOGRAM: "local_law/entry_histogram" [BIN], "density", Mean;
    }
}

quantities! {
    pub static TRUTH {
        /// the true magnetisation ⟨σ⟩
        TRUE_MAGNETIZATION: "truth/magnetization" [SITE], "true magnetisation", NotAveraged;
        /// ln Z
        TRUE_LOG_PARTITION: "truth/log_partition" [], "true ln Z", MeanAs("truth_log_partition");
        /// −ln Z/N
        TRUE_FREE_ENERGY: "truth/free_energy" [], "true free energy", MeanAs("truth_free_energy");
        /// the overlap of two replicas, ‖⟨σ⟩‖²/N
        TRUE_Q: "truth/q" [], "true replica overlap", MeanAs("truth_q");
        /// ‖⟨σ⟩ − m‖²/N for TAP's m, without the sampling noise
        DISTANCE_TO_TRUTH: "truth/square_distance" [], "|true m - TAP m|²/N", MeanAs("truth_square_distance");
    }
}

quantities! {
    pub static TRUTH_MIXING for mixing: Mixing {
        /// largest split R-hat, with --truth mcmc
        R_HAT: "truth/r_hat" [], "R-hat", MeanAs("truth_r_hat") = mixing.r_hat;
        /// largest number of sweeps per independent draw
        AUTOCORRELATION_TIME: "truth/autocorrelation_time" [], "autocorrelation time",
            MeanAs("truth_autocorrelation_time") = mixing.autocorrelation_time;
        /// lowest swap rate of the tempering ladder
        SWAP_RATE: "truth/swap_rate" [], "swap rate", MeanAs("truth_swap_rate") = mixing.swap_rate;
        /// walkers per chain that went from the prior to the target
        CROSSINGS: "truth/ladder_crossings" [], "crossings", MeanAs("truth_ladder_crossings") = mixing.ladder_crossings;
        /// 1 if the chains have mixed, else 0
        MIXED: "truth/mixed" [], "mixed", MeanAs("truth_mixed") = mixing.has_mixed();
        /// 1 if the chains need more rungs to mix, as opposed to more sweeps
        NEEDS_TEMPERATURES: "truth/needs_temperatures" [], "needs temperatures", MeanAs("truth_needs_temperatures")
            = mixing.obstacle.is_some_and(|obstacle| obstacle.needs_temperatures());
    }
}

quantities! {
    pub static RESOLVENT_THEORY for moments: ResolventMoments {
        /// λ of the resolvent
        LAMBDA: "theory/lambda" [], "λ", NotAveraged = moments.lambda.unwrap_or(f64::NAN);
        /// σ_ψ², the limit of Tr M²/N; infinite at the critical point
        SIGMA_PSI2: "theory/sigma_psi2" [], "σ_ψ²", NotAveraged = moments.variance;
        /// the law's mean of X: G(λ), or the mean eigenvalue without λ; centre_stderr is 0 where the law is exact
        CENTRE: "theory/centre" [], "G(λ)", NotAveraged = moments.mean;
    }
}

quantities! {
    pub static LAW_ESTIMATE for error: LawError {
        /// the steps of each Lanczos run, where the spectral law is estimated
        LANCZOS_STEPS: "theory/lanczos_steps" [], "Lanczos steps", NotAveraged = error.steps;
        /// how far the edge of an estimated law moved in the second half of those steps; it lies below the true one
        EDGE_ERROR: "theory/edge_error" [], "error of the edge", NotAveraged = error.edge;
    }
}

quantities! {
    pub static SPIKE_THEORY for outlier: Outlier {
        /// the highest eigenvalue with --spike: the outlier if there is one, and else the edge
        OUTLIER: "theory/outlier" [], "outlier", NotAveraged = outlier.eigenvalue;
        /// the squared overlap of its eigenvector with the spike
        OUTLIER_OVERLAP: "theory/outlier_overlap" [], "overlap with the spike", NotAveraged = outlier.overlap;
    }
}

quantities! {
    pub static TYPICAL_DEVIATIONS for typical: Deviations {
        /// the resolvent deviation expected of Gaussian entries
        TYPICAL_RESOLVENT: "theory/resolvent_deviation" [], "resolvent deviation", NotAveraged = typical.resolvent;
        /// the square deviation expected of Gaussian entries
        TYPICAL_SQUARE: "theory/square_deviation" [], "square deviation", NotAveraged = typical.square;
    }
}

quantities! {
    pub static TAP_THEORY for theory: TapTheory {
        /// the overlap q*; the largest, if there are several
        Q_STAR: "theory/q" [], "q*", NotAveraged = theory.q;
        /// the next smaller solution for q*, if there is one
        OTHER_Q: "theory/other_q" [], "other q*", NotAveraged = theory.other_roots.first().copied().unwrap_or(f64::NAN);
        /// σ*², the variance of the cavity field
        SIGMA2: "theory/sigma2" [], "σ*²", NotAveraged = theory.sigma2;
        /// the factor by which Δₜ shrinks; 1 on the de Almeida-Thouless line
        RATE: "theory/rate" [], "rate", NotAveraged = theory.rate;
        /// the mean of sign(θh)·m
        PREDICTED_MAGNETIZATION: "theory/mean_magnetization" [], "magnetisation", NotAveraged = theory.magnetization;
        /// the replica-symmetric −ln Z/N
        PREDICTED_FREE_ENERGY: "theory/free_energy" [], "free energy", NotAveraged = -theory.pressure;
    }
}

quantities! {
    pub static OTHER_THEORY {
        /// state evolution's Σ
        PREDICTED_COVARIANCE: "theory/covariance" [T, S], "predicted Σₛₜ", NotAveraged;
        /// state evolution's Δₜ
        PREDICTED_STEP: "theory/step" [T], "predicted Δ", NotAveraged;
        /// √N times the relative standard deviation of one sample's ‖zᵗ‖²/N, for amp with a semicircle law
        PREDICTED_FLUCTUATION: "theory/fluctuation" [T], "predicted fluctuation", NotAveraged;
        /// the right edge of the spectral law
        EDGE: "theory/edge" [], "edge", NotAveraged;
        /// 1 where the eigenvalues of sample 0 stand in for the spectral law of a profile or a population
        LAW_IS_SAMPLED: "theory/law_is_sampled" [], "law is sampled", NotAveraged;
        /// β on the de Almeida-Thouless line at this θ, with --at-line
        BETA_AT: "theory/beta_at" [], "β on the AT line", NotAveraged;
        /// the columns of M that the checks see
        CHECKED_COLUMNS: "theory/checked_columns" [], "checked columns", NotAveraged;
        /// N
        SIZE: "theory/n" [], "N", NotAveraged;
    }
}

quantities! {
    pub static SLOPES {
        /// slope of ln(resolvent deviation/√ln N) against ln N; NAME_half_width is half of its 95% interval
        RESOLVENT_SLOPE: "series/resolvent_slope" [], "resolvent deviation", NotAveraged;
        /// slope of ln(square deviation/√ln N) against ln N; NAME_half_width is half of its 95% interval
        SQUARE_SLOPE: "series/square_slope" [], "square deviation", NotAveraged;
    }
}

/// Those with a sample axis.
pub static SAMPLE_QUANTITIES: &[&[&Quantity]] = &[
    LARGE_ARRAYS,
    STATISTICS.quantities,
    SOLUTION.quantities,
    CONVERGENCE,
    CHECKS.quantities,
    ENTRIES,
    TRUTH,
    TRUTH_MIXING.quantities,
];

/// Those without, but for the averages.
pub static THEORY_QUANTITIES: &[&[&Quantity]] = &[
    RESOLVENT_THEORY.quantities,
    LAW_ESTIMATE.quantities,
    SPIKE_THEORY.quantities,
    TYPICAL_DEVIATIONS.quantities,
    TAP_THEORY.quantities,
    OTHER_THEORY,
];

/// The averages that the declarations ask for.
pub fn averages(samples: &mut dyn Iterator<Item = Sample>) -> Record {
    let mut averages = Averages::of(SAMPLE_QUANTITIES.concat().into_iter().cloned());
    samples.for_each(|sample| averages.add(&sample.record));
    averages.into_record()
}
