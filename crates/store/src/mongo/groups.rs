//! Lets calls that come together share one command, which costs MongoDB little more than one alone.
//!
//! A call that finds no group under way leaves at once, so a quiet store pays nothing for this.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use futures_util::{FutureExt, future::BoxFuture};
use linklet_core::store::Result;
use tokio::{
    sync::{mpsc, oneshot},
    time::{Instant, timeout_at},
};
use tokio_util::task::TaskTracker;

use crate::gate::{Gate, busy, counted};

pub(super) struct Groups<Item, Answer> {
    command: Arc<Command<Item, Answer>>,
    queue: mpsc::Sender<Call<Item, Answer>>,
    shard_is_out: Arc<AtomicBool>,
    pace: Pace,
}

#[derive(Clone, Copy)]
pub(super) struct Pace {
    /// For the metrics.
    pub(super) kind: &'static str,
    /// The longest that a call waits for its group to leave.
    pub(super) headway: Duration,
    pub(super) deadline: Duration,
}

/// One outcome for each item, in order, or one failure for them all.
pub(super) type Outcomes<Answer> = Result<Vec<Result<Answer>>>;
type Command<Item, Answer> =
    dyn Fn(Vec<Item>) -> BoxFuture<'static, Outcomes<Answer>> + Send + Sync;
type Call<Item, Answer> = (Item, oneshot::Sender<Result<Answer>>);

/// This many of the largest links still fit in one reply.
const MAX_SIZE: usize = 200;
const MAX_RUNNING: usize = 32;
const MAX_WAITING: usize = 4096;

impl<Item: Send + 'static, Answer: Send + 'static> Groups<Item, Answer> {
    pub(super) fn start<F: Future<Output = Outcomes<Answer>> + Send + 'static>(
        pace: Pace,
        shard_is_out: &Arc<AtomicBool>,
        tasks: &TaskTracker,
        command: impl Fn(Vec<Item>) -> F + Send + Sync + 'static,
    ) -> Self {
        let command: Arc<Command<_, _>> = Arc::new(move |items| command(items).boxed());
        let (queue, calls) = mpsc::channel(MAX_WAITING);
        let gate = Arc::new(Gate::new(pace.kind, MAX_RUNNING, MAX_RUNNING, tasks));
        tokio::spawn(dispatch(calls, command.clone(), gate, pace));
        Self { command, queue, shard_is_out: shard_is_out.clone(), pace }
    }

    /// A group waits for its slowest shard, so while one is out each call goes alone, by its lane.
    pub(super) async fn run(&self, item: Item, lane: &Gate) -> Result<Answer> {
        if self.shard_is_out.load(Relaxed) {
            return lane.run(self.pace.deadline, (self.command)(vec![item])).await?.remove(0);
        }
        let (reply, answer) = oneshot::channel();
        // A call that finds no room is dropped, and its reply with it.
        let _ = self.queue.try_send((item, reply));
        answer.await.unwrap_or_else(|_| counted(self.pace.kind, Err(busy())))
    }
}

/// Ends when the store is dropped.
async fn dispatch<Item: Send + 'static, Answer: Send + 'static>(
    mut calls: mpsc::Receiver<Call<Item, Answer>>,
    command: Arc<Command<Item, Answer>>,
    gate: Arc<Gate>,
    pace: Pace,
) {
    let mut group = Vec::new();
    while calls.recv_many(&mut group, MAX_SIZE).await > 0 {
        let (size, next) = (group.len(), Instant::now() + pace.headway);
        let (items, replies): (Vec<_>, Vec<_>) = group.drain(..).unzip();
        let (command, gate) = (command(items), gate.clone());
        let answered = tokio::spawn(async move {
            let outcomes = gate.run(pace.deadline, command).await;
            let outcomes =
                outcomes.unwrap_or_else(|error| (0..size).map(|_| Err(error.clone())).collect());
            for (reply, outcome) in replies.into_iter().zip(outcomes) {
                let _ = reply.send(outcome);
            }
        });
        if size < MAX_SIZE {
            let _ = timeout_at(next, answered).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;

    use super::*;

    /// Makes `count` calls at once, each of which learns the size of the group that it went in.
    async fn sizes(count: usize, shard_is_out: bool) -> Vec<Result<usize>> {
        let (tasks, wait) = (TaskTracker::new(), Duration::from_secs(60));
        let pace = Pace { kind: "test", headway: wait, deadline: wait };
        let size = async |items: Vec<()>| Ok(vec![Ok(items.len()); items.len()]);
        let groups = Groups::start(pace, &Arc::new(shard_is_out.into()), &tasks, size);
        let lane = Gate::new("test", count, count, &tasks);
        tokio::task::unconstrained(join_all((0..count).map(|_| groups.run((), &lane)))).await
    }

    #[tokio::test]
    async fn calls_share_commands_unless_a_shard_is_out() {
        assert_eq!(sizes(1, false).await, [Ok(1)]);
        let shared = [vec![Ok(MAX_SIZE); MAX_SIZE], vec![Ok(3); 3]].concat();
        assert_eq!(sizes(MAX_SIZE + 3, false).await, shared);
        assert_eq!(sizes(3, true).await, vec![Ok(1); 3]);
    }

    #[tokio::test]
    async fn a_call_beyond_the_queue_is_refused() {
        let answers = sizes(MAX_WAITING + 1, false).await;
        assert_eq!(answers.iter().filter(|answer| answer.is_ok()).count(), MAX_WAITING);
        assert!(answers.contains(&Err(busy())));
    }
}
