//! `GET /v1/me`.

use std::collections::BTreeMap;

use axum::{Json, extract::State};
use linklet_app::access::Action;
use linklet_core::Owner;
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    keys::{ShownKey, shown},
    teams::{ShownOwner, shown_owner},
};
use crate::http::{api::Shared, caller::Caller, links::link::ShownAudience, params::NoQuery};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Me {
    /// Whom the caller acts for. Null without a key or a session.
    #[schema(required)]
    owner: Option<String>,
    admin: bool,
    /// False where creating links needs a key that the caller has not given.
    may_create: bool,
    /// The start of every short URL.
    public_url: String,
    /// False where the default domain is kept for other owners, or the key works on other domains only.
    may_use_default_domain: bool,
    /// The other domains on which the caller may make links.
    domains: Vec<String>,
    /// Those of these domains that are not public, with the default one under the public URL's host.
    domain_audiences: BTreeMap<String, ShownAudience>,
    /// The caller's key, with what is left of its allowance. Null without one.
    #[schema(required)]
    key: Option<ShownKey>,
    /// Null unless the caller is signed in.
    #[schema(required)]
    person: Option<Myself>,
    /// The caller's teams and own space, with their roles.
    teams: Vec<ShownOwner>,
    /// Where a browser signs in. Null where sign-in is off.
    #[schema(required)]
    sign_in_url: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Myself {
    id: String,
    name: String,
    #[schema(required)]
    email: Option<String>,
}

/// Learn who you are to this service
#[utoipa::path(get, path = "/v1/me", operation_id = "getMe", tag = "keys", security((), ("key" = [])),
    responses((status = 200, description = "The caller", body = Me)))]
pub(crate) async fn me(State(api): Shared, Caller(cx, _): Caller, _: NoQuery) -> Json<Me> {
    let (all, may_create) =
        (api.app.domains.current().await, api.app.access.may(&cx, Action::CreateLinks));
    let all = all.unwrap_or_default();
    let is_open = |domain| may_create && api.app.access.may(&cx, Action::CreateOn(&all, domain));
    let open: Vec<_> = all.iter().filter(|it| is_open(Some(&it.host))).collect();
    let default = all.hosts().default.as_domain(api.public_url.host());
    let internal = open
        .iter()
        .copied()
        .chain(is_open(None).then_some(&default))
        .filter(|it| !it.audience.is_public());
    let of_person = cx.person().into_iter().flat_map(|person| person.teams.keys());
    let teams = of_person.chain(cx.key().map(|key| &key.owner));
    Json(Me {
        owner: cx.owner().map(Owner::to_string),
        admin: cx.is_admin(),
        may_create,
        may_use_default_domain: is_open(None),
        domain_audiences: internal.map(|it| (it.host.to_string(), it.audience.into())).collect(),
        domains: open.iter().map(|domain| domain.host.to_string()).collect(),
        public_url: api.public_url.to_string(),
        person: cx.person().map(|it| Myself {
            id: it.id.to_string(),
            name: it.profile.label().into(),
            email: it.profile.email.clone(),
        }),
        teams: teams.map(|owner| shown_owner(&cx, owner)).collect(),
        sign_in_url: api.provider.as_ref().map(|_| format!("{}/-/sign-in", api.public_url)),
        key: api.app.access.own_key(&cx).await.as_ref().map(shown),
    })
}
