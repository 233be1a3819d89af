//! Links in JSON: objects in an array, in pages or one a line, or a map from names to URLs or objects.
//! The file is never held whole.

use std::{
    cell::Cell,
    fmt,
    io::{self, Read},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use crate::{
    columns::Columns,
    fields::Field,
    lines::{MAX_LINE_BYTES, NOT_UTF8},
    pages::Pages,
    reader::{Place, Reader},
    shlink,
    table::is_url,
};

/// The fields under which a page keeps its links.
const LISTS: [&str; 6] = ["data", "links", "shortUrls", "items", "redirects", "urls"];
/// After this many fields it is plain whether an object is a map, which is then no longer held.
const SAMPLE_FIELDS: usize = 64;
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
    pages: Pages,
}

/// Reads the links in a value. It gives the value back if that is one link, or no list at all.
struct Links<'o, 'a, 'b>(&'o mut Objects<'a, 'b>);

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

/// `form` is what the user knows the text as.
pub(crate) fn read(text: impl Read, form: &str, reader: &mut Reader) -> Result<()> {
    let room = &Cell::new(MAX_LINE_BYTES);
    let mut objects = Objects {
        reader,
        count: 0,
        room,
        header: Vec::new(),
        columns: None,
        pages: Pages::default(),
    };
    // APIs give their links in pages, which people join into one file.
    let mut json = serde_json::Deserializer::from_reader(Limited { text, room });
    loop {
        room.set(MAX_LINE_BYTES);
        let read = match json.end() {
            Ok(()) => {
                objects.pages.report(objects.count, &mut objects.reader.notes);
                return Ok(());
            }
            Err(error) if error.is_io() => Err(error),
            Err(_) => Links(&mut objects).deserialize(&mut json),
        };
        match read {
            Err(_) if let Some(question) = &objects.reader.notes.question => {
                bail!("{}", question.text)
            }
            Err(_) if room.get() == 0 => bail!(
                "item {} is longer than {MAX_LINE_BYTES} bytes; is a quote left open?",
                objects.count + 1
            ),
            Err(error) if error.is_io() => return Err(io::Error::from(error).into()),
            Err(error) if error.to_string().contains("unicode") => {
                bail!("line {}: {NOT_UTF8}", error.line())
            }
            read => match read.with_context(|| format!("this is not a list of links in {form}"))? {
                Some(Value::Null) | None => {}
                Some(link @ Value::Object(_)) => objects.link(None, link)?,
                Some(_) => bail!("this is not a list of links in {form}"),
            },
        }
    }
}

impl Objects<'_, '_> {
    /// Reads an object as a row, with its keys as the header. `name` is its key in a map.
    fn link(&mut self, name: Option<String>, value: Value) -> Result<()> {
        self.count += 1;
        let object = match value {
            Value::Object(object) => object,
            url => Map::from_iter([("url".into(), url)]),
        };
        ensure!(
            !object.get("linklet").is_some_and(Value::is_object),
            "this is an export of Linklet, which must have one JSON object on each line; jq -c '.[]' makes that of an array"
        );
        let fields = object.iter().flat_map(|(name, value)| match value {
            Value::Object(inner) if GROUPS.contains(&&**name) => {
                inner.iter().map(|(part, value)| (format!("{name}.{part}"), cell(value))).collect()
            }
            _ if name == "tags" || name == "domain" => vec![(name.clone(), cell(&by_name(value)))],
            _ => vec![(name.clone(), cell(value))],
        });
        let (mut header, mut cells): (Vec<_>, Vec<_>) = fields.unzip();
        let has_own_name = || {
            let own = self.columns_of(header.iter());
            own.has(Field::Code) || own.has(Field::ShortLink)
        };
        if let Some(name) = name.filter(|_| header == ["url"] || !has_own_name()) {
            header.push("code".into());
            cells.push(name);
        }
        if header != self.header {
            let columns = self.columns_of(header.iter());
            match columns.has(Field::Target) {
                true => self.reader.begin(&columns)?,
                false => self.reader.notes.columns(&columns),
            }
            (self.columns, self.header) =
                (Some(columns).filter(|it| it.has(Field::Target)), header);
        }
        let (place, cells) = (Place::Item(self.count), cells.iter().map(String::as_str));
        match &self.columns {
            Some(columns) => self.reader.row(place, columns, &cells.collect::<Vec<_>>()),
            None => self.reader.give(
                place,
                Err(anyhow!(
                    "it has no field such as url or target; name one with --column url=NAME"
                )),
            ),
        }
    }

