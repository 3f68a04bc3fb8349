//! What `local-law --energy` stores.

use super::grid::{ENERGY, ETA, Grid};
use crate::error::Result;
use crate::job::semirandom::quantities::BIN;
use crate::local_law::ComplexLaw;
use crate::local_law::prediction::{Prediction, TheoremSlopes};
use crate::operator::histogram::BINS;
use crate::operator::lanczos::SpectrumEnds;
use crate::quantity::{Averages, Averaging, Axis, Dimension, Quantity, Record, quantities};
use crate::store::Sample;
use ndarray::{Array2, Array3};
use num_complex::Complex64;

const CLASS: Dimension = Dimension::counting("class");
const EIGENVALUE: Dimension = Dimension::counting("eigenvalue");

/// Something for each point of a grid, or `None` where that has failed.
pub struct OnGrid<T> {
    pub grid: Grid,
    pub values: Vec<Option<T>>,
}

impl<T> OnGrid<T> {
    fn table(&self, of: impl Fn(&T) -> f64) -> Array2<f64> {
        self.grid.table(self.values.iter().map(|value| value.as_ref().map_or(f64::NAN, &of)))
    }
}

impl OnGrid<ComplexLaw> {
    fn histograms(&self) -> Array3<f64> {
        Array3::from_shape_fn((self.grid.energies.len(), self.grid.etas.len(), BINS), |(energy, eta, bin)| {
            self.values[self.grid.index(energy, eta)].as_ref().map_or(f64::NAN, |law| law.histogram[bin])
        })
    }
}

impl OnGrid<Prediction> {
    fn diluted(&self, part: fn(Complex64) -> f64) -> Option<Array2<f64>> {
        let is_diluted = self.values.iter().flatten().any(|prediction| prediction.diluted_stieltjes.is_some());
        is_diluted.then(|| self.table(|prediction| prediction.diluted_stieltjes.map_or(f64::NAN, part)))
    }
}

quantities! {
    pub static MEASURED for laws: OnGrid<ComplexLaw> {
        /// largest entry of G − Π among those seen; NaN with --diagonal-only
        ENTRYWISE: "complex_law/entrywise_deviation" [ENERGY, ETA], "entrywise deviation", Mean
            = laws.table(|law| law.deviations.entrywise);
        /// largest |Gᵢᵢ − Πᵢᵢ| among those seen
        DIAGONAL: "complex_law/diagonal_deviation" [ENERGY, ETA], "diagonal deviation", Mean
            = laws.table(|law| law.deviations.diagonal);
        /// |Tr G/N − m|; NaN for probes, and for a matrix that is its own law
        AVERAGED: "complex_law/averaged_deviation" [ENERGY, ETA], "averaged deviation", RootMeanSquare
            = laws.table(|law| law.deviations.averaged);
        /// |xᵀ(G − Π)x| for the flat unit vector x, or for that of the spike
        ISOTROPIC: "complex_law/isotropic_deviation" [ENERGY, ETA], "isotropic deviation", RootMeanSquare
            = laws.table(|law| law.deviations.isotropic);
        /// entrywise deviation over its prediction
        ENTRYWISE_RATIO: "complex_law/entrywise_ratio" [ENERGY, ETA], "entrywise ratio", Mean
            = laws.table(|law| law.ratios.entrywise);
        /// diagonal deviation over the entrywise prediction
        DIAGONAL_RATIO: "complex_law/diagonal_ratio" [ENERGY, ETA], "diagonal ratio", Mean
            = laws.table(|law| law.ratios.diagonal);
        /// averaged deviation over its prediction
        AVERAGED_RATIO: "complex_law/averaged_ratio" [ENERGY, ETA], "averaged ratio", RootMeanSquare
            = laws.table(|law| law.ratios.averaged);
        /// isotropic deviation over its prediction
        ISOTROPIC_RATIO: "complex_law/isotropic_ratio" [ENERGY, ETA], "isotropic ratio", RootMeanSquare
            = laws.table(|law| law.ratios.isotropic);
        /// real part of Tr G/N
        STIELTJES_REAL: "complex_law/stieltjes_real" [ENERGY, ETA], "Re Tr G/N", Mean = laws.table(|law| law.stieltjes.re);
        /// imaginary part of Tr G/N, which is negative
        STIELTJES_IMAGINARY: "complex_law/stieltjes_imag" [ENERGY, ETA], "Im Tr G/N", Mean = laws.table(|law| law.stieltjes.im);
        /// −Im Tr G/(πN): the spectrum, smoothed by a Cauchy kernel of width η
        DENSITY: "complex_law/density" [ENERGY, ETA], "density", Mean = laws.table(ComplexLaw::density);
        /// 2Nη·max(−Im Gᵢᵢ), which bounds N·uᵢ² at the sites seen, for each eigenvector u within η of E
        DELOCALIZATION: "complex_law/delocalization" [ENERGY, ETA], "delocalisation bound", Mean
            = laws.table(|law| law.delocalization);
        /// largest relative error in Ward's identity; NaN with --diagonal-only
        WARD_RESIDUAL: "complex_law/ward_residual" [ENERGY, ETA], "Ward residual", Mean = laws.table(|law| law.ward_residual);
        /// 1 if the entrywise ratio (with --diagonal-only, the diagonal one) is at most 2.5, else 0
        POINT_PASSED: "complex_law/passed" [ENERGY, ETA], "passed", Mean = laws.table(|law| law.passed().into());
        /// the largest of those ratios over all points
        WORST_RATIO: "complex_law/largest_ratio" [], "largest ratio", Mean
            = laws.table(ComplexLaw::deciding_ratio).into_iter().fold(f64::NAN, f64::max);
        /// density of the entries of G − Π off the diagonal, along their widest direction and in units of its predicted σ
        COMPLEX_HISTOGRAM: "complex_law/entry_histogram" [ENERGY, ETA, BIN], "density", Mean = laws.histograms();
    }
}

