//! The true covariance C = S − ⟨σ⟩⟨σ⟩ᵀ, where S = ⟨σσᵀ⟩, and what follows from it.

use crate::gibbs::mcmc::Chain;
use crate::numeric::jackknife::Jackknife;
use crate::numeric::statistics::{Estimate, Mean};
use crate::operator::Sites;
use crate::operator::vector::{dot, pieces};
use crate::parallel::tasks::map_on_threads;
use ndarray::{Array1, Array2, Array3, ArrayView2, Axis, s};
use std::f64::consts::LN_2;
use std::ops::Range;

/// The rows of each chain's S that exist at a time.
pub(super) const ROWS: usize = 64;

/// An Ising model of which every rank holds all.
#[derive(Clone, Copy)]
pub struct WholeModel<'a> {
    /// The symmetric J, row by row.
    pub coupling: &'a [f64],
    pub beta: f64,
    /// θh.
    pub field: &'a [f64],
}

impl WholeModel<'_> {
    /// ln Z, from that of the measure, which has the uniform prior's 2⁻ᴺ in it.
    pub(super) fn log_partition(&self, of_measure: f64) -> f64 {
        of_measure + self.field.len() as f64 * LN_2
    }

    fn rows(&self, rows: Range<usize>) -> ArrayView2<'_, f64> {
        let n = self.field.len();
        ArrayView2::from_shape((rows.len(), n), &self.coupling[rows.start * n..rows.end * n]).expect("J is N×N")
    }

    /// Per site.
    fn entropy(&self, log_partition: f64, energy: f64, m: &[f64]) -> f64 {
        (log_partition - dot(self.field, m)) / m.len() as f64 + self.beta * energy
    }
}

pub struct CovarianceRow<'a> {
    pub site: usize,
    pub values: &'a [f64],
    pub stderr: &'a [f64],
}

pub type CovarianceVisitor<'v> = &'v mut dyn FnMut(CovarianceRow);

#[derive(Clone, Copy, Debug)]
pub struct TrueCorrelations {
    /// β·ΣᵢⱼCᵢⱼ/N.
    pub susceptibility: Estimate,
    /// β²·ΣᵢⱼCᵢⱼ²/N.
    pub spin_glass_susceptibility: Estimate,
    /// −⟨σᵀJσ⟩/2N.
    pub energy: Estimate,
    pub entropy: Estimate,
}

/// Sums over the entries of the chains' matrices Sᵃ and means mᵃ.
struct ChainSums {
    /// Σ Sᵃᵢⱼ.
    entries: Array1<f64>,
    /// Σ JᵢⱼSᵃᵢⱼ.
    with_coupling: Array1<f64>,
    /// Σ SᵃᵢⱼSᵇᵢⱼ.
    with_other: Array2<f64>,
    /// mᵇ·Sᵃmᶜ.
    with_means: Array3<f64>,
}

impl TrueCorrelations {
    /// `products` is S.
    pub(super) fn exact(
        model: WholeModel,
        m: &[f64],
        products: Array2<f64>,
        log_partition: f64,
        sites: Sites,
        visit: CovarianceVisitor,
    ) -> Self {
        let (n, beta) = (m.len(), model.beta);
        let energy = -(&model.rows(0..n) * &products).sum() / (2 * n) as f64;
        let covariance = products - Array2::from_shape_fn((n, n), |(i, j)| m[i] * m[j]);
        for site in sites.own() {
            visit(CovarianceRow { site, values: &covariance.row(site).to_vec(), stderr: &vec![0.0; n] });
        }
        Self {
            susceptibility: Estimate::exact(beta * covariance.sum() / n as f64),
            spin_glass_susceptibility: Estimate::exact(beta * beta * covariance.pow2().sum() / n as f64),
            energy: Estimate::exact(energy),
            entropy: Estimate::exact(model.entropy(log_partition, energy, m)),
        }
    }

