//! `linklet webhooks`.

use anyhow::{Result, ensure};
use clap::Subcommand;
use reqwest::Method;
use serde_json::json;

use super::{
    api::in_path,
    session::{Session, given, print},
};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Add a webhook, and print its id and, this once, its secret
    #[command(
        after_help = "Example: linklet webhooks add https://example.com/hook --event link.created,link.deleted"
    )]
    Add {
        url: String,
        #[arg(long = "event", value_name = "TYPE", required = true, value_delimiter = ',')]
        events: Vec<String>,
        /// Whose events it gets [default: your key's owner's, or all for an admin]
        #[arg(long)]
        owner: Option<String>,
    },
    /// Print each webhook: id, URL, owner, events, why it is switched off, and since when it fails
    List,
    /// Change a webhook, or switch it off or on
    Edit {
        id: String,
        #[arg(long)]
        url: Option<String>,
        /// These replace the old ones
        #[arg(long = "event", value_name = "TYPE", value_delimiter = ',')]
        events: Option<Vec<String>>,
        #[arg(long, conflicts_with = "enable")]
        disable: bool,
        #[arg(long)]
        enable: bool,
    },
    /// Print a new secret, this once, and until when the old one signs too
    RotateSecret { id: String },
    /// Delete a webhook
    Remove { id: String },
    /// Send a test delivery, and fail if it does
    Test { id: String },
    /// Print the last attempts: time, type, the event's id, status and error
    Deliveries { id: String },
    /// Print the events that the receiver refused: time, type, id, subject and status
    Refused {
        id: String,
        /// Send them all again
        #[arg(long, conflicts_with = "discard")]
        resend: bool,
        /// Take them all off the list
        #[arg(long)]
        discard: bool,
    },
}

const WEBHOOK: [&str; 6] = ["id", "url", "owner", "events", "disabledReason", "failingSince"];
const REFUSED: [&str; 5] = ["at", "type", "id", "subject", "status"];
const DELIVERY: [&str; 5] = ["at", "type", "id", "status", "error"];

impl Session {
    pub(super) async fn webhooks(&self, command: Command) -> Result<()> {
        let api = &self.api;
        let one = |method, id: &str, rest: &str| {
            api.request(method, &format!("/v1/webhooks/{}{rest}", in_path(id)))
        };
        match command {
            Command::Add { url, events, owner } => {
                let body = json!({ "url": url, "events": events, "owner": owner });
                print(self.show(
                    &api.json(api.request(Method::POST, "/v1/webhooks").json(&body)).await?,
                    &["id", "secret"],
                ))
            }
            Command::List => {
                self.print_items(api.request(Method::GET, "/v1/webhooks"), &WEBHOOK).await.map(drop)
            }
            Command::Edit { id, url, events, disable, enable } => {
                let body = given(
                    &json!({ "url": url, "events": events, "disabled": (disable || enable).then_some(disable) }),
                );
                ensure!(!body.is_empty(), "say what to change; see `linklet webhooks edit --help`");
                print(
                    self.show(&api.json(one(Method::PATCH, &id, "").json(&body)).await?, &WEBHOOK),
                )
            }
            Command::RotateSecret { id } => {
                let webhook = api.json(one(Method::POST, &id, "/rotate-secret")).await?;
                print(self.show(&webhook, &["secret", "oldSecretUntil"]))
            }
            Command::Remove { id } => api.send(one(Method::DELETE, &id, "")).await.map(drop),
            Command::Test { id } => {
                let delivery = api.json(one(Method::POST, &id, "/test")).await?;
                print(self.show(&delivery, &DELIVERY))?;
                ensure!(delivery["ok"] == true, "the delivery failed");
                Ok(())
            }
            Command::Refused { id, resend: true, .. } => {
                api.send(one(Method::POST, &id, "/resend")).await.map(drop)
            }
            Command::Refused { id, discard: true, .. } => {
                api.send(one(Method::DELETE, &id, "/refused")).await.map(drop)
            }
            Command::Refused { id, .. } => {
                let mut cursor = Some(String::new());
                while let Some(at) = cursor {
                    let page = one(Method::GET, &id, "/refused").query(&[("cursor", at)]);
                    cursor = self.print_items(page, &REFUSED).await?["nextCursor"]
                        .as_str()
                        .map(String::from);
                }
                Ok(())
            }
            Command::Deliveries { id } => {
                self.print_items(one(Method::GET, &id, "/deliveries"), &DELIVERY).await.map(drop)
            }
        }
    }
}
