//! `cargo xtask`: the commands for working on Linklet.

mod chaos;
mod dist;
mod needs;
mod test;

use std::{env, fs, os::unix::process::CommandExt, path::Path, process::Command};

use anyhow::{Context, Result, anyhow, ensure};
use clap::Parser;
use linklet_programs::{MONGOD, MONGOS, REDIS, built};

/// The commands for working on Linklet.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run the tests, against real servers, which are installed if need be
    Test {
        /// Add the whole fault suite, all tests of the page, Firefox, generated clients, the benchmark's smoke run and the deployment checks
        #[arg(long, conflicts_with = "filter")]
        all: bool,
        /// Run only the Rust tests whose names hold this, from the whole fault suite too
        filter: Option<String>,
    },
    /// Run random schedules of faults against a cluster, and check what its clients saw
    Chaos {
        /// Start no new seed after this long
        #[arg(long, default_value_t = 5)]
        minutes: u64,
        /// Run just this one
        #[arg(long, conflicts_with = "minutes")]
        seed: Option<u64>,
    },
    /// Let a coverage-guided fuzzer look for requests that the visit loop and hyper treat differently
    Fuzz {
        #[arg(long, default_value_t = 5)]
        minutes: u64,
    },
    /// Run sharded MongoDB, Redis, both services and the gateway on loopback until Ctrl-C
    Cluster,
    /// Pack the programs, the manual and the deployment files into an archive in target/dist
    Dist {
        /// Such as x86_64-unknown-linux-musl
        #[arg(long, value_name = "TRIPLE")]
        target: Option<String>,
    },
    /// Measure speed and memory against their targets; see `cargo xtask bench --help`
    #[command(disable_help_flag = true)]
    Bench {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
}

fn main() -> Result<()> {
    env::set_current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."))?;
    match Task::parse() {
        Task::Test { all, filter } => test::run(all, filter.as_deref()),
        Task::Chaos { minutes, seed } => chaos::run(minutes, seed),
        Task::Fuzz { minutes } => fuzz(minutes),
        Task::Cluster => cluster(),
        Task::Dist { target } => dist::run(target.as_deref()),
        Task::Bench { arguments } => bench(&arguments),
    }
}

fn cluster() -> Result<()> {
    for program in [MONGOD, MONGOS, REDIS] {
        program.find().map_err(|why| anyhow!(why))?;
    }
    succeed(&mut cargo(&["build", "--workspace", "--bins"]))?;
    Err(built("cluster").exec()).context("cannot run the cluster")
}

fn bench(arguments: &[String]) -> Result<()> {
    if arguments.iter().any(|argument| ["--smoke", "--help"].contains(&&**argument)) {
        // With `--tests`, dependencies have the features that `cargo test` has built them with.
        succeed(&mut cargo(&["build", "--workspace", "--bins", "--tests"]))?;
        return succeed(built("loadtest").args(arguments));
    }
    succeed(&mut cargo(&["build", "--workspace", "--bins", "--profile=dist"]))?;
    let run = ["run", "--quiet", "--bin=loadtest", "--profile=dist", "--"];
    succeed(cargo(&run).args(arguments))
}

/// The inputs that it keeps, and any that fails, stay in `target/fuzz`.
fn fuzz(minutes: u64) -> Result<()> {
    fs::create_dir_all("target/fuzz/corpus")?;
    let mut run = cargo(&[
        "run",
        "--package=linklet-serve",
        "--example=fuzz",
        "--features=fuzz",
        "--target-dir=target/fuzz",
        "--",
    ]);
    run.args([
        "target/fuzz/corpus",
        "-artifact_prefix=target/fuzz/",
        "-dict=crates/serve/tests/fuzz/words.txt",
        "-max_len=1024",
    ]);
    run.arg(format!("-max_total_time={}", minutes * 60));
    succeed(run.env("RUSTC_WRAPPER", fs::canonicalize("crates/xtask/src/instrument.sh")?))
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
