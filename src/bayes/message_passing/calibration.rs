//! Whether the last iterate's variances are borne out by the data. [`super::residuals`] has the identities.

use super::data::{DistributedInstance, GaussianFields};
use super::iteration::{AmpState, times};
use super::residuals::Residuals;
use crate::model::{Channel, Denoisers};
use crate::numeric::small::{inner, trace};

/// Few rows lie near a sharp threshold, so the scores of a sign channel may miss by this factor more.
pub const SIGN_SLACK: f64 = 2.0;
/// On its way AMP lags behind its variances or runs ahead of them, by up to this factor more.
const TRANSIENT_SLACK: f64 = 10.0;
/// Fields of less precision than this, relative to the signal, hardly move the estimate.
const LEAST_PRECISION: f64 = 0.1;

#[derive(Clone, Copy, Debug)]
pub struct Calibration {
    /// The mean square of the residuals over AMP's claim, in the layer or block that is furthest off.
    pub ratio: f64,
    /// Whether that is further from 1 than chance explains.
    pub is_off: bool,
}

/// The residuals B − Am of a block under a tensor of this order. `None` if the fields are too weak to matter.
fn field_residuals(
    denoisers: &Denoisers,
    data: &DistributedInstance,
    state: &AmpState,
    index: usize,
    order: usize,
) -> Option<Residuals> {
    let block = &state.blocks[index];
    let GaussianFields { precision, field } = block.fields.plus(&data.sides[index]);
    let (rows, expected) = (field.nrows() as f64, times(&block.mean, &precision));
    // AMP leaves out the entries with a repeated index, which are a share of up to p²/n of B.
    let left_out = inner(&expected, &expected) * (order.pow(2) as f64 / rows).powi(2);
    let information = rows * trace(&(&precision - precision.dot(&block.variance).dot(&precision)));
    let residuals = field - expected;
    let squares = inner(&residuals, &residuals);
    let matters = inner(&precision, &denoisers.second_moments[index]) > LEAST_PRECISION && left_out < information;
    matters.then_some(Residuals { squares, information, count: residuals.len() })
}

impl Calibration {
    pub const UNKNOWN: Self = Self { ratio: f64::NAN, is_off: false };

    /// Whether an even channel, whose input has this variance and this mean square, is near its fixed point 0. Both sides
    /// of its identity vanish there.
    pub fn is_silent(channel: &Channel, variance: f64, moment: f64) -> bool {
        channel.properties().even && variance > 0.9 * moment
    }

    /// The residuals may miss their claim by the factor `slack` more than chance explains.
    pub fn judge(residuals: Residuals, slack: f64, may_be_small: bool, is_transient: bool) -> Self {
        let ratio = residuals.ratio();
        let allowed = residuals.allowed_factor() * slack * if is_transient { TRANSIENT_SLACK } else { 1.0 };
        Self { ratio, is_off: ratio > allowed || (ratio * allowed < 1.0 && !may_be_small && !is_transient) }
    }

    /// `is_transient` says that the run was still on its way. Residuals within ten times the `tolerance` are never off.
    pub fn of(
        denoisers: &Denoisers,
        data: &DistributedInstance,
        state: &AmpState,
        tolerance: f64,
        is_transient: bool,
    ) -> Self {
        let judge = |residuals, slack, may_be_small| Self::judge(residuals, slack, may_be_small, is_transient);
        let of_layers = denoisers.model.layers().zip(&state.layers).enumerate().map(|(index, (layer, own))| {
            if !layer.channel.properties().linear {
                let variance = state.blocks[index].variance[[0, 0]];
                let is_silent = Self::is_silent(&layer.channel, variance, denoisers.mean_square(index));
                return if is_silent { Self::UNKNOWN } else { judge(own.residuals, SIGN_SLACK, true) };
            }
            let unresolved = (10.0 * tolerance).powi(2) * denoisers.mean_square(index);
            let is_resolved = own.residuals.variance().max(own.residuals.claimed_variance()) > unresolved;
            let calibration = judge(own.residuals, 1.0, layer.channel.is_noiseless());
            Self { is_off: calibration.is_off && is_resolved, ..calibration }
        });
        let of_tensor = denoisers.model.tensor().into_iter().flat_map(|tensor| {
            let blocks = denoisers.hidden.len()..state.blocks.len();
            blocks.filter_map(move |index| field_residuals(denoisers, data, state, index, tensor.order))
        });
        let all = of_layers.chain(of_tensor.map(|residuals| judge(residuals, 1.0, false)));
        let distance = |calibration: &Self| calibration.ratio.ln().abs();
        let worst = all
            .filter(|calibration| !calibration.ratio.is_nan())
            .max_by(|a, b| a.is_off.cmp(&b.is_off).then(distance(a).total_cmp(&distance(b))));
        worst.unwrap_or(Self::UNKNOWN)
    }
}
