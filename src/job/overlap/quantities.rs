//! Every quantity that `overlap` stores: of each instance, of the instances together, and of the theory.
//!
//! That of a block is declared for the first one. The later factors of a non-symmetric tensor add
//! `_factor2`, … to its name.

use crate::bayes::bounds::{Premises, Slope};
use crate::bayes::instance_averages::WorstMixing;
use crate::bayes::measurement::FreeEnergy;
use crate::bayes::message_passing::{AmpRun, StopReason, Trend};
use crate::bayes::observables::{Fluctuations, Observables};
use crate::bayes::prediction::{PredictedBlock, PredictedBranch, Prediction};
use crate::bayes::replica::thresholds::Thresholds;
use crate::bayes::vamp::learning::LearnedParameters;
use crate::gibbs::mcmc::mixing::Mixing;
use crate::quantity::{Array, Dimension, Quantity, Record, Schema, quantities};

/// k and l of a K×K matrix such as Qₖₗ.
const ROW: Dimension = Dimension::counting("signal_component");
const COLUMN: Dimension = Dimension::counting("replica_component");
/// AMP's step.
const STEP: Dimension = Dimension::counting("t");
const DRAW: Dimension = Dimension::counting("draw");
/// The rows and columns of a block. The first takes the block's suffix.
pub const SITE: Dimension = Dimension::counting("site");
pub const COMPONENT: Dimension = Dimension::counting("component");
/// The components of a prior.
const ATOM: Dimension = Dimension::counting("atom");
/// The singular values of a design, in falling order.
const INDEX: Dimension = Dimension::counting("index");
/// The rows of an observed layer.
pub const OBSERVATION: Dimension = Dimension::counting("observation");
/// The entries i₁ ≤ … ≤ iₚ of a symmetric tensor.
pub const SORTED_TUPLE: Dimension = Dimension::counting("sorted_tuple");

quantities! {
    /// Of each studied block, under every method. AMP's last good iterate m stands for ⟨x⟩.
    pub static OBSERVABLES for block: Observables {
        /// the side channel's λ
        LAMBDA: "posterior/lambda" [ROW, COLUMN], "λ", Mean = block.lambda;
        /// ⟨Q⟩, Q = Xᵀx/n; under AMP Xᵀm/n, with m the last iterate
        OVERLAP: "posterior/overlap" [ROW, COLUMN], "overlap Q", Mean = block.overlap;
        /// ⟨Q12⟩, Q12 = x¹ᵀx²/n; under AMP mᵀm/n
        REPLICA_OVERLAP: "posterior/replica_overlap" [ROW, COLUMN], "overlap Q12", Mean = block.replica_overlap;
        /// ⟨‖x − ⟨x⟩‖²⟩/n; under AMP Tr V, the error that it expects itself
        VARIANCE: "posterior/variance" [], "posterior variance", Mean = block.variance;
        /// (X − ⟨x⟩)ᵀ(X − ⟨x⟩)/n
        MMSE_MATRIX: "posterior/mmse_matrix" [ROW, COLUMN], "MMSE matrix", Mean = block.errors.mmse_matrix;
        /// ‖X − ⟨x⟩‖²/n
        MMSE: "posterior/mmse" [], "MMSE", Mean = block.errors.mmse;
        /// the MMSE of the sum of the columns of --subset
        SUBSET_MMSE: "posterior/subset_mmse" [], "subset MMSE", Mean = block.errors.subset_mmse;
        /// ‖XXᵀ − ⟨xxᵀ⟩‖²/n²; under AMP ‖XXᵀ − mmᵀ‖²/n²
        MATRIX_MMSE: "posterior/matrix_mmse" [], "matrix-MMSE", Mean = block.errors.matrix_mmse;
    }
}

