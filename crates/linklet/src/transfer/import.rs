//! `linklet import`: reads on one thread while the last batch is written on another.

use std::{fs::File, io::Read, path::PathBuf};

use anyhow::{Context, Result, bail, ensure};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use indicatif::{ProgressBar, ProgressStyle};
use linklet_core::{Owner, PublicUrl};
use linklet_serve::Settings;
use linklet_store::StoreUrl;
use tokio::{sync::mpsc, task::spawn_blocking};

use super::{
    cells::DateOrder,
    outcome::Totals,
    read::{Place, read},
    row::{Item, Rules},
    verify::verify,
    write::Writer,
};
use crate::client::api::Api;

#[derive(clap::Args)]
pub(crate) struct Import {
    /// An export of Linklet, Bitly, YOURLS, Shlink, Dub or Kutt, a CSV file or a list of URLs
    file: PathBuf,
    /// Say what would happen, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Whose links they become [default: admin, or the owners in Linklet's own export]
    #[arg(long)]
    owner: Option<Owner>,
    /// Follow edits made at the source to links that an earlier run brought in
    #[arg(long)]
    update: bool,
    /// Write nothing; visit every code on the instance at this address and list what differs
    #[arg(long, value_name = "URL", conflicts_with_all = ["dry_run", "update"])]
    verify: Option<PublicUrl>,
    /// Take only the links of this short domain
    #[arg(long)]
    domain: Option<String>,
    /// How to read a date such as 01/02/2026
    #[arg(long, value_name = "ORDER")]
    dates: Option<DateOrder>,
    /// The file's encoding, if it is not UTF-8 and has no byte-order mark
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    encoding: Option<&'static Encoding>,
    /// Read each line as one URL, whatever is in it
    #[arg(long)]
    plain: bool,
}

pub(super) type Batch = Vec<(Place, Result<Item>)>;

const BATCH_BYTES: usize = 8 << 20;

impl Import {
    pub(crate) async fn run(self, settings: &Settings) -> Result<()> {
        let name = self.file.display().to_string();
        let file = File::open(&self.file).with_context(|| format!("cannot read {name}"))?;
        let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes} {eta}")?;
        let progress = ProgressBar::new(file.metadata()?.len()).with_style(style);
        let rules = Rules {
            targets: settings.target_rules()?,
            lifetimes: settings.lifetimes,
            code_style: settings.code_style,
            owner: self.owner,
            dates: self.dates,
            domain: self.domain,
        };
        // SQLite pays by the transaction; MongoDB must finish a batch within its deadline.
        let batch_size =
            if matches!(settings.store_url, StoreUrl::Sqlite(_)) { 14_000 } else { 1000 };
        let (sender, mut batches) = mpsc::channel(1);
        let text = DecodeReaderBytesBuilder::new()
            .encoding(self.encoding)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(progress.wrap_read(file));
        let reading =
            spawn_blocking(move || read_in_batches(text, self.plain, &rules, batch_size, &sender));

        let (mut totals, mut writer) = (Totals::default(), None::<Writer>);
        let instance = self.verify.map(|url| Api::new(url, None)).transpose()?;
        while let Some(batch) = batches.recv().await {
            let outcomes = match (&instance, &mut writer) {
                (Some(instance), _) => verify(instance, batch).await?,
                (None, Some(writer)) => writer.write(batch).await?,
                // Opened only now, so that a file that cannot be read leaves no new store behind.
                (None, None) => {
                    let opened = Writer::open(settings, self.dry_run, self.update).await?;
                    writer.insert(opened).write(batch).await?
                }
            };
            progress.suspend(|| {
                outcomes.into_iter().try_for_each(|(place, outcome)| totals.add(place, outcome))
            })?;
        }
        progress.finish_and_clear();

        let read = reading.await?.context(name);
        if totals == Totals::default() {
            read?;
            bail!("the file holds no links, or none of that --domain");
        }
        let Some(writer) = writer else {
            eprintln!("{} answer as they should, {} do not.", totals.same, totals.refused);
            read?;
            ensure!(totals.refused == 0, "the instance differs from the file");
            return Ok(());
        };
        eprintln!("{totals}");
        let advice = writer.close().await;
        if let Some(line) = if self.dry_run { Some("Nothing was written.") } else { advice } {
            eprintln!("{line}");
        }
        read?;
        ensure!(totals.refused == 0, "some rows were refused; mend them and run it again");
        Ok(())
    }
}

/// What was read before an error is still sent.
fn read_in_batches(
    text: impl Read,
    plain: bool,
    rules: &Rules,
    size: usize,
    sender: &mpsc::Sender<Batch>,
) -> Result<()> {
    let (mut batch, mut bytes) = (Batch::new(), 0);
    let send = |batch| sender.blocking_send(batch).ok().context("stopped");
    let outcome = read(text, plain, rules, &mut |place, item| {
        bytes += if let Ok(Item::Link(incoming)) = &item { incoming.weight() } else { 0 };
        batch.push((place, item));
        if batch.len() < size && bytes < BATCH_BYTES {
            return Ok(());
        }
        bytes = 0;
        send(std::mem::take(&mut batch))
    });
    if batch.is_empty() { outcome } else { send(batch).and(outcome) }
}

fn encoding(name: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label(name.as_bytes()).ok_or("not an encoding such as windows-1252 or utf-16le")
}
