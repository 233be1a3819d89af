//! The passwords of a request for new links. Each is hashed once, however many links have it.

use std::{collections::HashMap, sync::Arc};

use linklet_core::{
    Digest, Seed,
    links::{Link, Password, PasswordHash},
};
use tokio::sync::Mutex;

use super::request::NewLink;
use crate::{
    access::Meter,
    context::Context,
    failure::{Failure, Result},
    links::Links,
};

pub(super) struct Passwords(HashMap<Password, Arc<Hashed>>);

pub(super) struct Hashed {
    password: Password,
    pub(super) hash: PasswordHash,
    /// Stands for the password in the name of a claim for `reuse`. That name is stored, so it must be
    /// as slow to guess from as the link's own hash, and it must be the same for every request.
    pub(super) for_claims: Option<PasswordHash>,
    /// Whether it is the password of other links, by their hashes.
    checked: Mutex<HashMap<String, bool>>,
}

/// Hashing this many takes some seconds.
const MAX_DIFFERENT: usize = 100;

impl Links {
    /// Every attempt at a request has the same `salt`, and so plans the same hashes.
    pub(super) async fn hash_passwords(
        &self,
        cx: &Context,
        items: &[Result<NewLink>],
        owner: &str,
        salt: Seed,
    ) -> Result<Passwords> {
        let mut different: Vec<_> = passwords(items).collect();
        different.sort_by_key(|password| password.as_bytes());
        different.dedup();
        if different.len() > MAX_DIFFERENT {
            let why = format!(
                "may have at most {MAX_DIFFERENT} different passwords; send several requests"
            );
            return Err(Failure::invalid("items", why));
        }
        if !different.is_empty() {
            self.access.limits.check(cx, Meter::Passwords)?;
        }
        let reuses = items.iter().flatten().any(|new| new.reuse && new.password.is_some());
        let mut all = HashMap::new();
        for (password, nth) in different.into_iter().zip(0..) {
            let hash =
                self.hash(cx, password, salt.derive(&format!("password {owner}"), nth)).await?;
            let for_claims = match reuses {
                true => Some(
                    self.hash(cx, password, Seed(Digest::of(&[b"reuse", owner.as_bytes()])))
                        .await?,
                ),
                false => None,
            };
            let hashed =
                Hashed { password: password.clone(), hash, for_claims, checked: Mutex::default() };
            all.insert(password.clone(), hashed.into());
        }
        Ok(Passwords(all))
    }

    pub(super) async fn has_password(
        &self,
        cx: &Context,
        link: &Link,
        wanted: Option<&Hashed>,
    ) -> Result<bool> {
        let (Some(hash), Some(wanted)) = (&link.policy.password, wanted) else {
            return Ok(link.policy.password.is_none() && wanted.is_none());
        };
        let mut checked = wanted.checked.lock().await;
        if let Some(&known) = checked.get(hash.as_str()) {
            return Ok(known);
        }
        let matches = self.verify(cx, &wanted.password, hash).await?;
        checked.insert(hash.to_string(), matches);
        Ok(matches)
    }
}

impl Passwords {
    pub(super) fn of(&self, new: &NewLink) -> Option<Arc<Hashed>> {
        self.0.get(new.password.as_ref()?).cloned()
    }

    /// The digest of a request is stored, and is quick to compute. So passwords are left out of it,
    /// and their hashes go in instead.
    pub(super) fn added_to(&self, request: Digest, items: &[Result<NewLink>]) -> Digest {
        let hashed = passwords(items).filter_map(|password| self.0.get(password));
        hashed.fold(request, |all, it| Digest::of(&[format!("{all}{}", it.hash).as_bytes()]))
    }
}

fn passwords(items: &[Result<NewLink>]) -> impl Iterator<Item = &Password> {
    items.iter().flatten().filter_map(|new| new.password.as_ref())
}
