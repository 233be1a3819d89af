//! Writes a store's links as CSV, or all of the store as JSON Lines.

use std::{
    collections::{BTreeMap, HashMap},
    io::Write,
};

use anyhow::Result;
use linklet_app::{App, Context, Exported, Failure};
use linklet_core::{
    domains::{Hosts, PublicUrl},
    history::Logged,
    links::{
        Link,
        options::{OPTIONS, Options},
    },
    stats::{Bucket, Day, Totals},
};

use crate::{
    archive::{ArchivedKey, ArchivedLink, FORMAT, Line},
    cells::guard,
    option_cells::write_option,
};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    /// The links that are not deleted, safe to open in a spreadsheet
    Csv,
    /// Everything, with key hashes, people, dead links, statistics and the history
    Jsonl,
}

/// Their buckets are held in memory together.
const LINKS_WITH_BUCKETS_PER_CALL: usize = 20;

/// Programs may rely on their order. Any further option follows them.
const COLUMNS: &str = "code shortUrl longUrl title tags createdAt expiresAt clicks owner isAlias \
    redirectStatus forwardQuery disabled blocked id domain hasPassword visitsLeft";

/// `report` is told of each record that is left out because it is damaged.
pub async fn export(
    app: &App,
    cx: &Context,
    format: Format,
    with_history: bool,
    public_url: &PublicUrl,
    mut out: impl Write,
    report: impl Fn(String),
) -> Result<()> {
    match format {
        Format::Csv => {
            let mut table = Table::new(&mut out, public_url)?;
            each_link(app, cx, &report, false, |link, totals, _, visits_spent| {
                let left = link.policy.visits_left(visits_spent);
                if link.deleted_at.is_some() {
                    Ok(())
                } else {
                    table.write(&link, totals.clicks, left)
                }
            })
            .await?;
            table.finish()?;
        }
        Format::Jsonl => {
            let mut write =
                |line: Line<Options>| Ok(writeln!(out, "{}", serde_json::to_string(&line)?)?);
            let (domains, keys) = (app.domains.latest().await?, app.access.keys(cx).await?);
            let (people, teams) = app.access.people_and_teams(cx).await?;
            let mut lines: Vec<_> =
                domains.iter().map(|it| Line::Domain(it.clone().into())).collect();
            lines.extend(
                (*domains.hosts() != Hosts::default())
                    .then(|| Line::Hosts(domains.hosts().clone())),
            );
            lines.extend(people.into_iter().map(|person| Line::Person(person.into())));
            lines.extend(teams.into_iter().map(Line::Team));
            lines.extend(domains.blocks().iter().cloned().map(Line::Block));
            lines.extend(
                app.history.all_webhooks(cx).await?.into_iter().map(|it| Line::Webhook(it.into())),
            );
            let mut events = if with_history { app.history.all_positions(cx).await? } else { 0..0 };
            write(Line::Linklet { format: FORMAT })?;
            lines.extend(keys.into_iter().map(|key| Line::Key(ArchivedKey::of(key).into())));
            lines.extend(app.access.revocations(cx).await?.into_iter().map(Line::Revocation));
            lines.into_iter().try_for_each(&mut write)?;
            while !events.is_empty() {
                for Logged { position, event, .. } in
                    app.history.export_events(cx, &mut events).await?
                {
                    match event {
                        Some(event) => write(Line::Event(event.into()))?,
                        None => report(format!(
                            "Event number {position} is left out, since the store cannot read it."
                        )),
                    }
                }
            }
            each_link(app, cx, &report, true, |link, totals, days, visits_spent| {
                write(Line::Link(ArchivedLink::of(link, totals, days, visits_spent).into()))
            })
            .await?;
            write(Line::End {})?;
        }
    }
    Ok(out.flush()?)
}

/// Links as CSV.
pub struct Table<'a, W: Write> {
    rows: csv::Writer<W>,
    header: Vec<&'static str>,
    public_url: &'a PublicUrl,
}

impl<'a, W: Write> Table<'a, W> {
    pub fn new(out: W, public_url: &'a PublicUrl) -> Result<Self> {
        let mut table = Self::continued(out, public_url);
        table.rows.write_record(&table.header)?;
        Ok(table)
    }

