//! The coding of a user's labels.

use crate::error::{Result, require};
use crate::model::Model;
use crate::setting::choices;
use crate::store::Remarks;

/// Fair signs give so many labels 1 and no −1 once in a million times.
const DECISIVE_ONES: usize = 20;

choices! {
    pub enum LabelCoding {
        /// ±1, with 0 for a tie
        Signs = "signs",
        /// 0 and 1, or false and true, which stand for −1 and +1
        Binary = "binary",
    }
}

/// Whether the model's zeros could be these: a committee of even K ties, and a signal that is 0 in a whole column gives a
/// noiseless channel a column of zeros.
fn could_be_ties(model: &Model, labels: &[f64]) -> bool {
    let Some(channel) = model.output().map(|layer| &layer.channel) else { return false };
    let width = channel.width(model.components());
    let by_columns = labels.iter().enumerate().all(|(index, &y)| (y == 0.0) == (labels[index % width] == 0.0));
    channel.is_noiseless() && (by_columns || (channel.properties().pooled && model.components().is_multiple_of(2)))
}

impl LabelCoding {
    /// The coding that `samples` of labels show, unless one is `given`. It reads only as many as it needs.
    pub fn infer(
        model: &Model,
        given: Option<Self>,
        samples: impl Iterator<Item = Result<Vec<f64>>>,
        remarks: &mut Remarks,
    ) -> Result<Self> {
        let (mut ones, mut has_zero, mut has_other, mut are_ties) = (0, false, false, true);
        for labels in samples {
            let labels = labels?;
            ones += labels.iter().filter(|&&y| y == 1.0).count();
            has_zero |= labels.contains(&0.0);
            has_other |= labels.iter().any(|&y| y != 0.0 && y != 1.0);
            are_ties &= could_be_ties(model, &labels);
            if has_other || (has_zero && ones >= DECISIVE_ONES) {
                break;
            }
        }
        let is_binary = has_zero && !has_other;
        let coding =
            given.unwrap_or(if is_binary && (!are_ties || ones >= DECISIVE_ONES) { Self::Binary } else { Self::Signs });
        remarks.notes.push(match coding {
            Self::Signs => "The labels are read as ±1.".into(),
            Self::Binary => "The labels 0 and 1 are read as −1 and +1.".into(),
        });
        if given.is_none() && is_binary && are_ties {
            let chosen = if coding == Self::Binary { "−1" } else { "a tie" };
            remarks.warnings.push(format!(
                "the labels are all 0 or 1, and 0 could stand for −1 (--labels binary) or for a tie (--labels signs); it is \
                 read as {chosen}"
            ));
        } else if coding == Self::Signs && has_zero && !are_ties {
            remarks.warnings.push("some labels are 0, which this model gives only where θX is exactly 0".into());
        }
        Ok(coding)
    }

    /// Turns labels of this coding into signs.
    pub fn decode(self, labels: &mut [f64]) -> Result<()> {
        for (y, place) in labels.iter_mut().zip(1..).filter(|_| self == Self::Binary) {
            require!(
                *y == 0.0 || *y == 1.0,
                "binary labels must be 0 or 1, but one is {y}, at entry {place} (from 1); --labels signs reads ±1"
            );
            *y = 2.0 * *y - 1.0;
        }
        Ok(())
    }
}
