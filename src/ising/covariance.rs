//! The covariance of the spins by linear response at fixed V, C = (diag(Vᵢ + 1/vᵢ) − βJ)⁻¹, as a stored matrix.
//!
//! With K the off-diagonal part of βJ, C⁻¹ = Λ − K, where Λᵢ = Vᵢ + 1/vᵢ − βJᵢᵢ is the *precision* of site i. What is
//! inverted is I − Λ^(−½)KΛ^(−½), and its excess E over I keeps all digits of a saturated spin's row.

use super::model::IsingModel;
use crate::checkpoint::{Checkpoint, Halt};
use crate::operator::dense::{Inverse, Inversion};
use crate::operator::vector::{dot, sum_of, update};
use crate::operator::{Blocks, Buffer, Diagonal, SymmetricMatrix};

/// Of one sample, or their prediction.
#[derive(Clone, Copy, Debug)]
pub struct Susceptibilities {
    /// χ = β·ΣᵢⱼCᵢⱼ/N.
    pub linear: f64,
    /// χ_SG = β²·ΣᵢⱼCᵢⱼ²/N.
    pub spin_glass: f64,
    /// 0 unless χ_SG comes from probes.
    pub spin_glass_stderr: f64,
}

/// βJ as a stored matrix. Methods are collective.
pub struct DenseCoupling<'a> {
    pub model: IsingModel<'a>,
    /// J.
    matrix: &'a SymmetricMatrix<f64>,
    /// βJᵢᵢ at this rank's sites.
    pub diagonal: Vec<f64>,
}

/// Vectors are this rank's shares.
pub struct Covariance {
    /// C.
    pub matrix: SymmetricMatrix<f64>,
    /// Cᵢᵢ.
    pub variances: Buffer,
    /// The Onsager term that belongs to those variances: Vᵢ = Λᵢ − 1/Cᵢᵢ + βJᵢᵢ.
    pub onsager: Buffer,
    /// Λ.
    pub precisions: Buffer,
    /// ln det(I − Λ^(−½)KΛ^(−½)).
    pub log_determinant: f64,
}

impl<'a> DenseCoupling<'a> {
    pub fn new(model: IsingModel<'a>, matrix: &'a SymmetricMatrix<f64>) -> Self {
        let IsingModel { sites, beta, .. } = model;
        let diagonal = matrix.diagonal(sites.comm)[sites.own()].iter().map(|entry| beta * entry).collect();
        Self { model, matrix, diagonal }
    }

    /// Λ.
    pub fn precisions(&self, onsager: &Diagonal, variances: &[f64]) -> Buffer {
        let mut precisions = Buffer::copy_of(&self.diagonal);
        onsager.combine(0, &mut precisions, |diagonal, onsager| onsager - diagonal);
        update(&mut precisions, variances, |onsager, variance| onsager + variance.recip());
        precisions
    }

    /// N³ flops. It is `None` unless Λ − K is positive definite. An earlier launch may have `begun` the inversion.
    pub fn covariance(
        &self,
        precisions: Buffer,
        begun: Option<Inversion<f64>>,
        checkpoint: Checkpoint,
    ) -> Result<Option<Covariance>, Halt> {
        let Self { model: IsingModel { sites, beta, .. }, matrix, .. } = *self;
        if sites.comm.any(!precisions.iter().all(|precision| *precision > 0.0 && precision.is_finite())) {
            return Ok(None);
        }
        let scales: Vec<f64> = sites.gather(&precisions).iter().map(|precision| precision.sqrt().recip()).collect();
        let scaled_coupling = || {
            SymmetricMatrix::from_rows(Blocks::on(sites.n(), sites.comm), |i, row| {
                row.copy_from_slice(matrix.row(i));
                scale_row(row, &scales, beta);
                row[i] = 0.0;
            })
        };
        let inversion = begun.unwrap_or_else(|| Inversion::new(scaled_coupling(), 1.0));
        let Some(Inverse { mut excess, log_determinant }) = inversion.finish(sites.comm, checkpoint)? else {
            return Ok(None);
        };
        let on_diagonal = &excess.diagonal(sites.comm)[sites.own()];
        let variances = sites.vector(|i| (1.0 + on_diagonal[i]) / precisions[i]);
        // The plain Λᵢ − 1/Cᵢᵢ would lose every digit for a saturated spin.
        let self_coupling = &self.diagonal;
        let onsager = sites.vector(|i| on_diagonal[i] / variances[i] + self_coupling[i]);
        excess.add_to_diagonal(1.0);
        excess.update_rows(|row| scale_row(row, &scales, 1.0));
        Ok(Some(Covariance { matrix: excess, variances, onsager, precisions, log_determinant }))
    }
}

/// Aᵢⱼ ← factor·sᵢAᵢⱼsⱼ, for a row of a lower triangle.
pub(super) fn scale_row(row: &mut [f64], scales: &[f64], factor: f64) {
    let of_row = factor * scales[row.len() - 1];
    update(row, &scales[..row.len()], move |entry, scale| entry * of_row * scale);
}

impl Covariance {
    /// Collective.
    pub fn susceptibilities(&self, IsingModel { sites, beta, .. }: IsingModel) -> Susceptibilities {
        let mut sums = [0.0; 2];
        for (diagonal, below) in self.matrix.rows().filter_map(<[f64]>::split_last) {
            sums[0] += diagonal + 2.0 * sum_of(below, below, |entry, _| entry);
            sums[1] += diagonal * diagonal + 2.0 * dot(below, below);
        }
        sites.comm.sum_each(&mut sums);
        let [entries, squares] = sums.map(|sum| sum / sites.n() as f64);
        Susceptibilities { linear: beta * entries, spin_glass: beta * beta * squares, spin_glass_stderr: 0.0 }
    }
}
