//! Writes a store's links as CSV, or all of the store as JSON Lines.

use std::{collections::HashMap, io::Write, sync::LazyLock};

use anyhow::{Context as _, Result};
use linklet_app::{App, Context, Exported, Failure};
use linklet_core::{
    domains::{Hosts, PublicUrl},
    history::Logged,
    links::{
        Link,
        options::{OPTIONS, Options},
    },
    stats::{Detail, Totals},
};
use tokio::sync::mpsc::Sender;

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
const CLICKS_PER_CALL: u64 = 100_000;

/// Programs may rely on their order. Any further option follows them.
const COLUMNS: &str = "code shortUrl longUrl title tags createdAt expiresAt clicks owner isAlias \
    redirectStatus forwardQuery disabled blocked id domain hasPassword visitsLeft";

static HEADER: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let options = OPTIONS.iter().map(|option| option.name);
    COLUMNS
        .split(' ')
        .chain(options.filter(|name| !COLUMNS.split(' ').any(|known| known == *name)))
        .chain(["formerCodes"])
        .collect()
});

pub enum Piece {
    Bytes(Vec<u8>),
    /// Names a record that is left out because it is damaged.
    LeftOut(String),
}

struct Output {
    bytes: Vec<u8>,
    left_out: u64,
    pieces: Sender<Piece>,
}

const PIECE_BYTES: usize = 64 << 10;

/// It ends early if `pieces` is closed.
pub async fn export(
    (app, cx): (&App, &Context),
    format: Format,
    with_history: bool,
    public_url: &PublicUrl,
    pieces: Sender<Piece>,
) -> Result<()> {
    let mut out = Output { bytes: Vec::new(), left_out: 0, pieces };
    match format {
        Format::Csv => {
            Table::new(&mut out.bytes, public_url)?.finish()?;
            each_link(app, cx, &mut out, false, |bytes, link, totals, _, visits_spent| {
                let mut table = Table::continued(bytes, public_url);
                if link.deleted_at.is_none() {
                    table.write(&link, totals.clicks, link.policy.visits_left(visits_spent))?;
                }
                table.finish()
            })
            .await?;
        }
        Format::Jsonl => {
            app.finish_erasures(cx).await?;
            for line in records(app, cx).await? {
                write_line(&mut out.bytes, line)?;
            }
            let mut events = if with_history { app.history.all_positions(cx).await? } else { 0..0 };
            while !events.is_empty() {
                for Logged { position, event, .. } in
                    app.history.export_events(cx, &mut events).await?
                {
                    match event {
                        Some(event) => write_line(&mut out.bytes, Line::Event(event.into()))?,
                        None => out.leave_out(format!("Event number {position}")).await?,
                    }
                    out.send_at(PIECE_BYTES).await?;
                }
            }
            each_link(app, cx, &mut out, true, |bytes, link, totals, detail, visits_spent| {
                write_line(
                    bytes,
                    match link.is_free() {
                        true => Line::Released {
                            code: link.code.name().into(),
                            domain: link.code.domain(),
                            id: link.id.to_string(),
                        },
                        false => {
                            Line::Link(ArchivedLink::of(link, totals, detail, visits_spent).into())
                        }
                    },
                )
            })
            .await?;
            write_line(
                &mut out.bytes,
                Line::End { left_out: Some(out.left_out).filter(|&count| count > 0) },
            )?;
        }
    }
    out.send_at(0).await
}

/// The first line, and all but the events and the links.
async fn records(app: &App, cx: &Context) -> Result<Vec<Line<Options>>> {
    let mut lines = vec![Line::Linklet {
        format: FORMAT,
        made_at: Some(app.now()),
        store: app.store_id().await?,
        copied_from: app.copied_from().await?,
    }];
    let (domains, keys) = (app.domains.latest().await?, app.access.keys(cx).await?);
    let (people, teams) = app.access.people_and_teams(cx).await?;
    lines.extend(domains.iter().map(|it| Line::Domain(it.clone().into())));
    lines.extend(
        (*domains.hosts() != Hosts::default()).then(|| Line::Hosts(domains.hosts().clone())),
    );
    lines.extend(people.into_iter().map(|person| Line::Person(person.into())));
    lines.extend(teams.into_iter().map(Line::Team));
    lines.extend(domains.blocks().iter().cloned().map(Line::Block));
    lines
        .extend(app.history.all_webhooks(cx).await?.into_iter().map(|it| Line::Webhook(it.into())));
    lines.extend(
        app.stats.all_shared(cx).await?.into_iter().map(|it| Line::SharedReport(it.into())),
    );
    lines.extend(keys.into_iter().map(|key| Line::Key(ArchivedKey::of(key).into())));
    lines.extend(app.access.revocations(cx).await?.into_iter().map(Line::Revocation));
    Ok(lines)
}

