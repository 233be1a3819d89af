//! Spends the visits of links that have a limit. Only the store can count those exactly.
//!
//! Each link has one call to the store at a time, which stands for everyone who is waiting.

use std::sync::Arc;

use foldhash::HashMap;
use linklet_cache::Unresolved;
use linklet_core::{
    Time,
    links::{Admission, LinkId, Route, Spending, Ticket, VisitCount, VisitCounts},
};
use parking_lot::Mutex;
use quick_cache::sync::Cache;
use tokio::sync::oneshot;

pub(crate) struct VisitLimits {
    store: Arc<dyn VisitCounts>,
    /// By link and limit, while a call for them is under way.
    waiting: Mutex<HashMap<(LinkId, u32), Vec<Waiter>>>,
    /// Counts that have reached their limit, and since when that is known. A count never falls, so they never go stale.
    spent: Cache<LinkId, (u32, Time)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Wish {
    Look,
    Spend,
    SpendOnce(Ticket),
}

type Waiter = (Wish, oneshot::Sender<Admission>);

const REMEMBERED: usize = 100_000;

impl VisitLimits {
    pub(crate) fn new(store: Arc<dyn VisitCounts>) -> Arc<Self> {
        Arc::new(Self { store, waiting: Mutex::default(), spent: Cache::new(REMEMBERED) })
    }

    /// For when the store has gone back to a backup.
    pub(crate) fn forget(&self) {
        self.spent.clear();
    }

    /// Whether the link has a visit for the caller. With `spends`, that visit is now theirs.
    pub(crate) async fn admit(
        self: &Arc<Self>,
        route: &Route,
        spends: bool,
        ticket: Option<Ticket>,
    ) -> Result<Admission, Unresolved> {
        let Some(limit) = route.policy.as_ref().and_then(|it| it.max_visits) else {
            return Ok(Admission::Admitted(Time::now()));
        };
        if !spends {
            let admission = self.wait(route.id, limit, Wish::Look).await?;
            // Where none is left, a ticket can spend nothing, and may turn out to have had the last.
            if admission != Admission::Refused || ticket.is_none() {
                return Ok(admission);
            }
        }
        self.wait(route.id, limit, ticket.map_or(Wish::Spend, Wish::SpendOnce)).await
    }

    async fn wait(
        self: &Arc<Self>,
        link: LinkId,
        limit: u32,
        wish: Wish,
    ) -> Result<Admission, Unresolved> {
        if let Some(since) = self.used_up_since(link, limit)
            && (!matches!(wish, Wish::SpendOnce(_)) || Time::now() > since + Ticket::LIFETIME)
        {
            return Ok(Admission::Refused);
        }
        let (reply, answer) = oneshot::channel();
        let start = || {
            tokio::spawn(self.clone().serve(link, limit));
            Vec::new()
        };
        self.waiting.lock().entry((link, limit)).or_insert_with(start).push((wish, reply));
        answer.await.map_err(|_| Unresolved)
    }

    /// After a failure those who are waiting are dropped, and so answered at once.
    async fn serve(self: Arc<Self>, link: LinkId, limit: u32) {
        while let Some(mut waiters) = self.next(&(link, limit)) {
            waiters.retain(|(_, reply)| !reply.is_closed());
            let spending = spending_of(&waiters, limit);
            let Some(mut count) = self.spend(link, &spending).await else {
                self.waiting.lock().remove(&(link, limit));
                return;
            };
            let (mut admissions, mut others) = spending.apply(&mut count);
            if count.spent >= limit && self.used_up_since(link, limit).is_none() {
                self.spent.insert(link, (count.spent, Time::now()));
            }
            for (wish, reply) in waiters {
                let _ = reply.send(match wish {
                    Wish::Look if count.spent < limit => Admission::Admitted(spending.now),
                    Wish::Spend if others > 0 => {
                        others -= 1;
                        Admission::Admitted(spending.now)
                    }
                    Wish::Look | Wish::Spend => Admission::Refused,
                    Wish::SpendOnce(ticket) => {
                        let place = spending.tickets.partition_point(|it| it.0 < ticket.0);
                        let first = admissions[place];
                        if let Admission::Admitted(at) = first {
                            admissions[place] = Admission::Again(at);
                        }
                        first
                    }
                });
            }
        }
    }

    /// The count as it was before.
    async fn spend(&self, link: LinkId, spending: &Spending) -> Option<VisitCount> {
        let has_tickets = !spending.tickets.is_empty();
        let spent = match self.spent.get(&link) {
            Some((spent, _)) if spent >= spending.limit && !has_tickets => spent,
            _ if has_tickets || spending.others > 0 => {
                return self.store.spend_visits(link, spending.clone()).await.ok();
            }
            _ => self.store.spent_visits(&[link]).await.ok()?.remove(&link).unwrap_or(0),
        };
        Some(VisitCount { spent, tickets: Vec::new() })
    }

    fn used_up_since(&self, link: LinkId, limit: u32) -> Option<Time> {
        self.spent.get(&link).filter(|(spent, _)| *spent >= limit).map(|(_, since)| since)
    }

    fn next(&self, key: &(LinkId, u32)) -> Option<Vec<Waiter>> {
        let mut waiting = self.waiting.lock();
        let waiters = waiting.remove(key).filter(|waiters| !waiters.is_empty())?;
        waiting.insert(*key, Vec::new());
        Some(waiters)
    }
}

/// Its tickets are sorted.
fn spending_of(waiters: &[Waiter], limit: u32) -> Spending {
    let mut spending = Spending::without_tickets(0, limit, Time::now());
    for (wish, _) in waiters {
        match wish {
            Wish::Look => {}
            Wish::Spend => spending.others += 1,
            Wish::SpendOnce(ticket) => spending.tickets.push(*ticket),
        }
    }
    spending.tickets.sort_by_key(|it| it.0);
    spending.tickets.dedup();
    spending
}
