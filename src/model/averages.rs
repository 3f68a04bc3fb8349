//! Quadrature for the Gaussian averages of tilted laws, of which state evolution and the potential are made.

use crate::elementary::{exp, ln};
use crate::numeric::cubature::{Resolution, SEQUENCE_LEN, SharpRule, SmoothRule};
use crate::numeric::small::{Matrix, function_of, symmetric_part, trace};
use crate::simd::vectorise;
use ndarray::{Axis, s};
use std::cell::OnceCell;

/// The exponentials that one average over a sequence aims at, and the fewest nodes per atom.
const SAMPLED_TERMS: usize = 1 << 19;
const FEWEST_NODES: usize = 64;

/// A block after a Gaussian channel of precision Γ.
pub struct Denoised {
    /// E mmᵀ.
    pub overlap: Matrix,
    /// ½Tr ΓΩ − E ln ζ: what the channel tells about a row.
    pub information: f64,
}

/// A law with finitely many atoms, seen through a Gaussian channel of precision Γ.
pub struct AtomsInNoise<'a> {
    pub probabilities: &'a [f64],
    /// Row a is Γ^½ times atom a.
    pub points: &'a Matrix,
    /// Row a is what is estimated of atom a.
    pub features: &'a Matrix,
}

/// E ηηᵀ, E (X − η)(X − η)ᵀ and the information, summed over whatever has been added.
pub struct DenoisingSums {
    pub overlap: Matrix,
    pub error: Matrix,
    pub information: f64,
}

impl DenoisingSums {
    pub fn zeros(size: usize) -> Self {
        Self { overlap: Matrix::zeros((size, size)), error: Matrix::zeros((size, size)), information: 0.0 }
    }

    /// Q + V = Ω up to the error of the rule. This shares that error out in proportion, so that a
    /// small Q and a small V both keep their relative accuracy, direction by direction.
    pub fn balanced(&self, moment: &Matrix) -> Denoised {
        let own = s![..moment.nrows(), ..moment.nrows()];
        let (overlap, error) = (self.overlap.slice(own), self.error.slice(own));
        let least = 1e-12 * trace(moment);
        let whitener = function_of(moment, |value| if value > least { value.recip() } else { 0.0 });
        let correction = overlap.dot(&whitener).dot(&(moment - &overlap - error));
        Denoised { overlap: symmetric_part(&(correction + overlap)), information: self.information }
    }
}

/// The rules of one variant, each built when it is first needed. Index 1 is for nested integrals.
pub struct Quadrature {
    components: usize,
    pub variant: usize,
    smooth: [OnceCell<SmoothRule>; 2],
    sharp: [OnceCell<SharpRule>; 2],
}

impl Quadrature {
    pub fn new(components: usize, variant: usize) -> Self {
        Self { components, variant, smooth: Default::default(), sharp: Default::default() }
    }

    fn smooth(&self, nested: bool) -> &SmoothRule {
        let resolution = Resolution { nested, variant: self.variant };
        self.smooth[usize::from(nested)].get_or_init(|| SmoothRule::new(self.components, resolution))
    }

    pub fn sharp(&self, nested: bool) -> &SharpRule {
        let resolution = Resolution { nested, variant: self.variant };
        self.sharp[usize::from(nested)].get_or_init(|| SharpRule::new(self.components, resolution))
    }

    /// The nodes that each of `atoms` true rows gets.
    pub fn nodes_per_atom(&self, atoms: usize, nested: bool) -> usize {
        match self.smooth(nested) {
            rule if !rule.divisible => rule.weights.len(),
            _ if nested => FEWEST_NODES / 2,
            _ => (SAMPLED_TERMS / atoms.pow(2)).next_power_of_two().clamp(FEWEST_NODES, SEQUENCE_LEN),
        }
    }

    /// Adds `weight` times the averages for a finite law. In a nested integral, `outer_node` picks the run
    /// of a divisible rule.
    ///
    /// Given the true atom X and the noise z, atom a has the weight pₐ·exp(z·d − ½‖d‖²) with
    /// d = Γ^½(a − X). The exponent is at most ½‖z‖², and 0 for X, so nothing overflows.
    pub fn add_finite(&self, law: AtomsInNoise, weight: f64, outer_node: Option<usize>, sums: &mut DenoisingSums) {
        let AtomsInNoise { probabilities, points, features } = law;
        let nested = outer_node.is_some();
        let (rule, count) = (self.smooth(nested), self.nodes_per_atom(probabilities.len(), nested));
        for (truth, probability) in probabilities.iter().enumerate() {
            let first = (outer_node.unwrap_or(0) * probabilities.len() + truth) * count % rule.weights.len();
            let weights = rule.weights.slice(s![first..first + count]);
            let weights = &weights * (weight * probability / weights.sum());
            let offsets = points - &points.row(truth);
            let mut masses = offsets.dot(&rule.nodes.slice(s![.., first..first + count]));
            for ((mut row, offset), p) in masses.rows_mut().into_iter().zip(offsets.rows()).zip(probabilities) {
                let shift = p.ln() - 0.5 * offset.dot(&offset);
                let row = row.as_slice_mut().expect("rows are contiguous");
                vectorise!(row.iter_mut().for_each(|mass| *mass = exp(*mass + shift)));
            }
            let totals = masses.sum_axis(Axis(0));
            let mut estimates = (features - &features.row(truth)).t().dot(&masses) / &totals;
            sums.error += &(&estimates * &weights).dot(&estimates.t());
            estimates += &features.row(truth).insert_axis(Axis(1));
            sums.overlap += &(&estimates * &weights).dot(&estimates.t());
            sums.information -= vectorise!(totals.mapv_into(ln)).dot(&weights);
        }
    }
}

/// Adds weight·xxᵀ to the leading block of `sum`.
pub fn add_outer(sum: &mut Matrix, weight: f64, x: &[f64]) {
    for (k, first) in x.iter().enumerate() {
        x.iter().enumerate().for_each(|(l, second)| sum[[k, l]] += weight * first * second);
    }
}
