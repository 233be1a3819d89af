//! `linklet keys`.

use std::io::{Write, stdout};

use anyhow::{Context as _, Result};
use linklet_app::{Context, access::NewKey};
use linklet_core::{
    Host, Owner, Rate, Time, Title,
    access::{Key, KeyId, Rights, Role},
};
use linklet_setup::{Backends, Settings, logging};
use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    client::api::{Api, in_path},
    destination::Destination,
};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Issue a key, and print it this once
    #[command(after_help = "Example: linklet keys create --owner marketing --allowance 1000/month")]
    Create {
        /// Whose links it manages
        #[arg(long)]
        owner: Owner,
        /// A note on what it is for
        #[arg(long)]
        name: Option<Title>,
        /// Give it every right
        #[arg(long)]
        admin: bool,
        /// How fast it may create links, such as 100/s
        #[arg(long, value_name = "RATE")]
        rate_limit: Option<Rate>,
        /// How many links it may create, such as 1000/month
        #[arg(long, value_name = "RATE")]
        allowance: Option<Rate>,
        /// What it may do: viewer, creator, editor or manager
        #[arg(long, default_value_t)]
        role: Role,
        /// When it stops working, such as 2031-03-01T12:00:00Z
        #[arg(long, value_name = "TIME")]
        expires_at: Option<Time>,
        /// A domain to keep it to; repeat it for several
        #[arg(long = "domain", value_name = "HOST", value_parser = Host::of_reference)]
        domains: Option<Vec<Host>>,
    },
    /// List the keys
    List {
        /// Add a column with the time of each key's last use
        #[arg(long)]
        last_used: bool,
    },
    /// Revoke a key; its owner's links stay
    Revoke {
        /// As `linklet keys list` shows it
        id: String,
    },
}

impl Command {
    pub(crate) async fn run(self, destination: &Destination, settings: &Settings) -> Result<()> {
        match destination.api(settings)? {
            Some(api) => self.on_server(&api).await,
            None => self.on_store(settings).await,
        }
    }

    async fn on_server(self, api: &Api) -> Result<()> {
        match self {
            Self::Create {
                owner,
                name,
                admin,
                rate_limit,
                allowance,
                role,
                expires_at,
                domains,
            } => {
                let [rate_limit, allowance] =
                    [rate_limit, allowance].map(|it| it.map(|rate| rate.to_string()));
                let body = json!({
                    "owner": owner, "name": name.as_ref().map(Title::as_str), "admin": admin, "role": role,
                    "rateLimit": rate_limit, "allowance": allowance, "expiresAt": expires_at, "domains": domains,
                });
                print_issued(&api.json(api.request(Method::POST, "/v1/keys").json(&body)).await?)
            }
            Self::List { last_used } => {
                let list = api.json(api.request(Method::GET, "/v1/keys")).await?;
                let keys = list["items"].as_array().context("the answer is not a list")?;
                keys.iter().try_for_each(|key| print_listed(key, last_used))
            }
            Self::Revoke { id } => api
                .send(api.request(Method::DELETE, &format!("/v1/keys/{}", in_path(&id))))
                .await
                .map(drop),
        }
    }

    async fn on_store(self, settings: &Settings) -> Result<()> {
        logging::start(settings);
        let store = Backends::migrated_store(settings).await?;
        let (app, cx) = (linklet_shortener::app(settings, store.clone()), Context::operator());
        match self {
            Self::Create {
                owner,
                name,
                admin,
                rate_limit,
                allowance,
                role,
                expires_at,
                domains,
            } => {
                let new = NewKey { owner, name, admin, rate: rate_limit, allowance };
                let (key, secret) = app
                    .access
                    .issue_key(&cx, new, Rights { role, expires_at, domains }, None)
                    .await?;
                print_issued(
                    &json!({ "id": key.id().as_str(), "owner": key.owner, "key": secret.reveal() }),
                )?;
            }
            Self::List { last_used } => {
                app.access
                    .keys(&cx)
                    .await?
                    .iter()
                    .try_for_each(|key| print_listed(&as_in_the_api(key), last_used))?;
            }
            Self::Revoke { id } => app.access.revoke_key(&cx, KeyId::from_stored(&id)).await?,
        }
        store.close().await;
        Ok(())
    }
}

fn as_in_the_api(key: &Key) -> Value {
    let mut shown = key.fields();
    shown["id"] = key.id().as_str().into();
    shown["createdAt"] = json!(key.created_at);
    shown["lastUsedAt"] = json!(key.last_used_at);
    shown["remaining"] = key.allowance.map(|it| it.balance_at(Time::now()) as u64).into();
    shown
}

fn print_issued(key: &Value) -> Result<()> {
    let [id, owner, secret] =
        ["id", "owner", "key"].map(|name| key[name].as_str().unwrap_or_default());
    eprintln!("Issued key {id} to {owner}. It cannot be shown again.");
    Ok(writeln!(stdout(), "{secret}")?)
}

fn print_listed(key: &Value, with_last_use: bool) -> Result<()> {
    let text = |name: &str| key[name].as_str();
    let hosts =
        |all: &Vec<Value>| all.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" ");
    let notes = [
        (key["admin"] == true).then(|| "admin".to_owned()),
        text("rateLimit").map(|rate| format!("at {rate}")),
        text("allowance").map(|rate| format!("{} left of {rate}", key["remaining"])),
        text("role").filter(|role| *role != Role::default().as_str()).map(str::to_owned),
        text("expiresAt").map(|end| format!("until {end}")),
        key["domains"].as_array().map(|all| format!("on {}", hosts(all))),
        text("name").map(str::to_owned),
    ];
    let notes = notes.into_iter().flatten().collect::<Vec<_>>().join(", ");
    let mut cells =
        ["id", "createdAt", "owner"].map(|name| text(name).unwrap_or_default()).to_vec();
    cells.push(&notes);
    cells.extend(with_last_use.then(|| text("lastUsedAt").unwrap_or_default()));
    Ok(writeln!(stdout(), "{}", cells.join("\t"))?)
}
