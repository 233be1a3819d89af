//! The two stores behind the traits of `linklet_core::store`. No driver type leaves this crate.

mod bulkhead;
mod deferred;
mod imported;
mod mongo;
mod report;
mod sqlite;
mod url;

use std::sync::Arc;

use linklet_core::store::{Result, Store};

pub use self::{
    sqlite::backup::{backup, restore},
    url::{IfMissing, StoreUrl},
};

/// Opens the store without waiting for a server to answer.
pub async fn open(url: &StoreUrl, if_missing: IfMissing) -> Result<Arc<dyn Store>> {
    report::register_metrics();
    match url.clone() {
        StoreUrl::Sqlite(path) => Ok(Arc::new(sqlite::Sqlite::open(&path, if_missing)?)),
        StoreUrl::Mongo(url) => {
            let attempt = move || {
                let url = url.clone();
                async move { Ok(Arc::new(mongo::Mongo::open(&url).await?) as Arc<dyn Store>) }
            };
            deferred::open(attempt).await
        }
    }
}