quantities! {
    pub static EXTREMES for ends: SpectrumEnds {
        /// the lowest eigenvalue of J
        LOWEST: "spectrum/lowest_eigenvalue" [], "lowest eigenvalue", Mean = ends.extremes.lowest;
        /// the highest eigenvalue of J
        HIGHEST: "spectrum/highest_eigenvalue" [], "highest eigenvalue", Mean = ends.extremes.highest;
        /// J has an eigenvalue within this distance of each of the two
        EXTREME_ERROR: "spectrum/extreme_error" [], "error of the extremes", Mean = ends.error;
    }
}

quantities! {
    pub static WHOLE_SPECTRUM {
        /// all eigenvalues in rising order, with the eigendecomposition
        EIGENVALUES: "spectrum/eigenvalues" [EIGENVALUE], "eigenvalue", NotAveraged;
        /// 1/(N·Σuᵢ⁴) for each unit eigenvector u; NaN for a repeated eigenvalue
        PARTICIPATION_RATIOS: "spectrum/participation_ratios" [EIGENVALUE], "participation ratio", NotAveraged;
        /// the smaller of the two gaps beside each eigenvalue over the larger; NaN at the ends, and where both are 0
        GAP_RATIOS: "spectrum/gap_ratios" [EIGENVALUE], "gap ratio", NotAveraged;
    }
}

quantities! {
    pub static SPECTRUM_MEANS {
        /// the mean of the participation ratios
        MEAN_PARTICIPATION_RATIO: "spectrum/mean_participation_ratio" [], "participation ratio", Mean;
        /// the mean of the gap ratios
        MEAN_GAP_RATIO: "spectrum/mean_gap_ratio" [], "gap ratio", Mean;
        /// the share of the eigenvalues that are repeated, and so have no participation ratio
        REPEATED_SHARE: "spectrum/repeated_share" [], "share of repeated eigenvalues", Mean;
        /// the squared overlap of the highest eigenvalue's eigenvector with the spike
        TOP_OVERLAP: "spectrum/outlier_overlap" [], "overlap with the spike", Mean;
    }
}

