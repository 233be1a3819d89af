//! A link's options as the text of a cell.

use anyhow::{Context, Result};
use linklet_core::links::options::{Kind, tidy_line};
use serde_json::{Value, json};

use crate::{
    cells::{count, flag, is_nothing},
    choices::Choices,
    dates,
};

/// `separators` part the items of a set.
pub(crate) fn read_option(
    kind: Kind,
    text: &str,
    separators: &[char],
    choices: &Choices,
) -> Result<Value> {
    Ok(match kind {
        Kind::Boolean => flag(text)?.into(),
        Kind::Integer { .. } => text.parse::<u32>()?.into(),
        // Titles were scraped from pages, and an untidy one is no reason to break a link.
        Kind::Line { max_chars } => tidy_line(text, max_chars).into(),
        Kind::Set => items(text, separators).collect(),
        _ if is_nothing(text) => Value::Null,
        Kind::Count => Some(count(text)?).filter(|&count| count > 0).into(),
        Kind::Time => json!(dates::start(text, choices)?),
        Kind::Url | Kind::Choice(_) => text.into(),
        Kind::Targets(_) | Kind::Card => {
            serde_json::from_str(text).context("must be JSON, as the API takes it")?
        }
    })
}

pub(crate) fn items(text: &str, separators: &[char]) -> impl Iterator<Item = String> {
    let items = text.split(separators).filter(|item| !item.trim().is_empty());
    items.map(|item| item.replace("%7C", "|").replace("%257C", "%7C"))
}

/// An option's value as a cell. A set is parted by `|`, and one within an item is written `%7C`.
pub(crate) fn write_option(value: Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text,
        Value::Array(ref items) if items.iter().any(Value::is_object) => value.to_string(),
        Value::Array(items) => {
            let escaped = |item| write_option(item).replace("%7C", "%257C").replace('|', "%7C");
            items.into_iter().map(escaped).collect::<Vec<_>>().join("|")
        }
        other => other.to_string(),
    }
}
