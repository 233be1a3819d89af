//! `linklet import`.

mod reading;
mod shlink;
mod verify;

use std::{
    fs::File,
    io::{Read, Write, stdin, stdout},
    os::fd::AsFd,
    path::PathBuf,
    sync::Arc,
};

use anyhow::{Context as _, Result, bail};
use indicatif::{ProgressBar, ProgressStyle};
use linklet_app::{
    Context,
    import::{self, Mode, Outcome},
};
use linklet_core::{domains::PublicUrl, store::Store};
use linklet_setup::{Backends, Settings, logging};
use linklet_store::{IfMissing, StoreUrl};
use linklet_transfer::{Batches, Choices, Place, Rules, Totals, write_batch};

use self::{
    reading::{Reading, all_or, complain},
    shlink::ShlinkPages,
    verify::verify,
};
use crate::client::api::Api;

#[derive(clap::Args)]
pub(crate) struct Import {
    /// An export of another shortener or of Linklet, a workbook, a CSV file or a list of URLs; - is
    /// standard input
    #[arg(required_unless_present = "from_shlink")]
    file: Option<PathBuf>,
    /// Read from the Shlink at this address, with the API key in SHLINK_API_KEY
    #[arg(long, value_name = "URL", conflicts_with_all = ["file", "plain", "encoding"])]
    from_shlink: Option<PublicUrl>,
    /// Say what would happen, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Follow edits made at the source to links that an earlier run brought in
    #[arg(long)]
    update: bool,
    /// Write nothing; visit every short URL on the instance at this address and list what differs
    #[arg(long, value_name = "URL", conflicts_with_all = ["dry_run", "update"])]
    verify: Option<PublicUrl>,
    #[command(flatten)]
    choices: Choices,
}

impl Import {
    pub(crate) async fn run(self, settings: &Settings) -> Result<()> {
        logging::start_if_debugging(settings);
        let (name, mut reading) = self.read(settings)?;
        // Read before the store is opened, so that a file that cannot be read leaves no new store.
        reading.next = reading.rest.next().await;
        if reading.next.is_none() {
            reading.finish().await.context(name)?;
            bail!("the file holds no links, or none of that --domain");
        }
        let verdict = match &self.verify {
            Some(url) => verify(&Api::new(url.clone(), None)?, &mut reading).await?,
            None => self.write(settings, &mut reading).await?,
        };
        reading.finish().await.context(name).and(verdict)
    }

    /// Also gives the source's name.
    fn read(&self, settings: &Settings) -> Result<(String, Reading)> {
        let (name, source, progress): (_, Box<dyn Read + Send>, _) = match &self.from_shlink {
            Some(url) => {
                (url.to_string(), Box::new(ShlinkPages::of(url)?), ProgressBar::new_spinner())
            }
            None => {
                let path = self.file.clone().unwrap_or_default();
                let file = match path.to_str() {
                    Some("-") => stdin().as_fd().try_clone_to_owned().map(File::from),
                    _ => File::open(&path),
                };
                let file = file.with_context(|| format!("cannot read {}", path.display()))?;
                let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes} {eta}")?;
                let progress = ProgressBar::new(file.metadata()?.len()).with_style(style);
                (path.display().to_string(), Box::new(file), progress)
            }
        };
        let rules = Rules {
            targets: settings.target_rules()?,
            lifetimes: settings.lifetimes,
            code_style: settings.code_style,
            choices: self.choices.clone(),
        };
        // SQLite pays by the transaction; MongoDB must finish a batch within its deadline.
        let size = if matches!(settings.store_url, StoreUrl::Sqlite(_)) { 14_000 } else { 1000 };
        let rest = Batches::read(progress.wrap_read(source), rules, size);
        Ok((name, Reading::new(rest, progress)))
    }

    /// The inner error says that rows were refused.
    async fn write(&self, settings: &Settings, reading: &mut Reading) -> Result<Result<()>> {
        let is_new = matches!(&settings.store_url, StoreUrl::Sqlite(path) if !path.exists());
        let (verb, note) = (
            if self.dry_run { "Would write" } else { "Writing" },
            if is_new { ", which is new" } else { "" },
        );
        reading.progress.suspend(|| eprintln!("{verb} to the store {}{note}.", settings.store_url));
        let store = self.open(settings).await?;
        let (app, cx) = (linklet_shortener::app(settings, store.clone()), Context::operator());
        let mode = Mode { dry_run: self.dry_run, update: self.update };
        let (mut import, mut totals) =
            (import::Import::begin(&app, &cx, mode).await?, Totals::default());
        while let Some(batch) = reading.batch().await {
            let rows = batch.len();
            let outcomes =
                write_batch(&mut import, batch, |cause| reading.note_outage(cause)).await;
            let outcomes = outcomes.context("the import stopped; run it again to go on")?;
            reading.progress.suspend(|| {
                for (place, outcome) in outcomes {
                    totals.add(&outcome, app.now());
                    print(place, &outcome, &settings.public_url);
                }
            });
            reading.note_progress(rows);
        }
        eprintln!("{totals}");
        if self.dry_run {
            eprintln!("Nothing was written.");
        } else if settings.admin_key.is_none()
            && app.access.keys(&cx).await.is_ok_and(|keys| keys.is_empty())
        {
            eprintln!("This store has no key yet: linklet keys create --owner admin --admin");
        }
        store.close().await;
        Ok(all_or(totals.refused, "some rows were refused; mend them and run it again"))
    }

    /// A dry run on a store that is yet to be made gets an empty one in memory.
    async fn open(&self, settings: &Settings) -> Result<Arc<dyn Store>> {
        if !self.dry_run {
            return Backends::prepared_store(settings).await;
        }
        if !matches!(&settings.store_url, StoreUrl::Sqlite(path) if !path.exists()) {
            let store = linklet_store::open(&settings.store_url, IfMissing::Refuse).await?;
            if store.is_prepared().await? {
                return Ok(store);
            }
        }
        let store = linklet_store::open(&StoreUrl::in_memory(), IfMissing::Create).await?;
        store.prepare().await?;
        Ok(store)
    }
}

/// A drawn code is a result, and a refusal is an error. A reader that has left stops nothing.
fn print(place: Place, outcome: &Outcome, public_url: &PublicUrl) {
    match outcome {
        Outcome::Link(row) if row.is_drawn => {
            let _ =
                writeln!(stdout(), "{}\t{}", public_url.short_url(&row.link.code), row.link.target);
        }
        Outcome::Refused(why) => complain(place, why),
        _ => {}
    }
}
