//! The flags that describe a link, or a change to one.

use clap::Args;
use serde::Serialize;
use serde_json::{Map, Value};

use super::{option_flags::OptionFlags, session::given};

#[derive(Args, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Fields {
    /// A time such as 2031-03-01T12:00:00Z
    #[arg(long, value_name = "TIME")]
    expires_at: Option<String>,
    /// A duration such as 90s or 7d
    #[arg(long, value_name = "DURATION")]
    expires_in: Option<String>,
    /// Visitors must type it first. With -, it is the first line of standard input
    #[arg(long, value_name = "TEXT", value_parser = secret)]
    password: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    options: OptionFlags,
}

#[derive(Args, Serialize)]
pub(crate) struct New {
    /// One that an admin has added [default: that of the public URL]
    #[arg(long)]
    domain: Option<String>,
    /// A name of your own in place of a random code
    #[arg(long)]
    alias: Option<String>,
    /// Print your existing link to the same URL, if you have one
    #[arg(long)]
    reuse: bool,
    /// Destroy a deleted or expired link that has this alias, with its clicks
    #[arg(long, requires = "alias")]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    replace: bool,
    #[command(flatten)]
    #[serde(flatten)]
    fields: Fields,
}

#[derive(Args, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Change {
    /// The new target
    #[arg(long = "url", value_name = "URL")]
    long_url: Option<String>,
    /// Hand it to another owner
    #[arg(long)]
    owner: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    fields: Fields,
    #[arg(long, conflicts_with = "enable")]
    #[serde(skip)]
    disable: bool,
    #[arg(long)]
    #[serde(skip)]
    enable: bool,
    /// For admins: disable it so that its owner cannot enable it
    #[arg(long, conflicts_with = "unblock")]
    #[serde(skip)]
    block: bool,
    #[arg(long)]
    #[serde(skip)]
    unblock: bool,
}

impl Change {
    /// That of a `PATCH`.
    pub(super) fn body(&self) -> Map<String, Value> {
        let mut body = given(self);
        if self.disable || self.enable {
            body.insert("disabled".into(), self.disable.into());
        }
        if self.block || self.unblock {
            body.insert("blocked".into(), self.block.into());
        }
        body
    }
}

/// Other users of a machine can see a command's arguments.
pub(super) fn secret(text: &str) -> anyhow::Result<String> {
    if text != "-" {
        return Ok(text.into());
    }
    let line = std::io::stdin().lines().next().transpose()?.unwrap_or_default();
    // An empty one would make a link without a password.
    anyhow::ensure!(!line.is_empty(), "standard input is empty");
    Ok(line)
}
