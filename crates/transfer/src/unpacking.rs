//! Checks what a workbook unpacks to, before it is opened.
//!
//! Its cells are streamed. But the library that reads it holds all of its shared texts, styles and hyperlinks,
//! and has no limit of its own. So this adds up what those would take.

use std::{
    collections::HashMap,
    io::{BufReader, Cursor, Read},
};

use anyhow::{Result, ensure};
use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

use crate::lines::MAX_LINE_BYTES;

/// A sheet's million rows of links take under half of this.
const MAX_UNPACKED_BYTES: u64 = 1 << 30;
const MAX_HELD_BYTES: usize = 128 << 20;
/// A larger file may hold so many times its own size.
const HELD_PER_BYTE: usize = 10;

#[derive(Default)]
struct Held {
    bytes: usize,
    /// For each id of a relationship, its longest target and how many hyperlinks get a copy of that.
    targets: HashMap<String, (usize, usize)>,
    /// Of a font's name or a number format, which each style may get a copy of.
    longest_in_styles: usize,
    styles: usize,
    /// The text so far, while in a cell or a shared text.
    in_cell: Option<usize>,
    /// It is a shared text, or a formula that other cells refer to.
    is_kept: bool,
}

pub(crate) fn check(mut archive: ZipArchive<Cursor<&[u8]>>, file_bytes: usize) -> Result<()> {
    let too_large = || format!("it unpacks to over {MAX_UNPACKED_BYTES} bytes; save it as CSV");
    ensure!(archive.decompressed_size().unwrap_or(0) <= MAX_UNPACKED_BYTES.into(), too_large());
    let (mut held, mut room) = (Held::default(), MAX_UNPACKED_BYTES);
    let max_held = MAX_HELD_BYTES.max(HELD_PER_BYTE * file_bytes);
    for index in 0..archive.len() {
        // The sizes that an archive states need not be true.
        let part = archive.by_index(index)?;
        // A bitmap would pass for one endless text.
        if part.name().is_ok_and(|name| name.contains("/media/") && !name.ends_with(".xml")) {
            continue;
        }
        let mut part = part.take(room);
        held.add_part(&mut part, max_held)?;
        room = part.limit();
        ensure!(room > 0, too_large());
    }
    Ok(())
}

impl Held {
    /// What fails as XML is not read any further by the library either.
    fn add_part(&mut self, part: impl Read, max_held: usize) -> Result<()> {
        let mut xml = quick_xml::Reader::from_reader(BufReader::new(part).take(0));
        let config = xml.config_mut();
        (config.check_end_names, config.expand_empty_elements) = (false, true);
        let mut buffer = Vec::new();
        loop {
            buffer.clear();
            xml.get_mut().set_limit(MAX_LINE_BYTES);
            match xml.read_event_into(&mut buffer) {
                Ok(Event::Text(_)) | Err(_) if xml.get_ref().limit() == 0 => {
                    self.in_cell = Some(usize::MAX)
                }
                Ok(Event::Eof) | Err(_) => return Ok(()),
                Ok(Event::Start(tag)) => self.add_tag(&tag),
                Ok(Event::End(tag))
                    if matches!(tag.local_name().as_ref(), "c" | "si" | "definedName") =>
                {
                    (self.in_cell, self.is_kept) = (None, false);
                }
                Ok(Event::End(_)) => {}
                Ok(text) => {
                    self.in_cell = self.in_cell.map(|bytes| bytes + text.len());
                    self.bytes += if self.is_kept { text.len() } else { 0 };
                }
            }
            let is_short = self.in_cell.is_none_or(|bytes| bytes as u64 <= MAX_LINE_BYTES);
            ensure!(is_short, "it has a cell or a text of over {MAX_LINE_BYTES} bytes");
            ensure!(
                self.bytes + self.styles * self.longest_in_styles <= max_held,
                "its texts, styles and hyperlinks unpack to over {max_held} bytes; save it as CSV"
            );
        }
    }

    fn add_tag(&mut self, tag: &BytesStart) {
        let attribute = |name: &str| {
            let mut all = tag.attributes().flatten();
            all.find(|it| it.key.local_name().as_ref().eq_ignore_ascii_case(name))
                .map(|it| it.value.into_owned())
        };
        match tag.local_name().as_ref() {
            "c" => self.in_cell = self.in_cell.or(Some(0)),
            "si" | "definedName" => {
                (self.in_cell, self.is_kept) = (self.in_cell.or(Some(0)), true);
                self.bytes += 64;
            }
            "f" if attribute("ref").is_some() => {
                (self.bytes, self.is_kept) = (self.bytes + 128, true)
            }
            "xf" => (self.bytes, self.styles) = (self.bytes + 512, self.styles + 1),
            "font" | "fill" | "border" | "sheet" => self.bytes += 256 + tag.len(),
            "name" | "numFmt" => {
                self.bytes += 64 + tag.len();
                self.longest_in_styles = self.longest_in_styles.max(tag.len());
            }
            name @ ("Relationship" | "hyperlink") => {
                let (longest, copies) =
                    self.targets.entry(attribute("id").unwrap_or_default()).or_default();
                let before = *longest * *copies;
                let own = match name {
                    "hyperlink" => {
                        *copies += 1;
                        160 + tag.len()
                    }
                    _ => {
                        let target = attribute("target").unwrap_or_default().len();
                        *longest = target.max(*longest);
                        96 + target + attribute("id").unwrap_or_default().len()
                    }
                };
                self.bytes += own + 2 * (*longest * *copies - before);
            }
            _ => {}
        }
    }
}
