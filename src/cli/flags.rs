//! A job's settings as flags.

use crate::error::Result;
use crate::memory_free::state_evolution::Form;
use crate::runner::{JobKind, Spec};
use crate::setting::{Alternative, Choice, Setting, ValueKind, table};
use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, ValueHint};
use toml::{Table, Value};

fn possible_value(&Alternative { name, aliases, help }: &Alternative) -> PossibleValue {
    let value = PossibleValue::new(name).aliases(aliases);
    if help.is_empty() { value } else { value.help(help) }
}

fn names(alternatives: &[Alternative]) -> String {
    let names: Vec<_> = alternatives.iter().map(|alternative| alternative.name).collect();
    if names.is_empty() { String::new() } else { format!(" [names: {}]", names.join(", ")) }
}

fn flag(setting: Setting, default: Option<&Value>) -> Arg {
    // clap keeps its names for as long as the program runs.
    let key: &'static str = setting.key.leak();
    let flag = Arg::new(key).long(key).help_heading(setting.heading);
    let flag = if key == "n" { flag.short('n') } else { flag };
    let mut help = setting.help;
    let flag = match setting.kind {
        ValueKind::Switch => return flag.help(help).action(ArgAction::SetTrue),
        ValueKind::Text | ValueKind::Numbers => flag.allow_hyphen_values(true),
        ValueKind::Choice(alternatives) => flag
            .value_parser(PossibleValuesParser::new(alternatives.iter().map(possible_value)))
            .value_delimiter(setting.is_list.then_some(',')),
        ValueKind::File(alternatives) => {
            help += &names(&alternatives);
            flag.value_hint(ValueHint::FilePath)
        }
        ValueKind::Formula(alternatives) => {
            help += &names(&alternatives);
            flag.allow_hyphen_values(true)
        }
        ValueKind::Count | ValueKind::Number => flag,
    };
    if let Some(default) = default {
        let values = default.as_array().map_or(std::slice::from_ref(default), Vec::as_slice);
        help += &format!(" [default: {}]", values.iter().map(table::plain).collect::<Vec<_>>().join(","));
    }
    flag.help(help)
        .value_name(setting.placeholder.unwrap_or_else(|| key.to_uppercase().replace('-', "_").leak()))
        .action(if setting.is_list { ArgAction::Append } else { ArgAction::Set })
}

/// A flag for each of the job's settings.
pub fn of(kind: &JobKind) -> Vec<Arg> {
    let defaults = kind.defaults().expect("a job's defaults are valid");
    let with_default = |setting: Setting| {
        let default = defaults.get(&setting.key);
        flag(setting, default)
    };
    kind.settings().into_iter().map(with_default).collect()
}

/// The job's settings that are on the command line, as they were typed.
pub fn given(kind: &JobKind, matches: &ArgMatches) -> Table {
    let mut given = Table::new();
    for Setting { key, kind, is_list, .. } in kind.settings() {
        if matches.value_source(&key) != Some(ValueSource::CommandLine) {
            continue;
        }
        let typed = matches.get_raw(&key).into_iter().flatten();
        let mut texts: Vec<_> = typed.map(|text| text.to_string_lossy().into_owned()).collect();
        let value = match kind {
            ValueKind::Switch => true.into(),
            _ if is_list => texts.into(),
            _ => texts.pop().unwrap_or_default().into(),
        };
        given.insert(key, value);
    }
    given
}

/// The command and the flags that give these settings, but for those at their default.
pub fn arguments(spec: &dyn Spec) -> Result<Vec<String>> {
    let (kind, config) = (spec.kind(), spec.config()?);
    let (defaults, mut words) = (kind.defaults()?, vec![kind.name.to_owned()]);
    for Setting { key, .. } in kind.settings() {
        // Another setting may change its default.
        let mut others = config.clone();
        others.remove(&key);
        let implied = kind.spec(&others)?.config()?;
        match config.get(&key).filter(|&value| Some(value) != defaults.get(&key) || Some(value) != implied.get(&key)) {
            Some(Value::Boolean(_)) => words.push(format!("--{key}")),
            Some(Value::Array(items)) => {
                words.extend(items.iter().map(|item| format!("--{key}={}", table::plain(item))))
            }
            Some(value) => words.push(format!("--{key}={}", table::plain(value))),
            None => {}
        }
    }
    Ok(words)
}

/// Programs that use the library may take a [`Form`] as a flag of their own.
impl clap::ValueEnum for Form {
    fn value_variants<'a>() -> &'a [Self] {
        Self::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name()).help(self.help()))
    }
}
