//! What a link's policy needs from the use cases: the operator's settings, hashing, and the count
//! of spent visits.

use std::{collections::HashMap, time::Duration};

use linklet_cache::Busy;
use linklet_core::{
    Seed,
    domains::DomainList,
    links::{Link, LinkId, Password, PasswordHash, Policy},
};

use super::Links;
use crate::{
    access::Meter,
    context::Context,
    failure::{Failure, Result},
};

const NO_COUNTRIES: &str = "name a country, but this service cannot tell a visitor's. \
    The operator must set LINKLET_GEOIP_FILE or LINKLET_COUNTRY_HEADER";

impl Links {
    pub(crate) fn admit_policy(&self, domains: &DomainList, policy: &Policy) -> Result<()> {
        if policy.needs_country() && !self.knows_countries {
            return Err(Failure::invalid("rules", NO_COUNTRIES));
        }
        policy
            .urls()
            .try_for_each(|(field, url)| self.domains.refuse_short_url(domains, field, url))
    }

    /// Counts against [`Meter::Passwords`], which a request checks once, before its first.
    pub(crate) async fn hash(
        &self,
        cx: &Context,
        password: &Password,
        salt: Seed,
    ) -> Result<PasswordHash> {
        self.access.limits.charge(cx, Meter::Passwords, 1);
        let password = password.clone();
        self.hashing.run(move || password.hash(salt)).await.map_err(too_many_passwords)
    }

    pub(crate) async fn verify(
        &self,
        cx: &Context,
        password: &Password,
        hash: &PasswordHash,
    ) -> Result<bool> {
        self.access.limits.charge(cx, Meter::Passwords, 1);
        let (password, hash) = (password.clone(), hash.clone());
        self.hashing.run(move || password.matches(&hash)).await.map_err(too_many_passwords)
    }

    /// For each of `links` that has a limit.
    pub async fn visits_left(
        &self,
        links: impl IntoIterator<Item = &Link>,
    ) -> Result<HashMap<LinkId, u32>> {
        let limits = links.into_iter().filter_map(|it| Some((it.id, it.policy.visits_left(0)?)));
        let mut left: HashMap<_, _> = limits.collect();
        if !left.is_empty() {
            let ids: Vec<_> = left.keys().copied().collect();
            for (id, spent) in self.visits.spent_visits(&ids).await? {
                left.entry(id).and_modify(|left| *left = left.saturating_sub(spent));
            }
        }
        Ok(left)
    }
}

/// `old` is what the link was before an edit.
pub(crate) fn check_policy(link: &Link, old: Option<&Link>) -> Result<()> {
    let checked = link.check_policy().and_then(|()| link.check_sizes(old));
    checked.map_err(|(field, reason)| Failure::Invalid { field, reason })
}

fn too_many_passwords(_: Busy) -> Failure {
    let why = "Too many passwords are waiting to be hashed".into();
    Failure::RateLimited { why, wait: Duration::from_secs(2) }
}
