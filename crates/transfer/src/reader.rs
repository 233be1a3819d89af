//! What every format hands its items to, each with its place in the file.

use std::{
    collections::{HashMap, HashSet},
    fmt,
};

use anyhow::{Context, Result, ensure};
use linklet_app::import::Item;
use linklet_core::{
    Host, Seed,
    domains::{Domain, DomainList},
    links::LinkId,
};

use crate::{choices::Rules, notes::Notes};

/// One reading of one file.
pub(crate) struct Reader<'a> {
    pub(crate) rules: &'a Rules,
    pub(crate) notes: Notes,
    /// Takes each item in turn. Its error ends the reading.
    sink: &'a mut dyn FnMut(Place, Result<Item>) -> Result<()>,
    /// The short domains that have been given as items.
    placed: HashSet<Host>,
    pub(crate) has_seen_names: bool,
    /// A hash of each row without a name so far, and for those that came again, how often.
    drawn: (HashSet<u64>, HashMap<u64, u64>),
}

#[derive(Clone, Copy)]
pub enum Place {
    Line(u64),
    /// In a JSON array, which may be all on one line.
    Item(u64),
    /// In a workbook, with the number of its sheet.
    Row(usize, u32),
}

impl<'a> Reader<'a> {
    pub(crate) fn new(
        rules: &'a Rules,
        sink: &'a mut dyn FnMut(Place, Result<Item>) -> Result<()>,
    ) -> Self {
        Self {
            rules,
            notes: Notes::default(),
            sink,
            placed: HashSet::new(),
            has_seen_names: false,
            drawn: Default::default(),
        }
    }

    /// Each row is a link of its own, however many before it had the same `seed`.
    pub(crate) fn seed_of_its_own(&mut self, seed: Seed) -> Seed {
        let hash = u128::from_be_bytes(LinkId::draw(seed).to_bytes()) as u64;
        if self.drawn.0.insert(hash) {
            return seed;
        }
        seed.derive("again", *self.drawn.1.entry(hash).and_modify(|count| *count += 1).or_insert(1))
    }

    pub(crate) fn give(&mut self, place: Place, item: Result<Item>) -> Result<()> {
        (self.sink)(place, item)
    }

    /// The domain for a link of `source`, which is given as an item before its first link.
    /// With `is_news`, the user is told if that is the default domain only for want of a choice.
    pub(crate) fn place_on(
        &mut self,
        source: &Host,
        is_kept: bool,
        is_news: bool,
        place: Place,
    ) -> Result<Option<Host>> {
        let destination = self.rules.destination(source, is_kept);
        if destination.is_none() && is_news {
            self.notes.merged(source);
        }
        if destination.as_ref().is_some_and(Option::is_some) && !self.placed.contains(source) {
            self.give_domain(Domain::new(source.clone()), place)?;
        }
        Ok(destination.flatten())
    }

    /// Gives a domain of the source, as the user wants it here. A renamed one keeps its old host.
    pub(crate) fn give_domain(&mut self, mut domain: Domain, place: Place) -> Result<()> {
        let destination = self.rules.destination(&domain.host, true).flatten();
        let Some(host) = destination.filter(|_| self.rules.takes(Some(&domain.host))) else {
            return Ok(());
        };
        ensure!(self.placed.len() < 10 * DomainList::MAX, "the file has far too many domains");
        let host: Host = host.as_str().parse().with_context(|| format!("the domain {host}"))?;
        self.placed.insert(domain.host.clone());
        let old = std::mem::replace(&mut domain.host, host);
        let default = self.rules.targets.public_url.host();
        if old != domain.host && old != default && old.is_name() {
            domain.other_hosts.push(old);
        }
        self.give(place, Ok(Item::Domain(domain.into())))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(number) => write!(f, "line {number}"),
            Self::Item(number) => write!(f, "item {number}"),
            Self::Row(1, number) => write!(f, "row {number}"),
            Self::Row(sheet, number) => write!(f, "sheet {sheet}, row {number}"),
        }
    }
}
