//! Gives a webhook a new secret.

use std::sync::Arc;

use linklet_core::{Seed, history::Webhook};

use super::{History, deliver::NO_SUCH_WEBHOOK, webhooks::log};
use crate::{
    access::{Action, Meter},
    context::Context,
    failure::{Failure, InField, Result},
    retry::Retry,
    shared::Feature,
};

/// So that a secret is shown to one caller alone.
pub(super) const SECRET_REPLACED: Failure =
    Failure::Undone("The secret that this request made has since been replaced.");

impl History {
    pub async fn rotate_webhook_secret(
        self: &Arc<Self>,
        cx: &Context,
        id: String,
        retry: Option<Retry>,
    ) -> Result<Webhook> {
        self.webhook(cx, &id).await?;
        self.access.authorize(cx, Action::DirectWebhook)?;
        self.access.limits.take(cx, Meter::Calls)?;
        let request = match retry {
            Some(retry) => retry.name("rotation", &cx.actor().id.unwrap_or_default()),
            None => Seed::new(&mut rand::rng()).0,
        };
        self.run_to_end(cx, None, async move |this, cx| {
            let secret = Webhook::new_secret(&mut rand::rng());
            let rotated = this.write_webhook(&cx, &id, |old| {
                let mut webhook = this.if_managed(&cx, old)?;
                webhook
                    .rotate_secret(secret.clone(), request, this.shared.now())
                    .in_field("secret")?;
                webhook.has_secret_from(request).then_some(Some(webhook)).ok_or(SECRET_REPLACED)
            });
            let webhook = rotated.await?.ok_or(NO_SUCH_WEBHOOK)?;
            log(&cx, &id, "secret-rotated");
            Ok(webhook)
        })
        .await
    }
}
