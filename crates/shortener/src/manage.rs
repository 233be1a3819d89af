//! Reading, editing and deleting one link.

use std::time::{Duration, Instant};

use linklet_core::{Blocked, Caller, Code, Edit, Expiry, Link, State, Time, store::StoreError};

use crate::{
    Shortener,
    access::Client,
    create::Asked,
    failure::{Failure, Result},
};

/// A link, and how much of it the caller may see.
pub(crate) enum Seen {
    Whole(Link),
    Public(Link),
}

/// How long an edit goes on trying while others keep getting in first.
const PATIENCE: Duration = Duration::from_secs(5);

impl Shortener {
    pub(crate) async fn look_up(&self, client: &Client, code: &Code) -> Result<Seen> {
        let is_keyless = client.caller.key().is_none();
        if is_keyless && let Err(wait) = self.limits.scans.check(client.address) {
            let why = "Too many unknown codes were tried from your address".into();
            return Err(Failure::RateLimited { why, wait });
        }
        let Some(link) = self.stored(code).await? else {
            if is_keyless {
                self.limits.scans.missed(client.address);
            }
            return Err(Failure::NoSuchLink);
        };
        match (link.state(Time::now()), client.caller.manages(&link)) {
            (State::Active | State::Expired | State::Disabled, true) => Ok(Seen::Whole(link)),
            // A feature of a newer release, such as a password, may be there to hide the target.
            (State::Active, false) if link.requires.is_empty() => Ok(Seen::Public(link)),
            (State::Active, false) => Err(NOT_YOURS),
            _ => Err(Failure::Gone),
        }
    }

    pub(crate) async fn edit(
        &self,
        client: &Client,
        code: &Code,
        edit: Edit,
        expiry: Option<Expiry>,
    ) -> Result<Link> {
        let by_admin = client.caller.is_admin();
        self.change(client, code, |link, now| {
            // A block outlasts a delete, so an admin must be able to lift it from a tombstone.
            let unblocks = by_admin && link.blocked && edit.disabled == Some(false);
            if link.deleted_at.is_some() && !unblocks {
                return Err(Failure::Gone);
            }
            let expires_at =
                expiry.map(|asked| self.end(&link, Asked::Exactly(asked), now)).transpose()?;
            link.edited(Edit { expires_at, ..edit.clone() }, by_admin).map_err(|Blocked| {
                Failure::Forbidden("An admin disabled this link, and only an admin can enable it.")
            })
        })
        .await
    }

    /// Deleting again is no error, and stamps the change again in case the first went unseen.
    pub(crate) async fn delete(&self, client: &Client, code: &Code) -> Result<()> {
        self.change(client, code, |link, now| Ok(link.deleted(now))).await.map(drop)
    }

    /// Reads, changes and writes back, and starts over if someone else wrote in between.
    async fn change(
        &self,
        client: &Client,
        code: &Code,
        change: impl Fn(Link, Time) -> Result<Link>,
    ) -> Result<Link> {
        let started = Instant::now();
        while started.elapsed() < PATIENCE {
            let (old, now) = (self.managed(client, code).await?, Time::now());
            let (version, purge_at) = (old.version, old.purge_at);
            let new = change(old, now)?.stamped(&self.lifetimes, now);
            match self.store.replace(&new, version).await {
                Ok(()) => {
                    self.publisher.changed(&new).await;
                    if purge_at.or(new.purge_at).is_some() {
                        self.purge_stats_with(&new).await;
                    }
                    return Ok(new);
                }
                Err(StoreError::Conflict) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Err(Failure::contended())
    }

    /// The link, if the caller may manage it.
    pub(crate) async fn managed(&self, client: &Client, code: &Code) -> Result<Link> {
        let theirs = |link: Link| client.caller.manages(&link).then_some(link);
        let link = match client.caller {
            Caller::Anonymous => return Err(Failure::KeyRequired("manage a link")),
            Caller::Key(_) => theirs(self.stored(code).await?.ok_or(Failure::NoSuchLink)?),
            Caller::Token(_) => {
                let check = async { Ok(self.stored(code).await?.and_then(theirs)) };
                self.access.check_secret(client.address, check).await?
            }
        };
        link.ok_or(NOT_YOURS)
    }

    async fn stored(&self, code: &Code) -> Result<Option<Link>> {
        Ok(self.store.link(code).await?.filter(|link| !link.is_purged(Time::now())))
    }
}

const NOT_YOURS: Failure =
    Failure::Forbidden("Only this link's owner, its manage token or an admin may do that.");
