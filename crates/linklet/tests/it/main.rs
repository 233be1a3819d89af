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
mod app_files;
mod audiences;
mod authorities;
mod backups;
mod bad_input;
mod blocks;
mod browser;
mod buckets;
mod bulk_edits;
mod campaigns;
mod cards;
mod catching_up;
mod cdn;
mod changing;
mod cli;
mod clicks;
mod damage;
mod directory;
mod doctor;
mod domains;
mod double_clicks;
mod dub;
mod erasing;
mod exporting;
mod finding;
mod formats;
mod from_afar;
mod gateway;
mod go_links;
mod guarded;
mod handover;
mod hanging_up;
mod history;
mod hosts;
mod identity;
mod importing;
mod jobs;
mod keys;
mod large_files;
mod large_links;
mod moving;
mod names;
mod nginx;
mod old_servers;
mod openapi;
mod pages;
mod passes;
mod policies;
mod preconditions;
mod providers;
mod qr_codes;
mod receiver;
mod receivers;
mod recipes;
mod redirects;
mod renaming;
mod reports;
mod restoring;
mod retries;
mod revoking;
mod routing;
mod running;
mod searching;
mod servers;
mod shared_reports;
mod sharing;
mod shlink;
mod signing_in;
mod sorting;
mod starting;
mod states;
mod store_errors;
mod teams;
mod tiers;
mod tracing;
mod undoing;
mod updating;
mod upgrading;
mod visit_stream;
mod web_page;
mod webhooks;
mod workbooks;
mod yourls;
mod zones;

use std::sync::Arc;

use linklet_core::store::Store;
use linklet_store::IfMissing;
use linklet_testkit::{ADMIN_KEY, Answer, App, Backend, Call, Provider, Service, eventually};
use serde_json::Value;

const URL: &str = "https://example.com/page";
const OTHER_URL: &str = "https://example.com/other";
const BROWSER: &str = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0";

/// Makes a link to [`URL`] under this alias, with further fields.
fn create_as(app: &App, alias: &str, mut fields: Value) -> Call {
    let all = fields.as_object_mut().unwrap();
    all.entry("longUrl").or_insert(URL.into());
    all.insert("alias".into(), alias.into());
    app.create(fields)
}

/// The same, for the admin, and it must succeed.
async fn make(app: &App, alias: &str, fields: Value) -> Answer {
    create_as(app, alias, fields).key(ADMIN_KEY).await.expect(201)
}

async fn with_provider(backend: Backend, more: &[(&str, &str)]) -> (App, Provider) {
    let provider = Provider::start().await;
    (App::start(backend, &[&provider.settings(), more].concat()).await, provider)
}

/// Gives a team a member, as the admin.
async fn add_member(app: &App, team: &str, member: &str, role: &str) -> Answer {
    let call = app.api().call("PUT", &format!("/v1/owners/{team}/members/{member}"));
    call.body(serde_json::json!({ "role": role })).key(ADMIN_KEY).await
}

/// One field of each item of a list.
fn each<'a>(list: &'a Answer, field: &str) -> Vec<&'a str> {
    list.items().iter().map(|item| item[field].as_str().unwrap()).collect()
}

/// A visit by a person.
fn click(redirector: &Service, path: &str) -> Call {
    redirector.visit(path).header("user-agent", BROWSER)
}

/// The report for this query, once it has so many clicks.
async fn report_at(app: &App, query: &str, clicks: u64) -> Value {
    let read =
        async || app.api().get(&format!("/v1/stats?{query}")).key(ADMIN_KEY).await.expect(200).json;
    eventually("the clicks", async || read().await["clicks"].as_u64() >= Some(clicks)).await;
    let report = read().await;
    assert_eq!(report["clicks"], clicks, "{report}");
    report
}

/// A report's list, as an object from each name to its clicks.
fn by_name(list: &Value) -> Value {
    let rows = list.as_array().unwrap().iter();
    rows.map(|row| (row["name"].as_str().unwrap(), row["clicks"].clone())).collect()
}

async fn database_of(app: &App) -> mongodb::Database {
    mongodb::Client::with_uri_str(&app.store_url).await.unwrap().default_database().unwrap()
}

/// Changes the store behind Linklet's back, by whichever of the two fits it.
async fn tamper(app: &App, sql: &str, command: mongodb::bson::Document) {
    match app.store_url.strip_prefix("sqlite:") {
        Some(path) => rusqlite::Connection::open(path).unwrap().execute_batch(sql).unwrap(),
        None => {
            let reply = database_of(app).await.run_command(command).await.unwrap();
            assert!(!reply.contains_key("writeErrors"), "{reply}");
        }
    }
}

async fn store_of(app: &App) -> Arc<dyn Store> {
    linklet_store::open(&app.store_url.parse().unwrap(), IfMissing::Refuse).await.unwrap()
}