quantities! {
    /// Of each studied block, under `exact` and `mcmc`.
    pub static FLUCTUATIONS for block: Fluctuations {
        /// ⟨L⟩, L = ∂(H/n)/∂λ
        CONJUGATE: "posterior/conjugate" [ROW, COLUMN], "conjugate L", Mean = block.conjugate;
        /// ⟨‖Q‖²⟩
        OVERLAP_SQUARE: "posterior/overlap_square" [], "⟨‖Q‖²⟩", Mean = block.overlap_square;
        /// ⟨‖Q12‖²⟩
        REPLICA_SQUARE: "posterior/replica_square" [], "⟨‖Q12‖²⟩", Mean = block.replica_square;
        /// ⟨‖L‖²⟩
        CONJUGATE_SQUARE: "posterior/conjugate_square" [], "⟨‖L‖²⟩", Mean = block.conjugate_square;
        /// ⟨‖Q − ⟨Q⟩‖²⟩
        THERMAL: "posterior/thermal" [], "thermal fluctuation of Q", Mean = block.thermal;
        /// ⟨‖Q − ⟨Q12⟩‖²⟩
        THERMAL_ABOUT_REPLICAS: "posterior/thermal_about_replicas" [], "  about the mean of Q12", Mean
            = block.thermal_about_replicas;
        /// ⟨‖Q12 − ⟨Q12⟩‖²⟩
        THERMAL_REPLICAS: "posterior/thermal_replicas" [], "thermal fluctuation of Q12", Mean = block.thermal_replicas;
        /// ⟨‖L − ⟨L⟩‖²⟩
        THERMAL_CONJUGATE: "posterior/thermal_conjugate" [], "thermal fluctuation of L", Mean = block.thermal_conjugate;
        /// Q of a posterior draw
        DRAWN_OVERLAP: "draws/overlap" [DRAW, ROW, COLUMN], "posterior draws", NotAveraged = block.drawn_overlaps;
    }
}

quantities! {
    /// Under `exact` and `mcmc`.
    pub static FREE_ENERGIES for energy: FreeEnergy {
        /// ln Z
        LOG_PARTITION: "posterior/log_partition" [], "ln Z", Mean = energy.log_partition;
        /// F = −(ln Z)/n
        FREE_ENERGY: "posterior/free_energy" [], "free energy", Mean = energy.value;
        /// F − H(X)/n, where H(X) is the Hamiltonian at the signal
        MUTUAL_INFORMATION: "posterior/mutual_information" [], "mutual information / n", Mean
            = energy.mutual_information;
        /// F(0) − F(λ)
        FREE_ENERGY_SHIFT: "posterior/free_energy_shift" [], "f(0) − f(λ)", Mean = energy.shift;
        /// Tr(λXᵀX)/2n
        SIDE_ENERGY: "posterior/side_energy" [], "½Tr λΩ", Mean = energy.side_energy;
        /// standard error of F, from the chains
        FREE_ENERGY_ERROR: "mixing/free_energy_error" [], "error of the free energy", NotAveraged = energy.stderr;
    }
}

quantities! {
    /// Under `mcmc`.
    pub static MIXING for mixing: Mixing {
        /// largest split R-hat
        R_HAT: "mixing/r_hat" [], "R-hat", NotAveraged = mixing.r_hat;
        /// largest number of sweeps per independent draw
        AUTOCORRELATION_TIME: "mixing/autocorrelation_time" [], "autocorrelation time", NotAveraged
            = mixing.autocorrelation_time;
        /// lowest swap rate of the tempering ladder
        SWAP_RATE: "mixing/swap_rate" [], "swap rate", NotAveraged = mixing.swap_rate;
        /// walkers per chain that went from the prior to the target
        LADDER_CROSSINGS: "mixing/ladder_crossings" [], "ladder crossings", NotAveraged = mixing.ladder_crossings;
        /// 1 if the chains have mixed, else 0
        MIXED: "mixing/mixed" [], "mixed", NotAveraged = mixing.has_mixed();
        /// 0 mixed, 1 slow, 2 trapped without tempering, 3 unmet constraints, 4 few swaps, 5 too short to tell
        OBSTACLE: "mixing/obstacle" [], "obstacle", NotAveraged = mixing.obstacle.map_or(0, |reason| reason as usize);
        /// rungs of the chains that were kept
        TEMPERATURES: "mixing/temperatures" [], "temperatures", NotAveraged = mixing.schedule.temperatures;
        /// measured sweeps of the chains that were kept
        SWEEPS: "mixing/sweeps" [], "sweeps", NotAveraged = mixing.schedule.sweeps;
    }
}

