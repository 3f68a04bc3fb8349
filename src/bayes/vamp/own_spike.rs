//! A user's Y, of whose noise nothing is known. Its law ξ is that of Y without the top eigenvalue x₁, and β = 1/G(x₁).

use super::spike::SpikedMatrix;
use crate::ensemble::EnsembleAndLaw;
use crate::ensemble::user::{Header, OwnRows, UserMatrix};
use crate::error::{Collective, Error};
use crate::model::noise::NoiseSpectrum;
use crate::model::{Instance, Model, TensorShape};
use crate::operator::lanczos::Eigenpair;
use crate::operator::vector::update;
use crate::operator::{Blocks, Failure, Sites, SumOverRanks, SymmetricMatrix};
use crate::parallel::Comm;
use std::rc::Rc;
use std::sync::Arc;

pub struct OwnSpike {
    /// Y with its top eigenvalue moved into the bulk, which is Y itself on the complement of that eigenvector.
    pub bulk: EnsembleAndLaw,
    pub top: Eigenpair,
    pub spectrum: Arc<NoiseSpectrum>,
    /// β.
    pub strength: f64,
}

impl OwnSpike {
    /// The observations are the upper triangle of √n·Y. Collective.
    pub fn new(Instance { n, observations, .. }: &Instance, degree: usize, comm: &Comm) -> Collective<Self> {
        let (n, shape, sites) = (*n, TensorShape { lengths: vec![*n; 2], symmetric: true }, Sites::new(*n, comm));
        let starts: Vec<usize> = (0..n).map(|row| shape.position(&[row], row) - row).collect();
        let mut matrix = SymmetricMatrix::<f64>::from_rows(Blocks::on(n, comm), |i, row| {
            row.iter_mut().zip(&starts).for_each(|(entry, start)| *entry = observations[start + i] / (n as f64).sqrt());
        });
        let product = SumOverRanks::new(sites, |x, y| matrix.add_product(x, y));
        let top = SpikedMatrix { operator: &product, basis: None }.top_eigenpair(true);
        let top = top.map_err(|Failure(cause)| Error::input(cause).on_every_rank())?;
        drop(product);
        let others = (n as f64 * matrix.mean_diagonal(comm) - top.value) / (n.max(2) - 1) as f64;
        let (vector, excess) = (sites.gather(&top.vector), top.value - others);
        matrix.update_rows(|row| {
            let weight = excess * vector[row.len() - 1];
            update(row, &vector[..row.len()], move |entry, u| entry - weight * u);
        });
        let name = "the observations".into();
        let header = Header { name, n, sparse_entries: None, normalize: false, signed: false, may_be_zero: true };
        let ensemble = Rc::new(UserMatrix::new(header, OwnRows::Dense(matrix), comm)?);
        let bulk = EnsembleAndLaw::new(ensemble, n, 0, &|_| Ok(vec![top.value]), comm)?;
        let strength = if top.value > bulk.law.edge() { bulk.law.stieltjes(top.value).recip() } else { 0.0 };
        Ok(Self { spectrum: Arc::new(NoiseSpectrum::new(bulk.law.clone(), degree)), bulk, top, strength })
    }

    /// The snr at which the prior of a `model` gives this spike.
    pub fn snr(&self, model: &Model) -> f64 {
        (self.strength / model.priors[0].second_moment()[[0, 0]]).powi(2)
    }

    /// Without a spike, the top eigenvalue lies about n^(−2/3) from the edge, which looks like an overlap of n^(−1/3).
    pub fn stands_out(&self, n: usize) -> bool {
        self.spectrum.outlier(self.strength).overlap > 2.5 * (n as f64).powf(-1.0 / 3.0)
    }
}
