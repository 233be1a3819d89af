//! Whether a command goes to a server, or works straight on the store.

use anyhow::{Result, ensure};
use linklet_core::domains::PublicUrl;
use linklet_setup::Settings;

use crate::client::api::Api;

const VARIABLE: &str = "LINKLET_SERVER";

#[derive(clap::Args)]
pub(crate) struct Destination {
    /// The server to ask, with the key in LINKLET_KEY [default: none, but straight to the store]
    #[arg(long, value_name = "URL", env = VARIABLE, global = true)]
    pub(crate) server: Option<PublicUrl>,
}

impl Destination {
    pub(crate) fn api(&self, settings: &Settings) -> Result<Option<Api>> {
        self.server.clone().map(|server| Api::of_user(server, settings)).transpose()
    }
}

/// Someone who has named a server does not mean a store on their own machine.
pub(crate) fn needs_the_store(command: &str) -> Result<()> {
    ensure!(
        std::env::var_os(VARIABLE).is_none_or(|server| server.is_empty()),
        "{command} works on the store itself, so it cannot go to {VARIABLE}. Run it where the server runs, with \
         the server's settings and without that variable"
    );
    Ok(())
}