fn write_line(bytes: &mut Vec<u8>, line: Line<Options>) -> Result<()> {
    serde_json::to_writer(&mut *bytes, &line)?;
    Ok(writeln!(bytes)?)
}

impl Output {
    async fn send_at(&mut self, size: usize) -> Result<()> {
        if self.bytes.len() >= size {
            let bytes = std::mem::take(&mut self.bytes);
            self.pieces.send(Piece::Bytes(bytes)).await.ok().context("stopped")?;
        }
        Ok(())
    }

    async fn leave_out(&mut self, what: String) -> Result<()> {
        self.left_out += 1;
        let note = format!("{what} is left out, since the store cannot read it.");
        self.pieces.send(Piece::LeftOut(note)).await.ok().context("stopped")
    }
}

/// Links as CSV.
pub struct Table<'a, W: Write> {
    rows: csv::Writer<W>,
    public_url: &'a PublicUrl,
}

impl<'a, W: Write> Table<'a, W> {
    pub fn new(out: W, public_url: &'a PublicUrl) -> Result<Self> {
        let mut table = Self::continued(out, public_url);
        table.rows.write_record(&*HEADER)?;
        Ok(table)
    }

    /// Without the header.
    pub fn continued(out: W, public_url: &'a PublicUrl) -> Self {
        Self { rows: csv::Writer::from_writer(out), public_url }
    }

    pub fn write(&mut self, link: &Link, clicks: u64, visits_left: Option<u32>) -> Result<()> {
        let row = HEADER.iter().map(|&column| match column {
            "clicks" => clicks.to_string(),
            "visitsLeft" => text(visits_left),
            _ => guard(cell(column, link, self.public_url)),
        });
        Ok(self.rows.write_record(row)?)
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

async fn each_link(
    app: &App,
    cx: &Context,
    out: &mut Output,
    with_buckets: bool,
    mut write: impl FnMut(&mut Vec<u8>, Link, Totals, Detail, u32) -> Result<()>,
) -> Result<()> {
    let mut position = None;
    while let Some(page) = app.export(cx, &mut position).await? {
        let clicked = page.iter().filter(|it| with_buckets && !it.totals.is_empty());
        let (mut unread, mut read) = (in_groups(clicked).into_iter().peekable(), HashMap::new());
        for Exported { link, totals, visits_spent } in page {
            if let Some(links) = unread.next_if(|links| links[0].id == link.id) {
                read = app.stats.details(cx, &links).await?;
            }
            let (code, found) =
                (link.code.as_str(), read.remove(&link.id).unwrap_or(Some(Detail::default())));
            if link.is_unreadable() {
                out.leave_out(format!("{code:?}")).await?;
                continue;
            }

            let detail = found.ok_or_else(|| Failure::DamagedStatistics(link.code.clone()))?;
            write(&mut out.bytes, link, totals, detail, visits_spent)?;
            out.send_at(PIECE_BYTES).await?;
        }
    }
    Ok(())
}

/// A link with very many clicks is a group of its own.
fn in_groups<'a>(clicked: impl Iterator<Item = &'a Exported>) -> Vec<Vec<Link>> {
    let (mut groups, mut clicks) = (Vec::<Vec<_>>::new(), 0u64);
    for Exported { link, totals, .. } in clicked {
        clicks = clicks.saturating_add(totals.clicks);
        match groups
            .last_mut()
            .filter(|it| it.len() < LINKS_WITH_BUCKETS_PER_CALL && clicks <= CLICKS_PER_CALL)
        {
            Some(group) => group.push(link.clone()),
            None => {
                groups.push(vec![link.clone()]);
                clicks = totals.clicks;
            }
        }
    }
    groups
}

fn text(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn cell(column: &str, link: &Link, public_url: &PublicUrl) -> String {
    match column {
        "code" => link.name().name().into(),
        "formerCodes" => write_option(link.former_names().map(|it| it.name().to_owned()).collect()),
        "domain" => text(link.code.domain()),
        "shortUrl" => public_url.short_url(&link.name()),
        "longUrl" => link.target.to_string(),
        "createdAt" => link.created_at.to_string(),
        "expiresAt" => text(link.expires_at),
        "hasPassword" => link.policy.password.is_some().to_string(),
        "owner" => text(link.owner.as_ref()),
        "isAlias" => (if link.name() == link.code {
            link.is_alias
        } else {
            link.name().lower_case().is_none()
        })
        .to_string(),
        // A row cannot hold what else the link requires, and it must not come back without that.
        "disabled" => {
            (link.disabled || link.deleted_at.is_some() || !link.requires.is_empty()).to_string()
        }
        // Nor can it hold its domain's audience.
        "audience" => link.policy.effective_audience().to_string(),
        "blocked" => link.blocked.to_string(),
        "id" => link.id.to_string(),
        name => {
            let option = OPTIONS.iter().find(|option| option.name == name);
            text(option.map(|option| write_option((option.get)(link))))
        }
    }
}
