//! Checks the passwords that visitors give, and limits their guesses.

use std::time::Duration;

use linklet_cache::{Buckets, Busy, HashingThread, Redis, Shares, Taken};
use linklet_core::{
    ClientAddress, Digest, Rate, Seed,
    links::{LinkId, Password, PasswordHash},
};
use quick_cache::sync::Cache;
use tokio::time::timeout;

use crate::dead_ends::DeadEnd;

pub(crate) struct Passwords {
    rate: Option<Rate>,
    guesses: Buckets,
    hashing: HashingThread,
    /// Those at one address who give the same password go one by one. So an office that all gives the
    /// right one never runs out of guesses.
    same_guesses: Shares,
    /// An address has one place in the queue for hashing.
    turns: Shares,
    /// Digests of passwords that were right, under a key that never leaves this process. Their
    /// visitors need not queue behind guessers.
    right: Cache<Digest, ()>,
    key: String,
}

const TURN_WAIT: Duration = Duration::from_secs(5);
const REMEMBERED: usize = 4096;

impl Passwords {
    pub(crate) fn new(rate: Option<Rate>, redis: Option<Redis>) -> Self {
        Self {
            rate,
            guesses: Buckets::new(redis),
            hashing: HashingThread::default(),
            same_guesses: Shares::locks(),
            turns: Shares::locks(),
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
        let digest =
            Digest::of(&[self.key.as_bytes(), hash.as_str().as_bytes(), password.as_bytes()]);
        let _turn = wait_for(&self.same_guesses, format!("{client} {digest}")).await?;
        // A guess counts before it waits. Else the right one could be found among any number that still do.
        let bucket = format!("password:{link}:{client}");
        if let Some(rate) = self.rate {
            self.guesses.take(&bucket, rate, 1).await.map_err(DeadEnd::Guessing)?;
        }
        if self.right.get(&digest).is_none() {
            let (_turn, hash) = (wait_for(&self.turns, client.to_string()).await?, hash.clone());
            let is_right = self.hashing.run(move || password.matches(&hash)).await;
            if !is_right.map_err(|Busy| DeadEnd::Unavailable)? {
                return Ok(false);
            }
            self.right.insert(digest, ());
        }
        if let Some(rate) = self.rate {
            self.guesses.give_back(&bucket, rate, 1).await;
        }
        Ok(true)
    }
}

async fn wait_for(locks: &Shares, name: String) -> Result<Taken, DeadEnd> {
    timeout(TURN_WAIT, locks.lock(name)).await.map_err(|_| DeadEnd::Guessing(TURN_WAIT))
}

#[cfg(test)]
mod tests {
    use std::{
        pin::pin,
        sync::mpsc,
        task::{Context, Waker},
    };

    use futures_util::{FutureExt, future::join_all};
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

    #[tokio::test]
    async fn a_known_password_passes_the_waiting_guesses_of_its_address_until_they_are_too_many() {
        let passwords = Passwords::new("3/hour".parse().ok(), None);
        let hash = "right".parse::<Password>().unwrap().hash(Seed(Digest::of(&[])));
        let client = std::net::IpAddr::from([192, 0, 2, 1]).into();
        let check = |text: &str| {
            Box::pin(passwords.check((LinkId::NONE, &hash), client, text.parse().unwrap()))
        };
        let office = join_all((0..20).map(|_| check("right"))).await;
        assert!(office.iter().all(|it| matches!(it, Ok(true))));

        let (_go_on, wait) = mpsc::channel::<()>();
        let mut blocker = pin!(passwords.hashing.run(move || wait.recv()));
        assert!(blocker.as_mut().now_or_never().is_none());
        let mut guesses = ["a", "b", "c"].map(check);
        assert!(guesses[..2].iter_mut().all(|guess| guess.now_or_never().is_none()));
        assert!(matches!(check("right").now_or_never(), Some(Ok(true))));
        assert!((&mut guesses[2]).now_or_never().is_none());
        assert!(matches!(check("right").now_or_never(), Some(Err(DeadEnd::Guessing(_)))));
    }
}
