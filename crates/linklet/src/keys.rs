//! `linklet keys`.

use std::io::{Write, stdout};

use anyhow::{Result, ensure};
use linklet_core::{Key, KeyId, Owner, Rate, Secret, Time, Title};
use linklet_serve::{Backends, Settings};
use linklet_shortener::keys::NewKey;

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
    },
    /// List the keys
    List,
    /// Revoke a key; its owner's links stay
    Revoke {
        /// As `linklet keys list` shows it
        id: String,
    },
}

impl Command {
    pub(crate) async fn run(self, settings: &Settings) -> Result<()> {
        let store = Backends::existing_store(settings).await?;
        match self {
            Self::Create { owner, name, admin, rate_limit, allowance } => {
                let secret = Secret::new_key(&mut rand::rng());
                let new = NewKey { owner, name, admin, rate: rate_limit, allowance };
                let key = new.issue(&*store, &secret).await?;
                eprintln!("Issued key {} to {}. It cannot be shown again.", key.id(), key.owner);
                writeln!(stdout(), "{}", secret.reveal())?;
            }
            Self::List => {
                for key in store.keys().await? {
                    writeln!(stdout(), "{}", line(&key))?;
                }
            }
            Self::Revoke { id } => {
                let existed = store.delete_key(&KeyId::from_stored(&id)).await?;
                ensure!(existed, "no key has that id; see `linklet keys list`");
            }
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
        key.name.as_ref().map(Title::to_string),
    ];
    let notes: Vec<_> = notes.into_iter().flatten().collect();
    format!("{}\t{}\t{}\t{}", key.id(), key.created_at, key.owner, notes.join(", "))
}