quantities! {
    pub static PREDICTION for points: OnGrid<Prediction> {
        /// the expected entrywise and diagonal deviation
        PREDICTED_ENTRYWISE: "theory/entrywise_deviation" [ENERGY, ETA], "entrywise deviation", NotAveraged
            = points.table(|point| point.entrywise);
        /// the root mean square of the averaged deviation, for sk and hopfield without a band, classes or a spike
        PREDICTED_AVERAGED: "theory/averaged_deviation" [ENERGY, ETA], "averaged deviation", NotAveraged
            = points.table(|point| point.averaged);
        /// the root mean square of the isotropic deviation
        PREDICTED_ISOTROPIC: "theory/isotropic_deviation" [ENERGY, ETA], "isotropic deviation", NotAveraged
            = points.table(|point| point.isotropic);
        /// real part of m = Tr Π/N, without a spike
        PREDICTED_REAL: "theory/stieltjes_real" [ENERGY, ETA], "Re m", NotAveraged = points.table(|point| point.stieltjes.re);
        /// imaginary part of m
        PREDICTED_IMAGINARY: "theory/stieltjes_imag" [ENERGY, ETA], "Im m", NotAveraged = points.table(|point| point.stieltjes.im);
        /// −Im m/π
        PREDICTED_DENSITY: "theory/density" [ENERGY, ETA], "density", NotAveraged = points.table(|point| point.density);
        /// d ln(density)/d ln η: 1 outside the spectrum, ½ at a soft edge, 0 in the bulk, −½ at a hard edge, −1 at an atom
        DENSITY_EXPONENT: "theory/density_exponent" [ENERGY, ETA], "density exponent", NotAveraged
            = points.table(|point| point.density_exponent);
        /// Nδ²|Im m|/η, about the number of eigenvalues that matter to z
        RESOLUTION: "theory/resolution" [ENERGY, ETA], "resolution", NotAveraged = points.table(|point| point.resolution);
        /// 1 where the predictions apply; 0 where z feels single eigenvalues, and the verdict leaves the point out
        APPLIES: "theory/applies" [ENERGY, ETA], "applies", NotAveraged = points.table(|point| point.applies.into());
        /// v, the mean of N·|Gᵢⱼ|² off the diagonal
        ENTRY_VARIANCE: "theory/entry_variance" [ENERGY, ETA], "v", NotAveraged = points.table(|point| point.entries.variance);
        /// real part of w, the mean of N·Gᵢⱼ² off the diagonal
        ENTRY_SQUARE_REAL: "theory/entry_square_real" [ENERGY, ETA], "Re w", NotAveraged
            = points.table(|point| point.entries.square.re);
        /// imaginary part of w
        ENTRY_SQUARE_IMAGINARY: "theory/entry_square_imag" [ENERGY, ETA], "Im w", NotAveraged
            = points.table(|point| point.entries.square.im);
        /// real part of the mean of Tr G/N to first order in 1/d, with --degree
        DILUTED_REAL: "theory/diluted_stieltjes_real" [ENERGY, ETA], "Re m to order 1/d", NotAveraged = points.diluted(|m| m.re);
        /// its imaginary part
        DILUTED_IMAGINARY: "theory/diluted_stieltjes_imag" [ENERGY, ETA], "Im m to order 1/d", NotAveraged = points.diluted(|m| m.im);
    }
}

quantities! {
    pub static OTHER_THEORY {
        /// real part of Πᵢᵢ in each class of sites
        DIAGONAL_REAL: "theory/diagonal_real" [ENERGY, ETA, CLASS], "Re Πᵢᵢ", NotAveraged;
        /// imaginary part of Πᵢᵢ in each class of sites
        DIAGONAL_IMAGINARY: "theory/diagonal_imag" [ENERGY, ETA, CLASS], "Im Πᵢᵢ", NotAveraged;
        /// the lower end of the spectral law, where that is known
        PREDICTED_LOWEST: "theory/lowest_eigenvalue" [], "lowest eigenvalue", NotAveraged;
        /// its upper end, or the spike's outlier
        PREDICTED_HIGHEST: "theory/highest_eigenvalue" [], "highest eigenvalue", NotAveraged;
        /// the energies E
        GRID_ENERGY: "theory/grid_energy" [ENERGY], "E", NotAveraged;
        /// the values of η; in a sweep's summary they may differ from point to point
        GRID_ETA: "theory/grid_eta" [ETA], "η", NotAveraged;
    }
}

quantities! {
    pub static SLOPES {
        /// slope of ln(entrywise deviation/√ln N) against ln N. Each slope comes with NAME_half_width, half of its 95% interval;
        /// NAME_theorem, its limit; and NAME_prediction, that of the prediction over the same N
        ENTRYWISE_SLOPE: "series/entrywise_slope" [ENERGY, ETA], "entrywise", NotAveraged;
        /// slope of ln(diagonal deviation/√ln N) against ln N
        DIAGONAL_SLOPE: "series/diagonal_slope" [ENERGY, ETA], "diagonal", NotAveraged;
        /// slope of ln(averaged deviation) against ln N
        AVERAGED_SLOPE: "series/averaged_slope" [ENERGY, ETA], "averaged", NotAveraged;
        /// slope of ln(isotropic deviation) against ln N
        ISOTROPIC_SLOPE: "series/isotropic_slope" [ENERGY, ETA], "isotropic", NotAveraged;
    }
}

