//! `linklet migrate`, `backup`, `restore` and `health`.

use std::{
    fs::{File, Permissions},
    io::{self, Read, Write, stdin, stdout},
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    os::{fd::AsFd, unix::fs::PermissionsExt},
    path::Path,
    time::Duration,
};

use anyhow::{Context, Result, bail};
use linklet_core::domains::PublicUrl;
use linklet_setup::{Backends, Settings};
use linklet_store::StoreUrl;
use reqwest::Method;
use tempfile::TempDir;

use crate::client::api::Api;

const HEALTH_TIME: Duration = Duration::from_secs(3);

/// Where the shell has sent it to a file, only this user may read that.
pub(crate) fn private_stdout() -> Result<File> {
    let out = File::from(stdout().as_fd().try_clone_to_owned()?);
    if out.metadata()?.is_file()
        && let Err(cause) = out.set_permissions(Permissions::from_mode(0o600))
    {
        // As under sudo, where the file is the caller's.
        eprintln!(
            "The file cannot be made private ({cause}). It holds secrets, so run chmod 600 on it."
        );
    }
    Ok(out)
}

pub(crate) async fn migrate(settings: &Settings, dry_run: bool) -> Result<()> {
    let store = Backends::existing_store(settings).await?;
    let pending = store.pending_migrations().await?;
    for migration in &pending {
        writeln!(stdout(), "Migration {}: {}", migration.number, migration.summary)?;
    }
    let outcome = match (pending.is_empty(), dry_run) {
        (true, _) => "is up to date",
        (false, true) => "was not changed",
        (false, false) => store.prepare().await.map(|()| "has been migrated")?,
    };
    store.close().await;
    Ok(writeln!(stdout(), "{} {outcome}.", settings.store_url)?)
}

pub(crate) async fn backup(settings: &Settings, to: &Path) -> Result<()> {
    let from = sqlite_file(settings)?;
    Backends::existing_store(settings).await?.close().await;
    if to != "-" {
        return linklet_store::backup(from, to)
            .with_context(|| format!("cannot write {}", to.display()));
    }
    // Beside the store, since a container may have no other folder to write to.
    let folder = TempDir::with_prefix_in(".backup", std::path::absolute(from)?.with_file_name(""))?;
    linklet_store::backup(from, &folder.path().join("copy"))?;
    io::copy(&mut File::open(folder.path().join("copy"))?, &mut private_stdout()?)?;
    Ok(())
}

pub(crate) fn restore(settings: &Settings, from: &Path) -> Result<()> {
    let to = sqlite_file(settings)?;
    let restore = || -> Result<_> {
        let copy: Box<dyn Read> =
            if from == "-" { Box::new(stdin()) } else { Box::new(File::open(from)?) };
        Ok(linklet_store::restore(copy, to)?)
    };
    let aside = restore().with_context(|| format!("cannot restore {}", from.display()))?;
    eprintln!("Restored {}.", settings.store_url);
    if let Some(folder) = aside {
        eprintln!("What was there before is in {}.", folder.display());
    }
    Ok(())
}

fn sqlite_file(settings: &Settings) -> Result<&Path> {
    match &settings.store_url {
        StoreUrl::Sqlite(path) => Ok(path),
        StoreUrl::Mongo(_) => {
            bail!("this command copies SQLite files; back MongoDB up with its own tools")
        }
    }
}

pub(crate) async fn health(server: Option<PublicUrl>, settings: &Settings) -> Result<()> {
    let Some(server) = server else {
        let client = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .timeout(HEALTH_TIME)
            .build()?;
        let answer = client.get(format!("{}/readyz", local_url(settings.listen))).send().await?;
        return Ok(answer.error_for_status().map(drop)?);
    };
    let api = Api::new(server, None, settings)?;
    Ok(api
        .exchange(api.request(Method::GET, "/readyz").timeout(HEALTH_TIME))
        .await?
        .error_for_status()
        .map(drop)?)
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
