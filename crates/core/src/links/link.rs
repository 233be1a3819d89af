//! A link as the store keeps it.

use std::sync::Arc;

use super::{
    Audience, Code, LinkId, Policy, RedirectStatus, Route, TeamId, code::MAX_FORWARDING_PARTS,
    reserved,
};
use crate::{
    Actor, Digest, Invalid, Owner, OwnerHash, Tag, Target, Time, Title, forward, refuse,
    store::Weighed,
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Link {
    /// The name that it was made with, and is stored under. People are shown its [`Link::name`].
    pub code: Code,
    /// Those that renames have given it, on the same domain. The last one leads.
    pub names: Vec<Box<str>>,
    pub id: LinkId,
    /// Rises with every change under this code. It starts from the clock, so it also rises across
    /// a purge and a new link of the same name.
    pub version: i64,
    /// Only an alias is reached in any case.
    pub is_alias: bool,
    pub target: Target,
    pub status: RedirectStatus,
    pub forward_query: bool,
    pub title: Option<Title>,
    pub tags: Vec<Tag>,
    /// `None` for an anonymous link, which has a `token` instead.
    pub owner: Option<Owner>,
    pub token: Option<Digest>,
    pub created_at: Time,
    pub expires_at: Option<Time>,
    pub deleted_at: Option<Time>,
    /// When to look at it again for a purge. The settings of that moment decide.
    pub purge_at: Option<Time>,
    /// Switched off by its owner.
    pub disabled: bool,
    /// Switched off by an admin.
    pub blocked: bool,
    /// Features that this release does not know, and without which the link must not be served.
    pub requires: Vec<String>,
    pub policy: Policy,
    /// The person or key that made it.
    pub created_by: Option<Actor>,
    /// What imports last said of it, as JSON that only an import reads.
    pub baselines: Option<Box<str>>,
}

/// No release has this feature, so none serves a link that requires it.
const UNREADABLE: &str = "unreadable";

impl Link {
    /// A plain link with no owner, which never ends.
    pub fn new(code: Code, id: LinkId, target: Target, now: Time) -> Self {
        Self {
            code,
            names: Vec::new(),
            id,
            version: now.millis(),
            is_alias: false,
            target,
            status: RedirectStatus::default(),
            forward_query: false,
            title: None,
            tags: Vec::new(),
            owner: None,
            token: None,
            created_at: now,
            expires_at: None,
            deleted_at: None,
            purge_at: None,
            disabled: false,
            blocked: false,
            requires: Vec::new(),
            policy: Policy::default(),
            created_by: None,
            baselines: None,
        }
    }

    /// Stands in for a record that cannot be read. A store adds whichever fields it can make out,
    /// so that the link can still be paged past and deleted.
    pub fn unreadable(code: Code) -> Self {
        let link = Self::new(
            code,
            LinkId::NONE,
            Target::from_stored("about:invalid"),
            Time::from_millis(0),
        );
        Self { requires: vec![UNREADABLE.into()], ..link }
    }

    pub fn is_unreadable(&self) -> bool {
        self.requires == [UNREADABLE]
    }

    pub fn is_expired(&self, now: Time) -> bool {
        self.expires_at.is_some_and(|end| end <= now)
    }

    /// Deleted, expired or purged.
    pub fn is_dead(&self, now: Time) -> bool {
        self.deleted_at.is_some() || self.is_expired(now)
    }

    /// The version of whatever is next written under this code.
    pub fn next_version(&self, now: Time) -> i64 {
        now.millis().max(self.version + 1)
    }

    /// When it was last written. A version is that time, in every release.
    pub fn updated_at(&self) -> Time {
        Time::from_millis(self.version)
    }

    /// Its manage token ends.
    pub fn given_to(self, owner: &Owner) -> Self {
        Self { owner: Some(owner.clone()), token: None, ..self }
    }

    /// The tombstone. It stays disabled or blocked, and so comes back that way if it is restored.
    pub fn deleted(self, now: Time) -> Self {
        Self { deleted_at: self.deleted_at.or(Some(now)), ..self }
    }

    /// Everywhere that it can lead.
    pub fn urls(&self) -> impl Iterator<Item = &Target> {
        self.policy.urls().map(|(_, url)| url).chain([&self.target])
    }

    /// What must hold between its fields. The error names the option at fault.
    pub fn check_policy(&self) -> Result<(), (&'static str, Invalid)> {
        let policy = &self.policy;
        if let Some((start, end)) = policy.starts_at.zip(self.expires_at)
            && start >= end
        {
            return Err((
                "startsAt",
                Invalid(format!("must be before the expiry, which is {end}")),
            ));
        }
        if policy.has_form()
            && self.all_names().any(|it| reserved::FOR_CREATES.contains(&it.name()))
        {
            let why = "cannot have a password, a limit or a button, since a form sent there creates a link";
            return Err(("alias", Invalid(why.into())));
        }
        if policy.forward_path { self.check_forwarding() } else { Ok(()) }
            .map_err(|why| ("forwardPath", why))
    }

    fn check_forwarding(&self) -> Result<(), Invalid> {
        if self.all_names().any(|it| it.name().split('/').count() > MAX_FORWARDING_PARTS) {
            refuse!("needs a name of at most {MAX_FORWARDING_PARTS} parts between slashes");
        }
        if self.all_names().any(|it| reserved::contains(&format!("{}/", it.name()))) {
            refuse!("cannot be on, since the paths below this name are Linklet's own routes");
        }
        if self.urls().any(|url| forward::has_placeholder_in_host(url.as_str())) {
            refuse!("needs {{path}} to come after the host and a slash");
        }
        Ok(())
    }

    /// Without its target, title and policy, which are what can be large. It says who has a name and
    /// whether that is deleted, but not always when it expires. It must never be served or written.
    pub fn into_outline(self) -> Self {
        let is_kept = self.is_remnant() || self.is_unreadable();
        Self {
            target: Target::from_stored(""),
            title: None,
            policy: Policy::default(),
            baselines: None,
            requires: if is_kept { self.requires } else { Vec::new() },
            ..self
        }
    }

    /// Its `requires`, and the features of its policy.
    pub fn all_requirements(&self) -> Vec<String> {
        self.requires.iter().cloned().chain(self.policy.requires().map(str::to_owned)).collect()
    }

    /// The reverse of [`Link::all_requirements`]. A feature that is named, but is missing from the
    /// policy, stays required: whatever wrote the link has lost it.
    pub fn requiring(self, mut requires: Vec<String>) -> Self {
        requires.retain(|name| self.policy.requires().all(|held| held != name));
        Self { requires, ..self }
    }

    pub fn route(&self) -> Route {
        Route {
            id: self.id,
            version: self.version,
            owner: OwnerHash::of(self.owner.as_ref()),
            is_alias: self.is_alias,
            target: self.target.clone(),
            status: self.status,
            forward_query: self.forward_query,
            has_click_id: self.urls().any(|url| forward::has_click_id(url.as_str())),
            withdrawn: self.deleted_at.is_some() || self.disabled || self.blocked,
            expires_at: self.expires_at,
            is_free: self.is_free(),
            unsupported: !self.requires.is_empty() && !self.is_remnant(),
            is_unreadable: self.is_unreadable(),
            policy: (!self.policy.is_empty()).then(|| Arc::new(self.policy_for_visits())),
        }
    }

    /// It names the team, so that a handover of a link which is for its team reaches the caches.
    fn policy_for_visits(&self) -> Policy {
        let mut policy = self.policy.clone();
        if policy.effective_audience() == Audience::Owner {
            // A route that is read from Redis has its team, and no owner.
            policy.team =
                self.owner.as_ref().map(TeamId::of).or(policy.team).or(Some(TeamId::NONE));
        }
        policy
    }
}

/// Only what varies counts, so plain links weigh little.
impl Weighed for Link {
    fn bytes(&self) -> usize {
        let title = self.title.as_ref().map_or(0, |title| title.as_str().len());
        let tags: usize = self.tags.iter().map(|tag| 32 + tag.as_str().len()).sum();
        let policy = if self.policy.is_empty() { 0 } else { self.policy.bytes() };
        let names: usize = self.names.iter().map(|name| 32 + name.len()).sum();
        self.target.as_str().len() + title + tags + policy + names
    }
}
