//! Reads every link with its clicks, for an export.

use linklet_core::{
    links::{Link, Position, Scope},
    stats::Totals,
};

use crate::{App, Failure, access::Action, context::Context, failure::Result};

pub struct Exported {
    /// It may be unreadable, or only hold a name, or say that one is free.
    pub link: Link,
    pub totals: Totals,
    pub visits_spent: u32,
}

const PAGE: usize = 500;

impl App {
    /// Empty for a store that has none.
    pub async fn store_id(&self) -> Result<String> {
        Ok(self.identity.identity().await?.unwrap_or_default().id)
    }

    /// The next links, dead ones too, newest first. It moves `position` past them, and gives `None` at the end.
    pub async fn export(
        &self,
        cx: &Context,
        position: &mut Option<Position>,
    ) -> Result<Option<Vec<Exported>>> {
        self.access.authorize(cx, Action::TransferAll)?;
        // Their audiences must be known.
        self.domains.current().await?;
        let stored = self.links.store.list(&Scope::All, position.as_ref(), PAGE).await?.items;
        let (Some(last), mut links) = (stored.last(), Vec::new()) else { return Ok(None) };
        *position = Some(Position::of_creation(last));
        for link in stored {
            // A link lists its further names. The record of one that it does not list only holds the name.
            let is_listed = |it: Link| it.further_names().any(|name| name == link.code);
            links.push(match () {
                () if self.links.behind(&link).await?.is_some_and(is_listed) => continue,
                () if link.is_further_name() => link.purged(self.now()),
                () if self.links.lifetimes.is_free(&link, self.now()) => link.released(self.now()),
                () => self.domains.with_audience(link),
            });
        }
        let ids: Vec<_> = links.iter().map(|link| link.id).collect();
        let (mut totals, spent) =
            (self.stats.counts.totals(&links).await?, self.links.visits.spent_visits(&ids).await?);
        let exported = |link: Link| {
            let totals =
                totals.remove(&link.id).filter(|_| !link.is_remnant() && !link.is_unreadable());
            Ok(Exported {
                totals: totals
                    .unwrap_or(Some(Totals::default()))
                    .ok_or_else(|| Failure::DamagedStatistics(link.code.clone()))?,
                visits_spent: spent
                    .get(&link.id)
                    .filter(|_| !link.is_remnant())
                    .copied()
                    .unwrap_or(0),
                link,
            })
        };
        links.into_iter().map(exported).collect::<Result<_>>().map(Some)
    }
}