    /// Each factor of a product of means comes from another chain. Collective.
    pub(super) fn of_chains(
        model: WholeModel,
        chains: &[Chain],
        means: &[Vec<f64>],
        sites: Sites,
        visit: CovarianceVisitor,
    ) -> Self {
        let (count, n, beta) = (chains.len(), sites.n() as f64, model.beta);
        let means = Array2::from_shape_fn((count, sites.n()), |(chain, site)| means[chain][site]);
        let ChainSums { entries, with_coupling, with_other, with_means } =
            ChainSums::of(model, chains, &means, sites, visit);
        let (totals, overlaps) = (means.sum_axis(Axis(1)), means.dot(&means.t()));
        let energy = |a: usize| -with_coupling[a] / (2.0 * n);
        let entropy =
            |a: usize| model.entropy(model.log_partition(chains[a].log_partition), energy(a), &means.row(a).to_vec());
        // ‖S − mmᵀ‖² = S·S − 2mᵀSm + (m·m)².
        let square = |[a, b, c, d]: [usize; 4]| {
            with_other[(a, b)] - 2.0 * with_means[(a, b, c)] + overlaps[(a, b)] * overlaps[(c, d)]
        };
        Self {
            susceptibility: Jackknife::over_distinct(count, |[a, b]| beta * (entries[a] - totals[a] * totals[b]) / n)
                .estimate(),
            spin_glass_susceptibility: Jackknife::over_distinct(count, |four| beta * beta * square(four) / n)
                .estimate(),
            energy: Jackknife::over_distinct(count, |[a]| energy(a)).estimate(),
            entropy: Jackknife::over_distinct(count, |[a]| entropy(a)).estimate(),
        }
    }
}

impl ChainSums {
    /// Each rank goes through the rows of its sites, and hands over those of C. Collective.
    fn of(model: WholeModel, chains: &[Chain], means: &Array2<f64>, sites: Sites, visit: CovarianceVisitor) -> Self {
        let count = chains.len();
        let mut sums = Self {
            entries: Array1::zeros(count),
            with_coupling: Array1::zeros(count),
            with_other: Array2::zeros((count, count)),
            with_means: Array3::zeros((count, count, count)),
        };
        for rows in pieces(sites.own(), ROWS) {
            let products = map_on_threads(chains.iter().map(Chain::as_matrix), |draws| {
                draws.slice(s![.., rows.clone()]).t().dot(&draws) / draws.nrows() as f64
            });
            for (a, own) in products.iter().enumerate() {
                sums.entries[a] += own.sum();
                sums.with_coupling[a] += (own * &model.rows(rows.clone())).sum();
                products.iter().enumerate().for_each(|(b, other)| sums.with_other[(a, b)] += (own * other).sum());
                let with_means = means.slice(s![.., rows.clone()]).dot(&own.dot(&means.t()));
                sums.with_means.slice_mut(s![a, .., ..]).scaled_add(1.0, &with_means);
            }
            visit_rows(rows, &products, means, visit);
        }
        let Self { entries, with_coupling, with_other, with_means } = &mut sums;
        for values in
            [entries.as_slice_mut(), with_coupling.as_slice_mut(), with_other.as_slice_mut(), with_means.as_slice_mut()]
        {
            sites.comm.sum_each(values.expect("a new array is contiguous"));
        }
        sums
    }
}

/// `products` has these rows of each chain's S.
fn visit_rows(rows: Range<usize>, products: &[Array2<f64>], means: &Array2<f64>, visit: CovarianceVisitor) {
    let (count, totals) = (products.len(), means.sum_axis(Axis(0)));
    let of_others = (&totals - means) / (count - 1) as f64;
    for (row, i) in rows.enumerate() {
        let entry = |j: usize| {
            let value: Mean = (0..count).map(|a| products[a][(row, j)] - means[(a, i)] * of_others[(a, j)]).collect();
            // To first order, a chain's noise enters through both means.
            let noise = |a: usize| {
                products[a][(row, j)] - (means[(a, i)] * totals[j] + totals[i] * means[(a, j)]) / count as f64
            };
            (value.value(), (0..count).map(noise).collect::<Mean>().stderr())
        };
        let (values, stderr): (Vec<f64>, Vec<f64>) = (0..means.ncols()).map(entry).unzip();
        visit(CovarianceRow { site: i, values: &values, stderr: &stderr });
    }
}
