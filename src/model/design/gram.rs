//! The smaller Gram matrix A of a stored design: its eigenvalues, and (A + λ)⁻¹ for a λ that changes at every step.

use super::block::Block;
use super::spectrum::{DesignLaw, NEGLIGIBLE};
use crate::ensemble::EstimatedLaw;
use crate::error::{Collective, Error, Result};
use crate::operator::eigen::Eigendecomposition;
use crate::operator::tridiagonal::Tridiagonalisation;
use crate::operator::vector::{add_scaled, dot, update_all};
use crate::operator::{
    Buffer, Failure, IterativeResolvent, LinearOperator, OnShares, Outcome, Sites, SymmetricOperator,
};
use crate::parallel::Comm;
use crate::random::Key;
use std::cell::RefCell;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GramSolver {
    /// One rank factors A once. It takes the eigenvectors if they are wanted, or if A is singular.
    Factored { wants_eigenvectors: bool },
    /// Conjugate gradients on all ranks, to this relative residual. The eigenvalues are estimated, well enough for any λ
    /// above `least_shift` times their mean.
    Iterative { tolerance: f64, least_shift: f64 },
    /// θ is only multiplied, so A is left alone, and its mean eigenvalue stands for all.
    Absent,
}

pub enum GramInverse {
    /// These two are on the root,
    Tridiagonal(Tridiagonalisation),
    Eigenvectors(Eigendecomposition),
    /// and this is on the other ranks, or on all without a solver.
    Elsewhere,
    Iterative {
        tolerance: f64,
        last_solution: RefCell<Buffer>,
    },
}

/// −A, on shares of the shorter side.
fn minus_gram<'a>(block: &'a Block, comm: &'a Comm) -> impl SymmetricOperator + 'a {
    let product = move |x: &mut [f64]| {
        let image = match block.is_tall() {
            true => block.apply_transpose(&block.apply(x, comm), comm),
            false => block.apply(&block.apply_transpose(x, comm), comm),
        };
        update_all(x, &image, |_, image| -image);
    };
    OnShares { sites: Sites::new(block.short_side(), comm), product }
}

impl GramInverse {
    /// With the law of A's eigenvalues, whose mean is `mean_eigenvalue`. Collective.
    pub fn new(block: &Block, solver: GramSolver, mean_eigenvalue: f64, comm: &Comm) -> Collective<(Self, DesignLaw)> {
        match solver {
            GramSolver::Absent => Ok((Self::Elsewhere, DesignLaw::listed(vec![mean_eigenvalue]))),
            GramSolver::Factored { wants_eigenvectors } => {
                let gram = block.gram(comm);
                let factor = || -> Outcome<Self> {
                    let is_regular = |values: &[f64]| values[0] > NEGLIGIBLE * values[values.len() - 1];
                    let reduced = (!wants_eigenvectors).then(|| Tridiagonalisation::of(&gram)).transpose()?;
                    match reduced.filter(|reduced| is_regular(&reduced.eigenvalues)) {
                        Some(reduced) => Ok(Self::Tridiagonal(reduced)),
                        None => Eigendecomposition::of(gram).map(Self::Eigenvectors),
                    }
                };
                let inverse: Result<Self> = if comm.is_root() {
                    factor().map_err(|Failure(cause)| Error::input(cause))
                } else {
                    Ok(Self::Elsewhere)
                };
                let inverse = comm.agree(inverse)?;
                let eigenvalues = comm.share(0, || match &inverse {
                    Self::Tridiagonal(reduced) => reduced.eigenvalues.clone(),
                    Self::Eigenvectors(decomposed) => decomposed.eigenvalues.clone(),
                    Self::Elsewhere | Self::Iterative { .. } => Vec::new(),
                });
                Ok((inverse, DesignLaw::listed(eigenvalues)))
            }
            GramSolver::Iterative { tolerance, least_shift } => {
                let (matrix, probes) = (minus_gram(block, comm), Key { seed: 0, sample: 0 }.stream("spectrum"));
                let estimate = EstimatedLaw::new(&matrix, probes, &|_| Ok(vec![least_shift * mean_eigenvalue]));
                let estimate = estimate.map_err(|error| match error.into_inner() {
                    stop if stop.is_stop() => stop.on_every_rank(),
                    _ => Error::input(
                        "the design is too ill-conditioned for conjugate gradients at this noise; use --resolvent dense",
                    )
                    .on_every_rank(),
                })?;
                let of_minus_gram = estimate.law.rule();
                let (least, nodes) =
                    (NEGLIGIBLE * mean_eigenvalue, of_minus_gram.nodes.iter().zip(&of_minus_gram.weights));
                let rule = nodes.rev().map(|(node, &weight)| (least.max(-node), weight)).collect();
                let last_solution = RefCell::new(matrix.sites().zeros());
                Ok((Self::Iterative { tolerance, last_solution }, DesignLaw::Listed(Arc::new(rule))))
            }
        }
    }

    /// (A + `shift`)⁻¹b on shares, without its part in the null space of a factored A. Collective.
    pub fn solve(&self, block: &Block, shift: f64, b: &[f64], comm: &Comm) -> Outcome<Buffer> {
        let side = Sites::new(block.short_side(), comm);
        if let Self::Iterative { tolerance, last_solution } = self {
            return solve_from(&minus_gram(block, comm), shift, b, *tolerance, &mut last_solution.borrow_mut());
        }
        let (mut whole, mut share) = (side.gather(b), side.zeros());
        match self {
            Self::Tridiagonal(reduced) => reduced.solve(shift, &mut whole),
            Self::Eigenvectors(decomposed) => {
                let b = std::mem::replace(&mut whole, vec![0.0; side.n()]);
                let least = NEGLIGIBLE * decomposed.eigenvalues[side.n() - 1];
                for (k, value) in decomposed.eigenvalues.iter().enumerate().filter(|(_, value)| **value > least) {
                    let vector = decomposed.eigenvector(k);
                    add_scaled(&mut whole, dot(vector, &b) / (value + shift), vector);
                }
            }
            Self::Elsewhere | Self::Iterative { .. } => whole.fill(0.0),
        }
        comm.sum_into_shares(side.layout, &whole, &mut share);
        Ok(share)
    }
}

/// Corrects the `last` solution, if that is a better start than 0, and returns the new one. Collective.
fn solve_from(
    matrix: &dyn SymmetricOperator,
    shift: f64,
    b: &[f64],
    tolerance: f64,
    last: &mut Buffer,
) -> Outcome<Buffer> {
    let (side, mut product) = (matrix.sites(), matrix.sites().zeros());
    matrix.apply(last, &mut product)?;
    let mut residual = side.vector(|place| b[place] + product[place] - shift * last[place]);
    let mut share_left = (side.dot(&residual, &residual) / side.dot(b, b)).sqrt();
    let is_better = share_left < 1.0;
    if !is_better {
        (*last, residual, share_left) = (side.zeros(), Buffer::copy_of(b), 1.0);
    }
    if share_left > tolerance {
        let too_hard = "conjugate gradients did not converge, as the design is ill-conditioned; use --resolvent dense";
        let resolvent = IterativeResolvent::new(matrix, shift, tolerance / share_left);
        resolvent.solve(&residual, &mut product).map_err(|_| Failure(too_hard.into()))?;
        update_all(last, &product, |last, correction| last + correction);
    }
    Ok(last.clone())
}
