//! The two services on sharded MongoDB and Redis, all sharing this machine with the generator.

use anyhow::Result;
use linklet_testkit::{ADMIN_KEY, Cluster, Redis, Sandbox, Service};
use mongodb::{
    Client, Collection,
    bson::{Document, doc},
};

pub(crate) struct Installation {
    pub(crate) mongo: Cluster,
    pub(crate) redis: Redis,
    pub(crate) shortener: Service,
    pub(crate) redirector: Service,
}

impl Installation {
    pub(crate) async fn start(sandbox: &Sandbox) -> Self {
        let (mongo, redis) = tokio::join!(Cluster::sharded(sandbox), Redis::start(sandbox));
        let (store_url, cache_url) = (mongo.url("linklet"), redis.url());
        let settings = [
            ("STORE_URL", &*store_url),
            ("CACHE_URL", &cache_url),
            ("PUBLIC_URL", "https://s.example"),
            ("ADMIN_KEY", ADMIN_KEY),
        ];
        let shortener = Service::start(sandbox, "shortener", &settings).await;
        let redirector = Service::start(sandbox, "redirector", &settings).await;
        Self { mongo, redis, shortener, redirector }
    }

    /// Sharded and written like the links, but with no other index: what MongoDB can do at best.
    pub(crate) async fn bare_collection(&self) -> Result<Collection<Document>> {
        let url = self.mongo.url("?w=majority&journal=true&maxPoolSize=64");
        let client = Client::with_uri_str(url).await?;
        let shard = doc! { "shardCollection": "bare.links", "key": { "_id": "hashed" } };
        client.database("admin").run_command(shard).await?;
        Ok(client.database("bare").collection("links"))
    }
}
