//! `linklet domains`.

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use linklet_core::{Host, domains::Logo};
use reqwest::Method;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{
    option_flags::json,
    session::{Session, given, print},
};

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
    /// Print each domain: host, other hosts, owners, the URLs for home, unknown and dead links, and audience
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
    /// Who may open its links, old ones too: public, signedIn, or owner for the members of each link's team
    #[arg(long)]
    audience: Option<String>,
    /// The colour of its QR codes, in hex
    #[arg(long, value_name = "COLOR")]
    #[serde(skip)]
    qr_color: Option<String>,
    #[arg(long, value_name = "COLOR")]
    #[serde(skip)]
    qr_background: Option<String>,
    /// A PNG image for the middle of its QR codes
    #[arg(long, value_name = "FILE", value_parser = logo)]
    #[serde(skip)]
    qr_logo: Option<String>,
    /// Whose links these are, for the pages that visitors see
    #[arg(long, value_name = "NAME")]
    #[serde(skip)]
    page_name: Option<String>,
    /// A PNG image for those pages
    #[arg(long, value_name = "FILE", value_parser = logo)]
    #[serde(skip)]
    page_logo: Option<String>,
    /// The colour of their button, in hex
    #[arg(long, value_name = "COLOR")]
    #[serde(skip)]
    page_color: Option<String>,
    /// Where visitors report a link: an email address or a URL
    #[arg(long, value_name = "ADDRESS")]
    #[serde(skip)]
    abuse_contact: Option<String>,
    /// What /.well-known/apple-app-site-association serves
    #[arg(long, value_name = "JSON or @FILE", value_parser = json)]
    apple_app_site_association: Option<Value>,
    /// What /.well-known/assetlinks.json serves
    #[arg(long, value_name = "JSON or @FILE", value_parser = json)]
    asset_links: Option<Value>,
}

const SHOWN: [&str; 7] =
    ["host", "otherHosts", "owners", "homeUrl", "notFoundUrl", "goneUrl", "audience"];

impl Session {
    pub(super) async fn domains(&self, command: Command) -> Result<()> {
        let api = &self.api;
        let one = |method, host| api.request(method, &format!("/v1/domains/{host}"));
        let request = match command {
            Command::Add { host, fields } => {
                let mut body = fields.body(&Value::Null);
                body.insert("host".into(), host.as_str().into());
                api.request(Method::POST, "/v1/domains").json(&body)
            }
            Command::Edit { host, fields } => {
                // The API replaces a style whole, and a flag changes one part of it.
                let list = if fields.styles().next().is_none() {
                    Value::Null
                } else {
                    api.json(api.request(Method::GET, "/v1/domains")).await?
                };
                let mut all =
                    list["items"].as_array().into_iter().flatten().chain([&list["default"]]);
                let saved = all.find(|it| it["host"] == host.as_str()).unwrap_or(&Value::Null);
                let body = fields.body(saved);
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

impl Fields {
    /// The parts that were typed, by the field that holds them.
    fn styles(&self) -> impl Iterator<Item = (&'static str, Map<String, Value>)> {
        let qr = json!({ "color": self.qr_color, "background": self.qr_background, "logo": self.qr_logo });
        let pages = json!({
            "name": self.page_name,
            "logo": self.page_logo,
            "color": self.page_color,
            "abuseContact": self.abuse_contact,
        });
        [("qrStyle", given(&qr)), ("visitorPages", given(&pages))]
            .into_iter()
            .filter(|it| !it.1.is_empty())
    }

    fn body(&self, saved: &Value) -> Map<String, Value> {
        let mut body = given(self);
        for (field, typed) in self.styles() {
            let mut style = saved[field].as_object().cloned().unwrap_or_default();
            style.extend(typed);
            body.insert(field.into(), style.into());
        }
        body
    }
}

/// An empty path stays that, and so clears the logo.
fn logo(path: &str) -> Result<String> {
    if path.is_empty() {
        Ok(String::new())
    } else {
        Ok(Logo::of_png(std::fs::read(path)?)?.to_string())
    }
}
