//! The covariance of the spins by linear response at fixed V, C = (diag(Vᵢ + 1/vᵢ) − βJ)⁻¹, as a stored matrix.
//!
//! With K the off-diagonal part of βJ, C⁻¹ = Λ − K, where Λᵢ = Vᵢ + 1/vᵢ − βJᵢᵢ is the *precision* of site i. What is
//! inverted is I − Λ^(−½)KΛ^(−½), and its excess E over I keeps all digits of a saturated spin's row.

use super::model::IsingModel;
use crate::checkpoint::{Checkpoint, Halt};
use crate::operator::dense::{INVERSION, Inverse, Inversion};
use crate::operator::vector::{dot, sum_of, update};
use crate::operator::{Accuracy, Blocks, Buffer, Diagonal, Real, Rough, SymmetricMatrix};

/// The correlations of a lattice fall to subnormal numbers in single precision, which are slow. So a rough inversion
/// adds this to each scaled coupling, and no spin may be so saturated that its row would feel that.
const ROUGH_OFFSET: f64 = 1e-14;
const LARGEST_ROUGH_PRECISION: f64 = 1e8;

/// How one inversion is done.
#[derive(Clone, Copy)]
pub struct InversionRun<'a> {
    /// A rough one is in single precision.
    pub accuracy: Accuracy,
    pub checkpoint: Checkpoint<'a>,
    /// Whether it is the one that an earlier launch has saved.
    pub is_resumed: bool,
}

impl InversionRun<'_> {
    /// Exact, and without checkpoints.
    pub const PLAIN: Self = Self { accuracy: Accuracy::Exact, checkpoint: Checkpoint::NONE, is_resumed: false };
}

/// Of one sample.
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

    /// Whether a rough inversion is faster at these precisions, and right to about six digits in every row.
    pub fn suits_rough(&self, precisions: &[f64]) -> bool {
        let sites = self.model.sites;
        sites.n() >= Rough::LEAST_N
            && !sites.comm.any(precisions.iter().any(|&precision| precision > LARGEST_ROUGH_PRECISION))
    }

    /// Inverts I − SKS for the diagonal S of `scales`, with this `offset` on its other entries.
    fn invert<T: Real>(&self, scales: &[f64], offset: f64, run: InversionRun) -> Result<Option<Inverse<T>>, Halt> {
        let Self { model: IsingModel { sites, beta, .. }, matrix, .. } = *self;
        let blocks = Blocks::on(sites.n(), sites.comm);
        let scaled_coupling = || {
            SymmetricMatrix::from_rows(blocks, |i, row| {
                row.copy_from_slice(matrix.row(i));
                scale_row(row, scales, beta);
                row.iter_mut().for_each(|entry| *entry += offset);
                row[i] = 0.0;
            })
        };
        let earlier = if run.is_resumed { run.checkpoint } else { Checkpoint::NONE };
        let begun = earlier.restore(INVERSION, |state| Inversion::restore(state, blocks, 1.0))?;
        begun.unwrap_or_else(|| Inversion::new(scaled_coupling(), 1.0)).finish(sites.comm, run.checkpoint)
    }

    /// N³ flops. It is `None` unless Λ − K is positive definite.
    pub fn covariance(&self, precisions: Buffer, run: InversionRun) -> Result<Option<Covariance>, Halt> {
        let sites = self.model.sites;
        if sites.comm.any(!precisions.iter().all(|precision| *precision > 0.0 && precision.is_finite())) {
            return Ok(None);
        }
        let scales: Vec<f64> = sites.gather(&precisions).iter().map(|precision| precision.sqrt().recip()).collect();
        let inverse = match run.accuracy {
            Accuracy::Exact => self.invert::<f64>(&scales, 0.0, run)?,
            Accuracy::Rough => {
                self.invert::<f32>(&scales, ROUGH_OFFSET, run)?.map(|Inverse { excess, log_determinant }| {
                    let widen = |i: usize, row: &mut [f64]| {
                        row.iter_mut().zip(excess.row(i)).for_each(|(wide, &entry)| *wide = entry.into())
                    };
                    Inverse {
                        excess: SymmetricMatrix::from_rows(Blocks::on(sites.n(), sites.comm), widen),
                        log_determinant,
                    }
                })
            }
        };
        let Some(Inverse { mut excess, log_determinant }) = inverse else { return Ok(None) };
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
