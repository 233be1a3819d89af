//! Batches concurrent calls into one command, which costs MongoDB little more than a single call.
//!
//! A lone caller is sent at once. Only calls that overlap wait for each other. A batch is cut when the
//! store has room for it, so the busier the store, the larger the batches.

use std::{sync::Arc, time::Duration};

use futures_util::{FutureExt, future::BoxFuture};
use linklet_core::store::Result;
use parking_lot::Mutex;
use tokio::{
    sync::{mpsc, oneshot},
    task::JoinSet,
    time::{Instant, timeout, timeout_at},
};
use tokio_util::task::TaskTracker;

use super::window::Window;
use crate::{
    bulkhead::{Bulkhead, busy},
    report::counted,
};

pub(crate) struct Batcher<Item, Answer> {
    command: Arc<Command<Item, Answer>>,
    queue: mpsc::Sender<Call<Item, Answer>>,
    window: Arc<Mutex<Window>>,
    timing: Timing,
}

#[derive(Clone, Copy)]
pub(crate) struct Timing {
    /// For the metrics.
    pub(crate) kind: &'static str,
    /// How long calls wait for the batch before theirs to finish, for each batch that is running.
    pub(crate) linger: Duration,
    /// Under concurrent load, how much longer a batch may wait to fill up.
    pub(crate) fill_time: Duration,
    /// A call that has waited this long for its batch is refused, since its caller is about to give up.
    pub(crate) max_wait: Duration,
    pub(crate) deadline: Duration,
}

/// One outcome for each item, in order, or one failure for them all.
pub(crate) type Outcomes<Answer> = Result<Vec<Result<Answer>>>;
type Command<Item, Answer> =
    dyn Fn(Vec<Item>) -> BoxFuture<'static, Outcomes<Answer>> + Send + Sync;

struct Call<Item, Answer> {
    item: Item,
    reply: oneshot::Sender<Result<Answer>>,
    made_at: Instant,
}

struct Dispatcher<Item, Answer> {
    calls: mpsc::Receiver<Call<Item, Answer>>,
    command: Arc<Command<Item, Answer>>,
    bulkhead: Arc<Bulkhead>,
    window: Arc<Mutex<Window>>,
    running: JoinSet<()>,
    timing: Timing,
}

/// This many of the largest links still fit in one reply.
const MAX_SIZE: usize = 200;
/// A batch waits to fill up only until it has this many calls, and only while more keep coming.
const FULL_ENOUGH: usize = 24;
/// How long it waits for the next call: in a steady stream, and where calls come in bursts.
const STREAM_GAP: Duration = Duration::from_millis(15);
const BURST_GAP: Duration = Duration::from_millis(2);
const MAX_RUNNING: usize = 32;
const MAX_WAITING: usize = 4096;

impl<Item: Send + 'static, Answer: Send + 'static> Batcher<Item, Answer> {
    pub(crate) fn start<F: Future<Output = Outcomes<Answer>> + Send + 'static>(
        timing: Timing,
        tasks: &TaskTracker,
        command: impl Fn(Vec<Item>) -> F + Send + Sync + 'static,
    ) -> Self {
        let command: Arc<Command<_, _>> = Arc::new(move |items| command(items).boxed());
        let (queue, calls) = mpsc::channel(MAX_WAITING);
        let bulkhead = Arc::new(Bulkhead::new(timing.kind, MAX_RUNNING, MAX_RUNNING, tasks));
        let window = Arc::new(Mutex::new(Window::new(timing.deadline)));
        let batcher = Self { command: command.clone(), queue, window: window.clone(), timing };
        let running = JoinSet::new();
        tokio::spawn(Dispatcher { calls, command, bulkhead, window, running, timing }.run());
        batcher
    }

    pub(crate) fn is_overloaded(&self) -> bool {
        self.window.lock().is_overloaded()
    }

    /// A batch waits for its slowest shard. So while a shard is out, each call goes alone through
    /// the bulkhead of its hash range.
    pub(crate) async fn run(
        &self,
        item: Item,
        shard_is_out: bool,
        range: &Bulkhead,
    ) -> Result<Answer> {
        if shard_is_out {
            return range.run(self.timing.deadline, (self.command)(vec![item])).await?.remove(0);
        }
        self.run_in_batch(item).await
    }

    pub(crate) async fn run_in_batch(&self, item: Item) -> Result<Answer> {
        if self.is_queue_too_long() {
            return counted(self.timing.kind, Err(busy()));
        }
        let (reply, answer) = oneshot::channel();
        // A call that finds no room is dropped, and its reply with it.
        let _ = self.queue.try_send(Call { item, reply, made_at: Instant::now() });
        answer.await.unwrap_or_else(|_| counted(self.timing.kind, Err(busy())))
    }

    /// Behind more than the next batch, an overloaded store would not come to a call in time.
    fn is_queue_too_long(&self) -> bool {
        let window = self.window.lock();
        window.is_overloaded() && MAX_WAITING - self.queue.capacity() >= window.largest_batch() / 2
    }
}

