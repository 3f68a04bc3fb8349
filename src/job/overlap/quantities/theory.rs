//! The replica-symmetric prediction.

use super::axes::{COLUMN, ROW, STEP};
use crate::bayes::prediction::{Diagnostics, PredictedBlock, PredictedBranch};
use crate::quantity::{Quantity, quantities};

/// The quantity of [`BRANCH`] or [`BRANCH_BLOCK`] on the branch from this start. As declared, it is on the optimal one.
pub fn on_branch(quantity: &Quantity, start: &str) -> Quantity {
    quantity.with_prefix(&format!("{start}_"))
}

quantities! {
    pub static BRANCH for branch: PredictedBranch {
        /// the potential Φ = lim I/n
        MUTUAL_INFORMATION: "theory/mutual_information" [], "Φ", NotAveraged = branch.mutual_information;
        /// the mean squared error on a fresh observation
        GENERALISATION_ERROR: "theory/generalisation_error" [], "generalisation error", NotAveraged
            = branch.generalisation_error;
    }
}

quantities! {
    pub static BRANCH_BLOCK for block: PredictedBlock {
        /// the overlap Q
        OVERLAP: "theory/overlap" [ROW, COLUMN], "overlap Q", NotAveraged = block.overlap;
        /// Tr(Ω − Q)
        MMSE: "theory/mmse" [], "MMSE", NotAveraged = block.errors.mmse;
        /// ‖Ω‖² − ‖Q‖²
        MATRIX_MMSE: "theory/matrix_mmse" [], "matrix-MMSE", NotAveraged = block.errors.matrix_mmse;
    }
}

quantities! {
    /// On the optimal branch alone.
    pub static OPTIMAL_BLOCK for block: PredictedBlock {
        /// Ω − Q
        MMSE_MATRIX: "theory/mmse_matrix" [ROW, COLUMN], "MMSE matrix", NotAveraged = block.errors.mmse_matrix;
        /// the sum of Ω − Q over the columns of --subset
        SUBSET_MMSE: "theory/subset_mmse" [], "subset MMSE", NotAveraged = block.errors.subset_mmse;
    }
}

quantities! {
    pub static DIAGNOSTICS for centre: Diagnostics {
        /// the most that other quadrature nodes move an entry of the optimal Q, or Φ
        INTEGRATION_ERROR: "theory/integration_error" [], "integration error", NotAveraged = centre.integration_error;
        /// 1 if state evolution came to rest from every start
        SETTLED: "theory/settled" [], "settled", NotAveraged = centre.settled;
        /// 1 if the uninformed and the informed branch differ
        COEXISTING: "theory/coexisting" [], "coexisting", NotAveraged = centre.coexisting;
        /// 0 uninformed, 1 informed, 2 intermediate
        OPTIMAL_BRANCH: "theory/optimal_branch" [], "optimal branch", NotAveraged = centre.optimal_branch;
        /// 0 undetectable, 1 hard, 2 easy, 3 exact recovery
        PHASE: "theory/phase" [], "phase", NotAveraged = centre.phase;
    }
}

quantities! {
    /// Under `--thresholds`. One that the range does not hold is NaN.
    pub static THRESHOLDS for at: [f64; 6] {
        /// where the informed branch appears
        SPINODAL: "theory/spinodal_threshold" [], "spinodal", NotAveraged = at[0];
        /// where the optimal branch jumps or, without a jump, starts to detect or recovers exactly
        INFORMATION: "theory/information_threshold" [], "information", NotAveraged = at[1];
        /// where the branch that AMP reaches jumps or, without a jump, starts to detect or recovers exactly
        ALGORITHMIC: "theory/algorithmic_threshold" [], "algorithmic", NotAveraged = at[2];
        /// where the committee's columns come apart on the uninformed branch
        SPECIALISATION: "theory/specialisation_threshold" [], "specialisation", NotAveraged = at[3];
        /// where the uninformed branch starts to beat the prior mean
        DETECTION: "theory/detection_threshold" [], "detection", NotAveraged = at[4];
        /// where the uninformed branch becomes exact
        RECOVERY: "theory/recovery_threshold" [], "recovery", NotAveraged = at[5];
    }
}

quantities! {
    /// Those that are stored one by one.
    pub static OTHERS {
        /// f = Φ + E H(X)/n
        FREE_ENERGY: "theory/free_energy" [], "free energy", NotAveraged;
        /// state evolution's Q, from AMP's start
        OVERLAP_BY_STEP: "theory/overlap_by_step" [STEP, ROW, COLUMN], "state evolution", NotAveraged;
        /// 1 if there is a prediction; if not, this description says why
        AVAILABLE: "theory/available" [], "available", NotAveraged;
    }
}
