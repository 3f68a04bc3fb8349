//! `show --list`: what a file holds.

use crate::cli::output::print_data;
use crate::error::Result;
use crate::store::{RESERVED, ResultFile};

/// A line for each dataset: its path, its axes with their lengths, and its description.
pub fn list(file: &ResultFile) -> Result<()> {
    let mut lines = Vec::new();
    for path in file.datasets()?.into_iter().filter(|path| !path.starts_with(RESERVED)) {
        let (form, shape) = (file.form(&path, 0)?, file.shape(&path)?);
        // A dimension scale is its own axis.
        let name = |index: usize| form.axes.get(index).map_or(&path, |axis| &axis.name);
        let axes = Vec::from_iter(shape.iter().enumerate().map(|(index, len)| format!("{} {len}", name(index))));
        lines.push([format!("/{path}"), format!("[{}]", axes.join(", ")), form.description]);
    }
    let [paths, axes] = [0, 1].map(|column| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0));
    for [path, own_axes, description] in lines {
        print_data(format!("{path:<paths$}  {own_axes:<axes$}  {description}\n"))?;
    }
    Ok(())
}
