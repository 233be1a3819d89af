//! What a sign-in provider says of someone, in an ID token or in its answer to a userinfo request.

use serde_json::Value;

use super::Profile;
use crate::{Invalid, refuse};

/// `None` is a claim that was not sent.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct OidcClaims {
    pub(super) name: Option<String>,
    pub(super) email: Option<String>,
    pub(super) email_verified: Option<bool>,
    /// Google's `hd`, which only an organisation's own accounts have.
    pub(super) hosted_domain: Option<String>,
    pub(super) groups: Option<Vec<String>>,
}

const MAX_GROUPS: usize = 2000;
const MAX_TEXT_CHARS: usize = 256;

impl OidcClaims {
    pub fn read(sent: &Value, groups_claim: &str) -> Result<Self, Invalid> {
        let text = |name: &str| {
            let letters = sent[name].as_str()?.trim().chars().filter(|it| !it.is_control());
            Some(letters.take(MAX_TEXT_CHARS).collect::<String>()).filter(|it| !it.is_empty())
        };
        // An address that was cut or cleaned is not the one that the provider verified.
        let email = text("email").filter(|it| sent["email"].as_str().map(str::trim) == Some(it));
        let groups = groups(sent, groups_claim);
        if groups.as_ref().is_some_and(|it| it.len() > MAX_GROUPS) {
            refuse!("the provider names over {MAX_GROUPS} groups for one person");
        }
        Ok(Self {
            name: text("name").or_else(|| text("preferred_username")),
            email_verified: sent["email_verified"].as_bool().filter(|_| email.is_some()),
            email,
            hosted_domain: text("hd"),
            groups,
        })
    }

    pub fn lacks_any(&self) -> bool {
        self.name.is_none() || self.email_verified.is_none() || self.groups.is_none()
    }

    /// `more` must be about the same subject. Its word on another address does not count.
    pub fn completed_by(self, more: Self) -> Self {
        let is_same_address = self.email.as_ref().is_none_or(|own| {
            more.email.as_ref().is_some_and(|other| other.eq_ignore_ascii_case(own))
        });
        Self {
            name: self.name.or(more.name),
            email: self.email.or(more.email),
            email_verified: self.email_verified.or(more.email_verified.filter(|_| is_same_address)),
            hosted_domain: self.hosted_domain.or(more.hosted_domain),
            groups: self.groups.or(more.groups),
        }
    }

    /// For when userinfo failed: the name and the address stay as they were. `None` if the person had groups
    /// and these claims name none, since keeping them and dropping them could both be wrong.
    pub fn completed_by_earlier(self, earlier: Profile) -> Option<Self> {
        let Profile { name, email, email_verified, groups, .. } = earlier;
        let earlier = Self { name, email, email_verified: Some(email_verified), ..Self::default() };
        (self.groups.is_some() || groups.is_empty()).then(|| self.completed_by(earlier))
    }

    pub fn into_profile(self, issuer: &str, subject: &str) -> Profile {
        Profile {
            issuer: issuer.into(),
            subject: subject.into(),
            name: self.name,
            email: self.email,
            email_verified: self.email_verified == Some(true),
            groups: self.groups.unwrap_or_default(),
        }
    }
}

/// The claim is found by its whole name, or else by a path such as `realm_access.roles`.
fn groups(sent: &Value, claim: &str) -> Option<Vec<String>> {
    let nested = || claim.split('.').try_fold(sent, |claims, part| claims.get(part));
    match sent.get(claim).or_else(nested)? {
        Value::Array(all) => Some(all.iter().filter_map(Value::as_str).map(String::from).collect()),
        // Zitadel's roles, each with the organisations that grant it.
        Value::Object(roles) => {
            let is_granted = |by: &Value| by.as_object().is_some_and(|it| !it.is_empty());
            Some(roles.iter().filter(|it| is_granted(it.1)).map(|it| it.0.clone()).collect())
        }
        one => Some(vec![one.as_str()?.into()]),
    }
}