    fn columns_of<'n>(&self, names: impl Iterator<Item = &'n String>) -> Columns {
        Columns::whatever(
            &names.map(String::as_str).collect::<Vec<_>>(),
            &self.reader.rules.choices,
        )
    }

    fn is_link(&self, value: &Value) -> bool {
        value.as_object().is_some_and(|it| self.columns_of(it.keys()).has(Field::Target))
    }

    /// Whether these are names with their links, and not the fields of one link.
    fn is_map(&self, entries: &[(String, Value)]) -> bool {
        let leads_somewhere =
            |value: &Value| value.as_str().is_some_and(is_url) || self.is_link(value);
        let links = entries.iter().filter(|(_, value)| leads_somewhere(value)).count();
        if links * 2 <= entries.len() {
            return false;
        }
        let columns = self.columns_of(entries.iter().map(|(name, _)| name));
        let has_unknown_name =
            columns.ignored.iter().any(|(place, _)| leads_somewhere(&entries[*place].1));
        let target = columns.place_of(Field::Target).map(|place| &entries[place].1);
        target.is_none_or(Value::is_object) || (has_unknown_name && links * 4 >= entries.len() * 3)
    }

    /// For all that is left of an object, after `links` were read from its lists, if it had any.
    fn finish(
        &mut self,
        entries: Vec<(String, Value)>,
        links: Option<u64>,
    ) -> Result<Option<Value>> {
        if links.is_none() && self.is_map(&entries) {
            return entries
                .into_iter()
                .try_for_each(|(name, it)| self.link(Some(name), it))
                .map(|()| None);
        }
        let object = Value::from_iter(entries);
        if object["domains"]["data"].is_array() {
            return shlink::domains(&object["domains"], self.reader).map(|()| None);
        }
        let Some(links) = links else { return Ok(Some(object)) };
        self.pages.add(&object, links);
        Ok(None)
    }
}

/// Dub gives each tag as an object, and Rebrandly the domain too.
fn by_name(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(by_name).collect(),
        _ => ["name", "fullName"].iter().find_map(|key| value.get(key)).unwrap_or(value).clone(),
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

impl<'de> DeserializeSeed<'de> for Links<'_, '_, '_> {
    type Value = Option<Value>;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Self::Value, D::Error> {
        // What a page has of its own is held, and its links are not.
        let (room, of_the_page) = (self.0.room, self.0.room.replace(MAX_LINE_BYTES));
        let rest = json.deserialize_any(self)?;
        room.set(if rest.is_some() {
            of_the_page.saturating_sub(MAX_LINE_BYTES - room.get()).max(1)
        } else {
            of_the_page
        });
        Ok(rest)
    }
}

impl<'de> Visitor<'de> for Links<'_, '_, '_> {
    type Value = Option<Value>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a link, or an array of links")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Self::Value, A::Error> {
        let (objects, mut entries, mut is_page, mut is_map) = (self.0, Vec::new(), false, false);
        let before = objects.count;
        while let Some(name) = fields.next_key::<String>()? {
            let value = match !is_map && LISTS.contains(&&*name) {
                true => fields.next_value_seed(Links(objects))?,
                false => Some(fields.next_value()?),
            };
            is_page |= value.is_none();
            entries.extend(value.map(|value| (name, value)));
            is_map |= entries.len() == SAMPLE_FIELDS && !is_page && objects.is_map(&entries);
            if is_map {
                objects.room.set(MAX_LINE_BYTES);
                entries
                    .drain(..)
                    .try_for_each(|(name, it)| objects.link(Some(name), it))
                    .map_err(de::Error::custom)?;
            }
        }
        let links = (is_page || is_map).then_some(objects.count - before);
        objects.finish(entries, links).map_err(de::Error::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut links: A) -> Result<Self::Value, A::Error> {
        loop {
            self.0.room.set(MAX_LINE_BYTES);
            let Some(rest) = links.next_element_seed(Links(self.0))? else { return Ok(None) };
            rest.map_or(Ok(()), |link| self.0.link(None, link)).map_err(de::Error::custom)?;
        }
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Some(text.into()))
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Some(Value::Null))
    }
}
