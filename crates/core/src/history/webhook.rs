//! A webhook, and what an attempt to deliver means for it.
//!
//! The JSON of these types is what stores and exports hold, so a field may be added and none may
//! change.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD as BASE64};
use hmac::{Hmac, KeyInit, Mac};
use rand::{CryptoRng, RngExt};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use sha2::Sha256;
use url::Url;

use super::{Progress, Waiting};
use crate::{Actor, Digest, Owner, Time, event::Event, store::Recorded};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Webhook {
    pub id: String,
    /// Whose events it gets. `None` is everyone's.
    pub owner: Option<Owner>,
    pub url: String,
    pub events: Vec<String>,
    /// In the clear, since signing needs it.
    pub secret: String,
    pub created_at: Time,
    pub created_by: Actor,
    /// Why it is switched off, if it is.
    pub disabled_reason: Option<String>,
    #[serde(default, skip_serializing_if = "Progress::is_blank")]
    pub progress: Progress,
    #[serde(flatten)]
    pub unknown_fields: Map<String, Value>,
}

/// One attempt to deliver an event.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Delivery {
    /// That of the event.
    pub id: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub at: Time,
    /// From 1.
    pub number: u32,
    /// The receiver's, if it answered.
    pub status: Option<u16>,
    /// `None` for a success.
    pub error: Option<String>,
    /// `None` after a success, and after the last attempt.
    pub next_attempt_at: Option<Time>,
}

const SECRET_PREFIX: &str = "whsec_";
const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_hours(1);
/// A success after this long without one means that the receiver is back.
const OUTAGE: Duration = Duration::from_secs(60);
const CLOCK_SKEW: Duration = Duration::from_secs(60);
const GONE: u16 = 410;

impl Webhook {
    const MAX_RECENT: usize = 50;

    pub fn new_secret(rng: &mut impl CryptoRng) -> String {
        format!("{SECRET_PREFIX}{}", BASE64.encode(rng.random::<[u8; 32]>()))
    }

    /// The header `webhook-signature` of Standard Webhooks. `None` if the secret is not base64.
    pub fn signature(&self, id: &str, seconds: i64, body: &str) -> Option<String> {
        let key = BASE64.decode(self.secret.strip_prefix(SECRET_PREFIX)?).ok()?;
        let mac = Hmac::<Sha256>::new_from_slice(&key)
            .ok()?
            .chain_update(format!("{id}.{seconds}.{body}"));
        Some(format!("v1,{}", BASE64.encode(mac.finalize().into_bytes())))
    }

    /// An import can bring events from before the webhook's time.
    pub fn wants(&self, position: i64, event: &Event) -> bool {
        self.events.contains(&event.kind)
            && event.at >= self.created_at - CLOCK_SKEW
            && self.progress.wanted_after.get(&event.kind).is_none_or(|after| position > *after)
    }

    pub fn switch_off(&mut self, reason: String) {
        self.disabled_reason.get_or_insert(reason);
    }

    /// It goes on where it stopped, and what was waiting gets its full time again.
    pub fn switch_on(&mut self, last_position: i64, now: Time) {
        let progress = &mut self.progress;
        if self.disabled_reason.take().is_none() {
            return;
        }
        if std::mem::take(&mut progress.is_imported) {
            progress.position = last_position;
        }
        (progress.failing_since, progress.behind_since) = (None, None);
        for waiting in &mut progress.waiting {
            *waiting = Waiting { queued_at: now, attempts: 0, due_at: now, ..*waiting };
        }
    }

    /// What its events show. The rest of the URL may hold a secret.
    pub fn fields(&self) -> Value {
        let origin = Url::parse(&self.url).ok().map(|url| url.origin().ascii_serialization());
        let url = origin.map(|origin| {
            format!(
                "{origin}/… ({:.8})",
                Digest::of(&[self.secret.as_bytes(), self.url.as_bytes()])
            )
        });
        json!({ "url": url, "events": self.events, "disabled": self.disabled_reason.is_some() })
    }

    /// Takes in an attempt to deliver the event at `position`, or a test. One that failed is tried
    /// again, for `retry_time`.
    pub fn note(&mut self, position: Option<i64>, mut attempt: Delivery, retry_time: Duration) {
        let (progress, now) = (&mut self.progress, attempt.at);
        let waited = progress.waiting.extract_if(.., |it| Some(it.position) == position).next();
        match (&attempt.error, waited) {
            (None, _) => {
                if progress.failing_since.take().is_some_and(|since| since + OUTAGE < now) {
                    progress.waiting.iter_mut().for_each(|it| it.due_at = now);
                }
                progress.last_success_at = Some(now);
                position.into_iter().for_each(|position| progress.drop_event(position));
            }
            (Some(_), None) => {}
            (Some(error), Some(waited)) => {
                progress.failing_since.get_or_insert(now);
                let end = waited.queued_at + retry_time;
                let nothing_came_through =
                    progress.last_success_at.is_none_or(|at| at < waited.queued_at);
                let is_refusal = progress.is_refusal(&waited, attempt.status);
                let reason = match progress.failing_since {
                    _ if attempt.status == Some(GONE) => {
                        Some("The receiver answered 410 Gone.".into())
                    }
                    Some(since) if now >= end && nothing_came_through && !is_refusal => Some(
                        format!("Every delivery has failed since {since}. The last one: {error}"),
                    ),
                    _ => None,
                };
                // Where only this event fails, it alone is given up.
                if now < end || reason.is_some() {
                    let pause = FIRST_PAUSE.saturating_mul(2u32.saturating_pow(waited.attempts));
                    let due_at = end.min(now + pause.min(LONGEST_PAUSE));
                    progress.waiting.push(Waiting {
                        attempts: waited.attempts + 1,
                        due_at,
                        ..waited
                    });
                    attempt.next_attempt_at = reason.is_none().then_some(due_at);
                }
                let is_given_up = now >= end && reason.is_none();
                if is_given_up || is_refusal {
                    progress.list_as_refused(waited.position, attempt.status);
                }
                self.disabled_reason = self.disabled_reason.take().or(reason);
            }
        }
        self.progress.recent.insert(0, attempt);
        self.progress.recent.truncate(Self::MAX_RECENT);
    }
}

impl Recorded for Webhook {
    const KIND: &str = "webhook";
}
