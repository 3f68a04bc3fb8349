//! The replica-symmetric potential of a finished run as a curve, which `plot` works out from the run's settings.

use super::matrices::MatrixChoice;
use super::spec::OverlapSpec;
use super::theory::{LEAST_SHARE, noise_share};
use crate::bayes::lambda_rule::LambdaRule;
use crate::bayes::replica::branches::{PotentialCurve, ReplicaProblem};
use crate::error::{Error, Result, require};
use crate::runner::Spec;

/// A random λ is taken at the centre of D_K.
pub fn curve(config: &toml::Table) -> Result<PotentialCurve> {
    let mut spec: OverlapSpec = config.clone().try_into().map_err(Error::input)?;
    require!(spec.inputs().is_empty(), "the potential is not drawn for a run that has read a file");
    require!(MatrixChoice::new(&mut spec, 1)?.is_plain(), "the potential is drawn for matrices of independent entries");
    require!(spec.is_matched(), "there is no potential for a --student-snr other than the snr of the data");
    let model = spec.model.model()?;
    require!(
        noise_share(&model).is_none_or(|share| share >= LEAST_SHARE),
        "the potential is infinite without noise; give the run a small --noise, such as 1e-6"
    );
    let rule = LambdaRule::new(&model, &spec.model.side(model.components())?, spec.sampling.n.unwrap_or(0));
    let curve = ReplicaProblem::new(&model, &rule.centre)?.potential()?;
    curve.ok_or_else(|| {
        Error::input(
            "the potential is a curve only if the overlap is one number: one layer or factor, with uncoupled columns",
        )
    })
}
