//! `--method vamp`: its checks, and one instance's run. [`regression`] and [`spike`] set up its two matrix steps.

pub mod cost;
mod regression;
mod sample;
mod spike;
mod storing;

use super::spec::OverlapSpec;
use crate::bayes::vamp::learning::{Learned, LearnedPrior};
use crate::error::{Collective, Error, Result, require};
use crate::model::{Denoisers, Model};
use crate::operator::Failure;
use crate::store::Sample;
use sample::Interruption;

pub use sample::VampSample;
pub use storing::streamed;

/// Refuses what VAMP cannot take.
pub fn check(spec: &OverlapSpec, model: &Model) -> Result<()> {
    let is_matrix =
        model.tensor().is_some_and(|tensor| tensor.symmetric && tensor.order == 2) && model.hidden.is_empty();
    require!(
        spec.model.is_regression() || is_matrix,
        "--method vamp is for --model linear, probit and glm, and for a spiked matrix of --order 2"
    );
    require!(model.components() == 1, "--method vamp takes --rank 1 only");
    Denoisers::new(model).map_err(|reason| Error::input(reason).at("--method vamp"))?;
    require!(
        !is_matrix || spec.amp.learn.is_empty(),
        "--learn is for a regression; OAMP takes its spike from --instance"
    );
    require!(
        !(spec.amp.learn.contains(&Learned::Snr) && spec.has_side_channel()),
        "--learn snr does not go with a side channel, which fixes the scale of the signal"
    );
    Ok(())
}

/// A warning if `--learn prior` has nothing to learn. The rest of `--learn` still holds, so the setting is not idle.
pub fn unlearned_prior(spec: &OverlapSpec, model: &Model) -> Option<&'static str> {
    let law = model.priors[0].law.scalar().filter(|_| spec.is_vamp() && spec.amp.learn.contains(&Learned::Prior))?;
    let warning =
        "--learn prior learns nothing: it needs a sparse prior, a table or a mixture, whose weights it refits";
    (!LearnedPrior::new(law, &spec.amp.learn).learns_weights).then_some(warning)
}

impl VampSample<'_> {
    /// Collective.
    pub fn run(&self) -> Collective<Sample> {
        let data = self.site_data();
        let plan = self.plan(&data)?;
        if self.spec.save_instance {
            self.save_site_data(&data);
        }
        match if self.model.output().is_some() { self.regression(&data, plan) } else { self.spike(&data, plan) } {
            Ok(sample) => Ok(sample),
            Err(Interruption::Failure(Failure(cause))) => Ok(Sample { failure: Some(cause), ..Sample::default() }),
            Err(Interruption::Error(error)) => Err(error.on_every_rank()),
        }
    }
}
