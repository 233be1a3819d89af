//! `/v1/people`.

use std::collections::BTreeMap;

use axum::{Json, extract::State};
use linklet_app::{Failure, InField};
use linklet_core::access::Person;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::keys::{ShownKey, shown};
use crate::http::{
    api::{Api, Shared},
    caller::Caller,
    params::{NoQuery, Query, TextInPath},
    problem::Result,
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(crate) struct PeopleQuery {
    /// Text to find in the name, the email address or the id, in any case.
    q: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct PersonList {
    /// The first 1,000, by name.
    items: Vec<ShownPerson>,
    /// How many there are.
    total: usize,
}

/// Someone who has signed in, as the provider last described them.
#[derive(Serialize, ToSchema)]
#[schema(as = Person)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ShownPerson {
    id: String,
    name: String,
    #[schema(required)]
    email: Option<String>,
    groups: Vec<String>,
    admin: bool,
    /// The owner of their own links and keys.
    own_space: String,
    #[schema(format = DateTime)]
    signed_in_at: String,
    #[schema(format = DateTime, required)]
    removed_at: Option<String>,
    /// Only their id is left.
    erased: bool,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(crate) struct KeepQuery {
    /// The ids of team keys that are to go on working, with commas between.
    keep: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct PersonKeys {
    items: Vec<ShownKey>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(crate) struct NamesQuery {
    /// Up to 100 ids of people, with commas between.
    ids: String,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct PersonNames {
    /// By id. One that is not known is left out.
    names: BTreeMap<String, String>,
}

const MAX_LISTED: usize = 1000;
const MAX_NAMED: usize = 100;

/// Read the names of people
///
/// For those who are signed in, for managers and for admins.
#[utoipa::path(get, path = "/v1/people/names", operation_id = "getNames", tag = "teams", params(NamesQuery),
    responses((status = 200, description = "Their names as they are now", body = PersonNames)))]
pub(crate) async fn names(
    State(api): Shared,
    Caller(cx, _): Caller,
    Query(NamesQuery { ids }): Query<NamesQuery>,
) -> Result<Json<PersonNames>> {
    let ids: Vec<_> = ids.split(',').filter_map(|id| id.trim().parse().ok()).collect();
    if ids.len() > MAX_NAMED {
        return Err(Failure::invalid("ids", format!("may hold at most {MAX_NAMED}")).into());
    }
    let names = api.app.access.names_of(&cx, ids).await?;
    Ok(Json(PersonNames {
        names: names.into_iter().map(|(id, name)| (id.to_string(), name)).collect(),
    }))
}

/// List the people who have signed in
#[utoipa::path(get, path = "/v1/people", operation_id = "listPeople", tag = "teams", params(PeopleQuery),
    responses((status = 200, description = "Those who were removed too", body = PersonList)))]
pub(crate) async fn list(
    State(api): Shared,
    Caller(cx, _): Caller,
    Query(query): Query<PeopleQuery>,
) -> Result<Json<PersonList>> {
    let all = api.app.access.people(&cx, &query.q.unwrap_or_default()).await?;
    let items = all.iter().take(MAX_LISTED).map(|person| api.person(person)).collect();
    Ok(Json(PersonList { items, total: all.len() }))
}

/// List the keys that removing a person would revoke
///
/// Those are their own, those that they issued, and those that were issued with any of these.
#[utoipa::path(get, path = "/v1/people/{id}/keys", operation_id = "listKeysOfPerson", tag = "teams",
    params(("id" = String, Path), KeepQuery), responses((status = 200, description = "The keys", body = PersonKeys)))]
pub(crate) async fn keys(
    State(api): Shared,
    Caller(cx, _): Caller,
    TextInPath(id): TextInPath,
    Query(query): Query<KeepQuery>,
) -> Result<Json<PersonKeys>> {
    let keys =
        api.app.access.keys_known_to(&cx, &id.parse().in_field("id")?, &query.ids()).await?.keys;
    Ok(Json(PersonKeys { items: keys.iter().map(shown).collect() }))
}

/// Remove a person
///
/// Their sessions and every key that they may know end, they leave every team, and they cannot sign in.
/// Their links stay, and can be handed over from `ownSpace`.
#[utoipa::path(delete, path = "/v1/people/{id}", operation_id = "removePerson", tag = "teams",
    params(("id" = String, Path), KeepQuery), responses((status = 200, description = "The person", body = ShownPerson)))]
pub(crate) async fn remove(
    State(api): Shared,
    Caller(cx, _): Caller,
    TextInPath(id): TextInPath,
    Query(query): Query<KeepQuery>,
) -> Result<Json<ShownPerson>> {
    Ok(Json(
        api.person(&api.app.remove_person(&cx, id.parse().in_field("id")?, query.ids()).await?),
    ))
}

/// Let a removed person sign in again
#[utoipa::path(post, path = "/v1/people/{id}/restore", operation_id = "restorePerson", tag = "teams",
    params(("id" = String, Path)), responses((status = 200, description = "The person", body = ShownPerson)))]
pub(crate) async fn restore(
    State(api): Shared,
    Caller(cx, _): Caller,
    TextInPath(id): TextInPath,
    _: NoQuery,
) -> Result<Json<ShownPerson>> {
    Ok(Json(api.person(&api.app.restore_person(&cx, id.parse().in_field("id")?).await?)))
}

impl KeepQuery {
    pub(crate) fn ids(&self) -> Vec<String> {
        let ids = self.keep.iter().flat_map(|ids| ids.split(',')).map(str::trim);
        ids.filter(|id| !id.is_empty()).map(String::from).collect()
    }
}

impl Api {
    fn person(&self, person: &Person) -> ShownPerson {
        ShownPerson {
            id: person.id().to_string(),
            name: person.profile.label().into(),
            email: person.profile.email.clone(),
            groups: person.profile.groups.clone(),
            admin: self.app.access.is_admin(&person.profile),
            own_space: person.id().own_space().to_string(),
            signed_in_at: person.signed_in_at.to_string(),
            erased: person.is_erased(),
            removed_at: person.removed_at.map(|time| time.to_string()),
        }
    }
}
