//! A webhook, and how far its deliveries have come.
//!
//! The JSON of these types is what stores and exports hold, so a field may be added and none may
//! change.

use std::{collections::BTreeMap, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD as BASE64};
use hmac::{Hmac, KeyInit, Mac};
use rand::{CryptoRng, RngExt};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use sha2::Sha256;
use url::Url;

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

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Progress {
    /// Every wanted event up to this position in the log is waiting, or is done with.
    pub position: i64,
    /// For each kind of event that was added later, the position of the log at that time.
    pub wanted_after: BTreeMap<String, i64>,
    pub waiting: Vec<Waiting>,
    /// Since when there have been more events than room among those that wait.
    pub behind_since: Option<Time>,
    /// It came from another store, and so has no position in this one's log yet.
    pub is_imported: bool,
    /// Until then, one shortener is delivering and the others keep away.
    pub taken_until: Option<Time>,
    pub last_success_at: Option<Time>,
    /// The first failure after the last success.
    pub failing_since: Option<Time>,
    /// Newest first.
    pub recent: Vec<Delivery>,
}

/// An event that is yet to be delivered.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Waiting {
    pub position: i64,
    pub queued_at: Time,
    pub attempts: u32,
    pub due_at: Time,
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
    /// While so many are waiting, later events stay in the log.
    pub const MAX_WAITING: usize = 200;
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
            }
            (Some(_), None) => {}
            (Some(error), Some(waited)) => {
                progress.failing_since.get_or_insert(now);
                let end = waited.queued_at + retry_time;
                let nothing_came_through =
                    progress.last_success_at.is_none_or(|at| at < waited.queued_at);
                let reason = match progress.failing_since {
                    _ if attempt.status == Some(GONE) => {
                        Some("The receiver answered 410 Gone.".into())
                    }
                    Some(since) if now >= end && nothing_came_through => Some(format!(
                        "Every delivery has failed since {since}. The last one: {error}"
                    )),
                    _ => None,
                };
                // Where others came through, only this event is refused, and it alone is given up.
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
                self.disabled_reason = self.disabled_reason.take().or(reason);
            }
        }
        self.progress.recent.insert(0, attempt);
        self.progress.recent.truncate(Self::MAX_RECENT);
    }
}

impl Progress {
    fn is_blank(&self) -> bool {
        *self == Self::default()
    }
}

impl Recorded for Webhook {
    const KIND: &str = "webhook";
}
