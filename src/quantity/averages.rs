//! Running means over samples, entry by entry.

use super::declaration::{Averaging, Quantity};
use super::record::{Axis, Record};
use crate::numeric::statistics::{Estimate, Mean};

#[derive(Clone)]
struct Running {
    quantity: Quantity,
    axes: Vec<Axis>,
    /// Empty until a sample has the quantity.
    means: Vec<Mean>,
}

impl Running {
    fn add(&mut self, axes: &[Axis], values: impl ExactSizeIterator<Item = f64>) {
        if self.means.is_empty() {
            self.axes = axes.to_vec();
            self.means.resize(values.len(), Mean::default());
        }
        let is_of_squares = self.quantity.averaging == Averaging::RootMeanSquare;
        let terms = values.map(|value| if is_of_squares { value * value } else { value });
        self.means.iter_mut().zip(terms).for_each(|(mean, term)| mean.add(term));
    }

    fn estimates(&self) -> impl Iterator<Item = Estimate> {
        self.means.iter().map(|mean| match self.quantity.averaging {
            Averaging::RootMeanSquare => {
                let value = mean.value().sqrt();
                Estimate { value, stderr: mean.stderr() / (2.0 * value).max(f64::MIN_POSITIVE) }
            }
            _ => Estimate { value: mean.value(), stderr: mean.stderr() },
        })
    }
}

#[derive(Clone)]
pub struct Averages {
    running: Vec<Running>,
    samples_per_record: f64,
}

impl Averages {
    /// Follows each quantity's own rule.
    pub fn of(quantities: impl IntoIterator<Item = Quantity>) -> Self {
        let averaged = quantities.into_iter().filter(|quantity| quantity.averaging != Averaging::NotAveraged);
        let running = averaged.map(|quantity| Running { quantity, axes: Vec::new(), means: Vec::new() }).collect();
        Self { running, samples_per_record: 1.0 }
    }

    /// For quantities that each take two samples to measure.
    pub fn of_pairs(self) -> Self {
        Self { samples_per_record: 2.0, ..self }
    }

    pub fn add(&mut self, sample: &Record) {
        for running in &mut self.running {
            if let Some(array) = sample.find(&running.quantity) {
                running.add(&array.axes, array.values.iter().copied());
            }
        }
    }

    /// Counts the mean of two samples, which are not independent, as one.
    pub fn add_midpoint(&mut self, first: &Record, second: &Record) {
        for running in &mut self.running {
            if let (Some(a), Some(b)) = (first.find(&running.quantity), second.find(&running.quantity)) {
                running.add(&a.axes, a.values.iter().zip(&b.values).map(|(a, b)| (a + b) / 2.0));
            }
        }
    }

    fn measured(&self) -> impl Iterator<Item = &Running> {
        self.running.iter().filter(|running| !running.means.is_empty())
    }

    /// The standard errors alone, times `factor`.
    pub fn standard_errors(&self, factor: f64) -> Record {
        let mut record = Record::default();
        for running @ Running { quantity, axes, .. } in self.measured() {
            let errors = running.estimates().map(|estimate| factor * estimate.stderr).collect();
            record.store_over(&quantity.average().stderr(), axes.clone(), errors);
        }
        record
    }

    /// The average, its standard error and its count, for each quantity that some sample had.
    pub fn into_record(self) -> Record {
        let mut record = self.standard_errors(1.0);
        for running @ Running { quantity, axes, means } in self.measured() {
            let values = running.estimates().map(|estimate| estimate.value).collect();
            record.store_over(&quantity.average(), axes.clone(), values);
            let counts = means.iter().map(|mean| self.samples_per_record * mean.count()).collect();
            record.store_over(&quantity.average().count(), axes.clone(), counts);
        }
        record
    }
}
