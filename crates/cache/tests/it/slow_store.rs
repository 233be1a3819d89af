use std::collections::HashMap;

use async_trait::async_trait;
use linklet_core::{
    Code, Link, Route, Target, Time,
    store::{Changes, Position, Result, Routes, StoreError},
};
use linklet_testkit::eventually;
use parking_lot::Mutex;
use tokio::sync::{RwLock, RwLockWriteGuard};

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

    pub(crate) fn set_down(&self, down: bool) {
        self.state.lock().down = down;
    }

    /// Lookups read at once, but answer only when this is dropped.
    pub(crate) async fn hold_answers(&self) -> RwLockWriteGuard<'_, ()> {
        self.answers.write().await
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

    async fn changes(&self, after: &Position, _limit: usize) -> Result<Changes> {
        let mut state = self.state.lock();
        state.polls += 1;
        let items = state.changes.iter().filter(|(at, _)| at > after).cloned().collect();
        Ok(Changes { items, partial: false })
    }

    async fn clock(&self) -> Result<Time> {
        Ok(Time::now())
    }
}
