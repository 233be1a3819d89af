//! Spending a link's limited visits, so that a form which is sent twice spends one.

use std::time::Duration;

use crate::{ClientAddress, Digest, Time};

/// Stands for one visitor's copy of a link's form.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ticket(pub i64);

/// What some visitors want of one link at one moment.
#[derive(Debug, Clone)]
pub struct Spending {
    /// Each once. They are served first.
    pub tickets: Vec<Ticket>,
    /// How many have no ticket.
    pub others: u32,
    pub limit: u32,
    pub now: Time,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct VisitCount {
    pub spent: u32,
    /// Those that have spent a visit lately, each with when it did.
    pub tickets: Vec<(Ticket, Time)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Admission {
    /// With the time of the spending.
    Admitted(Time),
    /// Its ticket spent a visit at that time.
    Again(Time),
    Refused,
}

impl Ticket {
    /// Long enough for someone who presses again because the target is slow.
    pub const LIFETIME: Duration = Duration::from_secs(60);
    /// A store keeps at least so many of a link's newest.
    pub const KEPT: usize = 1000;

    /// `nonce` is the form's own. It gives nothing to someone at another address, nor once any of the `circumstances` differs.
    pub fn of(nonce: &str, address: ClientAddress, circumstances: &[&[u8]]) -> Self {
        let visitor: &[&[u8]] = &[b"ticket", nonce.as_bytes(), &address.to_string().into_bytes()];
        Self(Digest::of(&[visitor, circumstances].concat()).number() as i64)
    }
}

impl Spending {
    pub fn without_tickets(others: u32, limit: u32, now: Time) -> Self {
        Self { tickets: Vec::new(), others, limit, now }
    }

    /// Tickets that were used at this time or before count as new.
    pub fn tickets_end(&self) -> Time {
        self.now - Ticket::LIFETIME
    }

    /// Makes of `count` what a store does. It gives what becomes of each ticket, and how many of the others get through.
    pub fn apply(&self, count: &mut VisitCount) -> (Vec<Admission>, u32) {
        count.tickets.retain(|(_, at)| *at > self.tickets_end());
        let admit = |&ticket: &Ticket| match count.tickets.iter().find(|it| it.0 == ticket) {
            Some(&(_, at)) => Admission::Again(at),
            None if count.spent < self.limit => {
                count.spent += 1;
                count.tickets.push((ticket, self.now));
                Admission::Admitted(self.now)
            }
            None => Admission::Refused,
        };
        let admissions = self.tickets.iter().map(admit).collect();
        let others = self.others.min(self.limit.saturating_sub(count.spent));
        count.spent += others;
        (admissions, others)
    }
}
