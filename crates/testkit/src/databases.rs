//! Lends out databases of the shared cluster.
//!
//! Sharding and indexing a new database costs more than most tests do, and every database that is
//! left behind keeps the servers busy. So one that is given back is emptied and lent again. That also
//! forgets its migrations, which run again and find little to do.

use mongodb::{
    Client,
    bson::{Document, doc},
};
use parking_lot::Mutex;

use crate::{Cluster, Sandbox, eventually, unique_name};

static RETURNED: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Loan(String);

/// The URL of a database without documents, which is the sandbox's own until that ends.
pub(crate) async fn borrow(sandbox: &Sandbox) -> String {
    let cluster = Cluster::shared().await;
    let returned = RETURNED.lock().pop();
    if let Some(name) = &returned {
        empty(&cluster.client().await, name).await;
    }
    let name = returned.unwrap_or_else(unique_name);
    let url = cluster.url(&name);
    sandbox.keep(Loan(name));
    url
}

async fn empty(client: &Client, name: &str) {
    // A write goes on after its sender is killed: first in `mongos`, and then in a shard.
    for in_mongos in [true, false] {
        let running = [
            doc! { "$currentOp": { "allUsers": true, "localOps": in_mongos } },
            doc! { "$match": { "active": true, "ns": { "$regex": format!(r"^{name}(\.|$)") } } },
        ];
        eventually("the last test's commands to end", async || {
            let mut found = client.database("admin").aggregate(running.clone()).await.unwrap();
            !found.advance().await.unwrap()
        })
        .await;
    }
    let db = client.database(name);
    for collection in db.list_collection_names().await.unwrap() {
        db.collection::<Document>(&collection).delete_many(doc! {}).await.unwrap();
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        // A test that failed may have left anything behind.
        if !std::thread::panicking() {
            RETURNED.lock().push(std::mem::take(&mut self.0));
        }
    }
}
