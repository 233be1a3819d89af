//! Takes links from allowances, with one write for all the requests of a key that are waiting.
//!
//! Writes to one record conflict in the store. Many at once could run out of time, and a payment whose
//! outcome is unknown cannot be given back.

use std::collections::HashMap;

use futures_util::future::join_all;
use linklet_cache::Shares;
use linklet_core::{
    Time,
    access::{KeyId, KeyStore},
    store::{Result, StoreError},
};
use parking_lot::Mutex;
use tokio::sync::oneshot;

pub(super) struct Payments {
    waiting: Mutex<HashMap<KeyId, Vec<Payment>>>,
    turns: Shares,
}

struct Payment {
    links: i64,
    reply: oneshot::Sender<Result<bool>>,
}

impl Default for Payments {
    fn default() -> Self {
        Self { waiting: Mutex::default(), turns: Shares::locks() }
    }
}

impl Payments {
    /// Says whether the allowance had that many.
    pub(super) async fn pay(
        &self,
        store: &dyn KeyStore,
        key: &KeyId,
        links: u32,
        now: Time,
    ) -> Result<bool> {
        let (reply, mut answer) = oneshot::channel();
        self.waiting
            .lock()
            .entry(key.clone())
            .or_default()
            .push(Payment { links: links.into(), reply });
        let _turn = self.turns.lock(key.to_string()).await;
        // Whoever had the turn before may have paid for this request too.
        if let Ok(outcome) = answer.try_recv() {
            return outcome;
        }
        let all = self.waiting.lock().remove(key).unwrap_or_default();
        let outcomes = match store.spend(key, all.iter().map(|it| it.links).sum(), now).await {
            // There may be enough for some of them.
            Ok(false) if all.len() > 1 => {
                join_all(all.iter().map(|it| store.spend(key, it.links, now))).await
            }
            outcome => vec![outcome; all.len()],
        };
        for (Payment { reply, .. }, outcome) in all.into_iter().zip(outcomes) {
            let _ = reply.send(outcome);
        }
        answer
            .try_recv()
            .unwrap_or_else(|_| Err(StoreError::Internal("a payment was dropped".into())))
    }
}
