//! Settings that name files to read. Their type says so, and nothing guesses it from their text.

use super::choice::Choice;
use super::declaration::{Setting, SettingType, ValueKind};
use serde::{Deserialize, Serialize};
use std::fmt;

/// `FILE` or `FILE:/dataset`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InputFile(pub String);

impl SettingType for InputFile {
    fn declare(setting: Setting) -> Vec<Setting> {
        vec![Setting { kind: ValueKind::File(Vec::new()), ..setting }]
    }
}

/// One of the names of `T`, or else a file. An alias of `T` is not a name here.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "String", into = "String", bound = "")]
pub enum NameOrFile<T: Choice> {
    Name(T),
    File(InputFile),
}

impl<T: Choice> NameOrFile<T> {
    pub fn file(&self) -> Option<&InputFile> {
        if let Self::File(file) = self { Some(file) } else { None }
    }
}

impl<T: Choice> From<String> for NameOrFile<T> {
    fn from(text: String) -> Self {
        T::named(&text).map_or(Self::File(InputFile(text)), Self::Name)
    }
}

impl<T: Choice> From<NameOrFile<T>> for String {
    fn from(value: NameOrFile<T>) -> Self {
        value.to_string()
    }
}

impl<T: Choice> fmt::Display for NameOrFile<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Name(choice) => choice.name(),
            Self::File(InputFile(name)) => name,
        })
    }
}

impl<T: Choice> SettingType for NameOrFile<T> {
    fn declare(setting: Setting) -> Vec<Setting> {
        vec![Setting { kind: ValueKind::File(T::alternatives()), ..setting }]
    }
}

/// A file that a job reads.
pub struct Input {
    /// The setting's TOML key, with a number after it if the setting has several values.
    pub key: String,
    /// `FILE` or `FILE:/dataset`.
    pub name: String,
}

impl Input {
    pub fn new(key: &str, file: &InputFile) -> Self {
        Self { key: key.into(), name: file.0.clone() }
    }
}
