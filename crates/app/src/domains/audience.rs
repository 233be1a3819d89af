//! What follows from a domain's audience, and the keys for passes.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use linklet_core::{
    Host, Seed, Time, access::PassIssuer, domains::DomainList, links::Link, store::Recorded,
};
use serde::{Deserialize, Serialize};

use super::Domains;
use crate::{Result, jobs::Step};

/// The note that a domain's links have yet to be given its new audience.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AudienceChange {
    /// `None` is the default domain.
    pub(crate) domain: Option<Host>,
    pub(crate) noted_at: Time,
    /// The code of the last link that this pass has seen to.
    pub(crate) after: String,
    /// The second pass is for what processes wrote before they had learnt of the change.
    pub(crate) is_second_pass: bool,
}

impl Recorded for AudienceChange {
    const KIND: &str = "audience-change";
}

impl AudienceChange {
    pub(crate) fn id(&self) -> &str {
        self.domain.as_ref().map_or("(default)", Host::as_str)
    }
}

const KEY_CHECK_PAUSE: Duration = Duration::from_secs(10);

impl Domains {
    /// With the audience that its domain has now, which the store may not have noted on it yet.
    pub fn with_audience(&self, link: Link) -> Link {
        let audience = self.known.audience(link.code.domain().as_ref());
        link.under_audience(audience)
    }

    /// To be called before `new` is written over `old`.
    pub(super) async fn note_audience_changes(
        &self,
        old: &DomainList,
        new: &DomainList,
    ) -> Result<()> {
        let hosts = old.iter().chain(new.iter()).map(|it| Some(&it.host)).chain([None]);
        for domain in BTreeSet::from_iter(hosts.filter(|&it| old.audience(it) != new.audience(it)))
        {
            let note = AudienceChange {
                domain: domain.cloned(),
                noted_at: self.shared.now(),
                after: String::new(),
                is_second_pass: false,
            };
            self.records.write(note.id(), |_| Ok(Some(note.clone()))).await?;
        }
        Ok(())
    }

    /// Tells redirectors where to send visitors for a pass, and draws a key when one is due.
    pub(super) async fn renew_pass_keys(self: Arc<Self>) -> Result<Step> {
        let seed = Seed::new(&mut rand::rng());
        let renewed = |all: &DomainList| {
            Some(PassIssuer::renewed(
                all.passes.as_ref(),
                &self.public_url,
                seed,
                self.shared.now(),
            ))
        };
        let known = self.current().await?;
        if known.passes != renewed(&known) {
            self.write_domains(|old| {
                let mut new = old.clone();
                new.passes = renewed(old);
                Ok((new, None))
            })
            .await?;
        }
        Ok(Step::CaughtUp(KEY_CHECK_PAUSE))
    }
}
