//! One short domain.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Branding, Fallbacks};
use crate::{Host, Owner, links::Audience};

/// Its JSON is what stores, Redis and exports hold, so a field may be added and none may change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Domain {
    pub host: Host,
    #[serde(flatten)]
    pub fallbacks: Fallbacks,
    /// Who may make links here, beside admins. `None` is whoever may make links at all.
    pub owners: Option<Vec<String>>,
    pub other_hosts: Vec<Host>,
    /// No link here is for more people than this.
    #[serde(default, skip_serializing_if = "Audience::is_public")]
    pub audience: Audience,
    #[serde(flatten)]
    pub branding: Branding,
    /// Those of a newer release.
    #[serde(flatten)]
    unknown_fields: Map<String, Value>,
}

/// The domain of the public URL. Its fallbacks are settings.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct DefaultDomain {
    pub owners: Option<Vec<String>>,
    pub other_hosts: Vec<Host>,
    /// No link here is for more people than this.
    #[serde(default, skip_serializing_if = "Audience::is_public")]
    pub audience: Audience,
    #[serde(flatten)]
    pub branding: Branding,
    /// The host of each public URL that it has had. Links were printed with them, so they stay its own.
    pub public_hosts: BTreeSet<Host>,
}

impl Domain {
    pub const MAX_OTHER_HOSTS: usize = 20;
    pub const MAX_OWNERS: usize = 1000;

    pub fn new(host: Host) -> Self {
        let (fallbacks, owners, other_hosts, audience, branding, unknown_fields) =
            Default::default();
        Self { host, fallbacks, owners, other_hosts, audience, branding, unknown_fields }
    }

    pub fn hosts(&self) -> impl Iterator<Item = &Host> {
        [&self.host].into_iter().chain(&self.other_hosts)
    }
}

impl DefaultDomain {
    /// Its fields that every domain has.
    pub fn as_domain(&self, host: Host) -> Domain {
        let Self { owners, other_hosts, audience, branding, .. } = self.clone();
        Domain { owners, other_hosts, audience, branding, ..Domain::new(host) }
    }

    pub fn take_from(&mut self, Domain { owners, other_hosts, audience, branding, .. }: Domain) {
        (self.owners, self.other_hosts, self.audience, self.branding) =
            (owners, other_hosts, audience, branding);
    }

    /// Those that an admin sets.
    pub fn fields(&self) -> Value {
        let mut fields = serde_json::json!(self);
        fields.as_object_mut().and_then(|it| it.remove("publicHosts"));
        fields
    }

    pub fn hosts(&self) -> impl Iterator<Item = &Host> {
        self.public_hosts.iter().chain(&self.other_hosts)
    }
}

/// `owners` of `None` are everyone.
pub(super) fn admits(owners: Option<&[String]>, owner: Option<&Owner>) -> bool {
    let is_caller = |name: &String| owner.is_some_and(|owner| owner.as_str() == name);
    owners.is_none_or(|owners| owners.iter().any(is_caller))
}
