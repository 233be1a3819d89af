//! A link's clicks, for whoever manages it.

use std::time::Duration;

use linklet_core::{Addition, Code, Link, State, Tally, Time};
use tokio::time::{sleep, timeout};

use crate::{
    Shortener,
    access::Client,
    failure::{Failure, Result},
};

impl Shortener {
    pub(crate) async fn tally(&self, client: &Client, code: &Code) -> Result<Tally> {
        let link = self.managed(client, code).await?;
        if link.state(Time::now()) == State::Deleted {
            return Err(Failure::Gone);
        }
        Ok(self.store.tallies(&[link.id]).await?.remove(&link.id).unwrap_or_default())
    }

    /// `None` for each if the store cannot say, which is no reason to withhold the links.
    pub(crate) async fn totals(&self, links: &[Link]) -> Vec<Option<u64>> {
        let ids: Vec<_> = links.iter().map(|link| link.id).collect();
        let tallies = self.store.tallies(&ids).await.ok();
        ids.iter()
            .map(|id| Some(tallies.as_ref()?.get(id).map_or(0, |tally| tally.clicks)))
            .collect()
    }

    /// Gives the statistics the link's new purge time. They may be on another shard, so an edit
    /// waits only briefly for this, and it is tried again behind it. The next click carries it too.
    pub(crate) async fn purge_stats_with(&self, link: &Link) {
        let (store, addition) = (self.store.clone(), Addition::to(link, Tally::default()));
        let tell = tokio::spawn(async move {
            for pause in [1, 5, 30, 300, 0].map(Duration::from_secs) {
                if store.add_clicks(vec![addition.clone()], None).await.is_ok() {
                    return;
                }
                sleep(pause).await;
            }
        });
        let _ = timeout(Duration::from_millis(500), tell).await;
    }
}
