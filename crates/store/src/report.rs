//! Tells the operator of what will not pass by itself: each thing once, and always in a metric.

use std::{
    collections::HashSet,
    fmt::{self, Display},
    sync::LazyLock,
    time::{Duration, Instant},
};

use linklet_core::{
    event::Event,
    links::{Link, Route},
    store::{Migration, Result, StoreError},
};
use metrics::counter;
use parking_lot::Mutex;

const DAMAGE_METRIC: &str = "linklet_damaged_records_total";
/// What goes on for longer is logged again.
const QUIET_TIME: Duration = Duration::from_hours(24);
/// Past this many different things in that time, the rest show only in the metrics.
const MAX_REMEMBERED: usize = 10_000;

/// So that an alert can see the first one rise from zero.
pub(crate) fn register_metrics() {
    for kind in ["link", "stats", "key"] {
        counter!(DAMAGE_METRIC, "kind" => kind).increment(0);
    }
}

/// Notes a record that cannot be read or written.
pub(crate) fn damaged_record(kind: &'static str, name: &str, cause: impl Display) {
    counter!(DAMAGE_METRIC, "kind" => kind).increment(1);
    if is_news(format!("{kind} {name}")) {
        let cause = format!("{:.200}", cause.to_string());
        tracing::error!(kind, name, cause, "a stored record is damaged");
    }
}

pub(crate) fn no_room(cause: String) {
    if is_news("full".into()) {
        tracing::error!(cause, "the store is full");
    }
}

/// Counts a call, and logs its error unless that is an outage, which the health check logs.
pub(crate) fn reported<T>(kind: &'static str, result: Result<T>) -> Result<T> {
    if let Err(error @ (StoreError::Refused(_) | StoreError::Internal(_))) = &result {
        // A message begins with its code, and may go on with details that differ each time.
        if is_news(format!("{kind} {:.48}", error.to_string())) {
            tracing::error!(call = kind, %error, "the store answers with an error");
        }
    }
    counted(kind, result)
}

pub(crate) fn counted<T>(kind: &'static str, result: Result<T>) -> Result<T> {
    let outcome = match &result {
        Ok(_) | Err(StoreError::Conflict) => "ok",
        Err(StoreError::Unavailable(_)) => "unavailable",
        Err(StoreError::Full) => "full",
        Err(StoreError::Refused(_) | StoreError::Internal(_)) => "error",
    };
    counter!("linklet_store_calls_total", "kind" => kind, "outcome" => outcome).increment(1);
    result
}

fn is_news(subject: String) -> bool {
    static LOGGED: LazyLock<Mutex<(Instant, HashSet<String>)>> =
        LazyLock::new(|| Mutex::new((Instant::now(), HashSet::new())));
    let mut logged = LOGGED.lock();
    if logged.0.elapsed() > QUIET_TIME {
        *logged = (Instant::now(), HashSet::new());
    }
    logged.1.len() < MAX_REMEMBERED && logged.1.insert(subject)
}

/// Logs an upgrade. Making a new store is none.
pub(crate) fn announce(Migration { number, summary }: Migration, store_is_new: bool) {
    if !store_is_new {
        tracing::info!(number, summary, "migrating the store");
    }
}

/// What [`linklet_core::links::Routes::route`] gives. A cache must not keep an unreadable link.
pub(crate) fn route_of(link: &Link) -> Result<Route> {
    if link.is_unreadable() { Err(damaged("see the log")) } else { Ok(link.route()) }
}

pub(crate) fn damaged(cause: impl fmt::Display) -> StoreError {
    StoreError::Internal(format!("a stored record cannot be read: {cause}"))
}

/// One that cannot be read is reported.
pub(crate) fn read_event(json: &str) -> Option<Event> {
    let event = serde_json::from_str(json);
    event.inspect_err(|cause| damaged_record("event", &format!("{json:.80}"), cause)).ok()
}
