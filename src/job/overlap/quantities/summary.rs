//! What the instances of a run, and the runs of a sweep, give together.
//!
//! A quantity declared under `average/` is worked out for each instance or pair, but only its mean is stored.

use super::axes::{COLUMN, ROW};
use crate::bayes::bounds::{Premises, Slope};
use crate::bayes::instance_averages::{Gaps, TotalFluctuations, WorstMixing};
use crate::quantity::quantities;

quantities! {
    /// Of each studied block, from each pair of instances.
    pub static TOTAL_FLUCTUATIONS for total: TotalFluctuations {
        /// ⟨‖Q − E⟨Q⟩‖²⟩ at fixed λ
        TOTAL: "average/total" [], "total fluctuation of Q", Mean = total.overlap;
        /// ⟨‖L − E⟨L⟩‖²⟩ at fixed λ
        TOTAL_CONJUGATE: "average/total_conjugate" [], "total fluctuation of L", Mean = total.conjugate;
    }
}

quantities! {
    /// Of each studied block.
    pub static GAPS for gaps: Gaps {
        /// ⟨Q⟩ − ⟨Q12⟩
        NISHIMORI_GAP: "average/nishimori_gap" [ROW, COLUMN], "Nishimori gap of Q", Mean = gaps.nishimori;
        /// ⟨‖Q‖²⟩ − ⟨‖Q12‖²⟩
        NISHIMORI_SQUARE_GAP: "average/nishimori_square_gap" [], "Nishimori gap of ‖Q‖²", Mean = gaps.nishimori_square;
        /// ⟨L⟩ + ⟨Q⟩, with half of ⟨Q⟩ on the diagonal
        CONJUGATE_GAP: "average/conjugate_gap" [ROW, COLUMN], "gap of the mean of L", Mean = gaps.conjugate;
    }
}

quantities! {
    pub static OVER_INSTANCES {
        /// Var F at fixed λ
        FREE_ENERGY_VARIANCE: "average/free_energy_variance" [], "variance of the free energy", Mean;
        /// instances that were averaged
        INSTANCES: "checks/instances" [], "instances", NotAveraged;
    }
}

quantities! {
    pub static CHECKS {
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
        /// S²(2K + 1)K²sₙ, times the perturbed rows per n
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
