//! The teams that a caller is in, and who is in a team.

use std::{collections::BTreeSet, fmt, sync::Arc};

use futures_util::{StreamExt, TryStreamExt, stream};
use linklet_core::{
    Owner,
    access::{Person, PersonId, Revocation, Role, Team},
    case,
    event::{changes, verb},
};
use serde_json::json;

use super::{Access, authorize::Action, people::NO_SUCH_PERSON};
use crate::{
    context::Context,
    failure::{Failure, InField, Result},
    shared::Feature,
};

#[derive(Clone)]
pub enum Member {
    Person(PersonId),
    /// Everyone in that group at the provider.
    Group(String),
}

pub struct Membership {
    pub member: Member,
    pub role: Role,
    /// Absent for a group.
    pub person: Option<Person>,
}

/// Every signed-in request looks through all of them.
pub(crate) const MAX_TEAMS: usize = 2000;
const MAX_GROUP_CHARS: usize = 256;
const GROUP_PREFIX: &str = "group:";

impl Access {
    /// The owners that the caller can act for. For an admin, those are all that have a member or a
    /// key, without other people's own spaces.
    pub async fn owners(&self, cx: &Context) -> Result<BTreeSet<Owner>> {
        self.authorize(cx, Action::UseKey("list teams"))?;
        let mut owners: BTreeSet<_> = cx.key().map(|key| key.owner.clone()).into_iter().collect();
        owners.extend(cx.person().into_iter().flat_map(|person| person.teams.keys().cloned()));
        if cx.is_admin() {
            let with_members =
                self.records.all::<Team>(|_| true).await?.into_iter().map(|it| it.owner);
            let with_keys = self.store.keys().await?.into_iter().map(|key| key.owner);
            owners.extend(
                with_members.chain(with_keys).filter(|it| PersonId::of_space(it).is_none()),
            );
        }
        Ok(owners)
    }

    /// Groups first, and then people by name.
    pub async fn members(&self, cx: &Context, owner: &Owner) -> Result<Vec<Membership>> {
        self.authorize(cx, Action::ManageTeam(owner))?;
        let Some(team) = self.team(owner).await? else { return Ok(Vec::new()) };
        let groups = team.groups.into_iter().map(|(name, role)| (Member::Group(name), role));
        let people = team.people.into_iter().map(|(id, role)| (Member::Person(id), role));
        let each =
            stream::iter(groups.chain(people)).map(|(member, role)| self.membership(member, role));
        let mut all: Vec<_> = each.buffered(16).try_collect().await?;
        all.sort_by_cached_key(|it| {
            it.person.as_ref().map(|person| case::fold(person.profile.label()))
        });
        Ok(all)
    }

    /// Adds a member or, unless `keeps_role`, changes their role. `member` is as [`Access::member_named`] takes it.
    pub async fn set_member(
        self: &Arc<Self>,
        cx: &Context,
        owner: Owner,
        member: String,
        role: Role,
        keeps_role: bool,
    ) -> Result<Membership> {
        self.authorize(cx, Action::ManageTeam(&owner))?;
        if PersonId::of_space(&owner).is_some() {
            return Err(Failure::invalid(
                "owner",
                "is one person's own space, which has no members",
            ));
        }
        self.run_to_end(cx, None, async move |this, cx| {
            let membership = this.membership(this.member_named(&member).await?, role).await?;
            let is_present = membership.person.as_ref().is_some_and(|it| it.removed_at.is_none());
            if matches!(membership.member, Member::Person(_)) && !is_present {
                return Err(NO_SUCH_PERSON);
            }
            let held = this.team(&owner).await?.and_then(|team| membership.member.role_in(&team));
            if let Some(role) = held.filter(|_| keeps_role) {
                return Ok(Membership { role, ..membership });
            }
            let teams = this.records.all::<Team>(|team| team.owner != owner).await?;
            if teams.len() >= MAX_TEAMS {
                return Err(Failure::invalid(
                    "owner",
                    format!("would be one too many; {MAX_TEAMS} teams may have members"),
                ));
            }
            this.write_member(&cx, &owner, &membership.member, Some(role)).await?;
            Ok(membership)
        })
        .await
    }

    /// It is no error if they are not in the team.
    pub async fn remove_member(
        self: &Arc<Self>,
        cx: &Context,
        owner: Owner,
        member: String,
    ) -> Result<()> {
        self.authorize(cx, Action::ManageTeam(&owner))?;
        self.run_to_end( cx, None, async move |this, cx| {
            let Membership { member, person, .. } = this.membership(this.member_named(&member).await?, Role::default()).await?;
            let team = this.team(&owner).await?.unwrap_or_else(|| Team::new(owner.clone()));
            let mut groups = person.iter().flat_map(|person| &person.profile.groups);
            if let (None, Some(group)) = (member.role_in(&team), groups.find(|it| team.groups.contains_key(*it))) {
                let why = format!("is in this team through the group {group:?}; take them out of that at the provider");
                return Err(Failure::invalid("member", why));
            }
            this.write_member(&cx, &owner, &member, None).await
        })
        .await
    }

