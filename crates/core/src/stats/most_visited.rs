//! Finds the links with the most clicks in packs, for a redirector to load before it takes traffic.

use std::cmp::Reverse;

use compact_str::CompactString;

use super::{Records, bucket::sum};

#[derive(Default)]
pub struct MostVisited {
    links: Vec<(Reverse<u64>, CompactString)>,
    /// A link needs more clicks than this to get in.
    least: u64,
}

const MAX_LINKS: usize = 100_000;
const MAX_BYTES: usize = 4 << 20;

impl MostVisited {
    pub fn add(&mut self, pack: &[u8]) {
        for record in Records(pack) {
            let clicks = sum(record.clicks, record.bot_clicks);
            if clicks > self.least {
                self.links.push((Reverse(clicks), record.code.into()));
            }
            if self.links.len() == 2 * MAX_LINKS {
                self.least = self.links.select_nth_unstable_by_key(MAX_LINKS, |it| it.0).1.0.0;
                self.links.truncate(MAX_LINKS);
            }
        }
    }

    /// Their codes, one to a line, the most visited first.
    pub fn into_lines(mut self) -> String {
        self.links.sort_unstable_by_key(|it| it.0);
        let mut lines = String::new();
        for (_, code) in self.links.iter().take(MAX_LINKS) {
            if lines.len() < MAX_BYTES {
                lines.extend([code, "\n"]);
            }
        }
        lines
    }
}
