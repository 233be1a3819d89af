//! `linklet export`.

use std::io::Write;

use anyhow::{Context as _, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use linklet_app::Context;
use linklet_setup::{Backends, Settings};
use linklet_transfer::{Format, Piece};
use reqwest::Method;
use serde_json::Value;
use tokio::sync::mpsc;

use crate::{client::api::Api, destination::Destination, maintenance::private_stdout};

#[derive(clap::Args)]
pub(crate) struct Export {
    #[arg(long, value_enum, default_value = "csv")]
    format: Format,
    /// Whether jsonl holds the events [default: true]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    history: Option<bool>,
    #[command(flatten)]
    destination: Destination,
}

/// More than the last line of a JSONL export can have.
const TAIL_BYTES: usize = 100;

impl Export {
    pub(crate) async fn run(self, settings: &Settings) -> Result<()> {
        ensure!(
            self.history != Some(true) || matches!(self.format, Format::Jsonl),
            "--history needs --format jsonl"
        );
        let style = ProgressStyle::with_template("{spinner} {bytes} at {bytes_per_sec}")?;
        let progress = ProgressBar::new_spinner().with_style(style);
        let out = progress.wrap_write(private_stdout()?);
        let left_out = match self.destination.api(settings)? {
            Some(api) => self.of_server(&api, out).await,
            None => self.of_store(settings, out, &progress).await,
        };
        progress.finish_and_clear();
        let left_out = left_out?;
        ensure!(left_out == 0, "the export lacks {left_out} damaged records");
        Ok(())
    }

    /// Gives how many records are left out.
    async fn of_store(
        &self,
        settings: &Settings,
        mut out: impl Write,
        progress: &ProgressBar,
    ) -> Result<u64> {
        let store = Backends::migrated_store(settings).await?;
        let (app, cx) = (linklet_shortener::app(settings, store.clone()), Context::operator());
        let ((sender, mut pieces), with_history) = (mpsc::channel(1), self.history != Some(false));
        let export = linklet_transfer::export(
            (&app, &cx),
            self.format,
            with_history,
            &settings.public_url,
            sender,
        );
        let write = async move {
            let mut left_out = 0;
            while let Some(piece) = pieces.recv().await {
                match piece {
                    Piece::Bytes(bytes) => out.write_all(&bytes)?,
                    Piece::LeftOut(note) => {
                        left_out += 1;
                        progress.suspend(|| eprintln!("{note}"));
                    }
                }
            }
            anyhow::Ok(left_out)
        };
        let (exported, written) = tokio::join!(export, write);
        store.close().await;
        written.and_then(|left_out| exported.map(|()| left_out))
    }

    async fn of_server(&self, api: &Api, mut out: impl Write) -> Result<u64> {
        let request = match self.format {
            Format::Jsonl => {
                api.request(Method::GET, "/v1/export/all").query(&[("history", self.history)])
            }
            Format::Csv => {
                let is_admin = api.json(api.request(Method::GET, "/v1/me")).await?["admin"] == true;
                api.request(Method::GET, "/v1/export").query(&[("owner", is_admin.then_some("*"))])
            }
        };
        let (mut answer, mut tail) = (api.send(request).await?, Vec::new());
        let broke_off =
            "the export broke off; make it again, and see the server's log if that fails too";
        while let Some(piece) = answer.chunk().await.context(broke_off)? {
            // The server marks a CSV for Excel, and a command's output is for programs.
            let piece = piece
                .strip_prefix("\u{feff}".as_bytes())
                .filter(|_| tail.is_empty())
                .unwrap_or(&piece);
            out.write_all(piece)?;
            tail.extend_from_slice(piece);
            tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
        }
        if matches!(self.format, Format::Csv) {
            return Ok(0);
        }
        let last = tail.trim_ascii_end().rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        let last = serde_json::from_slice::<Value>(last)
            .ok()
            .filter(|it| it["end"].is_object())
            .context(broke_off)?;
        Ok(last["end"]["leftOut"].as_u64().unwrap_or(0))
    }
}
