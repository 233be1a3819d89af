//! `linklet import`.

mod dub;
mod listing;
mod on_server;
mod on_store;
mod progress;
mod shlink;
mod verify;

use std::{
    fs::File,
    io::{IsTerminal, Read, stderr, stdin},
    os::fd::AsFd,
    path::PathBuf,
};

use anyhow::{Context as _, Result, bail, ensure};
use linklet_app::import::Mode;
use linklet_core::domains::PublicUrl;
use linklet_setup::{Settings, logging};
use linklet_transfer::{About, Choices, Report, Rules};

use self::{
    dub::Dub,
    listing::Pages,
    progress::{Progress, say},
    shlink::Shlink,
};
use crate::{client::api::Api, destination::Destination};

#[derive(clap::Args)]
pub(crate) struct Import {
    /// An export of another shortener or of Linklet, a workbook, a CSV, JSON, YAML or _redirects file,
    /// or a list of URLs; - is standard input
    #[arg(required_unless_present_any = ["from_shlink", "from_dub"])]
    file: Option<PathBuf>,
    /// Read from the Shlink at this address, with the API key in SHLINK_API_KEY
    #[arg(long, value_name = "URL", conflicts_with_all = ["file", "plain", "encoding"])]
    from_shlink: Option<PublicUrl>,
    /// Read from Dub's API, with the API key in DUB_API_KEY. Give the address if you run Dub yourself
    #[arg(long, value_name = "URL", num_args = 0..=1, default_missing_value = dub::ADDRESS)]
    #[arg(conflicts_with_all = ["file", "from_shlink", "plain", "encoding"])]
    from_dub: Option<PublicUrl>,
    /// Say what would happen, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Follow what the source has changed since an earlier run, and keep the edits that were made here
    #[arg(long)]
    update: bool,
    /// The same, but the source wins over the edits that were made here
    #[arg(long)]
    overwrite: bool,
    /// Make the store if there is none yet
    #[arg(long)]
    create_store: bool,
    /// Write nothing; visit every short URL on the instance at this address and list what differs
    #[arg(long, value_name = "URL", conflicts_with_all = ["dry_run", "update", "overwrite"])]
    verify: Option<PublicUrl>,
    #[command(flatten)]
    choices: Choices,
    #[command(flatten)]
    destination: Destination,
}

struct Source {
    name: String,
    bytes: Box<dyn Read + Send>,
    /// `None` for a stream.
    length: Option<u64>,
}

impl Import {
    pub(crate) async fn run(mut self, settings: &Settings) -> Result<()> {
        logging::start_if_debugging(settings);
        if let Some(url) = self.verify.clone() {
            // It writes nothing, so there is nothing to ask.
            self.choices.accept_losses = true;
            let source = self.open(settings).await?;
            return verify::verify(&Api::new(url, None, settings)?, source, self.rules(settings)?)
                .await;
        }
        let (mut name, mut report) = self.write(settings).await?;
        if self.is_told_to_go_on(&report)? {
            self.choices.accept_losses = true;
            (name, report) = self.write(settings).await?;
        }
        if !report.is_empty() {
            report.notes.iter().for_each(|note| say(note));
            self.dry_run.then(|| say("Nothing was written."));
        }
        if let Some(stop) = report.stop {
            bail!("{name}: {}", stop.text.replace(char::is_control, " "));
        }
        ensure!(report.refused == 0, "some rows were refused; mend them and run it again");
        ensure!(report.complete, "not all came in as it was");
        Ok(())
    }

    /// Also gives the source's name.
    async fn write(&mut self, settings: &Settings) -> Result<(String, Report)> {
        let Source { name, bytes, length } = self.open(settings).await?;
        let mode = Mode {
            dry_run: self.dry_run,
            update: self.update || self.overwrite,
            overwrite: self.overwrite,
        };
        let mut progress = Progress::new(length, self.dry_run)?;
        let report = match self.destination.api(settings)? {
            Some(_) if self.create_store => {
                bail!("--create-store works on a store, so it cannot go to LINKLET_SERVER")
            }
            Some(api) => {
                on_server::import(&api, (&name, bytes), &self.choices, mode, &mut progress).await
            }
            None => {
                on_store::import(
                    settings,
                    bytes,
                    self.rules(settings)?,
                    (mode, self.create_store),
                    &mut progress,
                )
                .await
            }
        };
        Ok((name, report?))
    }

    /// Asks whoever is at the terminal, if the file can be read once more.
    fn is_told_to_go_on(&self, report: &Report) -> Result<bool> {
        let can_ask = stdin().is_terminal()
            && stderr().is_terminal()
            && self.file.as_ref().is_some_and(|it| it.is_file());
        let Some(stop) = report.stop.as_ref().filter(|it| can_ask && it.about == About::Losses)
        else {
            return Ok(false);
        };
        eprint!("{}.\nGo on without them now? [y/N] ", stop.text);
        let answer = stdin().lines().next().transpose()?.unwrap_or_default();
        Ok(["y", "yes"].contains(&&*answer.trim().to_lowercase()))
    }

    fn rules(&self, settings: &Settings) -> Result<Rules> {
        Ok(Rules::new(
            settings.target_rules()?,
            settings.lifetimes,
            settings.code_style,
            self.choices.clone(),
        ))
    }

    async fn open(&mut self, settings: &Settings) -> Result<Source> {
        if let Some(url) = &self.from_shlink {
            let shlink = Shlink::at(url, settings).await.with_context(|| url.to_string())?;
            self.choices.ignore_case |=
                shlink.ignores_case().await.with_context(|| url.to_string())?;
            return Ok(Source {
                name: url.to_string(),
                bytes: Box::new(Pages::of(shlink)),
                length: None,
            });
        }
        if let Some(url) = &self.from_dub {
            let dub = Dub::at(url, settings).await.with_context(|| url.to_string())?;
            return Ok(Source {
                name: url.to_string(),
                bytes: Box::new(Pages::of(dub)),
                length: None,
            });
        }
        let path = self.file.clone().unwrap_or_default();
        let file = match path.to_str() {
            Some("-") => stdin().as_fd().try_clone_to_owned().map(File::from),
            _ => File::open(&path),
        };
        let file = file.with_context(|| format!("cannot read {}", path.display()))?;
        let length = Some(file.metadata()?).filter(|it| it.is_file()).map(|it| it.len());
        Ok(Source { name: path.display().to_string(), bytes: Box::new(file), length })
    }
}
