//! `sine`, `cosine` and `walsh`: J = SCS with J² = I, so that every function of J is linear in J.

use super::instance::Instance;
use super::profile::Profile;
use crate::operator::Outcome;
use crate::operator::buffer::Buffer;
use crate::operator::diagonal::Diagonal;
use crate::operator::fast::chirp::{Chirp, Wave};
use crate::operator::fast::hadamard::Hadamard;
use crate::operator::vector::{Space, update_all};

type Reflection<'a> = Box<dyn FnMut(&mut [f64]) + 'a>;

/// M = slope·(J − Tr J/N).
pub struct Involution<'a> {
    reflect: Reflection<'a>,
    mean_diagonal: f64,
    slope: f64,
    copy: Buffer,
}

impl<'a> Involution<'a> {
    /// Collective.
    pub fn wave(space: Space<'a>, profile: Profile, wave: Wave, signs: &Diagonal) -> Self {
        let mut chirp = Chirp::new(space, wave, signs);
        Self::new(space, profile, chirp.mean_diagonal, Box::new(move |x| chirp.reflect(x)))
    }

    pub fn walsh(space: Space<'a>, profile: Profile, signs: Diagonal) -> Self {
        let mut hadamard = Hadamard::new(space, signs);
        Self::new(space, profile, if space.n() == 1 { 1.0 } else { 0.0 }, Box::new(move |x| hadamard.reflect(x)))
    }

    fn new(space: Space, profile: Profile, mean_diagonal: f64, reflect: Reflection<'a>) -> Self {
        Self { reflect, mean_diagonal, slope: (profile.excess(1.0) - profile.excess(-1.0)) / 2.0, copy: space.zeros() }
    }
}

impl Instance for Involution<'_> {
    fn couple(&mut self, x: &mut [f64]) {
        (self.reflect)(x);
    }

    fn apply(&mut self, x: &mut [f64]) -> Outcome<()> {
        let (slope, mean_diagonal) = (self.slope, self.mean_diagonal);
        self.copy.copy_from_slice(x);
        (self.reflect)(x);
        update_all(x, &self.copy, move |image, x| slope * (image - mean_diagonal * x));
        Ok(())
    }

    fn centring_error(&self) -> f64 {
        self.slope * self.mean_diagonal
    }

    fn operator_norm(&mut self) -> f64 {
        self.slope * (1.0 + self.mean_diagonal.abs())
    }
}
