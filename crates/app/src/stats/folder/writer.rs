//! Writes a new segment, a stretch of keys at a time.

use std::time::Duration;

use linklet_core::{
    Time,
    stats::{Key, MOST_VISITED, MostVisited, Packer, Records, names_below, sum},
    store::StoreError,
};
use tokio::task::spawn_blocking;

use super::{Folder, patiently};
use crate::{
    Result,
    counts::{Bytes, Manifest, Segment},
};

pub(super) struct SegmentWriter {
    pub(super) segment: Segment,
    index: Vec<u8>,
    packs: usize,
    most_visited: MostVisited,
}

const PACKS_PER_WRITE: usize = 64;
/// After this long, a list of the most visited links gives way to one out of fewer clicks.
const LIST_LIFETIME: Duration = Duration::from_hours(1);

impl Folder {
    pub(super) fn begin_segment(&mut self, level: u32, since: Time) -> SegmentWriter {
        let name = self.next_segment_name();
        self.segments_begun += 1;
        let segment = Segment { name, level, since, bytes: 0, records: 0, clicks: 0 };
        SegmentWriter { segment, index: Vec::new(), packs: 0, most_visited: MostVisited::default() }
    }

    /// It sorts after those of all earlier holders of the lease, and before those of all later ones.
    pub(super) fn next_segment_name(&self) -> String {
        format!("{}{:015}-{:010}", Segment::PREFIX, self.manifest.term, self.segments_begun)
    }

    /// Adds the records of `packs` whose keys are from `from` on and before `until`.
    pub(super) async fn write_stretch(
        &self,
        writer: &mut SegmentWriter,
        packs: Vec<Bytes>,
        (from, until): (Key, Option<Key>),
    ) -> Result<()> {
        let mut most_visited = std::mem::take(&mut writer.most_visited);
        let merge = move || {
            let packs: Vec<_> = packs.iter().map(|pack| &pack[..]).collect();
            if !packs.iter().all(|pack| Records(pack).is_whole()) {
                tracing::error!("a pack of clicks is damaged, and its rest is left out");
            }
            let mut packer = Packer::new(Segment::PACK_BYTES);
            packer.merge(&packs, from, until);
            let merged = packer.finish();
            merged.iter().for_each(|pack| most_visited.add(&pack.bytes));
            (merged, most_visited)
        };
        let merged;
        (merged, writer.most_visited) =
            spawn_blocking(merge).await.map_err(|panic| StoreError::Internal(panic.to_string()))?;
        let mut left = merged.into_iter().peekable();
        while left.peek().is_some() {
            let named = left.by_ref().take(PACKS_PER_WRITE).map(|pack| {
                writer.index.extend(pack.first.to_bytes());
                writer.segment.bytes += pack.bytes.len() as u64;
                writer.segment.records += pack.records;
                writer.segment.clicks = sum(writer.segment.clicks, pack.clicks);
                writer.packs += 1;
                (writer.segment.pack_name(writer.packs - 1), pack.bytes)
            });
            let named: Vec<_> = named.collect();
            patiently(|| async { Ok(self.stats.counts.store.add_packs(named.clone()).await?) })
                .await?;
        }
        Ok(())
    }

    /// `place` puts the segment into the manifest, and takes out what it was made from.
    pub(super) async fn finish_segment(
        &mut self,
        SegmentWriter { segment, index, most_visited, .. }: SegmentWriter,
        place: impl FnOnce(&mut Manifest, Segment),
    ) -> Result<()> {
        let (now, store) = (self.now(), self.stats.counts.store.clone());
        let mut listed = self.manifest.most_visited;
        let mut packs = vec![(segment.index_name(), index)];
        if listed.is_none_or(|(at, clicks)| segment.clicks > clicks || at + LIST_LIFETIME < now) {
            let name = format!("{MOST_VISITED}{:015}", now.millis());
            packs.push((name, most_visited.into_lines().into()));
            listed = Some((now, segment.clicks));
        }
        let has_new_list = listed != self.manifest.most_visited;
        store.add_packs(packs).await?;
        self.save(|manifest| {
            manifest.most_visited = listed;
            place(manifest, segment);
        })
        .await?;
        if has_new_list {
            let mut lists = store.pack_names(names_below(MOST_VISITED), PACKS_PER_WRITE).await?;
            lists.pop();
            store.remove_packs(&lists).await?;
        }
        Ok(())
    }
}
