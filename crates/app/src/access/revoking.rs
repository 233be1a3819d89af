//! Revoking keys: one and those that draw on it, or a person's. An admin key is always left.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use linklet_core::{
    Time,
    access::{Key, KeyId, PersonId, Revocation},
    event::{self, Changes},
    store::{Recorded, StoreError},
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::sleep;

use super::{Access, Action, keys::log};
use crate::{Context, Failure, Result, shared::Feature};

/// What came from one person or key.
#[derive(Default)]
pub struct Issued {
    pub keys: Vec<Key>,
    /// Those of the issuer, of these keys, and of the revoked ones between them.
    pub(crate) ids: HashSet<String>,
}

/// Held while admin keys are taken away, so that two requests cannot each leave only the other's.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Turn {
    until: Time,
    holder: u32,
}

impl Recorded for Turn {
    const KIND: &str = "turn";
}

const TURN_ID: &str = "admin-keys";
const TURN_TIME: Duration = Duration::from_secs(60);
const TURN_TRIES: usize = 30;

impl Access {
    /// A limited key takes those that it issued with it, or they would be rid of its limits.
    pub async fn revoke_key(self: &Arc<Self>, cx: &Context, id: KeyId) -> Result<()> {
        self.authorize(cx, Action::ManageKeys)?;
        self.run_to_end(cx, None, async move |this, cx| {
            let key = match this.store.key(&id).await {
                // An admin can revoke a key that cannot be read.
                Err(StoreError::Internal(_)) if cx.is_admin() => {
                    return this.delete_key(&cx, &id, None).await.map(drop);
                }
                found => found?
                    .filter(|key| this.may(&cx, Action::ManageKey(key)))
                    .ok_or(Failure::NoSuchKey)?,
            };
            let is_limited = key.is_limited()
                || this.issuers_of(&key).await?.iter().flatten().any(Key::is_limited);
            let mut keys = vec![key];
            if is_limited {
                // First, so that a key which it is issuing at this moment is void too.
                this.note_revocation(Revocation { ends_its_keys: true, ..revocation_of(&keys[0]) })
                    .await?;
                keys.extend(this.issued_through(id.as_str(), &[]).await?.keys);
            }
            this.revoke_all(&cx, &keys).await
        })
        .await
    }

    /// The keys that a person may know: their own, those that they issued, and those issued with any of
    /// these. What came from a key in `kept` is kept with it.
    pub async fn keys_known_to(
        &self,
        cx: &Context,
        id: &PersonId,
        kept: &[String],
    ) -> Result<Issued> {
        self.authorize(cx, Action::ManagePeople)?;
        let mut issued = self.issued_through(id.as_str(), kept).await?;
        issued.keys.retain(|key| key.owner != id.own_space());
        issued
            .keys
            .extend(self.store.keys().await?.into_iter().filter(|key| key.owner == id.own_space()));
        issued.ids.extend(issued.keys.iter().map(|key| key.id().to_string()));
        Ok(issued)
    }

    /// The keys that `issuer` issued, then those that they issued, and so on. A chain goes on through a key
    /// that was revoked, and ends at one in `kept`.
    async fn issued_through(&self, issuer: &str, kept: &[String]) -> Result<Issued> {
        let (keys, revoked) =
            (self.store.keys().await?, self.records.all::<Revocation>(|_| true).await?);
        let mut by_issuer = HashMap::<_, Vec<_>>::new();
        for key in &keys {
            by_issuer.entry(key.issuer()).or_default().push((key.id().to_string(), Some(key)));
        }
        for gone in &revoked {
            by_issuer
                .entry(gone.issuer.as_deref())
                .or_default()
                .extend(gone.key_id().map(|id| (id.to_owned(), None)));
        }
        let (mut found, mut next) = (Issued::default(), vec![issuer.to_owned()]);
        while let Some(id) = next.pop() {
            for (id, key) in by_issuer.get(&Some(&*id)).into_iter().flatten() {
                if !kept.contains(id) && found.ids.insert(id.clone()) {
                    found.keys.extend(key.cloned());
                    next.push(id.clone());
                }
            }
        }
        found.ids.insert(issuer.into());
        Ok(found)
    }

