use std::{collections::HashMap, time::Duration};

use async_trait::async_trait;
use linklet_core::{
    Target, Time,
    links::{ChangedRoutes, Code, Link, Position, Route, Routes},
    store::{Part, Result, StoreError},
};
use linklet_testkit::eventually;
use parking_lot::Mutex;
use tokio::{
    sync::{RwLock, RwLockWriteGuard},
    time::{Instant, sleep},
};

#[derive(Default)]
pub(crate) struct SlowStore {
    state: Mutex<State>,
    answers: RwLock<()>,
}

#[derive(Default)]
struct State {
    routes: HashMap<Code, Route>,
    changes: Vec<(Position, Route)>,
    down: bool,
    reads: usize,
    polls: usize,
    changes_read: usize,
    earliest_poll: Option<Time>,
    lacks_majority: bool,
    in_order: bool,
    poll_time: Duration,
    /// When its clock was first read, by the system and by tokio, which a test can pause.
    started: Option<(Time, Instant)>,
}

pub(crate) fn route(version: i64) -> Route {
    let target = Target::from_stored("https://example.com/");
    let link = Link::new(Code::from_stored("any"), "1".parse().unwrap(), target, Time::now());
    Route { version, ..link.route() }
}

impl SlowStore {
    pub(crate) fn create(&self, code: &str, route: Route) {
        self.state.lock().routes.insert(Code::from_stored(code), route);
    }

    pub(crate) fn change(&self, code: &str, route: Route, time: Time) {
        self.create(code, route.clone());
        self.state.lock().changes.push((Position { time, code: Code::from_stored(code) }, route));
    }

    pub(crate) fn now(&self) -> Time {
        let (time, instant) =
            *self.state.lock().started.get_or_insert((Time::now(), Instant::now()));
        time + instant.elapsed()
    }

    pub(crate) fn set_lacks_majority(&self, lacks: bool) {
        self.state.lock().lacks_majority = lacks;
    }

    pub(crate) fn set_in_order(&self) {
        self.state.lock().in_order = true;
    }

    /// How long each of the feed's calls takes.
    pub(crate) fn set_poll_time(&self, time: Duration) {
        self.state.lock().poll_time = time;
    }

    async fn delay(&self) {
        let time = self.state.lock().poll_time;
        if !time.is_zero() {
            sleep(time).await;
        }
    }

    pub(crate) fn set_down(&self, down: bool) {
        self.state.lock().down = down;
    }

    /// Lookups read at once, but answer only when this is dropped.
    pub(crate) async fn hold_answers(&self) -> RwLockWriteGuard<'_, ()> {
        self.answers.write().await
    }

    /// How far back its changes have been read.
    pub(crate) fn read_back(&self) -> Duration {
        self.state.lock().earliest_poll.map_or(Duration::ZERO, |time| Time::now().since(time))
    }

    pub(crate) fn changes_read(&self) -> usize {
        self.state.lock().changes_read
    }

    pub(crate) fn reads(&self) -> usize {
        self.state.lock().reads
    }

    pub(crate) async fn has_been_read(&self, times: usize) {
        eventually("a read", async || self.reads() >= times).await;
    }

    pub(crate) async fn has_been_polled(&self) {
        let before = self.state.lock().polls;
        eventually("a poll", async || self.state.lock().polls > before).await;
    }
}

#[async_trait]
impl Routes for SlowStore {
    async fn route(&self, code: &Code) -> Result<Option<Route>> {
        let answer = {
            let mut state = self.state.lock();
            state.reads += 1;
            let found = state.routes.get(code).cloned();
            if state.down { Err(StoreError::Unavailable("down".into())) } else { Ok(found) }
        };
        drop(self.answers.read().await);
        answer
    }

    async fn routes(&self, _: &[Code]) -> Result<Vec<(Code, Route)>> {
        Ok(Vec::new())
    }

    async fn changes(&self, after: &Position, until: Time, limit: usize) -> Result<ChangedRoutes> {
        let changes = {
            let mut state = self.state.lock();
            state.polls += 1;
            state.earliest_poll =
                Some(state.earliest_poll.map_or(after.time, |it| it.min(after.time)));

            state.changes.sort_by(|a, b| a.0.cmp(&b.0));
            let due = state.changes.iter().filter(|(at, _)| at > after && at.time < until);
            let changes = Part::of(due.cloned(), limit);
            state.changes_read += changes.items.len();
            changes
        };
        self.delay().await;
        Ok(ChangedRoutes { changes, partial: false, in_order: self.state.lock().in_order })
    }

    async fn clock(&self) -> Result<Time> {
        self.delay().await;
        Ok(self.now())
    }

    async fn committed_until(&self) -> Result<Time> {
        let is_stuck = self.state.lock().lacks_majority;
        if is_stuck { Err(StoreError::Unavailable("no majority".into())) } else { Ok(self.now()) }
    }
}
