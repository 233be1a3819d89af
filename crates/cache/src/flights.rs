//! Lets concurrent misses for one code share one lookup.

use std::{collections::HashMap, sync::Arc};

use futures_util::{FutureExt, future::Shared};
use linklet_core::Code;
use parking_lot::Mutex;
use tokio::sync::oneshot;

type Flight<T> = Shared<oneshot::Receiver<T>>;

pub(crate) struct Flights<T>(Arc<Mutex<HashMap<Code, Flight<T>>>>);

/// The duty to do the lookup. Dropping it ends the flight, whether or not it landed.
pub(crate) struct Pilot<T> {
    reply: oneshot::Sender<T>,
    listed: Listed<T>,
}

struct Listed<T>(Flights<T>, Code);

impl<T: Clone> Flights<T> {
    pub(crate) fn new() -> Self {
        Self(Arc::default())
    }

    /// The flight for `code`, and its pilot if the caller is the first aboard.
    pub(crate) fn join(&self, code: &Code) -> (Flight<T>, Option<Pilot<T>>) {
        let mut flights = self.0.lock();
        if let Some(flight) = flights.get(code) {
            return (flight.clone(), None);
        }
        let (reply, flight) = oneshot::channel();
        let flight = flight.shared();
        flights.insert(code.clone(), flight.clone());
        (flight, Some(Pilot { reply, listed: Listed(Self(self.0.clone()), code.clone()) }))
    }
}

impl<T> Pilot<T> {
    /// The flight is unlisted first, so whoever hears this answer and asks again gets a newer one.
    pub(crate) fn land(self, answer: T) {
        drop(self.listed);
        let _ = self.reply.send(answer);
    }
}

impl<T> Drop for Listed<T> {
    fn drop(&mut self) {
        self.0.0.lock().remove(&self.1);
    }
}
