//! `/v1/owners`: teams and their members.

use axum::{Json, extract::State, http::StatusCode};
use linklet_app::{
    Context, InField,
    access::{Member, Membership},
};
use linklet_core::{
    Owner,
    access::{PersonId, Role},
};
use serde::{Deserialize, Serialize};
use utoipa::{
    PartialSchema, ToSchema,
    openapi::{ObjectBuilder, RefOr, Schema, Type},
};

use crate::http::{
    api::Shared,
    body::JsonBody,
    caller::Caller,
    params::{NoQuery, OwnerInPath, TextInPath},
    problem::Result,
};

/// Describes [`Role`].
pub(crate) struct RoleSchema;

#[derive(Serialize, ToSchema)]
pub(crate) struct OwnerList {
    items: Vec<ShownOwner>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Owner)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ShownOwner {
    owner: String,
    /// It is one person's own space, and not a team.
    personal: bool,
    /// The caller's, the highest first. They add up. An admin needs none.
    #[schema(value_type = Vec<RoleSchema>)]
    roles: Vec<Role>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct MemberList {
    items: Vec<ShownMember>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Member)]
pub(crate) struct ShownMember {
    /// A person's id, or `group:` and the name of a group at the provider.
    id: String,
    /// That of the person or the group.
    name: String,
    #[schema(required)]
    email: Option<String>,
    #[schema(value_type = RoleSchema)]
    role: Role,
}

#[derive(Deserialize, ToSchema)]
#[schema(as = MemberEdit, example = json!({"role": "editor"}))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct MemberBody {
    #[schema(value_type = RoleSchema)]
    role: String,
    /// Someone who is a member already keeps their role, and the answer shows it.
    keep_role: Option<bool>,
}

/// List the teams that you can act for
#[utoipa::path(get, path = "/v1/owners", operation_id = "listOwners", tag = "teams",
    responses((status = 200, description = "For an admin, every team with a member or a key", body = OwnerList)))]
pub(crate) async fn list(
    State(api): Shared,
    Caller(cx, _): Caller,
    _: NoQuery,
) -> Result<Json<OwnerList>> {
    let items =
        api.app.access.owners(&cx).await?.iter().map(|owner| shown_owner(&cx, owner)).collect();
    Ok(Json(OwnerList { items }))
}

/// List a team's members
#[utoipa::path(get, path = "/v1/owners/{owner}/members", operation_id = "listMembers", tag = "teams",
    params(("owner" = String, Path)),
    responses((status = 200, description = "Groups, and then the people who were added by name", body = MemberList)))]
pub(crate) async fn members(
    State(api): Shared,
    Caller(cx, _): Caller,
    OwnerInPath(owner): OwnerInPath,
    _: NoQuery,
) -> Result<Json<MemberList>> {
    let items = api.app.access.members(&cx, &owner).await?.into_iter().map(shown).collect();
    Ok(Json(MemberList { items }))
}

/// Add a member, or change their role
///
/// An admin makes a new team by giving it its first member.
#[utoipa::path(put, path = "/v1/owners/{owner}/members/{member}", operation_id = "setMember", tag = "teams",
    params(("owner" = String, Path), ("member" = String, Path, description = "A person's id or verified email address, or `group:NAME`")),
    request_body = MemberBody,
    responses((status = 200, description = "The member", body = ShownMember)))]
pub(crate) async fn set_member(
    State(api): Shared,
    Caller(cx, _): Caller,
    OwnerInPath(owner): OwnerInPath,
    TextInPath(member): TextInPath,
    _: NoQuery,
    JsonBody(body): JsonBody<MemberBody>,
) -> Result<Json<ShownMember>> {
    let role = body.role.parse().in_field("role")?;
    Ok(Json(shown(
        api.app.access.set_member(&cx, owner, member, role, body.keep_role == Some(true)).await?,
    )))
}

/// Take a member out of a team
#[utoipa::path(delete, path = "/v1/owners/{owner}/members/{member}", operation_id = "removeMember", tag = "teams",
    params(("owner" = String, Path), ("member" = String, Path)),
    responses((status = 204, description = "They are not listed any more. The links that they made stay")))]
pub(crate) async fn remove_member(
    State(api): Shared,
    Caller(cx, _): Caller,
    OwnerInPath(owner): OwnerInPath,
    TextInPath(member): TextInPath,
    _: NoQuery,
) -> Result<StatusCode> {
    api.app.access.remove_member(&cx, owner, member).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub(crate) fn shown_owner(cx: &Context, owner: &Owner) -> ShownOwner {
    let personal = PersonId::of_space(owner).is_some();
    ShownOwner { owner: owner.to_string(), personal, roles: cx.roles_in(owner).to_vec() }
}

fn shown(Membership { member, role, person }: Membership) -> ShownMember {
    let name = match (&member, &person) {
        (Member::Group(name), _) => name,
        (_, Some(person)) => person.profile.label(),
        (Member::Person(id), None) => id.as_str(),
    };
    ShownMember {
        id: member.to_string(),
        name: name.into(),
        email: person.and_then(|it| it.profile.email),
        role,
    }
}

impl PartialSchema for RoleSchema {
    fn schema() -> RefOr<Schema> {
        let meaning = "A viewer reads links and statistics. A creator only makes links. An editor \
            does both, and changes links. A manager also manages the team's members and keys.";
        let text = ObjectBuilder::new().schema_type(Type::String).description(Some(meaning));
        text.enum_values(Some(Role::ALL.map(Role::as_str))).into()
    }
}

impl ToSchema for RoleSchema {
    fn name() -> std::borrow::Cow<'static, str> {
        "Role".into()
    }
}
