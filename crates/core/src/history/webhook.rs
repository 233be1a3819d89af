//! A webhook, and what an attempt to deliver means for it.
//!
//! The JSON of these types is what stores and exports hold, so a field may be added and none may
//! change.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use url::Url;

use super::{OldSecret, Progress, Waiting};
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
    /// Oldest first. They sign beside it for a while.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub old_secrets: Vec<OldSecret>,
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
    /// From the receiver's `Retry-After`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pause_until: Option<Time>,
}

const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_hours(1);
/// A success after this long without one means that the receiver is back.
const OUTAGE: Duration = Duration::from_secs(60);
const CLOCK_SKEW: Duration = Duration::from_secs(60);
const GONE: u16 = 410;

impl Webhook {
    /// As Standard Webhooks advises. Express, for one, takes no more than 100 KB.
    pub const MAX_BODY_BYTES: usize = 20_000;
    const MAX_RECENT: usize = 50;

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
        (progress.failing_since, progress.behind_since, progress.paused_until) = (None, None, None);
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
        self.forget_old_secrets(attempt.at);
        let (progress, now) = (&mut self.progress, attempt.at);
        let waited = progress.waiting.extract_if(.., |it| Some(it.position) == position).next();
        progress.paused_until = match (position, &attempt.error) {
            // A test that got through.
            (None, None) => None,
            _ => progress.pause_at(now).max(attempt.pause_until),
        };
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
                let is_refusal =
                    attempt.pause_until.is_none() && progress.is_refusal(&waited, attempt.status);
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
                    attempt.next_attempt_at =
                        Some(due_at).max(progress.paused_until).filter(|_| reason.is_none());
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
