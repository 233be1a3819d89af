//! Listing and searching: walk the narrowest index, newest first, for a bounded time.

use std::time::Instant;

use linklet_core::{
    Link, Owner, Tag, Target, Time, Title,
    store::{Position, Shelf},
};

use percent_encoding::percent_decode_str;

use crate::{
    Shortener,
    access::Client,
    failure::{Failure, Result},
};

pub(crate) struct Search {
    pub(crate) whose: Whose,
    pub(crate) target: Option<Target>,
    pub(crate) tag: Option<Tag>,
    /// Words that must each be in the code, the title or the target, in any case.
    pub(crate) text: String,
    pub(crate) before: Option<Position>,
    pub(crate) limit: usize,
}

pub(crate) enum Whose {
    Own,
    Of(Owner),
    Everyone,
}

pub(crate) struct Page {
    pub(crate) links: Vec<Link>,
    pub(crate) next: Option<Position>,
    pub(crate) stopped_early: bool,
}

const STRIDE: usize = 500;

impl Shortener {
    pub(crate) async fn find(&self, client: &Client, search: Search) -> Result<Page> {
        let key = client.key("list links")?;
        let owner = match &search.whose {
            Whose::Own => Some(key.owner.clone()),
            Whose::Of(owner) if key.admin || *owner == key.owner => Some(owner.clone()),
            Whose::Everyone if key.admin => None,
            _ => return Err(Failure::Forbidden("Only an admin may list other owners' links.")),
        };
        let shelf = match (owner, search.target.clone(), search.tag.clone()) {
            (owner, Some(target), _) => Shelf::Target(owner, target),
            (Some(owner), None, Some(tag)) => Shelf::Tag(owner, tag),
            (Some(owner), None, None) => Shelf::Owner(owner),
            (None, None, _) => Shelf::All,
        };
        let (started, now, text) = (Instant::now(), Time::now(), search.text.to_lowercase());
        let (mut links, mut before) = (Vec::new(), search.before.clone());
        // One more than the page holds shows whether there is a next.
        let mut stride = search.limit + 1;
        loop {
            let batch = self.store.list(&shelf, before.as_ref(), stride).await?;
            before = batch.last().filter(|_| batch.len() == stride).map(Position::of_creation);
            links.extend(batch.into_iter().filter(|link| matches(link, &search, &text, now)));
            if links.len() > search.limit {
                links.truncate(search.limit);
                let next = links.last().map(Position::of_creation);
                return Ok(Page { links, next, stopped_early: false });
            }
            if before.is_none() || started.elapsed() >= self.search_time {
                return Ok(Page { links, stopped_early: before.is_some(), next: before });
            }
            stride = STRIDE;
        }
    }
}

fn matches(link: &Link, search: &Search, lower_text: &str, now: Time) -> bool {
    let has_words = || {
        let title = link.title.as_ref().map_or("", Title::as_str);
        let readable = percent_decode_str(link.target.as_str()).decode_utf8_lossy();
        let all = format!("{} {title} {} {readable}", link.code, link.target).to_lowercase();
        lower_text.split_whitespace().all(|word| all.contains(word))
    };
    link.deleted_at.is_none()
        && !link.is_purged(now)
        && search.target.as_ref().is_none_or(|target| *target == link.target)
        && search.tag.as_ref().is_none_or(|tag| link.tags.contains(tag))
        && (lower_text.is_empty() || has_words())
}
