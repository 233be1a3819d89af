//! Who may sign in at all.

use std::str::FromStr;

use super::OidcClaims;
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

    /// Also lets in the members of `group`.
    pub fn and_group(mut self, group: Option<String>) -> Self {
        self.0.extend(group.map(Rule::Group));
        self
    }

    /// The error says of each kind of rule which claim is missing, or does not fit.
    pub fn check(
        &self,
        claims: &OidcClaims,
        issuer: &str,
        groups_claim: &str,
    ) -> Result<(), String> {
        let mut reasons = Vec::new();
        for rule in &self.0 {
            match rule.check(claims, issuer, groups_claim) {
                Ok(()) => return Ok(()),
                Err(why) if reasons.contains(&why) => {}
                Err(why) => reasons.push(why),
            }
        }
        Err(reasons.join("; "))
    }

    /// What each rule asks of the claims. Any one is enough.
    pub fn needs(&self, issuer: &str, groups_claim: &str) -> Vec<String> {
        let need = |rule: &Rule| match rule {
            Rule::Everyone => "only an account at the provider".into(),
            Rule::Group(name) => format!("{name:?} in the claim {groups_claim}"),
            Rule::Domain(name) if issuer == GOOGLE => format!("the claim hd to be {name}"),
            Rule::Domain(name) => format!("an email at {name}, with email_verified true"),
            Rule::Address(address) => format!("the email {address}, with email_verified true"),
        };
        self.0.iter().map(need).collect()
    }

    pub fn reads_email(&self) -> bool {
        self.0.iter().any(|rule| matches!(rule, Rule::Domain(_) | Rule::Address(_)))
    }

    pub fn reads_groups(&self) -> bool {
        self.0.iter().any(|rule| matches!(rule, Rule::Group(_)))
    }
}

impl Rule {
    fn check(&self, claims: &OidcClaims, issuer: &str, groups_claim: &str) -> Result<(), String> {
        let missing = |claim: &str| format!("the claim {claim} is missing");
        let verified_email = || match (&claims.email, claims.email_verified) {
            (None, _) => Err(missing("email")),
            (_, None) => Err(missing("email_verified")),
            (_, Some(false)) => Err("the claim email_verified is false".into()),
            (Some(email), Some(true)) => Ok(email),
        };
        let (fits, claim, value) = match self {
            Self::Everyone => return Ok(()),
            Self::Group(name) => {
                let groups = claims.groups.as_ref().ok_or_else(|| missing(groups_claim))?;
                (groups.contains(name), groups_claim, &groups.join(", "))
            }
            Self::Domain(name) if issuer == GOOGLE => {
                let domain = claims.hosted_domain.as_ref().ok_or_else(|| missing("hd"))?;
                (domain.eq_ignore_ascii_case(name), "hd", domain)
            }
            Self::Domain(name) => {
                let email = verified_email()?;
                (
                    email.rsplit_once('@').is_some_and(|it| it.1.eq_ignore_ascii_case(name)),
                    "email",
                    email,
                )
            }
            Self::Address(address) => {
                let email = verified_email()?;
                (email.eq_ignore_ascii_case(address), "email", email)
            }
        };
        if fits {
            Ok(())
        } else {
            Err(format!("no rule allows the claim {claim}, which is [{value:.500}]"))
        }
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
