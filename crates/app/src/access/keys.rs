//! Issuing, changing and revoking keys.

use std::{collections::BTreeSet, sync::Arc};

use linklet_core::{
    Host, Owner, Rate, Time, Title,
    access::{Allowance, Key, KeyChange, KeyId, PersonId, Rights, Role, Secret},
    event::{self, Changes, Event},
    store::{Claim, StoreError},
};
use serde_json::json;

use super::{Access, authorize::Action, credentials::MAX_KEYS, identify::MAX_ISSUERS};
use crate::{
    context::{Context, Principal},
    failure::{Failure, Result},
    retry::{Attempt, Retry},
    shared::Feature,
};

pub struct NewKey {
    pub owner: Owner,
    pub name: Option<Title>,
    pub admin: bool,
    pub rate: Option<Rate>,
    pub allowance: Option<Rate>,
}

impl NewKey {
    fn into_key(self, secret: &Secret, now: Time) -> Key {
        let Self { owner, name, admin, rate, allowance } = self;
        let allowance = allowance.map(|rate| Allowance::full(rate, now));
        Key { name, admin, rate, allowance, ..Key::new(secret, owner, now) }
    }
}

/// Past this many, only an admin issues an owner more, so that nobody can use up all keys.
const MAX_KEYS_BY_MANAGERS: usize = 100;

impl Access {
    /// Those that the caller manages.
    pub async fn keys(&self, cx: &Context) -> Result<Vec<Key>> {
        self.authorize(cx, Action::ManageKeys)?;
        let mut keys = self.store.keys().await?;
        keys.retain(|key| self.may(cx, Action::ManageKey(key)));
        Ok(keys)
    }

    /// The caller's key, with the lowest of the allowances that it draws on, as that is now.
    pub async fn own_key(&self, cx: &Context) -> Option<Key> {
        let (key, now, mut allowances) = (cx.key()?, self.shared.now(), Vec::new());
        for known in cx.keys_drawn_on().filter(|it| it.allowance.is_some()) {
            let stored = self.store.key(&known.id()).await.ok().flatten();
            allowances.extend(stored.as_ref().unwrap_or(known).allowance);
        }
        let allowance = allowances.into_iter().min_by_key(|it| it.balance_at(now) as u64);
        // A creator's key may stand in a public web page.
        let may_read = self.may(cx, Action::List(Some(&key.owner)));
        Some(Key {
            allowance,
            created_by: key.created_by.clone().filter(|_| may_read),
            ..key.clone()
        })
    }

    /// Whether there is an admin key that cannot be revoked.
    pub fn has_admin_key_in_settings(&self) -> bool {
        self.credentials.admin.is_some()
    }

    pub async fn issue_key(
        self: &Arc<Self>,
        cx: &Context,
        new: NewKey,
        rights: Rights,
        retry: Option<Retry>,
    ) -> Result<(Key, Secret)> {
        self.authorize(cx, Action::ManageKeys)?;
        self.run_to_end(cx, None, async move |this, cx| {
            let attempt = this.begin_for_key(&cx, retry.as_ref()).await?;
            // A claim holds its seed in the clear, so the seed alone must not give the key away.
            let secret = Secret::key_from(match &cx.principal {
                Principal::Key(_, own) => attempt.seed.derive(own.reveal(), 0),
                Principal::Person(person) => attempt.seed.derive(person.session.reveal(), 0),
                _ => attempt.seed,
            });
            let key = this.checked(&cx, new, rights, &secret).await?;
            let key = match retry {
                Some(_) => this.issue_once(&cx, key, attempt).await?,
                None => this.insert_key(&cx, key).await?,
            };
            Ok((key, secret))
        })
        .await
    }

    /// For a caller that must keep the secret somewhere safe before the key exists.
    pub async fn issue_with_secret(
        &self,
        cx: &Context,
        new: NewKey,
        secret: &Secret,
    ) -> Result<Key> {
        self.insert_key(cx, self.checked(cx, new, Rights::default(), secret).await?).await
    }

