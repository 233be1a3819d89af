//! What the pages of an API's answers say of how many links there are, so that some do not pass for all.

use std::collections::HashSet;

use serde_json::Value;

use crate::notes::Notes;

#[derive(Default)]
pub(crate) struct Pages {
    total: u64,
    /// The links of pages that are in the file twice.
    repeated: u64,
    seen: HashSet<u64>,
    last_has_more: bool,
}

/// In Kutt's, YOURLS's and Shlink's answers.
const TOTALS: [&str; 3] = ["/total", "/stats/total_links", "/pagination/totalItems"];
const PLACES: [&str; 2] = ["/skip", "/pagination/currentPage"];

impl Pages {
    /// `page` is without its `links`.
    pub(crate) fn add(&mut self, page: &Value, links: u64) {
        let number = |path: &&str| {
            let value = page.pointer(path)?;
            value.as_u64().or_else(|| value.as_str()?.parse().ok())
        };
        self.total = self.total.max(TOTALS.iter().find_map(number).unwrap_or(0));
        if PLACES.iter().find_map(number).is_some_and(|place| !self.seen.insert(place)) {
            self.repeated += links;
        }
        let cursors = [&page["nextPageToken"], &page["nextCursor"]];
        self.last_has_more = page["list_complete"] == false
            || cursors.iter().any(|it| it.as_str().is_some_and(|it| !it.is_empty()));
    }

    pub(crate) fn report(&self, links: u64, notes: &mut Notes) {
        let (links, total) = (links - self.repeated, self.total);
        if links < total {
            notes.lose(format!("The file has {links} of the {total} links that its source counts. Join all pages into one file."));
        } else if self.last_has_more {
            notes.lose(
                "The file's last page says that more follow it. Join all pages into one file."
                    .into(),
            );
        }
    }
}
