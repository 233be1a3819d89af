//! The `shortener` service.

use std::{process::ExitCode, sync::Arc};

use clap::Parser;
use linklet_serve::{Kind, Problem, Server};
use linklet_setup::{ConfigFile, Program, Settings};
use linklet_shortener::Shortener;

/// Linklet's shortener: serves the API. Needs LINKLET_STORE_URL and LINKLET_PUBLIC_URL.
#[derive(Parser)]
#[command(name = "shortener", version)]
struct Arguments {
    #[command(flatten)]
    config: ConfigFile,
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    Program::Shortener.run(async {
        let server = Server::start(Settings::load(Program::Shortener, &arguments.config)?).await?;
        let Shortener { app, routes } = Shortener::start(&server, None).await?;
        tracing::info!("sign-in is {}", linklet_shortener::sign_in_summary(&server.settings));
        let no_visits =
            Problem::new(Kind::NotFound, "This is a shortener; a redirector answers short URLs.");
        server.serve(routes, Arc::new(no_visits), async {}, app.stop()).await
    })
}
