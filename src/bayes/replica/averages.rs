//! The Gaussian averages of the tilted laws, of which state evolution and the potential are made.

use super::network::{Link, Readout, Source};
use super::tilted::{Derivatives, Shrinkage, TiltedPrior, label_of};
use crate::numeric::cubature::{Resolution, SEQUENCE_LEN, SharpRule, SmoothRule};
use crate::numeric::elementary::{exp, ln};
use crate::numeric::orthant::{Orthants, Patterns, Vector};
use crate::numeric::small::{Matrix, function_of, inverse, ln_det, outer, symmetric_part, trace};
use crate::simd::vectorised;
use ndarray::{Axis, s};
use std::cell::OnceCell;

/// Orthant probabilities have an absolute error, so smaller ones are left out of the averages.
const LEAST_PROBABILITY: f64 = 1e-13;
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

/// The observed layer at a given overlap of its input.
pub struct Observed {
    /// E ggᵀ.
    pub fisher: Matrix,
    /// −E ln P(y | ω, V), up to a constant.
    pub entropy: f64,
    /// E‖y − E[y | ω]‖² for a fresh observation.
    pub error: f64,
}

/// E ηηᵀ, E (X − η)(X − η)ᵀ and the information, summed over whatever has been added.
struct Sums {
    overlap: Matrix,
    error: Matrix,
    information: f64,
}

impl Sums {
    fn zeros(size: usize) -> Self {
        Self { overlap: Matrix::zeros((size, size)), error: Matrix::zeros((size, size)), information: 0.0 }
    }

    /// Q + V = Ω up to the error of the rule. This shares that error out in proportion, so that a
    /// small Q and a small V both keep their relative accuracy, direction by direction.
    fn balanced(&self, moment: &Matrix) -> Denoised {
        let own = s![..moment.nrows(), ..moment.nrows()];
        let (overlap, error) = (self.overlap.slice(own), self.error.slice(own));
        let least = 1e-12 * trace(moment);
        let whitener = function_of(moment, |value| if value > least { value.recip() } else { 0.0 });
        let correction = overlap.dot(&whitener).dot(&(moment - &overlap - error));
        Denoised { overlap: symmetric_part(&(correction + overlap)), information: self.information }
    }
}

/// The rules of one variant, each built when it is first needed. Index 1 is for nested integrals.
pub struct Averages {
    rank: usize,
    variant: usize,
    smooth: [OnceCell<SmoothRule>; 2],
    sharp: [OnceCell<SharpRule>; 2],
}

impl Averages {
    pub fn new(rank: usize, variant: usize) -> Self {
        Self { rank, variant, smooth: Default::default(), sharp: Default::default() }
    }

    fn smooth(&self, nested: bool) -> &SmoothRule {
        let resolution = Resolution { nested, variant: self.variant };
        self.smooth[usize::from(nested)].get_or_init(|| SmoothRule::new(self.rank, resolution))
    }

    fn sharp(&self, nested: bool) -> &SharpRule {
        let resolution = Resolution { nested, variant: self.variant };
        self.sharp[usize::from(nested)].get_or_init(|| SharpRule::new(self.rank, resolution))
    }

    /// The nodes that each of `atoms` true rows gets.
    fn nodes_per_atom(&self, atoms: usize, nested: bool) -> usize {
        match self.smooth(nested) {
            rule if !rule.divisible => rule.weights.len(),
            _ if nested => FEWEST_NODES / 2,
            _ => (SAMPLED_TERMS / atoms.pow(2)).next_power_of_two().clamp(FEWEST_NODES, SEQUENCE_LEN),
        }
    }

    /// The work of averaging a source once, in exponentials or their like.
    pub fn work(&self, source: &Source) -> usize {
        match source {
            Source::Atoms(atoms) => atoms.count().pow(2) * self.nodes_per_atom(atoms.count(), false),
            Source::Gaussian { .. } => 0,
            Source::Mixture(components) => components.len().pow(2) * self.rank.pow(2) * 1024,
        }
    }