/// One of the four ways in which G deviates from Π, with all that is stored of it.
pub struct DeviationKind {
    pub name: &'static str,
    pub deviation: &'static Quantity,
    pub ratio: &'static Quantity,
    pub prediction: &'static Quantity,
    pub slope: &'static Quantity,
    /// Whether it is the largest of many entries, and not a single number.
    pub is_maximum: bool,
    /// The one that the theorems give for it.
    pub theorem_slope: fn(TheoremSlopes) -> f64,
}

pub static DEVIATIONS: [DeviationKind; 4] = [
    DeviationKind {
        name: "entrywise",
        deviation: &ENTRYWISE,
        ratio: &ENTRYWISE_RATIO,
        prediction: &PREDICTED_ENTRYWISE,
        slope: &ENTRYWISE_SLOPE,
        is_maximum: true,
        theorem_slope: |slopes| slopes.entrywise,
    },
    DeviationKind {
        name: "diagonal",
        deviation: &DIAGONAL,
        ratio: &DIAGONAL_RATIO,
        prediction: &PREDICTED_ENTRYWISE,
        slope: &DIAGONAL_SLOPE,
        is_maximum: true,
        theorem_slope: |slopes| slopes.entrywise,
    },
    DeviationKind {
        name: "averaged",
        deviation: &AVERAGED,
        ratio: &AVERAGED_RATIO,
        prediction: &PREDICTED_AVERAGED,
        slope: &AVERAGED_SLOPE,
        is_maximum: false,
        theorem_slope: |slopes| slopes.averaged,
    },
    DeviationKind {
        name: "isotropic",
        deviation: &ISOTROPIC,
        ratio: &ISOTROPIC_RATIO,
        prediction: &PREDICTED_ISOTROPIC,
        slope: &ISOTROPIC_SLOPE,
        is_maximum: false,
        theorem_slope: |slopes| slopes.entrywise,
    },
];

/// Those with a sample axis, but for an own law's.
pub static SAMPLE_QUANTITIES: &[&[&Quantity]] =
    &[MEASURED.quantities, EXTREMES.quantities, WHOLE_SPECTRUM, SPECTRUM_MEANS];

/// What a sample that is its own law stores for a prediction.
pub fn of_own_law(prediction: &Quantity) -> Quantity {
    let own = prediction.described(format!("by this sample's own law: {}", prediction.description));
    Quantity { path: format!("own_law/{}", prediction.name()).into(), averaging: Averaging::Mean, ..own }
}

/// The grid of a run, from its arrays without a sample axis.
pub fn grid_of(summary: &Record) -> Result<Grid> {
    Ok(Grid { energies: summary.read(&GRID_ENERGY)?.values.clone(), etas: summary.read(&GRID_ETA)?.values.clone() })
}

/// The averages that the declarations ask for. If each sample is its own law, the theory is the mean of those.
pub fn averages(samples: &mut dyn Iterator<Item = Sample>) -> Record {
    let mut averages = Averages::of(SAMPLE_QUANTITIES.concat().into_iter().cloned());
    let mut own_laws = Averages::of(PREDICTION.quantities.iter().map(|prediction| of_own_law(prediction)));
    samples.for_each(|sample| [&mut averages, &mut own_laws].into_iter().for_each(|means| means.add(&sample.record)));
    let (mut record, own_laws) = (averages.into_record(), own_laws.into_record());
    let own_mean = |prediction: &Quantity| own_laws.find(&of_own_law(prediction).average());
    for (prediction, mean) in
        PREDICTION.quantities.iter().filter_map(|prediction| Some((prediction, own_mean(prediction)?)))
    {
        record.store_over(prediction, mean.axes.clone(), mean.values.clone());
    }
    for (diagonal, stieltjes) in [(&DIAGONAL_REAL, &PREDICTED_REAL), (&DIAGONAL_IMAGINARY, &PREDICTED_IMAGINARY)] {
        let Some(mean) = own_mean(stieltjes) else { continue };
        record.store_over(diagonal, [&mean.axes[..], &[Axis::counting(CLASS.name, 1)]].concat(), mean.values.clone());
    }
    record
}
