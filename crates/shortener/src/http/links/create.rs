//! `POST /v1/urls`.

use axum::{
    extract::State,
    http::{HeaderMap, StatusCode},
};
use linklet_app::{
    Failure, InField,
    access::Action,
    links::{End, NewLink},
};
use linklet_core::{
    Lifetime,
    links::{Expiry, RedirectStatus},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{link::WholeLink, options::OptionFields};
use crate::http::{
    api::{Api, Shared},
    body::JsonBody,
    caller::Caller,
    domains::manage::reference,
    headers::{RetryHeader, retry},
    params::{NoQuery, optional},
    problem::Result,
};

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = NewLink, example = json!({"longUrl": "https://example.com/spring", "expiresIn": "7d"}))]
#[serde(rename_all = "camelCase")]
pub(crate) struct CreateBody {
    /// An http, https, mailto or tel URL. One without a scheme is read as https.
    #[schema(min_length = 1)]
    long_url: String,
    /// One of the domains that an admin has added. Without it, that of the public URL.
    #[serde(skip_serializing_if = "Option::is_none")]
    domain: Option<String>,
    /// A name of your own in place of a random code. It ignores case.
    #[schema(min_length = 1)]
    #[serde(skip_serializing_if = "Option::is_none")]
    alias: Option<String>,
    /// An RFC 3339 time with an offset.
    #[schema(format = DateTime, example = "2031-03-01T12:00:00Z")]
    #[serde(skip_serializing_if = "Option::is_none")]
    expires_at: Option<String>,
    /// A duration such as `90s` or `7d`.
    #[serde(skip_serializing_if = "Option::is_none")]
    expires_in: Option<String>,
    #[serde(flatten)]
    #[schema(ignore)]
    options: OptionFields,
    /// Visitors must type it first. It is never read back.
    #[schema(min_length = 1, max_length = 256, format = Password)]
    #[serde(skip_serializing)]
    password: Option<String>,
    /// Answer with your live link of this target and these options, if you have one. Needs a key.
    #[serde(skip_serializing_if = "Option::is_none")]
    reuse: Option<bool>,
    /// Destroy a deleted or expired link that has this alias, even if it has clicks or another owner.
    #[serde(skip_serializing_if = "Option::is_none")]
    replace: Option<bool>,
}

/// What a route gives to a link that does not say.
#[derive(Default, Clone, Copy)]
pub(crate) struct Defaults {
    pub(crate) status: RedirectStatus,
    pub(crate) lifetime: Option<Lifetime>,
}

/// Create a link
#[utoipa::path(post, path = "/v1/urls", operation_id = "createLink", tag = "links",
    params(RetryHeader), request_body = CreateBody, security((), ("key" = [])),
    responses(
        (status = 201, description = "The link is stored", body = WholeLink),
        (status = 200, description = "`reuse` found a link", body = WholeLink),
    ))]
pub(crate) async fn create(
    State(api): Shared,
    caller: Caller,
    _: NoQuery,
    headers: HeaderMap,
    JsonBody(body): JsonBody<CreateBody>,
) -> Result<(StatusCode, WholeLink)> {
    api.create(&caller, &headers, body, Defaults::default()).await
}

impl Api {
    pub(crate) async fn create(
        &self,
        Caller(cx, trace): &Caller,
        headers: &HeaderMap,
        body: CreateBody,
        defaults: Defaults,
    ) -> Result<(StatusCode, WholeLink)> {
        let body = body.with_known_fields()?;
        // The use case asks this too. Asking first tells a caller that it needs a key before it mends its body.
        self.app.access.authorize(cx, Action::CreateLinks)?;
        let new = self.check(&body, defaults)?;
        new.alias.iter().for_each(|alias| trace.concerns(alias.code()));
        let retry = retry(headers, &(&body, defaults.status.number()))?;
        let created = self.app.links.create(cx, new, retry).await?;
        let status = if created.reused { StatusCode::OK } else { StatusCode::CREATED };
        Ok((status, self.created(&created, &self.left_of([&created]).await)))
    }

    pub(crate) fn check(&self, body: &CreateBody, defaults: Defaults) -> Result<NewLink, Failure> {
        let expiry = expiry(body.expires_at.as_deref(), body.expires_in.as_deref())?;
        Ok(NewLink {
            target: self.targets().check(&body.long_url).in_field("longUrl")?,
            domain: reference(body.domain.as_deref())?,
            alias: optional(body.alias.as_ref(), "alias")?,
            end: expiry.map_or(End::Default(defaults.lifetime), End::Exactly),
            options: body
                .options
                .check(&self.targets(), &[("redirectStatus", defaults.status.number().into())])?,
            password: optional(body.password.as_ref(), "password")?,
            reuse: body.reuse.unwrap_or_default(),
            replace: body.replace.unwrap_or_default(),
        })
    }
}

impl CreateBody {
    pub(crate) fn with_known_fields(self) -> Result<Self> {
        self.options.refuse_unknown(&[
            "longUrl",
            "domain",
            "alias",
            "expiresAt",
            "expiresIn",
            "password",
            "reuse",
            "replace",
        ])?;
        Ok(self)
    }
}

pub(crate) fn expiry(at: Option<&str>, within: Option<&str>) -> Result<Option<Expiry>, Failure> {
    match (optional(at, "expiresAt")?, optional(within, "expiresIn")?) {
        (Some(_), Some(_)) => {
            Err(Failure::invalid("expiresIn", "cannot go with expiresAt; give one of them"))
        }
        (at, within) => Ok(at.map(Expiry::At).or(within.map(Expiry::In))),
    }
}
