//! The hidden command `settings`: each job's keywords as JSON, from which the Python package takes its own.

use super::job::JobOptions;
use super::sweep::SweepArguments;
use crate::job::JOBS;
use crate::runner::JobKind;
use crate::setting::{Setting, ValueKind};
use clap::{Arg, Args, Command};
use serde_json::{Value, json};
use std::any::TypeId;
use std::path::PathBuf;

fn of_setting(setting: &Setting, defaults: &toml::Table) -> Value {
    let (kind, alternatives) = match &setting.kind {
        ValueKind::Switch => ("switch", &[][..]),
        ValueKind::Count => ("count", &[][..]),
        ValueKind::Number => ("number", &[][..]),
        ValueKind::Numbers => ("numbers", &[][..]),
        ValueKind::Text => ("text", &[][..]),
        ValueKind::Choice(alternatives) => ("choice", &alternatives[..]),
        ValueKind::File(alternatives) => ("file", &alternatives[..]),
        ValueKind::Formula(alternatives) => ("formula", &alternatives[..]),
    };
    json!({
        "key": setting.key,
        "help": setting.help,
        "kind": kind,
        "is_list": setting.is_list,
        "names": Vec::from_iter(alternatives.iter().map(|alternative| alternative.name)),
        "aliases": Vec::from_iter(alternatives.iter().flat_map(|alternative| alternative.aliases)),
        "default": defaults.get(&setting.key),
    })
}

/// A flag that says how to run. A time or a size may come with a unit, so it is an `amount`.
fn of_option(flag: &Arg) -> Option<Value> {
    let parsed = flag.get_value_parser().type_id();
    let kind = match () {
        () if !flag.get_action().takes_values() => "switch",
        () if parsed == TypeId::of::<usize>() => "count",
        () if parsed == TypeId::of::<PathBuf>() => "path",
        () => "amount",
    };
    Some(json!({ "key": flag.get_long()?, "help": flag.get_help()?.to_string(), "kind": kind }))
}

fn options<A: Args>() -> Vec<Value> {
    A::augment_args(Command::new("")).get_arguments().filter_map(of_option).collect()
}

fn of_job(kind: &JobKind) -> Value {
    let defaults = kind.defaults().expect("a job's defaults are valid");
    let settings = Vec::from_iter(kind.settings().iter().map(|setting| of_setting(setting, &defaults)));
    json!({ "name": kind.name, "about": kind.about, "settings": settings })
}

pub fn as_json() -> String {
    let jobs = Vec::from_iter(JOBS.iter().map(|kind| of_job(kind)));
    let all =
        json!({ "jobs": jobs, "job_options": options::<JobOptions>(), "sweep_options": options::<SweepArguments>() });
    format!("{all}\n")
}
