//! A flag for each of a link's options.

use clap::{Arg, ArgAction, ArgMatches, Args, Command, Error, FromArgMatches, value_parser};
use linklet_core::links::options::{Kind, LinkOption, OPTIONS};
use serde::Serialize;
use serde_json::{Map, Value};

/// The options that were typed, as the API takes them.
#[derive(Default, Serialize)]
pub(crate) struct OptionFlags(Map<String, Value>);

impl Args for OptionFlags {
    fn augment_args(command: Command) -> Command {
        command.args(OPTIONS.iter().map(flag))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for OptionFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, Error> {
        let mut flags = Self::default();
        flags.update_from_arg_matches(matches).map(|()| flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), Error> {
        for LinkOption { name, kind, .. } in OPTIONS {
            let value = match kind {
                Kind::Boolean => matches.get_one::<bool>(name).copied().map(Value::from),
                Kind::Integer { .. } => matches.get_one::<u32>(name).copied().map(Value::from),
                Kind::Count | Kind::Targets(_) | Kind::Card => {
                    matches.get_one::<Value>(name).cloned()
                }
                Kind::Line { .. } | Kind::Time | Kind::Url | Kind::Choice(_) => {
                    matches.get_one::<String>(name).cloned().map(Value::from)
                }
                Kind::Set => matches.get_many::<String>(name).map(|items| items.cloned().collect()),
            };
            self.0.extend(value.map(|value| (name.to_string(), value)));
        }
        Ok(())
    }
}

fn flag(option: &LinkOption) -> Arg {
    let help = option.help.unwrap_or_default().trim_end_matches('.');
    let flag = Arg::new(option.name).long(option.flag).help(help);
    match option.kind {
        Kind::Boolean => flag
            .value_name("BOOL")
            .value_parser(value_parser!(bool))
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value("true"),
        Kind::Integer { .. } => flag.value_name("NUMBER").value_parser(value_parser!(u32)),
        Kind::Line { .. } => flag.value_name("TEXT"),
        Kind::Count => flag.value_name("NUMBER").value_parser(json),
        Kind::Time => flag.value_name("TIME"),
        Kind::Choice(_) => flag.value_name("WORD"),
        Kind::Url => flag.value_name("URL"),
        Kind::Targets(_) | Kind::Card => flag.value_name("JSON or @FILE").value_parser(json),
        Kind::Set => flag
            .value_name("TEXT")
            .action(ArgAction::Append)
            .help(format!("Give it once for each {}", option.flag)),
    }
}

/// An empty text stays that, and so clears the option. An empty file is more likely an accident.
pub(super) fn json(text: &str) -> anyhow::Result<Value> {
    if text.is_empty() {
        return Ok(text.into());
    }
    let text = text.strip_prefix('@').map_or(Ok(text.to_owned()), std::fs::read_to_string)?;
    anyhow::ensure!(!text.trim().is_empty(), "it is empty");
    Ok(serde_json::from_str(text.trim_start_matches('\u{feff}'))?)
}
