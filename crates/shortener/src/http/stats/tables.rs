//! A report's tables, each whole: one as CSV, or all as a workbook.

use linklet_app::{
    Failure,
    stats::{Period, Report},
};
use linklet_core::{domains::PublicUrl, store::StoreError};
use linklet_transfer::to_csv;
use rust_xlsxwriter::{Format, Workbook, XlsxError};

pub(super) struct Tables<'a> {
    pub(super) report: &'a Report,
    pub(super) public_url: &'a PublicUrl,
}

enum Cell {
    Text(String),
    Count(u64),
}

/// The first are in the order of a report's lists.
pub(super) const TABLES: [&str; 12] = [
    "referrers",
    "countries",
    "devices",
    "systems",
    "browsers",
    "targets",
    "sources",
    "mediums",
    "campaigns",
    "tags",
    "links",
    "series",
];

impl Tables<'_> {
    /// A CSV has no place to say that it lacks something, so then there is none.
    pub(super) fn csv(&self, table: usize) -> Result<Vec<u8>, Failure> {
        if let Some(day) = self.report.kept_from {
            return Err(Failure::invalid(
                "from",
                format!("must be after {day} in a CSV, since earlier detail is purged"),
            ));
        }
        if !self.report.damaged.is_empty() {
            return Err(Failure::Damaged("statistics"));
        }
        let text = |cell| match cell {
            Cell::Text(text) => text,
            Cell::Count(count) => count.to_string(),
        };
        to_csv(self.rows(table).into_iter().map(|row| row.into_iter().map(text).collect()))
            .map_err(failed)
    }

    pub(super) fn workbook(&self, subject: &str, period: &Period) -> Result<Vec<u8>, Failure> {
        let mut workbook = Workbook::new();
        add_sheet(&mut workbook, "summary", self.summary(subject, period)).map_err(failed)?;
        // The series and the links come before the lists.
        let order = (TABLES.len() - 2..TABLES.len()).rev().chain(0..TABLES.len() - 2);
        let is_wanted = |&table: &usize| match TABLES[table] {
            "targets" => self.report.link.is_some(),
            "tags" => !self.report.tags.is_empty(),
            _ => true,
        };
        for table in order.filter(is_wanted) {
            add_sheet(&mut workbook, TABLES[table], self.rows(table)).map_err(failed)?;
        }
        workbook.save_to_buffer().map_err(failed)
    }

    fn summary(&self, subject: &str, period: &Period) -> Vec<Vec<Cell>> {
        let Report { clicks, bot_clicks, scans, visitors, kept_from, damaged, .. } = self.report;
        let texts = [
            ("Report on", subject.into()),
            ("From", period.from.to_string()),
            ("To", period.to.to_string()),
            ("Time zone", period.zone_name().into()),
        ];
        let counts = [
            ("Clicks", clicks),
            ("Scans among them", scans),
            ("Daily visitors, estimated", visitors),
            ("Bots and previews", bot_clicks),
        ];
        let notes = [
            kept_from.map(|day| {
                format!("Clicks from before {day} are no longer kept by day, and are missing here.")
            }),
            (!damaged.is_empty()).then(|| {
                format!(
                    "The statistics of {} links cannot be read, and are missing here.",
                    damaged.len()
                )
            }),
            (!self.report.lists_are_exact).then(|| {
                "The lists are apportioned for a day that was kept by the whole UTC day.".into()
            }),
        ];
        let texts = texts.into_iter().map(|(name, text)| (name, Cell::Text(text)));
        let counts = counts.into_iter().map(|(name, count)| (name, Cell::Count(*count)));
        let notes = notes.into_iter().flatten().map(|note| ("Note", Cell::Text(note)));
        texts.chain(counts).chain(notes).map(|(name, value)| vec![text(name), value]).collect()
    }

    /// The first is the header.
    fn rows(&self, table: usize) -> Vec<Vec<Cell>> {
        let Report { series, links, targets, tags, lists, .. } = self.report;
        let or_empty = |value: &Option<String>| text(value.as_deref().unwrap_or_default());
        let (header, rows): (_, Vec<_>) = match TABLES[table] {
            "series" => {
                let rows = series.iter().map(|(start, clicks, bots)| {
                    vec![text(start), Cell::Count(*clicks), Cell::Count(*bots)]
                });
                ("start clicks botClicks", rows.collect())
            }
            "links" => {
                let rows = links.iter().map(|(code, clicks)| {
                    let domain = or_empty(&code.domain().map(|host| host.to_string()));
                    vec![
                        text(code.name()),
                        domain,
                        text(&self.public_url.short_url(code)),
                        Cell::Count(*clicks),
                    ]
                });
                ("code domain shortUrl clicks", rows.collect())
            }
            "targets" => {
                let rows = targets.iter().map(|it| {
                    vec![
                        text(&it.name),
                        Cell::Count(it.clicks),
                        or_empty(&it.id),
                        or_empty(&it.long_url),
                    ]
                });
                ("name clicks id longUrl", rows.collect())
            }
            _ => (
                "name clicks",
                lists
                    .get(table)
                    .unwrap_or(tags)
                    .iter()
                    .map(|(name, clicks)| vec![text(name), Cell::Count(*clicks)])
                    .collect(),
            ),
        };
        [header.split(' ').map(text).collect()].into_iter().chain(rows).collect()
    }
}

/// A text is written as one, so none is ever taken for a formula.
fn add_sheet(workbook: &mut Workbook, name: &str, rows: Vec<Vec<Cell>>) -> Result<(), XlsxError> {
    let sheet = workbook.add_worksheet().set_name(name)?;
    sheet.set_row_format(0, &Format::new().set_bold())?.set_freeze_panes(1, 0)?;
    for (cells, row) in rows.into_iter().zip(0..) {
        for (cell, column) in cells.into_iter().zip(0..) {
            match cell {
                Cell::Text(text) => sheet.write_string(row, column, text)?,
                Cell::Count(count) => sheet.write_number(row, column, count as f64)?,
            };
        }
    }
    sheet.autofit();
    Ok(())
}

fn text(text: &str) -> Cell {
    Cell::Text(text.into())
}

fn failed(why: impl std::fmt::Display) -> Failure {
    Failure::Store(StoreError::Internal(why.to_string()))
}