    /// Without the header.
    pub fn continued(out: W, public_url: &'a PublicUrl) -> Self {
        let mut header: Vec<_> = COLUMNS.split(' ').collect();
        let options = OPTIONS.iter().map(|option| option.name);
        header.extend(options.filter(|name| !COLUMNS.split(' ').any(|known| known == *name)));
        Self { rows: csv::Writer::from_writer(out), header, public_url }
    }

    pub fn write(&mut self, link: &Link, clicks: u64, visits_left: Option<u32>) -> Result<()> {
        let row = self.header.iter().map(|&column| match column {
            "clicks" => clicks.to_string(),
            "visitsLeft" => text(visits_left),
            _ => guard(cell(column, link, self.public_url)),
        });
        self.rows.write_record(row).map_err(unwrapped)
    }

    pub fn finish(mut self) -> Result<()> {
        Ok(self.rows.flush()?)
    }
}

/// Any table as CSV that is safe to open in a spreadsheet.
pub fn to_csv(rows: impl IntoIterator<Item = Vec<String>>) -> Result<Vec<u8>> {
    // Without a byte-order mark, Excel reads the file in the system's own encoding.
    let mut table = csv::Writer::from_writer(Vec::from("\u{feff}"));
    rows.into_iter().try_for_each(|row| table.write_record(row.into_iter().map(guard)))?;
    Ok(table.into_inner()?)
}

/// Gives the I/O error itself, so that the caller can recognise a closed pipe.
fn unwrapped(error: csv::Error) -> anyhow::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error.into(),
        other => anyhow::anyhow!("{other:?}"),
    }
}

async fn each_link(
    app: &App,
    cx: &Context,
    report: impl Fn(String),
    with_buckets: bool,
    mut write: impl FnMut(Link, Totals, BTreeMap<Day, Bucket>, u32) -> Result<()>,
) -> Result<()> {
    let mut position = None;
    while let Some(page) = app.export(cx, &mut position).await? {
        let clicked = page.iter().filter(|it| with_buckets && !it.totals.is_empty());
        let clicked: Vec<_> = clicked.map(|it| it.link.clone()).collect();
        let (mut unread, mut read) =
            (clicked.chunks(LINKS_WITH_BUCKETS_PER_CALL).peekable(), HashMap::new());
        for Exported { link, totals, visits_spent } in page {
            if let Some(links) = unread.next_if(|links| links[0].id == link.id) {
                read = app.stats.all_buckets(cx, links).await?;
            }
            let (code, found) = (link.code.as_str(), read.remove(&link.id).unwrap_or_default());
            if link.is_unreadable() {
                report(format!("{code:?} is left out, since the store cannot read it."));
                continue;
            }

            let mut days = BTreeMap::new();
            for (day, bucket) in found {
                let mut bucket =
                    bucket.ok_or_else(|| Failure::DamagedStatistics(link.code.clone()))?;
                bucket.cut();
                bucket.missed.clear();
                days.insert(day, bucket);
            }
            write(link, totals, days, visits_spent)?;
        }
    }
    Ok(())
}

fn text(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn cell(column: &str, link: &Link, public_url: &PublicUrl) -> String {
    match column {
        "code" => link.code.name().into(),
        "domain" => text(link.code.domain()),
        "shortUrl" => public_url.short_url(&link.code),
        "longUrl" => link.target.to_string(),
        "createdAt" => link.created_at.to_string(),
        "expiresAt" => text(link.expires_at),
        "hasPassword" => link.policy.password.is_some().to_string(),
        "owner" => text(link.owner.as_ref()),
        "isAlias" => link.is_alias.to_string(),
        // A row cannot hold what else the link requires, and it must not come back without that.
        "disabled" => {
            (link.disabled || link.deleted_at.is_some() || !link.requires.is_empty()).to_string()
        }
        "blocked" => link.blocked.to_string(),
        "id" => link.id.to_string(),
        name => {
            let option = OPTIONS.iter().find(|option| option.name == name);
            text(option.map(|option| write_option((option.get)(link))))
        }
    }
}
