//! The Ising model: H = −βσᵀJσ/2 − h·σ, with uniform spins as the prior.

use crate::gibbs::kernels::row_of;
use crate::gibbs::measure::{Gibbs, Site, VariableGroup};
use crate::model::{Energy, Prior, Variates};
use crate::operator::vector::{add_scaled, dot};

pub fn spins(n: usize) -> [VariableGroup; 1] {
    [VariableGroup { prior: Prior::rademacher(1), rows: n }]
}

#[derive(Clone)]
pub struct Ising<'a> {
    coupling: &'a [f64],
    beta: f64,
    field: &'a [f64],
    group: [VariableGroup; 1],
    spins: Vec<f64>,
    /// σ is `spins` times this, so that the global move σ → −σ leaves the caches as they are.
    sign: f64,
    /// J times `spins`.
    local_fields: Vec<f64>,
    /// A copy of J's diagonal, which would otherwise cost a cache miss per spin.
    diagonal: Vec<f64>,
}

impl<'a> Ising<'a> {
    /// `coupling` is the whole symmetric J, and may have a diagonal.
    pub fn new(coupling: &'a [f64], beta: f64, field: &'a [f64]) -> Self {
        let group = spins(field.len());
        let diagonal = coupling.iter().step_by(field.len() + 1).copied().collect();
        Self { coupling, beta, field, group, spins: Vec::new(), sign: 1.0, local_fields: Vec::new(), diagonal }
    }
}

impl Gibbs for Ising<'_> {
    fn groups(&self) -> &[VariableGroup] {
        &self.group
    }

    #[inline]
    fn values(&self, _: usize) -> &[f64] {
        &self.spins
    }

    fn reset(&mut self, state: &[Vec<f64>]) -> Energy {
        let spins = &state[0];
        self.spins.clone_from(spins);
        self.local_fields = self.coupling.chunks(spins.len()).map(|row| dot(row, spins)).collect();
        Energy::soft(-self.sign * dot(spins, self.field) - 0.5 * self.beta * dot(&self.local_fields, spins))
    }

    #[inline]
    fn propose(&mut self, Site { row, .. }: Site, value: &[f64]) -> Energy {
        let step = value[0] - self.spins[row];
        let coupled = step * (self.local_fields[row] + 0.5 * step * self.diagonal[row]);
        Energy::soft(-step * self.sign * self.field[row] - self.beta * coupled)
    }

    #[inline]
    fn accept(&mut self, Site { row, .. }: Site, value: &[f64]) {
        let step = value[0] - std::mem::replace(&mut self.spins[row], value[0]);
        add_scaled(&mut self.local_fields, step, row_of(self.coupling, row, self.spins.len()));
    }

    fn global_move(&mut self, beta: f64, variates: &mut Variates) -> f64 {
        let gain = 2.0 * self.sign * dot(&self.spins, self.field);
        if beta * gain < variates.logistic() {
            self.sign = -self.sign;
            return gain;
        }
        0.0
    }

    fn observe(&self, out: &mut Vec<f64>) {
        out.extend(self.spins.iter().map(|spin| self.sign * spin));
    }

    fn is_pairwise(&self) -> bool {
        true
    }
}
