//! Clicks are kept under the hash of their link's owner, and stay there when the link is handed over.
//! So each owner has a note of the hashes under which their links may have clicks.

use std::collections::{BTreeSet, HashMap, HashSet};

use linklet_core::{Owner, OwnerHash, links::Link, store::Recorded};
use serde::{Deserialize, Serialize};

use super::Counts;
use crate::Result;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct FormerOwners {
    of: OwnerHash,
    hashes: BTreeSet<OwnerHash>,
}

impl Recorded for FormerOwners {
    const KIND: &str = "former-owners";
}

impl Counts {
    /// To be called before each pair's second link is written over its first.
    pub(crate) async fn note_handovers(&self, pairs: &[(&Link, &Link)]) -> Result<()> {
        let moves = pairs
            .iter()
            .filter(|(old, new)| old.id == new.id && old.owner != new.owner && !new.is_remnant());
        let moves: HashSet<_> =
            moves.map(|(old, new)| (old.owner.as_ref(), new.owner.as_ref())).collect();
        for (from, to) in moves {
            let (earlier, of) = (self.hashes_of(from).await?, OwnerHash::of(to));
            let add = |note: Option<FormerOwners>| {
                let mut hashes = note.map(|it| it.hashes).unwrap_or_default();
                hashes.extend(&earlier);
                Ok(Some(FormerOwners { of, hashes }))
            };
            self.records.write(&of.0.to_string(), add).await?;
        }
        Ok(())
    }

    /// Their own, and those of everyone from whom a link has come to them.
    pub(super) async fn hashes_of(&self, owner: Option<&Owner>) -> Result<Vec<OwnerHash>> {
        let own = OwnerHash::of(owner);
        let note = self.records.get::<FormerOwners>(&own.0.to_string()).await?;
        Ok(note.into_iter().flat_map(|it| it.hashes).filter(|it| *it != own).chain([own]).collect())
    }

    /// The same for the owners of all these links, by their own hashes.
    pub(super) async fn hashes_for(
        &self,
        links: &[&Link],
    ) -> Result<HashMap<OwnerHash, Vec<OwnerHash>>> {
        let owners: HashSet<_> = links.iter().map(|link| link.owner.as_ref()).collect();
        if let [owner] = Vec::from_iter(&owners)[..] {
            return Ok([(OwnerHash::of(*owner), self.hashes_of(*owner).await?)].into());
        }
        let mut all: HashMap<_, _> =
            owners.into_iter().map(OwnerHash::of).map(|own| (own, vec![own])).collect();
        for note in self.records.all(|note: &FormerOwners| all.contains_key(&note.of)).await? {
            all.entry(note.of).or_default().extend(note.hashes);
        }
        Ok(all)
    }
}
