//! Finds the links that were clicked, and lists links by their clicks, at a cost that follows those links.

use std::{cmp::Reverse, collections::HashSet, sync::Arc, time::Duration};

use futures_util::{StreamExt, TryStreamExt, stream};
use linklet_core::{
    links::{Link, LinkId, Position},
    stats::Day,
    store::{PART_BYTES, Weighed},
};
use tokio::time::Instant;

use super::{Stats, TURN_WAIT, tags::TagsOfLinks};
use crate::{
    context::Context,
    counts::again_if_moved,
    failure::{Failure, Result},
    links::{Page, Search},
};

pub struct RankedPage {
    pub page: Page,
    /// Those of each link.
    pub clicks: Vec<u64>,
    /// Those of the link at which the page has stopped.
    pub last_clicks: u64,
}

/// Up to this many links are listed. Among more, it is quicker to start from those that were clicked.
const FEW_LINKS: usize = 2000;
pub(super) const MAX_LINKS: usize = 100_000;
const LISTING_TIME: Duration = Duration::from_secs(5);
pub(super) const LINKS_PER_CALL: usize = 2000;
pub(super) const CALLS_AT_ONCE: usize = 3;
const LEAST_READ: usize = 100;

impl Stats {
    /// The most clicked first, and of equals the newest. A later page goes on from `search.before`, which had `last_clicks`.
    pub async fn most_clicked(
        &self,
        cx: &Context,
        search: Search,
        last_clicks: u64,
    ) -> Result<RankedPage> {
        self.links.owner_to_list(cx, &search.whose)?;
        let _turn = self.reports.take(cx, 1, TURN_WAIT).await?;
        let mut ranking = self.ranking(cx, Search { before: None, ..search.clone() }).await?;
        let except = Arc::new(ranking.iter().map(|it| it.2).collect::<HashSet<_>>());
        ranking.retain(|(clicks, at, _)| {
            search.before.as_ref().is_none_or(|last| (*clicks, at) < (last_clicks, last))
        });

        let (started, codes) =
            (Instant::now(), Vec::from_iter(ranking.iter().map(|it| it.1.code.clone())));
        let (mut links, mut clicks, mut done, mut bytes) = (Vec::new(), Vec::new(), 0, 0);
        while done < codes.len() {
            let some = &codes[done..codes.len().min(done + search.limit.max(LEAST_READ))];
            let (read, mut found) = self.links.read_first(some).await?;
            let same = ranking[done..][..read.len()]
                .iter()
                .filter_map(|(_, at, id)| found.remove(&at.code).filter(|it| it.id == *id));
            let owner = self.links.owner_to_list(cx, &search.whose)?;
            let same = same
                .filter(|link| !link.is_unreadable() && (owner.is_none() || link.owner == owner));
            let mut fitting =
                self.links.fitting(cx, &search, same.collect()).await?.into_iter().peekable();
            for (count, at, id) in &ranking[done..][..read.len()] {
                done += 1;
                if let Some(link) = fitting.next_if(|link| link.id == *id) {
                    bytes += links.push_mut(link).bytes();
                    clicks.push(*count);
                }
                let is_full = links.len() == search.limit || bytes >= PART_BYTES;
                if is_full || started.elapsed() >= LISTING_TIME {
                    let has_more =
                        done < codes.len() || self.has_links(cx, &search, &except).await?;
                    let page = Page::of(links, has_more.then(|| at.clone()), has_more && !is_full);
                    return Ok(RankedPage { page, clicks, last_clicks: *count });
                }
            }
        }

        let (before, limit) =
            (search.before.clone().filter(|_| last_clicks == 0), search.limit - links.len());
        let mut page = self.links.find(cx, Search { before, limit, except, ..search }).await?;
        page.links.splice(0..0, links);
        clicks.resize(page.links.len(), 0);
        Ok(RankedPage { page, clicks, last_clicks: 0 })
    }

    /// Whether the search may find any but these.
    async fn has_links(
        &self,
        cx: &Context,
        search: &Search,
        except: &Arc<HashSet<LinkId>>,
    ) -> Result<bool> {
        let page = self
            .links
            .find(cx, Search { before: None, limit: 1, except: except.clone(), ..search.clone() })
            .await?;
        Ok(!page.links.is_empty() || page.next.is_some())
    }

    /// At least the links that the search finds and that people have clicked, in order.
    async fn ranking(&self, cx: &Context, search: Search) -> Result<Vec<(u64, Position, LinkId)>> {
        let too_many = || {
            Failure::TooWide(format!(
                "Over {MAX_LINKS} of these links have clicks. Sort a tag's links, or ask for a report."
            ))
        };
        let (links, _) =
            self.clicked_links(cx, search, Day::from_number(0)).await?.ok_or_else(too_many)?;
        let mut ranking = Vec::new();
        for some in links.chunks(LINKS_PER_CALL) {
            let totals = self.counts.totals(some).await?;
            let ranked = |link: &Link| {
                Some((totals.get(&link.id)?.as_ref()?.clicks, Position::of_creation(link), link.id))
            };
            ranking.extend(some.iter().filter_map(ranked).filter(|it| it.0 > 0));
        }
        ranking.sort_by_cached_key(|(clicks, at, _)| Reverse((*clicks, at.clone())));
        Ok(ranking)
    }

    /// The outlines of at least those that the search finds and that were clicked since that day. `None` if they are too many.
    pub(super) async fn clicked_links(
        &self,
        cx: &Context,
        mut search: Search,
        since: Day,
    ) -> Result<Option<(Vec<Link>, TagsOfLinks)>> {
        let mut tags = TagsOfLinks::default();
        search.limit = FEW_LINKS;
        let mut page = self.links.find(cx, search.clone()).await?;
        let owner = self.links.owner_to_list(cx, &search.whose)?;
        let clicked = || self.counts.clicked_since(owner.as_ref(), since, MAX_LINKS);
        if page.next.is_some()
            && let Some(codes) = again_if_moved(clicked).await?
        {
            let search = search.for_outlines();
            let (codes, matches) = (Vec::from_iter(codes), self.links.matcher(cx, &search));
            let reads: Vec<_> = codes
                .chunks(LINKS_PER_CALL)
                .map(|codes| self.links.store.outlines(codes))
                .collect();
            let (mut reads, mut clicked) =
                (stream::iter(reads).buffer_unordered(CALLS_AT_ONCE), Vec::new());
            let is_wanted = |link: &Link| matches(link) && (owner.is_none() || link.owner == owner);
            while let Some(links) = reads.try_next().await? {
                clicked.extend(links.into_iter().filter(is_wanted).map(|it| tags.take_from(it)));
            }
            return Ok(Some((clicked, tags)));
        }
        let (mut links, started) =
            (Vec::from_iter(page.links.drain(..).map(|it| tags.take_from(it))), Instant::now());
        while let Some(next) = page.next {
            if links.len() >= MAX_LINKS || started.elapsed() >= LISTING_TIME {
                return Ok(None);
            }
            page = self.links.find(cx, Search { before: Some(next), ..search.clone() }).await?;
            links.extend(page.links.drain(..).map(|it| tags.take_from(it)));
        }
        Ok(Some((links, tags)))
    }
}
