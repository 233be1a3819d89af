//! The real binaries, as their users meet them.
#![allow(clippy::unwrap_used)]

/// Runs each scenario on one `linklet` with SQLite, and on the services with MongoDB and Redis.
macro_rules! in_both_forms {
    ($($scenario:ident),* $(,)?) => {$(
        mod $scenario {
            #[tokio::test]
            async fn sqlite() {
                super::$scenario(linklet_testkit::Backend::Sqlite).await;
            }

            #[tokio::test]
            #[ignore = "needs MongoDB and Redis: run `cargo xtask test`"]
            async fn cluster() {
                super::$scenario(linklet_testkit::Backend::Cluster).await;
            }
        }
    )*};
}

mod abuse;
mod access;
mod bad_input;
mod cdn;
mod changing;
mod cli;
mod clicks;
mod exporting;
mod finding;
mod gateway;
mod importing;
mod keys;
mod openapi;
mod pages;
mod redirects;
mod retries;
mod running;
mod servers;
mod tiers;
mod yourls;

use std::sync::Arc;

use linklet_core::store::Store;
use linklet_store::IfMissing;
use linklet_testkit::App;

const URL: &str = "https://example.com/page";
const OTHER_URL: &str = "https://example.com/other";

async fn store_of(app: &App) -> Arc<dyn Store> {
    linklet_store::open(&app.store_url.parse().unwrap(), IfMissing::Refuse).await.unwrap()
}
