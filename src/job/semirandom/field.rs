//! The external field h of an Ising model.

use crate::error::Result;
use crate::input::read_vector;
use crate::ising::theory::field_sizes;
use crate::numeric::quadrature::Rule;
use crate::operator::diagonal::Diagonal;
use crate::random::Key;
use crate::setting::{NameOrFile, choices};
use std::ops::Range;

choices! {
    pub enum FieldName {
        /// 1 at every site
        Uniform = "uniform",
        /// Fair signs, new in each sample
        Random = "random",
    }
}

pub enum Field {
    Uniform,
    /// Fair signs, new in each sample.
    Random,
    Given(Vec<f64>),
}

impl Field {
    pub fn new(setting: &NameOrFile<FieldName>) -> Result<Self> {
        let place = "--field is not uniform or random, so it is read as a file";
        Ok(match setting {
            NameOrFile::Name(FieldName::Uniform) => Self::Uniform,
            NameOrFile::Name(FieldName::Random) => Self::Random,
            NameOrFile::File(file) => Self::Given(read_vector(&file.0).map_err(|error| error.at(place))?),
        })
    }

    pub fn given(&self) -> Option<&[f64]> {
        if let Self::Given(values) = self { Some(values) } else { None }
    }

    /// The distribution of |θh|.
    pub fn sizes(&self, theta: f64) -> Rule {
        field_sizes(self.given().unwrap_or(&[1.0]).iter().map(|h| theta * h))
    }

    pub fn draw(&self, key: Key, sites: Range<usize>) -> Diagonal {
        match self {
            Self::Uniform => Diagonal::Constant(1.0),
            Self::Random => Diagonal::signs(key.stream("field"), sites),
            Self::Given(values) => Diagonal::from_fn(sites.len(), |index| values[sites.start + index]),
        }
    }
}
