//! `sine`, `cosine` and `walsh`: J = SCS with J² = I, so that every function of J is linear in J
//! (Dudeja, Lu and Sen, arXiv:2204.04281, Lemma 1).

use crate::checkpoint::Checkpoint;
use crate::ensemble::cost::FastProduct;
use crate::ensemble::coupling::ExactResolvent;
use crate::ensemble::fast_resolvent::{KnownSpectrum, SpectralFunction};
use crate::ensemble::{CentredResolvent, Coupling, Demand, Ensemble, Family, FastResolvent, MatrixCost};
use crate::ensemble::{Parameter, Parameters, ResolventMoments, SpectralLaw};
use crate::operator::fast::fourier::{WIDTH, convolution_shape};
use crate::operator::lanczos::Extremes;
use crate::operator::vector::update_all;
use crate::operator::{Buffer, Chirp, Hadamard, Outcome, Shape, Sites, SymmetricOperator, Wave};
use crate::random::Key;
use std::cell::RefCell;

pub const SINE: Family = Family {
    name: "sine",
    aliases: &[],
    help: "Signed type-V sine transform",
    uses: &[Parameter::Signs],
    needs_powers_of_two: false,
    is_wigner: false,
    ensemble: |given| Ok(Box::new(Involution { transform: Transform::Wave(Wave::Sine), given: given.clone() })),
};

pub const COSINE: Family = Family {
    name: "cosine",
    help: "Signed type-IV cosine transform",
    ensemble: |given| Ok(Box::new(Involution { transform: Transform::Wave(Wave::Cosine), given: given.clone() })),
    ..SINE
};

pub const WALSH: Family = Family {
    name: "walsh",
    help: "Signed Hadamard matrix; N is a power of two",
    needs_powers_of_two: true,
    ensemble: |given| Ok(Box::new(Involution { transform: Transform::Walsh, given: given.clone() })),
    ..SINE
};

/// C.
enum Transform {
    Wave(Wave),
    Walsh,
}

struct Involution {
    transform: Transform,
    given: Parameters,
}

impl Ensemble for Involution {
    fn spectral_law(&self) -> Option<SpectralLaw> {
        Some(SpectralLaw::plus_minus_one())
    }

    fn cost(&self, ranks: usize, demand: Demand) -> MatrixCost {
        let n = self.given.n as f64;
        let product = match self.transform {
            Transform::Walsh => FastProduct {
                vectors_held: 1.0,
                vectors_moved: 2.0,
                strip_bytes: Hadamard::STRIP_BYTES,
                strips_held: 1.0,
                sums: 0.0,
                flops: n * n.log2(),
            },
            Transform::Wave(_) => {
                let Shape { rows, columns } = convolution_shape(self.given.n);
                let len = rows as f64 * columns as f64;
                let padded = 4.0 * len / n;
                FastProduct {
                    vectors_held: 3.0 + padded,
                    vectors_moved: 2.0 + padded,
                    // Complex, beside its transpose and a real strip of half the rows.
                    strip_bytes: 16.0 * WIDTH as f64 * rows as f64,
                    strips_held: 2.25,
                    sums: 0.0,
                    flops: 10.0 * len * len.log2(),
                }
            }
        };
        product.sample_cost(self.given.n, ranks, demand)
    }

    fn draw<'a>(&'a self, sites: Sites<'a>, key: Key, _: Demand) -> Box<dyn Coupling + 'a> {
        let signs = self.given.signs(sites, key);
        match self.transform {
            Transform::Wave(wave) => {
                let matrix = Chirp::new(sites, wave, &signs);
                Box::new(Involutory { mean_diagonal: matrix.mean_diagonal, matrix })
            }
            Transform::Walsh => {
                Box::new(Involutory { matrix: Hadamard::new(sites, signs), mean_diagonal: f64::from(sites.n() == 1) })
            }
        }
    }
}

/// One sample.
struct Involutory<J> {
    matrix: J,
    /// Tr J/N.
    mean_diagonal: f64,
}

impl<J: SymmetricOperator> SymmetricOperator for Involutory<J> {
    fn sites(&self) -> Sites<'_> {
        self.matrix.sites()
    }

    fn apply_in_place(&self, x: &mut [f64]) -> Outcome<()> {
        self.matrix.apply_in_place(x)
    }
}

impl<J: SymmetricOperator> Coupling for Involutory<J> {
    /// M = slope·(J − Tr J/N).
    fn resolvent(&self, moments: ResolventMoments, _: Checkpoint) -> Outcome<Box<dyn CentredResolvent + '_>> {
        let (sites, mean_diagonal) = (self.sites(), self.mean_diagonal);
        let slope = (moments.excess(1.0) - moments.excess(-1.0)) / 2.0;
        let copy = RefCell::new(sites.zeros());
        let product = move |x: &mut [f64]| {
            copy.borrow_mut().copy_from_slice(x);
            self.apply_in_place(x)?;
            update_all(x, &copy.borrow(), move |image, x| slope * (image - mean_diagonal * x));
            Ok(())
        };
        let operator_norm = slope * (1.0 + mean_diagonal.abs());
        Ok(Box::new(ExactResolvent { sites, centring_error: slope * mean_diagonal, operator_norm, product }))
    }

    fn fast_resolvent(&self) -> Option<FastResolvent<'_>> {
        Some(FastResolvent::new(self.sites(), self))
    }
}

impl<J: SymmetricOperator> KnownSpectrum for Involutory<J> {
    fn apply_function(&self, f: SpectralFunction, x: &mut [f64]) -> Outcome<()> {
        let (mean, slope, before) = ((f(1.0) + f(-1.0)) / 2.0, (f(1.0) - f(-1.0)) / 2.0, Buffer::copy_of(x));
        self.apply_in_place(x)?;
        update_all(x, &before, move |image, x| mean * x + slope * image);
        Ok(())
    }

    fn mean_of(&self, f: SpectralFunction) -> f64 {
        ((1.0 + self.mean_diagonal) * f(1.0) + (1.0 - self.mean_diagonal) * f(-1.0)) / 2.0
    }

    /// From N = 2 on it has both eigenvalues.
    fn extremes(&self) -> Extremes {
        Extremes { lowest: if self.sites().n() == 1 { 1.0 } else { -1.0 }, highest: 1.0 }
    }
}
