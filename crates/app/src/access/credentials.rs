//! What is known of keys, and of the wrong guesses at any secret.

use std::{sync::Arc, time::Duration};

use linklet_cache::{MissLimit, Shares};
use linklet_core::{
    ClientAddress, Digest, Owner, Time,
    access::{Key, KeyId, Secret},
};
use quick_cache::sync::Cache;
use tokio::{
    sync::Semaphore,
    time::{Instant, timeout},
};

use crate::{
    Bearer,
    config::Config,
    failure::{Failure, Result},
};

pub(crate) struct Credentials {
    pub(super) admin: Option<Arc<Bearer>>,
    /// Each with the time at which the store was asked for it.
    pub(super) known_keys: Cache<KeyId, (Arc<Bearer>, Instant)>,
    pub(super) rereading: Shares,
    /// When the use of each key was last written down.
    pub(super) noted: Cache<KeyId, Instant>,
    /// When each recent guess was found to be wrong.
    wrong: Cache<Digest, Instant>,
    guesses: MissLimit,
    /// Addresses that have guessed too often are checked one at a time.
    suspects: Semaphore,
}

/// All keys are listed in one answer.
pub(crate) const MAX_KEYS: usize = 10_000;

/// How long a key that was revoked on another shortener goes on working here.
pub(super) const KEY_FRESHNESS: Duration = Duration::from_secs(2);

const SUSPECT_WAIT: Duration = Duration::from_secs(2);

impl Credentials {
    pub(crate) fn new(config: &Config, now: Time) -> Self {
        let admin = |secret| Key { admin: true, ..Key::new(secret, Owner::admin(), now) };
        Self {
            admin: config.admin_key.as_ref().map(|secret| Arc::new(admin(secret).into())),
            known_keys: Cache::new(2 * MAX_KEYS),
            rereading: Shares::locks(),
            noted: Cache::new(2 * MAX_KEYS),
            wrong: Cache::new(MAX_KEYS),
            guesses: MissLimit::new(config.guess_rate),
            suspects: Semaphore::new(1),
        }
    }

    pub(crate) fn forget(&self, id: &KeyId) {
        self.known_keys.remove(id);
    }

    pub(crate) fn was_wrong(&self, guess: Digest) -> bool {
        self.wrong.get(&guess).is_some_and(|at| at.elapsed() < KEY_FRESHNESS)
    }

    /// A key that is short enough to guess does not work from an address that has guessed too often.
    pub(super) fn refuse_guess_at_short_key(
        &self,
        key: &Secret,
        from: ClientAddress,
    ) -> Result<()> {
        if key.is_short() { self.guesses.check(from).map_err(too_many_guesses) } else { Ok(()) }
    }

    /// Runs the check of a secret that may be a guess; `None` means that it was wrong.
    ///
    /// An address that has guessed too often is not locked out, since a valid key may share it.
    /// All such addresses take turns instead, so together they cost the store one read at a time.
    /// A `guess` that was wrong a moment ago needs no read, so repeating it holds nobody up.
    pub(crate) async fn check_secret<T>(
        &self,
        address: ClientAddress,
        guess: Digest,
        check: impl Future<Output = Result<Option<T>>>,
    ) -> Result<Option<T>> {
        let was_wrong = || self.was_wrong(guess);
        let check = async {
            if was_wrong() {
                return Ok(None);
            }
            let found = check.await?;
            if found.is_none() {
                self.wrong.insert(guess, Instant::now());
            }
            Ok::<_, Failure>(found)
        };
        let Err(wait) = self.guesses.check(address) else {
            let found = check.await?;
            if found.is_none() {
                self.guesses.missed(address);
            }
            return Ok(found);
        };
        let limited = || too_many_guesses(wait);
        if was_wrong() {
            return Err(limited());
        }
        let _turn = timeout(SUSPECT_WAIT, self.suspects.acquire()).await.map_err(|_| limited())?;
        check.await?.map(Some).ok_or_else(limited)
    }
}

fn too_many_guesses(wait: Duration) -> Failure {
    Failure::RateLimited { why: "Too many wrong keys came from your address".into(), wait }
}
