//! Single-flight: concurrent misses for one code share one lookup.

use std::{collections::HashMap, sync::Arc};

use futures_util::{FutureExt, future::Shared};
use linklet_core::links::Code;
use parking_lot::Mutex;
use tokio::sync::oneshot;

type Answer<T> = Shared<oneshot::Receiver<T>>;

pub(crate) struct SingleFlight<T>(Arc<Mutex<HashMap<Code, Answer<T>>>>);

/// Held by the one caller that does the lookup. If it is dropped, the others get an error.
pub(crate) struct Leader<T> {
    reply: oneshot::Sender<T>,
    registration: Registration<T>,
}

/// Removes the code from the lookups in flight when it is dropped.
struct Registration<T>(SingleFlight<T>, Code);

impl<T: Clone> SingleFlight<T> {
    pub(crate) fn new() -> Self {
        Self(Arc::default())
    }

    /// The answer to wait for. The first caller also gets the [`Leader`], and must provide it.
    pub(crate) fn join(&self, code: &Code) -> (Answer<T>, Option<Leader<T>>) {
        let mut in_flight = self.0.lock();
        if let Some(answer) = in_flight.get(code) {
            return (answer.clone(), None);
        }
        let (reply, answer) = oneshot::channel();
        let answer = answer.shared();
        in_flight.insert(code.clone(), answer.clone());
        let registration = Registration(Self(self.0.clone()), code.clone());
        (answer, Some(Leader { reply, registration }))
    }
}

impl<T> Leader<T> {
    /// Unregisters before it answers, so a caller that asks again starts a new lookup.
    pub(crate) fn finish(self, answer: T) {
        drop(self.registration);
        let _ = self.reply.send(answer);
    }
}

impl<T> Drop for Registration<T> {
    fn drop(&mut self) {
        self.0.0.lock().remove(&self.1);
    }
}
