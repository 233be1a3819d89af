//! The events that a webhook's receiver has refused: seeing them, and sending them again.

use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use linklet_core::{
    event::Event,
    history::{Progress, Webhook},
};

use super::{History, deliver::NO_SUCH_WEBHOOK, webhooks::log};
use crate::{
    Context, Result,
    access::{Action, Meter},
};

pub struct Refusals {
    pub items: Vec<Refusal>,
    /// The `before` of the next page.
    pub next: Option<i64>,
}

pub struct Refusal {
    /// Without its changes or clicks, which may be large.
    pub event: Event,
    /// The receiver's last, if it answered.
    pub status: Option<u16>,
}

const PAGE: usize = 50;
const READS_AT_ONCE: usize = 4;

impl History {
    /// Newest first. One that the history has forgotten by now is left out.
    pub async fn refusals(&self, cx: &Context, id: &str, before: Option<i64>) -> Result<Refusals> {
        let webhook = &self.webhook(cx, id).await?;
        let mut older = webhook.progress.refused.range(..before.unwrap_or(i64::MAX)).rev();
        let page: Vec<_> = older.by_ref().take(PAGE).map(|(at, status)| (*at, *status)).collect();
        let next = older.next().and(page.last()).map(|last| last.0);
        let read = |(position, status)| async move {
            let found = self.read_for(webhook, position..position + 1, 1).await?.items.pop();
            let brief =
                |event| Event { changes: Default::default(), clicks: Default::default(), ..event };
            Result::<_>::Ok(
                found.and_then(|it| it.event).map(|event| Refusal { event: brief(event), status }),
            )
        };
        let items: Vec<_> =
            stream::iter(page).map(read).buffered(READS_AT_ONCE).try_collect().boxed().await?;
        Ok(Refusals { items: items.into_iter().flatten().collect(), next })
    }

    pub async fn resend_refused(&self, cx: &Context, id: &str) -> Result<Webhook> {
        self.change_refused(cx, id, "resent", Progress::resend_refused).await
    }

    pub async fn discard_refused(&self, cx: &Context, id: &str) -> Result<Webhook> {
        self.change_refused(cx, id, "discarded", |progress| drop(progress.take_refused())).await
    }

    async fn change_refused(
        &self,
        cx: &Context,
        id: &str,
        outcome: &str,
        change: fn(&mut Progress),
    ) -> Result<Webhook> {
        self.access.authorize(cx, Action::ManageWebhooks)?;
        self.access.limits.take(cx, Meter::Calls)?;
        let changed = self.records.write(id, |old| {
            let mut webhook = self.if_managed(cx, old)?;
            change(&mut webhook.progress);
            Ok(Some(webhook))
        });
        changed.await?.ok_or(NO_SUCH_WEBHOOK).inspect(|_| log(cx, id, outcome))
    }
}
