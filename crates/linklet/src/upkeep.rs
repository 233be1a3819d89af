//! `linklet backup` and `linklet health`.

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    path::Path,
    time::Duration,
};

use anyhow::{Context, Result, bail};
use linklet_serve::{Backends, Settings};
use linklet_store::StoreUrl;

pub(crate) async fn backup(settings: &Settings, to: &Path) -> Result<()> {
    let StoreUrl::Sqlite(from) = &settings.store_url else {
        bail!("this command copies SQLite files; back MongoDB up with its own tools");
    };
    Backends::existing_store(settings).await?.close().await;
    linklet_store::backup(from, to).with_context(|| format!("cannot write {}", to.display()))
}

pub(crate) async fn health(settings: &Settings) -> Result<()> {
    let client =
        reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(Duration::from_secs(3));
    client
        .build()?
        .get(format!("{}/readyz", local_url(settings.listen)))
        .send()
        .await?
        .error_for_status()?;
    Ok(())
}

/// How a process on this machine reaches a server that listens on `address`.
pub(crate) fn local_url(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            Ipv6Addr::LOCALHOST.into()
        });
    }
    format!("http://{address}")
}
