//! Making links, one or a thousand: store first, then the caches, then the answer.
//!
//! A request's ids and codes all follow from one seed. A retry gets the seed of the first attempt
//! from a claim, plans the very same links, and writes those that are not there yet.

mod place;
mod plan;
mod reuse;

use std::time::Duration;

use futures_util::{StreamExt, stream};
use linklet_core::{
    Digest, Link, Secret, Seed, Time,
    store::{Claim, StoreError},
};
use tokio::time::{Instant, timeout_at};

use self::plan::Plan;
pub(crate) use self::plan::{Asked, NewLink};
use crate::{
    Shortener,
    access::Client,
    failure::{Failure, Result},
};

pub(crate) struct Created {
    pub(crate) link: Link,
    /// Found by `reuse`, and not made by this request or an earlier attempt at it.
    pub(crate) reused: bool,
    pub(crate) token: Option<Secret>,
    /// By this very attempt, which therefore pays for it and announces it.
    written: bool,
}

/// An `Idempotency-Key`, and a digest of what was asked under it.
#[derive(Clone, Copy)]
pub(crate) struct Retry {
    name: Digest,
    request: Digest,
}

impl Retry {
    pub(crate) fn new(client: &Client, key: &[u8], request: Digest) -> Result<Self> {
        let owner = &client.key("use an Idempotency-Key")?.owner;
        Ok(Self { name: Digest::of(&[b"retry", owner.as_str().as_bytes(), key]), request })
    }
}

#[derive(Clone, Copy)]
struct Attempt {
    seed: Seed,
    /// The time of the first attempt.
    now: Time,
    is_repeat: bool,
}

#[expect(clippy::large_enum_variant, reason = "nearly every item is of the larger kind")]
enum Item {
    Pending(Plan),
    Settled(Result<Created>),
}

/// For the items of one bulk request that need calls of their own.
const CALLS_AT_ONCE: usize = 32;
const STEP_TIME_LIMIT: Duration = Duration::from_secs(20);

impl Shortener {
    pub(crate) async fn create(
        &self,
        client: &Client,
        new: NewLink,
        retry: Option<Retry>,
    ) -> Result<Created> {
        self.create_all(client, vec![Ok(new)], retry).await?.remove(0)
    }

    /// One outcome for each item, in order. An item that is already an error stays that.
    pub(crate) async fn create_all(
        &self,
        client: &Client,
        items: Vec<Result<NewLink>>,
        retry: Option<Retry>,
    ) -> Result<Vec<Result<Created>>> {
        self.access.may_create(client)?;
        let admitted = self.limits.admit(client, items.iter().flatten().count() as u32).await;
        // The first result is owed even to a caller whose rate that very request used up.
        if admitted.is_err() && !self.is_repeat(retry).await? {
            return admitted.map(|()| Vec::new());
        }
        let attempt = self.begin(retry).await?;

        let items = items.into_iter().zip(0..).map(|(new, nth)| {
            let attempt = Attempt { seed: attempt.seed.derive("item", nth), ..attempt };
            self.examine(new.and_then(|new| self.plan(client, new, attempt)))
        });
        let items = in_order(items.collect(), || Item::Settled(Err(out_of_time()))).await;

        let pending = items.iter().filter(|item| matches!(item, Item::Pending(_))).count();
        if admitted.is_err() && pending > 0 {
            self.limits.admit(client, pending as u32).await?;
        }
        self.spend(client, pending).await?;
        let outcomes = self.write(client, items).await;
        let written = outcomes.iter().flatten().filter(|created| created.written);
        let written: Vec<_> = written.map(|created| &created.link).collect();
        self.publisher.created(&written).await;
        self.refund(client, pending - written.len()).await;
        Ok(outcomes)
    }

    async fn is_repeat(&self, retry: Option<Retry>) -> Result<bool> {
        let Some(Retry { name, .. }) = retry else { return Ok(false) };
        Ok(self.store.is_claimed(name).await?)
    }

    /// Whether a link that was made at `time` could have been deleted and purged by now.
    fn may_be_purged(&self, time: Time) -> bool {
        self.lifetimes.retention.is_some_and(|retention| retention.after(time) <= Time::now())
    }

