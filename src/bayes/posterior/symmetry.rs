//! The symmetries x → xR of a posterior without its side channel.

use crate::model::{Model, Prior};

/// An orthogonal map of the K coordinates.
#[derive(Clone, Copy)]
pub enum Isometry {
    Flip(usize),
    FlipAll,
    Swap(usize, usize),
    /// By a random angle.
    Rotate(usize, usize),
}

impl Isometry {
    fn all(components: usize) -> impl Iterator<Item = Self> {
        let pairs = (0..components).flat_map(|l| (0..l).flat_map(move |k| [Self::Swap(k, l), Self::Rotate(k, l)]));
        (0..components).map(Self::Flip).chain((components > 1).then_some(Self::FlipAll)).chain(pairs)
    }

    pub fn apply(self, row: &mut [f64], angle: f64) {
        match self {
            Self::Flip(k) => row[k] = -row[k],
            Self::FlipAll => row.iter_mut().for_each(|x| *x = -*x),
            Self::Swap(k, l) => row.swap(k, l),
            Self::Rotate(k, l) => {
                let (sin, cos) = libm::sincos(angle);
                (row[k], row[l]) = (cos * row[k] - sin * row[l], sin * row[k] + cos * row[l]);
            }
        }
    }

    fn preserves(self, prior: &Prior) -> bool {
        if let Self::Rotate(..) = self {
            prior.law.is_gaussian()
        } else {
            prior.is_invariant(|row| self.apply(row, 0.0))
        }
    }
}

/// An isometry of some of the studied blocks, and of any block that is not studied, which alters only H_λ.
pub struct Symmetry {
    pub isometry: Isometry,
    /// Counted from the first studied one.
    pub blocks: Vec<usize>,
}

/// The isometries that leave the priors, the hidden layers and the observations as they are.
pub fn symmetries(model: &Model) -> Vec<Symmetry> {
    let priors = &model.priors;
    let mut found = Vec::new();
    for isometry in Isometry::all(model.components()) {
        let blocks: Vec<_> = (0..priors.len()).filter(|&block| isometry.preserves(&priors[block])).collect();
        let keeps_observations = match (model.tensor(), isometry) {
            (None, Isometry::Swap(..)) => model.is_committee(),
            (None, Isometry::Flip(_) | Isometry::FlipAll) => model.has_even_channel(),
            (None, Isometry::Rotate(..)) => false,
            (Some(_), Isometry::Swap(..)) => true,
            (Some(tensor), Isometry::Rotate(..)) => tensor.order == 2 && model.is_rotation_invariant(),
            (Some(tensor), Isometry::Flip(_) | Isometry::FlipAll) if tensor.symmetric => tensor.order % 2 == 0,
            (Some(_), Isometry::Flip(_) | Isometry::FlipAll) => {
                // A sign can move between any two factors.
                for (index, &b) in blocks.iter().enumerate() {
                    found.extend(blocks[..index].iter().map(|&a| Symmetry { isometry, blocks: vec![a, b] }));
                }
                continue;
            }
        };
        if keeps_observations && blocks.len() == priors.len() {
            found.push(Symmetry { isometry, blocks });
        }
    }
    found
}
