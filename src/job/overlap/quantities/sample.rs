//! What is stored of each instance.

use super::axes::{COLUMN, COMPONENT, DRAW, OBSERVATION, ROW, SITE, STEP};
use crate::bayes::measurement::FreeEnergy;
use crate::bayes::message_passing::{Run, Status};
use crate::bayes::observables::{Fluctuations, Observables};
use crate::gibbs::mcmc::mixing::Mixing;
use crate::quantity::{Quantity, quantities};

/// All of them. In the file, each has a leading `sample` axis.
pub static SAMPLE_QUANTITIES: &[&[&Quantity]] = &[
    OBSERVABLES.quantities,
    FLUCTUATIONS.quantities,
    FREE_ENERGIES.quantities,
    MIXING.quantities,
    AMP_RUN.quantities,
    OPTIONAL,
    INSTANCE,
];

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
    }
}

quantities! {
    /// Under `exact` and `mcmc`.
    pub static FREE_ENERGIES for energy: FreeEnergy {
        /// ln Z
        LOG_PARTITION: "posterior/log_partition" [], "ln Z", Mean = energy.log_partition;
        /// F = −(ln Z)/n
        FREE_ENERGY: "posterior/free_energy" [], "free energy", Mean = energy.value;
        /// F − H(X)/n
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
        MIXED: "mixing/mixed" [], "mixed", NotAveraged = mixing.mixed;
    }
}

quantities! {
    /// Under `amp`.
    pub static AMP_RUN for run: Run {
        /// 0 converged, 1 out of steps, 2 diverged
        STATUS: "amp/status" [], "status", NotAveraged = run.status as usize;
        /// AMP's steps up to the last good iterate
        STEPS: "posterior/steps" [], "AMP steps", Mean = run.changes.len();
        /// 1 if AMP came to rest
        CONVERGED: "posterior/converged" [], "converged", Mean = run.status == Status::Converged;
        /// 1 if AMP's estimate was turned by the symmetry that fits the signal best
        ALIGNED: "posterior/aligned" [], "aligned", Mean = run.aligned;
    }
}

quantities! {
    /// Those that are stored one by one.
    pub static OPTIONAL {
        /// passes over the data that AMP's start took
        START_STEPS: "amp/start_steps" [], "steps of the start", NotAveraged;
        /// root mean square of mᵗ − mᵗ⁻¹, relative to the signal
        CHANGE: "amp/change" [STEP], "change", NotAveraged;
        /// Xᵀmᵗ/n, with mᵗ AMP's iterate; a run at rest keeps its last value
        OVERLAP_BY_STEP: "posterior/overlap_by_step" [STEP, ROW, COLUMN], "overlap", Mean;
        /// Q of a posterior draw
        DRAWN_OVERLAP: "draws/overlap" [DRAW, ROW, COLUMN], "posterior draws", NotAveraged;
        /// the posterior mean ⟨x⟩; under AMP the last good iterate m, not aligned
        POSTERIOR_MEAN: "estimate/mean" [SITE, COMPONENT], "posterior mean", NotAveraged;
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
