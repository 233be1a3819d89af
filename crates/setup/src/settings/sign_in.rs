//! The settings for signing in through an OpenID Connect provider.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use linklet_core::{
    Lifetime,
    access::{Admission, Secret},
};
use url::{Host, Url};

use super::source::{Source, list};

#[derive(Clone)]
pub struct SignInSettings {
    /// Exactly as the provider writes it.
    pub issuer: String,
    pub client_id: String,
    /// `None` for a public client.
    pub client_secret: Option<Secret>,
    /// Beside `openid`.
    pub scopes: Vec<String>,
    pub groups_claim: String,
    pub admin_group: Option<String>,
    /// With the admin group.
    pub admission: Admission,
    pub session_lifetime: Duration,
}

/// `None` without a provider.
pub(super) fn take(source: &mut Source) -> Result<Option<SignInSettings>> {
    let mut text =
        |name| Ok::<_, anyhow::Error>(source.take::<String>(name)?.filter(|it| !it.is_empty()));
    let (issuer, client_id) = (text("oidc_issuer")?, text("oidc_client_id")?);
    let (client_secret, scopes) = (text("oidc_client_secret")?, text("oidc_scopes")?);
    let (groups_claim, admin_group) = (text("oidc_groups_claim")?, text("oidc_admin_group")?);
    let admission = source.take("oidc_allow")?;
    let lifetime = source.take("session_lifetime")?.map(Lifetime::duration);
    let Some(issuer) = issuer else {
        ensure!(
            client_id.is_none(),
            "LINKLET_OIDC_ISSUER must be set, since LINKLET_OIDC_CLIENT_ID is"
        );
        return Ok(None);
    };
    let is_on_this_machine = check_issuer(&issuer).context("LINKLET_OIDC_ISSUER")?;
    let admission = admission.or(is_on_this_machine.then(Admission::everyone)).context(
        "LINKLET_OIDC_ALLOW must say who may sign in, as in @example.com or group:staff. \
         Write everyone only if the provider knows nobody but your own people",
    )?;
    let scopes = list(scopes.as_deref().unwrap_or("profile email")).filter(|it| *it != "openid");
    Ok(Some(SignInSettings {
        issuer,
        client_id: client_id
            .context("LINKLET_OIDC_CLIENT_ID must be set, since LINKLET_OIDC_ISSUER is")?,
        client_secret: client_secret.as_deref().map(Secret::from),
        scopes: scopes.map(String::from).collect(),
        groups_claim: groups_claim.unwrap_or("groups".into()),
        admission: admission.and_group(admin_group.clone()),
        admin_group,
        session_lifetime: lifetime.unwrap_or(Duration::from_hours(12)),
    }))
}

/// Says whether it is on this machine.
fn check_issuer(issuer: &str) -> Result<bool> {
    let url =
        Url::parse(issuer).ok().context("must be a URL such as https://accounts.google.com")?;
    ensure!(!issuer.contains("/.well-known/"), "must end before /.well-known/");
    let is_loopback = match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    match url.scheme() {
        "https" => Ok(is_loopback),
        "http" if is_loopback => Ok(true),
        _ => bail!("must start with https://, unless the provider is on this machine"),
    }
}
