//! What every feature has.

use std::sync::Arc;

use linklet_core::{
    Owner, Time,
    event::{Changes, Event},
    links::Code,
};

use crate::{config::Clock, context::Context, failure::Result, steps::Steps, tasks::Tasks};

#[derive(Clone)]
pub(crate) struct Shared {
    pub(crate) clock: Clock,
    pub(crate) tasks: Tasks,
    pub(crate) steps: Arc<Steps>,
    pub(crate) keeps_history: bool,
}

pub(crate) trait Feature {
    fn shared(&self) -> &Shared;

    /// See [`Tasks::run_to_end`].
    async fn run_to_end<T: Send + 'static, F: Future<Output = Result<T>> + Send + 'static>(
        self: &Arc<Self>,
        cx: &Context,
        link: Option<Code>,
        change: impl FnOnce(Arc<Self>, Context) -> F,
    ) -> Result<T> {
        let change = Box::pin(change(self.clone(), cx.clone()));
        self.shared().tasks.run_to_end(cx.clone(), link, change).await
    }
}

impl Shared {
    pub(crate) fn now(&self) -> Time {
        (self.clock)()
    }

    /// `None` where no history is kept, or nothing has changed that it would show.
    pub(crate) fn event(
        &self,
        cx: &Context,
        kind: String,
        owner: Option<&Owner>,
        subject: &str,
        changes: Changes,
    ) -> Option<Event> {
        let event = || Event { owner: owner.cloned(), ..self.bare_event(cx, kind, subject) };
        (self.keeps_history && !changes.is_empty()).then(|| Event { changes, ..event() })
    }

    pub(crate) fn bare_event(&self, cx: &Context, kind: String, subject: &str) -> Event {
        Event {
            id: format!("event-{:032x}", rand::random::<u128>()),
            kind,
            at: self.now(),
            actor: cx.actor(),
            via: cx.via,
            request_id: (*cx.request_id).into(),
            edit_id: cx.edit_id,
            owner: None,
            former_owner: None,
            subject: subject.into(),
            changes: Changes::new(),
            clicks: Default::default(),
        }
    }
}