    /// Adds `weight` times the averages for a finite law. Row a of `points` is Γ^½ times atom a, and
    /// row a of `features` is what is estimated of it. `turn` picks the run of a divisible rule.
    ///
    /// Given the true atom X and the noise z, atom a has the weight pₐ·exp(z·d − ½‖d‖²) with
    /// d = Γ^½(a − X). The exponent is at most ½‖z‖², and 0 for X, so nothing overflows.
    fn add_finite(&self, law: (&[f64], &Matrix, &Matrix), weight: f64, turn: Option<usize>, sums: &mut Sums) {
        let (probabilities, points, features) = law;
        let (rule, count) = (self.smooth(turn.is_some()), self.nodes_per_atom(probabilities.len(), turn.is_some()));
        for (truth, probability) in probabilities.iter().enumerate() {
            let first = (turn.unwrap_or(0) * probabilities.len() + truth) * count % rule.weights.len();
            let weights = rule.weights.slice(s![first..first + count]);
            let weights = &weights * (weight * probability / weights.sum());
            let offsets = points - &points.row(truth);
            let mut masses = offsets.dot(&rule.nodes.slice(s![.., first..first + count]));
            for ((mut row, offset), p) in masses.rows_mut().into_iter().zip(offsets.rows()).zip(probabilities) {
                let (row, shift) =
                    (row.as_slice_mut().expect("rows are contiguous"), p.ln() - 0.5 * offset.dot(&offset));
                vectorised(
                    #[inline(always)]
                    || row.iter_mut().for_each(|mass| *mass = exp(*mass + shift)),
                );
            }
            let totals = masses.sum_axis(Axis(0));
            let mut estimates = (features - &features.row(truth)).t().dot(&masses) / &totals;
            sums.error += &(&estimates * &weights).dot(&estimates.t());
            estimates += &features.row(truth).insert_axis(Axis(1));
            sums.overlap += &(&estimates * &weights).dot(&estimates.t());
            sums.information -= vectorised(
                #[inline(always)]
                || totals.mapv_into(ln),
            )
            .dot(&weights);
        }
    }

    /// T(Γ) and the information, for a source with the second moment `moment`.
    pub fn source(&self, source: &Source, moment: &Matrix, precision: &Matrix) -> Denoised {
        let mut sums = Sums::zeros(self.rank);
        match source {
            Source::Gaussian { mean, covariance } => {
                let shrinkage = Shrinkage::new(covariance, precision);
                let gained = symmetric_part(&covariance.dot(precision).dot(&shrinkage.covariance));
                return Denoised { overlap: outer(mean, mean) + gained, information: shrinkage.information };
            }
            Source::Atoms(atoms) => {
                let rows = Matrix::from_shape_fn((atoms.count(), self.rank), |(atom, k)| atoms.row(atom)[k]);
                let points = rows.dot(&function_of(precision, f64::sqrt));
                self.add_finite((&atoms.weights, &points, &rows), 1.0, None, &mut sums);
            }
            Source::Mixture(components) => self.add_mixture(source, components, precision, &mut sums),
        }
        sums.balanced(moment)
    }

    /// Integrates over r = Γ⁻¹B = X + Γ^(−½)·noise, in which the components part near the planes rₖ = 0.
    /// The information is that about the component, plus the Gaussian one within it.
    fn add_mixture(&self, source: &Source, components: &[(f64, Matrix)], precision: &Matrix, sums: &mut Sums) {
        let least = 1e-14 * trace(precision) + 1e-30;
        let precision = function_of(precision, |value| value.max(least));
        let noise = inverse(&precision);
        let widths = noise.diag().sqrt().to_vec();
        let (mut tilted, mut moments) = (TiltedPrior::new(source, &precision), Derivatives::zeros(self.rank));
        let mut field = vec![0.0; self.rank];
        for (probability, covariance) in components {
            sums.information += probability * (Shrinkage::new(covariance, &precision).information - probability.ln());
            self.sharp(false).for_each(&(covariance + &noise), &widths, |r, weight| {
                for (field, row) in field.iter_mut().zip(precision.rows()) {
                    *field = row.iter().zip(r).map(|(entry, r)| entry * r).sum();
                }
                tilted.at(&field, &mut moments);
                let weight = weight * probability;
                add_outer(&mut sums.overlap, weight, &moments.gradient);
                sums.error.scaled_add(weight, &moments.hessian);
                let doubts = tilted.shares().iter().filter(|&&share| share > 0.0);
                sums.information += weight * doubts.map(|share| share * share.ln()).sum::<f64>();
            });
        }
    }

    /// Visits ω ~ N(0, Q) with its weight, every sign pattern's probability and its gradient in ω.
    fn over_patterns(
        &self,
        link: &Link,
        (overlap, variance): (&Matrix, &Matrix),
        nested: bool,
        mut visit: impl FnMut(f64, &Patterns, &[Patterns]),
    ) {
        let spread = link.spread(variance);
        let widths = spread.diag().sqrt().to_vec();
        let orthants = Orthants::new(spread);
        self.sharp(nested).for_each(&link.amplify(overlap), &widths, |mean, weight| {
            let mean: Vector = std::array::from_fn(|k| mean.get(k).copied().unwrap_or(0.0));
            let (probabilities, mut gradients) = orthants.with_gradients(&mean);
            gradients.iter_mut().zip(&link.gain).for_each(|(row, gain)| *row = row.map(|slope| slope * gain));
            visit(weight, &probabilities, &gradients[..self.rank]);
        });
    }

