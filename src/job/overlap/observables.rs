//! One instance's `posterior/` arrays, from the moments of independent replicas.

use crate::bayes::moments::{Moments, Probe, Spread};
use crate::gibbs::mcmc::mean_of;
use crate::model::gibbs::kernels::transposed;
use crate::operator::vector::dot;
use crate::record::{Axis, Record};

pub fn matrix_axes(rank: usize) -> [Axis; 2] {
    [Axis::counting("signal_component", rank), Axis::counting("replica_component", rank)]
}

/// What ends the names of the studied block of this index: only factors after the first have one.
pub fn suffix(index: usize) -> String {
    if index == 0 { String::new() } else { format!("_factor{}", index + 1) }
}

/// Independent estimates of the same moments. A product of posterior means takes each factor from
/// another estimate, which makes it unbiased; exact moments are a single estimate.
pub struct Replicas<'a> {
    pub probe: &'a Probe<'a>,
    pub estimates: &'a [Moments],
}

impl Replicas<'_> {
    /// The mean of `term` over the cyclic shifts of the estimates; `term` may ask for the first four.
    fn average(&self, term: impl Fn([usize; 4]) -> f64) -> f64 {
        let count = self.estimates.len();
        (0..count).map(|first| term([0, 1, 2, 3].map(|step| (first + step) % count))).sum::<f64>() / count as f64
    }

    /// ⟨M⟩, ⟨‖M‖²⟩ and ⟨‖M − ⟨M⟩‖²⟩.
    fn spread(&self, matrix: impl Fn(&Moments) -> &Spread) -> (Vec<f64>, f64, f64) {
        let of = |index: usize| matrix(&self.estimates[index]);
        let square = self.average(|[a, ..]| of(a).square);
        let mean = mean_of(self.estimates.iter().map(|moments| matrix(moments).mean.as_slice()));
        (mean, square, square - self.average(|[a, b, ..]| dot(&of(a).mean, &of(b).mean)))
    }

    /// ⟨x⟩.
    pub fn mean(&self) -> Vec<f64> {
        self.spread(|moments| &moments.rows).0
    }

    /// ⟨Q12⟩ from each estimate and the next.
    fn replica_overlaps(&self) -> Vec<Vec<f64>> {
        let means = self.estimates.iter().map(|moments| &moments.rows.mean);
        let symmetrised = |(a, b): (&Vec<f64>, &Vec<f64>)| {
            let product = self.probe.overlap(a, b);
            mean_of([product.as_slice(), &transposed(&product, self.probe.rank)].into_iter())
        };
        means.clone().zip(means.cycle().skip(1)).map(symmetrised).collect()
    }

    /// `subset` lists the coordinates whose sum has its MMSE measured.
    pub fn put(&self, record: &mut Record, suffix: &str, subset: &[usize]) {
        let (rank, axes) = (self.probe.rank, matrix_axes(self.probe.rank));
        let (overlap, overlap_square, thermal) = self.spread(|moments| &moments.overlap);
        let (conjugate, conjugate_square, thermal_conjugate) = self.spread(|moments| &moments.conjugate);
        let pairs = self.replica_overlaps();
        let replica = mean_of(pairs.iter().map(Vec::as_slice));
        let replica_square = self.average(|[a, ..]| self.estimates[a].replica_square);
        let replica_norm = self.average(|[a, _, c, _]| dot(&pairs[a], &pairs[c]));
        let mixed = self.average(|[a, b, ..]| dot(&self.estimates[a].overlap.mean, &pairs[b]));
        let own = self.probe.overlap(self.probe.signal, self.probe.signal);
        let error = |k: usize, l: usize| {
            own[k * rank + l] - overlap[k * rank + l] - overlap[l * rank + k] + replica[k * rank + l]
        };
        let scalars = [
            ("overlap_square", "⟨‖Q‖²⟩", overlap_square),
            ("replica_square", "⟨‖Q12‖²⟩", replica_square),
            ("conjugate_square", "⟨‖L‖²⟩", conjugate_square),
            ("thermal", "⟨‖Q − ⟨Q⟩‖²⟩", thermal),
            ("thermal_about_replicas", "⟨‖Q − ⟨Q12⟩‖²⟩", overlap_square - 2.0 * mixed + replica_norm),
            ("thermal_replicas", "⟨‖Q12 − ⟨Q12⟩‖²⟩", replica_square - replica_norm),
            ("thermal_conjugate", "⟨‖L − ⟨L⟩‖²⟩", thermal_conjugate),
            ("variance", "⟨‖x − ⟨x⟩‖²⟩/n", self.spread(|moments| &moments.rows).2 / self.probe.rows() as f64),
            ("mmse", "‖X − ⟨x⟩‖²/n", (0..rank).map(|k| error(k, k)).sum()),
            (
                "subset_mmse",
                "MMSE of a sum of columns",
                subset.iter().flat_map(|&k| subset.iter().map(move |&l| error(k, l))).sum(),
            ),
            ("matrix_mmse", "‖XXᵀ − ⟨xxᵀ⟩‖²/n²", dot(&own, &own) - 2.0 * overlap_square + replica_square),
        ];
        let errors = (0..rank * rank).map(|entry| error(entry / rank, entry % rank)).collect();
        for (name, description, value) in scalars {
            record.put_scalar(&format!("posterior/{name}{suffix}"), description, value);
        }
        for (name, description, values) in [
            ("overlap", "⟨Q⟩, Q = Xᵀx/n", overlap),
            ("replica_overlap", "⟨Q12⟩, Q12 = x¹ᵀx²/n", replica),
            ("conjugate", "⟨L⟩, L = ∂(H/n)/∂λ", conjugate),
            ("mmse_matrix", "(X − ⟨x⟩)ᵀ(X − ⟨x⟩)/n", errors),
        ] {
            record.put(&format!("posterior/{name}{suffix}"), description, &axes, values);
        }
    }
}
