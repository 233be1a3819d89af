//! Checks the passwords that visitors give, and limits their guesses.

use std::{
    hash::{BuildHasher, RandomState},
    time::Duration,
};

use linklet_cache::{Buckets, HashingThread, Redis};
use linklet_core::{
    ClientAddress, Digest, Rate, Seed,
    links::{LinkId, Password, PasswordHash},
};
use quick_cache::sync::Cache;
use tokio::{sync::Mutex, time::timeout};

use crate::pages::DeadEnd;

pub(crate) struct Passwords {
    rate: Option<Rate>,
    guesses: Buckets,
    hashing: HashingThread,
    /// An address has one check at a time. So it can take only one place in the queue for hashing,
    /// and an office that all gives the right password never runs out of guesses.
    turns: Vec<Mutex<()>>,
    hasher: RandomState,
    /// Digests of passwords that were right, under a key that never leaves this process. Their
    /// visitors need not queue behind guessers.
    right: Cache<Digest, ()>,
    key: String,
}

const TURNS: usize = 1024;
const TURN_WAIT: Duration = Duration::from_secs(5);
const REMEMBERED: usize = 4096;

impl Passwords {
    pub(crate) fn new(rate: Option<Rate>, redis: Option<Redis>) -> Self {
        Self {
            rate,
            guesses: Buckets::new(redis),
            hashing: HashingThread::default(),
            turns: (0..TURNS).map(|_| Mutex::default()).collect(),
            hasher: RandomState::new(),
            right: Cache::new(REMEMBERED),
            key: Seed::new(&mut rand::rng()).0.to_string(),
        }
    }

    /// Past its limit a client is refused whatever it gives, or the refusal would tell it something.
    pub(crate) async fn check(
        &self,
        (link, hash): (LinkId, &PasswordHash),
        client: ClientAddress,
        password: Password,
    ) -> Result<bool, DeadEnd> {
        let turn = self.turns[self.hasher.hash_one(client) as usize % TURNS].lock();
        let _turn = timeout(TURN_WAIT, turn).await.map_err(|_| DeadEnd::Guessing(TURN_WAIT))?;
        let bucket = format!("password:{link}:{client}");
        if let Some(rate) = self.rate {
            self.guesses.take(&bucket, rate, 1).await.map_err(DeadEnd::Guessing)?;
        }
        let is_right = self.matches(hash, password).await;
        // A guess that found the queue full counts too: a right one would not have had to queue.
        if let Some(rate) = self.rate.filter(|_| matches!(is_right, Ok(true))) {
            self.guesses.give_back(&bucket, rate, 1).await;
        }
        is_right
    }

    async fn matches(&self, hash: &PasswordHash, password: Password) -> Result<bool, DeadEnd> {
        let digest =
            Digest::of(&[self.key.as_bytes(), hash.as_str().as_bytes(), password.as_bytes()]);
        if self.right.get(&digest).is_some() {
            return Ok(true);
        }
        let hash = hash.clone();
        let is_right = self.hashing.run(move || password.matches(&hash)).await;
        if is_right == Ok(true) {
            self.right.insert(digest, ());
        }
        is_right.map_err(|_| DeadEnd::Unavailable)
    }
}

#[cfg(test)]
mod tests {
    use std::{
        pin::pin,
        sync::mpsc,
        task::{Context, Waker},
    };

    use tokio::sync::oneshot;

    use super::*;

    #[tokio::test]
    async fn a_guess_that_finds_the_queue_full_still_counts() {
        let passwords = Passwords::new("2/hour".parse().ok(), None);
        let (right, wrong): (Password, Password) = ("a".parse().unwrap(), "b".parse().unwrap());
        let hash = right.hash(Seed(Digest::of(&[])));
        let client = std::net::IpAddr::from([192, 0, 2, 1]).into();
        let check =
            |password: &Password| passwords.check((LinkId::NONE, &hash), client, password.clone());
        assert!(matches!(check(&right).await, Ok(true)));

        let mut idle = Context::from_waker(Waker::noop());
        let ((started, has_started), (_go_on, wait)) = (oneshot::channel(), mpsc::channel::<()>());
        let mut first = pin!(passwords.hashing.run(move || (started.send(()), wait.recv())));
        assert!(first.as_mut().poll(&mut idle).is_pending());
        has_started.await.unwrap();
        while pin!(passwords.hashing.run(|| ())).poll(&mut idle).is_pending() {}

        assert!(matches!(check(&right).await, Ok(true)));
        for _ in 0..2 {
            assert!(matches!(check(&wrong).await, Err(DeadEnd::Unavailable)));
        }
        assert!(matches!(check(&right).await, Err(DeadEnd::Guessing(_))));
    }
}
