//! Visits at a fixed rate, whatever the answers do. It takes a third of oha's CPU time, which
//! matters where it shares the cores with the servers, and it tells its own delay apart.

use std::{
    io,
    sync::{Arc, Mutex},
    time::Duration,
};

use anyhow::Result;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    runtime::Builder,
    sync::Semaphore,
    task::{JoinSet, spawn_blocking},
    time::{Instant, sleep_until, timeout},
};

use crate::{generators::Latency, links};

pub(crate) struct Visits {
    /// In the order in which they were due.
    all: Vec<Visit>,
    rate: usize,
}

#[derive(Clone, Default)]
struct Visit {
    /// Zero if there was no answer.
    status: u16,
    /// Both count from when it was due.
    sent_after: Duration,
    answered_after: Duration,
}

struct Pool {
    port: u16,
    /// Each with the time of its last use.
    idle: Mutex<Vec<(TcpStream, Instant)>>,
    room: Semaphore,
}

/// With few, slow lookups would take every connection and quick visits would queue behind them.
const MAX_CONNECTIONS: usize = 2000;
/// As a load balancer does, it gives up an idle connection before the server would close it.
const MAX_IDLE_TIME: Duration = Duration::from_secs(60);
const PATIENCE: Duration = Duration::from_secs(10);

/// Visits the links of these numbers on loopback, from a thread of its own.
pub(crate) async fn visit(port: u16, numbers: Vec<usize>, rate: u32) -> Result<Visits> {
    rlimit::increase_nofile_limit(2 * MAX_CONNECTIONS as u64)?;
    let send_all = async move {
        let pool =
            Arc::new(Pool { port, idle: Mutex::default(), room: Semaphore::new(MAX_CONNECTIONS) });
        let headers = include_str!("../browser-headers.txt").replace('\n', "\r\n");
        let mut all = vec![Visit::default(); numbers.len()];
        let (started, mut visits) = (Instant::now(), JoinSet::new());
        for (number, nth) in numbers.into_iter().zip(0..) {
            let due = started + Duration::from_secs(1) * nth / rate;
            if due > Instant::now() {
                sleep_until(due).await;
            }
            let request = format!(
                "GET /{} HTTP/1.1\r\nHost: s.example\r\n{headers}\r\n",
                links::code(number)
            );
            let pool = pool.clone();
            visits.spawn(async move {
                let sent_after = due.elapsed();
                // Outside the timeout, or a backlog would make it hang up on all that it sends.
                let _place = pool.room.acquire().await;
                let answer = timeout(PATIENCE, pool.send(request.as_bytes())).await;
                let status = answer.ok().and_then(Result::ok).unwrap_or(0);
                (nth, Visit { status, sent_after, answered_after: due.elapsed() })
            });
            // Kept to the end, the tasks of a long run would take gigabytes.
            while let Some(Ok((nth, visit))) = visits.try_join_next() {
                all[nth as usize] = visit;
            }
        }
        visits.join_all().await.into_iter().for_each(|(nth, visit)| all[nth as usize] = visit);
        Visits { all, rate: rate as usize }
    };
    spawn_blocking(|| Ok(Builder::new_current_thread().enable_all().build()?.block_on(send_all)))
        .await?
}

impl Pool {
    async fn send(&self, request: &[u8]) -> io::Result<u16> {
        let idle = self.idle.lock().ok().and_then(|mut idle| idle.pop());
        let mut stream = match idle.filter(|(_, used_at)| used_at.elapsed() < MAX_IDLE_TIME) {
            Some((stream, _)) => stream,
            None => TcpStream::connect(("127.0.0.1", self.port)).await?,
        };
        stream.write_all(request).await?;
        let mut answer = Vec::with_capacity(512);
        while !is_whole(&answer) {
            if stream.read_buf(&mut answer).await? == 0 {
                return Ok(0);
            }
        }
        let status = answer.get(9..12).and_then(|digits| str::from_utf8(digits).ok()?.parse().ok());
        if let Ok(mut idle) = self.idle.lock() {
            idle.push((stream, Instant::now()));
        }
        Ok(status.unwrap_or(0))
    }
}

fn is_whole(answer: &[u8]) -> bool {
    let text = String::from_utf8_lossy(answer);
    let Some((head, body)) = text.split_once("\r\n\r\n") else { return false };
    let length =
        head.split_once("content-length: ").and_then(|it| it.1.lines().next()?.parse().ok());
    body.len() >= length.unwrap_or(0)
}

impl Visits {
    /// Of those that were due from this second on and got this answer.
    pub(crate) fn with_status(&self, status: u16, second: u32) -> Latency {
        let due = &self.all[self.rate * second as usize..];
        let those: Vec<_> = due
            .iter()
            .filter(|it| it.status == status)
            .map(|it| (status, it.answered_after))
            .collect();
        let per_second = (those.len() * self.rate) as f64 / due.len() as f64;
        Latency::of(those, status, per_second)
    }

    /// The highest 99th percentile of any one second.
    pub(crate) fn worst_second(&self) -> f64 {
        self.each_second().fold(0.0, f64::max)
    }

    fn each_second(&self) -> impl Iterator<Item = f64> {
        self.all.chunks(self.rate).map(|it| self.latency(it, |visit| visit.answered_after).p99_ms)
    }

    /// Of those that were due from this second on.
    pub(crate) fn since(&self, second: u32) -> Latency {
        self.latency(&self.all[self.rate * second as usize..], |visit| visit.answered_after)
    }

    /// The seconds taken one by one, and how late the generator itself was.
    pub(crate) fn details(&self) -> String {
        let (good, worst) =
            (self.each_second().filter(|p99| *p99 < 10.0).count(), self.worst_second());
        let late = self.latency(&self.all, |visit| visit.sent_after).p99_ms;
        format!(
            "p99 under 10 ms in {good} of {} seconds, at worst {worst:.0} ms; the generator's own delay: p99 {late:.1} ms",
            self.all.len() / self.rate
        )
    }

    fn latency(&self, visits: &[Visit], time: impl Fn(&Visit) -> Duration) -> Latency {
        Latency::of(
            visits.iter().map(|visit| (visit.status, time(visit))).collect(),
            302,
            self.rate as f64,
        )
    }
}
