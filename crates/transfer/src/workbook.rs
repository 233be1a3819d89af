//! Excel's workbooks. Every visible sheet that has links is read, row by row.

use std::{
    cmp::Reverse,
    collections::HashMap,
    io::{Cursor, Read},
    iter::from_fn,
};

use anyhow::{Context, Result, bail, ensure};
use calamine::{DataRef, Reader as _, SheetType, SheetVisible, Xlsx};
use percent_encoding::percent_decode_str;
use zip::ZipArchive;

use crate::{
    choices::Choices,
    columns::Columns,
    fields::Field,
    lines::MAX_LINE_BYTES,
    reader::{Place, Reader},
    table::{HEADER_ROWS, is_url},
    unpacking,
};

type Workbook = Xlsx<Cursor<Vec<u8>>>;

#[derive(Default)]
struct SheetRow {
    /// From 0.
    index: u32,
    cells: Vec<String>,
    /// Where cells lead when they are clicked, by their column.
    hyperlinks: HashMap<usize, String>,
}

/// Further to the right there is only what a stray click has left.
const MAX_COLUMNS: usize = 256;
/// Stands for a formula that a program wrote without its result.
const UNCALCULATED: &str = "\0";

pub(crate) fn read(file: impl Read, reader: &mut Reader) -> Result<()> {
    let (mut bytes, most) = (Vec::new(), reader.rules.max_workbook_bytes);
    file.take(most + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= most, "a workbook may have {most} bytes; save it as CSV");
    let not_one = "this is an archive, or a workbook that is not .xlsx; unpack it, or save it as .xlsx or CSV";
    unpacking::check(ZipArchive::new(Cursor::new(&bytes[..])).context(not_one)?, bytes.len())?;
    let mut book = Workbook::new(Cursor::new(bytes)).context(not_one)?;
    let mut has_links = false;
    for (sheet, number) in book.sheets_metadata().to_vec().into_iter().zip(1..) {
        let name = &sheet.name;
        if sheet.visible != SheetVisible::Visible {
            reader.notes.say(format!("The sheet {name:?} is hidden, and is left out."));
        } else if sheet.typ == SheetType::WorkSheet {
            has_links |= read_sheet(&mut book, name, number, reader)
                .with_context(|| format!("the sheet {name:?}"))?;
        }
    }
    if !has_links {
        let why = "no sheet has a header that names its URLs. Call that column url, or name it with --column url=NAME";
        return Err(reader.ask_for_urls(&[], why));
    }
    Ok(())
}

/// Whether it has links.
fn read_sheet(book: &mut Workbook, name: &str, number: usize, reader: &mut Reader) -> Result<bool> {
    let mut rows = rows(book, name)?;
    let top: Vec<_> = rows.by_ref().take(HEADER_ROWS).collect::<Result<_>>()?;
    let choices = &reader.rules.choices;
    let above_data = top.iter().take_while(|row| !row.cells.iter().any(|cell| is_url(cell)));
    let headers =
        above_data.filter_map(|row| Some((Some(row.index), Columns::of(&row.texts(), choices)?)));
    let as_list = || {
        let place =
            top.iter().flat_map(|row| row.cells.iter().position(|cell| is_url(cell))).next()?;
        let is_alone =
            top.iter().all(|row| row.cells.iter().filter(|cell| !cell.is_empty()).count() == 1);
        let header = [vec![""; place], vec!["URL"]].concat();
        Some((None, Columns::of(&header, &Choices::default()).filter(|_| is_alone)?))
    };
    let Some((header, columns)) =
        headers.max_by_key(|(_, columns)| columns.found.len()).or_else(as_list)
    else {
        if let Some(header) =
            top.iter().take_while(|row| !row.cells.iter().any(|cell| is_url(cell))).last()
        {
            reader.notes.columns(&Columns::whatever(&header.texts(), choices));
        }
        // Only a sheet with URLs in it can be one of links.
        if top.iter().flat_map(|row| &row.cells).any(|cell| is_url(cell)) {
            reader.notes.lose(format!("The sheet {name:?} has URLs, but no header that names their column, and is left out."));
        } else if !top.is_empty() {
            reader.notes.say(format!("The sheet {name:?} has no column of URLs, and is left out."));
        }
        return Ok(false);
    };
    reader.begin_table(&columns)?;
    let header_cells =
        top.iter().find(|row| Some(row.index) == header).map(|row| row.cells.clone());
    for row in top.into_iter().map(Ok).chain(rows) {
        let mut row = row?;
        let place = Place::Row(number, row.index + 1);
        if Some(row.index) > header && Some(&row.cells) != header_cells.as_ref() {
            match row.settle(&columns) {
                Ok(()) => reader.row(place, &columns, &row.texts())?,
                Err(why) => reader.give(place, Err(why))?,
            }
        }
    }
    Ok(true)
}

