//! Keys and their allowances in a store.

use async_trait::async_trait;

use super::{Key, KeyChange, KeyId};
use crate::{Time, event::Event, store::Result};

#[async_trait]
pub trait KeyStore: Send + Sync {
    /// A key that exists is a `Conflict`.
    async fn insert_key(&self, key: &Key, event: Option<Event>) -> Result<()>;

    async fn key(&self, id: &KeyId) -> Result<Option<Key>>;

    /// Oldest first.
    async fn keys(&self) -> Result<Vec<Key>>;

    /// Applies [`Key::changed`] atomically. A key that does not exist is no error.
    async fn change_key(&self, id: &KeyId, change: KeyChange, now: Time) -> Result<()>;

    /// Moves the time of the key's last use forward, never back.
    async fn note_key_use(&self, id: &KeyId, at: Time) -> Result<()>;

    /// Whether there was such a key.
    async fn delete_key(&self, id: &KeyId, event: Option<Event>) -> Result<bool>;

    /// Applies [`Allowance::spend`](super::Allowance::spend) atomically, and says whether it could.
    async fn spend(&self, id: &KeyId, cost: i64, now: Time) -> Result<bool>;
}