    /// The key to store. Where the request sets no limit, it gets that of the key which issues it.
    async fn checked(
        &self,
        cx: &Context,
        mut new: NewKey,
        mut rights: Rights,
        secret: &Secret,
    ) -> Result<Key> {
        rights.domains = self.own_hosts(rights.domains).await?;
        self.refuse_past(rights.expires_at)?;
        if let Some(own) = cx.key().filter(|own| !own.admin || new.admin) {
            rights.expires_at = rights.expires_at.or(own.rights.expires_at);
        }
        if let Some(own) = cx.key().filter(|own| !own.admin) {
            rights.domains = rights.domains.or(own.rights.domains.clone());
            new.rate = new.rate.or(own.rate);
            new.allowance = new.allowance.or(own.allowance.map(|it| it.rate));
        }
        let key =
            Key { rights, created_by: cx.creator(), ..new.into_key(secret, self.shared.now()) };
        self.authorize(cx, Action::Grant(&key))?;
        check_admin_key(&key)?;
        if let Some(own) = cx.key().filter(|own| !own.admin)
            && self.issuers_of(own).await?.ok_or(Failure::InvalidKey)?.len() >= MAX_ISSUERS
        {
            return Err(Failure::Forbidden(
                "This key comes from too long a chain of keys to issue one itself. Ask an admin.",
            ));
        }
        self.refuse_absent(&key.owner, "owner").await?;
        Ok(key)
    }

    async fn insert_key(&self, cx: &Context, key: Key) -> Result<Key> {
        let all = self.store.keys().await?;
        if all.len() >= MAX_KEYS {
            return Err(Failure::invalid(
                "owner",
                format!("gets no key: there are {MAX_KEYS} keys, the most allowed; revoke one"),
            ));
        }
        if !cx.is_admin()
            && all.iter().filter(|it| it.owner == key.owner).count() >= MAX_KEYS_BY_MANAGERS
        {
            let why =
                format!("has {MAX_KEYS_BY_MANAGERS} keys; revoke one, or ask an admin for more");
            return Err(Failure::invalid("owner", why));
        }
        self.store.insert_key(&key, self.key_event(cx, None, Some(&key), Changes::new())).await?;
        log(cx, &key.id(), "issued");
        Ok(key)
    }

    /// Names each domain by its own host, and once.
    async fn own_hosts(&self, hosts: Option<Vec<Host>>) -> Result<Option<Vec<Host>>> {
        let Some(hosts) = hosts else { return Ok(None) };
        if !(1..=Rights::MAX_DOMAINS).contains(&hosts.len()) {
            let why = format!(
                "must hold 1 to {} hosts, or be null for every domain",
                Rights::MAX_DOMAINS
            );
            return Err(Failure::invalid("domains", why));
        }
        let all = self.known_domains.read(&*self.domain_store).await?;
        let own_host = |host: Host| match all.named(&host, &self.public_url) {
            Some(domain) => {
                Ok(domain.map_or_else(|| self.public_url.host(), |domain| domain.host.clone()))
            }
            None => Err(Failure::invalid(
                "domains",
                format!("holds {host}, which is not one of this service's"),
            )),
        };
        let hosts: BTreeSet<_> = hosts.into_iter().map(own_host).collect::<Result<_>>()?;
        Ok(Some(hosts.into_iter().collect()))
    }

    fn refuse_past(&self, end: Option<Time>) -> Result<()> {
        match end {
            Some(end) if end <= self.shared.now() => {
                Err(Failure::invalid("expiresAt", "must be in the future"))
            }
            _ => Ok(()),
        }
    }

    /// A second claim records that the key was issued, before anyone sees its secret. A later
    /// attempt that finds that claim but no key knows that the key was revoked.
    async fn issue_once(&self, cx: &Context, key: Key, attempt: Attempt) -> Result<Key> {
        let (id, name) = (key.id(), attempt.seed.derive("issued", 0).0);
        let key = match self.store.key(&id).await? {
            Some(key) => key,
            None if self.claims.is_claimed(name).await? => self
                .store
                .key(&id)
                .await?
                .ok_or(Failure::Undone("The key that this request issued has been revoked."))?,
            None => match self.insert_key(cx, key).await {
                Err(Failure::Store(StoreError::Conflict)) => {
                    self.store.key(&id).await?.ok_or_else(Failure::contended)?
                }
                issued => issued?,
            },
        };
        self.claims
            .claim(Claim { name, request: name, seed: attempt.seed, made_at: self.shared.now() })
            .await?;
        Ok(key)
    }

