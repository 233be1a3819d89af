//! Which keys belong to this store. They all start with its id and the name of a generation, so no two
//! installations share one, and a restore leaves the old ones behind. A copy of a store has the same id,
//! so each address has generations of its own.

use std::time::Duration;

use linklet_core::{Digest, store::Identity};
use rand::distr::{Alphanumeric, SampleString};
use redis::Cmd;
use serde::{Deserialize, Serialize};

use super::{Redis, expiring, script};

#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Generation {
    pub(crate) name: String,
    /// And not because Redis had none.
    pub(crate) follows_restore: bool,
    /// The furthest that any process has seen the store come.
    pub(crate) store: Identity,
}

/// Longer than any outage of the store.
const LIFETIME: Duration = Duration::from_hours(365 * 24);
/// In place of an id, where two stores go by one address, as they can in two networks.
const AMBIGUOUS: &str = "?";

impl Generation {
    pub(crate) fn new_name() -> String {
        Alphanumeric.sample_string(&mut rand::rng(), 4)
    }

    pub(crate) fn prefix(&self) -> String {
        format!("linklet:{}.{}:", self.store.id, self.name)
    }
}

impl Redis {
    /// Without one, every call is a miss.
    pub fn use_prefix(&self, prefix: Option<String>) {
        if *self.prefix.read() != prefix {
            *self.prefix.write() = prefix;
            self.breaker.start_epoch();
        }
    }

    /// Whether this process knows which keys are its store's.
    pub fn knows_the_store(&self) -> bool {
        self.epoch().is_some()
    }

    pub(super) fn key(&self, rest: impl std::fmt::Display) -> Option<String> {
        self.prefix.read().as_ref().map(|prefix| format!("{prefix}{rest}"))
    }

    /// One that the store's processes share, whatever their address and generation.
    pub(super) fn lasting_key(&self, rest: impl std::fmt::Display) -> Option<String> {
        Some(format!("{}:{rest}", self.prefix.read().as_ref()?.split_once('.')?.0))
    }

    /// `Some(None)` if Redis answers, and has none for that store.
    pub(crate) async fn generation(&self, address: Digest, id: &str) -> Option<Option<Generation>> {
        let text: Option<String> = self.run(Cmd::get(generation_key(address, id))).await?;
        text.map_or(Some(None), |text| serde_json::from_str(&text).ok())
    }

    /// Whether `old` was still there to be replaced.
    pub(crate) async fn swap_generation(
        &self,
        address: Digest,
        old: Option<&Generation>,
        new: &Generation,
    ) -> bool {
        let text = |it: Option<&Generation>| {
            it.and_then(|it| serde_json::to_string(it).ok()).unwrap_or_default()
        };
        let mut swap = script(include_str!("swap.lua"), &generation_key(address, &new.store.id));
        swap.arg(text(old)).arg(text(Some(new))).arg(LIFETIME.as_millis());
        self.run(swap).await == Some(true)
    }

    /// The id of the store that was last reached at that address, for a process that starts in an outage.
    pub(crate) async fn store_at(&self, address: Digest) -> Option<String> {
        self.run::<Option<String>>(Cmd::get(address_key(address)))
            .await?
            .filter(|id| id != AMBIGUOUS)
    }

    /// False if Redis did not take it. With `has_before`, another id there is that of a rival.
    pub(crate) async fn note_address(&self, address: Digest, id: &str, has_before: bool) -> bool {
        let key = address_key(address);
        let Some(held) = self.run::<Option<String>>(Cmd::get(&key)).await else { return false };
        let id = match held.as_deref() {
            Some(AMBIGUOUS) => return true,
            Some(other) if has_before && other != id => AMBIGUOUS,
            _ => id,
        };
        let lifetime = if id == AMBIGUOUS { Duration::from_hours(24) } else { LIFETIME };
        self.run::<()>(Cmd::set_options(key, id, expiring(lifetime))).await.is_some()
    }
}

fn generation_key(address: Digest, id: &str) -> String {
    format!("linklet:{id}:generation:{address:.16}")
}

fn address_key(address: Digest) -> String {
    format!("linklet:address:{address}")
}
