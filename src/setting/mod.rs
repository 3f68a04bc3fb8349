//! A job's settings, declared once as a plain struct.
//!
//! Flags, TOML files and a result's `config` all become a TOML table, from which serde fills the
//! struct. The same declaration gives the flags their names and their help.

mod choice;
mod declaration;
mod file;
mod formula;
mod numbers;
pub mod table;

pub(crate) use choice::{Choice, choice_as_setting, choices};
pub(crate) use declaration::settings;
pub use declaration::{Alternative, Setting, SettingType, Settings, ValueKind};
pub use file::{Input, InputFile, NameOrFile};
pub use formula::NameOrFormula;
pub use numbers::NumberList;
