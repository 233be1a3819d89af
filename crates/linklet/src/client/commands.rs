//! The commands that talk to a running server, as they are typed.

use clap::{Args, Subcommand};
use linklet_core::PublicUrl;
use serde::Serialize;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Make short URLs, and print one a line
    #[command(
        after_help = "Examples:\n  linklet shorten example.com/spring --alias spring --expires-in 30d\n  linklet shorten < urls.txt"
    )]
    Shorten {
        /// Without any, they are read from standard input, one a line
        urls: Vec<String>,
        #[command(flatten)]
        new: New,
        #[command(flatten)]
        target: Target,
    },
    /// Print where links lead
    #[command(after_help = "Example: linklet expand http://localhost:8080/spring")]
    Expand {
        /// Codes or short URLs
        #[arg(required = true)]
        links: Vec<String>,
        #[command(flatten)]
        target: Target,
    },
    /// Print your links, newest first: short URL, target, clicks, state and title
    #[command(after_help = "Example: linklet list --tag print --search spring")]
    List {
        #[command(flatten)]
        filter: Filter,
        /// Stop after this many
        #[arg(long)]
        limit: Option<usize>,
        #[command(flatten)]
        target: Target,
    },
    /// Change a link, and print its short URL. An empty value clears a field
    #[command(after_help = "Example: linklet edit spring --url example.com/summer --expires-at ''")]
    Edit {
        /// A code or a short URL
        link: String,
        #[command(flatten)]
        change: Change,
        #[command(flatten)]
        target: Target,
    },
    /// Delete links
    #[command(after_help = "Example: linklet list --tag old | cut -f1 | xargs linklet delete")]
    Delete {
        /// Codes or short URLs
        #[arg(required = true)]
        links: Vec<String>,
        #[command(flatten)]
        target: Target,
    },
    /// Print a link's clicks
    #[command(after_help = "Example: linklet stats spring --days 7")]
    Stats {
        /// A code or a short URL
        link: String,
        #[arg(long, default_value_t = 30)]
        days: u16,
        #[command(flatten)]
        target: Target,
    },
    /// Write a link's QR code to standard output
    #[command(after_help = "Example: linklet qr spring --format png > spring.png")]
    Qr {
        /// A code or a short URL
        link: String,
        #[arg(long, default_value = "svg", value_parser = ["svg", "png"])]
        format: String,
        #[command(flatten)]
        target: Target,
    },
}

#[derive(Args)]
pub(crate) struct Target {
    /// The server to ask, with the key in LINKLET_KEY [default: the one on this machine]
    #[arg(long, value_name = "URL", env = "LINKLET_SERVER")]
    pub(super) server: Option<PublicUrl>,
    /// Print the API's answers, one JSON object a line
    #[arg(long)]
    pub(super) json: bool,
}

#[derive(Args, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Fields {
    /// A time such as 2031-03-01T12:00:00Z
    #[arg(long, value_name = "TIME")]
    expires_at: Option<String>,
    /// A duration such as 90s or 7d
    #[arg(long, value_name = "DURATION")]
    expires_in: Option<String>,
    /// 301, 302, 307 or 308
    #[arg(long = "status", value_name = "STATUS")]
    redirect_status: Option<u16>,
    /// Add each visit's query to the target
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    forward_query: Option<bool>,
    #[arg(long)]
    title: Option<String>,
    /// Give it once for each tag
    #[arg(long = "tag", value_name = "TAG")]
    tags: Option<Vec<String>>,
}

#[derive(Args, Serialize)]
pub(crate) struct New {
    /// A name of your own in place of a random code
    #[arg(long)]
    alias: Option<String>,
    /// Print your existing link to the same URL, if you have one
    #[arg(long)]
    reuse: bool,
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
    #[command(flatten)]
    #[serde(flatten)]
    fields: Fields,
    #[arg(long, conflicts_with = "enable")]
    #[serde(skip)]
    pub(super) disable: bool,
    #[arg(long)]
    #[serde(skip)]
    pub(super) enable: bool,
}

#[derive(Args, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Filter {
    /// Only links to this target
    #[arg(long = "url", value_name = "URL")]
    long_url: Option<String>,
    #[arg(long)]
    tag: Option<String>,
    /// Words in the code, the title or the target
    #[arg(long = "search", value_name = "WORDS")]
    q: Option<String>,
    /// For admins: another owner, or * for all
    #[arg(long)]
    owner: Option<String>,
}
