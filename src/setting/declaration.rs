//! What is known of a setting before it has a value.

use crate::error::{Error, Result};

/// One of the values that a setting offers by name.
#[derive(Clone, Debug)]
pub struct Alternative {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub help: &'static str,
}

#[derive(Clone, Debug, Default)]
pub enum ValueKind {
    /// A flag without a value; true or false in TOML.
    #[default]
    Switch,
    /// A whole number from 0 to 2⁶³ − 1, which is as far as TOML counts.
    Count,
    Number,
    /// A [`super::NumberList`].
    Numbers,
    /// Any text, even one that starts like a flag, as the formula `-x^2` does.
    Text,
    Choice(Vec<Alternative>),
    /// A file's name, unless it is one of these.
    File(Vec<Alternative>),
    /// A formula, unless it is one of these.
    Formula(Vec<Alternative>),
}

#[derive(Clone, Debug, Default)]
pub struct Setting {
    /// The TOML key, and the long flag.
    pub key: String,
    pub help: String,
    /// The section of the help that lists it.
    pub heading: Option<&'static str>,
    /// What stands for its value in the help.
    pub placeholder: Option<&'static str>,
    pub kind: ValueKind,
    pub is_list: bool,
}

/// A type that a field of [`settings!`] can have.
pub trait SettingType {
    /// Completes `setting`, which has what the field says. A group of settings returns its members.
    fn declare(setting: Setting) -> Vec<Setting>;
}

macro_rules! plain_types {
    ($($type:ty => $kind:ident),*) => {$(
        impl SettingType for $type {
            fn declare(setting: Setting) -> Vec<Setting> {
                vec![Setting { kind: ValueKind::$kind, ..setting }]
            }
        }
    )*};
}
plain_types!(bool => Switch, usize => Count, u64 => Count, f64 => Number, String => Text);

impl<T: SettingType> SettingType for Option<T> {
    fn declare(setting: Setting) -> Vec<Setting> {
        T::declare(setting)
    }
}

impl<T: SettingType> SettingType for Vec<T> {
    fn declare(setting: Setting) -> Vec<Setting> {
        T::declare(Setting { is_list: true, ..setting })
    }
}

/// Any settings as a trait object.
pub trait Settings {
    /// Every setting that has a value, defaults included.
    fn values(&self) -> Result<toml::Table>;
}

impl<T: serde::Serialize + SettingType> Settings for T {
    fn values(&self) -> Result<toml::Table> {
        let mut table = toml::Table::try_from(self).map_err(|error| Error::input(error).at("a setting"))?;
        table.retain(|_, value| !value.as_array().is_some_and(Vec::is_empty));
        Ok(table)
    }
}

/// Declares a serde struct whose fields are settings.
///
/// A field's doc comment is its help, `as "TEXT"` the placeholder for its value, and `= VALUE` its
/// default. A field marked `#[serde(flatten)]` is another such struct, whose settings join these.
macro_rules! settings {
    (@default) => { Default::default() };
    (@default $value:expr) => { $value };
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident $(under $heading:literal)? {$(
            $(#[doc = $help:literal])*
            $(#[serde($flatten:ident)])?
            $field_visibility:vis $field:ident: $type:ty $(as $placeholder:literal)? $(= $default:expr)?,
        )*}
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
        #[serde(default, rename_all = "kebab-case")]
        $visibility struct $name {$(
            $(#[doc = $help])*
            $(#[serde($flatten)])?
            $field_visibility $field: $type,
        )*}

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $crate::setting::settings!(@default $($default)?),)* }
            }
        }

        impl $crate::setting::SettingType for $name {
            fn declare(_: $crate::setting::Setting) -> Vec<$crate::setting::Setting> {
                let heading = None $(.or(Some($heading)))?;
                [$(<$type>::declare($crate::setting::Setting {
                    key: stringify!($field).replace('_', "-"),
                    help: concat!($($help),*).trim().into(),
                    heading,
                    placeholder: None $(.or(Some($placeholder)))?,
                    ..Default::default()
                })),*].concat()
            }
        }
    };
}
pub(crate) use settings;
