//! The Ising model: H = −βσᵀJσ/2 − h·σ, with uniform spins as the prior.

use crate::gibbs::measure::{Gibbs, Group, Site};
use crate::gibbs::tilt::{self, Symmetry, Tilt, Turn};
use crate::model::energy::Energy;
use crate::model::prior::Prior;
use crate::model::variates::Variates;
use crate::operator::vector::{add_scaled, dot};

#[derive(Clone)]
pub struct Ising<'a> {
    coupling: &'a [f64],
    beta: f64,
    group: [Group; 1],
    tilt: [Tilt; 1],
    flip: [Symmetry; 1],
    spins: [Vec<f64>; 1],
    /// Jσ.
    local_fields: Vec<f64>,
    /// A copy of J's diagonal, which would otherwise cost a cache miss per spin.
    diagonal: Vec<f64>,
}

impl<'a> Ising<'a> {
    /// `coupling` is the whole symmetric J, and may have a diagonal.
    pub fn new(coupling: &'a [f64], beta: f64, field: &[f64]) -> Self {
        let n = field.len();
        Self {
            coupling,
            beta,
            group: [Group { prior: Prior::rademacher(1), rows: n }],
            tilt: [Tilt::new(vec![0.0], field.to_vec())],
            flip: [Symmetry { turn: Turn::Flip(0), tilts: vec![0] }],
            spins: [vec![0.0; n]],
            local_fields: vec![0.0; n],
            diagonal: coupling.iter().step_by(n + 1).copied().collect(),
        }
    }
}

impl Gibbs for Ising<'_> {
    fn groups(&self) -> &[Group] {
        &self.group
    }

    #[inline]
    fn values(&self, _: usize) -> &[f64] {
        &self.spins[0]
    }

    fn reset(&mut self, state: &[Vec<f64>]) -> Energy {
        let spins = &state[0];
        self.spins[0].clone_from(spins);
        self.local_fields = self.coupling.chunks(spins.len()).map(|row| dot(row, spins)).collect();
        Energy::soft(self.tilt[0].energy(spins) - 0.5 * self.beta * dot(&self.local_fields, spins))
    }

    #[inline]
    fn propose(&mut self, Site { row, .. }: Site, value: &[f64]) -> Energy {
        let (old, new) = (self.spins[0][row], value[0]);
        let coupled = (new - old) * (self.local_fields[row] + 0.5 * (new - old) * self.diagonal[row]);
        Energy::soft(self.tilt[0].coordinate_change(row, &[old], 0, new) - self.beta * coupled)
    }

    #[inline]
    fn accept(&mut self, Site { row, .. }: Site, value: &[f64]) {
        let n = self.local_fields.len();
        let step = value[0] - std::mem::replace(&mut self.spins[0][row], value[0]);
        add_scaled(&mut self.local_fields, step, &self.coupling[row * n..][..n]);
    }

    fn jump(&mut self, beta: f64, variates: &mut Variates) -> f64 {
        tilt::jump(&mut self.tilt, &self.spins, &self.flip, beta, variates)
    }

    fn observe(&self, out: &mut Vec<f64>) {
        self.tilt[0].observe(&self.spins[0], out);
    }

    fn is_pairwise(&self) -> bool {
        true
    }
}
