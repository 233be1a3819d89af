//! `linklet history`.

use std::time::Duration;

use anyhow::Result;
use clap::Args;
use reqwest::Method;
use serde_json::Value;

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
    /// Print new events as they happen, until you stop it
    #[arg(long, conflicts_with = "link")]
    follow: bool,
    /// Stop after this many
    #[arg(long)]
    limit: Option<usize>,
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
                None => {
                    self.api.request(Method::GET, "/v1/events").query(&[("owner", &question.owner)])
                }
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
