//! Streams a file of any known form as checked items, each with its place in the file.

use std::{
    fmt,
    io::{BufRead, BufReader, Cursor, Read},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::{
    archive::{FORMAT, Line},
    columns::Columns,
    row::{Given, Incoming, Item, Rules},
    table,
};

#[derive(Clone, Copy)]
pub(super) enum Place {
    Line(u64),
    /// In a JSON array, which may be all on one line.
    Item(u64),
}

/// Takes each item in turn. Its error ends the reading.
pub(super) type Sink<'a> = &'a mut dyn FnMut(Place, Result<Item>) -> Result<()>;

pub(super) const NOT_UTF8: &str =
    "it is not UTF-8 text; name the file's encoding, as with --encoding windows-1252";
/// How much of a file is looked at to tell its form.
const SAMPLE_BYTES: u64 = 64 * 1024;
/// Far more than a link with ten years of statistics takes.
pub(super) const MAX_LINE_BYTES: u64 = 1 << 20;

pub(super) fn read(mut text: impl Read, plain: bool, rules: &Rules, sink: Sink) -> Result<()> {
    let mut sample = Vec::new();
    text.by_ref().take(SAMPLE_BYTES).read_to_end(&mut sample)?;
    let start = String::from_utf8_lossy(&sample).into_owned();
    ensure!(!start.starts_with("PK\u{3}\u{4}"), "this is a workbook or an archive; save it as CSV");
    ensure!(
        !start.contains('\0'),
        "it is not UTF-8 text; name the file's encoding, as with --encoding utf-16le"
    );
    ensure!(!start.trim().is_empty(), "the file is empty");
    let whole = BufReader::new(Cursor::new(sample).chain(text));
    let first_line = start.trim_start().lines().next().unwrap_or_default();
    match serde_json::from_str(first_line) {
        _ if plain => table::list(whole, true, rules, sink),
        Ok(Line::Linklet { format }) => {
            ensure!(
                format <= FORMAT,
                "the file has format {format}, and this Linklet reads up to {FORMAT}; upgrade Linklet"
            );
            lines(whole, sink, |line| archived(line, rules).transpose().into_iter().collect())
        }
        _ if first_line.starts_with(['{', '[']) => kutt(whole, rules, sink),
        _ => table::read(whole, &start, rules, sink),
    }
}

/// Gives each line that is not blank to `items`.
pub(super) fn lines(
    mut text: impl BufRead,
    sink: Sink,
    items: impl Fn(&str) -> Vec<Result<Item>>,
) -> Result<()> {
    let (mut bytes, mut number) = (Vec::new(), 0);
    while text.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes)? > 0 {
        ensure!(
            (bytes.len() as u64) < MAX_LINE_BYTES,
            "line {} is longer than {MAX_LINE_BYTES} bytes",
            number + 1
        );
        // Old Mac files end their lines with a lone carriage return.
        for line in bytes.trim_ascii_end().split(|&byte| byte == b'\r') {
            number += 1;
            let items = match str::from_utf8(line).map(str::trim) {
                Ok("") => Vec::new(),
                Ok(line) => items(line),
                Err(_) => vec![Err(anyhow!(NOT_UTF8))],
            };
            items.into_iter().try_for_each(|item| sink(Place::Line(number), item))?;
        }
        bytes.clear();
    }
    Ok(())
}

fn archived(line: &str, rules: &Rules) -> Result<Option<Item>> {
    Ok(match serde_json::from_str(line)? {
        Line::Linklet { .. } => None,
        Line::Key(key) => Some(Item::Key(key.restore()?)),
        Line::Link(link) => {
            let (mut link, tally) = link.restore(&rules.targets)?;
            link.owner = rules.owner.clone().or(link.owner);
            Some(Item::Link(Incoming { link, tally, is_drawn: false, given: Given::ALL }.into()))
        }
    })
}

/// Each object of the array is read as a row, with its keys as the header.
fn kutt(text: impl Read, rules: &Rules, sink: Sink) -> Result<()> {
    let mut count = 0;
    let each = |object: Map<String, Value>| {
        count += 1;
        let cell = |value: &Value| match value {
            Value::String(text) => text.clone(),
            Value::Null => String::new(),
            Value::Array(parts) => {
                parts.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("|")
            }
            other => other.to_string(),
        };
        let cells: Vec<_> = object.values().map(cell).collect();
        let items = match Columns::of(&object.keys().map(String::as_str).collect::<Vec<_>>()) {
            Some(columns) => {
                rules.links(&columns, &cells.iter().map(String::as_str).collect::<Vec<_>>())
            }
            None => vec![Err(anyhow!("it has no target"))],
        };
        items.into_iter().try_for_each(|item| sink(Place::Item(count), item))
    };
    // Kutt's API gives its links in pages, which people join into one file.
    let (mut json, mut each) = (serde_json::Deserializer::from_reader(text), each);
    while json.end().is_err() {
        match Links(&mut each).deserialize(&mut json) {
            Err(error) if error.to_string().contains("unicode") => {
                bail!("line {}: {NOT_UTF8}", error.line())
            }
            read => read.context("this is not JSON as Kutt writes it")?,
        }
    }
    Ok(())
}

/// Walks an array, or the array under `data`, without holding it.
struct Links<'a>(&'a mut dyn FnMut(Map<String, Value>) -> Result<()>);

impl<'de> DeserializeSeed<'de> for Links<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Links<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an array of links")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut page: A) -> Result<(), A::Error> {
        let mut has_data = false;
        while let Some(key) = page.next_key::<String>()? {
            has_data |= key == "data";
            if key == "data" {
                page.next_value_seed(Links(self.0))?
            } else {
                page.next_value::<IgnoredAny>().map(drop)?
            }
        }
        has_data.then_some(()).ok_or_else(|| de::Error::missing_field("data"))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut links: A) -> Result<(), A::Error> {
        while let Some(link) = links.next_element()? {
            self.0(link).map_err(de::Error::custom)?;
        }
        Ok(())
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(number) => write!(f, "line {number}"),
            Self::Item(number) => write!(f, "item {number}"),
        }
    }
}
