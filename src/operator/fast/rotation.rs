//! An orthogonal matrix F that is not stored, as a change of basis.

use super::chirp::{Chirp, Wave};
use super::haar::{HaarFactor, LazyHaar};
use super::hadamard::Hadamard;
use crate::operator::vector::update_all;
use crate::operator::{Diagonal, Outcome, Sites, SymmetricOperator};
use crate::random::Stream;
use std::cell::RefCell;

/// Every method is collective.
pub enum Rotation<'a> {
    /// It is its own transpose.
    Symmetric(Box<dyn SymmetricOperator + 'a>),
    Hadamard(Box<Hadamard<'a>>),
    Haar(RefCell<LazyHaar<'a>>),
}

impl<'a> Rotation<'a> {
    /// HS/√N. `signs` is this rank's share of S.
    pub fn hadamard(sites: Sites<'a>, signs: Diagonal) -> Self {
        Self::Hadamard(Box::new(Hadamard::new(sites, signs)))
    }

    /// SCS, for the DCT-IV.
    pub fn cosine(sites: Sites<'a>, signs: Diagonal) -> Self {
        Self::Symmetric(Box::new(Chirp::new(sites, Wave::Cosine, &signs)))
    }

    pub fn haar(sites: Sites<'a>, stream: Stream) -> Self {
        Self::Haar(RefCell::new(LazyHaar::new(sites, stream)))
    }

    /// x ← Fx.
    pub fn rotate(&self, x: &mut [f64]) -> Outcome<()> {
        self.multiply(HaarFactor::UTranspose, x)
    }

    /// `image` ← Fx.
    pub fn rotate_into(&self, x: &[f64], image: &mut [f64]) -> Outcome<()> {
        if let Self::Hadamard(matrix) = self {
            matrix.rotate_into(x, image);
            return Ok(());
        }
        update_all(image, x, |_, x| x);
        self.rotate(image)
    }

    /// x ← Fᵀx.
    pub fn rotate_back(&self, x: &mut [f64]) -> Outcome<()> {
        self.multiply(HaarFactor::U, x)
    }

    fn multiply(&self, factor: HaarFactor, x: &mut [f64]) -> Outcome<()> {
        match self {
            Self::Symmetric(matrix) => matrix.apply_in_place(x)?,
            Self::Hadamard(matrix) if matches!(factor, HaarFactor::U) => matrix.rotate_back(x),
            Self::Hadamard(matrix) => matrix.rotate(x),
            Self::Haar(haar) => haar.borrow_mut().multiply(factor, x),
        }
        Ok(())
    }
}
