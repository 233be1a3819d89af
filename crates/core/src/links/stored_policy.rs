//! A link's policy as stores and Redis keep it, so that a release which does not know it answers 503.

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::{Audience, Card, Link, Policy, TeamId, rules::is_default};
use crate::Time;

/// The three fields of a record that depend on the policy.
pub struct StoredPolicy {
    /// JSON. `None` for a plain link.
    pub text: Option<String>,
    pub requires: Vec<String>,
    pub expires_at: Option<Time>,
}

/// Format 2 cannot read a `policy` with a field that it does not know. Its redirectors would then miss the change, and go on
/// serving the link from memory. So what is newer stands beside it, and is named in `requires` if it must not be missed.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Text {
    policy: Policy,
    #[serde(skip_serializing_if = "is_default")]
    card: Option<Box<Card>>,
    #[serde(skip_serializing_if = "is_default")]
    audience: Audience,
    #[serde(skip_serializing_if = "is_default")]
    domain_audience: Audience,
    #[serde(skip_serializing_if = "is_default")]
    team: Option<TeamId>,
    /// Those of its rules and shares.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ids: Vec<CompactString>,
    /// A link with a fallback keeps its expiry here, since it does not end then.
    #[serde(skip_serializing_if = "Option::is_none")]
    expires_at: Option<Time>,
}

impl StoredPolicy {
    pub fn of(link: &Link) -> Self {
        let mut stored = Self::new(Some(&link.policy).filter(|it| !it.is_empty()), link.expires_at);
        stored.requires = link.all_requirements();
        stored
    }

    pub fn new(policy: Option<&Policy>, mut expires_at: Option<Time>) -> Self {
        let text = policy.and_then(|policy| {
            let expires_at = expires_at.take_if(|_| policy.fallback.is_some());
            let mut policy = policy.clone();
            let (card, ids) = (policy.card.take(), policy.take_ids());
            let Policy { audience, domain_audience, team, .. } = policy;
            serde_json::to_string(&Text {
                policy,
                card,
                audience,
                domain_audience,
                team,
                ids,
                expires_at,
            })
            .ok()
        });
        let requires = policy.into_iter().flat_map(Policy::requires).map(str::to_owned).collect();
        Self { text, requires, expires_at }
    }

    /// Gives `link` its policy and its expiry, and leaves in its `requires` what is not understood.
    pub fn restore(self, link: Link) -> serde_json::Result<Link> {
        let text = self.text.as_deref().map(serde_json::from_str).transpose()?;
        let Text { mut policy, card, audience, domain_audience, team, ids, expires_at: own_expiry } =
            text.unwrap_or_default();
        (policy.card, policy.audience, policy.domain_audience, policy.team) =
            (card, audience, domain_audience, team);
        policy.put_ids(ids);
        let (expires_at, requires) = (self.expires_at.or(own_expiry), self.requires);
        Ok(Link { policy, expires_at, ..link }.requiring(requires))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn format_2_can_read_the_policy_of_a_link_that_it_must_not_serve() {
        let mut policy = Policy::default();
        (policy.audience, policy.domain_audience) = (Audience::SignedIn, Audience::Owner);
        (policy.team, policy.max_visits) = (Some(TeamId::NONE), Some(5));
        policy.card = serde_json::from_value(json!({ "title": "Fair" })).unwrap();
        let stored = StoredPolicy::new(Some(&policy), None);
        let text: Value = serde_json::from_str(stored.text.as_ref().unwrap()).unwrap();
        assert_eq!(text["policy"], json!({ "maxVisits": 5 }));
        assert_eq!(stored.requires, ["maxVisits", "card", "audience"]);
        let link = Link::unreadable("a".parse().unwrap());
        assert_eq!(stored.restore(link).unwrap().policy, policy);
    }
}
