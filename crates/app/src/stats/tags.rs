//! The tags of a report's links. Each is held once, since there may be a great many links.

use foldhash::HashMap;
use linklet_core::{
    case,
    links::{Link, LinkId},
};

use super::lists::ranked;

/// By its folded form: a tag as it was first seen, and its links.
#[derive(Default)]
pub(super) struct TagsOfLinks(HashMap<String, (String, Vec<LinkId>)>);

/// With more different tags than this, a report lists none.
const MAX_TAGS: usize = 100_000;

impl TagsOfLinks {
    /// Keeps the link's tags, and gives the little else that a report needs of it.
    pub(super) fn take_from(&mut self, mut link: Link) -> Link {
        for tag in std::mem::take(&mut link.tags) {
            if self.0.len() > MAX_TAGS {
                break;
            }
            let (_, links) = self
                .0
                .entry(case::fold(tag.as_str()))
                .or_insert_with(|| (tag.to_string(), Vec::new()));
            // A link may have one tag in two cases.
            if links.last() != Some(&link.id) {
                links.push(link.id);
            }
        }
        link.into_outline()
    }

    /// Those that had clicks, the most first.
    pub(super) fn ranked_by(self, clicks: &HashMap<LinkId, u64>) -> Vec<(String, u64)> {
        let sum = |links: Vec<LinkId>| {
            links
                .iter()
                .filter_map(|id| clicks.get(id))
                .fold(0, |sum: u64, it| sum.saturating_add(*it))
        };
        let is_whole = self.0.len() <= MAX_TAGS;
        ranked(
            self.0
                .into_values()
                .map(|(tag, links)| (tag, sum(links)))
                .filter(|it| is_whole && it.1 > 0),
        )
    }
}
