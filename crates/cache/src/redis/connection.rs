//! One Redis, a Redis Cluster or the primary that Sentinel names, behind one interface.

use std::{collections::HashMap, io, str::FromStr, sync::Arc, time::Duration};

use linklet_core::{Invalid, refuse};
use redis::{
    AsyncConnectionConfig, Client, Cmd, FromRedisValue, RedisResult, TlsCertificates,
    aio::MultiplexedConnection, cluster::ClusterClient, cluster_async::ClusterConnection,
    sentinel::SentinelClient,
};
use tokio::sync::Mutex;

use super::sentinel;

/// A checked `LINKLET_CACHE_URL`. It cannot be printed, as it may hold a password.
#[derive(Clone)]
pub struct CacheUrl(Servers);

#[derive(Clone)]
enum Servers {
    One(Box<Client>),
    Cluster(Box<ClusterClient>),
    Sentinel(Arc<Mutex<SentinelClient>>),
}

#[derive(Clone)]
pub(super) enum Connection {
    One(MultiplexedConnection),
    Cluster(ClusterConnection),
}

const CONNECT_TIMEOUT: Duration = Duration::from_secs(1);
/// Before it, a script that has read the time may not write.
const OLDEST_VERSION: u32 = 5;
pub(super) const TOO_OLD: &str = "is too old; Linklet needs Redis";

impl CacheUrl {
    /// `authorities` are in PEM. With TLS, they are trusted in place of the system's.
    pub fn new(text: &str, authorities: Option<String>) -> Result<Self, Invalid> {
        let trusted = authorities
            .filter(|_| text.starts_with("rediss"))
            .map(|pem| TlsCertificates { client_tls: None, root_cert: Some(pem.into()) });
        let servers = match text.split_once("://") {
            Some(("redis" | "rediss", _)) => {
                let client = trusted
                    .map_or_else(|| Client::open(text), |it| Client::build_with_tls(text, it));
                client.map(|one| Servers::One(one.into()))
            }
            Some((scheme @ ("redis+cluster" | "rediss+cluster"), rest)) => {
                let scheme = scheme.trim_end_matches("+cluster");
                let (user, hosts) = rest.split_at(rest.rfind('@').map_or(0, |at| at + 1));
                let nodes =
                    hosts.split(',').map(|host| format!("{scheme}://{user}{}", host.trim()));
                let builder = ClusterClient::builder(nodes).connection_timeout(CONNECT_TIMEOUT);
                let builder = builder.response_timeout(CONNECT_TIMEOUT).retries(2);
                let builder = trusted.into_iter().fold(builder, |builder, it| builder.certs(it));
                builder.build().map(|cluster| Servers::Cluster(cluster.into()))
            }
            Some((scheme @ ("redis+sentinel" | "rediss+sentinel"), rest)) => {
                let client = sentinel::client(scheme.trim_end_matches("+sentinel"), rest, trusted)?;
                client.map(|client| Servers::Sentinel(Arc::new(client.into())))
            }
            _ => refuse!(
                "must start with redis://, redis+cluster:// or redis+sentinel://, or rediss for TLS"
            ),
        };
        let advice = "percent-encode any of :/?#[]@% in the password";
        servers.map(Self).map_err(|_| Invalid(format!("is not a Redis URL; {advice}")))
    }

    pub(super) async fn connect(&self) -> RedisResult<Connection> {
        let client = match &self.0 {
            Servers::Cluster(client) => {
                return client.get_async_connection().await.map(Connection::Cluster);
            }
            Servers::Sentinel(sentinels) => &sentinels.lock().await.async_get_client().await?,
            Servers::One(client) => &**client,
        };
        // Callers set their own deadlines.
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(CONNECT_TIMEOUT))
            .set_response_timeout(None);
        client.get_multiplexed_async_connection_with_config(&config).await.map(Connection::One)
    }
}

impl FromStr for CacheUrl {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        Self::new(text, None)
    }
}

impl Connection {
    pub(super) async fn run<T: FromRedisValue>(mut self, command: Cmd) -> RedisResult<T> {
        match &mut self {
            Self::One(connection) => command.query_async(connection).await,
            Self::Cluster(connection) => command.query_async(connection).await,
        }
    }

    /// One section of `INFO`, from each primary.
    pub(super) async fn info(self, section: &str) -> RedisResult<Vec<String>> {
        let mut info = redis::cmd("INFO");
        info.arg(section);
        Ok(match self {
            Self::One(_) => vec![self.run(info).await?],
            Self::Cluster(_) => {
                self.run::<HashMap<String, String>>(info).await?.into_values().collect()
            }
        })
    }

    pub(super) async fn check_version(&self) -> RedisResult<()> {
        let reports = self.clone().info("server").await?;
        let lines = reports.iter().flat_map(|report| report.lines());
        let is_too_old = |version: &&str| {
            version
                .split('.')
                .next()
                .and_then(|major| major.parse::<u32>().ok())
                .is_some_and(|it| it < OLDEST_VERSION)
        };
        match lines.filter_map(|line| line.strip_prefix("redis_version:")).find(is_too_old) {
            Some(version) => Err(io::Error::other(format!(
                "Redis {version} {TOO_OLD} {OLDEST_VERSION}.0 or later"
            ))
            .into()),
            None => Ok(()),
        }
    }

    /// The replication ids of the primaries, which change when one restarts or is replaced.
    pub(super) async fn replication_ids(&self) -> RedisResult<Vec<String>> {
        let reports = self.clone().info("replication").await?;
        // After a failover, an endpoint may keep old connections to what is now a replica.
        if matches!(self, Self::One(_)) && reports[0].contains("role:slave") {
            return Err(io::Error::other("the server is a replica").into());
        }
        // A primary that was demoted shares its successor's id, so its role counts as well.
        let identifies =
            |line: &&str| line.starts_with("master_replid:") || line.starts_with("role:");
        let mut replication_ids: Vec<String> =
            reports.iter().map(|report| report.lines().filter(identifies).collect()).collect();
        replication_ids.sort();
        Ok(replication_ids)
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
