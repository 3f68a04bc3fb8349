//! A one-to-one pairing of some sites with some rows, which carries values between two shared-out vectors.

use crate::operator::Sites;
use crate::parallel::Comm;

/// Both lists have an entry for each rank, and two ranks list their common pairs in the same order.
pub struct Pairing<'a> {
    comm: &'a Comm,
    /// The places in this rank's share of the sites whose rows that rank has.
    sites: Vec<Vec<usize>>,
    /// The places in this rank's share of the rows whose sites that rank has.
    rows: Vec<Vec<usize>>,
}

impl<'a> Pairing<'a> {
    /// `pairs` has the places of this rank's paired sites, each with the number of its row. Collective.
    pub fn new(rows: Sites<'a>, pairs: impl Iterator<Item = (usize, usize)>) -> Self {
        let (comm, layout) = (rows.comm, rows.layout);
        let starts: Vec<usize> = (0..comm.size()).map(|rank| layout.share(rank).start).collect();
        let [mut sites, mut partners] = [(); 2].map(|()| vec![Vec::new(); comm.size()]);
        for (place, row) in pairs {
            let owner = starts.partition_point(|&start| start <= row) - 1;
            sites[owner].push(place);
            partners[owner].push(row - starts[owner]);
        }
        Self { comm, sites, rows: comm.deliver(partners) }
    }

    fn carry(&self, from: &[Vec<usize>], mut take: impl FnMut(usize) -> f64, to: &[Vec<usize>], target: &mut [f64]) {
        let parcels = from.iter().map(|places| places.iter().map(|&place| take(place)).collect()).collect();
        for (places, values) in to.iter().zip(self.comm.deliver::<f64>(parcels)) {
            places.iter().zip(values).for_each(|(&place, value)| target[place] = value);
        }
    }

    /// Copies the value at each paired site to its row. Collective.
    pub fn copy_to_rows(&self, on_sites: &[f64], on_rows: &mut [f64]) {
        self.carry(&self.sites, |place| on_sites[place], &self.rows, on_rows);
    }

    /// Moves the value at each paired row to its site, and leaves 0. Collective.
    pub fn move_to_sites(&self, on_rows: &mut [f64], on_sites: &mut [f64]) {
        self.carry(&self.rows, |place| std::mem::take(&mut on_rows[place]), &self.sites, on_sites);
    }
}
