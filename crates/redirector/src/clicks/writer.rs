//! Writes the pending clicks in rounds, at a pace that the store can bear. The more different
//! links are clicked, the longer a round takes, and the more clicks each write then carries.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use foldhash::HashMap;
use linklet_core::{Addition, Round, Tally, store::ClickSink};
use metrics::{counter, gauge};
use tokio::{
    task::JoinHandle,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{Part, Pending, Visitor};

pub(crate) struct Writer {
    stopping: CancellationToken,
    task: JoinHandle<()>,
}

struct Rounds {
    pending: Arc<Pending>,
    sink: Arc<dyn ClickSink>,
    links_per_second: u32,
    stopping: CancellationToken,
}

const ROUND_PAUSE: Duration = Duration::from_secs(1);
const RETRY_PAUSE: Duration = Duration::from_millis(500);
const LINKS_PER_WRITE: usize = 100;
const STOP_TIMEOUT: Duration = Duration::from_secs(20);

impl Writer {
    pub(crate) fn start(
        pending: Arc<Pending>,
        sink: Arc<dyn ClickSink>,
        links_per_second: u32,
    ) -> Self {
        let stopping = CancellationToken::new();
        let rounds = Rounds { pending, sink, links_per_second, stopping: stopping.clone() };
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
    async fn run(self) {
        let writer = rand::random_range(1..=u32::MAX);
        for number in 0.. {
            self.pause(ROUND_PAUSE).await;
            let is_last = self.stopping.is_cancelled();
            let (round, mut batch) = (Round { writer, number }, Vec::new());
            for addition in self.pending.drain().flat_map(additions) {
                batch.push(addition);
                if batch.len() == LINKS_PER_WRITE {
                    self.write(std::mem::take(&mut batch), round).await;
                }
            }
            self.write(batch, round).await;
            if is_last {
                return;
            }
        }
    }

    async fn write(&self, batch: Vec<Addition>, round: Round) {
        let took = loop {
            gauge!("linklet_clicks_pending").set(self.pending.len() as f64);
            let started = Instant::now();
            if batch.is_empty() || self.sink.add_clicks(batch.clone(), Some(round)).await.is_ok() {
                break started.elapsed();
            }
            sleep(RETRY_PAUSE).await;
        };
        let clicks = batch.iter().map(|addition| addition.tally.clicks + addition.tally.bot_clicks);
        counter!("linklet_clicks_written_total").increment(clicks.sum());
        // A store that has become slow gets as long to rest as it took to write.
        let share = Duration::from_secs(batch.len() as u64) / self.links_per_second;
        self.pause(share.saturating_sub(took).max(took)).await;
    }

    async fn pause(&self, time: Duration) {
        let _ = timeout(time, self.stopping.cancelled()).await;
    }
}

/// One for each link in `part`, made only as it is needed.
fn additions(part: Part) -> impl Iterator<Item = Addition> {
    let mut by_link = HashMap::<_, Vec<_>>::default();
    for (click, count) in part {
        by_link.entry(click.link).or_default().push((click, count));
    }
    by_link.into_iter().map(|(id, counts)| {
        let newest = counts.iter().map(|(_, count)| (count.link_version, count.purge_at)).max();
        let ((link_version, purge_at), mut tally) = (newest.unwrap_or_default(), Tally::default());
        for (click, count) in counts {
            let Visitor::Person { referrer, device, country } = click.visitor else {
                tally.count(click.day, 0, count.clicks);
                continue;
            };
            tally.count(click.day, count.clicks, 0);
            tally
                .referrers
                .note(if referrer.is_empty() { "(direct)" } else { &referrer }, count.clicks);
            tally.devices.note(device.name(), count.clicks);
            if let Some(code) = country {
                tally.countries.note(&String::from_utf8_lossy(&code), count.clicks);
            }
        }
        Addition { id, link_version, purge_at, tally }
    })
}

#[cfg(test)]
mod tests {
    use async_trait::async_trait;
    use linklet_core::{Time, store::Result};
    use parking_lot::Mutex;

    use super::{super::tests::route, *};

    #[derive(Default)]
    struct Sink(Mutex<Vec<u64>>);

    #[async_trait]
    impl ClickSink for Sink {
        async fn add_clicks(&self, additions: Vec<Addition>, _: Option<Round>) -> Result<()> {
            self.0.lock().extend(additions.iter().map(|addition| addition.tally.bot_clicks));
            Ok(())
        }
    }

    #[tokio::test]
    async fn a_hundred_thousand_links_a_second_are_added_up_for_longer_and_none_is_lost() {
        let (pending, sink) = (Arc::new(Pending::new()), Arc::new(Sink::default()));
        let routes: Vec<_> = (0..100_000).map(route).collect();
        let (started, writer) =
            (Instant::now(), Writer::start(pending.clone(), sink.clone(), 1000));
        for _ in 0..5 {
            routes
                .iter()
                .for_each(|route| pending.count(route, Visitor::Bot, Time::from_millis(0)));
            let before = sink.0.lock().len();
            linklet_testkit::eventually("a write", async || sink.0.lock().len() > before).await;
        }
        assert!(sink.0.lock().len() as u128 <= started.elapsed().as_millis());
        writer.stop().await;
        assert_eq!(sink.0.lock().iter().sum::<u64>(), 500_000);
    }
}
