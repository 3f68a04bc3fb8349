//! What a format of named arrays provides.

use crate::error::{Error, Result};
use crate::input::array::{Array, Slice, Storage};

/// Names are paths without a leading slash. Shapes have their axes in the order in which the file's author saw them.
pub trait NamedArrays: Send + Sync {
    fn members(&self) -> Vec<Member>;

    /// Whether the name is taken, if only by something unreadable.
    fn has(&self, name: &str) -> bool;

    fn array(&self, name: &str) -> Result<Array>;

    /// Whether the array's author would put samples along its last axis, as MATLAB's users do.
    fn stacks_on_last_axis(&self, _name: &str) -> bool {
        false
    }

    /// The slice must lie within the array's shape.
    fn slice(&self, name: &str, slice: Slice) -> Result<Array> {
        let array = self.array(name)?;
        let Storage::Dense(dense) = array.storage else { return Err(sparse_slice()) };
        Ok(Array { storage: Storage::Dense(dense.slice(slice)), ..array })
    }
}

pub struct Member {
    pub name: String,
    /// Empty if the array cannot be read. To ask for it gives the reason.
    pub shape: Vec<usize>,
    /// Whether it only labels an axis of the others.
    pub is_coordinate: bool,
}

pub fn sparse_slice() -> Error {
    Error::input("a sparse matrix cannot be read in part")
}
