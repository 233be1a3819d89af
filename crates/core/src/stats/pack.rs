//! A pack: the clicks of many links in one run of bytes, which a store writes at the cost of one document.
//!
//! It is a row of [`Record`]s in the order of their keys, in postcard. It is stored, so no field may move.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, binary_heap::PeekMut},
};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use super::{Quarters, bucket::sum, quarters::append};
use crate::{OwnerHash, links::LinkId};

/// The owner comes first, so that a report reads little of other owners' clicks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub owner: OwnerHash,
    pub link: LinkId,
}

/// Some clicks of one link. A link with a great many has several in a row.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Record<'a> {
    pub key: Key,
    pub code: &'a str,
    pub clicks: u64,
    pub bot_clicks: u64,
    /// Packed [`Quarters`].
    #[serde(serialize_with = "as_bytes")]
    pub quarters: &'a [u8],
}

/// Reads a pack. It ends early at a record that cannot be read.
pub struct Records<'a>(pub &'a [u8]);

/// Makes packs of about one size, from records that come in the order of their keys.
pub struct Packer {
    size: usize,
    packs: Vec<Pack>,
    /// The link that is being added up, and how many records it has had.
    open: Option<(Key, usize)>,
    code: String,
    counts: (u64, u64),
    quarters: Vec<u8>,
}

pub struct Pack {
    pub first: Key,
    pub bytes: Vec<u8>,
    pub records: u64,
    /// Of people and of bots.
    pub clicks: u64,
}

/// Up to this length, a link's parts stay side by side, since adding them up would save little.
const LOOSE_BYTES: usize = 192;
/// A record takes no more quarters from here on, so that a pack always fits into a document.
const RECORD_BYTES: usize = 1 << 20;

impl Key {
    pub const FIRST: Self = Self::first_of(OwnerHash(0));
    const BYTES: usize = 20;

    pub const fn first_of(owner: OwnerHash) -> Self {
        Self { owner, link: LinkId::NONE }
    }

    pub fn last_of(owner: OwnerHash) -> Self {
        Self { owner, link: LinkId::from_bytes([u8::MAX; 16]) }
    }

    pub fn to_bytes(self) -> [u8; Self::BYTES] {
        let mut bytes = [0; Self::BYTES];
        bytes[..4].copy_from_slice(&self.owner.0.to_be_bytes());
        bytes[4..].copy_from_slice(&self.link.to_bytes());
        bytes
    }

    pub fn from_bytes([a, b, c, d, link @ ..]: [u8; Self::BYTES]) -> Self {
        Self { owner: OwnerHash(u32::from_be_bytes([a, b, c, d])), link: LinkId::from_bytes(link) }
    }
}

impl Serialize for Key {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.to_bytes())
    }
}

impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&[u8]>::deserialize(deserializer)?.try_into().map(Self::from_bytes).map_err(Error::custom)
    }
}

fn as_bytes<S: Serializer>(bytes: &&[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

impl Records<'_> {
    /// Whether every record can be read.
    pub fn is_whole(mut self) -> bool {
        while self.next().is_some() {}
        self.0.is_empty()
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Record<'a>;

    fn next(&mut self) -> Option<Record<'a>> {
        let record;
        (record, self.0) = postcard::take_from_bytes(self.0).ok()?;
        Some(record)
    }
}

impl Packer {
    pub fn new(size: usize) -> Self {
        let (packs, code, quarters) = Default::default();
        Self { size, packs, open: None, code, counts: (0, 0), quarters }
    }

    pub fn add(&mut self, record: Record) {
        if self.open.is_some_and(|(key, _)| key != record.key) {
            self.close();
        }
        if self.open.is_none() {
            self.code.push_str(record.code);
        }
        self.open.get_or_insert((record.key, 0)).1 += 1;
        self.counts = (sum(self.counts.0, record.clicks), sum(self.counts.1, record.bot_clicks));
        self.quarters.extend_from_slice(record.quarters);
    }

    /// Adds the records of `packs` whose keys are at least `from`, and below `until` if that is given.
    pub fn merge(&mut self, packs: &[&[u8]], from: Key, until: Option<Key>) {
        let mut rests: Vec<_> = packs.iter().map(|pack| Records(pack)).collect();
        let mut heads: Vec<_> = rests.iter_mut().map(|it| it.find(|it| it.key >= from)).collect();
        let keys = heads.iter().zip(0..).filter_map(|(head, at)| Some((head.as_ref()?.key, at)));
        let mut next: BinaryHeap<Reverse<(Key, usize)>> = keys.map(Reverse).collect();
        while let Some(mut top) = next.peek_mut() {
            let Reverse((key, at)) = &mut *top;
            let Some(record) = heads[*at].filter(|_| until.is_none_or(|until| *key < until)) else {
                return;
            };
            self.add(record);
            heads[*at] = rests[*at].next();
            match heads[*at] {
                Some(head) => *key = head.key,
                None => drop(PeekMut::pop(top)),
            }
        }
    }

    pub fn finish(mut self) -> Vec<Pack> {
        self.close();
        self.packs
    }

    fn close(&mut self) {
        let Some((key, records)) = self.open.take() else { return };
        let mut quarters = std::mem::take(&mut self.quarters);
        if records > 1 && quarters.len() > LOOSE_BYTES {
            let mut all = Quarters::default();
            all.add_packed(&quarters);
            quarters.clear();
            for part in all.parts() {
                if quarters.len() >= RECORD_BYTES {
                    self.write(key, &quarters);
                    quarters.clear();
                }
                quarters.extend(part);
            }
        }
        self.write(key, &quarters);
        quarters.clear();
        self.quarters = quarters;
        self.code.clear();
    }

    /// A link's first record carries all of its counts.
    fn write(&mut self, key: Key, quarters: &[u8]) {
        let (clicks, bot_clicks) = std::mem::take(&mut self.counts);
        let pack = match self.packs.last_mut().filter(|it| it.bytes.len() < self.size) {
            Some(pack) => pack,
            None => {
                self.packs.push_mut(Pack { first: key, bytes: Vec::new(), records: 0, clicks: 0 })
            }
        };
        append(&Record { key, code: &self.code, clicks, bot_clicks, quarters }, &mut pack.bytes);
        pack.records += 1;
        pack.clicks = sum(pack.clicks, sum(clicks, bot_clicks));
    }
}
