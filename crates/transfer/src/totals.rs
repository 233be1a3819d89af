//! Adds up what an import did, in words for its user.

use std::{collections::BTreeMap, fmt};

use linklet_app::{
    import::{Imported, Outcome, Shortened},
    links::Effect,
};
use linklet_core::{Host, Time};

#[derive(Default, PartialEq)]
pub(crate) struct Totals {
    pub(crate) new: u64,
    switched_off: u64,
    pub(crate) updated: u64,
    pub(crate) same: u64,
    /// Of those that were there already.
    deleted: u64,
    pub(crate) refused: u64,
    events: u64,
    by_default: u64,
    by_maximum: u64,
    /// Of those that the maximum shortened.
    ended: u64,
    lost_old_days: u64,
    clicks_in_doubt: u64,
    notes: Vec<String>,
    stranded: BTreeMap<Host, u64>,
}

impl Totals {
    pub(crate) fn add(&mut self, outcome: &Outcome, now: Time) {
        match outcome {
            Outcome::Link(imported) => self.add_link(imported, now),
            Outcome::Record { is_new: true } => self.new += 1,
            Outcome::Record { is_new: false } | Outcome::Repeat => self.same += 1,
            Outcome::RecordUpdated => self.updated += 1,
            Outcome::Domain { host, other_hosts, is_new, takes_visits } => {
                let made = is_new.then(|| format!("{host} is a new domain."));
                let others =
                    other_hosts.iter().map(|it| format!("{it} leads to the links of {host}."));
                let warning = takes_visits
                    .then(|| "Links on the default domain no longer work there.".into());
                let sentences: Vec<_> = made.into_iter().chain(others).chain(warning).collect();
                self.notes.extend(Some(sentences.join(" ")).filter(|line| !line.is_empty()));
            }
            Outcome::Event => self.events += 1,
            Outcome::Nothing => {}
            Outcome::Revoked(what) => {
                self.notes.push(format!("{what} was taken away here, and stays so."))
            }
            Outcome::Refused(_) => self.refused += 1,
        }
    }

    pub(crate) fn has_losses(&self) -> bool {
        !self.stranded.is_empty()
    }

    fn add_link(
        &mut self,
        Imported {
            link, effect, shortened, stranded_on, lost_old_days, has_clicks_in_doubt, ..
        }: &Imported,
        now: Time,
    ) {
        self.lost_old_days += u64::from(*lost_old_days);
        self.clicks_in_doubt += u64::from(*has_clicks_in_doubt);
        if let Some(host) = stranded_on {
            *self.stranded.entry(host.clone()).or_default() += 1;
        }
        match effect {
            Effect::Created => {
                self.new += 1;
                self.switched_off += u64::from(link.disabled || link.blocked);
            }
            Effect::Changed => self.updated += 1,
            Effect::Unchanged => {
                self.same += 1;
                self.deleted += u64::from(link.deleted_at.is_some());
            }
        }
        match shortened {
            Some(Shortened::ByDefault) => self.by_default += 1,
            Some(Shortened::ByMaximum) => {
                self.by_maximum += 1;
                self.ended += u64::from(link.is_expired(now));
            }
            None => {}
        }
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            new,
            switched_off,
            updated,
            same,
            deleted,
            refused,
            events,
            by_default,
            by_maximum,
            ended,
            lost_old_days,
            clicks_in_doubt,
            notes,
            stranded,
        } = self;
        write!(f, "{new} new")?;
        if *switched_off > 0 {
            write!(f, " ({switched_off} of them disabled)")?;
        }
        write!(f, ", {updated} updated, {same} already there, {refused} refused.")?;
        notes.iter().try_for_each(|line| write!(f, "\n{line}"))?;
        for (host, count) in stranded {
            write!(
                f,
                "\n{count} were published on {host}, which leads to another domain here, so their old short URLs do not reach them."
            )?;
        }
        if *events > 0 {
            write!(f, "\nThe history has {events} events.")?;
        }
        if *deleted > 0 {
            write!(
                f,
                "\n{deleted} of those there are deleted; `linklet undelete` brings one back."
            )?;
        }
        if *lost_old_days > 0 {
            write!(
                f,
                "\n{lost_old_days} had days of clicks that are older than LINKLET_STATS_RETENTION. \
                 Those days are left out, and still count in the totals."
            )?;
        }
        if *clicks_in_doubt > 0 {
            write!(
                f,
                "\n{clicks_in_doubt} keep their clicks as they are, since nothing tells which of the file's are here already."
            )?;
        }
        if *by_default > 0 {
            write!(f, "\n{by_default} got the default lifetime (LINKLET_DEFAULT_LIFETIME).")?;
        }
        if *by_maximum > 0 {
            write!(
                f,
                "\n{by_maximum} got an earlier expiry than in the file, because of the maximum lifetime \
                 (LINKLET_MAX_LIFETIME, or LINKLET_ANONYMOUS_MAX_LIFETIME for a link with no owner)."
            )?;
        }
        if *ended > 0 {
            write!(
                f,
                " It counts from a link's creation, so {ended} of them have already expired."
            )?;
        }
        Ok(())
    }
}
