//! Links as JSON objects: in an array, in pages, or one a line. The file is never held whole.

use std::{
    cell::Cell,
    fmt,
    io::{self, Read},
};

use anyhow::{Context, Result, anyhow, bail};
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use crate::{
    columns::Columns,
    lines::{MAX_LINE_BYTES, NOT_UTF8},
    reader::{Place, Reader},
    shlink,
};

/// The fields under which Kutt, Sink and Shlink keep a page's links.
const LISTS: [&str; 3] = ["data", "links", "shortUrls"];
/// Shlink's objects whose fields are each a column.
const GROUPS: [&str; 2] = ["meta", "visitsSummary"];

struct Objects<'a, 'b> {
    reader: &'a mut Reader<'b>,
    count: u64,
    /// How many more bytes the object may have that is being read.
    room: &'a Cell<u64>,
    /// Those of the last object, which the next one nearly always shares.
    header: Vec<String>,
    columns: Option<Columns>,
}

struct Limited<'a, R> {
    text: R,
    room: &'a Cell<u64>,
}

impl<R: Read> Read for Limited<'_, R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.text.read(into)?;
        self.room.update(|room| room.saturating_sub(count as u64));
        if self.room.get() == 0 { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(count) }
    }
}

/// Whether JSON begins with this line. A title such as `[Draft] Links` does not begin it.
pub(crate) fn opens(line: &str) -> bool {
    let is_array = |rest: &str| !rest.trim_start().starts_with(char::is_alphanumeric);
    line.starts_with('{') || line.strip_prefix('[').is_some_and(is_array)
}

pub(crate) fn read(text: impl Read, reader: &mut Reader) -> Result<()> {
    let room = &Cell::new(MAX_LINE_BYTES);
    let mut objects = Objects { reader, count: 0, room, header: Vec::new(), columns: None };
    // APIs give their links in pages, which people join into one file.
    let mut json = serde_json::Deserializer::from_reader(Limited { text, room });
    loop {
        room.set(MAX_LINE_BYTES);
        let read = match json.end() {
            Ok(()) => return Ok(()),
            Err(error) if error.is_io() => Err(error),
            Err(_) => (&mut objects).deserialize(&mut json),
        };
        match read {
            Err(_) if room.get() == 0 => bail!(
                "item {} is longer than {MAX_LINE_BYTES} bytes; is a quote left open?",
                objects.count + 1
            ),
            Err(error) if error.is_io() => return Err(io::Error::from(error).into()),
            Err(error) if error.to_string().contains("unicode") => {
                bail!("line {}: {NOT_UTF8}", error.line())
            }
            read => read.context("this is not a list of links in JSON")?,
        }
    }
}

impl Objects<'_, '_> {
    /// Reads an object as a row, with its keys as the header.
    fn link(&mut self, object: &Map<String, Value>) -> Result<()> {
        self.count += 1;
        let fields = object.iter().flat_map(|(name, value)| match value {
            Value::Object(inner) if GROUPS.contains(&&**name) => {
                inner.iter().map(|(part, value)| (format!("{name}.{part}"), cell(value))).collect()
            }
            _ => vec![(name.clone(), cell(value))],
        });
        let (header, cells): (Vec<_>, Vec<_>) = fields.unzip();
        if header != self.header {
            let names: Vec<_> = header.iter().map(String::as_str).collect();
            self.columns = Columns::of(&names, &self.reader.rules.choices.ignore_column);
            self.columns.iter().for_each(|columns| self.reader.notes.columns(columns));
            self.header = header;
        }
        let (place, cells) = (Place::Item(self.count), cells.iter().map(String::as_str));
        match &self.columns {
            Some(columns) => self.reader.row(place, columns, &cells.collect::<Vec<_>>()),
            None => self.reader.give(place, Err(anyhow!("it has no field such as url or target"))),
        }
    }
}

fn cell(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        Value::Array(parts) if parts.iter().any(Value::is_object) => value.to_string(),
        Value::Array(parts) => {
            parts.iter().map(|part| cell(part).replace('|', "%7C")).collect::<Vec<_>>().join("|")
        }
        Value::Object(fields) if fields.values().all(Value::is_null) => String::new(),
        other => other.to_string(),
    }
}

impl<'de> DeserializeSeed<'de> for &mut Objects<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        // What a page has of its own is held, and its links are not.
        let (room, of_the_page) = (self.room, self.room.replace(MAX_LINE_BYTES));
        json.deserialize_any(self).inspect(|()| room.set(of_the_page))
    }
}

impl<'de> Visitor<'de> for &mut Objects<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a link, or an array of links")
    }

    /// A page of links, or one link.
    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let (mut object, mut is_page) = (Map::new(), false);
        while let Some(name) = fields.next_key::<String>()? {
            if LISTS.contains(&&*name) {
                is_page = true;
                fields.next_value_seed(&mut *self)?;
            } else {
                object.insert(name, fields.next_value()?);
            }
        }
        if object.get("list_complete") == Some(&Value::Bool(false)) {
            let note =
                "A page of Sink's export says that more follow it. See that you import them all.";
            self.reader.notes.say(note.into());
        }
        match object.get("domains").filter(|domains| domains["data"].is_array()) {
            Some(domains) => shlink::domains(domains, self.reader),
            None if is_page => Ok(()),
            None => self.link(&object),
        }
        .map_err(de::Error::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut links: A) -> Result<(), A::Error> {
        while links.next_element_seed(&mut *self)?.is_some() {
            self.room.set(MAX_LINE_BYTES);
        }
        Ok(())
    }
}
