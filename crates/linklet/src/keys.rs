//! `linklet keys`.

use std::io::{Write, stdout};

use anyhow::Result;
use linklet_app::{Context, access::NewKey};
use linklet_core::{
    Host, Owner, Rate, Time, Title,
    access::{Key, KeyId, Rights, Role},
};
use linklet_setup::{Backends, Settings, logging};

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
    pub(crate) async fn run(self, settings: &Settings) -> Result<()> {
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
                eprintln!("Issued key {} to {}. It cannot be shown again.", key.id(), key.owner);
                writeln!(stdout(), "{}", secret.reveal())?;
            }
            Self::List { last_used } => {
                for key in app.access.keys(&cx).await? {
                    let used = key.last_used_at.map_or("\t".into(), |time| format!("\t{time}"));
                    writeln!(stdout(), "{}{}", line(&key), if last_used { &used } else { "" })?;
                }
            }
            Self::Revoke { id } => app.access.revoke_key(&cx, KeyId::from_stored(&id)).await?,
        }
        store.close().await;
        Ok(())
    }
}

fn line(key: &Key) -> String {
    let notes = [
        key.admin.then(|| "admin".to_owned()),
        key.rate.map(|rate| format!("at {rate}")),
        key.allowance.map(|a| format!("{} left of {}", a.balance_at(Time::now()).floor(), a.rate)),
        (key.rights.role != Role::default()).then(|| key.rights.role.to_string()),
        key.rights.expires_at.map(|end| format!("until {end}")),
        key.rights.domains.as_ref().map(|all| {
            format!("on {}", all.iter().map(Host::as_str).collect::<Vec<_>>().join(" "))
        }),
        key.name.as_ref().map(Title::to_string),
    ];
    let notes: Vec<_> = notes.into_iter().flatten().collect();
    format!("{}\t{}\t{}\t{}", key.id(), key.created_at, key.owner, notes.join(", "))
}
