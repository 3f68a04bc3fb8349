//! TOML as settings. A table becomes command-line arguments, so that one parser serves both.

use super::registry::{AnySettings, Kind};
use crate::error::{Error, Result, require};
use clap::{Arg, ArgAction, Command};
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

/// The flag that a key stands for.
pub fn flag<'a>(command: &'a Command, key: &str) -> Result<&'a Arg> {
    require!(key != "sweep", "a file with a [sweep] table is run with `semiamp sweep`");
    let flags = || command.get_arguments().filter(|flag| flag.get_long().is_some_and(|long| long != "config"));
    flags().find(|flag| flag.get_long() == Some(key)).ok_or_else(|| {
        let known: Vec<_> = flags().filter_map(Arg::get_long).collect();
        Error::input(format!("unknown key `{key}`; the keys of {} are {}", command.get_name(), known.join(", ")))
    })
}

/// The arguments that set `flag` to `value`.
pub fn arguments(flag: &Arg, value: &Value) -> Result<Vec<String>> {
    let key = flag.get_long().unwrap_or_default();
    Ok(match (flag.get_action(), value) {
        (ArgAction::SetTrue, Value::Boolean(set)) => set.then(|| format!("--{key}")).into_iter().collect(),
        (ArgAction::SetTrue, _) => return Err(Error::input(format!("`{key}` must be true or false"))),
        (ArgAction::Append, Value::Array(items)) => {
            items.iter().map(|item| format!("--{key}={}", plain(item))).collect()
        }
        (_, Value::Array(_) | Value::Table(_)) => {
            return Err(Error::input(format!("`{key}` takes one value; lists and ranges go under [sweep] in a study")));
        }
        _ => vec![format!("--{key}={}", plain(value))],
    })
}

/// The job that the table's `command` names.
pub fn kind(table: &Table) -> Result<&'static Kind> {
    let name = table.get("command").and_then(Value::as_str);
    Kind::named(name.ok_or_else(|| Error::input("name the job with a key such as command = \"tap\""))?)
}

pub fn settings(table: &Table) -> Result<Box<dyn AnySettings>> {
    let kind = kind(table)?;
    let command = kind.command();
    let mut line = vec![kind.name.to_owned()];
    for (key, value) in table.iter().filter(|(key, _)| *key != "command") {
        line.extend(arguments(flag(&command, key)?, value)?);
    }
    kind.settings(&command.try_get_matches_from(line).map_err(|error| refusal(&error))?)
}

/// What clap has to say, on one line and without its usage text.
pub fn refusal(error: &clap::Error) -> Error {
    let text = error.to_string();
    let lines = text.trim_start_matches("error: ").lines().map(str::trim).filter(|line| !line.is_empty());
    let lines = lines.take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more information"));
    Error::input(lines.collect::<Vec<_>>().join(" "))
}

/// A phrase for each key whose value has changed.
pub fn differences(before: &Table, now: &Table) -> Vec<String> {
    let shown = |table: &Table, key| table.get(key).map_or("unset".into(), plain);
    let keys: BTreeSet<_> = before.keys().chain(now.keys()).collect();
    let changed = keys.into_iter().filter(|&key| shown(before, key) != shown(now, key));
    changed.map(|key| format!("`{key}` was {} and is now {}", shown(before, key), shown(now, key))).collect()
}
