//! `linklet history` and `linklet undo`.

use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use reqwest::Method;
use serde::Serialize;
use serde_json::{Value, json};

use super::session::{Session, print};

#[derive(Args)]
pub(crate) struct Question {
    /// A code or a short URL. Without it, all events of your team, or everything for an admin
    link: Option<String>,
    /// The domain of a link that is given by its code
    #[arg(long, requires = "link")]
    domain: Option<String>,
    /// Another of your teams
    #[arg(long, conflicts_with = "link")]
    owner: Option<String>,
    #[command(flatten)]
    filter: EventFilter,
    /// Print new events as they happen, until you stop it
    #[arg(long, conflicts_with = "link")]
    follow: bool,
    /// Stop after this many
    #[arg(long)]
    limit: Option<usize>,
}

#[derive(Args, Serialize)]
#[group(multiple = true, conflicts_with = "link")]
struct EventFilter {
    /// Only these types, with commas between, such as link.deleted or key
    #[arg(long = "type", value_name = "TYPES")]
    #[serde(rename = "type")]
    kinds: Option<String>,
    /// Only what this person or key did
    #[arg(long, value_name = "ID")]
    actor: Option<String>,
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
}

#[derive(Args)]
pub(crate) struct ToUndo {
    /// What `linklet edit-many` printed. With --link, an event's id [default: the link's last event]
    #[arg(required_unless_present = "link")]
    id: Option<String>,
    /// A code or a short URL
    #[arg(long)]
    link: Option<String>,
    /// The domain of a link that is given by its code
    #[arg(long, requires = "link")]
    domain: Option<String>,
    /// Print the first changes that would be made, and write nothing
    #[arg(long, conflicts_with = "link")]
    dry_run: bool,
}

const PAGE: usize = 500;
const FOLLOW_PAUSE: Duration = Duration::from_secs(1);

impl Session {
    pub(super) async fn history(&self, question: Question) -> Result<()> {
        let mut left = question.limit.unwrap_or(usize::MAX);
        let mut cursor = Some(if question.follow { "now" } else { "" }.to_owned());
        while let Some(at) = cursor.filter(|_| left > 0) {
            let request = match &question.link {
                Some(link) => {
                    self.api
                        .about(Method::GET, link, question.domain.as_deref(), "/history")
                        .await?
                }
                None => self
                    .api
                    .request(Method::GET, "/v1/events")
                    .query(&[("owner", &question.owner)])
                    .query(&question.filter),
            };
            let page = self
                .api
                .json(request.query(&[("cursor", at), ("limit", left.min(PAGE).to_string())]))
                .await?;
            let events = page["items"].as_array().map_or(&[][..], Vec::as_slice);
            events.iter().try_for_each(|event| print(self.show_event(event)))?;
            left = left.saturating_sub(events.len());
            cursor = page["nextCursor"].as_str().map(str::to_owned);
            if question.follow && events.is_empty() {
                tokio::time::sleep(FOLLOW_PAUSE).await;
            }
        }
        Ok(())
    }

    pub(super) async fn undo(&self, ToUndo { id, link, domain, dry_run }: ToUndo) -> Result<()> {
        let Some(link) = link else {
            return self
                .run_in_bulk("/v1/bulk/undo", json!({ "undo": id, "dryRun": dry_run }))
                .await;
        };
        let about =
            async |method, rest| self.api.about(method, &link, domain.as_deref(), rest).await;
        let event = match id {
            Some(id) => id.into(),
            None => self
                .api
                .json(about(Method::GET, "/history").await?.query(&[("limit", 1)]))
                .await?["items"][0]["id"]
                .take(),
        };
        ensure!(event.is_string(), "the link has no history");
        let request = about(Method::POST, "/undo").await?.json(&json!({ "event": event }));
        print(self.show(&self.api.json(request).await?, &["shortUrl", "longUrl"]))
    }

    fn show_event(&self, event: &Value) -> String {
        let mut shown = event.clone();
        if !self.json {
            let mut names = ["name", "id", "type"].iter().map(|field| &event["actor"][field]);
            shown["actor"] = names.find(|name| name.is_string()).cloned().unwrap_or_default();
            shown["changes"] = changes(&event["changes"]).into();
        }
        self.show(&shown, &["at", "type", "subject", "actor", "via", "changes"])
    }
}

pub(super) fn changes(changes: &Value) -> String {
    let one = |(field, change): (&String, &Value)| {
        format!("{field}: {} -> {}", change["from"], change["to"])
    };
    changes.as_object().into_iter().flatten().map(one).collect::<Vec<_>>().join("; ")
}
