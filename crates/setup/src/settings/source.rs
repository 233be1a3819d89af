//! The text of each setting, from the environment or else the file.

use std::{collections::BTreeMap, fmt::Display, path::Path, str::FromStr};

use anyhow::{Context, Result, anyhow, bail};
use config::{Environment, File, FileFormat, Source as _, Value, ValueKind};
use linklet_core::{Invalid, refuse};
use strsim::damerau_levenshtein;

/// Settings are taken out one by one, so what remains of the file at the end is unknown.
/// No message repeats a value, since it may be a secret.
#[derive(Default)]
pub(super) struct Source {
    file: BTreeMap<String, Value>,
    environment: BTreeMap<String, Value>,
    /// The variable of each setting that was asked for.
    known: Vec<String>,
}

const PREFIX: &str = "LINKLET_";

impl Source {
    pub(super) fn read(path: Option<&Path>) -> Result<Self> {
        let file = path.map(read_file).transpose()?.unwrap_or_default();
        let environment = Environment::with_prefix("LINKLET").ignore_empty(true).collect()?;
        Ok(Self { file, environment: environment.into_iter().collect(), known: Vec::new() })
    }

    pub(super) fn take<T: FromStr<Err: Display>>(&mut self, name: &str) -> Result<Option<T>> {
        self.take_with(name, str::parse)
    }

    /// For a setting that `word`, such as `off`, switches off.
    pub(super) fn take_unless<T: FromStr<Err: Display>>(
        &mut self,
        name: &str,
        word: &str,
    ) -> Result<Option<Option<T>>> {
        self.take_with(name, |text| {
            let value = (!text.eq_ignore_ascii_case(word)).then(|| text.parse()).transpose();
            value.map_err(|why| format!("{why}, or {word}"))
        })
    }

    pub(super) fn take_with<T, E: Display>(
        &mut self,
        name: &str,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<Option<T>> {
        self.known.push(variable(name));
        let (label, value) = match (self.environment.remove(name), self.file.remove(name)) {
            (Some(value), _) => (variable(name), value),
            (None, Some(value)) => {
                (format!("{name} in the config file ({})", variable(name)), value)
            }
            (None, None) => return Ok(None),
        };
        let text = as_text(value).ok_or_else(|| anyhow!("{label}: must be a value or a list"))?;
        parse(text.trim()).map(Some).map_err(|why| anyhow!("{label}: {why}"))
    }

    /// A misspelt variable would leave its setting at the default, which for the store is an empty one.
    /// Other unknown variables pass: Kubernetes, for one, sets `LINKLET_PORT` by itself.
    pub(super) fn finish(self) -> Result<()> {
        if let Some(name) = self.file.keys().next() {
            let meant = self
                .meant_by(&variable(name))
                .map(|it| format!("; did you mean {}?", it[PREFIX.len()..].to_lowercase()));
            bail!("{name} in the config file is not a setting{}", meant.unwrap_or_default());
        }
        for (name, _) in std::env::vars_os().filter(|(_, value)| !value.is_empty()) {
            let name = name.to_string_lossy();
            if let Some(meant) = self.meant_by(&name.to_uppercase()) {
                bail!("{name} is not a setting; did you mean {meant}?");
            }
        }
        Ok(())
    }

    /// The setting that an unknown variable nearly names.
    fn meant_by(&self, name: &str) -> Option<&String> {
        if self.known.iter().any(|known| known == name) {
            return None;
        }
        let distance = |known: &str| {
            if known.strip_suffix("_URL") == Some(name) {
                1
            } else {
                damerau_levenshtein(name, known)
            }
        };
        let nearest = self.known.iter().min_by_key(|known| distance(known))?;
        // Two letters make another word of a short name.
        let allowed = if nearest.len() > PREFIX.len() + 6 { 2 } else { 1 };
        (distance(nearest) <= allowed).then_some(nearest)
    }
}

fn variable(name: &str) -> String {
    format!("{PREFIX}{}", name.to_uppercase())
}

fn read_file(path: &Path) -> Result<BTreeMap<String, Value>> {
    let text =
        std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let table = File::from_str(&text, FileFormat::Toml).collect().map_err(|error| {
        // The parser goes on to quote the line, which may hold a password.
        let error = error.to_string();
        anyhow!("{}: {}", path.display(), error.lines().next().unwrap_or_default())
    })?;
    Ok(table.into_iter().map(|(name, value)| (name.to_lowercase(), value)).collect())
}

fn as_text(value: Value) -> Option<String> {
    match value.kind {
        ValueKind::Array(items) => {
            Some(items.into_iter().map(as_text).collect::<Option<Vec<_>>>()?.join(","))
        }
        _ => value.into_string().ok(),
    }
}

pub(super) fn list(text: &str) -> impl Iterator<Item = &str> {
    text.split([',', ' ']).filter(|item| !item.is_empty())
}

pub(super) fn switch(text: &str) -> Result<bool, Invalid> {
    Value::from(text).into_bool().map_err(|_| Invalid("must be true or false".into()))
}

pub(super) fn number(least: usize, most: usize) -> impl Fn(&str) -> Result<usize, Invalid> {
    move |text| match text.parse() {
        Ok(number) if (least..=most).contains(&number) => Ok(number),
        _ => refuse!("must be a whole number from {least} to {most}"),
    }
}