quantities! {
    /// Under `amp` and `vamp`.
    pub static AMP_RUN for run: AmpRun {
        /// 0 converged, 1 out of steps, 2 diverged
        STATUS: "amp/status" [], "status", NotAveraged = run.status as usize;
        /// AMP's steps up to the last good iterate
        STEPS: "posterior/steps" [], "AMP steps", Mean = run.changes.len();
        /// 1 if AMP came to rest
        CONVERGED: "posterior/converged" [], "converged", Mean = run.status == StopReason::Converged;
        /// 1 if AMP ran out of steps while it was on its way
        APPROACHING: "amp/approaching" [], "approaching", Mean = run.trend == Some(Trend::Approaching);
        /// 1 if AMP ran out of steps that were not getting shorter
        OSCILLATING: "amp/oscillating" [], "oscillating", Mean = run.trend == Some(Trend::Oscillating);
        /// mean square of AMP's residuals over what its variances claim, in the layer or block that is furthest off
        RESIDUAL_RATIO: "amp/residual_ratio" [], "residuals over their claim", NotAveraged = run.calibration.ratio;
        /// 1 if AMP's residuals are larger than its variances claim, beyond chance
        OVERCONFIDENT: "amp/overconfident" [], "overconfident", Mean
            = run.calibration.is_off && run.calibration.ratio > 1.0;
        /// 1 if they are smaller
        UNDERCONFIDENT: "amp/underconfident" [], "underconfident", Mean
            = run.calibration.is_off && run.calibration.ratio < 1.0;
        /// the variance that AMP added to a linear layer's Δ, to keep a nearly exact estimate
        ADDED_NOISE: "amp/added_noise" [], "added noise", Mean = run.added_noise;
        /// 1 if AMP's estimate was turned by the symmetry that fits the signal best
        ALIGNED: "posterior/aligned" [], "aligned", Mean = run.aligned;
    }
}

quantities! {
    /// Those that are stored one by one.
    pub static OPTIONAL {
        /// passes over the data that AMP's start took
        START_STEPS: "amp/start_steps" [], "steps of the start", NotAveraged;
        /// 1 if a design of --instance is unlike the matrix of independent centred entries that AMP assumes
        FLAWED_DESIGN: "amp/flawed_design" [], "flawed design", Mean;
        /// root mean square of mᵗ − mᵗ⁻¹, relative to the signal
        CHANGE: "amp/change" [STEP], "change", NotAveraged;
        /// Xᵀmᵗ/n, with mᵗ AMP's iterate; a run at rest keeps its last value
        OVERLAP_BY_STEP: "posterior/overlap_by_step" [STEP, ROW, COLUMN], "overlap", Mean;
        /// the posterior mean ⟨x⟩; under AMP the last good iterate m, not aligned
        POSTERIOR_MEAN: "estimate/mean" [SITE, COMPONENT], "posterior mean", NotAveraged;
    }
}

quantities! {
    /// Under `vamp`.
    pub static VAMP_RUN {
        /// ‖X − mᵗ‖²/n, with mᵗ VAMP's iterate; a run at rest keeps its last value
        MMSE_BY_STEP: "posterior/mmse_by_step" [STEP], "MMSE", Mean;
        /// the largest share of the old fields that a step of VAMP kept
        DAMPING: "amp/damping" [], "largest damping", Mean;
        /// ln P(y) with all its constants, given θ and the side channel, as VAMP estimates it
        LOG_EVIDENCE: "estimate/log_evidence" [], "log-evidence", Mean;
        /// the expected squared error of each site's estimate
        SITE_VARIANCE: "estimate/variance" [SITE], "variance", NotAveraged;
        /// the posterior probability that a site is not 0
        INCLUSION: "estimate/inclusion" [SITE], "inclusion probability", NotAveraged;
        /// the singular values of θ, with --save-instance; NaN if they were only estimated
        SINGULAR_VALUES: "instance/singular_values" [INDEX], "singular values", NotAveraged;
    }
}

quantities! {
    /// Of a spiked matrix Y under `vamp`.
    pub static PCA {
        /// the top eigenvalue of Y
        PCA_OUTLIER: "pca/outlier" [], "top eigenvalue", Mean;
        /// (u·X)²/‖X‖², for its unit eigenvector u
        PCA_OVERLAP: "pca/overlap" [], "PCA's squared overlap", MeanAs("pca_overlap");
        /// 1 if the top eigenvalue of --instance is further from the others than chance would put it
        OUTLIER_STANDS_OUT: "pca/stands_out" [], "outlier stands out", Mean;
    }
}

