//! What a domain has for print, for its visitors and for apps.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{QrStyle, VisitorPages};
use crate::{Invalid, refuse};

/// Its JSON is part of a domain's.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Branding {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub qr_style: Option<QrStyle>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub visitor_pages: Option<VisitorPages>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub apple_app_site_association: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asset_links: Option<Value>,
}

/// A file by which a phone learns that a domain's links open an app.
#[derive(Clone, Copy)]
pub enum AppFile {
    Apple,
    Android,
}

impl Branding {
    pub fn file(&self, file: AppFile) -> Option<&Value> {
        match file {
            AppFile::Apple => self.apple_app_site_association.as_ref(),
            AppFile::Android => self.asset_links.as_ref(),
        }
    }

    /// Takes what it lacks from `other`.
    pub fn fill_from(&mut self, other: &Self) {
        let Self { qr_style, visitor_pages, apple_app_site_association: apple, asset_links } =
            other.clone();
        self.qr_style = self.qr_style.take().or(qr_style);
        self.visitor_pages = self.visitor_pages.take().or(visitor_pages);
        self.apple_app_site_association = self.apple_app_site_association.take().or(apple);
        self.asset_links = self.asset_links.take().or(asset_links);
    }
}

impl AppFile {
    /// Half of what Apple reads.
    pub const MAX_BYTES: usize = 64 << 10;

    pub fn at(path: &str) -> Option<Self> {
        match path.strip_prefix("/.well-known/")? {
            "apple-app-site-association" => Some(Self::Apple),
            "assetlinks.json" => Some(Self::Android),
            _ => None,
        }
    }

    /// A phone ignores a wrong file without a word, so this refuses what cannot be one.
    pub fn check(self, content: Value) -> Result<Value, Invalid> {
        let is_statement =
            |it: &Value| it["relation"].is_array() && it["target"]["namespace"].is_string();
        let is_service = |name: &str| content[name].is_object();
        match self {
            _ if content.to_string().len() > Self::MAX_BYTES => {
                refuse!("may have at most {} bytes", Self::MAX_BYTES)
            }
            Self::Apple
                if !["applinks", "webcredentials", "appclips", "activitycontinuation"]
                    .into_iter()
                    .any(is_service) =>
            {
                refuse!(
                    "must be the file's JSON: an object with applinks, webcredentials, appclips or activitycontinuation"
                )
            }
            Self::Android
                if !content.as_array().is_some_and(|all| {
                    all.iter().all(|it| is_statement(it) || it["include"].is_string())
                }) =>
            {
                refuse!(
                    "must be the file's JSON: a list of statements, each with a relation and a target"
                )
            }
            _ => Ok(content),
        }
    }
}
