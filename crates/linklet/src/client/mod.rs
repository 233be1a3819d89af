//! Runs the commands that talk to a server. Only results go to standard output.

pub(crate) mod api;
mod blocks;
mod bulk;
mod commands;
mod domains;
mod history;
mod link_flags;
mod option_flags;
mod session;
mod shared_reports;
mod stats;
mod teams;
mod webhooks;

use std::io::{BufRead, stdin};

use anyhow::{Context, Result, ensure};
use linklet_setup::Settings;
use reqwest::Method;
use serde::Serialize;
use serde_json::{Value, json};

pub(crate) use self::commands::{Command, NamedLinks};
use self::{
    api::Api,
    commands::Filter,
    session::{Session, confirm, given, print},
};
use crate::maintenance::local_url;

impl Command {
    pub(crate) async fn run(self, settings: &Settings) -> Result<()> {
        let (Self::Shorten { target, .. }
        | Self::Expand { target, .. }
        | Self::List { target, .. }
        | Self::Tags { target, .. }
        | Self::Edit { target, .. }
        | Self::Rename { target, .. }
        | Self::SharedReports { target, .. }
        | Self::Delete { target, .. }
        | Self::Undelete { target, .. }
        | Self::Release { target, .. }
        | Self::Erase { target, .. }
        | Self::Directory { target, .. }
        | Self::Test { target, .. }
        | Self::Stats { target, .. }
        | Self::Domains { target, .. }
        | Self::Teams { target, .. }
        | Self::People { target, .. }
        | Self::Claim { target, .. }
        | Self::History { target, .. }
        | Self::EditMany { target, .. }
        | Self::Undo { target, .. }
        | Self::Blocks { target, .. }
        | Self::Webhooks { target, .. }
        | Self::Qr { target, .. }) = &self;
        let server = match &target.server {
            Some(server) => server.clone(),
            None => local_url(settings.listen).parse()?,
        };
        Session { api: Api::of_user(server, settings)?, json: target.json }.run(self).await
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
                    // As from a variable that is not set. It must not make a link that is open to all.
                    ensure!(body.get("password") != Some(&Value::Null), "--password is empty");
                    body.insert("longUrl".into(), url.into());
                    api.json(api.request(Method::POST, "/v1/urls").json(&body))
                        .await
                        .map(|link| self.show(&link, &["shortUrl"]))
                })
                .await
            }
            Command::Expand { named: NamedLinks { links, domain }, .. } => {
                for_each(links.into_iter().map(Ok), async |link| {
                    api.json(api.about(Method::GET, link, domain.as_deref(), "").await?)
                        .await
                        .map(|link| self.show(&link, &["longUrl"]))
                })
                .await
            }
            Command::Delete { named: NamedLinks { links, domain }, .. } => {
                for_each(links.into_iter().map(Ok), async |link| {
                    api.send(api.about(Method::DELETE, link, domain.as_deref(), "").await?)
                        .await
                        .map(|_| String::new())
                })
                .await
            }
            Command::Undelete { named: NamedLinks { links, domain }, .. } => {
                for_each(links.into_iter().map(Ok), async |link| {
                    let request =
                        api.about(Method::POST, link, domain.as_deref(), "/restore").await?;
                    Ok(self.show(&api.json(request).await?, &["shortUrl"]))
                })
                .await
            }
            Command::Release { named: NamedLinks { links, domain }, .. } => {
                for_each(links.into_iter().map(Ok), async |link| {
                    let request =
                        api.about(Method::POST, link, domain.as_deref(), "/release").await?;
                    api.send(request).await.map(|_| String::new())
                })
                .await
            }
            Command::Erase { named: NamedLinks { links, domain }, .. } => {
                let what = format!(
                    "This erases {} for good, with all clicks and history.",
                    links.join(", ")
                );
                confirm(&what, "nothing was erased")?;
                for_each(links.into_iter().map(Ok), async |link| {
                    let request =
                        async || api.about(Method::POST, link, domain.as_deref(), "/erase").await;
                    while api.json(request().await?).await?["done"] == false {}
                    Ok(String::new())
                })
                .await
            }
            Command::Directory { words, domain, .. } => {
                self.directory(words.join(" "), domain).await
            }
            Command::Claim { link, domain, token, .. } => {
                let request = api.about(Method::POST, &link, domain.as_deref(), "/claim").await?;
                let link = api.json(request.json(&json!({ "manageToken": token }))).await?;
                print(self.show(&link, &["shortUrl"]))
            }
            Command::Rename { link, alias, domain, replace, .. } => {
                let request = api.about(Method::POST, &link, domain.as_deref(), "/rename").await?;
                let link =
                    api.json(request.json(&json!({ "alias": alias, "replace": replace }))).await?;
                print(self.show(&link, &["shortUrl"]))
            }
            Command::SharedReports { command, .. } => self.shared_reports(command).await,
            Command::History { question, .. } => self.history(question).await,
            Command::EditMany { bulk, .. } => self.edit_many(bulk).await,
            Command::Undo { undo, .. } => self.undo(undo).await,
            Command::Blocks { command, .. } => self.blocks(command).await,
            Command::Webhooks { command, .. } => self.webhooks(command).await,
            Command::Teams { command, .. } => self.teams(command).await,
            Command::People { command, .. } => self.people(command).await,
            Command::List { filter, count: true, .. } => {
                print(format!("{}\n", self.count_links(&filter).await?))
            }
            Command::List { filter, limit, .. } => {
                self.list(&filter, limit.unwrap_or(usize::MAX)).await
            }
            Command::Tags { owner, .. } => {
                let request = api.request(Method::GET, "/v1/tags").query(&[("owner", owner)]);
                if self.print_items(request, &["name", "links"]).await?["stoppedEarly"] == true {
                    eprintln!("These are the tags of the newest links only.");
                }
                Ok(())
            }
            Command::Edit { link, domain, change, .. } => {
                let body = change.body();
                ensure!(!body.is_empty(), "say what to change; see `linklet edit --help`");
                let request = api.about(Method::PATCH, &link, domain.as_deref(), "").await?;
                let link = api.json(request.json(&body)).await?;
                if body.get("disabled") == Some(&false.into()) && link["blocked"] == true {
                    eprintln!("It is still blocked. An admin lifts that with --unblock.");
                }
                print(self.show(&link, &["shortUrl"]))
            }
            Command::Test { link, domain, visitor, .. } => {
                let request = api.about(Method::POST, &link, domain.as_deref(), "/test").await?;
                let mut result = api.json(request.json(&given(&visitor))).await?;
                let number = |list| Some(format!("{list} {}", result[list].as_u64()? + 1));
                if !self.json {
                    result["by"] = number("rule").or_else(|| number("split")).into();
                }
                print(self.show(&result, &["outcome", "longUrl", "by"]))
            }
            Command::Stats { question, .. } => self.stats(question).await,
            Command::Domains { command, .. } => self.domains(command).await,
            Command::Qr { link, tag, owner, domain, look, .. } => {
                let request = match link {
                    Some(link) => api.about(Method::GET, &link, domain.as_deref(), "/qr").await?,
                    None => api.request(Method::GET, "/v1/qr").query(&[
                        ("tag", tag),
                        ("owner", owner),
                        ("domain", domain),
                    ]),
                };
                print(api.send(request.query(&look)).await?.bytes().await?)
            }
        }
    }

    async fn directory(&self, words: String, domain: Option<String>) -> Result<()> {
        let mut cursor = Some(String::new());
        while let Some(at) = cursor {
            let query = [
                ("q", Some(&*words)),
                ("domain", domain.as_deref()),
                ("cursor", Some(&at)),
                ("limit", Some("1000")),
            ];
            let request = self.api.request(Method::GET, "/v1/directory").query(&query);
            let page = self
                .print_items(request, &["shortUrl", "longUrl", "clicks", "ownerName", "title"])
                .await?;
            cursor = page["nextCursor"].as_str().map(str::to_owned);
        }
        Ok(())
    }

    async fn count_links(&self, filter: &impl Serialize) -> Result<u64> {
        let (mut count, mut cursor) = (0, Some(String::new()));
        while let Some(at) = cursor {
            let request = self
                .api
                .request(Method::GET, "/v1/link-count")
                .query(filter)
                .query(&[("cursor", at)]);
            let part = self.api.json(request).await?;
            count += part["count"].as_u64().context("the answer is not a count")?;
            cursor = part["nextCursor"].as_str().map(str::to_owned);
        }
        Ok(count)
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
                if let Some(host) = link["blockedHost"].as_str() {
                    eprintln!("{} leads to {host}, which an admin has blocked.", link["shortUrl"]);
                }
                left = left.saturating_sub(1);
            }
            for code in page["damaged"].as_array().into_iter().flatten() {
                eprintln!("{code} is left out, since the store cannot read it.");
            }
            cursor = page["nextCursor"].as_str().map(str::to_owned);
        }
        Ok(())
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
