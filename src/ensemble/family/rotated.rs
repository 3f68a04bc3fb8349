//! `hadamard` and `haar`: J = FΛFᵀ for an orthogonal F, so that a function of J acts on Λ alone
//! (Dudeja, Lu and Sen, arXiv:2204.04281, Lemma 2).

use crate::checkpoint::Checkpoint;
use crate::ensemble::cost::FastProduct;
use crate::ensemble::coupling::ExactResolvent;
use crate::ensemble::fast_resolvent::{KnownSpectrum, SpectralFunction};
use crate::ensemble::{CentredResolvent, Coupling, Demand, Ensemble, Family, FastResolvent, MatrixCost};
use crate::ensemble::{Parameter, Parameters, ResolventMoments, SpectralLaw, Spectrum};
use crate::operator::lanczos::Extremes;
use crate::operator::{Diagonal, Hadamard, LazyHaar, Outcome, Rotation, Sites, SymmetricOperator};
use crate::random::{Key, Stream};
use std::cell::RefCell;

pub const HADAMARD: Family = Family {
    name: "hadamard",
    aliases: &[],
    help: "A spectrum in the signed Hadamard basis; N is a power of two",
    uses: &[Parameter::Spectrum, Parameter::Signs],
    needs_powers_of_two: true,
    is_wigner: false,
    ensemble: |given| Ok(Box::new(Rotated { basis: Basis::Hadamard, given: given.clone() })),
};

pub const HAAR: Family = Family {
    name: "haar",
    help: "A spectrum in a uniformly random basis",
    uses: &[Parameter::Spectrum],
    needs_powers_of_two: false,
    ensemble: |given| Ok(Box::new(Rotated { basis: Basis::Haar, given: given.clone() })),
    ..HADAMARD
};

/// F.
enum Basis {
    /// SH/√N.
    Hadamard,
    /// It is drawn as J and M are applied, so the sample depends on the order of their products.
    Haar,
}

struct Rotated {
    basis: Basis,
    given: Parameters,
}

impl Rotated {
    /// Those of this rank's sites, in their order.
    fn own_eigenvalues(&self, sites: Sites, key: Key) -> Diagonal {
        let (own, stream) = (sites.own(), key.stream("eigenvalues"));
        match &self.given.spectrum {
            Spectrum::Signs => Diagonal::signs(stream, own),
            Spectrum::Quantiles(law) => {
                let quantile = shuffled_quantiles(law, sites.n(), stream);
                Diagonal::from_fn(own.len(), |index| quantile(own.start + index))
            }
        }
    }
}

impl Ensemble for Rotated {
    fn spectral_law(&self) -> Option<SpectralLaw> {
        Some(match &self.given.spectrum {
            Spectrum::Signs => SpectralLaw::plus_minus_one(),
            Spectrum::Quantiles(law) => law.clone(),
        })
    }

    fn cost(&self, ranks: usize, demand: Demand) -> MatrixCost {
        let n = self.given.n as f64;
        let diagonals = if matches!(self.given.spectrum, Spectrum::Signs) { 0.05 } else { 2.0 };
        let product = match self.basis {
            Basis::Hadamard => FastProduct {
                vectors_held: diagonals,
                vectors_moved: 2.0,
                strip_bytes: Hadamard::STRIP_BYTES,
                strips_held: 1.0,
                sums: 0.0,
                flops: 2.0 * n * n.log2(),
            },
            Basis::Haar => {
                let columns = n.min(2.0 * FastProduct::count(self.given.n, demand));
                FastProduct {
                    vectors_held: diagonals + 2.0 * columns,
                    vectors_moved: 0.0,
                    strip_bytes: 0.0,
                    strips_held: 0.0,
                    sums: 13.0,
                    flops: 10.0 * n * columns,
                }
            }
        };
        product.sample_cost(self.given.n, ranks, demand)
    }

    fn is_drawn_by_its_products(&self) -> bool {
        matches!(self.basis, Basis::Haar)
    }