quantities! {
    /// Under `--learn`. One that is not learned has the value that it was given.
    pub static LEARNED for learned: LearnedParameters {
        /// the variance Δ of the noise in v = √snr·θX + noise
        LEARNED_NOISE: "learned/noise" [], "learned noise", MeanAs("learned_noise") = learned.noise;
        /// the snr; for a spiked matrix from --instance, the one that its top eigenvalue shows
        LEARNED_SNR: "learned/snr" [], "learned snr", MeanAs("learned_snr") = learned.snr;
        /// the share of the coordinates that are not 0
        LEARNED_DENSITY: "learned/density" [], "learned density", MeanAs("learned_density") = learned.prior.density();
        /// the prior's atoms, or the means of its Gaussians
        LEARNED_ATOMS: "learned/atoms" [ATOM], "atoms", NotAveraged
            = learned.prior.of_components(|part| part.mean / learned.prior.scale);
        /// their weights
        LEARNED_WEIGHTS: "learned/weights" [ATOM], "weights", NotAveraged = learned.prior.of_components(|part| part.weight);
    }
}

quantities! {
    /// What `--save-instance` writes and `--instance` reads. The axes are those of a model with one layer.
    pub static INSTANCE {
        /// the observations y
        OBSERVATIONS: "instance/observations" [OBSERVATION, COMPONENT], "y", NotAveraged;
        /// the known matrix θ
        DESIGN: "instance/design" [OBSERVATION, SITE], "θ", NotAveraged;
        /// the signal X
        SIGNAL: "instance/signal" [SITE, COMPONENT], "X", NotAveraged;
        /// the side channel's matrix λ
        SIDE_LAMBDA: "instance/lambda" [ROW, COLUMN], "λ", NotAveraged;
        /// the side channel's Y = Xλ^½ + Z
        SIDE_OBSERVATIONS: "instance/side_observations" [SITE, COMPONENT], "Y", NotAveraged;
    }
}

quantities! {
    /// Worked out for each studied block of each instance, but only the mean is stored.
    pub static GAPS {
        /// ⟨Q⟩ − ⟨Q12⟩
        NISHIMORI_GAP: "average/nishimori_gap" [ROW, COLUMN], "Nishimori gap of Q", Mean;
        /// ⟨‖Q‖²⟩ − ⟨‖Q12‖²⟩
        NISHIMORI_SQUARE_GAP: "average/nishimori_square_gap" [], "Nishimori gap of ‖Q‖²", Mean;
        /// ⟨L⟩ + ⟨Q⟩, with half of ⟨Q⟩ on the diagonal
        CONJUGATE_GAP: "average/conjugate_gap" [ROW, COLUMN], "gap of the mean of L", Mean;
    }
}

quantities! {
    /// Worked out for each pair of instances that share λ, but only the mean is stored.
    pub static ACROSS_INSTANCES {
        /// ⟨‖Q − E⟨Q⟩‖²⟩ at fixed λ
        TOTAL: "average/total" [], "total fluctuation of Q", Mean;
        /// ⟨‖L − E⟨L⟩‖²⟩ at fixed λ
        TOTAL_CONJUGATE: "average/total_conjugate" [], "total fluctuation of L", Mean;
        /// Var F at fixed λ
        FREE_ENERGY_VARIANCE: "average/free_energy_variance" [], "variance of the free energy", Mean;
    }
}

quantities! {
    pub static CHECKS {
        /// instances that were averaged
        INSTANCES: "checks/instances" [], "instances", NotAveraged;
        /// largest deviation from the Nishimori identities, in σ
        NISHIMORI_SCORE: "checks/nishimori_score" [], "Nishimori", NotAveraged;
        /// 1 if the data agree with the Nishimori identities
        NISHIMORI_PASSED: "checks/nishimori_passed" [], "Nishimori", NotAveraged;
        /// largest deviation from the mean of L, in σ
        CONJUGATE_SCORE: "checks/conjugate_score" [], "Mean of L", NotAveraged;
        /// 1 if the data agree with the mean of L
        CONJUGATE_PASSED: "checks/conjugate_passed" [], "Mean of L", NotAveraged;
        /// largest deviation from 0 ≤ f(0) − f(λ) ≤ ½Tr λΩ, in σ
        LEMMA_3_SCORE: "checks/lemma_3_score" [], "Lemma 3", NotAveraged;
        /// 1 if the data agree with 0 ≤ f(0) − f(λ) ≤ ½Tr λΩ
        LEMMA_3_PASSED: "checks/lemma_3_passed" [], "Lemma 3", NotAveraged;
    }
}

