//! Tables with any separator and anything above their header, and plain lists of URLs.

use std::io::{BufRead, Read};

use anyhow::{Context, Result, anyhow, bail, ensure};
use csv::{ByteRecord, ReaderBuilder, Terminator};

use crate::{
    choices::Choices,
    columns::Columns,
    json,
    lines::{MAX_LINE_BYTES, NOT_UTF8, lines},
    reader::{Place, Reader},
};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// For one row, with its quotes and the blank lines above it. The reader takes this for the end of the file.
const MAX_READ_BYTES: u64 = 4 * MAX_LINE_BYTES;
/// How far down the header may be.
pub(crate) const HEADER_ROWS: usize = 20;

pub(crate) fn read(text: impl BufRead, start: &str, reader: &mut Reader) -> Result<()> {
    let choices = &reader.rules.choices;
    // Of two readings, the one that names more columns; a title such as "Links" names just one.
    let readings = SEPARATORS.into_iter().rev().flat_map(|separator| {
        let rows = csv_reader(start, separator, start.as_bytes())
            .into_records()
            .take(HEADER_ROWS)
            .flatten();
        let above_data = rows.take_while(|row| !row.iter().any(is_url));
        let headers = above_data.enumerate().filter_map(move |(index, row)| {
            Some((
                separator,
                index,
                row.len(),
                Columns::of(&row.iter().collect::<Vec<_>>(), choices)?,
            ))
        });
        headers.collect::<Vec<_>>()
    });
    let Some((separator, index, width, columns)) =
        readings.max_by_key(|(_, _, width, columns)| (columns.found.len(), *width))
    else {
        if let Some(line) = line_of_json(start) {
            bail!("JSON begins on line {line}, below other text; remove all that is not JSON");
        }
        ensure!(
            !start.trim_start().starts_with("```"),
            "it is inside a Markdown fence; remove the lines with ```"
        );
        let lines: Vec<_> =
            start.lines().filter(|line| !line.trim().is_empty()).take(HEADER_ROWS).collect();
        let mostly_has = |separator: &u8| {
            let parted = lines.iter().filter(|line| {
                line.trim().trim_matches(char::from(*separator)).contains(char::from(*separator))
            });
            parted.count() * 4 > lines.len() * 3
        };
        if let Some(&separator) = SEPARATORS.iter().find(|it| mostly_has(it)) {
            let rows = csv_reader(start, separator, start.as_bytes()).into_records().flatten();
            let header = rows
                .take(HEADER_ROWS)
                .take_while(|row| !row.iter().any(is_url))
                .last()
                .unwrap_or_default();
            return Err(reader.ask_for_urls(
                &header.iter().collect::<Vec<_>>(),
                "this looks like a table, but no header names its URLs. Name their column with --column \
                 url=NAME, or add a header such as alias,url; or pass --plain if each line is one URL",
            ));
        }
        return list(text, false, reader);
    };
    reader.begin_table(&columns)?;

    let (mut rows, mut record) =
        (csv_reader(start, separator, text.take(MAX_READ_BYTES)), ByteRecord::new());
    let (mut header, mut number) = (ByteRecord::new(), 0);
    while rows.read_byte_record(&mut record)? {
        // The reader's position is past the row's end; where it began it has not skipped blank lines.
        let breaks = record.as_slice().iter().filter(|&&byte| byte == b'\n').count() as u64;
        let first = record.position().map_or(1, csv::Position::line);
        number += 1;
        let line = if start.contains('\n') {
            (rows.position().line() - breaks - 1).max(first)
        } else {
            number
        };
        if record.as_slice().len() as u64 > MAX_LINE_BYTES || rows.get_ref().limit() == 0 {
            bail!(
                "the row on line {line} is longer than {MAX_LINE_BYTES} bytes; is a quote left open?"
            );
        }
        rows.get_mut().set_limit(MAX_READ_BYTES);
        if number == index as u64 + 1 {
            header = record.clone();
        }
        if number <= index as u64 + 1
            || record == header
            || record.as_slice().trim_ascii().is_empty()
        {
            continue;
        }

        let cells = match record.iter().map(str::from_utf8).collect::<Result<Vec<_>, _>>() {
            Err(_) => Err(anyhow!(NOT_UTF8)),
            Ok(cells) if cells.iter().skip(width).any(|cell| !cell.trim().is_empty()) => {
                Err(anyhow!(
                    "the row has more cells than the header; quote any that hold {:?}",
                    char::from(separator)
                ))
            }
            Ok(cells) if cells.iter().any(|cell| holds_rows(cell, separator, width)) => Err(
                anyhow!("a quote is left open, and takes in the rows up to line {}", line + breaks),
            ),
            Ok(cells) => Ok(cells),
        };
        match cells {
            Ok(cells) => reader.row(Place::Line(line), &columns, &cells)?,
            Err(why) => reader.give(Place::Line(line), Err(why))?,
        }
    }
    ensure!(rows.get_ref().limit() > 0, "it has over {MAX_READ_BYTES} empty lines in a row");
    Ok(())
}

pub(crate) fn is_url(cell: &str) -> bool {
    cell.trim().starts_with("http") && cell.contains("://")
}

/// Where JSON opens above the first URL, as it does below a comment or in a Markdown fence.
fn line_of_json(start: &str) -> Option<usize> {
    let above_urls = start.lines().map(str::trim).take_while(|line| !is_url(line));
    above_urls.take(HEADER_ROWS).position(json::opens).map(|index| index + 1)
}

/// Whether a cell of several lines goes on with what looks like a row of the table.
fn holds_rows(cell: &str, separator: u8, width: usize) -> bool {
    cell.lines().skip(1).any(|line| {
        let separators = line.bytes().filter(|&byte| byte == separator).count();
        (line.contains("://") && (separators > 0 || width == 1))
            || (separators + 1 >= width && line.contains('/'))
    })
}

/// With `verbatim`, nothing is taken off a line.
pub(crate) fn list(text: impl BufRead, verbatim: bool, reader: &mut Reader) -> Result<()> {
    let columns = Columns::of(&["URL"], &Choices::default()).context("no column")?;
    lines(
        text,
        |_| MAX_LINE_BYTES,
        reader,
        |reader, place, line| {
            // A spreadsheet quotes a line, or pads it with empty cells, when it saves one column.
            let cell = line.trim_matches([',', ';', '\t']);
            let unquoted =
                cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')).unwrap_or(cell);
            let url = if verbatim { line } else { unquoted };
            if url.is_empty() || url.starts_with('#') {
                Ok(())
            } else {
                reader.row(place, &columns, &[url])
            }
        },
    )
}

fn csv_reader<R: Read>(start: &str, separator: u8, text: R) -> csv::Reader<R> {
    // Ending rows at the line feed alone keeps the count of lines true in CRLF files too.
    let end = if start.contains('\n') { Terminator::Any(b'\n') } else { Terminator::CRLF };
    ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(separator)
        .terminator(end)
        .from_reader(text)
}
