//! What every command has: the server, and the way in which its answers are printed.

use std::io::{IsTerminal, Write, stdin, stdout};

use anyhow::{Result, ensure};
use reqwest::RequestBuilder;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::api::Api;

pub(super) struct Session {
    pub(super) api: Api,
    pub(super) json: bool,
}

impl Session {
    /// Prints one line for each of an answer's `items`, and gives the answer.
    pub(super) async fn print_items(
        &self,
        request: RequestBuilder,
        fields: &[&str],
    ) -> Result<Value> {
        let list = self.api.json(request).await?;
        list["items"]
            .as_array()
            .into_iter()
            .flatten()
            .try_for_each(|it| print(self.show(it, fields)))?;
        Ok(list)
    }

    /// For a request that works through all of an owner's links. It prints the sum of the field `counted`.
    pub(super) async fn repeat_until_done(
        &self,
        request: impl Fn() -> RequestBuilder,
        counted: &str,
    ) -> Result<()> {
        let mut sum = 0;
        loop {
            let mut result = self.api.json(request()).await?;
            sum += result[counted].as_u64().unwrap_or(0);
            if result["done"] != false {
                result[counted] = sum.into();
                if result["damaged"] != 0 {
                    eprintln!(
                        "{} links stay as they are, since the store cannot read them.",
                        result["damaged"]
                    );
                }
                return print(if self.json {
                    format!("{result}\n")
                } else {
                    format!("{sum} {counted}\n")
                });
            }
        }
    }

    pub(super) fn show(&self, link: &Value, fields: &[&str]) -> String {
        if self.json { format!("{link}\n") } else { line(link, fields) }
    }
}

/// The options that were typed, with an empty one as `null`.
pub(super) fn given(options: &impl Serialize) -> Map<String, Value> {
    let Value::Object(options) = json!(options) else { return Map::new() };
    let typed = options.into_iter().filter(|(_, value)| !value.is_null());
    typed
        .map(|(name, value)| {
            (name, if value == "" || value == json!([""]) { Value::Null } else { value })
        })
        .collect()
}

pub(super) fn line(object: &Value, fields: &[&str]) -> String {
    let text = |field: &&str| match &object[field] {
        Value::String(text) => text.replace(char::is_control, " "),
        Value::Null => String::new(),
        Value::Array(items) => items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    };
    fields.iter().map(text).collect::<Vec<_>>().join("\t") + "\n"
}

/// Asks whoever is at the terminal. A script is not asked.
pub(super) fn confirm(what: &str, otherwise: &'static str) -> Result<()> {
    if stdin().is_terminal() {
        eprint!("{what} Go on? [y/N] ");
        let answer = stdin().lines().next().transpose()?.unwrap_or_default();
        ensure!(answer.trim().to_lowercase().starts_with('y'), otherwise);
    }
    Ok(())
}

pub(super) fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    Ok(stdout().write_all(bytes.as_ref()).and_then(|()| stdout().flush())?)
}