    fn draw<'a>(&'a self, sites: Sites<'a>, key: Key, _: Demand) -> Box<dyn Coupling + 'a> {
        match self.basis {
            Basis::Hadamard => {
                let stream = key.stream("eigenvalues");
                let hadamard = Hadamard::new(sites, self.given.signs(sites, key));
                let eigenvalues = match &self.given.spectrum {
                    Spectrum::Signs => hadamard.arrange_signs(stream),
                    Spectrum::Quantiles(law) => hadamard.arrange(shuffled_quantiles(law, sites.n(), stream)),
                };
                let own_eigenvalues = hadamard.arranged_len();
                let conjugate = move |diagonal: &Diagonal, x: &mut [f64]| hadamard.conjugate(diagonal, x);
                Box::new(Diagonalised { sites, conjugate, eigenvalues, own_eigenvalues })
            }
            Basis::Haar => {
                let eigenvalues = self.own_eigenvalues(sites, key);
                let haar = RefCell::new(LazyHaar::new(sites, key.stream("rotation")));
                let conjugate = move |diagonal: &Diagonal, x: &mut [f64]| haar.borrow_mut().conjugate(diagonal, x);
                Box::new(Diagonalised { sites, conjugate, eigenvalues, own_eigenvalues: sites.own().len() })
            }
        }
    }

    fn draw_diagonalised<'a>(&self, sites: Sites<'a>, key: Key) -> Option<(Rotation<'a>, Diagonal)> {
        let rotation = match self.basis {
            Basis::Hadamard => Rotation::hadamard(sites, self.given.signs(sites, key)),
            Basis::Haar => Rotation::haar(sites, key.stream("rotation")),
        };
        Some((rotation, self.own_eigenvalues(sites, key)))
    }
}

struct Diagonalised<'a, C> {
    sites: Sites<'a>,
    /// Sets x to F·D·Fᵀ·x for a diagonal D, so that J and M share F. Collective.
    conjugate: C,
    eigenvalues: Diagonal,
    /// How many of them this rank holds.
    own_eigenvalues: usize,
}

impl<C: Fn(&Diagonal, &mut [f64])> SymmetricOperator for Diagonalised<'_, C> {
    fn sites(&self) -> Sites<'_> {
        self.sites
    }

    fn apply_in_place(&self, x: &mut [f64]) -> Outcome<()> {
        (self.conjugate)(&self.eigenvalues, x);
        Ok(())
    }
}

impl<C: Fn(&Diagonal, &mut [f64])> Coupling for Diagonalised<'_, C> {
    fn resolvent(&self, moments: ResolventMoments, _: Checkpoint) -> Outcome<Box<dyn CentredResolvent + '_>> {
        let excess = self.eigenvalues.map(|x| moments.excess(x));
        let mean_excess = self.sites.comm.sum(excess.sum(self.own_eigenvalues)) / self.sites.n() as f64;
        let eigenvalues = excess.map(|value| value - mean_excess);
        Ok(Box::new(ExactResolvent {
            sites: self.sites,
            centring_error: mean_excess - moments.mean_excess,
            operator_norm: self.sites.comm.max(eigenvalues.largest_magnitude()),
            product: move |x: &mut [f64]| {
                (self.conjugate)(&eigenvalues, x);
                Ok(())
            },
        }))
    }

    fn fast_resolvent(&self) -> Option<FastResolvent<'_>> {
        Some(FastResolvent::new(self.sites, self))
    }
}

impl<C: Fn(&Diagonal, &mut [f64])> KnownSpectrum for Diagonalised<'_, C> {
    fn apply_function(&self, f: SpectralFunction, x: &mut [f64]) -> Outcome<()> {
        (self.conjugate)(&self.eigenvalues.map(f), x);
        Ok(())
    }

    fn mean_of(&self, f: SpectralFunction) -> f64 {
        self.sites.comm.sum(self.eigenvalues.map(f).sum(self.own_eigenvalues)) / self.sites.n() as f64
    }

    fn extremes(&self) -> Extremes {
        let largest = |sign: f64| {
            let of_block = |values: &[f64]| values.iter().map(|value| sign * value).fold(f64::NEG_INFINITY, f64::max);
            let of_blocks = self.eigenvalues.by_blocks(self.own_eigenvalues, of_block);
            self.sites.comm.max(of_blocks.fold(f64::NEG_INFINITY, f64::max))
        };
        Extremes { lowest: -largest(-1.0), highest: largest(1.0) }
    }
}

fn shuffled_quantiles(law: &SpectralLaw, n: usize, stream: Stream) -> impl Fn(usize) -> f64 + Sync {
    let shuffle = stream.permutation(n);
    move |index| law.quantile((shuffle(index) as f64 + 0.5) / n as f64)
}
