//! The `redirector` service.

use std::process::ExitCode;

use axum::Router;
use clap::Parser;
use linklet_redirector::Redirector;
use linklet_serve::Server;
use linklet_setup::{ConfigFile, Program, Settings};

/// Linklet's redirector: answers visits to short URLs. Needs LINKLET_STORE_URL.
#[derive(Parser)]
#[command(name = "redirector", version)]
struct Arguments {
    #[command(flatten)]
    config: ConfigFile,
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    Program::Redirector.run(async {
        let server = Server::start(Settings::load(Program::Redirector, &arguments.config)?).await?;
        Redirector::start(&server)?.serve(server, Router::new(), Box::pin(async {})).await
    })
}
