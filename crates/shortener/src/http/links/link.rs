//! A link as the API shows it.

use std::collections::HashMap;

use axum::{
    Json,
    http::header::ETAG,
    response::{IntoResponse, Response},
};
use linklet_app::links::{Created, etag};
use linklet_core::{
    Owner,
    links::{Audience, Link, LinkId, State, options::Options},
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::http::{actor::ShownActor, api::Api};

/// What anyone may see of a live link.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PublicLink {
    #[schema(example = "Xk3pQ9zL")]
    code: String,
    /// Null for the default domain, which is that of the public URL.
    #[schema(required)]
    domain: Option<String>,
    short_url: String,
    long_url: String,
    #[schema(format = DateTime, required)]
    expires_at: Option<String>,
}

/// A link as its owner sees it.
#[derive(Serialize, ToSchema)]
#[schema(as = Link)]
#[serde(rename_all = "camelCase")]
pub(crate) struct WholeLink {
    #[serde(flatten)]
    public: PublicLink,
    /// Those that it had before it was renamed, oldest first. They still lead to it.
    former_codes: Vec<String>,
    #[schema(format = DateTime)]
    created_at: String,
    #[schema(format = DateTime)]
    updated_at: String,
    /// As in the header `ETag`. Send it as `If-Match` to change only this version of the link.
    etag: String,
    #[serde(flatten)]
    #[schema(ignore)]
    options: Options,
    /// Its own `audience` or its domain's, whichever lets fewer people in.
    effective_audience: ShownAudience,
    has_password: bool,
    /// Null without a limit, and while the count is out of reach.
    #[schema(required)]
    visits_left: Option<u32>,
    /// Null for a link that was made without a key.
    #[schema(required)]
    owner: Option<String>,
    /// Null if it was made without a key, by an import, or before this was recorded.
    #[schema(required)]
    created_by: Option<ShownActor>,
    state: LinkState,
    /// By its owner or by an admin.
    disabled: bool,
    /// Disabled by an admin, who alone can enable it.
    blocked: bool,
    /// A blocked host that one of its URLs is on or below. Nobody is sent there.
    #[schema(required)]
    blocked_host: Option<String>,
    /// A bearer key for this link alone. Given to a creator without a key, and never again.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    manage_token: Option<String>,
}

/// A link is `active` only if visitors get through.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
enum LinkState {
    Active,
    Scheduled,
    UsedUp,
    HostBlocked,
    Expired,
    Disabled,
    Deleted,
}

/// Who may open a link. `owner` is the members of its team.
#[derive(Serialize, ToSchema)]
#[schema(as = Audience)]
#[serde(rename_all = "camelCase")]
pub(crate) enum ShownAudience {
    Public,
    SignedIn,
    Owner,
}

impl From<Audience> for ShownAudience {
    fn from(audience: Audience) -> Self {
        match audience {
            Audience::Public => Self::Public,
            Audience::SignedIn => Self::SignedIn,
            Audience::Owner => Self::Owner,
        }
    }
}

/// The visits that are left to links with a limit.
pub(crate) type Left = HashMap<LinkId, u32>;

impl IntoResponse for WholeLink {
    fn into_response(self) -> Response {
        ([(ETAG, self.etag.clone())], Json(self)).into_response()
    }
}

impl Api {
    pub(crate) fn public(&self, link: &Link) -> PublicLink {
        let name = link.name();
        PublicLink {
            code: name.name().into(),
            domain: link.code.domain().map(|host| host.to_string()),
            short_url: self.public_url.short_url(&name),
            long_url: link.target.to_string(),
            expires_at: link.expires_at.map(|time| time.to_string()),
        }
    }

    pub(crate) async fn shown(&self, link: &Link) -> WholeLink {
        self.whole(link, &self.app.links.visits_left([link]).await.unwrap_or_default())
    }

    pub(crate) fn whole(&self, link: &Link, left: &Left) -> WholeLink {
        WholeLink {
            public: self.public(link),
            former_codes: link.former_names().map(|it| it.name().into()).collect(),
            created_at: link.created_at.to_string(),
            updated_at: link.updated_at().to_string(),
            etag: etag(link),
            options: Options::of(link),
            effective_audience: self.app.domains.known.audience_of(link).into(),
            has_password: link.policy.password.is_some(),
            visits_left: left.get(&link.id).copied(),
            owner: link.owner.as_ref().map(Owner::to_string),
            created_by: link.created_by.clone().map(Into::into),
            state: match self.app.links.state_of(link, left.get(&link.id).copied(), &self.targets())
            {
                State::Scheduled => LinkState::Scheduled,
                State::UsedUp => LinkState::UsedUp,
                State::HostBlocked => LinkState::HostBlocked,
                State::Active => LinkState::Active,
                State::Expired => LinkState::Expired,
                State::Disabled => LinkState::Disabled,
                State::Deleted => LinkState::Deleted,
            },
            disabled: link.disabled || link.blocked,
            blocked: link.blocked,
            blocked_host: self.app.domains.blocked_host(link).or_else(|| {
                let rules = self.target_rules.read();
                link.urls().find_map(|url| rules.blocklist.covering(url.as_str())).map(String::from)
            }),
            manage_token: None,
        }
    }

    pub(crate) fn created(&self, created: &Created, left: &Left) -> WholeLink {
        let manage_token = created.token.as_ref().map(|token| token.reveal().to_owned());
        WholeLink { manage_token, ..self.whole(&created.link, left) }
    }

    /// A new link has all its visits, so the store is asked only about those that `reuse` found.
    pub(crate) async fn left_of(&self, created: impl IntoIterator<Item = &Created>) -> Left {
        let (found, new): (Vec<&Created>, Vec<_>) = created.into_iter().partition(|it| it.reused);
        let found: Vec<_> = found.iter().map(|it| &it.link).collect();
        let mut left = self.app.links.visits_left(found).await.unwrap_or_default();
        left.extend(new.iter().filter_map(|it| Some((it.link.id, it.link.policy.visits_left(0)?))));
        left
    }
}
