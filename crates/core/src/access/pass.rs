//! The pass by which a redirector lets someone through to a link that is not public, and what carries it
//! from the public URL's host, where the session is, to another domain.
//!
//! A redirector holds the keys, and so could make a pass. That gains it nothing, since it reads every link anyway.

use std::{fmt, time::Duration};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use sha2::Sha256;
use smallvec::SmallVec;

use crate::{Digest, Host, Seed, Time, domains::PublicUrl, links::TeamId};

/// Where passes are to be had, and the keys that sign them. Every process holds it, with the domains.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct PassIssuer {
    pub url: PublicUrl,
    /// Oldest first. The newest signs nothing yet, so that every process has a day to learn of it.
    keys: Vec<Key>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Key {
    secret: Digest,
    drawn_at: Time,
}

/// Something that is signed for one purpose and one domain, and is worth nothing for another.
pub trait Signed: Serialize + DeserializeOwned {
    const PURPOSE: &str;
}

/// It says that its bearer is signed in, and not who they are.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Pass {
    ends_at: i64,
    is_admin: bool,
    teams: SmallVec<[TeamId; 4]>,
}

/// A visit that a redirector has sent to fetch a pass. It is signed, so that signing in can end nowhere else.
#[derive(Serialize, Deserialize)]
pub struct PendingVisit {
    /// With its query.
    pub path: String,
    /// The team that the visitor's last pass lacked.
    pub team: Option<TeamId>,
}

/// A pass on its way to another domain, in an address that others may see.
#[derive(Serialize, Deserialize)]
pub struct Ticket {
    pub pass: Pass,
    /// The hash of a cookie on that domain. Only the browser that has this gets the pass.
    pub state: Digest,
}

const KEY_PAUSE: Duration = Duration::from_hours(24);
const KEYS_KEPT: usize = 3;
const MAC_BYTES: usize = 16;

impl PassIssuer {
    /// On the public URL's host. It gives a pass for the default domain, and a ticket for any other.
    pub const ISSUE: &str = "/-/pass/issue";
    /// On another domain, before and after that.
    pub const START: &str = "/-/pass/start";
    pub const ACCEPT: &str = "/-/pass/accept";

    /// `old`, with a new key if one is due. So a key that has leaked, as with a backup, is soon worthless.
    pub fn renewed(old: Option<&Self>, url: &PublicUrl, seed: Seed, now: Time) -> Self {
        let mut keys = old.map(|it| it.keys.clone()).unwrap_or_default();
        if keys.last().is_none_or(|newest| newest.drawn_at + KEY_PAUSE <= now) {
            keys.push(Key { secret: seed.0, drawn_at: now });
            keys.drain(..keys.len().saturating_sub(KEYS_KEPT));
        }
        Self { url: url.clone(), keys }
    }

    /// What every address on a domain starts with. `None` is the default domain.
    pub fn base_of(&self, domain: Option<&Host>) -> String {
        domain.map_or_else(|| self.url.to_string(), |host| self.url.origin_on(host))
    }

    /// Where a browser without a pass is sent.
    pub fn url_to_fetch(&self, domain: Option<&Host>, visit: &PendingVisit) -> String {
        let (base, visit) = (self.base_of(domain), self.sign(domain, visit));
        match domain {
            Some(host) => format!("{base}{}?domain={host}&visit={visit}", Self::START),
            None => format!("{base}{}?visit={visit}", Self::ISSUE),
        }
    }

    /// As text that needs no escaping in a URL or a cookie.
    pub fn sign<T: Signed>(&self, domain: Option<&Host>, value: &T) -> String {
        let mut bytes = postcard::to_allocvec(value).unwrap_or_default();
        if let Some(mac) = self.signing_first().next().and_then(|key| key.mac::<T>(domain, &bytes))
        {
            bytes.extend(&mac.finalize().into_bytes()[..MAC_BYTES]);
        }
        BASE64.encode(bytes)
    }

    pub fn verify<T: Signed>(&self, domain: Option<&Host>, text: &[u8]) -> Option<T> {
        let bytes = BASE64.decode(text).ok()?;
        let (value, given) = bytes.split_last_chunk::<MAC_BYTES>()?;
        let mut macs = self.signing_first().filter_map(|key| key.mac::<T>(domain, value));
        macs.any(|mac| mac.verify_truncated_left(given).is_ok())
            .then(|| postcard::from_bytes(value).ok())?
    }

    fn signing_first(&self) -> impl Iterator<Item = &Key> {
        let (older, from_signing) = self.keys.split_at(self.keys.len().saturating_sub(2));
        from_signing.iter().chain(older)
    }
}

impl Key {
    fn mac<T: Signed>(&self, domain: Option<&Host>, value: &[u8]) -> Option<Hmac<Sha256>> {
        let mac = Hmac::<Sha256>::new_from_slice(self.secret.as_bytes()).ok()?;
        let parts =
            [T::PURPOSE.as_bytes(), b" ", domain.map_or("", Host::as_str).as_bytes(), b" ", value];
        Some(parts.into_iter().fold(mac, Mac::chain_update))
    }
}

/// Without its keys.
impl fmt::Debug for PassIssuer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PassIssuer({})", self.url)
    }
}

impl Pass {
    pub const COOKIE: &str = "linklet-pass";
    /// With a minute for clocks that differ, someone who is removed is out within five.
    pub const LIFETIME: Duration = Duration::from_mins(4);
    /// For any further team, its bearer fetches another.
    const MAX_TEAMS: usize = 50;

    pub fn new(teams: impl Iterator<Item = TeamId>, is_admin: bool, now: Time) -> Self {
        Self {
            ends_at: (now + Self::LIFETIME).millis(),
            is_admin,
            teams: teams.take(Self::MAX_TEAMS).collect(),
        }
    }

    /// Zero once it has ended.
    pub fn time_left(&self, now: Time) -> Duration {
        Time::from_millis(self.ends_at).since(now)
    }

    /// `None` is for a link that anyone who is signed in may open.
    pub fn admits(&self, team: Option<TeamId>) -> bool {
        self.is_admin || team.is_none_or(|team| self.teams.contains(&team))
    }
}

impl Signed for Pass {
    const PURPOSE: &str = "pass";
}

impl Signed for PendingVisit {
    const PURPOSE: &str = "visit";
}

impl Signed for Ticket {
    const PURPOSE: &str = "ticket";
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_known_a_day_before_it_signs_and_is_worthless_two_days_after() {
        let url = "https://s.example".parse().unwrap();
        let renewed = |old: Option<&PassIssuer>, hour: u8| {
            PassIssuer::renewed(
                old,
                &url,
                Seed(Digest::of(&[&[hour]])),
                Time::from_millis(0) + Duration::from_hours(hour.into()),
            )
        };
        let mut days = vec![renewed(None, 0)];
        assert_eq!(renewed(days.last(), 23), days[0]);
        (1..5).for_each(|day| days.push(renewed(days.last(), 24 * day)));
        let signed = days[2].sign(None, &Pass::new([].into_iter(), false, Time::from_millis(0)));
        let takes_it = days.iter().map(|it| it.verify::<Pass>(None, signed.as_bytes()).is_some());
        assert_eq!(Vec::from_iter(takes_it), [false, true, true, true, false]);
    }
}
