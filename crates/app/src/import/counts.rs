//! The clicks and the spent visits that a link brings. A later import adds only those that have come since.

use linklet_core::{
    links::{Link, Spending},
    stats::NewClicks,
};

use super::{
    Import,
    incoming::{Incoming, Origin},
    merge::Baselines,
};
use crate::failure::Result;

const LINKS_WITH_DETAIL_PER_CALL: usize = 50;

pub(super) enum Clicks {
    None,
    ToAdd(Box<NewClicks>),
    /// The file may have some that are not here, and some that are.
    InDoubt,
}

impl Import<'_> {
    /// Before the link is written, so that a one-time link is never alive again, not even briefly.
    pub(super) async fn spend_visits(&self, row: &Incoming) -> Result<()> {
        let old =
            self.app.links.stored(&row.link.code).await?.filter(|old| Baselines::is_from(old, row));
        let (visits, spent) = (&self.app.links.visits, row.visits_spent);
        let id = old.as_ref().map_or(row.link.id, |old| old.id);
        let gains_limit =
            old.as_ref().is_none_or(|old| self.mode.update && !old.policy.has_limit());
        let is_followed = old.as_ref().is_none_or(|old| self.follows_counts(old, row));
        match row.origin {
            Origin::File if gains_limit || (is_followed && self.mode.update) => {
                visits.import_visits(id, spent).await?
            }
            Origin::Export(_) if is_followed => visits.import_visits(id, spent).await?,
            Origin::File => {}
            Origin::Table if !gains_limit => {}
            // They may be the very visits that were spent here.
            _ => drop(
                visits
                    .spend_visits(id, Spending::without_tickets(spent, spent, self.app.now()))
                    .await?,
            ),
        }
        Ok(())
    }

    /// Whether the link came from where the row does, and nothing that was counted here has gone there.
    fn follows_counts(&self, link: &Link, row: &Incoming) -> bool {
        Baselines::of(link).find(&row.origin).is_some()
            && !self.source.as_ref().is_some_and(|it| it.has_copied_us)
    }

    /// `link` is what stands under the row's code now.
    pub(super) async fn clicks_for(&self, link: &Link, row: Incoming) -> Result<Clicks> {
        if !Baselines::is_from(link, &row) || link.is_remnant() || row.totals.is_empty() {
            return Ok(Clicks::None);
        }
        let are_all_from_elsewhere = match row.origin {
            _ if self.inserted.lock().contains(&(link.code.clone(), link.version)) => true,
            // What was copied holds some of the file's clicks, and nothing says how many.
            Origin::File if Baselines::of(link).is_a_copy() => return Ok(Clicks::InDoubt),
            Origin::File => true,
            Origin::Export(_) => self.follows_counts(link, &row),
            Origin::Table | Origin::OwnExport => false,
        };
        if !are_all_from_elsewhere {
            let own = self.app.stats.counted(link).await?;
            if own.clicks >= row.totals.clicks && own.bot_clicks >= row.totals.bot_clicks {
                return Ok(Clicks::None);
            } else if !own.is_empty() {
                return Ok(Clicks::InDoubt);
            }
        }
        Ok(Clicks::ToAdd(NewClicks::imported(link, row.totals, row.detail).into()))
    }

    pub(super) async fn add_clicks(&self, clicks: Vec<Clicks>) -> Result<()> {
        let clicks = clicks
            .into_iter()
            .filter_map(|it| if let Clicks::ToAdd(it) = it { Some(*it) } else { None });
        let (bare, with_days): (Vec<_>, Vec<_>) = clicks.partition(|it| it.days.is_empty());
        for some in [&bare[..]].into_iter().chain(with_days.chunks(LINKS_WITH_DETAIL_PER_CALL)) {
            self.app.stats.import_clicks(some.to_vec()).await?;
        }
        Ok(())
    }
}
