//! An import through a server's API. The server reads the file, by its own settings.

use std::{io::Read, time::Duration};

use anyhow::{Context, Result};
use linklet_app::import::{Mode, PART_BYTES};
use linklet_transfer::{Choices, Report, Step};
use reqwest::{Method, RequestBuilder, header::ACCEPT};
use serde::Deserialize;
use serde_json::Value;
use tokio::{task::spawn_blocking, time::sleep};

use super::progress::Progress;
use crate::client::api::Api;

#[derive(Deserialize)]
struct Line {
    #[serde(flatten)]
    step: Step,
    report: Option<Report>,
    problem: Option<Value>,
}

type File = Box<dyn Read + Send>;

const BROKE_OFF: &str =
    "the server's answer broke off. The import may still be running; run it again to be sure";
/// For each part, since a long upload should outlast a shortener's restart.
const TRIES: u32 = 5;

pub(super) async fn import(
    api: &Api,
    (name, file): (&str, File),
    choices: &Choices,
    mode: Mode,
    progress: &mut Progress,
) -> Result<Report> {
    progress.announce(format_args!("the server {}", api.server()));
    let flags = [("dryRun", mode.dry_run), ("update", mode.update), ("overwrite", mode.overwrite)];
    let request = api.request(Method::POST, "/v1/import").query(&choices.to_query()).query(&flags);
    let (mut file, mut part) = next_part(file, name).await?;
    let request = if part.len() < PART_BYTES {
        request.body(part)
    } else {
        let upload = format!("{:032x}", rand::random::<u128>());
        progress.bar.set_message("Sending");
        for number in 0u32.. {
            progress.bar.inc(part.len() as u64);
            send_part(
                api,
                api.request(Method::PUT, &format!("/v1/uploads/{upload}/{number}")).body(part),
            )
            .await?;
            (file, part) = next_part(file, name).await?;
            if part.is_empty() {
                break;
            }
        }
        request.query(&[("upload", upload)]).body("")
    };
    progress.bar.set_message("Importing");
    progress.bar.reset();

    let (mut answer, mut unread) =
        (api.send(request.header(ACCEPT, "application/x-ndjson")).await?, Vec::new());
    loop {
        unread.extend(answer.chunk().await.context(BROKE_OFF)?.context(BROKE_OFF)?);
        while let Some(end) = unread.iter().position(|&byte| byte == b'\n') {
            let line: Line = serde_json::from_slice(unread.drain(..=end).as_slice())
                .with_context(|| format!("{} is not a Linklet of this release", api.server()))?;
            progress.show(line.step);
            if let Some(problem) = line.problem {
                return Err(api.refusal(&problem, answer.status()).context("the import stopped"));
            } else if let Some(report) = line.report {
                return Ok(report);
            }
        }
    }
}

/// Empty at the end.
async fn next_part(mut file: File, name: &str) -> Result<(File, Vec<u8>)> {
    let read = spawn_blocking(move || {
        let mut part = Vec::new();
        file.by_ref().take(PART_BYTES as u64).read_to_end(&mut part).map(|_| (file, part))
    });
    read.await?.with_context(|| name.to_owned())
}

async fn send_part(api: &Api, request: RequestBuilder) -> Result<()> {
    for pause in (1..TRIES).map(|tried| Duration::from_secs(1 << tried)) {
        match api.exchange(request.try_clone().context("the request is not valid")?).await {
            Ok(answer) if answer.status().is_success() => return Ok(()),
            Ok(answer) if answer.status().is_client_error() => break,
            _ => sleep(pause).await,
        }
    }
    api.send(request).await.map(drop)
}
