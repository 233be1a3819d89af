//! Redis, alone and as a cluster.

use redis::{FromRedisValue, RedisResult};

use crate::{Process, Program, REDIS, Sandbox, eventually, free_port};

pub struct Redis {
    pub port: u16,
    pub process: Process,
}

/// Three primaries, and then a replica of each.
pub struct RedisCluster {
    pub nodes: Vec<Redis>,
}

/// A primary, its replica, and three sentinels that watch them under the name `links`.
pub struct Sentinels {
    pub primary: Redis,
    pub replica: Redis,
    pub sentinels: Vec<Redis>,
}

impl Redis {
    pub async fn replica_of(primary: &Self, program: &Program, sandbox: &Sandbox) -> Self {
        primary.run::<()>("CONFIG SET repl-diskless-sync-delay 0").await.unwrap();
        let arguments = ["--replicaof", "127.0.0.1", &primary.port.to_string()];
        let replica = Self::start_as(program, sandbox, &arguments).await;
        replica.reports("INFO replication", "master_link_status:up").await;
        replica
    }

    /// It saves only when told to, so a restart brings back the last `SAVE`.
    pub async fn start(sandbox: &Sandbox) -> Self {
        Self::start_with(sandbox, &[]).await
    }

    pub async fn start_with(sandbox: &Sandbox, arguments: &[&str]) -> Self {
        Self::start_as(&REDIS, sandbox, arguments).await
    }

    /// Redis itself, or Valkey.
    pub async fn start_as(program: &Program, sandbox: &Sandbox, arguments: &[&str]) -> Self {
        let (port, mut command) = (free_port(), program.command());
        command.args(["--bind", "127.0.0.1", "--port", &port.to_string(), "--save", "", "--dir"]);
        command.arg(sandbox.folder()).args(arguments);
        let process = Process::start(sandbox, command);
        process.listening_on(port).await;
        Self { port, process }
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    /// Runs a command whose words are parted by spaces.
    pub async fn run<T: FromRedisValue>(&self, line: &str) -> RedisResult<T> {
        let mut connection =
            redis::Client::open(self.url())?.get_multiplexed_async_connection().await?;
        let words: Vec<_> = line.split(' ').collect();
        redis::cmd(words[0]).arg(&words[1..]).query_async(&mut connection).await
    }

    /// The cache entry of a link.
    pub async fn entry(&self, code: &str) -> Option<String> {
        self.run(&format!("GET {}", self.key(&format!("1:{code}")).await?)).await.ok()?
    }

    /// Says whether it was there. `rest` is what follows the store's own prefix.
    pub async fn delete(&self, rest: &str) -> bool {
        let Some(key) = self.key(rest).await else { return false };
        self.run(&format!("DEL {key}")).await == Ok(1)
    }

    async fn key(&self, rest: &str) -> Option<String> {
        self.run::<Vec<String>>(&format!("KEYS linklet:*.????:{rest}")).await.ok()?.pop()
    }

    /// Waits until the answer to `line` holds `text`.
    pub async fn reports(&self, line: &str, text: &str) {
        let holds =
            async || self.run::<String>(line).await.is_ok_and(|answer| answer.contains(text));
        eventually(&format!("{line} to report {text}"), holds).await;
    }
}

impl RedisCluster {
    pub async fn start(sandbox: &Sandbox) -> Self {
        let (mut nodes, mut buses) = (Vec::new(), Vec::new());
        for _ in 0..6 {
            let bus = free_port().to_string();
            let options = "--cluster-enabled yes --cluster-node-timeout 2000 \
                --cluster-replica-validity-factor 0 --repl-diskless-sync-delay 0 --cluster-port";
            let arguments: Vec<_> = options.split(' ').chain([&*bus]).collect();
            nodes.push(Redis::start_with(sandbox, &arguments).await);
            buses.push(bus);
        }
        for (node, slots) in nodes.iter().zip(["0 5460", "5461 10922", "10923 16383"]) {
            node.run::<()>(&format!("CLUSTER ADDSLOTSRANGE {slots}")).await.unwrap();
        }
        for node in &nodes[1..] {
            let meet = format!("CLUSTER MEET 127.0.0.1 {} {}", nodes[0].port, buses[0]);
            node.run::<()>(&meet).await.unwrap();
        }
        for (primary, replica) in nodes.iter().zip(&nodes[3..]) {
            let id: String = primary.run("CLUSTER MYID").await.unwrap();
            replica.reports(&format!("CLUSTER REPLICATE {id}"), "OK").await;
            replica.reports("INFO replication", "master_link_status:up").await;
        }
        for node in &nodes {
            node.reports("CLUSTER INFO", "cluster_state:ok").await;
            let knows_replicas = async || {
                node.run::<String>("CLUSTER NODES").await.unwrap().matches("slave").count() == 3
            };
            eventually("the cluster to settle", knows_replicas).await;
        }
        Self { nodes }
    }

    pub fn url(&self) -> String {
        let hosts: Vec<_> =
            self.nodes.iter().map(|node| format!("127.0.0.1:{}", node.port)).collect();
        format!("redis+cluster://{}", hosts.join(","))
    }
}

impl Sentinels {
    pub async fn start(program: &Program, sandbox: &Sandbox) -> Self {
        let primary = Redis::start_as(program, sandbox, &[]).await;
        let (replica, mut sentinels) =
            (Redis::replica_of(&primary, program, sandbox).await, Vec::new());
        for _ in 0..3 {
            let (port, file, mut command) =
                (free_port(), sandbox.folder().join("sentinel.conf"), program.command());
            let settings = format!(
                "bind 127.0.0.1\nport {port}\nsentinel monitor links 127.0.0.1 {} 2\n\
                 sentinel down-after-milliseconds links 1000\nsentinel failover-timeout links 3000\n",
                primary.port
            );
            std::fs::write(&file, settings).unwrap();
            command.arg(file).arg("--sentinel");
            sentinels.push(Redis { port, process: Process::start(sandbox, command) });
        }
        for sentinel in &sentinels {
            sentinel.reports("INFO sentinel", "slaves=1,sentinels=3").await;
        }
        Self { primary, replica, sentinels }
    }

    pub fn url(&self) -> String {
        let hosts: Vec<_> =
            self.sentinels.iter().map(|node| format!("127.0.0.1:{}", node.port)).collect();
        format!("redis+sentinel://{}/links", hosts.join(","))
    }
}
