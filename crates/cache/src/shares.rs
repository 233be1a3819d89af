//! An equal share of something for each name, which takes memory only while it is used or waited for.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

#[derive(Clone)]
pub struct Shares {
    size: usize,
    names: Arc<Mutex<HashMap<String, Arc<Semaphore>>>>,
}

/// A part of one name's share, which goes back when this is dropped.
pub struct Taken {
    shares: Shares,
    name: String,
    permit: Option<OwnedSemaphorePermit>,
}

impl Shares {
    pub fn of_size(size: usize) -> Self {
        Self { size, names: Arc::default() }
    }

    /// A lock for each name.
    pub fn locks() -> Self {
        Self::of_size(1)
    }

    pub async fn lock(&self, name: String) -> Taken {
        self.take(name, self.size).await
    }

    /// First come, first served. More than a share takes all of it.
    pub async fn take(&self, name: String, amount: usize) -> Taken {
        // Made before waiting, so that a caller who gives up also cleans up.
        let mut taken = Taken { shares: self.clone(), name: name.clone(), permit: None };
        let new = || Arc::new(Semaphore::new(self.size));
        let share = self.names.lock().entry(name).or_insert_with(new).clone();
        taken.permit = share.acquire_many_owned(amount.min(self.size) as u32).await.ok();
        taken
    }

    /// How many hold a part of this name's share, or wait for one.
    pub fn users(&self, name: &str) -> usize {
        self.names.lock().get(name).map_or(0, |share| Arc::strong_count(share) - 1)
    }
}

impl Taken {
    /// Gives back what it holds beyond `amount`.
    pub fn shrink_to(&mut self, amount: usize) {
        if let Some(permit) = &mut self.permit {
            drop(permit.split(permit.num_permits().saturating_sub(amount)));
        }
    }
}

impl Drop for Taken {
    fn drop(&mut self) {
        self.permit = None;
        let mut names = self.shares.names.lock();
        if names.get(&self.name).is_some_and(|share| Arc::strong_count(share) == 1) {
            names.remove(&self.name);
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_name_waits_only_for_its_own_share() {
        let shares = Shares::of_size(10);
        let take = |name: &str, amount| shares.take(name.into(), amount).now_or_never();
        let mut first = take("a", 99).unwrap();
        assert!(take("a", 1).is_none() && take("b", 10).is_some());
        first.shrink_to(4);
        assert!(take("a", 7).is_none() && take("a", 6).is_some());
        assert_eq!((shares.users("a"), shares.users("b")), (1, 0));
        drop(first);
        assert!(shares.names.lock().is_empty());
    }
}
