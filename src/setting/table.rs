//! Settings as a TOML table, whose keys are the long flags.

use super::declaration::{Setting, ValueKind};
use super::numbers::NumberList;
use crate::error::{Error, Result, require};
use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;
use toml::{Table, Value};

const LARGEST_FILE: usize = 1 << 24;

pub fn parse(text: &str) -> Result<Table> {
    text.parse().map_err(|error: toml::de::Error| Error::input(error.to_string().trim_end()))
}

pub fn read(path: &Path) -> Result<String> {
    let mut text = String::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(LARGEST_FILE as u64).read_to_string(&mut text));
    read.map_err(|error| Error::input(error).at(path.display()))?;
    require!(text.len() < LARGEST_FILE, "{}: a file of settings must be under 16 MiB", path.display());
    Ok(text)
}

/// A value as it would be typed after its flag.
pub fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Float(number) => number.to_string(),
        other => other.to_string(),
    }
}

/// The setting that a key stands for.
pub fn setting<'a>(declared: &'a [Setting], key: &str) -> Result<&'a Setting> {
    require!(key != "sweep", "a file with a [sweep] table is run with `semiamp sweep`");
    declared.iter().find(|setting| setting.key == key).ok_or_else(|| {
        let known: Vec<_> = declared.iter().map(|setting| setting.key.as_str()).collect();
        Error::input(format!("unknown key `{key}`; the keys of this job are {}", known.join(", ")))
    })
}

/// Gives each value the type of its setting. A value may be written as it would be after its flag,
/// so `n = "64"`, `n = 1e3` and `alpha = "1,2"` are all right. An empty list leaves the default.
pub fn typed(declared: &[Setting], table: &Table) -> Result<Table> {
    let mut typed = Table::new();
    for (key, value) in table {
        let setting = setting(declared, key)?;
        let texts: Vec<String> = match (&setting.kind, value) {
            (ValueKind::Switch, value) if !value.is_bool() => {
                return Err(Error::input(format!("`{key}` must be true or false")));
            }
            (ValueKind::Numbers, Value::Array(items)) if !items.is_empty() => {
                vec![items.iter().map(plain).collect::<Vec<_>>().join(",")]
            }
            (ValueKind::Numbers, Value::Array(_)) => Vec::new(),
            (_, Value::Array(items)) if setting.is_list => items.iter().map(plain).collect(),
            (_, Value::Array(_) | Value::Table(_)) => {
                return Err(Error::input(format!(
                    "`{key}` takes one value; lists and ranges go under [sweep] in a study"
                )));
            }
            (_, value) => vec![plain(value)],
        };
        // A comma can be part of a file's name.
        let splits = setting.is_list && !matches!(setting.kind, ValueKind::File(_) | ValueKind::Text);
        let texts = texts.iter().flat_map(|text| if splits { items_of(text) } else { vec![text.as_str()] });
        let mut values = texts.map(|text| value_of(setting, text)).collect::<Result<Vec<_>>>()?;
        if !values.is_empty() {
            typed.insert(key.clone(), if setting.is_list { values.into() } else { values.remove(0) });
        }
    }
    Ok(typed)
}

/// Parts a list at its commas, but for those between the parentheses of a formula.
fn items_of(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let parts = |character: char| {
        depth += i64::from(character == '(') - i64::from(character == ')');
        character == ',' && depth == 0
    };
    list.split(parts).collect()
}

fn value_of(setting: &Setting, text: &str) -> Result<Value> {
    let (value, expected): (Option<Value>, String) = match &setting.kind {
        ValueKind::Switch => return Ok((text == "true").into()),
        ValueKind::Text | ValueKind::File(_) | ValueKind::Formula(_) => return Ok(text.into()),
        ValueKind::Number => (text.parse::<f64>().ok().map(Value::from), "a number".into()),
        ValueKind::Numbers => (text.parse::<NumberList>().ok().map(Value::from), NumberList::FORM.into()),
        ValueKind::Count => {
            let count = text.parse::<u64>().ok().and_then(|count| i64::try_from(count).ok());
            (count.map(Value::from), "a whole number from 0 to 2^63 - 1".into())
        }
        ValueKind::Choice(alternatives) => {
            let chosen = alternatives.iter().find(|choice| choice.name == text || choice.aliases.contains(&text));
            let names: Vec<_> = alternatives.iter().map(|choice| choice.name).collect();
            (chosen.map(|choice| choice.name.into()), format!("one of {}", names.join(", ")))
        }
    };
    value.ok_or_else(|| Error::input(format!("invalid value '{text}' for --{}: it must be {expected}", setting.key)))
}

/// Each key whose value has changed, with its values before and now.
pub fn changes(before: &Table, now: &Table) -> Vec<(String, String, String)> {
    let shown = |table: &Table, key| table.get(key).map_or("unset".into(), plain);
    let mut keys: BTreeSet<_> = before.keys().chain(now.keys()).collect();
    // Between two jobs nearly every key differs.
    if before.get("command") != now.get("command") {
        keys.retain(|key| *key == "command");
    }
    let values = keys.into_iter().map(|key| (key.clone(), shown(before, key), shown(now, key)));
    values.filter(|(_, before, now)| before != now).collect()
}

/// A phrase for each of them.
pub fn differences(before: &Table, now: &Table) -> Vec<String> {
    changes(before, now)
        .into_iter()
        .map(|(key, before, now)| format!("`{key}` was {before} and is now {now}"))
        .collect()
}
