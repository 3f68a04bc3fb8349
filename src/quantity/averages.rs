//! Running means over samples, entry by entry.

use super::declaration::{Averaging, Quantity};
use super::record::{Axis, Record};
use crate::numeric::statistics::Mean;

struct Running {
    quantity: Quantity,
    axes: Vec<Axis>,
    /// Empty until a sample has the quantity.
    means: Vec<Mean>,
}

pub struct Averages(Vec<Running>);

impl Averages {
    /// Follows each quantity's own rule.
    pub fn of(quantities: impl IntoIterator<Item = Quantity>) -> Self {
        let averaged = quantities.into_iter().filter(|quantity| quantity.averaging != Averaging::NotAveraged);
        Self(averaged.map(|quantity| Running { quantity, axes: Vec::new(), means: Vec::new() }).collect())
    }

    pub fn add(&mut self, sample: &Record) {
        for Running { quantity, axes, means } in &mut self.0 {
            let Some(array) = sample.find(quantity) else { continue };
            if means.is_empty() {
                axes.clone_from(&array.axes);
                means.resize(array.values.len(), Mean::default());
            }
            means.iter_mut().zip(&array.values).for_each(|(mean, &value)| mean.add(value));
        }
    }

    /// The average and its standard error, for each quantity that some sample had.
    pub fn into_record(self) -> Record {
        let mut record = Record::default();
        for Running { quantity, axes, means } in self.0.into_iter().filter(|running| !running.means.is_empty()) {
            let average = quantity.average();
            record.store_over(&average, axes.clone(), means.iter().map(Mean::value).collect());
            record.store_over(&average.stderr(), axes, means.iter().map(Mean::stderr).collect());
        }
        record
    }
}
