//! What `tap` stores of one given Ising model: its solution under a term that follows m, its correlations and its overlaps.

use crate::ising::covariance::Susceptibilities;
use crate::ising::model::Solution;
use crate::ising::observables::PredictedObservables;
use crate::job::semirandom::quantities::{COLUMN, ROW, SITE};
use crate::quantity::{Dimension, Quantity, quantities};

/// Those of the histogram of m.
pub const BINS: usize = 40;
const BIN: Dimension = Dimension {
    name: "magnetization_bin",
    coordinates: Some(|| (0..BINS).map(|bin| (2 * bin + 1) as f64 / BINS as f64 - 1.0).collect()),
};

quantities! {
    pub static SEARCH {
        /// the Onsager term Vᵢ of the solution
        ONSAGER: "iterates/onsager" [SITE], "Onsager term", NotAveraged;
        /// density of the magnetisations mᵢ, in 40 bins of width 0.05
        MAGNETIZATION_DENSITY: "statistics/magnetization_density" [BIN], "density", Mean;
        /// the dense inversions of --onsager adaptive
        INVERSIONS: "statistics/inversions" [], "inversions", Mean;
        /// 1 if the solution is at or past a phase transition, where its curvature is below N^(-2/3), else 0
        MARGINAL: "statistics/marginal" [], "marginal", Mean;
        /// 1 if the spins have ordered and the opposite state has over 0.5% of the solution's weight, else 0
        OPPOSITE_STATE: "statistics/opposite_state" [], "opposite state", Mean;
        /// a low estimate of the standard deviation of the true Vᵢ over the sites, for --matrix under self-consistent
        ONSAGER_SPREAD: "statistics/onsager_spread" [], "spread of the Onsager term", Mean;
        /// ξ·m/N for each pattern ξ, with --start pattern
        PATTERN_OVERLAPS: "statistics/pattern_overlap" [Dimension::counting("pattern")], "pattern overlap", Mean;
        /// the same for the pattern that was the start
        RETRIEVAL_OVERLAP: "statistics/retrieval_overlap" [], "overlap with the pattern", Mean;
    }
}

quantities! {
    pub static SUSCEPTIBILITIES for found: Susceptibilities {
        /// χ = β·ΣᵢⱼCᵢⱼ/N
        SUSCEPTIBILITY: "statistics/susceptibility" [], "susceptibility χ", Mean = found.linear;
        /// χ_SG = β²·ΣᵢⱼCᵢⱼ²/N
        SPIN_GLASS_SUSCEPTIBILITY: "statistics/spin_glass_susceptibility" [], "spin-glass susceptibility", Mean
            = found.spin_glass;
        /// standard error of χ_SG from the probes; 0 where C is stored
        PROBE_ERROR: "statistics/spin_glass_susceptibility_stderr" [], "error of the probes", MeanAs("probe_error")
            = found.spin_glass_stderr;
    }
}

quantities! {
    pub static THERMODYNAMICS for solution: Solution {
        /// TAP's −⟨σᵀJσ⟩/2N, which leaves out the field's energy
        ENERGY: "statistics/energy" [], "energy", Mean = solution.energy;
        /// TAP's entropy per site
        ENTROPY: "statistics/entropy" [], "entropy", Mean = solution.entropy;
    }
}

quantities! {
    pub static CORRELATIONS {
        /// the covariance C of the spins, by linear response at a fixed Onsager term
        SPIN_COVARIANCE: "correlations/covariance" [ROW, COLUMN], "covariance", NotAveraged;
        /// χ if the Onsager term follows the field too, as β·∂(Σᵢmᵢ/N)/∂b for a uniform field b
        FULL_SUSCEPTIBILITY: "statistics/full_susceptibility" [], "full susceptibility", Mean;
    }
}

quantities! {
    pub static TRUE_CORRELATIONS {
        /// the true covariance ⟨σᵢσⱼ⟩ − ⟨σᵢ⟩⟨σⱼ⟩
        TRUE_COVARIANCE: "truth/covariance" [ROW, COLUMN], "true covariance", NotAveraged;
        /// the true χ
        TRUE_SUSCEPTIBILITY: "truth/susceptibility" [], "true susceptibility", MeanAs("truth_susceptibility");
        /// the true χ_SG
        TRUE_SPIN_GLASS_SUSCEPTIBILITY: "truth/spin_glass_susceptibility" [], "true spin-glass susceptibility",
            MeanAs("truth_spin_glass_susceptibility");
        /// the true −⟨σᵀJσ⟩/2N
        TRUE_ENERGY: "truth/energy" [], "true energy", MeanAs("truth_energy");
        /// the true entropy per site
        TRUE_ENTROPY: "truth/entropy" [], "true entropy", MeanAs("truth_entropy");
    }
}

quantities! {
    pub static TRUE_OVERLAPS {
        /// P(q), the probability of each of the N + 1 values of the overlap q = σ¹·σ²/N of two replicas
        OVERLAP_DISTRIBUTION: "truth/overlap_distribution" [Dimension::counting("overlap")], "P(q)",
            MeanAs("truth_overlap_distribution");
        /// ⟨q²⟩
        Q_SQUARED: "truth/q_squared" [], "true ⟨q²⟩", MeanAs("truth_q_squared");
        /// ⟨q⁴⟩
        Q_FOURTH: "truth/q_fourth" [], "true ⟨q⁴⟩", MeanAs("truth_q_fourth");
        /// the Binder ratio (3 − ⟨q⁴⟩/⟨q²⟩²)/2
        BINDER: "truth/binder" [], "Binder ratio", MeanAs("truth_binder");
    }
}

quantities! {
    pub static POOLED {
        /// the Binder ratio (3 − E⟨q⁴⟩/(E⟨q²⟩)²)/2 of the means over samples
        POOLED_BINDER: "average/truth_pooled_binder" [], "Binder ratio of the means", NotAveraged;
    }
}

quantities! {
    pub static PREDICTED_OBSERVABLES for theory: PredictedObservables {
        /// the replica-symmetric χ, to which the full susceptibility tends; NaN from the AT line on
        PREDICTED_SUSCEPTIBILITY: "theory/susceptibility" [], "susceptibility χ", NotAveraged = theory.susceptibility;
        /// the replica-symmetric χ_SG; NaN from the AT line on
        PREDICTED_SPIN_GLASS_SUSCEPTIBILITY: "theory/spin_glass_susceptibility" [], "spin-glass susceptibility", NotAveraged
            = theory.spin_glass_susceptibility;
        /// the replica-symmetric −⟨σᵀJσ⟩/2N
        PREDICTED_ENERGY: "theory/energy" [], "energy", NotAveraged = theory.energy;
        /// the replica-symmetric entropy per site
        PREDICTED_ENTROPY: "theory/entropy" [], "entropy", NotAveraged = theory.entropy;
    }
}

/// Those with a sample axis.
pub static SAMPLE_QUANTITIES: &[&[&Quantity]] =
    &[SEARCH, CORRELATIONS, SUSCEPTIBILITIES.quantities, THERMODYNAMICS.quantities, TRUE_CORRELATIONS, TRUE_OVERLAPS];

/// Those without, but for the plain averages.
pub static SUMMARY_QUANTITIES: &[&[&Quantity]] = &[POOLED, PREDICTED_OBSERVABLES.quantities];
