//! Delivers events to webhooks. Each is served in turns.
//!
//! A turn is taken, and its outcome saved, by compare-and-swap on the webhook's record. If a shortener
//! dies in between, the turn runs out and another repeats it. Each webhook has a task of its own, so a
//! slow receiver holds up no other.

use std::{
    collections::HashMap,
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use futures_util::{StreamExt, stream};
use linklet_core::{
    event::Event,
    history::{Delivery, EventQuery, Logged, Waiting, Webhook},
    store::Part,
};
use tokio::{task::JoinHandle, time::Instant};

use super::{History, clicks::ClickEvents, courier::Courier};
use crate::{
    failure::{Failure, Result},
    jobs::{Job, Step},
};

pub(super) const NO_SUCH_WEBHOOK: Failure = Failure::NotFound("No webhook has this id.");

/// A turn starts no delivery after this.
const STARTING_TIME: Duration = Duration::from_secs(2);
const TURN: Duration = Duration::from_secs(15);
/// The least time from one turn of a webhook to its next, which with `PER_TURN` bounds its rate.
const TURN_PAUSE: Duration = Duration::from_millis(900);
const PER_TURN: usize = 100;
const AT_ONCE: usize = 8;
const POLL_PAUSE: Duration = Duration::from_secs(1);
/// How many positions one read looks through, so that a search for rare events ends in time.
const SPAN: i64 = 100_000;

pub(super) struct Delivering {
    history: Arc<History>,
    courier: Arc<dyn Courier>,
    clicks: ClickEvents,
    /// For each webhook, a task that gives the position up to which it found nothing to do.
    turns: HashMap<String, JoinHandle<i64>>,
}

impl Delivering {
    pub(super) fn new(history: &Arc<History>, courier: &Arc<dyn Courier>) -> Self {
        let (history, courier) = (history.clone(), courier.clone());
        Self { history, courier, clicks: ClickEvents::default(), turns: HashMap::new() }
    }
}

impl Job for Delivering {
    async fn step(&mut self) -> Result<Step> {
        let Self { history, courier, clicks, turns } = self;
        let webhooks = history.records.all(|it: &Webhook| it.disabled_reason.is_none()).await?;
        clicks.follow(history, &webhooks).await;
        turns.retain(|id, _| webhooks.iter().any(|it| it.id == *id));
        if webhooks.is_empty() {
            return Ok(Step::CaughtUp(POLL_PAUSE));
        }
        let is_behind = webhooks.iter().any(|it| it.progress.behind_since.is_some());
        let last = history.store.last_position().await?;
        for webhook in webhooks {
            let looked_through = match turns.get_mut(&webhook.id) {
                Some(turn) if !turn.is_finished() => continue,
                Some(turn) => turn.await.unwrap_or(0),
                None => 0,
            };
            let (this, courier, id) = (history.clone(), courier.clone(), webhook.id.clone());
            let work = async move {
                this.serve(&*courier, webhook, looked_through, last).await.unwrap_or(0)
            };
            turns.insert(id, history.shared.tasks.in_background(work));
        }
        Ok(if is_behind { Step::Behind(POLL_PAUSE) } else { Step::CaughtUp(POLL_PAUSE) })
    }
}

impl History {
    /// Takes a turn if there is work. A webhook that wants none of the new events costs no write.
    async fn serve(
        &self,
        courier: &dyn Courier,
        seen: Webhook,
        looked_through: i64,
        last: i64,
    ) -> Result<i64> {
        let (progress, now) = (&seen.progress, self.shared.now());
        if progress.taken_until.is_some_and(|until| until > now) {
            return Ok(0);
        }
        if progress.pause_at(now).is_some() {
            return Ok(looked_through);
        }
        let (from, room) = (progress.position.max(looked_through), progress.room());
        let (until, mut new) = (last.min(from + SPAN), Part::default());
        if room > 0 && from < until {
            new = self.read_for(&seen, from + 1..until + 1, room).await?;
        }
        let is_full = room == 0 || new.has_more;
        let reached =
            if is_full { new.items.last().map_or(from, |it| it.position) } else { until.max(from) };
        let has_work = !new.items.is_empty()
            || (room > 0 && !progress.to_resend.is_empty())
            || progress.waiting.iter().any(|it| it.due_at <= now);
        if !has_work && reached < progress.position + SPAN {
            return Ok(reached);
        }
        let started = Instant::now();
        let taken = self.records.write(&seen.id, |stored: Option<Webhook>| {
            let mut webhook = stored.filter(|it| *it == seen).ok_or(NO_SUCH_WEBHOOK)?;
            webhook.progress.taken_until = Some(self.shared.now() + TURN);
            self.queue(&mut webhook, &new.items, reached, is_full);
            Ok(Some(webhook))
        });
        let webhook = taken.await?.ok_or(NO_SUCH_WEBHOOK)?;
        self.take_turn(courier, &webhook, new.items, started).await.map(|()| 0)
    }

    fn queue(&self, webhook: &mut Webhook, new: &[Logged], reached: i64, is_full: bool) {
        let now = self.shared.now();
        let is_wanted =
            |it: &&Logged| it.event.as_ref().is_some_and(|event| webhook.wants(it.position, event));
        let new = new.iter().filter(is_wanted).map(|it| it.position).collect();
        let progress = &mut webhook.progress;
        progress.position = reached;
        progress.queue(new, now);
        progress.behind_since = progress.behind_since.or(Some(now)).filter(|_| is_full);
        if let Some(since) =
            progress.behind_since.filter(|&since| since + self.webhook_retry_time + TURN < now)
        {
            let last = progress.recent.first().and_then(|it| it.error.clone());
            let why =
                last.unwrap_or("The receiver takes events more slowly than they come.".into());
            webhook.switch_off(format!("Its deliveries have been behind since {since}. {why}"));
        }
    }

    async fn take_turn(
        &self,
        courier: &dyn Courier,
        webhook: &Webhook,
        known: Vec<Logged>,
        started: Instant,
    ) -> Result<()> {
        let (progress, now) = (&webhook.progress, self.shared.now());
        let mut due: Vec<_> =
            progress.waiting.iter().filter(|it| it.due_at <= now).copied().collect();
        due.sort_by_key(|it| (progress.refused.contains_key(&it.position), it.due_at, it.position));
        due.truncate(PER_TURN);
        let is_paused = AtomicBool::new(false);
        let deliver = async |waiting| {
            let is_over = started.elapsed() >= STARTING_TIME || self.shared.tasks.is_stopping();
            if is_over || is_paused.load(Relaxed) {
                return None;
            }
            let (position, attempt) = self.deliver(courier, webhook, waiting, &known).await?;
            is_paused
                .fetch_or(attempt.as_ref().is_some_and(|it| it.pause_until.is_some()), Relaxed);
            Some((position, attempt))
        };
        let deliveries: Vec<_> = due.into_iter().map(deliver).collect();
        let outcomes: Vec<_> = stream::iter(deliveries).buffer_unordered(AT_ONCE).collect().await;

        let saved = self.records.write(&webhook.id, |stored: Option<Webhook>| {
            let mut stored = stored.ok_or(NO_SUCH_WEBHOOK)?;
            if stored.progress.taken_until == progress.taken_until {
                stored.progress.taken_until = Some(now + TURN_PAUSE);
            }
            for (position, attempt) in outcomes.iter().flatten().cloned() {
                match attempt {
                    // The old address has no say in what becomes of the new one.
                    Some(attempt) if attempt.error.is_some() && stored.url != webhook.url => {}
                    Some(attempt) => stored.note(Some(position), attempt, self.webhook_retry_time),
                    None => stored.progress.drop_event(position),
                }
            }
            Ok(Some(stored))
        });
        if let Some(reason) = saved.await?.and_then(|it| it.disabled_reason) {
            tracing::warn!(webhook = webhook.id, reason, "a webhook is switched off");
        }
        Ok(())
    }

    /// `None` leaves it for the next turn. It has no attempt if the event is forgotten by now, or is
    /// no longer wanted.
    async fn deliver(
        &self,
        courier: &dyn Courier,
        webhook: &Webhook,
        waiting: Waiting,
        known: &[Logged],
    ) -> Option<(i64, Option<Delivery>)> {
        let Waiting { position, attempts, .. } = waiting;
        let logged = match known.iter().find(|it| it.position == position) {
            Some(logged) => Some(logged.clone()),
            None => self.read_for(webhook, position..position + 1, 1).await.ok()?.items.pop(),
        };
        let Some(event) = logged.and_then(|it| it.event) else { return Some((position, None)) };
        Some((position, Some(self.attempt(courier, webhook, &event, attempts + 1).await)))
    }

    pub(super) async fn attempt(
        &self,
        courier: &dyn Courier,
        webhook: &Webhook,
        event: &Event,
        number: u32,
    ) -> Delivery {
        let answer = courier.deliver(webhook, event).await;
        let (at, status) = (self.shared.now(), answer.as_ref().map(|it| it.status));
        let is_busy = matches!(status, Ok(429 | 503));
        let pause = answer
            .as_ref()
            .ok()
            .and_then(|it| it.retry_after)
            .filter(|it| is_busy && !it.is_zero());
        let error = match status {
            Ok(200..300) => None,
            Ok(status @ 300..400) => {
                Some(format!("The receiver answered {status}, and redirects are not followed."))
            }
            Ok(status) => Some(format!("The receiver answered {status}.")),
            Err(why) => Some(why.clone()),
        };
        let (id, kind) = (event.id.clone(), event.kind.clone());
        Delivery {
            id,
            kind,
            at,
            number,
            status: status.ok(),
            error,
            next_attempt_at: None,
            pause_until: pause.map(|it| at + it.min(self.webhook_retry_time)),
        }
    }

    pub(super) async fn read_for(
        &self,
        webhook: &Webhook,
        positions: Range<i64>,
        limit: usize,
    ) -> Result<Part<Logged>> {
        let (owner, kinds) = (webhook.owner.clone(), webhook.events.clone());
        Ok(self
            .store
            .events(EventQuery {
                owner,
                kinds,
                mentions: Vec::new(),
                positions,
                newest_first: false,
                limit,
            })
            .await?)
    }
}
