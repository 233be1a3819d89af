//! Runs the commands that talk to a server. Only results go to standard output.

pub(crate) mod api;
mod commands;

use std::io::{BufRead, Write, stdin, stdout};

use anyhow::{Context, Result, ensure};
use linklet_serve::Settings;
use reqwest::Method;
use serde::Serialize;
use serde_json::{Map, Value, json};

pub(crate) use self::commands::Command;
use self::{api::Api, commands::Filter};
use crate::upkeep::local_url;

struct Session {
    api: Api,
    json: bool,
}

impl Command {
    pub(crate) async fn run(self, settings: impl FnOnce() -> Result<Settings>) -> Result<()> {
        let (Self::Shorten { target, .. }
        | Self::Expand { target, .. }
        | Self::List { target, .. }
        | Self::Edit { target, .. }
        | Self::Delete { target, .. }
        | Self::Stats { target, .. }
        | Self::Qr { target, .. }) = &self;
        let server = match &target.server {
            Some(server) => server.clone(),
            None => local_url(settings()?.listen).parse()?,
        };
        let key = std::env::var("LINKLET_KEY")
            .ok()
            .map(|key| key.trim().to_owned())
            .filter(|key| !key.is_empty());
        Session { api: Api::new(server, key)?, json: target.json }.run(self).await
    }
}

impl Session {
    async fn run(&self, command: Command) -> Result<()> {
        let api = &self.api;
        match command {
            Command::Shorten { urls, new, .. } => {
                let lines = urls.is_empty().then(|| stdin().lock().lines()).into_iter().flatten();
                for_each(urls.into_iter().map(Ok).chain(lines), async |url| {
                    let mut body = given(&new);
                    body.insert("longUrl".into(), url.into());
                    api.json(api.request(Method::POST, "/v1/urls").json(&body))
                        .await
                        .map(|link| self.show(&link, &["shortUrl"]))
                })
                .await
            }
            Command::Expand { links, .. } => {
                for_each(links.into_iter().map(Ok), async |link| {
                    api.json(api.request(Method::GET, &api.path_of(link).await?))
                        .await
                        .map(|link| self.show(&link, &["longUrl"]))
                })
                .await
            }
            Command::Delete { links, .. } => {
                for_each(links.into_iter().map(Ok), async |link| {
                    api.send(api.request(Method::DELETE, &api.path_of(link).await?))
                        .await
                        .map(|_| String::new())
                })
                .await
            }
            Command::List { filter, limit, .. } => {
                self.list(&filter, limit.unwrap_or(usize::MAX)).await
            }
            Command::Edit { link, change, .. } => {
                let mut body = given(&change);
                if change.disable || change.enable {
                    body.insert("disabled".into(), change.disable.into());
                }
                ensure!(!body.is_empty(), "say what to change; see `linklet edit --help`");
                let link = api
                    .json(api.request(Method::PATCH, &api.path_of(&link).await?).json(&body))
                    .await?;
                print(self.show(&link, &["shortUrl"]))
            }
            Command::Stats { link, days, .. } => {
                let path = format!("{}/stats?days={days}", api.path_of(&link).await?);
                let stats = api.json(api.request(Method::GET, &path)).await?;
                print(if self.json { format!("{stats}\n") } else { summary(&stats) })
            }
            Command::Qr { link, format, .. } => {
                let path = format!("{}/qr?format={format}", api.path_of(&link).await?);
                print(api.send(api.request(Method::GET, &path)).await?.bytes().await?)
            }
        }
    }

    async fn list(&self, filter: &Filter, mut left: usize) -> Result<()> {
        let mut cursor = Some(String::new());
        while let Some(at) = cursor.filter(|_| left > 0) {
            let request = self.api.request(Method::GET, "/v1/urls").query(filter);
            let page = self
                .api
                .json(request.query(&[("cursor", at), ("limit", left.min(500).to_string())]))
                .await?;
            for link in page["items"].as_array().context("the answer is not a list")? {
                print(self.show(link, &["shortUrl", "longUrl", "clicks", "state", "title"]))?;
                left = left.saturating_sub(1);
            }
            cursor = page["nextCursor"].as_str().map(str::to_owned);
        }
        Ok(())
    }

    fn show(&self, link: &Value, fields: &[&str]) -> String {
        if self.json { format!("{link}\n") } else { line(link, fields) }
    }
}

/// Prints what `work` gives for each item. A refused item does not stop the rest.
async fn for_each(
    items: impl Iterator<Item = std::io::Result<String>>,
    work: impl AsyncFn(&str) -> Result<String>,
) -> Result<()> {
    let (mut count, mut failed) = (0, 0);
    for item in items {
        let item = item.context("cannot read standard input")?;
        let item = item.trim_start_matches('\u{feff}').trim();
        if item.is_empty() {
            continue;
        }
        count += 1;
        match work(item).await {
            Ok(result) => print(result)?,
            Err(error) if error.is::<reqwest::Error>() => return Err(error),
            Err(error) => {
                failed += 1;
                eprintln!("{item:?}: {error:#}");
            }
        }
    }
    ensure!(failed == 0, "{failed} of {count} failed");
    Ok(())
}

/// The options that were typed, with an empty one as `null`.
fn given(options: &impl Serialize) -> Map<String, Value> {
    let Value::Object(options) = json!(options) else { return Map::new() };
    let typed = options.into_iter().filter(|(_, value)| !value.is_null());
    typed
        .map(|(name, value)| {
            (name, if value == "" || value == json!([""]) { Value::Null } else { value })
        })
        .collect()
}

fn line(object: &Value, fields: &[&str]) -> String {
    let text = |field: &&str| match &object[field] {
        Value::String(text) => text.replace(char::is_control, " "),
        Value::Null => String::new(),
        other => other.to_string(),
    };
    fields.iter().map(text).collect::<Vec<_>>().join("\t") + "\n"
}

fn summary(stats: &Value) -> String {
    let mut text = format!("clicks\t{}\nbots\t{}\n", stats["clicks"], stats["botClicks"]);
    for (label, list, name) in [
        ("day", "days", "date"),
        ("referrer", "referrers", "name"),
        ("device", "devices", "name"),
        ("country", "countries", "name"),
    ] {
        for share in
            stats[list].as_array().into_iter().flatten().filter(|share| share["clicks"] != 0)
        {
            text += &format!("{label}\t{}", line(share, &[name, "clicks"]));
        }
    }
    text
}

fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    Ok(stdout().write_all(bytes.as_ref()).and_then(|()| stdout().flush())?)
}
