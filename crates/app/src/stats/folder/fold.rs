//! Adds a segment's clicks to their links' totals and days, a few links at a time.

use std::collections::{HashMap, HashSet};

use linklet_core::{
    OwnerHash,
    links::{Code, Link},
    stats::{FoldMark, Key, NewClicks, Quarters, Record, Records},
};
use metrics::counter;

use super::{Folder, patiently};
use crate::{Result, counts::Segment};

/// A link costs two updates, and MongoDB needs about a tenth of a core for this many a second.
const LINKS_PER_STEP: u64 = 40;
/// A fold goes faster where it would otherwise take over six hours.
const MAX_STEPS: u64 = 6 * 3600;
const MAX_LINKS_PER_STEP: u64 = 2000;

impl Folder {
    pub(super) async fn fold(&mut self) -> Result<()> {
        let Some(segment) = self.manifest.fold.as_ref().map(|it| it.segment.clone()) else {
            return Ok(());
        };
        let limit = (segment.records / MAX_STEPS).clamp(LINKS_PER_STEP, MAX_LINKS_PER_STEP);
        let bytes = limit * segment.bytes / segment.records.max(1);
        let count = bytes as usize / Segment::PACK_BYTES + 2;
        let (packs, mut next) =
            self.stats.counts.stretch(&[segment], self.fold_from, count).await?;
        let records = packs.iter().flat_map(|pack| Records(pack));
        let is_due =
            |it: &Record| it.key >= self.fold_from && next.is_none_or(|next| it.key < next);
        let records: Vec<_> = records.filter(is_due).collect();
        let (mut due, mut ids) = (Vec::new(), HashSet::new());
        for of_link in records.chunk_by(|a, b| a.key == b.key) {
            // A link that was handed over comes again under its other owner, and needs a later write.
            if due.len() as u64 == limit || !ids.insert(of_link[0].key.link) {
                next = Some(of_link[0].key);
                break;
            }
            due.push(of_link);
        }
        patiently(|| self.add_to_links(&due)).await?;
        self.fold_from = next.unwrap_or(Key::FIRST);
        if next.is_none() {
            self.save(|manifest| manifest.fold = None).await?;
            self.needs_sweeping = true;
        }
        Ok(())
    }

    /// A link that was purged or replaced gets no new counts, since nothing might remove them.
    async fn add_to_links(&self, due: &[&[Record<'_>]]) -> Result<()> {
        let codes: Vec<_> = due.iter().map(|it| Code::from_stored(it[0].code)).collect();
        let holders = self.stats.links.store.outlines(&codes).await?;
        let holders: HashMap<_, _> = holders.iter().map(|link| (&link.code, link)).collect();
        let is_gone = |it: &Record| {
            let holder = holders.get(&Code::from_stored(it.code)).filter(|it| !it.is_unreadable());
            holder.is_some_and(|link| link.id != it.key.link || link.is_remnant())
        };
        let gone: Vec<_> =
            due.iter().map(|it| &it[0]).filter(|it| is_gone(it)).map(|it| it.key.link).collect();
        let counted = if gone.is_empty() {
            HashMap::new()
        } else {
            self.stats.counts.store.totals(&gone).await?
        };
        let new_clicks = |(records, code): (&&[Record], Code)| {
            let key = records[0].key;
            if gone.contains(&key.link) && !counted.contains_key(&key.link) {
                return None;
            }
            let holder = holders.get(&code).filter(|link| link.id == key.link);
            let owner = holder.map_or(key.owner, |link: &&Link| OwnerHash::of(link.owner.as_ref()));
            let quarters = Quarters::of_packed(records.iter().map(|it| it.quarters));
            let mark = FoldMark::new(self.manifest.last_fold, key.owner);
            Some(NewClicks::folded((key.link, code, owner), mark, quarters))
        };
        let clicks = due.iter().zip(codes).filter_map(new_clicks).collect();
        self.stats.counts.store.add_clicks(clicks, self.stats.stats_retention).await?;
        counter!("linklet_folded_links_total").increment(due.len() as u64);
        Ok(())
    }
}
