//! The `shortener` service.

use std::{process::ExitCode, sync::Arc};

use clap::Parser;
use linklet_serve::{ConfigFile, Kind, Problem, Program, Server, Settings};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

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
        let routes = linklet_shortener::routes(&server, None)?;
        let no_visits =
            Problem::new(Kind::NotFound, "This is a shortener; a redirector answers short URLs.");
        server.serve(routes, Arc::new(no_visits), async {}).await
    })
}
