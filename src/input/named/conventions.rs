//! What the attributes of an HDF5 dataset say about its numbers: MATLAB's order of axes, and netCDF's packing.

use crate::error::{Error, Result, require};
use hdf5::types::{FixedAscii, FixedUnicode, FloatSize, TypeDescriptor, VarLenAscii, VarLenUnicode};
use hdf5::{Dataset, Location};
use std::ops::RangeInclusive;

#[derive(Clone)]
pub struct Conventions {
    /// MATLAB stores by columns, so HDF5 shows its axes in reverse.
    pub is_matlab: bool,
    /// A value is the stored number × `scale` + `offset`.
    scale: f64,
    offset: f64,
    /// What a negative integer lacks, if `_Unsigned` says that there are none.
    wrap: f64,
    /// The stored numbers that mark a missing value.
    missing: Vec<f64>,
    /// So do those outside this range.
    valid: RangeInclusive<f64>,
}

impl Conventions {
    pub fn of(dataset: &Dataset) -> Result<Self> {
        let class = text_attribute(dataset, "MATLAB_class");
        require!(class.as_deref() != Some("char"), "this MATLAB variable holds text, not numbers");
        require!(dataset.attr("MATLAB_empty").is_err(), "this MATLAB variable is empty");
        require!(dataset.attr("MATLAB_object_decode").is_err(), "this MATLAB variable is an object, not an array");
        let is_placeholder =
            text_attribute(dataset, "NAME").is_some_and(|name| name.starts_with("This is a netCDF dim"));
        require!(!is_placeholder, "this is a netCDF dimension, which holds no values");
        let one_number = |name: &str, default: f64| match numbers(dataset, name)?[..] {
            [] => Ok(default),
            [value] if value.is_finite() => Ok(value),
            _ => Err(Error::input(format!("the attribute {name} must be one finite number"))),
        };
        let bytes = dataset.dtype().map_or(8, |datatype| datatype.size());
        let is_unsigned = text_attribute(dataset, "_Unsigned").is_some_and(|text| text.eq_ignore_ascii_case("true"));
        let mut missing = [numbers(dataset, "_FillValue")?, numbers(dataset, "missing_value")?].concat();
        // netCDF marks what was never written even without an attribute, except in bytes.
        let is_variable = dataset.attr("DIMENSION_LIST").is_ok() || dataset.attr("CLASS").is_ok();
        if bytes > 1 && is_variable && is_netcdf(dataset) {
            let properties = dataset
                .dcpl()
                .ok()
                .filter(|properties| properties.fill_value_defined() == hdf5::dataset::FillValue::UserDefined);
            missing.extend(properties.and_then(|properties| properties.fill_value_as::<f64>()));
        }
        let limits = [numbers(dataset, "valid_min")?, numbers(dataset, "valid_max")?];
        let mut valid = match numbers(dataset, "valid_range")?[..] {
            [low, high] => [low, high],
            _ => [*limits[0].first().unwrap_or(&f64::NEG_INFINITY), *limits[1].first().unwrap_or(&f64::INFINITY)],
        };
        // An attribute may have more digits than the numbers.
        if dataset
            .dtype()
            .is_ok_and(|datatype| matches!(datatype.to_descriptor(), Ok(TypeDescriptor::Float(FloatSize::U4))))
        {
            missing.iter_mut().chain(&mut valid).for_each(|mark| *mark = f64::from(*mark as f32));
        }
        Ok(Self {
            valid: valid[0]..=valid[1],
            is_matlab: class.is_some(),
            scale: one_number("scale_factor", 1.0)?,
            offset: one_number("add_offset", 0.0)?,
            wrap: if is_unsigned { 256f64.powi(bytes as i32) } else { 0.0 },
            missing,
        })
    }

    /// Turns stored numbers into values, and refuses a missing one.
    pub fn unpack(&self, numbers: &mut [f64]) -> Result<()> {
        for mark in &self.missing {
            require!(!numbers.contains(mark), "a value is missing: the dataset holds its fill value, {mark:?}");
        }
        // Writers differ on whether the range of a packed variable is that of its values or of the stored numbers.
        if !self.is_packed() && self.wrap == 0.0 {
            let outside = numbers.iter().find(|number| number.is_finite() && !self.valid.contains(number));
            if let Some(number) = outside {
                return Err(Error::input(format!(
                    "a value is missing: {number:?} is outside the valid range {:?}",
                    self.valid
                )));
            }
        } else {
            let unsigned = |number: f64| if number < 0.0 { number + self.wrap } else { number };
            numbers.iter_mut().for_each(|number| *number = unsigned(*number) * self.scale + self.offset);
        }
        Ok(())
    }

    fn is_packed(&self) -> bool {
        self.scale != 1.0 || self.offset != 0.0
    }

    /// Phrases such as "with MATLAB's order of axes".
    pub fn describe(&self) -> Vec<String> {
        let Self { scale, offset, .. } = self;
        let order = self.is_matlab.then(|| "with MATLAB's order of axes".into());
        let packing = self.is_packed().then(|| format!("unpacked with scale_factor {scale} and add_offset {offset}"));
        order.into_iter().chain(packing).collect()
    }
}

fn is_netcdf(dataset: &Dataset) -> bool {
    dataset.file().is_ok_and(|file| file.attr("_NCProperties").is_ok())
}

/// None, if there is no such attribute.
pub fn numbers(object: &Location, name: &str) -> Result<Vec<f64>> {
    let Ok(attribute) = object.attr(name) else { return Ok(Vec::new()) };
    attribute.read_raw().map_err(|_| Error::input(format!("the attribute {name} is not a number")))
}

pub fn text_attribute(object: &Location, name: &str) -> Option<String> {
    let attribute = object.attr(name).ok()?;
    match attribute.dtype().ok()?.to_descriptor().ok()? {
        TypeDescriptor::FixedAscii(_) => Some(attribute.read_raw::<FixedAscii<64>>().ok()?.first()?.to_string()),
        TypeDescriptor::FixedUnicode(_) => Some(attribute.read_raw::<FixedUnicode<64>>().ok()?.first()?.to_string()),
        TypeDescriptor::VarLenAscii => Some(attribute.read_raw::<VarLenAscii>().ok()?.first()?.to_string()),
        TypeDescriptor::VarLenUnicode => Some(attribute.read_raw::<VarLenUnicode>().ok()?.first()?.to_string()),
        _ => None,
    }
}