/// Those that are not empty.
fn rows<'a>(
    book: &'a mut Workbook,
    sheet: &str,
) -> Result<impl Iterator<Item = Result<SheetRow>> + use<'a>> {
    let (mut single, mut spread) = (HashMap::new(), Vec::new());
    for link in book.hyperlinks_by_sheet_name(sheet)? {
        let Some(target) = link.target else { continue };
        // Excel keeps a URL's fragment apart.
        let url = link.location.map_or(target.clone(), |fragment| format!("{target}#{fragment}"));
        if link.range.start == link.range.end {
            single.insert(link.range.start, url);
        } else {
            spread.push((link.range, url));
        }
    }
    spread.sort_by_key(|(range, _)| Reverse(range.start.0));
    // Those of them that reach the row that is being read.
    let mut open = Vec::new();
    let (mut cells, mut row) = (book.worksheet_cells_reader(sheet)?, Some(SheetRow::default()));
    let mut next_row = move || -> Result<Option<SheetRow>> {
        while let Some(current) = &mut row {
            let Some(cell) = cells.next_cell_with_formula()? else {
                return Ok(row.take().filter(|last| !last.cells.is_empty()));
            };
            let (index, column) = (cell.pos.0, cell.pos.1 as usize);
            open.extend(from_fn(|| spread.pop_if(|(range, _)| range.start.0 <= index)));
            open.retain(|(range, _)| range.end.0 >= index);
            ensure!(
                open.len() <= MAX_COLUMNS,
                "over {MAX_COLUMNS} hyperlinks overlap in row {}",
                index + 1
            );
            let in_range =
                || open.iter().find(|it| it.0.contains(index, cell.pos.1)).map(|it| it.1.clone());
            let url = single
                .remove(&cell.pos)
                .or_else(in_range)
                .or_else(|| url_in(cell.formula.as_ref()?));
            let text = match (cell.value, cell.formula) {
                (DataRef::Empty, Some(_)) => url.clone().unwrap_or(UNCALCULATED.into()),
                (value, _) => text(value),
            };
            if text.trim().is_empty() || column >= MAX_COLUMNS {
                continue;
            }
            let whole = (index != current.index).then(|| std::mem::take(current));
            current.index = index;
            current.cells.resize(current.cells.len().max(column + 1), String::new());
            current.cells[column] = text;
            current.hyperlinks.extend(url.map(|url| (column, url)));
            let bytes: usize =
                current.cells.iter().chain(current.hyperlinks.values()).map(String::len).sum();
            ensure!(
                bytes as u64 <= MAX_LINE_BYTES,
                "row {} is longer than {MAX_LINE_BYTES} bytes",
                index + 1
            );
            if let Some(whole) = whole.filter(|whole| !whole.cells.is_empty()) {
                return Ok(Some(whole));
            }
        }
        Ok(None)
    };
    Ok(from_fn(move || next_row().transpose()))
}

/// The first argument of `HYPERLINK("…", …)`, unless it is calculated.
fn url_in(formula: &str) -> Option<String> {
    let (url, rest) = formula.strip_prefix("HYPERLINK(\"")?.split_once('"')?;
    rest.trim_start().starts_with([',', ')']).then(|| url.to_owned())
}

fn text(value: DataRef) -> String {
    match value {
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text,
        DataRef::SharedString(text) => text.to_owned(),
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => number.to_string(),
        DataRef::Bool(flag) => flag.to_string(),
        DataRef::Error(error) => error.to_string(),
        DataRef::Empty => String::new(),
        DataRef::DateTime(time) => match time.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, 0) => format!("{year}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, milli) => {
                format!("{year}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{milli:03}")
            }
        },
    }
}

impl SheetRow {
    fn texts(&self) -> Vec<&str> {
        self.cells.iter().map(String::as_str).collect()
    }

    fn settle(&mut self, columns: &Columns) -> Result<()> {
        let lacks_value = |place: usize| self.cells.get(place).is_some_and(|it| it == UNCALCULATED);
        if let Some(column) = columns.found.iter().find(|column| lacks_value(column.place)) {
            bail!(
                "{} is a formula without its result; open the workbook and save it again",
                column.name
            );
        }
        self.follow_hyperlink(columns.place_of(Field::Target).unwrap_or_default())
    }

    /// Excel keeps a cell's hyperlink when another URL is typed over it, so either may be meant.
    fn follow_hyperlink(&mut self, column: usize) -> Result<()> {
        let Some(url) = self.hyperlinks.remove(&column) else { return Ok(()) };
        let bare = |url: &str| {
            let url =
                url.split_once("://").map_or(url, |(_, rest)| rest).trim().trim_end_matches('/');
            percent_decode_str(url).decode_utf8_lossy().to_lowercase()
        };
        let is_address =
            |text: &str| text.contains('.') && text.contains('/') && !text.contains(' ');
        match &mut self.cells[column] {
            shown if !is_url(shown) && !is_address(shown) => *shown = url,
            shown if bare(shown) != bare(&url) => {
                bail!(
                    "the cell shows {shown}, but its hyperlink leads to {url}; remove one of them"
                )
            }
            shown if !is_url(shown) => *shown = url,
            _ => {}
        }
        Ok(())
    }
}
