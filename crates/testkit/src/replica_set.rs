//! MongoDB processes, alone and in sets.

use std::process::Command;

use mongodb::{
    Client,
    bson::{Document, doc},
};

use crate::{MONGOD, Network, Process, Program, Proxy, Sandbox, eventually, free_port};

/// A `mongod` or a `mongos`.
pub struct Node {
    pub port: u16,
    pub process: Process,
    /// If there is one, every other process reaches this one through it.
    pub proxy: Option<Proxy>,
}

pub struct ReplicaSet {
    pub name: String,
    pub members: Vec<Node>,
}

impl Node {
    pub fn mongod(sandbox: &Sandbox, arguments: &[&str]) -> Self {
        Self::mongod_as(&MONGOD, sandbox, arguments)
    }

    pub fn mongod_as(program: &Program, sandbox: &Sandbox, arguments: &[&str]) -> Self {
        let mut command = program.command();
        command.arg("--dbpath").arg(sandbox.folder()).args(arguments);
        command.arg("--setParameter=ttlMonitorSleepSecs=5");
        Self::start(sandbox, command)
    }

    fn member(sandbox: &Sandbox, set: &str, role: &[&str]) -> Self {
        let replication =
            ["--replSet", set, "--oplogSize=990", "--setParameter=oplogBatchDelayMillis=20"];
        Self::mongod(sandbox, &[&replication, role].concat())
    }

    pub(crate) fn start(sandbox: &Sandbox, mut command: Command) -> Self {
        let port = free_port();
        command.args([
            "--bind_ip=127.0.0.1",
            &format!("--port={port}"),
            "--nounixsocket",
            "--quiet",
        ]);
        command.arg("--setParameter=diagnosticDataCollectionEnabled=false");
        Self { port, process: Process::start(sandbox, command), proxy: None }
    }

    pub fn address(&self) -> String {
        self.proxy.as_ref().map_or_else(|| format!("127.0.0.1:{}", self.port), Proxy::address)
    }

    /// For this process alone, whatever its role.
    pub async fn client(&self) -> Client {
        let options = "directConnection=true&serverSelectionTimeoutMS=2000";
        Client::with_uri_str(format!("mongodb://127.0.0.1:{}/?{options}", self.port)).await.unwrap()
    }

    async fn admin(&self, command: Document) -> mongodb::error::Result<Document> {
        self.client().await.database("admin").run_command(command).await
    }

    /// Repeats `command` until it succeeds.
    pub async fn insist(&self, command: Document) -> Document {
        self.process.listening_on(self.port).await;
        let mut reply = None;
        eventually(&command.to_string(), async || {
            reply = self.admin(command.clone()).await.ok();
            reply.is_some()
        })
        .await;
        reply.unwrap()
    }

    async fn says(&self, flag: &str) -> bool {
        let hello = async { self.admin(doc! { "hello": 1 }).await.ok()?.get_bool(flag).ok() };
        self.process.status().is_none() && hello.await == Some(true)
    }
}

impl ReplicaSet {
    /// Each of `members` is that member's own configuration, such as its tags.
    pub async fn start(sandbox: &Sandbox, name: &str, role: &[&str], members: &[Document]) -> Self {
        let nodes = members.iter().map(|_| Node::member(sandbox, name, role)).collect();
        Self::initiate(name, nodes, members).await
    }

    /// A shard of three members, each behind a proxy.
    pub(crate) async fn behind_proxies(sandbox: &Sandbox, name: &str) -> Self {
        let member = |_| {
            let node =
                Node::member(sandbox, name, &["--shardsvr", "--setParameter=enableTestCommands=1"]);
            Node { proxy: Some(Proxy::to(node.port)), ..node }
        };
        Self::initiate(name, (0..3).map(member).collect(), &vec![doc! {}; 3]).await
    }

    /// Cuts `member` off from the rest of a set that is behind proxies. `mongos` still reaches it.
    pub fn isolate(&self, member: &Node) {
        let (own, others): (Vec<_>, Vec<_>) =
            self.members.iter().partition(|it| it.port == member.port);
        for (side, other_side) in [(&own, &others), (&others, &own)] {
            let cut = Network::CutFrom(other_side.iter().map(|node| node.port).collect());
            side.iter().for_each(|node| node.proxy.as_ref().unwrap().set(cut.clone()));
        }
    }

    /// For a set that is behind proxies.
    pub fn set_network(&self, network: &Network) {
        self.members.iter().for_each(|node| node.proxy.as_ref().unwrap().set(network.clone()));
    }

    async fn initiate(name: &str, nodes: Vec<Node>, members: &[Document]) -> Self {
        let mut members = members.to_vec();
        for ((member, node), id) in members.iter_mut().zip(&nodes).zip(0..) {
            node.process.listening_on(node.port).await;
            member.extend(doc! { "_id": id, "host": node.address() });
        }
        let settings = doc! {
            "electionTimeoutMillis": 2000, "heartbeatIntervalMillis": 500, "chainingAllowed": false,
        };
        let config = doc! { "_id": name, "members": members, "settings": settings };
        nodes[0].insist(doc! { "replSetInitiate": config }).await;
        let set = Self { name: name.to_owned(), members: nodes };
        set.healthy().await;
        set
    }

    pub(crate) fn hosts(&self) -> String {
        self.members.iter().map(Node::address).collect::<Vec<_>>().join(",")
    }

    pub async fn client(&self) -> Client {
        Client::with_uri_str(format!("mongodb://{}", self.hosts())).await.unwrap()
    }

    pub async fn primary(&self) -> &Node {
        let mut primary = None;
        eventually("a primary", async || {
            for member in &self.members {
                if member.says("isWritablePrimary").await {
                    primary = Some(member);
                }
            }
            primary.is_some()
        })
        .await;
        primary.unwrap()
    }

    pub async fn secondaries(&self) -> Vec<&Node> {
        let primary = self.primary().await.port;
        self.members.iter().filter(|member| member.port != primary).collect()
    }

    /// Waits until there is a primary and every other member follows it.
    pub async fn healthy(&self) {
        for member in self.secondaries().await {
            let in_set =
                async || member.says("secondary").await || member.says("isWritablePrimary").await;
            eventually("a member to join", in_set).await;
        }
    }
}