quantities! {
    pub static PREMISES for premises: Premises {
        /// the side channel's strength sₙ
        SIDE_SCALE: "checks/side_scale" [], "sₙ", NotAveraged = premises.side_scale;
        /// the largest possible |Xᵢₖ|, S
        PRIOR_BOUND: "checks/prior_bound" [], "S", NotAveraged = premises.prior_bound;
        /// the bound of Lemma 3 on f(0) − f(λ): S²(2K + 1)K²sₙ, times the number of rows with a side channel over n
        LEMMA_3_BOUND: "checks/lemma_3_bound" [], "bound of Lemma 3", NotAveraged = premises.lemma_3_bound;
    }
}

quantities! {
    /// Under `mcmc`.
    pub static WORST_MIXING for worst: WorstMixing {
        /// instances whose chains have not mixed
        UNMIXED: "checks/unmixed" [], "unmixed", NotAveraged = worst.unmixed;
        /// largest split R-hat
        WORST_R_HAT: "checks/r_hat" [], "R-hat", NotAveraged = worst.r_hat;
        /// largest number of sweeps per independent draw
        WORST_TIME: "checks/autocorrelation_time" [], "autocorrelation time", NotAveraged = worst.autocorrelation_time;
        /// lowest swap rate of a tempering ladder
        WORST_SWAP_RATE: "checks/swap_rate" [], "swap rate", NotAveraged = worst.swap_rate;
        /// largest of /mixing/obstacle
        WORST_OBSTACLE: "checks/obstacle" [], "obstacle", NotAveraged = worst.obstacle;
        /// instances whose chains were tempered
        TEMPERED: "checks/tempered" [], "tempered", NotAveraged = worst.tempered;
    }
}

quantities! {
    /// Of a sweep over n. Each name follows that of the bounded quantity, as in `thermal_slope`.
    pub static SLOPES for slope: Slope {
        /// slope of the logarithm of the quantity's average against ln n
        SLOPE: "series/slope" [], "slope", NotAveraged = slope.measured;
        /// standard error of the slope
        SLOPE_STDERR: "series/slope_stderr" [], "standard error", NotAveraged = slope.stderr;
        /// slope of the upper bound
        BOUND_SLOPE: "series/bound" [], "slope of the bound", NotAveraged = slope.bound;
        /// 1 if the sweep meets the bound's conditions
        BOUND_APPLIES: "series/applies" [], "applies", NotAveraged = slope.applies;
    }
}

quantities! {
    /// The replica-symmetric prediction.
    pub static BRANCH for branch: PredictedBranch {
        /// the potential Φ = lim I/n
        PREDICTED_INFORMATION: "theory/mutual_information" [], "Φ", NotAveraged = branch.mutual_information;
        /// the mean squared error on a fresh observation
        GENERALISATION_ERROR: "theory/generalisation_error" [], "generalisation error", NotAveraged
            = branch.generalisation_error;
    }
}

quantities! {
    pub static BRANCH_BLOCK for block: PredictedBlock {
        /// the overlap Q
        PREDICTED_OVERLAP: "theory/overlap" [ROW, COLUMN], "overlap Q", NotAveraged = block.overlap;
        /// Tr(Ω − Q)
        PREDICTED_MMSE: "theory/mmse" [], "MMSE", NotAveraged = block.errors.mmse;
        /// ‖Ω‖² − ‖Q‖²
        PREDICTED_MATRIX_MMSE: "theory/matrix_mmse" [], "matrix-MMSE", NotAveraged = block.errors.matrix_mmse;
    }
}

