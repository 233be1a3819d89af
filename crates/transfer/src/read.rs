//! Tells a file's form from its start, and streams it as checked items.

use std::io::{BufReader, Cursor, Read};

use anyhow::{Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::{
    archive::{self, Line},
    json,
    reader::Reader,
    redirects, table, workbook, yaml,
};

/// How much of a file is looked at to tell its form.
const SAMPLE_BYTES: u64 = 64 * 1024;
const SQL_STARTS: [&str; 6] = [
    "-- MySQL dump",
    "-- MariaDB dump",
    "-- phpMyAdmin SQL",
    "/*!40",
    "CREATE TABLE ",
    "INSERT INTO ",
];
const SQL_ADVICE: &str = "this is an SQL dump. For YOURLS, make a file that can be imported with: \
    mysql --default-character-set=utf8mb4 -N -r -e \"SELECT JSON_OBJECT('keyword', keyword, 'url', url, \
    'title', title, 'timestamp', timestamp, 'clicks', clicks) FROM yourls_url\" DATABASE > links.json";

impl Reader<'_> {
    pub(crate) fn read(&mut self, file: impl Read) -> Result<()> {
        let (signature, file) = peek(file, 4)?;
        match &signature[..] {
            b"PK\x03\x04" => return workbook::read(file, self),
            b"\xd0\xcf\x11\xe0" => bail!(
                "this is an old or a locked workbook; save it as .xlsx or CSV, without a password"
            ),
            _ => {}
        }
        let encoding = self.rules.choices.encoding.map(|charset| charset.0);
        let text = DecodeReaderBytesBuilder::new()
            .encoding(encoding)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(file);
        let (sample, text) = peek(text, SAMPLE_BYTES)?;
        let (start, text) = (String::from_utf8_lossy(&sample), BufReader::new(text));
        ensure!(
            !start.contains('\0'),
            "it is not UTF-8 text; name the file's encoding, as with --encoding utf-16le"
        );
        ensure!(!start.trim().is_empty(), "the file is empty");
        let first_line = start.trim_start().split(['\r', '\n']).next().unwrap_or_default();
        let is_sql = |line: &str| SQL_STARTS.iter().any(|sign| line.starts_with(sign));
        match serde_json::from_str::<Line>(first_line) {
            _ if self.rules.choices.plain => table::list(text, true, self),
            Ok(Line::Linklet { format, .. }) => archive::read(text, format, self),
            _ if json::opens(first_line) => json::read(text, "JSON", self),
            _ if redirects::opens(&start) => redirects::read(text, self),
            _ if yaml::opens(&start) => json::read(yaml::as_json(text), "YAML", self),
            _ if start
                .lines()
                .take_while(|line| !line.contains("://") || line.starts_with("--") || is_sql(line))
                .any(is_sql) =>
            {
                bail!(SQL_ADVICE)
            }
            _ => table::read(text, &start, self),
        }
    }
}

/// The first bytes of `file`, and all of it.
fn peek(mut file: impl Read, count: u64) -> Result<(Vec<u8>, impl Read)> {
    let mut start = Vec::new();
    file.by_ref().take(count).read_to_end(&mut start)?;
    Ok((start.clone(), Cursor::new(start).chain(file)))
}
