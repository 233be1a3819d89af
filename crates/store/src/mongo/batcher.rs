//! Batches concurrent calls into one command, which costs MongoDB little more than a single call.
//!
//! A lone caller is sent at once. Only calls that overlap wait for each other.

use std::{sync::Arc, time::Duration};

use futures_util::{FutureExt, future::BoxFuture};
use linklet_core::store::Result;
use tokio::{
    sync::{mpsc, oneshot},
    time::{Instant, timeout_at},
};
use tokio_util::task::TaskTracker;

use crate::{
    bulkhead::{Bulkhead, busy},
    report::counted,
};

pub(crate) struct Batcher<Item, Answer> {
    command: Arc<Command<Item, Answer>>,
    queue: mpsc::Sender<Call<Item, Answer>>,
    timing: Timing,
}

#[derive(Clone, Copy)]
pub(crate) struct Timing {
    /// For the metrics.
    pub(crate) kind: &'static str,
    /// How long calls wait for the batch before theirs to finish, at most.
    pub(crate) linger: Duration,
    /// Under concurrent load, how much longer a batch may wait to fill up.
    pub(crate) fill_time: Duration,
    pub(crate) deadline: Duration,
}

/// One outcome for each item, in order, or one failure for them all.
pub(crate) type Outcomes<Answer> = Result<Vec<Result<Answer>>>;
type Command<Item, Answer> =
    dyn Fn(Vec<Item>) -> BoxFuture<'static, Outcomes<Answer>> + Send + Sync;
type Call<Item, Answer> = (Item, oneshot::Sender<Result<Answer>>);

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
        tokio::spawn(dispatch(calls, command.clone(), bulkhead, timing));
        Self { command, queue, timing }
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
        let (reply, answer) = oneshot::channel();
        // A call that finds no room is dropped, and its reply with it.
        let _ = self.queue.try_send((item, reply));
        answer.await.unwrap_or_else(|_| counted(self.timing.kind, Err(busy())))
    }
}

/// Ends when the store is dropped.
async fn dispatch<Item: Send + 'static, Answer: Send + 'static>(
    mut calls: mpsc::Receiver<Call<Item, Answer>>,
    command: Arc<Command<Item, Answer>>,
    bulkhead: Arc<Bulkhead>,
    timing: Timing,
) {
    let (mut batch, mut gap) = (Vec::new(), None);
    while calls.recv_many(&mut batch, MAX_SIZE).await > 0 {
        let full_at = Instant::now() + timing.fill_time;
        while let Some(gap) = gap
            && batch.len() < FULL_ENOUGH
            && Instant::now() < full_at
        {
            let (until, room) = (full_at.min(Instant::now() + gap), MAX_SIZE - batch.len());
            if !matches!(timeout_at(until, calls.recv_many(&mut batch, room)).await, Ok(1..)) {
                break;
            }
        }
        batch.retain(|(_, reply)| !reply.is_closed());
        if batch.is_empty() {
            continue;
        }
        let (size, next) = (batch.len(), Instant::now() + timing.linger);
        let (items, replies): (Vec<_>, Vec<_>) = batch.drain(..).unzip();
        let (command, bulkhead) = (command(items), bulkhead.clone());
        let answered = tokio::spawn(async move {
            let outcomes = bulkhead.run(timing.deadline, command).await;
            let outcomes =
                outcomes.unwrap_or_else(|error| (0..size).map(|_| Err(error.clone())).collect());
            for (reply, outcome) in replies.into_iter().zip(outcomes) {
                let _ = reply.send(outcome);
            }
        });
        if size < MAX_SIZE {
            let _ = timeout_at(next, answered).await;
        }
        // Callers that were answered together come back together, and then nobody else comes.
        gap = if calls.is_empty() { (size > 1).then_some(BURST_GAP) } else { Some(STREAM_GAP) };
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;
    use tokio::time::sleep;

    use super::*;

    /// Makes `count` calls at once, each of which learns the size of the batch that it went in.
    async fn sizes(count: usize, shard_is_out: bool) -> Vec<Result<usize>> {
        let (tasks, wait) = (TaskTracker::new(), Duration::from_secs(60));
        let timing =
            Timing { kind: "test", linger: wait, fill_time: Duration::ZERO, deadline: wait };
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
        let timing = Timing { kind: "test", linger: wait, fill_time: wait, deadline: wait };
        let batcher =
            Batcher::start(timing, &TaskTracker::new(), move |items: Vec<()>| async move {
                sleep(command_time).await;
                Ok(vec![Ok(items.len()); items.len()])
            });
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
        let timing = Timing { kind: "test", linger: wait, fill_time: wait, deadline: wait };
        let batcher =
            Batcher::start(timing, &TaskTracker::new(), move |items: Vec<()>| async move {
                sleep(command_time).await;
                Ok(vec![Ok(()); items.len()])
            });
        let started = Instant::now();
        join_all((0..4).map(async |_| {
            for _ in 0..10 {
                batcher.run_in_batch(()).await.unwrap();
            }
        }))
        .await;
        assert!(started.elapsed() <= 10 * (command_time + BURST_GAP));
    }

    #[tokio::test]
    async fn a_call_beyond_the_queue_is_refused() {
        let answers = sizes(MAX_WAITING + 1, false).await;
        assert_eq!(answers.iter().filter(|answer| answer.is_ok()).count(), MAX_WAITING);
        assert!(answers.contains(&Err(busy())));
    }
}
