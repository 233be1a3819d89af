//! Imported links that lead to other short links. They keep their targets, so that what holds for the
//! second link holds for the first, and the one that would close a circle is refused.

use std::collections::HashMap;

use linklet_core::{
    Host, Target,
    domains::{DomainList, PublicUrl},
    links::{Code, Link},
};

use super::{clashes::clash, incoming::Incoming};
use crate::{App, failure::Result};

#[derive(Default)]
pub(super) struct Chains {
    /// Where each such link of this run leads, since the store may not hold it yet.
    next: HashMap<Code, Code>,
    /// The hosts that the file's links were published on, with the domain that they went to. One
    /// that is no domain leads to the default one, so only the file shows that it is ours.
    moved: HashMap<Host, Option<Host>>,
}

/// Browsers give up after 20 redirects, and the last target may have some of its own.
const MAX_LINKS: usize = 10;

impl Chains {
    pub(super) fn note_host(&mut self, Incoming { link, published, .. }: &Incoming) {
        if let Some(host) = published.host.as_ref().filter(|host| !self.moved.contains_key(host)) {
            self.moved.insert(host.clone(), link.code.domain());
        }
    }

    pub(super) async fn admit(
        &mut self,
        app: &App,
        domains: &DomainList,
        link: &Link,
    ) -> Result<()> {
        let public_url = &app.domains.public_url;
        let Some(first) = self.named_by(&link.target, domains, public_url) else {
            let why = "leads to a route of this service; give the address that it leads to";
            let is_route = is_short_url(&link.target, domains, public_url);
            return if is_route { Err(clash(link, why)) } else { Ok(()) };
        };
        let mut next = first.clone();
        for _ in 0..MAX_LINKS {
            if next == link.code
                || (link.policy.forward_path
                    && next.above().any(|it| it == link.code)
                    && app.links.stored(&next).await?.is_none())
                || (link.is_alias && next.lower_case().as_ref() == Some(&link.code))
            {
                return Err(clash(link, "would lead back to itself through other short links"));
            }
            let Some(further) = self.after(next, app, domains).await? else {
                self.next.insert(link.code.clone(), first);
                return Ok(());
            };
            next = further;
        }
        Err(clash(link, format!("leads through more than {MAX_LINKS} other short links")))
    }

    /// The link that a visit to `code` is sent on to.
    async fn after(&self, code: Code, app: &App, domains: &DomainList) -> Result<Option<Code>> {
        let as_alias = code.lower_case();
        for code in [code].into_iter().chain(as_alias) {
            if let Some(next) = self.next.get(&code) {
                return Ok(Some(next.clone()));
            }
            if let Some(link) = app.links.stored(&code).await? {
                return Ok(self.named_by(&link.target, domains, &app.domains.public_url));
            }
        }
        Ok(None)
    }

    fn named_by(
        &self,
        target: &Target,
        domains: &DomainList,
        public_url: &PublicUrl,
    ) -> Option<Code> {
        if is_short_url(target, domains, public_url) {
            return domains.code_in(target.as_str(), public_url);
        }
        let (authority, rest) = target.as_str().split_once("://")?.1.split_once('/')?;
        let domain = self.moved.get(&Host::of_authority(authority)?)?;
        Some(Code::from_visit(rest.split(['?', '#']).next()?)?.on(domain.as_ref()))
    }
}

pub(super) fn is_short_url(target: &Target, domains: &DomainList, public_url: &PublicUrl) -> bool {
    public_url.is_short_url(target) || domains.serve(target, public_url)
}
