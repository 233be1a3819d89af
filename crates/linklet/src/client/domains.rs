//! `linklet domains`.

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use linklet_core::Host;
use reqwest::Method;
use serde::Serialize;

use super::session::{Session, given, print};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Add a domain
    #[command(
        after_help = "Example: linklet domains add go.example.de --other-host www.go.example.de"
    )]
    Add {
        host: Host,
        #[command(flatten)]
        fields: Fields,
    },
    /// Print each domain: host, other hosts, owners, and the URLs for home, unknown and dead links
    List {
        /// Print the default domain first
        #[arg(long)]
        all: bool,
    },
    /// Change a domain, or the default one by its host. An empty value clears a field, and a list is replaced whole
    #[command(
        after_help = "Example: linklet domains edit go.example.de --not-found-url 'https://old.example.de/{path}'"
    )]
    Edit {
        #[arg(value_parser = Host::of_reference)]
        host: Host,
        #[command(flatten)]
        fields: Fields,
    },
    /// Remove a domain that has no links
    Remove { host: Host },
}

#[derive(Args, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Fields {
    /// Where / leads
    #[arg(long, value_name = "URL")]
    home_url: Option<String>,
    /// Where an unknown code leads; {path} stands for what was asked for
    #[arg(long, value_name = "URL")]
    not_found_url: Option<String>,
    /// Where a dead link leads
    #[arg(long, value_name = "URL")]
    gone_url: Option<String>,
    /// Let only these owners, and admins, make links there
    #[arg(long = "owner", value_name = "OWNER")]
    owners: Option<Vec<String>>,
    /// A host that leads to the same links
    #[arg(long = "other-host", value_name = "HOST")]
    other_hosts: Option<Vec<String>>,
}

const SHOWN: [&str; 6] = ["host", "otherHosts", "owners", "homeUrl", "notFoundUrl", "goneUrl"];

impl Session {
    pub(super) async fn domains(&self, command: Command) -> Result<()> {
        let api = &self.api;
        let one = |method, host| api.request(method, &format!("/v1/domains/{host}"));
        let request = match command {
            Command::Add { host, fields } => {
                let mut body = given(&fields);
                body.insert("host".into(), host.as_str().into());
                api.request(Method::POST, "/v1/domains").json(&body)
            }
            Command::Edit { host, fields } => {
                let body = given(&fields);
                ensure!(!body.is_empty(), "say what to change; see `linklet domains edit --help`");
                one(Method::PATCH, host).json(&body)
            }
            Command::Remove { host } => return api.send(one(Method::DELETE, host)).await.map(drop),
            Command::List { all } => {
                let list = api.json(api.request(Method::GET, "/v1/domains")).await?;
                let others = list["items"].as_array().into_iter().flatten();
                let mut domains = list.get("default").filter(|_| all).into_iter().chain(others);
                return domains.try_for_each(|domain| print(self.show(domain, &SHOWN)));
            }
        };
        print(self.show(&api.json(request).await?, &SHOWN))
    }
}
