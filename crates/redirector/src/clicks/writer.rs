//! Writes the pending clicks in rounds, at a pace that the store can bear. The more different
//! links are clicked, the longer a round takes, and the more clicks each write then carries.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use foldhash::HashMap;
use linklet_core::{
    Lifetime, Seed, Time,
    stats::{Bucket, ClickSink, Day, Mark, NewClicks, Round, Totals, VisitorKey},
};
use metrics::{counter, gauge};
use tokio::{
    task::JoinHandle,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{Counts, Pending, announcer::Announcer};

pub(crate) struct Writer {
    stopping: CancellationToken,
    task: JoinHandle<()>,
}

struct Rounds {
    pending: Arc<Pending>,
    sink: Arc<dyn ClickSink>,
    announcer: Announcer,
    links_per_second: u32,
    keep: Option<Lifetime>,
    stopping: CancellationToken,
}

const ROUND_PAUSE: Duration = Duration::from_secs(1);
const RETRY_PAUSE: Duration = Duration::from_millis(500);
const LINKS_PER_WRITE: usize = 50;
const REST_PER_WRITE: u32 = 4;
const LATE_CLICKS: Duration = Duration::from_secs(3600);
const STOP_TIMEOUT: Duration = Duration::from_secs(20);

impl Writer {
    pub(crate) fn start(
        pending: Arc<Pending>,
        sink: Arc<dyn ClickSink>,
        links_per_second: u32,
        keep: Option<Lifetime>,
    ) -> Self {
        let stopping = CancellationToken::new();
        let announcer = Announcer::new(sink.clone());
        let rounds =
            Rounds { pending, sink, announcer, links_per_second, keep, stopping: stopping.clone() };
        Self { stopping, task: tokio::spawn(rounds.run()) }
    }

    /// Writes all that is left, at full speed.
    pub(crate) async fn stop(self) {
        self.stopping.cancel();
        if timeout(STOP_TIMEOUT, self.task).await.is_err() {
            tracing::warn!("stopping with clicks that the store has not taken");
        }
    }
}

impl Rounds {
    async fn run(mut self) {
        let (writer, mut number) = (rand::random_range(1..=u32::MAX), 0);
        loop {
            self.pause(ROUND_PAUSE).await;
            self.announcer.hand_in_if_due().await;
            let is_last = self.stopping.is_cancelled();
            // Or the first clicks could come just now, and be added up without a key.
            if self.pending.is_empty() && !is_last {
                gauge!("linklet_clicks_pending").set(0.0);
                self.forget_old_keys();
                continue;
            }
            self.renew_keys().await;
            self.announcer.ask_if_wanted().await;
            // By this time, a store tells the writers that it can forget.
            number = u32::max(number + 1, (Time::now().millis() / 1000) as u32);
            let (round, mut batch) = (Round { writer, number }, Vec::new());
            for addition in self.pending.clone().drain().flat_map(additions) {
                batch.push(addition);
                if batch.len() == LINKS_PER_WRITE {
                    self.write(std::mem::take(&mut batch), round).await;
                }
            }
            self.write(batch, round).await;
            if is_last {
                return self.announcer.hand_in().await;
            }
        }
    }

    /// Tomorrow's is fetched today, so that an outage over midnight loses no visitor.
    async fn renew_keys(&self) {
        self.forget_old_keys();
        let today = Day::of(Time::now());
        for day in [today, today.plus(1)] {
            if !self.pending.has_key(day) && !self.pending.is_empty() {
                let proposal = Seed::new(&mut rand::rng()).0;
                let Ok(secret) = self.sink.visitor_secret(day, proposal).await else { return };
                self.pending.keys.write().push((day, VisitorKey::new(secret)));
            }
        }
    }

    /// Yesterday's is needed a while longer, by the clicks that are not yet added up.
    fn forget_old_keys(&self) {
        self.pending
            .keys
            .write()
            .retain(|(day, _)| day.plus(1).start() + LATE_CLICKS > Time::now());
    }

    async fn write(&mut self, batch: Vec<NewClicks>, round: Round) {
        let took = loop {
            gauge!("linklet_clicks_pending").set(self.pending.len() as f64);
            let started = Instant::now();
            if batch.is_empty()
                || self.sink.add_clicks(batch.clone(), round, self.keep).await.is_ok()
            {
                break started.elapsed();
            }
            sleep(RETRY_PAUSE).await;
        };
        let clicks = batch.iter().map(|it| it.totals.clicks + it.totals.bot_clicks);
        counter!("linklet_clicks_written_total").increment(clicks.sum());
        self.announcer.add(&batch).await;
        // Clicks give way: the slower the store, the more of its time is left to other work.
        let rest =
            if self.pending.is_filling_up() { Duration::ZERO } else { took * REST_PER_WRITE };
        let share = Duration::from_secs(batch.len() as u64) / self.links_per_second;
        self.pause(share.saturating_sub(took).max(rest)).await;
    }

    async fn pause(&self, time: Duration) {
        let _ = timeout(time, self.stopping.cancelled()).await;
    }
}

/// One for each link in `counts`, made only as it is needed.
fn additions(counts: Counts) -> impl Iterator<Item = NewClicks> {
    let mut by_link = HashMap::<_, Vec<_>>::default();
    for (click, count) in counts {
        by_link.entry(click.link).or_default().push((click, count));
    }
    by_link.into_iter().filter_map(|(id, counts)| {
        let (_, first) = counts.first()?;
        let as_alias = first.code.lower_case().filter(|_| first.is_alias);
        let (mut days, mut totals) = (BTreeMap::<_, Bucket>::new(), Totals::default());
        for (click, count) in &counts {
            let day = days.entry(click.quarter.day()).or_default();
            click.visitor.count(count.clicks, click.quarter, day, &mut totals);
            day.visitors.extend(&count.visitors);
        }
        days.values_mut().for_each(|day| Mark::keep_highest(&mut day.visitors));
        Some(NewClicks { id, code: as_alias.unwrap_or_else(|| first.code.clone()), days, totals })
    })
}

#[cfg(test)]
mod tests {
    use async_trait::async_trait;
    use linklet_core::{Digest, event::ClickBatch, store::Result};
    use parking_lot::Mutex;

    use super::{
        super::{
            Visitor,
            tests::{count, route},
        },
        *,
    };

    #[derive(Default)]
    struct Sink(Mutex<Vec<u64>>);

    #[async_trait]
    impl ClickSink for Sink {
        async fn add_clicks(
            &self,
            clicks: Vec<NewClicks>,
            _: Round,
            _: Option<Lifetime>,
        ) -> Result<()> {
            self.0.lock().extend(clicks.iter().map(|it| it.totals.bot_clicks));
            Ok(())
        }

        async fn visitor_secret(&self, _: Day, proposal: Digest) -> Result<Digest> {
            Ok(proposal)
        }

        async fn are_clicks_wanted(&self, _: Time) -> Result<bool> {
            Ok(false)
        }

        async fn hand_in_clicks(&self, _: &ClickBatch) -> Result<()> {
            panic!("no clicks are wanted")
        }
    }

    #[tokio::test]
    async fn a_hundred_thousand_links_a_second_are_added_up_for_longer_and_none_is_lost() {
        let (pending, sink) = (Arc::new(Pending::new()), Arc::new(Sink::default()));
        let routes: Vec<_> = (0..100_000).map(route).collect();
        let (started, writer) =
            (Instant::now(), Writer::start(pending.clone(), sink.clone(), 1000, None));
        for _ in 0..5 {
            routes.iter().for_each(|route| count(&pending, route, Visitor::Bot, 0));
            let before = sink.0.lock().len();
            linklet_testkit::eventually("a write", async || sink.0.lock().len() > before).await;
        }
        assert!(sink.0.lock().len() as u128 <= started.elapsed().as_millis());
        writer.stop().await;
        assert_eq!(sink.0.lock().iter().sum::<u64>(), 500_000);
    }
}