    async fn begin(&self, retry: Option<Retry>) -> Result<Attempt> {
        let (seed, now) = (Seed::new(&mut rand::rng()), Time::now());
        let Some(Retry { name, request }) = retry else {
            return Ok(Attempt { seed, now, is_repeat: false });
        };
        let holder = self.store.claim(Claim { name, request, seed, made_at: now }).await?;
        if holder.request != request {
            return Err(Failure::IdempotencyKeyReused);
        }
        Ok(Attempt { seed: holder.seed, now: holder.made_at, is_repeat: holder.seed != seed })
    }

    /// Settles an item that needs no write.
    async fn examine(&self, plan: Result<Plan>) -> Item {
        let examine = async {
            let plan = plan?;
            let found = self.already_there(&plan).await?;
            Ok(found.map_or(Item::Pending(plan), |found| Item::Settled(Ok(found))))
        };
        examine.await.unwrap_or_else(|failure| Item::Settled(Err(failure)))
    }

    async fn already_there(&self, plan: &Plan) -> Result<Option<Created>> {
        if plan.attempt.is_repeat {
            match self.store.link(&plan.link.code).await? {
                Some(first) if first.id == plan.link.id => return Ok(Some(plan.created(false))),
                // Writing it now might bring back a link that its owner deleted.
                None if !plan.new.reuse && self.may_be_purged(plan.attempt.now) => {
                    return Err(Failure::Gone);
                }
                _ => {}
            }
        }
        if let Some(typed) = plan.new.alias.as_ref().and_then(|alias| alias.other_spelling()) {
            let rival = self.store.link(typed).await?;
            if rival.is_some_and(|rival| !rival.is_purged(Time::now())) {
                return Err(Failure::AliasTaken(typed.clone()));
            }
        }
        if plan.new.reuse { self.find_reusable(plan).await } else { Ok(None) }
    }

    /// Inserts in one batch, and then sees to the conflicts one by one.
    async fn write(&self, client: &Client, items: Vec<Item>) -> Vec<Result<Created>> {
        let in_batch = |item: &Item| match item {
            Item::Pending(plan) if !plan.new.reuse => Some(plan.link.clone()),
            _ => None,
        };
        let batch: Vec<_> = items.iter().filter_map(in_batch).collect();
        let inserted = if batch.is_empty() { Vec::new() } else { self.store.insert(batch).await };
        let mut inserted = inserted.into_iter();
        let settle = items.into_iter().map(|item| {
            let is_batched = matches!(&item, Item::Pending(plan) if !plan.new.reuse);
            self.settle(client, item, is_batched.then(|| inserted.next()).flatten())
        });
        in_order(settle.collect(), || Err(out_of_time())).await
    }

    async fn settle(
        &self,
        client: &Client,
        item: Item,
        inserted: Option<Result<(), StoreError>>,
    ) -> Result<Created> {
        match (item, inserted) {
            (Item::Settled(outcome), _) => outcome,
            (Item::Pending(plan), None) => self.place_once(client, plan).await,
            (Item::Pending(plan), Some(Ok(()))) => Ok(plan.created(true)),
            (Item::Pending(mut plan), Some(Err(StoreError::Conflict))) => {
                let twin = self.place(client, &mut plan).await?;
                Ok(plan.created(twin.is_none()))
            }
            (Item::Pending(_), Some(Err(error))) => Err(error.into()),
        }
    }
}

/// Runs the items side by side. Past the time limit, those that would have to wait are given up,
/// or a dead shard would hold a bulk request for minutes.
async fn in_order<F: Future>(items: Vec<F>, given_up: impl Fn() -> F::Output) -> Vec<F::Output> {
    let deadline = Instant::now() + STEP_TIME_LIMIT;
    let items: Vec<_> = items.into_iter().map(|item| timeout_at(deadline, item)).collect();
    let outcomes: Vec<_> = stream::iter(items).buffered(CALLS_AT_ONCE).collect().await;
    outcomes.into_iter().map(|outcome| outcome.unwrap_or_else(|_| given_up())).collect()
}

fn out_of_time() -> Failure {
    StoreError::Unavailable("the request ran out of time".into()).into()
}
