//! The commands that talk to a running server, as they are typed.

use clap::{Args, Subcommand};
use linklet_core::{
    domains::PublicUrl,
    links::{Device, System},
};
use serde::Serialize;
use serde_json::Value;

use super::link_flags::{Change, New, secret};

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
        #[command(flatten)]
        named: NamedLinks,
        #[command(flatten)]
        target: Target,
    },
    /// Print your links: short URL, target, clicks, state and title
    #[command(after_help = "Example: linklet list --tag print --search spring")]
    List {
        #[command(flatten)]
        filter: Filter,
        /// Print only how many there are
        #[arg(long, conflicts_with = "limit")]
        count: bool,
        /// Stop after this many
        #[arg(long)]
        limit: Option<usize>,
        #[command(flatten)]
        target: Target,
    },
    /// Print the tags of your links, each with its number of links
    #[command(after_help = "Example: linklet tags --owner marketing")]
    Tags {
        /// For admins: another owner, or * for all
        #[arg(long)]
        owner: Option<String>,
        #[command(flatten)]
        target: Target,
    },
    /// Change a link, and print its short URL. An empty value clears a field
    #[command(after_help = "Example: linklet edit spring --url example.com/summer --expires-at ''")]
    Edit {
        /// A code or a short URL
        link: String,
        /// The domain of a link that is given by its code
        #[arg(long)]
        domain: Option<String>,
        #[command(flatten)]
        change: Change,
        #[command(flatten)]
        target: Target,
    },
    /// Give a link a new name, and print its short URL. Its old names keep working
    #[command(after_help = "Example: linklet rename Xk3pQ9zL spring")]
    Rename {
        /// A code or a short URL
        link: String,
        alias: String,
        /// The domain of a link that is given by its code
        #[arg(long)]
        domain: Option<String>,
        /// Destroy a dead link of yours that has the new name
        #[arg(long)]
        replace: bool,
        #[command(flatten)]
        target: Target,
    },
    /// Change or delete many links at once
    #[command(
        after_help = "Example: linklet edit-many --where tag=print --replace-in-url old.example.com example.com --dry-run"
    )]
    EditMany {
        #[command(flatten)]
        bulk: super::bulk::Bulk,
        #[command(flatten)]
        target: Target,
    },
    /// Print who changed what, newest first: time, type, subject, who, through what, and the changes
    #[command(
        after_help = "Examples:\n  linklet history spring\n  linklet history --follow --json"
    )]
    History {
        #[command(flatten)]
        question: super::history::Question,
        #[command(flatten)]
        target: Target,
    },
    /// Put back all that a bulk edit has changed, or one event of a link
    #[command(
        after_help = "Examples:\n  linklet undo edit-1930000000000-4f1c0a9be27d5c38\n  linklet undo --link spring"
    )]
    Undo {
        #[command(flatten)]
        undo: super::history::ToUndo,
        #[command(flatten)]
        target: Target,
    },
    /// Delete links
    #[command(after_help = "Example: linklet list --tag old | cut -f1 | xargs linklet delete")]
    Delete {
        #[command(flatten)]
        named: NamedLinks,
        #[command(flatten)]
        target: Target,
    },
    /// Bring back deleted links, with their clicks, and print their short URLs
    #[command(after_help = "Example: linklet undelete spring")]
    Undelete {
        #[command(flatten)]
        named: NamedLinks,
        #[command(flatten)]
        target: Target,
    },
    /// Let anyone have the names of dead links. The links are purged at once, with their clicks
    #[command(after_help = "Example: linklet release spring")]
    Release {
        #[command(flatten)]
        named: NamedLinks,
        #[command(flatten)]
        target: Target,
    },
    /// For managers: end links for good, and remove their targets, titles, tags, clicks and history
    #[command(after_help = "Example: linklet erase Xk3pQ9zL")]
    Erase {
        #[command(flatten)]
        named: NamedLinks,
        #[command(flatten)]
        target: Target,
    },
    /// Print the links that are not public, most clicked first: short URL, target, clicks, owner and title
    #[command(after_help = "Example: linklet directory payroll")]
    Directory {
        /// Only links that have each of these in their name, title, tags or target
        words: Vec<String>,
        /// Only links on this domain
        #[arg(long)]
        domain: Option<String>,
        #[command(flatten)]
        target: Target,
    },
    /// Print where a made-up visitor would go: the outcome, the URL, and the rule or the share
    #[command(after_help = "Example: linklet test app --os ios --language de")]
    Test {
        /// A code or a short URL
        link: String,
        /// The domain of a link that is given by its code
        #[arg(long)]
        domain: Option<String>,
        #[command(flatten)]
        visitor: Trial,
        #[command(flatten)]
        target: Target,
    },
    /// Print the clicks of one link, or of all of yours. Each line says what time it covers
    #[command(
        after_help = "Examples:\n  linklet stats spring --days 7\n  linklet stats --tag print --from 2031-03-01 --tz Europe/Berlin --csv"
    )]
    Stats {
        #[command(flatten)]
        question: super::stats::Question,
        #[command(flatten)]
        target: Target,
    },
    /// Share a report with someone who has no account, and end that
    SharedReports {
        #[command(subcommand)]
        command: super::shared_reports::Command,
        #[command(flatten)]
        target: Target,
    },
    /// For admins: add, list, change and remove short domains
    Domains {
        #[command(subcommand)]
        command: super::domains::Command,
        #[command(flatten)]
        target: Target,
    },
    /// List teams, manage their members, and hand their links over
    Teams {
        #[command(subcommand)]
        command: super::teams::TeamCommand,
        #[command(flatten)]
        target: Target,
    },
    /// For admins: block hosts, or all of an owner's links
    Blocks {
        #[command(subcommand)]
        command: super::blocks::Command,
        #[command(flatten)]
        target: Target,
    },
    /// For managers: tell other systems of changes and clicks
    Webhooks {
        #[command(subcommand)]
        command: super::webhooks::Command,
        #[command(flatten)]
        target: Target,
    },
    /// For admins: list, remove and erase the people who sign in
    People {
        #[command(subcommand)]
        command: super::teams::PersonCommand,
        #[command(flatten)]
        target: Target,
    },
    /// Make a link that was made without a key your own, and print its short URL
    #[command(after_help = "Example: linklet claim Xk3pQ9zL --token - < token.txt")]
    Claim {
        /// A code or a short URL
        link: String,
        /// The domain of a link that is given by its code
        #[arg(long)]
        domain: Option<String>,
        /// Its manage token. With -, it is the first line of standard input
        #[arg(long, value_parser = secret)]
        token: String,
        #[command(flatten)]
        target: Target,
    },
    /// Write a link's QR code to standard output, or those of a tag as a ZIP archive
    #[command(
        after_help = "Examples:\n  linklet qr spring --format png > spring.png\n  linklet qr --tag print --size 2000 > print.zip"
    )]
    Qr {
        /// A code or a short URL
        #[arg(required_unless_present = "tag")]
        link: Option<String>,
        #[arg(long, conflicts_with = "link")]
        tag: Option<String>,
        /// For admins, with --tag: another owner, or * for all
        #[arg(long, conflicts_with = "link")]
        owner: Option<String>,
        /// The domain of a link that is given by its code
        #[arg(long)]
        domain: Option<String>,
        #[command(flatten)]
        look: Look,
        #[command(flatten)]
        target: Target,
    },
}

