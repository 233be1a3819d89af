//! One Redis or a Redis Cluster, behind one face.

use std::{collections::HashMap, str::FromStr, time::Duration};

use linklet_core::{Invalid, refuse};
use redis::{
    AsyncConnectionConfig, Client, Cmd, FromRedisValue, RedisResult, aio::MultiplexedConnection,
    cluster::ClusterClient, cluster_async::ClusterConnection,
};

/// A checked `LINKLET_CACHE_URL`. It cannot be printed, as it may hold a password.
#[derive(Clone)]
pub struct CacheUrl(Servers);

#[derive(Clone)]
enum Servers {
    One(Box<Client>),
    Cluster(Box<ClusterClient>),
}

#[derive(Clone)]
pub(super) enum Connection {
    One(MultiplexedConnection),
    Cluster(ClusterConnection),
}

const CONNECT_TIMEOUT: Duration = Duration::from_secs(1);

impl CacheUrl {
    pub(super) async fn connect(&self) -> RedisResult<Connection> {
        Ok(match &self.0 {
            Servers::One(client) => {
                // Callers set their own deadlines.
                let config = AsyncConnectionConfig::new()
                    .set_connection_timeout(Some(CONNECT_TIMEOUT))
                    .set_response_timeout(None);
                Connection::One(client.get_multiplexed_async_connection_with_config(&config).await?)
            }
            Servers::Cluster(client) => Connection::Cluster(client.get_async_connection().await?),
        })
    }
}

impl FromStr for CacheUrl {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let servers = match text.split_once("://") {
            Some(("redis" | "rediss", _)) => Client::open(text).map(|one| Servers::One(one.into())),
            Some((scheme @ ("redis+cluster" | "rediss+cluster"), rest)) => {
                let scheme = scheme.trim_end_matches("+cluster");
                let (user, hosts) = rest.split_at(rest.rfind('@').map_or(0, |at| at + 1));
                let nodes =
                    hosts.split(',').map(|host| format!("{scheme}://{user}{}", host.trim()));
                let builder = ClusterClient::builder(nodes).connection_timeout(CONNECT_TIMEOUT);
                let builder = builder.response_timeout(CONNECT_TIMEOUT).retries(2);
                builder.build().map(|cluster| Servers::Cluster(cluster.into()))
            }
            _ => refuse!(
                "must start with redis://, rediss://, redis+cluster:// or rediss+cluster://"
            ),
        };
        let advice = "percent-encode any of :/?#[]@% in the password";
        servers.map(Self).map_err(|_| Invalid(format!("is not a Redis URL; {advice}")))
    }
}

impl Connection {
    pub(super) async fn run<T: FromRedisValue>(mut self, command: Cmd) -> RedisResult<T> {
        match &mut self {
            Self::One(connection) => command.query_async(connection).await,
            Self::Cluster(connection) => command.query_async(connection).await,
        }
    }

    /// The replication ids of the primaries, which change when one restarts or is replaced.
    pub(super) async fn lineage(&self) -> RedisResult<Vec<String>> {
        let mut info = redis::cmd("INFO");
        info.arg("replication");
        let reports: Vec<String> = match self {
            Self::One(_) => vec![self.clone().run(info).await?],
            Self::Cluster(_) => {
                self.clone().run::<HashMap<String, String>>(info).await?.into_values().collect()
            }
        };
        // A primary that was demoted shares its successor's id, so its role counts as well.
        let telling = |line: &&str| line.starts_with("master_replid:") || line.starts_with("role:");
        let mut lineage: Vec<String> =
            reports.iter().map(|report| report.lines().filter(telling).collect()).collect();
        lineage.sort();
        Ok(lineage)
    }

    /// Milliseconds since 1970.
    pub(super) async fn clock(&self) -> RedisResult<i64> {
        // As a script, because a cluster would send a plain TIME to every node.
        let mut time = redis::cmd("EVAL");
        time.arg("return redis.call('TIME')").arg(1).arg("linklet:clock");
        let (seconds, micros): (i64, i64) = self.clone().run(time).await?;
        Ok(seconds * 1000 + micros / 1000)
    }
}
