//! A link as the API shows it.

use linklet_core::{Link, Owner, State, Tag, Time, Title};
use serde::Serialize;
use utoipa::ToSchema;

use super::Api;
use crate::create::Created;

/// What anyone may see of a live link.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct PublicLink {
    #[schema(example = "Xk3pQ9zL")]
    code: String,
    short_url: String,
    long_url: String,
    #[schema(format = DateTime, required)]
    expires_at: Option<String>,
}

/// A link as its owner sees it.
#[derive(Serialize, ToSchema)]
#[schema(as = Link)]
#[serde(rename_all = "camelCase")]
pub(super) struct WholeLink {
    #[serde(flatten)]
    public: PublicLink,
    #[schema(format = DateTime)]
    created_at: String,
    redirect_status: u16,
    forward_query: bool,
    #[schema(required)]
    title: Option<String>,
    tags: Vec<String>,
    /// Null for a link that was made without a key.
    #[schema(required)]
    owner: Option<String>,
    state: LinkState,
    /// By its owner or by an admin.
    disabled: bool,
    /// Disabled by an admin, who alone can enable it.
    blocked: bool,
    /// A bearer key for this link alone. Given once, to a creator without a key.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    manage_token: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
enum LinkState {
    Active,
    Expired,
    Disabled,
    Deleted,
}

impl Api {
    pub(super) fn public(&self, link: &Link) -> PublicLink {
        PublicLink {
            code: link.code.to_string(),
            short_url: self.public_url.short_url(&link.code),
            long_url: link.target.to_string(),
            expires_at: link.expires_at.map(|time| time.to_string()),
        }
    }

    pub(super) fn whole(&self, link: &Link) -> WholeLink {
        WholeLink {
            public: self.public(link),
            created_at: link.created_at.to_string(),
            redirect_status: link.status.number(),
            forward_query: link.forward_query,
            title: link.title.as_ref().map(Title::to_string),
            tags: link.tags.iter().map(Tag::to_string).collect(),
            owner: link.owner.as_ref().map(Owner::to_string),
            state: match link.state(Time::now()) {
                State::Active => LinkState::Active,
                State::Expired => LinkState::Expired,
                State::Disabled => LinkState::Disabled,
                State::Deleted => LinkState::Deleted,
            },
            disabled: link.disabled || link.blocked,
            blocked: link.blocked,
            manage_token: None,
        }
    }

    pub(super) fn created(&self, created: &Created) -> WholeLink {
        let manage_token = created.token.as_ref().map(|token| token.reveal().to_owned());
        WholeLink { manage_token, ..self.whole(&created.link) }
    }
}
