//! A setting that takes a name or else a formula.

use super::choice::Choice;
use super::declaration::{Setting, SettingType, ValueKind};
use serde::{Deserialize, Serialize};
use std::fmt;

/// One of the names of `T`, or else a formula as it was typed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "String", into = "String", bound = "")]
pub enum NameOrFormula<T: Choice> {
    Name(T),
    Formula(String),
}

impl<T: Choice> NameOrFormula<T> {
    pub fn is(&self, other: T) -> bool {
        matches!(self, Self::Name(own) if own.name() == other.name())
    }
}

impl<T: Choice> From<String> for NameOrFormula<T> {
    fn from(text: String) -> Self {
        T::named(&text).map_or(Self::Formula(text), Self::Name)
    }
}

impl<T: Choice> From<NameOrFormula<T>> for String {
    fn from(value: NameOrFormula<T>) -> Self {
        value.to_string()
    }
}

impl<T: Choice> fmt::Display for NameOrFormula<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Name(choice) => choice.name(),
            Self::Formula(text) => text,
        })
    }
}

impl<T: Choice> SettingType for NameOrFormula<T> {
    fn declare(setting: Setting) -> Vec<Setting> {
        vec![Setting { kind: ValueKind::Formula(T::alternatives()), ..setting }]
    }
}
