//! Listing and searching: walk the narrowest index, newest first, for a bounded time.

use std::{cmp::Reverse, collections::HashSet, sync::Arc};

use linklet_core::{
    Host, Owner, Tag, Target, Time, case,
    domains::Blocklist,
    links::{Code, Link, LinkId, Position, Scope, State, TargetRules},
    store::{PART_BYTES, Part, Weighed},
};
use tokio::time::Instant;

use super::{
    Links,
    words::{Words, searchable},
};
use crate::{access::Action, context::Context, failure::Result};

#[derive(Clone)]
pub struct Search {
    pub whose: Whose,
    pub domain: OnDomain,
    pub target: Option<Target>,
    /// One of the link's URLs is on or below it.
    pub target_host: Option<Arc<Blocklist>>,
    pub tag: Option<Tag>,
    /// The id of a person or a key.
    pub created_by: Option<String>,
    pub condition: Condition,
    /// Words that must each be in the code, the title, a tag or any target, or be the host of the link's domain.
    pub text: String,
    /// Where the text was a short URL. If its link matches, no other is looked for.
    pub code: Option<Code>,
    /// For their blocked hosts.
    pub rules: Arc<TargetRules>,
    /// These links are left out.
    pub except: Arc<HashSet<LinkId>>,
    pub before: Option<Position>,
    pub limit: usize,
}

#[derive(Clone, Copy)]
pub enum Condition {
    NotDeleted,
    In(State),
    /// Deleted or not.
    Blocked,
}

#[derive(Clone)]
pub enum OnDomain {
    /// By its own host. `None` is the default domain.
    One(Option<Host>),
    Any,
}

#[derive(Clone)]
pub enum Whose {
    Own,
    Of(Owner),
    Everyone,
}

pub struct Page {
    pub links: Vec<Link>,
    pub next: Option<Position>,
    pub stopped_early: bool,
    /// Links on this page that were left out because they cannot be read.
    pub damaged: Vec<Code>,
}

pub struct Total {
    pub links: usize,
    /// If not, there may be more.
    pub is_exact: bool,
}

pub(crate) const STRIDE: usize = 500;
/// How many links are looked at for a total.
const COUNTED: usize = 1000;

impl Links {
    pub async fn find(&self, cx: &Context, search: Search) -> Result<Page> {
        let owner = self.owner_to_list(cx, &search.whose)?;
        let (started, as_alias) = (Instant::now(), search.code.as_ref().and_then(Code::lower_case));
        for code in search.code.clone().into_iter().chain(as_alias) {
            let is_theirs =
                |link: &Link| (owner.is_none() || link.owner == owner) && !link.is_unreadable();
            let found = Vec::from_iter(self.stored(&code).await?.filter(is_theirs));
            let is_left_out = found.iter().any(|link| search.except.contains(&link.id));
            let found = self.fitting(cx, &search, found).await?;
            if is_left_out || !found.is_empty() {
                return Ok(Page::of(found, None, false));
            }
        }

        let scopes = self.scopes(owner, &search).await?;
        let (mut links, mut before) = (Vec::new(), search.before.clone());
        // One more than the page holds shows whether there is a next.
        let mut stride = search.limit + 1;
        loop {
            let batch = self.list_all(&scopes, before.as_ref(), stride).await?;
            before = batch.last_before_more().map(Position::of_creation);
            links.extend(self.fitting(cx, &search, batch.items).await?);
            let (found, is_heavy) =
                (links.len(), links.iter().map(Link::bytes).sum::<usize>() >= PART_BYTES);
            if found > search.limit || is_heavy {
                let links = Part::of(links, search.limit).items;
                let has_more = links.len() < found || before.is_some();
                let next = links.last().filter(|_| has_more).map(Position::of_creation);
                return Ok(Page::of(links, next, false));
            }
            if before.is_none() || started.elapsed() >= self.search_time {
                return Ok(Page::of(links, before.clone(), before.is_some()));
            }
            stride = STRIDE;
        }
    }

    /// Counts from where `search` starts, as far as one read goes.
    pub async fn count(&self, cx: &Context, search: &Search) -> Result<Total> {
        let scopes = self.scopes(self.owner_to_list(cx, &search.whose)?, search).await?;
        let (links, next) = self.count_some(cx, search, &scopes, search.before.as_ref()).await?;
        Ok(Total { links, is_exact: next.is_none() })
    }

    /// Counts for as long as a search may take, and gives where to go on.
    pub async fn count_on(
        &self,
        cx: &Context,
        search: Search,
    ) -> Result<(usize, Option<Position>)> {
        if search.code.is_some() {
            let page = self.find(cx, Search { limit: COUNTED, ..search }).await?;
            return Ok((page.links.len(), page.next));
        }
        let scopes = self.scopes(self.owner_to_list(cx, &search.whose)?, &search).await?;
        let (started, mut count, mut before) = (Instant::now(), 0, search.before.clone());
        loop {
            let more;
            (more, before) = self.count_some(cx, &search, &scopes, before.as_ref()).await?;
            count += more;
            if before.is_none() || started.elapsed() >= self.search_time {
                return Ok((count, before));
            }
        }
    }

    async fn count_some(
        &self,
        cx: &Context,
        search: &Search,
        scopes: &[Scope],
        before: Option<&Position>,
    ) -> Result<(usize, Option<Position>)> {
        let batch = self.list_all(scopes, before, COUNTED).await?;
        let next = batch.last_before_more().map(Position::of_creation);
        let links = self.fitting(cx, search, batch.items).await?;
        Ok((links.iter().filter(|it| !it.is_unreadable()).count(), next))
    }

