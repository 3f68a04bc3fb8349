//! Settings that name one of several alternatives: an enum's variants, or the entries of a table.

use super::declaration::Alternative;

pub trait Choice: Copy + 'static {
    const ALL: &'static [Self];

    /// As the user types it.
    fn name(self) -> &'static str;

    fn help(self) -> &'static str;

    /// Other names that are accepted. A result's `config` has [`Self::name`] in their place.
    fn aliases(self) -> &'static [&'static str] {
        &[]
    }

    fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|choice| choice.name() == name)
    }

    fn alternatives() -> Vec<Alternative> {
        let describe =
            |choice: &Self| Alternative { name: choice.name(), aliases: choice.aliases(), help: choice.help() };
        Self::ALL.iter().map(describe).collect()
    }
}

/// Lets a [`Choice`] be the type of a setting, which is stored by its name.
macro_rules! choice_as_setting {
    ($type:ty) => {
        const _: () = {
            use $crate::setting::{Choice, Setting, SettingType, ValueKind};

            impl SettingType for $type {
                fn declare(setting: Setting) -> Vec<Setting> {
                    vec![Setting { kind: ValueKind::Choice(Self::alternatives()), ..setting }]
                }
            }

            impl serde::Serialize for $type {
                fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
                    serializer.serialize_str(Choice::name(*self))
                }
            }

            impl<'de> serde::Deserialize<'de> for $type {
                fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
                    let name = String::deserialize(deserializer)?;
                    Self::named(&name).ok_or_else(|| serde::de::Error::custom(format!("unknown value `{name}`")))
                }
            }
        };
    };
}
pub(crate) use choice_as_setting;

/// Declares an enum that is a [`Choice`]. A variant reads `Variant = "name" | "alias"`, and its doc comment is its help.
macro_rules! choices {
    (
        $(#[$attribute:meta])*
        $visibility:vis enum $name:ident {$(
            $(#[doc = $help:literal])*
            $variant:ident = $text:literal $(| $alias:literal)*,
        )*}
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        $visibility enum $name {$(
            $(#[doc = $help])*
            $variant,
        )*}

        impl $crate::setting::Choice for $name {
            const ALL: &'static [Self] = &[$(Self::$variant),*];

            fn name(self) -> &'static str {
                match self { $(Self::$variant => $text),* }
            }

            fn help(self) -> &'static str {
                match self { $(Self::$variant => concat!($($help),*).trim()),* }
            }

            fn aliases(self) -> &'static [&'static str] {
                match self { $(Self::$variant => &[$($alias),*]),* }
            }
        }

        $crate::setting::choice_as_setting!($name);
    };
}
pub(crate) use choices;
