//! `linklet blocks`.

use anyhow::Result;
use clap::Subcommand;
use reqwest::Method;
use serde_json::json;

use super::{
    api::in_path,
    session::{Session, print},
};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Stop every link from leading to a host, or to any host below it
    #[command(after_help = "Example: linklet blocks add evil.example --reason Phishing")]
    Add {
        host: String,
        #[arg(long)]
        reason: Option<String>,
        /// Print how many links lead there, and block nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Print each blocked host, when it was blocked, and why
    List,
    /// Lift a block
    Remove { host: String },
    /// Block every link of one owner
    Owner { owner: String },
}

const SHOWN: [&str; 3] = ["host", "createdAt", "reason"];

impl Session {
    pub(super) async fn blocks(&self, command: Command) -> Result<()> {
        let api = &self.api;
        match command {
            Command::Add { host, dry_run: true, .. } => print(format!(
                "{}\n",
                self.count_links(&[("owner", "*"), ("targetHost", &host)]).await?
            )),
            Command::Add { host, reason, .. } => {
                let request = api
                    .request(Method::POST, "/v1/blocks")
                    .json(&json!({ "host": host, "reason": reason }));
                print(self.show(&api.json(request).await?, &SHOWN))
            }
            Command::List => {
                self.print_items(api.request(Method::GET, "/v1/blocks"), &SHOWN).await.map(drop)
            }
            Command::Remove { host } => api
                .send(api.request(Method::DELETE, &format!("/v1/blocks/{}", in_path(&host))))
                .await
                .map(drop),
            Command::Owner { owner } => {
                let path = format!("/v1/owners/{}/block", in_path(&owner));
                self.repeat_until_done(|| api.request(Method::POST, &path), "blocked").await
            }
        }
    }
}