    pub(crate) async fn write_member(
        &self,
        cx: &Context,
        owner: &Owner,
        member: &Member,
        role: Option<Role>,
    ) -> Result<()> {
        let change = |old: Option<Team>| {
            let mut team = old.unwrap_or_else(|| Team::new(owner.clone()));
            // Or a manager who was taken out a moment ago could put themselves back.
            self.authorize(cx, Action::ChangeMembers(&team))?;
            match (member, role) {
                (Member::Person(id), Some(role)) => team.people.insert(id.clone(), role),
                (Member::Person(id), None) => team.people.remove(id),
                (Member::Group(name), Some(role)) => team.groups.insert(name.clone(), role),
                (Member::Group(name), None) => team.groups.remove(name),
            };
            let count = team.people.len() + team.groups.len();
            if count > Team::MAX_MEMBERS {
                let why = format!(
                    "would be one too many; a team may list {}, so use a group",
                    Team::MAX_MEMBERS
                );
                return Err(Failure::invalid("member", why));
            }
            Ok((count > 0).then_some(team))
        };
        let event = |old: Option<&Team>, new: Option<&Team>| {
            let [old, new] = [old, new].map(|team| member.role_in(team?));
            let changes = changes(&json!({ "role": old }), &json!({ "role": new }));
            self.shared.event(
                cx,
                format!("member.{}", verb(&old, &new)),
                Some(owner),
                &member.to_string(),
                changes,
            )
        };
        if role.is_none()
            && self.team(owner).await?.is_some_and(|team| member.role_in(&team).is_some())
        {
            self.note_revocation(Revocation::of_member(owner, &member.to_string())).await?;
        }
        self.records.write_with_event(owner.as_str(), change, event).await?;
        self.directory.forget_teams().await;
        let (request, outcome) = (&*cx.request_id, role.map_or("removed", Role::as_str));
        tracing::info!(
            request,
            caller = cx.to_string(),
            team = owner.as_str(),
            member = member.to_string(),
            outcome,
            "member"
        );
        Ok(())
    }

    pub(crate) async fn remove_from_teams(&self, cx: &Context, id: &PersonId) -> Result<()> {
        for team in self.records.all(|team: &Team| team.people.contains_key(id)).await? {
            self.write_member(cx, &team.owner, &Member::Person(id.clone()), None).await?;
        }
        Ok(())
    }

    async fn membership(&self, member: Member, role: Role) -> Result<Membership> {
        let person = match &member {
            Member::Person(id) => self.person(id).await?,
            Member::Group(_) => None,
        };
        Ok(Membership { member, role, person })
    }

    /// Reads `group:NAME`, a person's id, or an email address that the provider has verified for
    /// exactly one person. The address only finds the person, and is not what the team keeps.
    async fn member_named(&self, text: &str) -> Result<Member> {
        let text = text.trim();
        if let Some(name) = text.strip_prefix(GROUP_PREFIX).map(str::trim) {
            if !(1..=MAX_GROUP_CHARS).contains(&name.chars().count())
                || name.contains(char::is_control)
            {
                return Err(Failure::invalid(
                    "member",
                    format!("must name a group in 1 to {MAX_GROUP_CHARS} characters"),
                ));
            }
            return Ok(Member::Group(name.into()));
        }
        if !text.contains('@') {
            let or_else =
                |why| linklet_core::Invalid(format!("{why}, an email address, or group:NAME"));
            return text.parse().map(Member::Person).map_err(or_else).in_field("member");
        }
        let has_it = |person: &Person| {
            person.removed_at.is_none()
                && person.profile.verified_email().is_some_and(|it| it.eq_ignore_ascii_case(text))
        };
        match &self.records.all(has_it).await?[..] {
            [person] => Ok(Member::Person(person.id())),
            [] => Err(Failure::NotFound(
                "Nobody has signed in with this as a verified address. Ask them to sign in once, or for the id on their Team screen.",
            )),
            _ => Err(Failure::invalid(
                "member",
                "is the address of several people; give the person's id",
            )),
        }
    }
}

impl Member {
    /// The reverse of its `Display`.
    pub(crate) fn from_stored(text: &str) -> Self {
        match text.strip_prefix(GROUP_PREFIX) {
            Some(name) => Self::Group(name.into()),
            None => Self::Person(PersonId::from_stored(text)),
        }
    }

    pub(crate) fn role_in(&self, team: &Team) -> Option<Role> {
        match self {
            Self::Person(id) => team.people.get(id).copied(),
            Self::Group(name) => team.groups.get(name).copied(),
        }
    }
}

impl fmt::Display for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Person(id) => id.fmt(f),
            Self::Group(name) => write!(f, "{GROUP_PREFIX}{name}"),
        }
    }
}
