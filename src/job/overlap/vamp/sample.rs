//! What both matrix steps take from an instance and from the settings.

use crate::bayes::message_passing::AmpPlan;
use crate::bayes::vamp::SiteData;
use crate::bayes::vamp::learning::{Learned, LearnedPrior};
use crate::error::{Collective, Error, SharedError, require};
use crate::job::overlap::matrices::Matrices;
use crate::job::overlap::passing;
use crate::job::overlap::spec::OverlapSpec;
use crate::model::{Instance, Model, SideChannel};
use crate::operator::{Failure, Sites};
use crate::runner::Context;

/// One instance under VAMP.
pub struct VampSample<'a> {
    pub spec: &'a OverlapSpec,
    /// The model of the data, and the one that VAMP assumes.
    pub model: &'a Model,
    pub student: &'a Model,
    pub side: &'a SideChannel,
    pub matrices: &'a Matrices,
    /// That of `--instance`.
    pub instance: Option<&'a Instance>,
    pub n: usize,
    pub context: &'a Context<'a>,
}

/// A sample ends early by an error that ends the run, or by a failure that is recorded with it.
pub(super) enum Interruption {
    Error(Error),
    Failure(Failure),
}

impl From<Failure> for Interruption {
    fn from(failure: Failure) -> Self {
        Self::Failure(failure)
    }
}

impl From<SharedError> for Interruption {
    fn from(error: SharedError) -> Self {
        Self::Error(error.into_inner())
    }
}

impl<'a> VampSample<'a> {
    pub(super) fn site_data(&self) -> SiteData<'a> {
        let sites = Sites::new(self.n, self.context.comm);
        self.context.phase("instance", 0.0, || match self.instance {
            Some(instance) => SiteData::of(instance, sites),
            None => SiteData::draw(&self.model.priors[0], self.side, self.context.key, sites),
        })
    }

    pub(super) fn plan(&self, data: &SiteData) -> Collective<AmpPlan> {
        let has_scale = data.side.is_some() && self.spec.amp.learn.contains(&Learned::Snr);
        let plan = || {
            require!(!has_scale, "--learn snr does not go with the side channel of the instance");
            passing::plan_for(self.spec, self.student, data.side.is_some(), data.signal.is_some())
        };
        plan().map_err(Error::on_every_rank)
    }

    pub(super) fn prior(&self, learned: &[Learned]) -> LearnedPrior {
        LearnedPrior::new(self.student.priors[0].law.scalar().expect("a prior of one coordinate"), learned)
    }

    /// Whether the prior has the same law as its opposite.
    pub(super) fn has_even_prior(&self) -> bool {
        self.student.priors[0].is_invariant(|row| row[0] = -row[0])
    }
}
