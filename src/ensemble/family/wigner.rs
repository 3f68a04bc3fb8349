//! `sk`: J = W/√N, for a symmetric W whose entries have variance 1, or 2 on the diagonal
//! (Dudeja, Lu and Sen, arXiv:2204.04281, Lemma 3).

use crate::ensemble::cost::{FLOPS_TO_DRAW, StoredProduct};
use crate::ensemble::entrywise::Entrywise;
use crate::ensemble::structure::{Band, Dilution, Profile, SparseWigner, Variances};
use crate::ensemble::{Coupling, Demand, Ensemble, EntryLaw, Equivalent, Family, MatrixCost};
use crate::ensemble::{Parameter, Parameters, Products, SpectralLaw};
use crate::error::Result;
use crate::operator::dense::{WithShortForm, add_row};
use crate::operator::vector::add_on_threads;
use crate::operator::{Blocks, LaneOrder, Real, SignMatrix, Sites, SumOverRanks, SymmetricMatrix, SymmetricOperator};
use crate::parallel::CheckStop;
use crate::random::{Key, Stream};
use crate::simd::vectorise;
use num_complex::Complex64;
use std::f64::consts::SQRT_2;
use std::sync::Arc;

pub const SK: Family = Family {
    name: "sk",
    aliases: &["wigner"],
    help: "Wigner matrix: the Sherrington-Kirkpatrick model",
    uses: &[Parameter::Entries, Parameter::Variances, Parameter::ResolventMethod],
    needs_powers_of_two: false,
    is_wigner: true,
    ensemble: |&Parameters { n, entries, ref variances, .. }| {
        Ok(match variances {
            Variances::Equal => Box::new(Wigner { n, entries, profile: None }),
            Variances::Profile(profile) => Box::new(Wigner { n, entries, profile: Some(Arc::clone(profile)) }),
            Variances::Band(width) => Box::new(SparseWigner(Band::new(n, *width, entries)?)),
            Variances::Diluted(degree) => Box::new(SparseWigner(Dilution::new(n, *degree, entries)?)),
        })
    },
};

struct Wigner {
    n: usize,
    entries: EntryLaw,
    profile: Option<Arc<Profile>>,
}

impl Ensemble for Wigner {
    fn spectral_law(&self) -> Option<SpectralLaw> {
        self.profile.as_ref().is_none_or(|profile| profile.has_unit_row_sums()).then_some(SpectralLaw::Semicircle)
    }

    fn equivalent(&self, z: Complex64, n: usize, check_stop: CheckStop) -> Result<Option<Equivalent>> {
        Ok(Some(match &self.profile {
            Some(profile) => profile.equivalent(z, check_stop)?,
            None => Equivalent::of_law(&SpectralLaw::Semicircle, z, n),
        }))
    }

    fn cost(&self, ranks: usize, demand: Demand) -> MatrixCost {
        let mut product = StoredProduct::dense(self.n, ranks);
        if self.fits_in_bits() {
            product.bytes = (self.n as f64).powi(2) / 8.0 / ranks as f64;
            product.rough_bytes = 0.0;
        }
        product.sample_cost(self.n, ranks, demand)
    }

    fn draw<'a>(&'a self, sites: Sites<'a>, key: Key, demand: Demand) -> Box<dyn Coupling + 'a> {
        self.coupling(sites, key.stream("matrix"), demand)
    }
}

impl Entrywise for Wigner {
    fn dense<T: Real>(&self, sites: Sites, stream: Stream) -> SymmetricMatrix<T> {
        SymmetricMatrix::from_rows(Blocks::on(self.n, sites.comm), |i, row| self.fill_row(stream, i, row))
    }

    fn operator<'a>(&'a self, sites: Sites<'a>, stream: Stream, products: Products) -> Box<dyn SymmetricOperator + 'a> {
        Box::new(match products {
            Products::Few => self.drawn_for_each_product(sites, stream),
            Products::Many if self.fits_in_bits() => self.in_bits(sites, stream),
            Products::Many => {
                let matrix = WithShortForm::new(self.dense(sites, stream));
                SumOverRanks::with_rough_form(sites, WithShortForm::ERROR, move |accuracy, x, y| {
                    matrix.add_product(accuracy, x, y)
                })
            }
        })
    }
}

impl Wigner {
    fn fits_in_bits(&self) -> bool {
        self.entries == EntryLaw::Rademacher && self.profile.is_none()
    }

    fn scale(&self) -> f64 {
        (self.n as f64).sqrt().recip()
    }

    /// Lane i of the stream holds row i of W up to the diagonal.
    fn fill_row(&self, stream: Stream, i: usize, row: &mut [f64]) {
        self.entries.draw(stream.lane(i), 0, row);
        let scale = self.scale();
        vectorise!(row.iter_mut().for_each(move |entry| *entry *= scale));
        row[i] *= SQRT_2;
        self.profile.iter().for_each(|profile| profile.scale_row(row));
    }

    fn drawn_for_each_product<'a>(&'a self, sites: Sites<'a>, stream: Stream) -> SumOverRanks<'a> {
        let blocks = Blocks::on(self.n, sites.comm);
        let bands = blocks.own_bands();
        SumOverRanks::new(sites, move |x, y| {
            add_on_threads(bands.len(), FLOPS_TO_DRAW * blocks.entries_per_rank(), y, |index, y| {
                let mut row = vec![0.0; x.len()];
                for i in bands[index].clone() {
                    self.fill_row(stream, i, &mut row[..=i]);
                    add_row(&row[..=i], x, y);
                }
            });
        })
    }

    /// Whole rows of a Rademacher matrix at one bit an entry, and what the diagonal has beyond ±1/√N.
    fn in_bits<'a>(&self, sites: Sites<'a>, stream: Stream) -> SumOverRanks<'a> {
        let scale = self.scale();
        // A window of bits starts at a multiple of 64.
        let rows = sites.own().start / 64 * 64..sites.own().end;
        let signs = SignMatrix::draw(stream, LaneOrder::Symmetric, rows.clone(), 0..sites.n());
        let mut diagonal_signs = vec![0.0; rows.len()];
        for (i, sign) in rows.clone().zip(diagonal_signs.chunks_mut(1)) {
            stream.lane(i).signs(i, sign);
        }
        SumOverRanks::with_rough_form(sites, SignMatrix::rough_error(self.n), move |accuracy, x, y| {
            signs.add_product(accuracy, scale, x, &mut y[rows.clone()]);
            for (i, sign) in rows.clone().zip(&diagonal_signs) {
                y[i] += (SQRT_2 - 1.0) * scale * sign * x[i];
            }
        })
        .of_own_rows()
    }
}