quantities! {
    /// On the optimal branch alone.
    pub static OPTIMAL_BLOCK for block: PredictedBlock {
        /// Ω − Q
        PREDICTED_MMSE_MATRIX: "theory/mmse_matrix" [ROW, COLUMN], "MMSE matrix", NotAveraged
            = block.errors.mmse_matrix;
        /// the sum of Ω − Q over the columns of --subset
        PREDICTED_SUBSET_MMSE: "theory/subset_mmse" [], "subset MMSE", NotAveraged = block.errors.subset_mmse;
    }
}

quantities! {
    pub static DIAGNOSTICS for theory: Prediction {
        /// the most that other quadrature nodes move an entry of the optimal Q, or Φ
        INTEGRATION_ERROR: "theory/integration_error" [], "integration error", NotAveraged = theory.integration_error;
        /// about the most that a branch is still from its fixed point, relative to Ω
        ITERATION_ERROR: "theory/iteration_error" [], "iteration error", NotAveraged = theory.iteration_error;
        /// about the error of the optimal Q's mean over a random λ; NaN if λ was taken at the centre of D_K
        AVERAGING_ERROR: "theory/averaging_error" [], "averaging error", NotAveraged = theory.averaging_error;
        /// 1 if the symmetric branch is stable, 0 if it is unstable, NaN if there is none
        SYMMETRIC_STABLE: "theory/symmetric_stable" [], "stable", NotAveraged
            = theory.symmetric_is_stable.map_or(f64::NAN, f64::from);
        /// 1 if state evolution came to rest from every start
        SETTLED: "theory/settled" [], "settled", NotAveraged = theory.settled;
        /// 1 if the uninformed and the informed branch differ
        COEXISTING: "theory/coexisting" [], "coexisting", NotAveraged = theory.coexisting;
        /// 0 uninformed, 1 informed, 2 intermediate
        OPTIMAL_BRANCH: "theory/optimal_branch" [], "optimal branch", NotAveraged = theory.optimal_branch;
        /// 0 undetectable, 1 hard, 2 easy, 3 exact recovery
        PHASE: "theory/phase" [], "phase", NotAveraged = theory.phase;
    }
}

quantities! {
    /// Under `--thresholds`. One that the range does not hold is NaN. With `_error` behind it, a name gives a bound on the error.
    pub static THRESHOLDS for at: Thresholds<f64> {
        /// where the informed branch appears
        SPINODAL: "theory/spinodal_threshold" [], "spinodal", NotAveraged = at.spinodal;
        /// where the optimal branch jumps or, without a jump, starts to detect or recovers exactly
        INFORMATION: "theory/information_threshold" [], "information", NotAveraged = at.information;
        /// where the branch that AMP reaches jumps or, without a jump, starts to detect or recovers exactly
        ALGORITHMIC: "theory/algorithmic_threshold" [], "algorithmic", NotAveraged = at.algorithmic;
        /// where the committee's columns come apart on the uninformed branch
        SPECIALISATION: "theory/specialisation_threshold" [], "specialisation", NotAveraged = at.specialisation;
        /// where the uninformed branch starts to beat the prior mean
        DETECTION: "theory/detection_threshold" [], "detection", NotAveraged = at.detection;
        /// where the uninformed branch becomes exact
        RECOVERY: "theory/recovery_threshold" [], "recovery", NotAveraged = at.recovery;
    }
}

