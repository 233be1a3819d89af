//! Whole MongoDB deployments.

use futures_util::future::{join, join_all};
use mongodb::{
    Client,
    bson::{Document, doc},
};
use tokio::sync::OnceCell;

use crate::{MONGOS, Node, ReplicaSet, Sandbox};

pub struct Cluster {
    /// Where clients connect: the `mongos`, or a lone `mongod`. Empty for a plain replica set.
    pub routers: Vec<Node>,
    pub shards: Vec<ReplicaSet>,
    pub config: Option<ReplicaSet>,
    sandbox: Sandbox,
}

impl Cluster {
    /// One sharded cluster for all tests of a binary that do it no harm. Each of its two shards has
    /// one member: secondaries would repeat all of the work, and only the fault suite looks at them.
    pub async fn shared() -> &'static Self {
        static SHARED: OnceCell<Cluster> = OnceCell::const_new();
        SHARED.get_or_init(async || Self::sharded_with(&Sandbox::new(), &[doc! {}]).await).await
    }

    /// A config server, two shards of three members, and a `mongos`.
    pub async fn sharded(sandbox: &Sandbox) -> Self {
        Self::sharded_with(sandbox, &vec![doc! {}; 3]).await
    }

    /// The same, with a configuration for each member of a shard.
    pub async fn sharded_with(sandbox: &Sandbox, members: &[Document]) -> Self {
        let shard = |name| ReplicaSet::start(sandbox, name, &["--shardsvr"], members);
        Self::of(sandbox, join_all(["shard0", "shard1"].map(shard))).await
    }

    /// The same as [`Cluster::sharded`], with a proxy before each member of the first shard.
    pub async fn sharded_behind_proxies(sandbox: &Sandbox) -> Self {
        let members = vec![doc! {}; 3];
        let second = ReplicaSet::start(sandbox, "shard1", &["--shardsvr"], &members);
        let shards = join(ReplicaSet::behind_proxies(sandbox, "shard0"), second);
        Self::of(sandbox, async { <[_; 2]>::from(shards.await).into() }).await
    }

    async fn of(sandbox: &Sandbox, shards: impl Future<Output = Vec<ReplicaSet>>) -> Self {
        let one = [doc! {}];
        let config = ReplicaSet::start(sandbox, "config", &["--configsvr"], &one);
        let (config, shards) = join(config, shards).await;
        let mut cluster = Self { config: Some(config), ..Self::empty(sandbox) };
        cluster.add_router().await;
        for shard in shards {
            cluster.add_shard(shard).await;
        }
        cluster
    }

    pub async fn replica_set(sandbox: &Sandbox) -> Self {
        let set = ReplicaSet::start(sandbox, "set", &[], &vec![doc! {}; 3]).await;
        Self { shards: vec![set], ..Self::empty(sandbox) }
    }

    pub async fn lone(sandbox: &Sandbox) -> Self {
        let server = Node::mongod(sandbox, &[]);
        server.insist(doc! { "ping": 1 }).await;
        Self { routers: vec![server], ..Self::empty(sandbox) }
    }

    fn empty(sandbox: &Sandbox) -> Self {
        Self { routers: Vec::new(), shards: Vec::new(), config: None, sandbox: sandbox.clone() }
    }

    pub async fn add_router(&mut self) {
        let mut command = MONGOS.command();
        command.arg(format!("--configdb=config/{}", self.config.as_ref().unwrap().hosts()));
        let router = Node::start(&self.sandbox, command);
        router.insist(doc! { "ping": 1 }).await;
        self.routers.push(router);
    }

    pub async fn add_shard(&mut self, shard: ReplicaSet) {
        self.routers[0]
            .insist(doc! { "addShard": format!("{}/{}", shard.name, shard.hosts()) })
            .await;
        self.shards.push(shard);
    }

    pub fn url(&self, database: &str) -> String {
        let routers: Vec<_> = self.routers.iter().map(Node::address).collect();
        let hosts = if routers.is_empty() { self.shards[0].hosts() } else { routers.join(",") };
        format!("mongodb://{hosts}/{database}")
    }

    pub async fn client(&self) -> Client {
        Client::with_uri_str(self.url("")).await.unwrap()
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.config.iter().chain(&self.shards).flat_map(|set| &set.members).chain(&self.routers)
    }

    /// Starts whatever was killed, and waits until all is well.
    pub async fn revive(&self) {
        let dead = self.nodes().filter(|node| node.process.status().is_some());
        dead.for_each(|node| node.process.restart());
        join_all(self.config.iter().chain(&self.shards).map(ReplicaSet::healthy)).await;
        join_all(self.routers.iter().map(|router| router.insist(doc! { "ping": 1 }))).await;
    }

    /// What MongoDB itself makes of `id` for a hashed shard key.
    pub async fn hashed_key(&self, id: &str) -> i64 {
        let pipeline = [doc! { "$documents": [{ "key": { "$toHashedIndexKey": id } }] }];
        let mut cursor = self.client().await.database("admin").aggregate(pipeline).await.unwrap();
        assert!(cursor.advance().await.unwrap());
        cursor.current().get_i64("key").unwrap()
    }
}
