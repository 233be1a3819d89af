//! The people who have signed in.

use futures_util::{StreamExt, TryStreamExt, stream};
use linklet_core::{
    Actor, Owner,
    access::{KeyChange, Person, PersonId, Team},
    case,
    event::changes,
};
use serde_json::json;

use super::{Access, authorize::Action};
use crate::{
    context::Context,
    failure::{Failure, Result},
};

pub(crate) const NO_SUCH_PERSON: Failure =
    Failure::NotFound("No person has this id. People are known once they have signed in.");

impl Access {
    /// Those with `text` in their name, email or id, in the order of their names.
    pub async fn people(&self, cx: &Context, text: &str) -> Result<Vec<Person>> {
        self.authorize(cx, Action::ManagePeople)?;
        let text = case::fold_for_search(text.trim());
        let matches = |person: &Person| {
            let (profile, id) = (&person.profile, person.id());
            let email = profile.email.as_deref().unwrap_or_default();
            [profile.label(), email, id.as_str()]
                .iter()
                .any(|it| case::fold_for_search(it).contains(&text))
        };
        let mut people = self.records.all(matches).await?;
        people.sort_by_cached_key(|person| case::fold_for_search(person.profile.label()));
        Ok(people)
    }

    /// Those of these ids that are known, each with the person's name.
    pub async fn names_of(
        &self,
        cx: &Context,
        ids: Vec<PersonId>,
    ) -> Result<Vec<(PersonId, String)>> {
        self.authorize(cx, Action::NamePeople)?;
        let named = async |id: PersonId| {
            Ok(self.person(&id).await?.map(|it| (id, it.profile.label().to_owned())))
        };
        stream::iter(ids)
            .map(named)
            .buffered(16)
            .try_filter_map(async |it| Ok(it))
            .try_collect()
            .await
    }

    /// For an export, and so without sessions.
    pub async fn people_and_teams(&self, cx: &Context) -> Result<(Vec<Person>, Vec<Team>)> {
        self.authorize(cx, Action::TransferAll)?;
        let mut people = self.records.all::<Person>(|_| true).await?;
        people.iter_mut().for_each(|person| person.sessions.clear());
        Ok((people, self.records.all(|_| true).await?))
    }

    pub(crate) async fn person(&self, id: &PersonId) -> Result<Option<Person>> {
        self.records.get(id.as_str()).await
    }

    pub(crate) async fn team(&self, owner: &Owner) -> Result<Option<Team>> {
        self.records.get(owner.as_str()).await
    }

    pub(crate) async fn write_person(
        &self,
        cx: &Context,
        id: &PersonId,
        change: impl Fn(Option<Person>) -> Result<Option<Person>>,
    ) -> Result<Option<Person>> {
        let event = |old: Option<&Person>, new: Option<&Person>| {
            let (old, new) = old.zip(new)?;
            let is_erasure = new.is_erased() && !old.is_erased();
            let kind = match new.removed_at {
                _ if is_erasure => "person.erased",
                Some(_) => "person.removed",
                None => "person.restored",
            };
            let [old, new] = [(old, None), (new, is_erasure.then_some(true))].map(
                |(person, erased)| json!({ "removedAt": person.removed_at, "erased": erased }),
            );
            self.shared.event(cx, kind.into(), None, id.as_str(), changes(&old, &new))
        };
        let written = self.records.write_with_event(id.as_str(), change, event).await;
        self.directory.people.remove(id);
        written
    }

    /// The keys that they issued keep their id, and lose their name.
    pub(crate) async fn anonymize_keys_from(&self, issuers: &[String]) -> Result<()> {
        let is_named =
            |by: &Actor| by.name.is_some() && by.id.as_ref().is_some_and(|id| issuers.contains(id));
        for key in self.store.keys().await?.iter().filter(|key| key.created_by.iter().any(is_named))
        {
            let change = KeyChange { anonymizes_issuer: true, ..KeyChange::default() };
            self.store.change_key(&key.id(), change, self.shared.now()).await?;
            self.credentials.forget(&key.id());
        }
        Ok(())
    }

    /// Whether `owner` is a team, or the own space of a person who is known and not removed.
    pub(crate) async fn is_present(&self, owner: &Owner) -> Result<bool> {
        let Some(id) = PersonId::of_space(owner) else { return Ok(true) };
        Ok(self.person(&id).await?.is_some_and(|it| it.removed_at.is_none()))
    }

    pub(crate) async fn refuse_absent(&self, owner: &Owner, field: &'static str) -> Result<()> {
        let absent = || Failure::invalid(field, "names a person who is unknown or was removed");
        self.is_present(owner).await?.then_some(()).ok_or_else(absent)
    }

    /// Whether `owner` is a person who has signed in, or has a member or a key.
    pub(crate) async fn knows(&self, owner: &Owner) -> Result<bool> {
        if let Some(id) = PersonId::of_space(owner) {
            return Ok(self.person(&id).await?.is_some());
        }
        Ok((*owner == Owner::admin() && self.has_admin_key_in_settings())
            || self.team(owner).await?.is_some()
            || self.store.keys().await?.iter().any(|key| key.owner == *owner))
    }

    /// Nobody could reach links that went to a mistyped person.
    pub(crate) async fn refuse_as_receiver(
        &self,
        owner: &Owner,
        field: &'static str,
    ) -> Result<()> {
        let name = owner.as_str();
        if PersonId::of_space(owner).is_none()
            && (name.starts_with("person:") || name.parse::<PersonId>().is_ok())
        {
            return Err(Failure::invalid(
                field,
                "must be a team, or person: and an id in lower case",
            ));
        }
        self.refuse_absent(owner, field).await
    }
}

pub(crate) fn log_person(cx: &Context, person: &PersonId, outcome: &str) {
    let (request, caller) = (&*cx.request_id, cx.to_string());
    tracing::info!(request, caller, person = person.as_str(), outcome, "person");
}
