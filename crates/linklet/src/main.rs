//! `linklet`: both services in one process, and the command line.

mod first_key;
mod keys;
mod serve;
mod upkeep;

use std::{path::PathBuf, process::ExitCode};

use clap::{Parser, Subcommand};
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
    /// Issue, list and revoke keys, straight on the store
    #[command(subcommand)]
    Keys(keys::Command),
    /// Copy the SQLite store to a new file, also while it is in use
    Backup { file: PathBuf },
    /// Succeed if the server at LINKLET_LISTEN is ready, as a container's health check
    Health,
}

fn main() -> ExitCode {
    let Arguments { config, command } = Arguments::parse();
    let settings = || Settings::load(Program::Linklet, &config);
    Program::Linklet.run(async {
        match command {
            None => serve::run(settings()?).await,
            Some(Command::Keys(command)) => command.run(&settings()?).await,
            Some(Command::Backup { file }) => upkeep::backup(&settings()?, &file).await,
            Some(Command::Health) => upkeep::health(&settings()?).await,
        }
    })
}