    /// Those that fit the search, whoever owns them, and those of which that cannot be told since they are damaged.
    pub(crate) async fn fitting(
        &self,
        cx: &Context,
        search: &Search,
        mut links: Vec<Link>,
    ) -> Result<Vec<Link>> {
        let matches = self.matcher(cx, search);
        links.retain(|link| (link.is_unreadable() && search.is_on_domain(link)) || matches(link));
        if let Condition::In(state) = search.condition
            && state.roughly() == State::Active
        {
            let left = self.visits_left(&links).await?;
            let state_of =
                |link: &Link| self.state_of(link, left.get(&link.id).copied(), &search.rules);
            links.retain(|link| link.is_unreadable() || state_of(link) == state);
        }
        Ok(links)
    }

    async fn scopes(&self, owner: Option<Owner>, search: &Search) -> Result<Vec<Scope>> {
        Ok(match (owner, search.target.clone(), &search.tag) {
            (owner, Some(target), _) => vec![Scope::Target(owner, target)],
            (Some(owner), None, Some(tag)) => {
                let variants = self.tag_variants(&owner, tag).await?.into_iter();
                variants.map(|tag| Scope::Tag(owner.clone(), tag)).collect()
            }
            (Some(owner), None, None) => vec![Scope::Owner(owner)],
            (None, None, _) => vec![Scope::All],
        })
    }

    /// Whether a link fits the search, but for its owner and its exact state, and is on a domain where the caller works.
    pub(crate) fn matcher<'a>(
        &'a self,
        cx: &'a Context,
        search: &'a Search,
    ) -> impl Fn(&Link) -> bool + 'a {
        let domains = self.domains.known.get().unwrap_or_default();
        let matches = search.matcher(
            Words::of(&search.text, &domains, &search.rules.public_url),
            self.shared.now(),
        );
        move |link| matches(link) && self.access.works_on(cx, link.code.domain().as_ref())
    }

    /// `None` for every owner's links.
    pub(crate) fn owner_to_list(&self, cx: &Context, whose: &Whose) -> Result<Option<Owner>> {
        let owner = match whose {
            Whose::Own => cx.owner(),
            Whose::Of(owner) => Some(owner),
            Whose::Everyone => None,
        };
        self.access.authorize(cx, Action::List(owner)).map(|()| owner.cloned())
    }

    /// The newest links that are in any of `scopes`.
    async fn list_all(
        &self,
        scopes: &[Scope],
        before: Option<&Position>,
        limit: usize,
    ) -> Result<Part<Link>> {
        let mut all = Part::default();
        for scope in scopes {
            let mut part = self.store.list(scope, before, limit).await?;
            if all.items.is_empty() {
                all = part;
                continue;
            }
            // Beyond where either has stopped, links may be missing.
            let ends = [&all, &part].map(|it| it.last_before_more().map(Position::of_creation));
            let end = ends.into_iter().flatten().max();
            part.items.append(&mut all.items);
            part.items.retain(|link| Some(Position::of_creation(link)) >= end);
            part.items.sort_by_key(|link| Reverse(Position::of_creation(link)));
            part.items.dedup_by(|a, b| a.code == b.code);
            all = Part::of(part.items, limit);
            all.has_more |= end.is_some();
        }
        Ok(all)
    }
}

impl OnDomain {
    pub(crate) fn covers(&self, domain: Option<&Host>) -> bool {
        match self {
            Self::One(wanted) => wanted.as_ref() == domain,
            Self::Any => true,
        }
    }
}

impl Page {
    pub(crate) fn of(mut links: Vec<Link>, next: Option<Position>, stopped_early: bool) -> Self {
        let damaged =
            links.extract_if(.., |link| link.is_unreadable()).map(|link| link.code).collect();
        Self { links, next, stopped_early, damaged }
    }
}

impl Search {
    /// For all of somebody's links that are not deleted.
    pub fn new(whose: Whose, rules: Arc<TargetRules>, limit: usize) -> Self {
        Self {
            whose,
            domain: OnDomain::Any,
            target: None,
            target_host: None,
            tag: None,
            created_by: None,
            condition: Condition::NotDeleted,
            text: String::new(),
            code: None,
            rules,
            except: Arc::default(),
            before: None,
            limit,
        }
    }

    /// As much of it as can be told from a link's outline.
    pub(crate) fn for_outlines(&self) -> Self {
        let condition = match self.condition {
            Condition::In(state) if state != State::Deleted => Condition::NotDeleted,
            condition => condition,
        };
        Self { target: None, target_host: None, text: String::new(), condition, ..self.clone() }
    }

    fn is_on_domain(&self, link: &Link) -> bool {
        let domain = link.code.domain();
        self.code.as_ref().is_none_or(|code| code.domain() == domain)
            && self.domain.covers(domain.as_ref())
    }

    fn matcher(&self, words: Words, now: Time) -> impl Fn(&Link) -> bool {
        let tag = self.tag.as_ref().map(|it| case::fold(it.as_str()));
        move |link| {
            let is_in_condition = match self.condition {
                Condition::NotDeleted => link.deleted_at.is_none(),
                Condition::In(state) => link.state(now) == state.roughly(),
                Condition::Blocked => link.blocked,
            };
            let has = |tag: &String| link.tags.iter().any(|it| case::fold(it.as_str()) == *tag);
            is_in_condition
                && self.is_on_domain(link)
                && !link.is_remnant()
                && !self.except.contains(&link.id)
                && self.target.as_ref().is_none_or(|target| *target == link.target)
                && (self.created_by.is_none()
                    || link.created_by.as_ref().is_some_and(|it| it.id == self.created_by))
                && tag.as_ref().is_none_or(has)
                && self
                    .target_host
                    .as_ref()
                    .is_none_or(|host| link.urls().any(|url| host.covering(url.as_str()).is_some()))
                && (words.is_empty() || words.are_in(&searchable(link, true), &link.code.domain()))
        }
    }
}
