//! Who may sign in at all.

use std::str::FromStr;

use super::Profile;
use crate::{Invalid, refuse};

/// Someone whom any one rule fits is let in.
#[derive(Debug, Clone, PartialEq)]
pub struct Admission(Vec<Rule>);

#[derive(Debug, Clone, PartialEq)]
enum Rule {
    Everyone,
    Group(String),
    Domain(String),
    Address(String),
}

/// Anyone can open an account there under an address at work, and keep it after they have left.
const GOOGLE: &str = "https://accounts.google.com";

impl Admission {
    pub fn everyone() -> Self {
        Self(vec![Rule::Everyone])
    }

    /// `hosted_domain` is Google's claim `hd`, which only an organisation's own accounts have.
    pub fn admits(&self, profile: &Profile, hosted_domain: Option<&str>) -> bool {
        let email = profile.verified_email();
        let domain = match profile.issuer.as_str() {
            GOOGLE => hosted_domain,
            _ => email.and_then(|it| Some(it.rsplit_once('@')?.1)),
        };
        self.0.iter().any(|rule| match rule {
            Rule::Everyone => true,
            Rule::Group(name) => profile.groups.contains(name),
            Rule::Domain(name) => domain.is_some_and(|it| it.eq_ignore_ascii_case(name)),
            Rule::Address(address) => email.is_some_and(|it| it.eq_ignore_ascii_case(address)),
        })
    }
}

impl FromStr for Admission {
    type Err = Invalid;

    /// Only commas part the rules, since the name of a group may hold spaces.
    fn from_str(text: &str) -> Result<Self, Invalid> {
        let rule = |item: &str| match (item.strip_prefix("group:"), item.split_once('@')) {
            _ if item.eq_ignore_ascii_case("everyone") => Ok(Rule::Everyone),
            (Some(name), _) if !name.trim().is_empty() => Ok(Rule::Group(name.trim().into())),
            (None, Some((name, domain))) if domain.contains('.') && !item.contains([' ', '*']) => {
                Ok(if name.is_empty() {
                    Rule::Domain(domain.into())
                } else {
                    Rule::Address(item.into())
                })
            }
            _ => refuse!("{item:?} is not @example.com, an email address, group:NAME or everyone"),
        };
        let items = text.split(',').map(str::trim).filter(|item| !item.is_empty());
        items.map(rule).collect::<Result<_, _>>().map(Self)
    }
}