quantities! {
    /// Those that are stored one by one.
    pub static OTHER_THEORY {
        /// f = Φ + E H(X)/n, where H is the Hamiltonian
        PREDICTED_FREE_ENERGY: "theory/free_energy" [], "free energy", NotAveraged;
        /// state evolution's Q, from AMP's start
        PREDICTED_OVERLAP_BY_STEP: "theory/overlap_by_step" [STEP, ROW, COLUMN], "state evolution", NotAveraged;
        /// state evolution's MMSE, from VAMP's start
        PREDICTED_MMSE_BY_STEP: "theory/mmse_by_step" [STEP], "state evolution", NotAveraged;
        /// the top eigenvalue of a spiked matrix with structured noise; below the threshold, the edge of the bulk
        PREDICTED_OUTLIER: "theory/outlier" [], "top eigenvalue", NotAveraged;
        /// w, the squared overlap of its eigenvector with the signal
        PREDICTED_PCA_OVERLAP: "theory/pca_overlap" [], "PCA's squared overlap", NotAveraged;
        /// the snr above which there is an outlier
        PCA_THRESHOLD: "theory/pca_threshold" [], "PCA's threshold in snr", NotAveraged;
        /// the MMSE at which OAMP would end with twice its --degree
        MMSE_DOUBLE_DEGREE: "theory/mmse_double_degree" [], "MMSE at twice the degree", NotAveraged;
        /// 1 if the branches are those of the best function of Y, and 0 if they are those of the polynomial
        EXACT_DENOISER: "theory/exact_denoiser" [], "exact denoiser", NotAveraged;
        /// n, which an instance file may have set
        SIZE: "theory/n" [], "n", NotAveraged;
        /// 1 if the first sample of --instance is unlike what the model draws, as the warnings describe
        DATA_MISFIT: "checks/data_misfit" [], "misfit of the data", NotAveraged;
        /// 1 if there is a prediction; if not, this description says why
        AVAILABLE: "theory/available" [], "available", NotAveraged;
        /// the lower end of the range that --thresholds searched
        SEARCHED_FROM: "theory/searched_from" [], "searched from", NotAveraged;
        /// the upper end of the range that --thresholds searched
        SEARCHED_TO: "theory/searched_to" [], "searched to", NotAveraged;
        /// 1 if the search for thresholds settled everywhere; if not, this description says why
        SEARCH_SETTLED: "theory/search_settled" [], "search settled", NotAveraged;
    }
}

/// Those of each instance. In the file, each has a leading `sample` axis.
pub static SAMPLE_QUANTITIES: &[&[&Quantity]] = &[
    OBSERVABLES.quantities,
    FLUCTUATIONS.quantities,
    FREE_ENERGIES.quantities,
    MIXING.quantities,
    AMP_RUN.quantities,
    OPTIONAL,
    VAMP_RUN,
    PCA,
    LEARNED.quantities,
    INSTANCE,
];

/// The others, but for the averages of `SAMPLE_QUANTITIES`. One whose rule is `Mean` has a standard error.
pub static SUMMARY_QUANTITIES: &[&[&Quantity]] = &[
    GAPS,
    ACROSS_INSTANCES,
    CHECKS,
    PREMISES.quantities,
    WORST_MIXING.quantities,
    BRANCH.quantities,
    BRANCH_BLOCK.quantities,
    OPTIMAL_BLOCK.quantities,
    DIAGNOSTICS.quantities,
    THRESHOLDS.quantities,
    OTHER_THEORY,
];

/// Those of a sweep's series in n.
#[cfg(test)]
pub static SERIES_QUANTITIES: &[&[&Quantity]] = &[SLOPES.quantities];

/// What ends the names of the studied block of this index: only factors after the first have one.
pub fn factor_suffix(factor: usize) -> String {
    if factor == 0 { String::new() } else { format!("_factor{}", factor + 1) }
}

/// The quantity of the studied block of this index.
pub fn of_factor(quantity: &Quantity, factor: usize) -> Quantity {
    quantity.with_suffix(&factor_suffix(factor))
}

/// Stores the results of each studied block.
pub fn record_factors<T>(schema: &Schema<T>, blocks: &[T]) -> Record {
    let mut record = Record::default();
    for (factor, block) in blocks.iter().enumerate() {
        record.merge(schema.record_as(block, |quantity| of_factor(quantity, factor)));
    }
    record
}

/// The quantity of [`BRANCH`] or [`BRANCH_BLOCK`] on the branch from this start. As declared, it is on the optimal one.
pub fn on_branch(quantity: &Quantity, start: &str) -> Quantity {
    quantity.with_prefix(&format!("{start}_"))
}

/// The bound on the error of a quantity of [`THRESHOLDS`].
pub fn error_of(threshold: &Quantity) -> Quantity {
    let description = format!("a bound on the error of {}; infinite if it could not be confirmed", threshold.name());
    threshold.with_suffix("_error").described(description)
}

/// The diagonal of each K×K matrix along the last two axes.
pub fn diagonals(array: &Array) -> impl Iterator<Item = impl Iterator<Item = f64>> {
    let components = array.axes.last().map_or(1, |axis| axis.len.max(1));
    array.values.chunks(components.pow(2)).map(move |matrix| matrix.iter().copied().step_by(components + 1))
}

pub fn traces(array: &Array) -> Vec<f64> {
    diagonals(array).map(Iterator::sum).collect()
}
