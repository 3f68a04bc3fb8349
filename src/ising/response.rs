//! Linear response from products with J alone. With D = diag √v, C = D(I − D(βJ − V)D)⁻¹D.

use super::covariance::Susceptibilities;
use super::model::IsingModel;
use super::onsager::OnsagerTerm;
use crate::numeric::statistics::Mean;
use crate::operator::vector::update_all;
use crate::operator::{Buffer, Diagonal, Failure, IterativeResolvent, Outcome, Sites, SymmetricOperator};
use crate::random::Stream;

/// The random vectors that estimate χ_SG. Each errs by about √(2/N) of it, and by more near an instability.
pub const PROBES: usize = 16;
/// The residual of a solve, as a share of its right-hand side. χ is a quadratic form, so conjugate gradients leave an
/// error of the order of its square.
const TOLERANCE: f64 = 1e-7;
/// The same for a solve within an Onsager term, whose error enters χ as it is.
pub const TERM_TOLERANCE: f64 = 1e-9;

/// How a solution answers a small change of the field. Methods are collective.
#[derive(Clone, Copy)]
pub struct Response<'a> {
    pub model: IsingModel<'a>,
    pub m: &'a [f64],
    pub variances: &'a [f64],
    pub onsager: &'a Diagonal,
}

/// x ↦ D·δz, where δz is the change of the cavity field when m changes by δm = Dx.
struct Feedback<'a> {
    response: Response<'a>,
    /// D.
    weights: Buffer,
    /// V stays fixed without it.
    term: Option<&'a dyn OnsagerTerm>,
}

impl SymmetricOperator for Feedback<'_> {
    fn sites(&self) -> Sites<'_> {
        self.response.model.sites
    }

    fn apply_in_place(&self, x: &mut [f64]) -> Outcome<()> {
        let Response { model, m, variances, onsager } = self.response;
        update_all(x, &self.weights, |x, weight| x * weight);
        let mut field_change = model.cavity_field(x, &model.coupled(x)?, onsager);
        if let Some(term) = self.term {
            // δv = −2m·δm, and δz gains −m·δV.
            update_all(x, m, |change, m| -2.0 * m * change);
            let onsager_change = term.change(variances, x)?;
            x.copy_from_slice(m);
            onsager_change.multiply(0, x);
            update_all(&mut field_change, x, |change, reaction| change - reaction);
        }
        x.copy_from_slice(&field_change);
        update_all(x, &self.weights, |x, weight| x * weight);
        Ok(())
    }
}

impl<'a> Response<'a> {
    /// δm for the change `field_change` of θh.
    fn answer(self, term: Option<&'a dyn OnsagerTerm>, mut field_change: Buffer) -> Outcome<Buffer> {
        let (sites, variances) = (self.model.sites, self.variances);
        let feedback = Feedback { response: self, weights: sites.vector(|i| variances[i].sqrt()), term };
        let mut answer = sites.zeros();
        update_all(&mut field_change, &feedback.weights, |change, weight| change * weight);
        IterativeResolvent::new(&feedback, 1.0, TOLERANCE).solve(&field_change, &mut answer).map_err(|_| unstable())?;
        update_all(&mut answer, &feedback.weights, |x, weight| x * weight);
        Ok(answer)
    }

    /// β times the change of the mean of m, as all fields θhᵢ grow by one. With a `term`, V follows m as that says.
    pub fn susceptibility(self, term: Option<&'a dyn OnsagerTerm>) -> Outcome<f64> {
        let IsingModel { sites, beta, .. } = self.model;
        Ok(beta * sites.mean(&self.answer(term, sites.vector(|_| 1.0))?))
    }

    /// χ from one solve, and χ_SG from the mean of ‖Cx‖² over vectors x of random signs.
    pub fn susceptibilities(self, stream: Stream) -> Outcome<Susceptibilities> {
        let IsingModel { sites, beta, .. } = self.model;
        let mut spin_glass = Mean::default();
        for probe in 0..PROBES {
            let answer = self.answer(None, sites.signs(stream.lane(probe)))?;
            spin_glass.add(beta * beta * sites.dot(&answer, &answer) / sites.n() as f64);
        }
        let linear = self.susceptibility(None)?;
        Ok(Susceptibilities { linear, spin_glass: spin_glass.value(), spin_glass_stderr: spin_glass.stderr() })
    }
}

/// For an m at which the free energy's Hessian is not positive definite.
pub fn unstable() -> Failure {
    Failure("m has no correlations, since it is not at a stable minimum of the TAP free energy".into())
}
