//! What a link may have beyond one target: a start, a limit, a password, rules, forwarded paths, a card and an audience.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{
    Audience, Card, Code, PasswordHash, Rule, Share, StoredPolicy, TeamId, rules::is_default,
};
use crate::{Target, Time, case};

/// It is stored and cached as a [`StoredPolicy`], which keeps the skipped fields apart. Skip a new field too.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Policy {
    #[serde(skip_serializing_if = "is_default")]
    pub starts_at: Option<Time>,
    #[serde(skip_serializing_if = "is_default")]
    pub max_visits: Option<u32>,
    /// `None` follows the limit: see [`Policy::confirms`].
    #[serde(skip_serializing_if = "is_default")]
    confirm: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    pub password: Option<PasswordHash>,
    #[serde(skip_serializing_if = "is_default")]
    pub rules: Vec<Rule>,
    #[serde(skip_serializing_if = "is_default")]
    pub split: Vec<Share>,
    #[serde(skip_serializing_if = "is_default")]
    pub forward_path: bool,
    /// The links whose names go on from this one's, so that a redirector need not ask the store
    /// for each path that it forwards. One that is no longer there does no harm.
    #[serde(skip_serializing_if = "is_default")]
    names_below: BTreeSet<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub fallback: Option<Target>,
    #[serde(skip)]
    pub card: Option<Box<Card>>,
    /// The link's own: see [`Policy::effective_audience`].
    #[serde(skip)]
    pub audience: Audience,
    /// A copy of its domain's. So a process that does not know the domain's audience cannot serve the link
    /// to all, and the store can list every link that is not public.
    #[serde(skip)]
    pub domain_audience: Audience,
    /// Only in a [route](super::Route), and only where the link is for its team.
    #[serde(skip)]
    pub team: Option<TeamId>,
    /// For [a further name](super::Link::further_name): the link's own, on the same domain.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) stands_for: Option<Box<str>>,
}

/// With more than this, every forwarded path is first looked up as a name.
pub const MAX_NAMES_BELOW: usize = 1000;

impl Policy {
    pub fn is_empty(&self) -> bool {
        is_default(self)
    }

    /// Mail scanners pose as browsers, so a one-time link asks unless it is told not to.
    pub fn confirms(&self) -> bool {
        self.confirm.unwrap_or(self.max_visits == Some(1))
    }

    pub(crate) fn set_confirm(&mut self, confirm: Option<bool>) {
        self.confirm = confirm.filter(|&confirm| confirm || self.max_visits == Some(1));
    }

    pub(crate) fn set_max_visits(&mut self, max_visits: Option<u32>) {
        self.max_visits = max_visits;
        self.set_confirm(self.confirm);
    }

    pub(crate) fn set_forward_path(&mut self, forward_path: bool) {
        self.forward_path = forward_path;
        self.names_below.retain(|_| forward_path);
    }

    pub(crate) fn forwarding_alone(&self) -> Self {
        Self {
            forward_path: self.forward_path,
            names_below: self.names_below.clone(),
            ..Self::default()
        }
    }

    pub fn has_started(&self, now: Time) -> bool {
        self.starts_at.is_none_or(|start| start <= now)
    }

    /// `None` without a limit.
    pub fn visits_left(&self, spent: u32) -> Option<u32> {
        self.max_visits.map(|limit| limit.saturating_sub(spent))
    }

    pub fn has_limit(&self) -> bool {
        self.max_visits.is_some()
    }

    /// Whether its limit, its start or its audience keeps out a visitor whom `other` lets in.
    pub fn admits_fewer_than(&self, other: &Self) -> bool {
        self.max_visits.is_some_and(|limit| other.max_visits.is_none_or(|other| limit < other))
            || self.starts_at > other.starts_at
            || self.audience > other.effective_audience()
    }

    pub fn effective_audience(&self) -> Audience {
        self.audience.max(self.domain_audience)
    }

    /// Whether even its audience may not learn where the link leads without opening it.
    pub fn hides_target(&self, now: Time) -> bool {
        self.password.is_some() || self.max_visits.is_some() || !self.has_started(now)
    }

    /// Whether a visitor may be shown a form, whose `POST` then goes on.
    pub fn has_form(&self) -> bool {
        self.password.is_some() || self.max_visits.is_some() || self.confirms()
    }

    /// Whether one visitor's answer may be kept for the next.
    pub fn is_cacheable(&self) -> bool {
        !self.has_form()
            && self.rules.is_empty()
            && self.split.is_empty()
            && self.card.is_none()
            && self.effective_audience().is_public()
    }

    pub fn needs_country(&self) -> bool {
        self.rules.iter().any(|rule| !rule.when.countries().is_empty())
    }

    /// Each with the option that holds it.
    pub fn urls(&self) -> impl Iterator<Item = (&'static str, &Target)> {
        let rules = self.rules.iter().map(|rule| ("rules", &rule.long_url));
        let split = self.split.iter().map(|share| ("split", &share.long_url));
        rules.chain(split).chain(self.fallback.iter().map(|url| ("fallbackUrl", url)))
    }

    pub fn urls_mut(&mut self) -> impl Iterator<Item = &mut Target> {
        let rules = self.rules.iter_mut().map(|rule| &mut rule.long_url);
        rules
            .chain(self.split.iter_mut().map(|share| &mut share.long_url))
            .chain(&mut self.fallback)
    }

    pub fn note_name_below(&mut self, code: &Code) {
        if self.forward_path && self.names_below.len() <= MAX_NAMES_BELOW {
            self.names_below.insert(case::fold(code.name()));
        }
    }

    /// All that a visitor can notice of it, as text.
    pub fn behaviour(&self, expires_at: Option<Time>) -> Option<String> {
        let mut policy = Self {
            names_below: BTreeSet::new(),
            domain_audience: Audience::Public,
            ..self.clone()
        };
        policy.take_ids();
        StoredPolicy::new(Some(&policy).filter(|it| !it.is_empty()), expires_at).text
    }

    pub fn may_have_name_below(&self, code: &Code) -> bool {
        let names = &self.names_below;
        names.len() > MAX_NAMES_BELOW
            || (!names.is_empty() && names.contains(&case::fold(code.name())))
    }

    /// The features that a redirector must know to serve it.
    pub fn requires(&self) -> impl Iterator<Item = &'static str> + use<> {
        let features = [
            ("startsAt", self.starts_at.is_some()),
            ("maxVisits", self.max_visits.is_some()),
            ("confirm", self.confirms()),
            ("password", self.password.is_some()),
            ("rules", !self.rules.is_empty()),
            ("split", !self.split.is_empty()),
            ("forwardPath", self.forward_path),
            ("fallbackUrl", self.fallback.is_some()),
            ("card", self.card.is_some()),
            (Audience::FEATURE, !self.effective_audience().is_public()),
        ];
        features.into_iter().filter_map(|(name, is_used)| is_used.then_some(name))
    }

    /// About how much memory it takes, and no less than half of what a store holds of it.
    pub fn bytes(&self) -> usize {
        let urls = self.urls().map(|(_, url)| url.as_str().len());
        let conditions = self.rules.iter().map(|rule| rule.when.bytes());
        let names =
            self.names_below.iter().map(String::len).chain(self.card.as_deref().map(Card::bytes));
        size_of::<Self>() + urls.chain(conditions).chain(names).map(|it| it + 64).sum::<usize>()
    }
}
