//! YAML, given on as JSON while it is read. Every scalar stays text, so `007` and `no` are names like any other.

use std::{
    cell::Cell,
    collections::VecDeque,
    io::{self, BufRead, Read},
    iter::from_fn,
    rc::Rc,
};

use saphyr_parser::{BufferedInput, Event, Parser, ScalarStyle};
use serde_json::Value;

use crate::{
    lines::{MAX_LINE_BYTES, NOT_UTF8},
    table::HEADER_ROWS,
};

struct Json<'a, I: Iterator<Item = char>> {
    parser: Parser<'a, BufferedInput<I>>,
    text: Rc<Text>,
    /// For each collection that is open: whether it is a map, and how many keys and values it has had.
    open: Vec<(bool, usize)>,
    unread: VecDeque<u8>,
}

/// The parser takes characters, and knows of no failure to read them.
#[derive(Default)]
struct Text {
    since_last_event: Cell<u64>,
    failure: Cell<Option<io::Error>>,
}

pub(crate) fn opens(start: &str) -> bool {
    let is_blank = |line: &&str| {
        line.trim().is_empty() || line.trim_start().starts_with('#') || line.trim_end() == "---"
    };
    let lines: Vec<_> =
        start.split(['\r', '\n']).filter(|it| !is_blank(it)).take(HEADER_ROWS).collect();
    let is_entry = |line: &&&str| {
        let line = line.trim().trim_start_matches("- ");
        let parts = [": ", ":\t", ":\u{a0}"].iter().find_map(|colon| line.split_once(colon));
        let key = parts.map(|(key, _)| key).or(line.strip_suffix(':'));
        key.is_some_and(|key| !key.contains([',', ';', '\t', '|']) && !key.starts_with("http"))
    };
    let nested =
        lines.iter().filter(|it| is_entry(it) || it.starts_with(' ') || it.starts_with("- "));
    lines.first().is_some_and(|it| is_entry(&it) || it.starts_with("- "))
        && nested.count() * 4 > lines.len() * 3
}

pub(crate) fn as_json<'a>(mut file: impl BufRead + 'a) -> impl Read + 'a {
    let text = Rc::<Text>::default();
    let (shared, mut line) = (text.clone(), String::new());
    let lines = from_fn(move || {
        line.clear();
        let room = MAX_LINE_BYTES.saturating_sub(shared.since_last_event.get());
        let failure = match file.by_ref().take(room).read_line(&mut line) {
            Ok(count) if (count as u64) < room => {
                shared.since_last_event.update(|sum| sum + count as u64);
                return (count > 0).then(|| line.chars().collect::<Vec<_>>());
            }
            Ok(_) => {
                io::Error::other(format!("a line or a value is longer than {MAX_LINE_BYTES} bytes"))
            }
            Err(why) if why.kind() == io::ErrorKind::InvalidData => io::Error::other(NOT_UTF8),
            Err(why) => why,
        };
        shared.failure.set(Some(failure));
        None
    });
    let parser: Parser<'a, _> = Parser::new_from_iter(lines.fuse().flatten());
    Json { parser, text, open: Vec::new(), unread: VecDeque::new() }
}

impl<I: Iterator<Item = char>> Json<'_, I> {
    /// `false` at the end.
    fn take_event(&mut self) -> io::Result<bool> {
        let next = self.parser.next();
        self.text.since_last_event.set(0);
        self.text.failure.take().map_or(Ok(()), Err)?;
        let not_yaml = |why| io::Error::other(format!("this is not YAML: {why}"));
        let Some((event, span)) = next.transpose().map_err(not_yaml)? else { return Ok(false) };
        let is_key = self.open.last().is_some_and(|&(is_map, count)| is_map && count % 2 == 0);
        let (json, opens) = match event {
            Event::Scalar(text, ScalarStyle::Plain, ..)
                if !is_key && ["", "~", "null"].contains(&&*text) =>
            {
                ("null".into(), None)
            }
            Event::Scalar(text, ..) => (Value::from(text).to_string(), None),
            Event::MappingStart(..) => ("{".into(), Some(true)),
            Event::SequenceStart(..) => ("[".into(), Some(false)),
            Event::MappingEnd | Event::SequenceEnd => {
                self.unread
                    .extend(self.open.pop().map(|(is_map, _)| if is_map { b'}' } else { b']' }));
                return Ok(true);
            }
            Event::Alias(_) => {
                return Err(io::Error::other(format!(
                    "line {} refers to another value; write that out",
                    span.start.line()
                )));
            }
            _ => (String::from("\n"), None),
        };
        if let Some((is_map, count)) = self.open.last_mut() {
            self.unread.extend((*count > 0).then_some(if *is_map && !is_key {
                b':'
            } else {
                b','
            }));
            *count += 1;
        }
        self.unread.extend(json.as_bytes());
        self.open.extend(opens.map(|is_map| (is_map, 0)));
        Ok(true)
    }
}

impl<I: Iterator<Item = char>> Read for Json<'_, I> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() && self.take_event()? {}
        self.unread.read(into)
    }
}
