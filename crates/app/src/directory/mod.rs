//! The links of all teams that are not public, for those who may open them.

mod index;
mod nearness;

use std::{collections::HashMap, sync::Arc};

use linklet_core::{
    Owner,
    access::PersonId,
    links::{Code, Link, State},
};
use tokio::sync::Mutex;

use self::index::{Entry, Index};
use crate::{
    Context, Result,
    access::{Access, Action},
    links::{Links, OnDomain, Words},
    shared::{Feature, Shared},
};

pub struct Directory {
    shared: Shared,
    access: Arc<Access>,
    links: Arc<Links>,
    index: Mutex<Option<Arc<Index>>>,
}

pub struct Question {
    /// Words that must each be in a name, the title, a tag or a target that is shown, or be the host of the link's domain.
    pub text: String,
    /// A name that leads nowhere. Only links with a similar one are found, the nearest first.
    pub near: Option<String>,
    pub domain: OnDomain,
    pub skip: usize,
    pub limit: usize,
}

pub struct Listing {
    pub items: Vec<Listed>,
    pub total: usize,
    /// The `skip` of the next page.
    pub next: Option<usize>,
    /// False if there are more such links than the directory holds.
    pub is_whole: bool,
}

pub struct Listed {
    pub link: Link,
    pub shows_target: bool,
    /// For a person's own link, their name.
    pub owner_name: Option<String>,
    /// `None` if the statistics were out of reach.
    pub clicks: Option<u64>,
}

impl Directory {
    pub(crate) fn new(shared: &Shared, access: &Arc<Access>, links: &Arc<Links>) -> Self {
        Self {
            shared: shared.clone(),
            access: access.clone(),
            links: links.clone(),
            index: Mutex::default(),
        }
    }

    /// The most clicked first. The index only proposes links: each is read and judged again before it is shown.
    pub async fn search(self: &Arc<Self>, cx: &Context, question: Question) -> Result<Listing> {
        self.access.authorize(cx, Action::UseKey("search the directory"))?;
        let index = self.run_to_end(cx, None, async |this, _| this.index().await).await?;
        let domains = &self.links.domains;
        let words = Words::of(&question.text, &*domains.current().await?, &domains.public_url);
        let near = question.near.as_deref().map(nearness::bare);
        let rank = |entry: &Entry| {
            let domain = entry.code.domain();
            let is_wanted = words.are_in(&entry.text, &domain)
                && question.domain.covers(domain.as_ref())
                && self
                    .access
                    .may(cx, Action::Visit(domain.as_ref(), entry.owner.as_ref(), entry.audience));
            is_wanted.then(|| {
                near.as_ref().map_or(Some(0), |near| nearness::distance(near, &entry.name))
            })?
        };
        let mut found: Vec<_> =
            index.entries.iter().filter_map(|it| Some((rank(it)?, it))).collect();
        found.sort_by_key(|it| it.0);
        let page: Vec<_> =
            found.iter().skip(question.skip).take(question.limit).map(|it| it.1).collect();
        let codes: Vec<Code> = page.iter().map(|entry| entry.code.clone()).collect();
        let (read, mut links) = self.links.read_first(&codes).await?;
        let (mut items, mut names) = (Vec::new(), HashMap::new());
        for entry in &page[..read.len()] {
            let still_fits =
                |link: &Link| self.entry_of(link).is_some_and(|now| rank(&now).is_some());
            let Some(link) = links.remove(&entry.code).filter(still_fits) else { continue };
            let owner_name = self.name_of(link.owner.as_ref(), &mut names).await?;
            items.push(Listed {
                shows_target: self.shows_target(&link),
                link,
                owner_name,
                clicks: entry.clicks,
            });
        }
        let next =
            Some(question.skip.saturating_add(read.len())).filter(|&next| next < found.len());
        Ok(Listing {
            total: found.len() - (read.len() - items.len()),
            items,
            next,
            is_whole: index.is_whole,
        })
    }

    /// `None` for a link that is not in the directory.
    fn entry_of(&self, link: &Link) -> Option<Entry> {
        let (audience, now) = (self.links.domains.known.audience_of(link), self.shared.now());
        let works = link.state(now) == State::Active
            && link.policy.has_started(now)
            && link.requires.is_empty();
        (works && !audience.is_public()).then(|| Entry::of(link, audience, self.shows_target(link)))
    }

    fn shows_target(&self, link: &Link) -> bool {
        !link.hides_target(self.shared.now()) && self.links.domains.blocked_host(link).is_none()
    }

    async fn name_of(
        &self,
        owner: Option<&Owner>,
        known: &mut HashMap<PersonId, Option<String>>,
    ) -> Result<Option<String>> {
        let Some(id) = owner.and_then(PersonId::of_space) else { return Ok(None) };
        if !known.contains_key(&id) {
            let person = self.access.person(&id).await?;
            known.insert(id.clone(), person.map(|it| it.profile.label().to_owned()));
        }
        Ok(known[&id].clone())
    }
}

impl Feature for Directory {
    fn shared(&self) -> &Shared {
        &self.shared
    }
}