#[derive(Args)]
pub(crate) struct Target {
    /// The server to ask, with the key in LINKLET_KEY [default: the one on this machine]
    #[arg(long, value_name = "URL", env = "LINKLET_SERVER", global = true)]
    pub(super) server: Option<PublicUrl>,
    /// Print the API's answers, one JSON object a line
    #[arg(long, global = true)]
    pub(super) json: bool,
}

/// Of QR codes.
#[derive(Args, Serialize)]
pub(crate) struct Look {
    #[arg(long, default_value = "svg", value_parser = ["svg", "png"])]
    format: String,
    /// The width in pixels
    #[arg(long)]
    size: Option<u32>,
    /// In hex, such as 1a237e [default: as in the domain's style]
    #[arg(long)]
    color: Option<String>,
    #[arg(long, value_name = "COLOR")]
    background: Option<String>,
    /// Leave out the logo of the domain's style
    #[arg(long = "no-logo", action = clap::ArgAction::SetFalse)]
    logo: bool,
    /// Add ?qr to the short URL, so that its visits count as scans
    #[arg(long)]
    scan: bool,
}

/// A made-up visitor.
#[derive(Args, Serialize)]
pub(crate) struct Trial {
    #[arg(long, value_parser = Device::NAMES)]
    device: Option<String>,
    #[arg(long, value_parser = System::NAMES)]
    os: Option<String>,
    /// Two letters, such as DE
    #[arg(long)]
    country: Option<String>,
    /// A tag, such as pt-BR
    #[arg(long)]
    language: Option<String>,
    /// As after the ? of a URL
    #[arg(long, value_parser = pairs)]
    query: Option<Value>,
    /// What follows the code and a slash
    #[arg(id = "visited_path", long = "path", value_name = "PATH")]
    path: Option<String>,
    /// The time of the visit [default: now]
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
    /// Any text; each stands for another person in a split
    #[arg(long)]
    visitor: Option<String>,
}

#[derive(Args, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Filter {
    /// Only links on this domain
    #[arg(long)]
    domain: Option<String>,
    /// Only links to this target
    #[arg(long = "url", value_name = "URL")]
    long_url: Option<String>,
    /// Only links with a URL on this host or below it
    #[arg(long, value_name = "HOST")]
    target_host: Option<String>,
    #[arg(long)]
    tag: Option<String>,
    #[arg(long, value_parser = ["active", "scheduled", "usedUp", "hostBlocked", "expired", "disabled", "deleted", "blocked"])]
    state: Option<String>,
    /// A short URL, the host of a short domain, or words in the code, the title, the tags or any target
    #[arg(long = "search", value_name = "WORDS")]
    q: Option<String>,
    /// For admins: another owner, or * for all
    #[arg(long)]
    owner: Option<String>,
    /// Only links that this person or key made
    #[arg(long, value_name = "ID")]
    created_by: Option<String>,
    /// The newest first, which is the default, or the most clicked
    #[arg(long, value_parser = ["created", "clicks"])]
    sort: Option<String>,
}

fn pairs(query: &str) -> anyhow::Result<Value> {
    Ok(form_urlencoded::parse(query.trim_start_matches('?').as_bytes()).collect())
}

#[derive(Args)]
pub(crate) struct NamedLinks {
    /// Codes or short URLs
    #[arg(required = true)]
    pub(super) links: Vec<String>,
    /// The domain of links that are given by their codes
    #[arg(long)]
    pub(super) domain: Option<String>,
}
