//! `linklet export`.

use std::io::{BufWriter, Write, stdout};

use anyhow::Result;
use linklet_core::{
    Link, PublicUrl, Tally, Time,
    store::{Position, Shelf, Store},
};
use linklet_serve::{Backends, Settings};

use super::{
    archive::{ArchivedKey, ArchivedLink, FORMAT, Line},
    cells::{guard, join_tags},
};

#[derive(clap::Args)]
pub(crate) struct Export {
    #[arg(long, value_enum, default_value_t = Format::Csv)]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// The links that are not deleted, safe to open in a spreadsheet
    Csv,
    /// Everything, with key hashes, dead links and statistics
    Jsonl,
}

const HEADER: [&str; 15] = [
    "code",
    "shortUrl",
    "longUrl",
    "title",
    "tags",
    "createdAt",
    "expiresAt",
    "clicks",
    "owner",
    "isAlias",
    "redirectStatus",
    "forwardQuery",
    "disabled",
    "blocked",
    "id",
];
const PAGE: usize = 500;

impl Export {
    pub(crate) async fn run(self, settings: &Settings) -> Result<()> {
        let store = Backends::existing_store(settings).await?;
        let mut out = BufWriter::new(stdout());
        match self.format {
            Format::Csv => {
                let mut table = csv::Writer::from_writer(&mut out);
                table.write_record(HEADER)?;
                each_link(&*store, |link, tally| match link.deleted_at {
                    None => Ok(table
                        .write_record(row(&link, &tally, &settings.public_url).map(guard))
                        .map_err(unwrapped)?),
                    Some(_) => Ok(()),
                })
                .await?;
                table.flush()?;
            }
            Format::Jsonl => {
                let mut write =
                    |line: Line| Ok(writeln!(out, "{}", serde_json::to_string(&line)?)?);
                write(Line::Linklet { format: FORMAT })?;
                store
                    .keys()
                    .await?
                    .into_iter()
                    .try_for_each(|key| write(Line::Key(ArchivedKey::of(key))))?;
                each_link(&*store, |link, tally| {
                    write(Line::Link(ArchivedLink::of(link, tally).into()))
                })
                .await?;
            }
        }
        store.close().await;
        Ok(out.flush()?)
    }
}

/// So that a closed pipe is still known for one.
fn unwrapped(error: csv::Error) -> anyhow::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error.into(),
        other => anyhow::anyhow!("{other:?}"),
    }
}

async fn each_link(
    store: &dyn Store,
    mut write: impl FnMut(Link, Tally) -> Result<()>,
) -> Result<()> {
    let (mut before, now) = (None, Time::now());
    loop {
        let links = store.list(&Shelf::All, before.as_ref(), PAGE).await?;
        let Some(last) = links.last() else { return Ok(()) };
        before = Some(Position::of_creation(last));
        let mut tallies =
            store.tallies(&links.iter().map(|link| link.id).collect::<Vec<_>>()).await?;
        for link in links.into_iter().filter(|link| !link.is_purged(now)) {
            let tally = tallies.remove(&link.id).unwrap_or_default();
            write(link, tally)?;
        }
    }
}

fn row(link: &Link, tally: &Tally, public_url: &PublicUrl) -> [String; HEADER.len()] {
    fn text(value: Option<impl ToString>) -> String {
        value.map(|value| value.to_string()).unwrap_or_default()
    }
    [
        link.code.to_string(),
        public_url.short_url(&link.code),
        link.target.to_string(),
        text(link.title.as_ref()),
        join_tags(&link.tags),
        link.created_at.to_string(),
        text(link.expires_at),
        tally.clicks.to_string(),
        text(link.owner.as_ref()),
        link.is_alias.to_string(),
        link.status.number().to_string(),
        link.forward_query.to_string(),
        // A row cannot hold what else the link requires, and it must not come back without that.
        (link.disabled || !link.requires.is_empty()).to_string(),
        link.blocked.to_string(),
        link.id.to_string(),
    ]
}
