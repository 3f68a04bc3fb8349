//! A design that is given entry by entry. It is not rescaled, and its own singular values are its law.

use super::block::Block;
use super::gram::{GramInverse, GramSolver};
use super::solving::{Design, Solution, Target};
use super::spectrum::{DesignLaw, DesignSpectrum, Variances};
use crate::error::{Collective, Error};
use crate::operator::vector::{dot, pieces, update, update_all};
use crate::operator::{Buffer, Outcome, Sites};
use crate::parallel::{Comm, blas};
use ndarray::{Array1, ArrayView2, s};

/// The singular vectors that are formed at a time.
const VECTORS: usize = 256;

pub struct StoredDesign {
    block: Block,
    solver: GramSolver,
    inverse: GramInverse,
    pub law: DesignLaw,
    /// With θ's own scale.
    spectrum: DesignSpectrum,
    /// That of a row's length.
    pub mean_square: f64,
}

impl StoredDesign {
    /// Collective.
    pub fn new(block: Block, solver: GramSolver, comm: &Comm) -> Collective<Self> {
        let (shape, total) = (block.shape, comm.sum(dot(&block.entries, &block.entries)));
        let mean_square = total / shape.rows as f64;
        if !(1e-60..1e60).contains(&mean_square) {
            let message = format!("the design's rows have the mean square length {mean_square:e}; scale it");
            return Err(Error::input(message).on_every_rank());
        }
        let (inverse, law) = GramInverse::new(&block, solver, total / block.short_side() as f64, comm)?;
        let mut spectrum = law.spectrum(shape.rows as f64 / shape.columns as f64);
        // The mean of an estimated law is random, above all if θ has a mean, and must not move the other eigenvalues.
        let DesignLaw::Listed(squares) = &law else { unreachable!("a stored design lists its law") };
        let scale = squares.sum(|square| square) * block.short_side() as f64 / shape.rows as f64;
        spectrum.nonzero.nodes.iter_mut().for_each(|square| *square *= scale);
        Ok(Self { block, solver, inverse, law, spectrum, mean_square })
    }

    /// `comm` is the group that has made it.
    pub fn on<'a>(&'a self, comm: &'a Comm) -> impl Design + 'a {
        OnRanks { design: self, comm }
    }

    pub fn is_factored(&self) -> bool {
        matches!(self.solver, GramSolver::Factored { .. })
    }

    /// Whether the squared lengths of the columns differ by more than their mean, beyond chance. Collective.
    pub fn has_uneven_columns(&self, comm: &Comm) -> bool {
        let (block, mut squares) = (&self.block, vec![0.0; self.block.shape.columns]);
        for row in 0..block.rows.len() {
            update(&mut squares[block.columns.clone()], block.row(row), |sum, entry| sum + entry * entry);
        }
        comm.sum_each(&mut squares);
        let squares = Array1::from(squares);
        squares.std(0.0) > (1.0 + 3.0 / (block.shape.rows as f64).sqrt()) * squares.sum() / squares.len() as f64
    }

    /// In falling order; `None` if they are only estimated.
    pub fn singular_values(&self) -> Option<Vec<f64>> {
        let (GramSolver::Factored { .. }, DesignLaw::Listed(squares)) = (self.solver, &self.law) else { return None };
        Some(squares.nodes.iter().rev().map(|square| square.sqrt()).collect())
    }

