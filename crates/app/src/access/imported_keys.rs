//! Keys that come from an export of another store.

use linklet_core::{
    access::{Key, KeyChange, KeyId},
    event::Changes,
    store::StoreError,
};

use super::{Access, keys::log};
use crate::{Context, Result};

impl Access {
    pub(crate) async fn stored_key(&self, id: &KeyId) -> Result<Option<Key>> {
        Ok(self.store.key(id).await?)
    }

    /// Whether it was new. It passes by the limits on the number of keys.
    pub(crate) async fn import_key(&self, cx: &Context, key: &Key, dry_run: bool) -> Result<bool> {
        if dry_run {
            return Ok(self.store.key(&key.id()).await?.is_none());
        }
        match self.store.insert_key(key, self.key_event(cx, None, Some(key), Changes::new())).await
        {
            Ok(()) => log(cx, &key.id(), "imported"),
            Err(StoreError::Conflict) => return Ok(false),
            Err(error) => return Err(error.into()),
        }
        Ok(true)
    }

    /// Applies `change`, and takes the last use of `theirs`, and if wanted what is left of its allowance.
    pub(crate) async fn follow_key(
        &self,
        cx: &Context,
        theirs: &Key,
        mut change: KeyChange,
        takes_balance: bool,
    ) -> Result<()> {
        let (id, now) = (theirs.id(), self.shared.now());
        let Some(ours) = self.store.key(&id).await? else { return Ok(()) };
        let changed = ours.clone().changed(change.clone(), now);
        let balance =
            |key: &Key| key.allowance.filter(|_| takes_balance).map(|it| it.balance_at(now));
        let more = balance(theirs)
            .zip(balance(&changed))
            .map_or(0, |(theirs, ours)| (theirs - ours) as i64);
        if changed != ours || more > 0 {
            change.top_up = more.try_into().unwrap_or(0);
            change.event = self.key_event(cx, Some(&ours), Some(&changed), Changes::new());
            self.store.change_key(&id, change, now).await?;
            self.credentials.forget(&id);
            log(cx, &id, "edited");
        }
        if more < 0 {
            self.store.spend(&id, -more, now).await?;
        }
        match theirs.last_used_at.filter(|_| theirs.last_used_at > ours.last_used_at) {
            Some(at) => Ok(self.store.note_key_use(&id, at).await?),
            None => Ok(()),
        }
    }
}
