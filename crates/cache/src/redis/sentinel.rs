//! Reads `redis+sentinel://[user:password@]host:port,host:port/NAME[/DB][?sentinelPassword=…]`.

use linklet_core::{Invalid, refuse};
use redis::{
    ConnectionInfo, IntoConnectionInfo, RedisResult, TlsCertificates, TlsMode,
    sentinel::{SentinelClient, SentinelClientBuilder, SentinelServerType},
};

/// `rest` follows the scheme. The user and the database are those of the primary.
pub(super) fn client(
    scheme: &str,
    rest: &str,
    trusted: Option<TlsCertificates>,
) -> Result<RedisResult<SentinelClient>, Invalid> {
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (user, rest) = rest.split_at(rest.rfind('@').map_or(0, |at| at + 1));
    let (hosts, name, database) = match rest.split('/').collect::<Vec<_>>()[..] {
        [hosts, name] if !name.is_empty() => (hosts, name, ""),
        [hosts, name, database] if !name.is_empty() => (hosts, name, database),
        _ => {
            refuse!("must name the primary, as in redis+sentinel://host:26379,host:26379/mymaster")
        }
    };
    let sentinel_user = match query.strip_prefix("sentinelPassword=") {
        Some(password) => format!(":{password}@"),
        None if query.is_empty() => String::new(),
        None => refuse!("takes no option but sentinelPassword"),
    };
    let sentinel =
        |host: &str| format!("{scheme}://{sentinel_user}{}", host.trim()).into_connection_info();
    let build = || {
        let sentinels: Vec<ConnectionInfo> =
            hosts.split(',').map(sentinel).collect::<RedisResult<_>>()?;
        let primary = format!("redis://{user}primary/{database}").into_connection_info()?;
        let (addresses, primary) =
            (sentinels.iter().map(|it| it.addr().clone()), primary.redis_settings());
        let mut client = SentinelClientBuilder::new(addresses, name, SentinelServerType::Master)?
            .set_client_to_redis_db(primary.db());
        if let Some(user) = primary.username() {
            client = client.set_client_to_redis_username(user);
        }
        if let Some(password) = primary.password() {
            client = client.set_client_to_redis_password(password);
        }
        if let Some(password) = sentinels[0].redis_settings().password() {
            client = client.set_client_to_sentinel_password(password);
        }
        if scheme == "rediss" {
            client = client.set_client_to_redis_tls_mode(TlsMode::Secure);
        }
        if let Some(trusted) = trusted {
            client = client
                .set_client_to_sentinel_certificates(trusted.clone())
                .set_client_to_redis_certificates(trusted);
        }
        client.build()
    };
    Ok(build())
}