    /// Σₖ ℓₖ/(σ + τℓₖ)·vₖᵢ² over the right singular vectors vₖ, for each of this rank's `sites`. It is `None` unless the
    /// eigenvectors were wanted. Collective.
    fn information(&self, at: Variances, sites: usize, comm: &Comm) -> Option<Array1<f64>> {
        let (GramSolver::Factored { wants_eigenvectors: true }, DesignLaw::Listed(squares)) = (self.solver, &self.law)
        else {
            return None;
        };
        let (block, side, mut sums) = (&self.block, self.block.short_side(), Array1::zeros(sites));
        for modes in pieces(squares.nodes.partition_point(|&square| square == 0.0)..side, VECTORS) {
            let vectors: Vec<f64> = comm.share(0, || match &self.inverse {
                GramInverse::Eigenvectors(all) => modes.clone().flat_map(|k| all.eigenvector(k)).copied().collect(),
                _ => unreachable!("the root has the eigenvectors that were wanted"),
            });
            let vectors = ArrayView2::from_shape((modes.len(), side), &vectors).expect("whole vectors");
            // θᵀ turns a left singular vector into √ℓ times the right one.
            let weight =
                |square: f64| (if block.is_tall() { square } else { 1.0 }) / (at.observation + at.guess * square);
            let weights: Array1<f64> = squares.nodes[modes].iter().map(|&square| weight(square)).collect();
            let right = || match block.is_tall() {
                true => vectors.slice(s![.., Sites::new(side, comm).own()]).to_owned(),
                false => vectors.dot(&block.view()),
            };
            sums += &weights.dot(&blas::on_its_own_threads(right).pow2());
        }
        Some(sums)
    }
}

struct OnRanks<'a> {
    design: &'a StoredDesign,
    comm: &'a Comm,
}

impl Design for OnRanks<'_> {
    fn sites(&self) -> Sites<'_> {
        Sites::new(self.design.block.shape.columns, self.comm)
    }

    fn rows(&self) -> Sites<'_> {
        Sites::new(self.design.block.shape.rows, self.comm)
    }

    fn mean_square(&self) -> f64 {
        self.design.mean_square
    }

    fn apply(&self, x: &[f64]) -> Outcome<Buffer> {
        Ok(self.design.block.apply(x, self.comm))
    }

    fn target(&self, values: Buffer) -> Outcome<Target> {
        Ok(Target { values, coordinates: Buffer::zeros(0), unreached: 0.0 })
    }

    /// θθᵀ gives g directly, and θᵀθ gives e = (σ + τθᵀθ)⁻¹θᵀ(p − θr). Where θ does not reach all rows, σg = p − θ(r + τe).
    fn solve(&self, p: &Target, r: &[f64], at: Variances, e: &mut [f64], g: Option<&mut [f64]>) -> Outcome<Solution> {
        let (StoredDesign { block, inverse, spectrum, .. }, comm) = (self.design, self.comm);
        let Variances { guess: tau, observation: sigma } = at;
        let mut residual = block.apply(r, comm);
        update_all(&mut residual, &p.values, |fit, p| p - fit);
        let (step, on_rows) = if block.is_tall() {
            (inverse.solve(block, sigma / tau, &block.apply_transpose(&residual, comm), comm)?, None)
        } else {
            let on_rows = inverse.solve(block, sigma / tau, &residual, comm)?;
            (block.apply_transpose(&on_rows, comm), (spectrum.rank_share == spectrum.alpha).then_some(on_rows))
        };
        update_all(e, &step, move |_, step| step / tau);
        let scores = match on_rows {
            Some(on_rows) => self.rows().vector(|row| on_rows[row] / tau),
            None => {
                let gained = block.apply(&step, comm);
                self.rows().vector(|row| (residual[row] - gained[row]) / sigma)
            }
        };
        g.into_iter().for_each(|g| g.copy_from_slice(&scores));
        let (score_square, misfit) = (self.rows().dot(&scores, &scores), self.rows().dot(&scores, &residual));
        Ok(Solution { traces: spectrum.traces(at), score_square, misfit })
    }

    fn ln_gain(&self, at: Variances) -> f64 {
        self.sites().n() as f64 * self.design.spectrum.ln_gain(at)
    }

    fn site_information(&self, at: Variances) -> Option<Buffer> {
        let sums = self.design.information(at, self.sites().own().len(), self.comm)?;
        Some(self.sites().vector(|site| sums[site]))
    }

    fn visit_rows(&self, visit: &mut dyn FnMut(usize, usize, &[f64])) -> Outcome<()> {
        let block = &self.design.block;
        block.rows.clone().enumerate().for_each(|(own, row)| visit(row, block.columns.start, block.row(own)));
        Ok(())
    }
}
