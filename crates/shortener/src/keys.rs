//! Issuing and revoking keys, for the API and for the command line.

use linklet_core::{
    Allowance, Key, KeyEdit, KeyId, Owner, Rate, Secret, Time, Title,
    store::{Keys, StoreError},
};

use crate::{
    Shortener,
    access::Client,
    failure::{Failure, Result},
};

pub struct NewKey {
    pub owner: Owner,
    pub name: Option<Title>,
    pub admin: bool,
    pub rate: Option<Rate>,
    pub allowance: Option<Rate>,
}

/// All keys are listed in one answer.
pub(crate) const MAX_KEYS: usize = 10_000;

#[derive(Debug, thiserror::Error)]
pub enum NotIssued {
    #[error("there are {MAX_KEYS} keys, the most allowed; revoke one")]
    TooMany,
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl NewKey {
    /// Stores the hash of `secret`.
    pub async fn issue(self, store: &dyn Keys, secret: &Secret) -> Result<Key, NotIssued> {
        if store.keys().await?.len() >= MAX_KEYS {
            return Err(NotIssued::TooMany);
        }
        let (Self { owner, name, admin, rate, allowance }, now) = (self, Time::now());
        let allowance = allowance.map(|rate| Allowance::full(rate, now));
        let key = Key { name, admin, rate, allowance, ..Key::new(secret, owner, now) };
        store.insert_key(&key).await?;
        Ok(key)
    }
}

/// Proof that the caller is an admin.
pub(crate) struct Admin(());

impl Admin {
    pub(crate) fn check(client: &Client) -> Result<Self> {
        let is_admin = client.key("manage keys")?.admin;
        is_admin.then_some(Self(())).ok_or(Failure::Forbidden("Only an admin may manage keys."))
    }
}

impl Shortener {
    pub(crate) async fn issue_key(&self, _: Admin, new: NewKey) -> Result<(Key, Secret)> {
        let secret = Secret::new_key(&mut rand::rng());
        match new.issue(&*self.store, &secret).await {
            Ok(key) => Ok((key, secret)),
            Err(NotIssued::Store(error)) => Err(error.into()),
            Err(why) => Err(Failure::invalid("owner", format!("gets no key: {why}"))),
        }
    }

    pub(crate) async fn keys(&self, _: Admin) -> Result<Vec<Key>> {
        Ok(self.store.keys().await?)
    }

    pub(crate) async fn edit_key(
        &self,
        _: Admin,
        id: &KeyId,
        edit: KeyEdit,
        top_up: Option<u32>,
    ) -> Result<Key> {
        let key = self.store.key(id).await?.ok_or(Failure::NoSuchKey)?;
        if top_up.is_some() && edit.allowance.unwrap_or(key.allowance).is_none() {
            return Err(Failure::invalid("topUp", "needs a key with an allowance; set one first"));
        }
        self.store.edit_key(id, edit).await?;
        if let Some(links) = top_up {
            self.store.spend(id, -i64::from(links), Time::now()).await?;
        }
        self.access.forget(id);
        self.store.key(id).await?.ok_or(Failure::NoSuchKey)
    }

    pub(crate) async fn revoke_key(&self, _: Admin, id: &KeyId) -> Result<()> {
        let existed = self.store.delete_key(id).await?;
        self.access.forget(id);
        existed.then_some(()).ok_or(Failure::NoSuchKey)
    }
}
