//! `linklet`: both services in one process, and the command line.

mod client;
mod destination;
mod doctor;
mod export;
mod first_key;
mod import;
mod keys;
mod maintenance;
mod serve;

use std::{path::PathBuf, process::ExitCode};

use clap::{CommandFactory, Parser, Subcommand};
use linklet_setup::{ConfigFile, Program, Settings};

use crate::destination::{Destination, needs_the_store};

/// A URL shortener. With no command it serves, on an SQLite file unless LINKLET_STORE_URL is set.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(flatten)]
    config: ConfigFile,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Client(Box<client::Command>),
    /// Bring links in from a file, from Shlink or from Dub
    #[command(
        after_help = "Examples:\n  linklet import bitly.csv --owner marketing\n  linklet import bitly.csv --verify http://localhost:8080"
    )]
    Import(Box<import::Import>),
    /// Print the store's links
    #[command(after_help = "Example: linklet export --format jsonl > all.jsonl")]
    Export(export::Export),
    /// Issue, list and revoke keys
    Keys {
        #[command(subcommand)]
        command: keys::Command,
        #[command(flatten)]
        destination: Destination,
    },
    /// Bring the store up to this release. A start does so too
    Migrate {
        /// Say what would be done, and write nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Copy the SQLite store to a new file, also while it is in use
    Backup {
        /// Or - for standard output
        file: PathBuf,
    },
    /// Replace the SQLite store with a backup, while Linklet is stopped. The old store is kept
    Restore {
        /// Or - for standard input
        file: PathBuf,
    },
    /// Check the store, Redis and the public URL, and say what to do about each fault
    Doctor,
    /// Succeed if the server at LINKLET_LISTEN is ready, as a container's health check
    Health {
        /// Ask this server instead
        #[arg(long, value_name = "URL", env = "LINKLET_SERVER")]
        server: Option<linklet_core::domains::PublicUrl>,
    },
    /// Print completions for a shell
    #[command(after_help = "Example: source <(linklet completions bash)")]
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    let Arguments { config, command } = Arguments::parse();
    let settings = || Settings::load(Program::Linklet, &config);
    let of_store = |command| needs_the_store(command).and_then(|()| settings());
    Program::Linklet.run(async {
        match command {
            None => serve::run(settings()?).await,
            Some(Command::Client(command)) => command.run(&settings()?).await,
            Some(Command::Import(import)) => import.run(&settings()?).await,
            Some(Command::Export(export)) => export.run(&settings()?).await,
            Some(Command::Completions { shell }) => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Arguments::command(), "linklet", &mut script);
                Ok(std::io::Write::write_all(&mut std::io::stdout(), &script)?)
            }
            Some(Command::Keys { command, destination }) => {
                command.run(&destination, &settings()?).await
            }
            Some(Command::Migrate { dry_run }) => {
                maintenance::migrate(&of_store("migrate")?, dry_run).await
            }
            Some(Command::Backup { file }) => {
                maintenance::backup(&of_store("backup")?, &file).await
            }
            Some(Command::Restore { file }) => maintenance::restore(&of_store("restore")?, &file),
            Some(Command::Doctor) => doctor::run(&of_store("doctor")?).await,
            Some(Command::Health { server }) => maintenance::health(server, &settings()?).await,
        }
    })
}
