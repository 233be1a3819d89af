//! The changes of the last minutes, held apart from the cache so that no eviction can lose them.
//! Every fill is checked against these, which closes the race between a slow fill and a delete.

use std::collections::{BTreeSet, HashMap};

use linklet_core::{
    Time,
    links::{Code, Position, Route},
};

use crate::weight::weigh;

#[derive(Default)]
pub(crate) struct Recent {
    routes: HashMap<Code, (Time, Route)>,
    by_age: BTreeSet<Position>,
    bytes: usize,
}

/// About 80,000 changes. Past it the oldest go first.
const MAX_BYTES: usize = 32 << 20;

impl Recent {
    pub(crate) fn get(&self, code: &Code) -> Option<Route> {
        self.routes.get(code).map(|(_, route)| route.clone())
    }

    pub(crate) fn insert(&mut self, at: Position, route: Route) {
        self.remove(&at.code);
        self.bytes += weigh(&at.code, Some(&route));
        self.routes.insert(at.code.clone(), (at.time, route));
        self.by_age.insert(at);
        self.forget_while(|recent, _| recent.bytes > MAX_BYTES);
    }

    pub(crate) fn forget_before(&mut self, time: Time) {
        self.forget_while(|_, oldest| oldest < time);
    }

    fn forget_while(&mut self, condition: impl Fn(&Self, Time) -> bool) {
        while let Some(oldest) = self.by_age.first().filter(|oldest| condition(self, oldest.time)) {
            self.remove(&oldest.code.clone());
        }
    }

    fn remove(&mut self, code: &Code) {
        if let Some((code, (time, route))) = self.routes.remove_entry(code) {
            self.bytes -= weigh(&code, Some(&route));
            self.by_age.remove(&Position { time, code });
        }
    }
}