    /// The first goes last, so that it can be revoked again if this fails halfway.
    pub(crate) async fn revoke_all(&self, cx: &Context, keys: &[Key]) -> Result<()> {
        let delete_all = async {
            for key in keys.iter().rev() {
                self.delete_key(cx, &key.id(), Some(key)).await?;
            }
            Ok(())
        };
        self.unless_last_admin_key(cx, keys, delete_all).await
    }

    /// Runs `work`, which ends `keys` or shortens their lives, if another admin key lasts as long.
    /// An admin who signs in needs none, and nor does a service with one in its settings.
    pub(crate) async fn unless_last_admin_key(
        &self,
        cx: &Context,
        keys: &[Key],
        work: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        let now = self.shared.now();
        let end = |key: &Key| key.rights.expires_at.map_or(i64::MAX, Time::millis);
        let is_admin = |key: &&Key| key.admin && !key.rights.have_expired(now);
        let Some(needed) = keys
            .iter()
            .filter(is_admin)
            .map(end)
            .max()
            .filter(|_| !self.has_admin_key_in_settings() && cx.person().is_none())
        else {
            return work.await;
        };
        let turn = self.take_turn().await?;
        let outcome = async {
            let all = self.store.keys().await?;
            let mut others =
                all.iter().filter(is_admin).filter(|it| keys.iter().all(|key| key.hash != it.hash));
            if others.any(|other| end(other) >= needed) {
                work.await
            } else {
                Err(Failure::LastAdminKey)
            }
        }
        .await;
        let _ = self
            .records
            .write(TURN_ID, |held: Option<Turn>| Ok(held.filter(|it| *it != turn)))
            .await;
        outcome
    }

    async fn take_turn(&self) -> Result<Turn> {
        for _ in 0..TURN_TRIES {
            let now = self.shared.now();
            let own = Turn { until: now + TURN_TIME, holder: rand::random() };
            let take =
                |held: Option<Turn>| Ok(held.filter(|it| it.until > now).or(Some(own.clone())));
            if self.records.write(TURN_ID, take).await?.as_ref() == Some(&own) {
                return Ok(own);
            }
            sleep(Duration::from_millis(100)).await;
        }
        Err(Failure::contended())
    }

    /// Whether it was there. Without `key`, it is one that cannot be read.
    async fn delete_key(&self, cx: &Context, id: &KeyId, key: Option<&Key>) -> Result<bool> {
        let of_unreadable = || {
            self.shared.event(
                cx,
                "key.deleted".into(),
                None,
                id.as_str(),
                event::changes(&json!({ "id": id.as_str() }), &json!({})),
            )
        };
        let event = self.key_event(cx, key, None, Changes::new()).or_else(of_unreadable);
        self.note_revocation(key.map_or_else(|| Revocation::of_key(id), revocation_of)).await?;
        let existed = self.store.delete_key(id, event).await?;
        self.credentials.forget(id);
        existed.then(|| log(cx, id, "revoked"));
        Ok(existed)
    }

    /// It comes before the revocation itself, and matters only while that key or member is absent.
    pub(crate) async fn note_revocation(&self, revocation: Revocation) -> Result<()> {
        let noted = |old: Option<Revocation>| {
            Ok(old.filter(|it| it.ends_its_keys).or(Some(revocation.clone())))
        };
        self.records.write(&revocation.id, noted).await.map(drop)
    }

    pub(crate) async fn was_revoked(&self, revocation: &Revocation) -> Result<bool> {
        Ok(self.records.get::<Revocation>(&revocation.id).await?.is_some())
    }

    pub async fn revocations(&self, cx: &Context) -> Result<Vec<Revocation>> {
        self.authorize(cx, Action::TransferAll)?;
        self.records.all(|_| true).await
    }
}

fn revocation_of(key: &Key) -> Revocation {
    let (issuer, owner) = (key.issuer().map(String::from), Some(key.owner.clone()));
    Revocation { issuer, owner, ..Revocation::of_key(&key.id()) }
}