    /// A hidden layer of second moment `moment`, whose input has the given Q and V: the layer's own
    /// block, and the E ggᵀ that it passes down.
    pub fn hidden(
        &self,
        link: &Link,
        input: (&Matrix, &Matrix),
        moment: &Matrix,
        precision: &Matrix,
    ) -> (Denoised, Matrix) {
        if link.readout == Readout::Linear {
            let spread = link.spread(input.1);
            let shrinkage = Shrinkage::new(&spread, precision);
            let passed = symmetric_part(&precision.dot(&shrinkage.factor));
            let overlap = link.amplify(input.0) + spread.dot(&passed).dot(&spread);
            return (Denoised { overlap, information: shrinkage.information }, link.amplify(&passed));
        }
        // Given ω the signs have a finite law, and g is the tilted mean of ∇ ln Pₛ.
        let (rank, root) = (self.rank, function_of(precision, f64::sqrt));
        let signs: Vec<Vector> = (0..1 << rank).map(|pattern| label_of(Readout::Signs, rank, pattern)).collect();
        let (mut sums, mut turn) = (Sums::zeros(2 * rank), 0);
        self.over_patterns(link, input, true, |weight, probabilities, gradients| {
            let present: Vec<usize> = (0..1 << rank).filter(|&s| probabilities[s] > LEAST_PROBABILITY).collect();
            if let [certain] = present[..] {
                return add_outer(&mut sums.overlap, weight, &signs[certain][..rank]);
            }
            let features = Matrix::from_shape_fn((present.len(), 2 * rank), |(row, k)| {
                let pattern = present[row];
                if k < rank { signs[pattern][k] } else { gradients[k - rank][pattern] / probabilities[pattern] }
            });
            let probabilities: Vec<f64> = present.iter().map(|&pattern| probabilities[pattern]).collect();
            let points = features.slice(s![.., ..rank]).dot(&root);
            self.add_finite((&probabilities, &points, &features), weight, Some(turn), &mut sums);
            turn += 1;
        });
        (sums.balanced(moment), sums.overlap.slice(s![rank.., rank..]).to_owned())
    }

    /// The observed layer, whose input has the given Q and V.
    pub fn output(&self, link: &Link, input: (&Matrix, &Matrix)) -> Observed {
        if link.readout == Readout::Linear {
            let spread = link.spread(input.1);
            return Observed {
                fisher: link.amplify(&inverse(&spread)),
                entropy: 0.5 * ln_det(&spread),
                error: trace(&spread),
            };
        }
        let labels: Vec<Vector> =
            (0..1 << self.rank).map(|pattern| label_of(link.readout, self.rank, pattern)).collect();
        // Each pattern counts towards the first one that has its label.
        let first: Vec<usize> =
            labels.iter().map(|label| labels.iter().take_while(|other| *other != label).count()).collect();
        let by_label = |values: &Patterns| {
            let mut sums = Patterns::default();
            first.iter().zip(values).for_each(|(&first, value)| sums[first] += value);
            sums
        };
        let mut sums = Observed { fisher: Matrix::zeros(input.0.dim()), entropy: 0.0, error: 0.0 };
        let mut slopes = vec![Patterns::default(); self.rank];
        let mut gradient = vec![0.0; self.rank];
        self.over_patterns(link, input, false, |weight, probabilities, gradients| {
            let probabilities = by_label(probabilities);
            slopes.iter_mut().zip(gradients).for_each(|(slope, gradient)| *slope = by_label(gradient));
            let mean: Vector = std::array::from_fn(|k| labels.iter().zip(probabilities).map(|(y, p)| p * y[k]).sum());
            for (index, &p) in probabilities.iter().enumerate().filter(|(_, p)| **p > LEAST_PROBABILITY) {
                gradient.iter_mut().zip(&slopes).for_each(|(gradient, slope)| *gradient = slope[index]);
                add_outer(&mut sums.fisher, weight / p, &gradient);
                sums.entropy -= weight * p * p.ln();
                sums.error +=
                    weight * p * labels[index].iter().zip(mean).map(|(y, mean)| (y - mean).powi(2)).sum::<f64>();
            }
        });
        sums
    }
}

/// Adds weight·xxᵀ to the leading block of `sum`.
fn add_outer(sum: &mut Matrix, weight: f64, x: &[f64]) {
    for (k, first) in x.iter().enumerate() {
        x.iter().enumerate().for_each(|(l, second)| sum[[k, l]] += weight * first * second);
    }
}
