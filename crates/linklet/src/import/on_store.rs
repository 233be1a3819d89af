//! An import straight into the store.

use std::{io::Read, sync::Arc};

use anyhow::{Context as _, Result, anyhow};
use linklet_app::{Context, Failure, import::Mode};
use linklet_core::store::Store;
use linklet_setup::{Backends, Settings};
use linklet_store::{IfMissing, StoreUrl};
use linklet_transfer::{Report, Rules};
use tokio::sync::mpsc;

use super::progress::Progress;

/// With `may_create`, it makes the store if there is none.
pub(super) async fn import(
    settings: &Settings,
    file: Box<dyn Read + Send>,
    rules: Rules,
    (mode, may_create): (Mode, bool),
    progress: &mut Progress,
) -> Result<Report> {
    let store = match (mode.dry_run, may_create) {
        (true, _) => store_or_empty_one(settings).await?,
        (false, true) => Backends::prepared_store(settings).await?,
        (false, false) => Backends::migrated_store(settings).await.map_err(|why| {
            anyhow!("{why:#}. To import on a server, set LINKLET_SERVER; to make a store that is not there yet, add --create-store")
        })?,
    };
    progress.announce(format_args!("the store {}", settings.store_url));
    let (app, cx) = (linklet_shortener::app(settings, store.clone()), Context::operator());
    // SQLite pays by the transaction; MongoDB must finish a batch within its deadline.
    let batch = if matches!(settings.store_url, StoreUrl::Sqlite(_)) { 14_000 } else { 1000 };
    let (steps, mut told) = mpsc::channel(2);
    let show = async {
        while let Some(step) = told.recv().await {
            progress.show(step);
        }
    };
    let (report, ()) = tokio::join!(
        linklet_transfer::import((&app, &cx), file, rules, (mode, batch), steps),
        show
    );
    let mut report = match report {
        Err(failure @ Failure::Store(_)) => {
            Err(failure).context("the import stopped; run it again to go on")?
        }
        report => report?,
    };
    if !mode.dry_run
        && settings.admin_key.is_none()
        && app.access.keys(&cx).await.is_ok_and(|keys| keys.is_empty())
    {
        report
            .notes
            .push("This store has no key yet: linklet keys create --owner admin --admin".into());
    }
    store.close().await;
    Ok(report)
}

/// A dry run on a store that is yet to be made gets an empty one in memory.
async fn store_or_empty_one(settings: &Settings) -> Result<Arc<dyn Store>> {
    if !matches!(&settings.store_url, StoreUrl::Sqlite(path) if !path.exists()) {
        let store = linklet_store::open(&settings.store_url, IfMissing::Refuse).await?;
        if store.is_prepared().await? {
            return Ok(store);
        }
    }
    let store = linklet_store::open(&StoreUrl::in_memory(), IfMissing::Create).await?;
    store.prepare().await?;
    Ok(store)
}
