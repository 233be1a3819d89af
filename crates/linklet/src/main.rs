//! `linklet`: both services in one process, and the command line.

mod client;
mod first_key;
mod keys;
mod serve;
mod transfer;
mod upkeep;

use std::{path::PathBuf, process::ExitCode};

use clap::{CommandFactory, Parser, Subcommand};
use linklet_serve::{ConfigFile, Program, Settings};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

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
    /// Bring links in from a file, straight into the store
    #[command(
        after_help = "Examples:\n  linklet import bitly.csv --owner marketing\n  linklet import bitly.csv --verify http://localhost:8080"
    )]
    Import(Box<transfer::Import>),
    /// Print the store's links
    #[command(after_help = "Example: linklet export --format jsonl > all.jsonl")]
    Export(transfer::Export),
    /// Issue, list and revoke keys, straight on the store
    #[command(subcommand)]
    Keys(keys::Command),
    /// Copy the SQLite store to a new file, also while it is in use
    Backup { file: PathBuf },
    /// Succeed if the server at LINKLET_LISTEN is ready, as a container's health check
    Health,
    /// Print completions for a shell
    #[command(after_help = "Example: source <(linklet completions bash)")]
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    let Arguments { config, command } = Arguments::parse();
    let settings = || Settings::load(Program::Linklet, &config);
    Program::Linklet.run(async {
        match command {
            None => serve::run(settings()?).await,
            Some(Command::Client(command)) => command.run(settings).await,
            Some(Command::Import(import)) => import.run(&settings()?).await,
            Some(Command::Export(export)) => export.run(&settings()?).await,
            Some(Command::Completions { shell }) => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Arguments::command(), "linklet", &mut script);
                Ok(std::io::Write::write_all(&mut std::io::stdout(), &script)?)
            }
            Some(Command::Keys(command)) => command.run(&settings()?).await,
            Some(Command::Backup { file }) => upkeep::backup(&settings()?, &file).await,
            Some(Command::Health) => upkeep::health(&settings()?).await,
        }
    })
}
