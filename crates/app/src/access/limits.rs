//! How fast a caller may make links and other requests.

use linklet_cache::{Buckets, LocalBuckets, MissLimit, Redis};
use linklet_core::{Rate, access::Key};

use crate::{
    config::Config,
    context::{Context, Principal},
    failure::{Failure, Result},
};

pub(crate) struct Limits {
    links: Buckets,
    requests: LocalBuckets<(Meter, String, String)>,
    anonymous: Option<Rate>,
    key: Option<Rate>,
    /// Asking the API about codes is one more way to scan for them.
    pub(crate) scans: MissLimit,
}

/// Work for the store that makes no link. Each kind is counted apart from links and from the
/// other kinds, so that using up one stops nothing else.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Meter {
    /// Edits, deletes and restores.
    Changes,
    /// Creates that were refused, replayed, or answered by `reuse`.
    Fruitless,
    /// Reads without a key.
    Reads,
    /// Steps of signing in.
    SignIns,
    /// Requests that make this service look up or call a webhook's address.
    Calls,
    /// Passwords that are hashed, whatever comes of the request.
    Passwords,
}

/// Each [`Meter`] allows this many times the caller's rate for links.
const REQUESTS_PER_LINK: u32 = 5;

const CALL_RATE: Rate = Rate::per_minute(120);
/// About a third of what the one thread for passwords can do.
const MAX_PASSWORD_RATE: Rate = Rate::per_minute(600);

impl Limits {
    pub(crate) fn new(config: &Config, redis: Option<Redis>) -> Self {
        Self {
            links: Buckets::new(redis),
            requests: LocalBuckets::default(),
            anonymous: config.anonymous_rate,
            key: config.key_rate,
            scans: MissLimit::new(config.scan_rate),
        }
    }

    /// Counts `links` against each of the caller's rates: all of them, or none.
    pub(crate) async fn take_links(&self, cx: &Context, links: u32) -> Result<()> {
        let rates = if links > 0 { self.link_rates(cx) } else { Vec::new() };
        for (taken, (bucket, rate)) in rates.iter().enumerate() {
            let Err(wait) = self.links.take(bucket, *rate, links).await else { continue };
            self.give_back(&rates[..taken], links).await;
            let cure = if links > rate.count() { ", so send fewer in one request" } else { "" };
            return Err(Failure::RateLimited {
                why: format!("You may create links at {rate}{cure}"),
                wait,
            });
        }
        Ok(())
    }

    pub(crate) async fn give_back_links(&self, cx: &Context, links: u32) {
        if links > 0 {
            self.give_back(&self.link_rates(cx), links).await;
        }
    }

    async fn give_back(&self, rates: &[(String, Rate)], links: u32) {
        for (bucket, rate) in rates {
            self.links.give_back(bucket, *rate, links).await;
        }
    }

    /// Counts one request, or refuses it.
    pub(crate) fn take(&self, cx: &Context, meter: Meter) -> Result<()> {
        self.check(cx, meter).map(|()| self.charge(cx, meter, 1))
    }

    /// Refuses a request if the meter has run out, and counts nothing.
    pub(crate) fn check(&self, cx: &Context, meter: Meter) -> Result<()> {
        let Some((bucket, rate)) = self.request_rate(cx, meter) else { return Ok(()) };
        let what = match meter {
            Meter::Changes => "edit, delete and restore links",
            Meter::Fruitless => "send creates that make no new link",
            Meter::Reads => "read links without a key",
            Meter::SignIns => "try to sign in",
            Meter::Calls => "change and test webhooks",
            Meter::Passwords => "send passwords",
        };
        let limited =
            |wait| Failure::RateLimited { why: format!("You may {what} at {rate}"), wait };
        self.requests.check(&bucket, rate).map_err(limited)
    }

    /// Counts requests after the fact.
    pub(crate) fn charge(&self, cx: &Context, meter: Meter, requests: u32) {
        if let Some((bucket, rate)) = self.request_rate(cx, meter).filter(|_| requests > 0) {
            self.requests.draw(bucket, rate, requests, true);
        }
    }

    /// Each with the name of its bucket. A key's own comes first, and then those that it draws on.
    fn link_rates(&self, cx: &Context) -> Vec<(String, Rate)> {
        let of_key = |key: &Key| {
            let default = self.key?;
            Some((key.id().to_string(), key.rate.or((!key.admin).then_some(default))?))
        };
        let one = match &cx.principal {
            Principal::Key(..) => return cx.keys_drawn_on().filter_map(of_key).collect(),
            Principal::Person(person) => {
                self.key.filter(|_| !person.is_admin).map(|rate| (person.id.to_string(), rate))
            }
            Principal::Anonymous | Principal::Token(_) => {
                self.anonymous.map(|rate| (cx.address.to_string(), rate))
            }
            Principal::Operator | Principal::System => None,
        };
        one.into_iter().collect()
    }

    /// With the rate in its name, a bucket starts afresh when an admin changes the rate.
    fn request_rate(&self, cx: &Context, meter: Meter) -> Option<((Meter, String, String), Rate)> {
        if meter == Meter::Calls {
            // For a key by its owner, since a manager can issue more keys.
            let caller = cx.key().map_or_else(|| cx.to_string(), |key| key.owner.to_string());
            return Some(((meter, caller, String::new()), CALL_RATE));
        }
        let (caller, rate) = self.link_rates(cx).pop()?;
        let rate = match rate.times(REQUESTS_PER_LINK) {
            rate if meter == Meter::Passwords && !rate.is_within(MAX_PASSWORD_RATE) => {
                MAX_PASSWORD_RATE
            }
            rate => rate,
        };
        Some(((meter, caller, rate.to_string()), rate))
    }
}
