//! `cargo xtask`: the commands for working on Linklet.

mod cluster;
mod test;

use std::{env, path::Path, process::Command};

use anyhow::{Context, Result, ensure};
use clap::Parser;

/// The commands for working on Linklet.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run every test, against real servers, which are installed if need be
    Test {
        /// Run only the tests whose names hold this
        filter: Option<String>,
    },
    /// Run sharded MongoDB, Redis and both services on loopback until Ctrl-C
    Cluster,
}

#[tokio::main]
async fn main() -> Result<()> {
    env::set_current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."))?;
    match Task::parse() {
        Task::Test { filter } => test::run(filter.as_deref()),
        Task::Cluster => cluster::run().await,
    }
}

fn cargo(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO"));
    // `cargo run` set these for this program. Build scripts that watch them would run again.
    let own = |name: &String| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for name in env::vars().map(|(name, _)| name).filter(own) {
        command.env_remove(name);
    }
    command.args(arguments);
    command
}

fn succeed(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status = command.status().with_context(|| format!("cannot run {program}"))?;
    ensure!(status.success(), "{program} ended with {status}");
    Ok(())
}