    pub async fn change_key(
        self: &Arc<Self>,
        cx: &Context,
        id: KeyId,
        mut change: KeyChange,
        retry: Option<Retry>,
    ) -> Result<Key> {
        self.authorize(cx, Action::ManageKeys)?;
        self.run_to_end(cx, None, async move |this, cx| {
            let key = this.managed_key(&cx, &id).await?;
            if let Some(hosts) = &mut change.domains {
                *hosts = this.own_hosts(hosts.take()).await?;
            }
            this.refuse_past(change.expires_at.flatten())?;
            if change.allowance.is_some() || change.top_up > 0 {
                this.authorize(&cx, Action::Refill)?;
            }
            let changed = key.clone().changed(change.clone(), this.shared.now());
            if change.allowance.is_some()
                || (&changed.rights, changed.rate) != (&key.rights, key.rate)
                || change.top_up > 0
            {
                this.authorize(&cx, Action::Grant(&changed))?;
            }
            check_admin_key(&changed)?;
            let has_allowance =
                change.allowance.map_or(key.allowance.is_some(), |rate| rate.is_some());
            if change.top_up > 0 && !has_allowance {
                return Err(Failure::invalid(
                    "topUp",
                    "needs a key with an allowance; set one first",
                ));
            }
            let attempt = this.begin_for_key(&cx, retry.as_ref()).await?;
            let remaining = |key: &Key| {
                let balance = key.allowance.map(|it| it.balance_at(this.shared.now()) as u64);
                json!({ "remaining": balance })
            };
            let refilled = change.top_up > 0 || change.allowance.is_some();
            let more = if refilled {
                event::changes(&remaining(&key), &remaining(&changed))
            } else {
                Changes::new()
            };
            let event = this.key_event(&cx, Some(&key), Some(&changed), more);
            let change = KeyChange { id: retry.map(|_| attempt.seed.0), event, ..change };
            let outcome = if change.top_up > 0 { "topped-up" } else { "edited" };
            let write = async { Ok(this.store.change_key(&id, change, this.shared.now()).await?) };
            let (old_end, new_end) = (key.rights.expires_at, changed.rights.expires_at);
            let ends_sooner = new_end.is_some_and(|new| old_end.is_none_or(|old| new < old));
            this.unless_last_admin_key(&cx, ends_sooner.then_some(key).as_slice(), write).await?;
            this.credentials.forget(&id);
            log(&cx, &id, if attempt.is_repeat { "repeated" } else { outcome });
            this.store.key(&id).await?.ok_or(Failure::NoSuchKey)
        })
        .await
    }

    /// A team's managers do not see its admin keys, and so not their events either.
    pub(super) fn key_event(
        &self,
        cx: &Context,
        old: Option<&Key>,
        new: Option<&Key>,
        more: Changes,
    ) -> Option<Event> {
        let (key, mut changes) = (
            new.or(old)?,
            event::changes(&json!(old.map(Key::fields)), &json!(new.map(Key::fields))),
        );
        changes.extend(more);
        let kind = format!("key.{}", event::verb(&old, &new));
        self.shared.event(
            cx,
            kind,
            Some(&key.owner).filter(|_| !key.admin),
            key.id().as_str(),
            changes,
        )
    }

    async fn managed_key(&self, cx: &Context, id: &KeyId) -> Result<Key> {
        let key = self.store.key(id).await?.ok_or(Failure::NoSuchKey)?;
        self.authorize(cx, Action::ManageKey(&key)).map(|()| key)
    }

    async fn begin_for_key(&self, cx: &Context, retry: Option<&Retry>) -> Result<Attempt> {
        // A key's secret follows from that of its issuer, so each session has claims of its own.
        let session = cx.person().map(|person| person.session.hash().to_string());
        let caller = session.or(cx.actor().id).unwrap_or_default();
        let claim = |retry: &Retry| (retry.name("key", &caller), retry.request);
        Attempt::begin(&*self.claims, retry.map(claim), self.shared.now()).await
    }
}

fn check_admin_key(key: &Key) -> Result<()> {
    let refuse =
        |field| Err(Failure::invalid(field, "cannot narrow an admin key, which may do everything"));
    if key.admin && PersonId::of_space(&key.owner).is_some() {
        return Err(Failure::invalid(
            "owner",
            "of an admin key must be a team, and not one person",
        ));
    }
    match &key.rights {
        rights if key.admin && !rights.role.includes(Role::Editor) => refuse("role"),
        Rights { domains: Some(_), .. } if key.admin => refuse("domains"),
        _ => Ok(()),
    }
}

pub(super) fn log(cx: &Context, key: &KeyId, outcome: &str) {
    let (request, caller) = (&*cx.request_id, cx.to_string());
    tracing::info!(request, caller, key = key.as_str(), outcome, "key");
}
