//! The look of a domain's pages for visitors, as the API takes and shows it.

use linklet_app::{Failure, InField};
use linklet_core::{
    Title,
    domains::{Color, VisitorPages},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::http::{links::qr_image::Picture, params::optional};

/// What visitors see when they are not redirected. It is replaced whole.
#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = VisitorPages)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct ShownVisitorPages {
    #[schema(max_length = 1024, example = "Example Bikes")]
    name: Option<String>,
    /// A PNG image of up to 64 KiB and 1,024 pixels a side, as a `data:image/png;base64,` URL.
    logo: Option<String>,
    /// That of the button.
    #[schema(example = "#1a237e")]
    color: Option<String>,
    /// An email address or a URL, at which a link can be reported.
    #[schema(example = "abuse@example.com")]
    abuse_contact: Option<String>,
}

impl ShownVisitorPages {
    pub(super) fn of(VisitorPages { name, logo, color, abuse_contact }: &VisitorPages) -> Self {
        Self {
            name: name.clone(),
            logo: logo.as_ref().map(ToString::to_string),
            color: color.as_ref().map(ToString::to_string),
            abuse_contact: abuse_contact.as_ref().map(ToString::to_string),
        }
    }

    /// `None` if it sets nothing.
    pub(super) fn check(self) -> Result<Option<VisitorPages>, Failure> {
        let name = Title::optional(&self.name.unwrap_or_default()).in_field("visitorPages.name")?;
        let pages = VisitorPages {
            name: name.map(|it| it.to_string()),
            logo: optional(self.logo, "visitorPages.logo")?,
            color: optional(self.color, "visitorPages.color")?,
            abuse_contact: optional(self.abuse_contact, "visitorPages.abuseContact")?,
        };
        if let Some(logo) = &pages.logo {
            Picture::of(logo, Color([u8::MAX; 3])).in_field("visitorPages.logo")?;
        }
        Ok(Some(pages).filter(|it| *it != VisitorPages::default()))
    }
}