impl<Item: Send + 'static, Answer: Send + 'static> Dispatcher<Item, Answer> {
    /// Ends when the store is dropped.
    async fn run(mut self) {
        let (mut batch, mut gap) = (Vec::new(), None);
        while let Some(first) = self.calls.recv().await {
            batch.push(first);
            self.fill(&mut batch, gap).await;
            self.wait_for_room(&mut batch).await;
            let size = batch.len();
            if size > 0 {
                let answered = self.send(std::mem::take(&mut batch));
                if self.calls.len() < MAX_SIZE {
                    let _ = timeout(self.timing.linger * self.running.len() as u32, answered).await;
                }
            }
            // Callers that were answered together come back together, and then nobody else comes.
            gap = if self.calls.is_empty() {
                (size > 1).then_some(BURST_GAP)
            } else {
                Some(STREAM_GAP)
            };
        }
    }

    /// It waits for up to `gap` for each further call.
    async fn fill(&mut self, batch: &mut Vec<Call<Item, Answer>>, gap: Option<Duration>) {
        let full_at = Instant::now() + self.timing.fill_time;
        while let Some(gap) = gap
            && batch.len() < FULL_ENOUGH
            && Instant::now() < full_at
        {
            let until = full_at.min(Instant::now() + gap);
            let Ok(Some(call)) = timeout_at(until, self.calls.recv()).await else { break };
            batch.push(call);
        }
    }

    /// Meanwhile the batch takes in new calls, and loses those that have waited too long.
    async fn wait_for_room(&mut self, batch: &mut Vec<Call<Item, Answer>>) {
        let max_wait = self.timing.max_wait;
        let is_wanted =
            |call: &Call<_, _>| !call.reply.is_closed() && call.made_at.elapsed() < max_wait;
        loop {
            while self.running.try_join_next().is_some() {}
            batch.retain(is_wanted);
            let largest = self.window.lock().largest_batch().min(MAX_SIZE);
            let waiting = std::iter::from_fn(|| self.calls.try_recv().ok()).filter(is_wanted);
            batch.extend(waiting.take(largest.saturating_sub(batch.len())));
            let has_room =
                self.running.len() < MAX_RUNNING && self.window.lock().has_room_for(batch.len());
            let Some(oldest) = batch.first().filter(|_| !has_room && !self.running.is_empty())
            else {
                return;
            };
            let _ = timeout_at(oldest.made_at + max_wait, self.running.join_next()).await;
        }
    }

