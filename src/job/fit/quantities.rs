//! What `fit` stores, beside the quantities of VAMP's run and the learned parameters, which are those of `overlap`.

use crate::bayes::fitting::Fit;
use crate::job::overlap::quantities::{AMP_RUN, DAMPING, LEARNED, SITE};
use crate::model::channel::Moments;
use crate::quantity::{Dimension, Quantity, Record, quantities};

/// Of `--predict`.
const ROW: Dimension = Dimension::counting("row");
/// Between the names in the description of [`COLUMN_NAMES`].
pub const NAME_SEPARATOR: &str = "\t";

/// Empty unless a header named the columns.
pub fn column_names(results: &Record) -> Vec<&str> {
    results.find(&COLUMN_NAMES).map_or(Vec::new(), |names| names.description.split(NAME_SEPARATOR).collect())
}

/// Something of each prediction, if there are any.
fn of_predictions(fit: &Fit, value: fn(&Moments) -> f64) -> Option<Vec<f64>> {
    (!fit.predictions.is_empty()).then(|| fit.predictions.iter().map(value).collect())
}

quantities! {
    /// All are in the user's units. A probit's are those in which its noise has the variance 1.
    pub static FITTED for fit: Fit {
        /// the posterior mean of each column's coefficient
        COEFFICIENT: "estimate/mean" [SITE], "coefficient", MeanAs("coefficient") = fit.coefficients;
        /// its expected squared error
        COEFFICIENT_VARIANCE: "estimate/variance" [SITE], "variance", MeanAs("coefficient_variance") = fit.variances;
        /// the posterior probability that it is not 0
        INCLUSION: "estimate/inclusion" [SITE], "inclusion", Mean = fit.inclusions;
        /// the intercept
        INTERCEPT: "estimate/intercept" [], "intercept", Mean = fit.intercept;
        /// its posterior variance
        INTERCEPT_VARIANCE: "estimate/intercept_variance" [], "variance", Mean = fit.intercept_variance;
        /// ln P(y) at the learned parameters; for a linear channel, that of the rows − 1 orthonormal contrasts of y
        LOG_EVIDENCE: "estimate/log_evidence" [], "log-evidence", Mean = fit.ln_evidence;
        /// 1 if the fitted plane separates the two labels
        SEPARABLE: "estimate/separable" [], "separable", Mean = fit.is_separable;
        /// the predicted response of each new row; with two labels, the probability of the larger one
        PREDICTION: "prediction/mean" [ROW], "prediction", MeanAs("prediction") = of_predictions(fit, |y| y.mean);
        /// the variance of that response, with its noise; with two labels, p(1 − p)
        PREDICTION_VARIANCE: "prediction/variance" [ROW], "variance", MeanAs("prediction_variance")
            = of_predictions(fit, |y| y.variance);
    }
}

quantities! {
    pub static DATA {
        /// the rows of --design
        ROWS: "data/rows" [], "rows", NotAveraged;
        /// 1 for each column that is not constant
        VARYING: "data/varying" [SITE], "varying", NotAveraged;
        /// the number of columns, if a header names them; the names stand in place of this description, parted by tabs
        COLUMN_NAMES: "data/column_names" [], "names", NotAveraged;
        /// the label whose probability is modelled, if there are two
        LARGER_LABEL: "data/larger_label" [], "larger label", NotAveraged;
    }
}

pub static SAMPLE_QUANTITIES: &[&[&Quantity]] =
    &[FITTED.quantities, LEARNED.quantities, AMP_RUN.quantities, &[&DAMPING]];
