//! An export from before an erasure must not bring back what was erased.

use std::collections::BTreeSet;

use linklet_core::{
    access::Person,
    event::LINK_ERASED,
    links::{Code, Link},
};

use super::{Import, Item};
use crate::{App, Result};

impl App {
    /// Their ids, and those of their own keys.
    pub(super) async fn erased_people(&self) -> Result<Vec<String>> {
        let people: Vec<_> =
            self.records.all(Person::is_erased).await?.iter().map(Person::id).collect();
        let keys =
            if people.is_empty() { Vec::new() } else { self.revoked_keys_of(&people).await? };
        Ok(people.iter().map(ToString::to_string).chain(keys).collect())
    }
}

impl Import<'_> {
    /// Drops the names of erased people, and voids the events of erased links.
    pub(super) async fn leave_erased_out(&self, items: &mut [Item]) -> Result<()> {
        let erased_links = self.erased_links_among(items).await?;
        for item in items {
            let actor = match item {
                Item::Event(event) => {
                    if event.kind != LINK_ERASED
                        && erased_links.iter().any(|it| event.id.starts_with(&it.event_id_prefix()))
                    {
                        **event = event.clone().voided();
                    }
                    Some(&mut event.actor)
                }
                Item::Link(row) => row.link.created_by.as_mut(),
                Item::Key(key) => key.created_by.as_mut(),
                Item::Block(block) => Some(&mut block.created_by),
                Item::Webhook(webhook) => Some(&mut webhook.created_by),
                Item::SharedReport(report) => Some(&mut report.created_by),
                _ => None,
            };
            actor.into_iter().for_each(|actor| actor.anonymize(&self.erased));
        }
        Ok(())
    }

    async fn erased_links_among(&self, items: &[Item]) -> Result<Vec<Link>> {
        let subjects = items.iter().filter_map(|item| match item {
            Item::Event(event) if event.is_about_a_link() && self.had_links => {
                Some(Code::from_stored(&event.subject))
            }
            _ => None,
        });
        let codes = Vec::from_iter(BTreeSet::from_iter(subjects));
        let mut links = if codes.is_empty() {
            Vec::new()
        } else {
            self.app.links.store.outlines(&codes).await?
        };
        links.retain(Link::is_erased);
        Ok(links)
    }
}
