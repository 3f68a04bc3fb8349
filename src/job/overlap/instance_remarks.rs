//! What the report says of a user's data, beside the model that was assumed for them.

use super::instance_file::design as design_array;
use super::spec::{Method, OverlapSpec};
use crate::model::design::{self, DesignFlaw};
use crate::model::plausibility::{Doubt, Statistic};
use crate::model::{Instance, Model};
use crate::runner::report::significant;
use crate::store::Remarks;

/// A clause that names the design of this layer and its flaw.
pub fn describe_flaw(layer: usize, flaw: DesignFlaw) -> String {
    let name = design_array(layer).name().to_owned();
    let excess = |excess| {
        format!("its largest singular value is {} times that of independent centred entries", significant(excess, 3))
    };
    match flaw {
        DesignFlaw::Mean { excess: factor } => format!("`{name}` has a mean that is not zero: {}", excess(factor)),
        DesignFlaw::LargestSingularValue { excess: factor } => {
            format!("`{name}` is ill-conditioned: {}", excess(factor))
        }
        DesignFlaw::Spread { variance, expected } => format!(
            "`{name}` is not conditioned like a matrix of independent entries: its squared singular values have the relative \
             variance {}, and not {}",
            significant(variance, 2),
            significant(expected, 2)
        ),
    }
}

fn describe_doubt(model: &Model, doubt: Doubt) -> String {
    let (statistic, found, expected) = match doubt {
        Doubt::Labels => return "the observations take only two values; for labels, use --model probit".into(),
        Doubt::Support => return "the signal has values that the prior cannot draw; check --prior".into(),
        Doubt::Off { statistic, found, expected } => (statistic, found, expected),
    };
    let compared = |what: &str, advice: &str| {
        format!(
            "{what} is {}, where the model gives about {}; {advice}",
            significant(found, 3),
            significant(expected, 3)
        )
    };
    match statistic {
        Statistic::Observations if model.tensor().is_some() => compared(
            "the mean square of the observations",
            "scale them so that their noise has variance 1, and check --snr",
        ),
        Statistic::Observations => compared("the mean square of the observations", "check --snr, --noise and --prior"),
        Statistic::Spike => {
            compared("the largest singular value of the observations", "check --snr and --prior, and their mean")
        }
        Statistic::Side => {
            compared("the mean square of the side observations", "check `lambda`, and that their noise has variance 1")
        }
        Statistic::Signal => compared("the mean square of the signal", "check --prior and --density"),
        Statistic::Strength => {
            compared("the slope of the observations against what the signal gives", "--snr goes with its square")
        }
        Statistic::Noise { layer } => {
            let name = design_array(layer).name().to_owned();
            let what = format!("the mean squared distance of the outputs of `{name}` from what the signal gives");
            compared(&what, "check --noise and --snr, and that the design has one row for each output")
        }
    }
}

/// The remarks on the first sample of `--instance`, whose designs have these `scales`, and which raises these `doubts`.
pub fn remarks(spec: &OverlapSpec, model: &Model, first: &Instance, scales: &[f64], doubts: Vec<Doubt>) -> Remarks {
    let mut remarks = Remarks::default();
    let is_amp = spec.method == Some(Method::Amp);
    for (layer, (matrix, &scale)) in first.design_matrices(model).into_iter().zip(scales).enumerate() {
        if scale != 1.0 {
            let thresholds =
                if spec.theory.thresholds.is_some() { ", but the thresholds are those of 1/columns" } else { "" };
            remarks.notes.push(format!(
                "The entries of `{}` have the mean square {}/columns, and not 1/columns. The results are for that scale{thresholds}.",
                design_array(layer).name(),
                significant(scale, 3)
            ));
        }
        match design::flaw(matrix).map(|flaw| describe_flaw(layer, flaw)) {
            Some(flaw) if is_amp => remarks.warnings.push(flaw),
            Some(flaw) => {
                remarks.notes.push(format!("{flaw}. This method does not mind, but the prediction does not apply."))
            }
            None => {}
        }
    }
    if !spec.theory.no_theory && (spec.amp.learn.is_empty() || !spec.is_vamp()) {
        remarks.notes.push(if spec.is_vamp() {
            "The prediction is for a large matrix with this one's spectrum and random singular vectors, so it is only a guide."
                .into()
        } else if scales.is_empty() {
            "The prediction is for large instances that the model draws, and need not hold for these data.".into()
        } else {
            "The prediction is for large random designs of independent Gaussian entries, and need not hold for this one.".into()
        });
    }
    remarks.warnings.extend(doubts.into_iter().map(|doubt| describe_doubt(model, doubt)));
    if spec.sampling.samples > 1 {
        remarks.notes.push("The data were checked against the model in the first sample.".into());
    }
    remarks
}
