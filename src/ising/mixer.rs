//! One step of Anderson mixing towards a fixed point z = F(z).

use crate::checkpoint::{StateReader, StateWriter};
use crate::error::Collective;
use crate::operator::vector::{add_combination, update_all};
use crate::operator::{Buffer, Sites};
use ndarray::{Array1, Array2};
use ndarray_linalg::SolveC;

/// Earlier steps that are mixed.
pub const MEMORY: usize = 8;

/// Names in a checkpoint.
const PREVIOUS: &str = "mixer's last step";
const IMAGE_CHANGES: &str = "mixer's changes of F";
const RESIDUAL_CHANGES: &str = "mixer's changes of the residual";
const MILESTONE: &str = "mixer's milestone";

/// Combines the latest values of F so that the same combination of their residuals F(z) − z is least.
/// Methods are collective.
#[derive(Default)]
pub struct Mixer {
    /// F(z) and F(z) − z of the step before.
    previous: Option<(Buffer, Buffer)>,
    /// Their changes from step to step, oldest first.
    image_changes: Vec<Buffer>,
    residual_changes: Vec<Buffer>,
    /// The mean square residual when it last fell by a factor of four, and the steps since.
    milestone: Option<f64>,
    pub waited: usize,
}

impl Mixer {
    pub fn save(&self, sites: Sites, state: &mut StateWriter) {
        sites.save(state, PREVIOUS, self.previous.iter().flat_map(|(image, residual)| [image, residual]));
        sites.save(state, IMAGE_CHANGES, &self.image_changes);
        sites.save(state, RESIDUAL_CHANGES, &self.residual_changes);
        state.value(MILESTONE, &(self.milestone, self.waited));
    }

    pub fn restore(sites: Sites, state: &StateReader) -> Collective<Self> {
        let mut previous = sites.restore(state, PREVIOUS)?.into_iter();
        let (milestone, waited) = state.value(MILESTONE)?;
        Ok(Self {
            previous: previous.next().zip(previous.next()),
            image_changes: sites.restore(state, IMAGE_CHANGES)?,
            residual_changes: sites.restore(state, RESIDUAL_CHANGES)?,
            milestone,
            waited,
        })
    }

    /// Whether the next step is a plain one, for want of earlier steps.
    pub fn is_new(&self) -> bool {
        self.previous.is_none()
    }

    /// Writes the `next` z, from the `image` F(z). It takes the share `damping` of the mixed residual, and 1 is all of it.
    pub fn mix(&mut self, sites: Sites, z: &[f64], image: Buffer, damping: f64, next: &mut [f64]) {
        let mut residual = Buffer::copy_of(&image);
        update_all(&mut residual, z, |image, z| image - z);
        let size = sites.dot(&residual, &residual);
        // A residual at rounding level cannot fall further, and that is no stall.
        if size <= self.milestone.unwrap_or(f64::INFINITY) / 4.0 || size <= 1e-20 * sites.dot(z, z) {
            self.milestone = Some(size);
            self.waited = 0;
        }
        self.waited += 1;
        if let Some((mut image_change, mut residual_change)) = self.previous.take() {
            update_all(&mut image_change, &image, |old, new| old - new);
            update_all(&mut residual_change, &residual, |old, new| old - new);
            self.image_changes.push(image_change);
            self.residual_changes.push(residual_change);
        }
        if self.image_changes.len() > MEMORY {
            self.image_changes.remove(0);
            self.residual_changes.remove(0);
        }
        next.copy_from_slice(&image);
        let weights = self.weights(sites, &residual);
        add_combination(next, &weights, &self.image_changes);
        if damping < 1.0 {
            let mut mixed_residual = Buffer::copy_of(&residual);
            add_combination(&mut mixed_residual, &weights, &self.residual_changes);
            update_all(next, &mixed_residual, move |image, residual| image - (1.0 - damping) * residual);
        }
        self.previous = Some((image, residual));
    }

    /// The γ that makes residual + Σ γₖ·changeₖ least; none if the changes are degenerate.
    fn weights(&self, sites: Sites, residual: &[f64]) -> Vec<f64> {
        let changes = &self.residual_changes;
        let rows: Vec<Vec<f64>> = (0..changes.len()).map(|k| sites.dots(&changes[..=k], &changes[k])).collect();
        // A little ridge keeps nearly parallel changes from taking huge weights.
        let entry = |(i, j): (usize, usize)| rows[i.max(j)][i.min(j)] * if i == j { 1.0 + 1e-10 } else { 1.0 };
        let gram = Array2::from_shape_fn((rows.len(), rows.len()), entry);
        let target = -Array1::from(sites.dots(changes, residual));
        if rows.is_empty() { Vec::new() } else { gram.solvec(&target).map_or(Vec::new(), |weights| weights.to_vec()) }
    }
}
