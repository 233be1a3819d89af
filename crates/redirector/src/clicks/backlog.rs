//! The packs that wait for the store. In an outage they are merged, so that they grow with the
//! different links that are clicked, and not with the time.

use std::collections::VecDeque;

use linklet_core::stats::{Key, Pack, Packer};

use super::round::PACK_BYTES;

#[derive(Default)]
pub(super) struct Backlog {
    packs: VecDeque<Pack>,
    /// Its size after the last merge.
    merged_bytes: usize,
}

const MAX_BYTES: usize = 128 << 20;
/// Up to this many are sent one by one.
const LOOSE_PACKS: usize = 32;

impl Backlog {
    /// Gives how many clicks found no room.
    pub(super) fn add(&mut self, packs: Vec<Pack>) -> u64 {
        if self.bytes() >= MAX_BYTES {
            return packs.iter().map(|pack| pack.clicks).sum();
        }
        self.packs.extend(packs);
        if self.packs.len() > LOOSE_PACKS && self.bytes() > self.merged_bytes / 2 * 3 {
            let packs: Vec<_> = self.packs.iter().map(|pack| &pack.bytes[..]).collect();
            let mut packer = Packer::new(PACK_BYTES);
            packer.merge(&packs, Key::FIRST, None);
            self.packs = packer.finish().into();
            self.merged_bytes = self.bytes();
        }
        0
    }

    pub(super) fn take(&mut self) -> Option<Pack> {
        let first = self.packs.pop_front();
        self.merged_bytes = self.merged_bytes.min(self.bytes());
        first
    }

    pub(super) fn clicks(&self) -> u64 {
        self.packs.iter().map(|pack| pack.clicks).sum()
    }

    fn bytes(&self) -> usize {
        self.packs.iter().map(|pack| pack.bytes.len()).sum()
    }
}

#[cfg(test)]
mod tests {
    use linklet_core::{
        OwnerHash,
        links::LinkId,
        stats::{Entry, Quarter, Record, pack_clicks},
    };

    use super::*;

    /// One click on each of these links.
    fn round(links: std::ops::Range<u128>, code: &str) -> Vec<Pack> {
        let (mut packer, mut quarters) = (Packer::new(PACK_BYTES), Vec::new());
        pack_clicks(&mut quarters, Quarter(1), &[Entry::Bots(1)], 1, &[]);
        for link in links.map(|number| LinkId::from_bytes(number.to_be_bytes())) {
            let key = Key { owner: OwnerHash(0), link };
            packer.add(Record { key, code, clicks: 0, bot_clicks: 1, quarters: &quarters });
        }
        packer.finish()
    }

    #[test]
    fn an_hour_of_clicks_on_the_same_links_takes_the_room_of_a_few_rounds() {
        let mut backlog = Backlog::default();
        assert!((0..3600).all(|_| backlog.add(round(0..20, "k")) == 0));
        assert_eq!(backlog.clicks(), 72_000);
        assert!(backlog.bytes() < 50 * round(0..20, "k")[0].bytes.len());
    }

    #[test]
    fn clicks_that_cannot_be_written_stop_at_the_limit() {
        let (mut backlog, long_code) = (Backlog::default(), "k".repeat(PACK_BYTES));
        let dropped: u64 = (0..150).map(|n| backlog.add(round(n..n + 1, &long_code))).sum();
        assert_eq!((backlog.clicks(), dropped), (128, 22));
    }
}
