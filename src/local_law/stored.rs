//! The local law of a G that is stored, from all its entries.

use super::complex::{Coverage, Means};
use super::entries::{Seen, Site, Stretch};
use super::{ComplexLaw, Observer, SpectralPoint};
use crate::ensemble::{EntryMoments, OwnMoments};
use crate::operator::dense::ComplexMatrix;
use crate::operator::vector::{add_on_threads, dot, update};
use crate::operator::{Blocks, Outcome, Real};
use crate::parallel::tasks::map_on_threads;
use num_complex::Complex64;
use std::ops::Range;

/// Roughly what adding up an entry is worth in flops.
const FLOPS_TO_ADD: f64 = 20.0;

/// Sums over the entries off the diagonal.
struct OffDiagonalSums {
    /// Σⱼ|Gᵢⱼ|² for each i.
    squared_norms: Vec<f64>,
    /// ΣᵢⱼGᵢⱼ².
    squares: Complex64,
    /// ΣᵢⱼxᵢGᵢⱼxⱼ.
    along_direction: Complex64,
}

/// Gives `visit` each of these rows of G up to the diagonal, but without it, in double precision.
fn visit_rows<T: Real>(resolvent: &ComplexMatrix<T>, rows: Range<usize>, mut visit: impl FnMut(&[f64], &[f64])) {
    let mut parts = [Vec::new(), Vec::new()];
    for i in rows {
        for (part, stored) in parts.iter_mut().zip([&resolvent.real, &resolvent.imaginary]) {
            part.clear();
            part.extend(stored.row(i)[..i].iter().map(|&entry| -> f64 { entry.into() }));
        }
        visit(&parts[0], &parts[1]);
    }
}

impl OffDiagonalSums {
    /// Collective.
    fn of<T: Real>(resolvent: &ComplexMatrix<T>, x: &[f64], observer: &Observer) -> Self {
        let (n, comm) = (x.len(), observer.sites.comm);
        let (blocks, mut sums) = (Blocks::on(n, comm), vec![0.0; n + 4]);
        let bands = blocks.own_bands();
        add_on_threads(bands.len(), FLOPS_TO_ADD * blocks.entries_per_rank(), &mut sums, |band, sums| {
            let (squared_norms, totals) = sums.split_at_mut(n);
            visit_rows(resolvent, bands[band].clone(), |re, im| {
                let (i, re_squared, im_squared) = (re.len(), dot(re, re), dot(im, im));
                squared_norms[i] += re_squared + im_squared;
                [re, im].into_iter().for_each(|part| update(&mut squared_norms[..i], part, |sum, g| sum + g * g));
                let terms =
                    [re_squared - im_squared, 2.0 * dot(re, im), x[i] * dot(re, &x[..i]), x[i] * dot(im, &x[..i])];
                update(totals, &terms, |total, term| total + 2.0 * term);
            });
        });
        comm.sum_each(&mut sums);
        let totals = sums.split_off(n);
        let [squares, along_direction] = [0, 2].map(|first| Complex64::new(totals[first], totals[first + 1]));
        Self { squared_norms: sums, squares, along_direction }
    }

    /// v and w as the means of all |Gᵢⱼ − mδᵢⱼ|² and (Gᵢⱼ − mδᵢⱼ)², which do not cancel far from the spectrum.
    fn own_moments(&self, diagonal: &[Complex64], stieltjes: Complex64) -> OwnMoments {
        let (centred, n) = (diagonal.iter().map(|entry| entry - stieltjes), diagonal.len() as f64);
        let variance =
            self.squared_norms.iter().copied().chain(centred.clone().map(|entry| entry.norm_sqr())).sum::<f64>();
        let square = self.squares + centred.map(|entry| entry * entry).sum::<Complex64>();
        OwnMoments { stieltjes, entries: EntryMoments { variance: variance / n, square: square / n } }
    }
}

/// Collective.
pub fn measure<T: Real>(
    observer: &Observer,
    point: &SpectralPoint,
    resolvent: &ComplexMatrix<T>,
) -> Outcome<ComplexLaw> {
    let (n, comm) = (observer.sites.n(), observer.sites.comm);
    let x = &observer.direction().whole(observer.key, n);
    let parts = resolvent.real.diagonal(comm).into_iter().zip(resolvent.imaginary.diagonal(comm));
    let diagonal: Vec<Complex64> = parts.map(|(re, im)| Complex64::new(re, im)).collect();
    let (sums, stieltjes) =
        (OffDiagonalSums::of(resolvent, x, observer), diagonal.iter().sum::<Complex64>() / n as f64);
    let expected = observer.expected(point, || sums.own_moments(&diagonal, stieltjes));
    let by_band = map_on_threads(Blocks::on(n, comm).own_bands().into_iter(), |rows| {
        let mut seen = Seen::default();
        visit_rows(resolvent, rows, |real, imaginary| {
            let i = real.len();
            let site = Site { index: i, direction: x[i] };
            expected.see_off_diagonal(&mut seen, site, Stretch { columns: 0..i, real, imaginary, direction: &x[..i] });
            expected.see_diagonal(&mut seen, site, diagonal[i], Some(sums.squared_norms[i] + diagonal[i].norm_sqr()));
        });
        seen
    });
    let seen = by_band.into_iter().fold(Seen::default(), Seen::join).by_all_ranks(comm);
    // Each xᵢ² is 1/N, so the diagonal adds Tr G/N.
    let means = Means { stieltjes, along_direction: sums.along_direction + stieltjes };
    let roundoff = if size_of::<T>() == size_of::<f32>() { f32::EPSILON.into() } else { f64::EPSILON };
    observer.conclude(point, &expected, seen, means, Coverage::whole(n, roundoff))
}