    /// What it gives ends when the batch is answered.
    fn send(&mut self, batch: Vec<Call<Item, Answer>>) -> oneshot::Receiver<()> {
        let (items, replies): (Vec<_>, Vec<_>) =
            batch.into_iter().map(|it| (it.item, it.reply)).unzip();
        let (bulkhead, window, deadline) =
            (self.bulkhead.clone(), self.window.clone(), self.timing.deadline);
        let (sent, command) = (window.lock().send(items.len()), (self.command)(items));
        let (until_answered, answered) = oneshot::channel();
        self.running.spawn(async move {
            let outcomes = bulkhead.run(deadline, command).await;
            window.lock().end(sent, outcomes.is_ok());
            let outcomes = outcomes
                .unwrap_or_else(|error| replies.iter().map(|_| Err(error.clone())).collect());
            for (reply, outcome) in replies.into_iter().zip(outcomes) {
                let _ = reply.send(outcome);
            }
            drop(until_answered);
        });
        answered
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;
    use tokio::time::sleep;

    use super::*;
    use crate::mongo::links::lookups::TIMING;

    fn timing(wait: Duration, fill_time: Duration) -> Timing {
        Timing { kind: "test", linger: wait, fill_time, max_wait: 100 * wait, deadline: wait }
    }

    /// Makes `count` calls at once, each of which learns the size of the batch that it went in.
    async fn sizes(count: usize, shard_is_out: bool) -> Vec<Result<usize>> {
        let (tasks, wait) = (TaskTracker::new(), Duration::from_secs(60));
        let timing = timing(wait, Duration::ZERO);
        let size = async |items: Vec<()>| Ok(vec![Ok(items.len()); items.len()]);
        let batcher = Batcher::start(timing, &tasks, size);
        let range = Bulkhead::new("test", count, count, &tasks);
        tokio::task::unconstrained(join_all(
            (0..count).map(|_| batcher.run((), shard_is_out, &range)),
        ))
        .await
    }

    #[tokio::test]
    async fn calls_share_commands_unless_a_shard_is_out() {
        assert_eq!(sizes(1, false).await, [Ok(1)]);
        let shared = [vec![Ok(MAX_SIZE); MAX_SIZE], vec![Ok(3); 3]].concat();
        assert_eq!(sizes(MAX_SIZE + 3, false).await, shared);
        assert_eq!(sizes(3, true).await, vec![Ok(1); 3]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_steady_stream_fills_batches_and_a_lone_caller_waits_for_nothing() {
        let (wait, command_time) = (Duration::from_millis(80), Duration::from_millis(8));
        let batcher = Batcher::start(
            timing(wait, wait),
            &TaskTracker::new(),
            move |items: Vec<()>| async move {
                sleep(command_time).await;
                Ok(vec![Ok(items.len()); items.len()])
            },
        );
        let started = Instant::now();
        for _ in 0..10 {
            assert_eq!(batcher.run_in_batch(()).await, Ok(1));
        }
        assert_eq!(started.elapsed(), 10 * command_time);

        let stream = (0..100).map(async |n| {
            sleep(Duration::from_millis(5 * n)).await;
            batcher.run_in_batch(()).await.unwrap()
        });
        assert!(join_all(stream).await[50] >= 16);
    }

    #[tokio::test(start_paused = true)]
    async fn a_few_callers_that_wait_for_their_answers_are_hardly_slowed() {
        let (wait, command_time) = (Duration::from_millis(80), Duration::from_millis(8));
        let batcher = Batcher::start(
            timing(wait, wait),
            &TaskTracker::new(),
            move |items: Vec<()>| async move {
                sleep(command_time).await;
                Ok(vec![Ok(()); items.len()])
            },
        );
        let started = Instant::now();
        join_all((0..4).map(async |_| {
            for _ in 0..10 {
                batcher.run_in_batch(()).await.unwrap();
            }
        }))
        .await;
        assert!(started.elapsed() <= 10 * (command_time + BURST_GAP));
    }

    /// Makes so many calls each millisecond for ten seconds, and gives how long those of the last seven
    /// took to be answered, and to be refused.
    async fn load(batcher: Batcher<(), ()>, each_millisecond: usize) -> [Vec<Duration>; 2] {
        let (batcher, mut calls) = (Arc::new(batcher), JoinSet::new());
        for millisecond in 0..10_000 {
            for batcher in std::iter::repeat_n(batcher.clone(), each_millisecond) {
                let started = Instant::now();
                calls.spawn(async move {
                    (millisecond, batcher.run_in_batch(()).await.is_ok(), started.elapsed())
                });
            }
            sleep(Duration::from_millis(1)).await;
        }
        let calls = calls.join_all().await;
        [true, false]
            .map(|ok| calls.iter().filter(|it| it.0 >= 3000 && it.1 == ok).map(|it| it.2).collect())
    }

    #[tokio::test(start_paused = true)]
    async fn under_ten_times_its_load_a_store_stays_busy_and_the_rest_is_refused_at_once() {
        // It answers a call a millisecond, also for callers who have given up.
        let store = Arc::new(tokio::sync::Mutex::new(()));
        let batcher = Batcher::start(TIMING, &TaskTracker::new(), move |items: Vec<()>| {
            let store = store.clone();
            async move {
                let _turn = store.lock().await;
                sleep(Duration::from_millis(items.len() as u64)).await;
                Ok(vec![Ok(()); items.len()])
            }
        });
        let [answered, refused] = load(batcher, 10).await;
        assert!(answered.len() >= 7000 * 9 / 10, "{}", answered.len());
        assert!(answered.iter().all(|took| *took < TIMING.deadline));
        let late = refused.iter().filter(|took| !took.is_zero()).count();
        assert!(late < refused.len() / 100, "{late}");
    }

    #[tokio::test(start_paused = true)]
    async fn a_store_that_is_only_far_away_is_not_held_back() {
        let batcher = Batcher::start(TIMING, &TaskTracker::new(), async |items: Vec<()>| {
            sleep(Duration::from_millis(800)).await;
            Ok(vec![Ok(()); items.len()])
        });
        let [answered, refused] = load(batcher, 1).await;
        assert_eq!([answered.len(), refused.len()], [7000, 0]);
    }

    #[tokio::test]
    async fn a_call_beyond_the_queue_is_refused() {
        let answers = sizes(MAX_WAITING + 1, false).await;
        assert_eq!(answers.iter().filter(|answer| answer.is_ok()).count(), MAX_WAITING);
        assert!(answers.contains(&Err(busy())));
    }
}
