//! A link, its names and its options, and what a visitor to it is owed.

mod alias;
mod audience;
mod card;
mod changes;
mod code;
mod decide;
mod id;
mod lifetimes;
mod link;
mod mistakes;
mod names;
pub mod options;
mod password;
mod policy;
mod query;
mod remnant;
pub mod reserved;
mod route;
mod rules;
mod short_url;
mod sizes;
mod state;
mod status;
mod store;
mod stored_policy;
mod target_ids;
mod target_rules;
mod tickets;
mod visitor;

pub use self::{
    alias::Alias,
    audience::{Audience, TeamId},
    card::Card,
    changes::{link_changes, link_field},
    code::{Alphabet, Code, CodeStyle},
    decide::{Choice, Decision, Intent, Prompt, Visit, decide, destinations},
    id::LinkId,
    lifetimes::{Expiry, Lifetimes, Retention},
    link::Link,
    names::MAX_NAMES,
    password::{Password, PasswordHash},
    policy::{MAX_NAMES_BELOW, Policy},
    remnant::FREE_NAME_KEPT,
    route::{Route, Verdict},
    rules::{MAX_RULES, MAX_SHARES, Rule, Share, When},
    sizes::{MAX_PLACEHOLDERS, MAX_QUERY_KEYS, MAX_RULE_VALUES},
    state::State,
    status::RedirectStatus,
    store::{ChangedRoutes, LinkStore, Position, Replacement, Routes, Scope, VisitCounts},
    stored_policy::StoredPolicy,
    target_ids::{MAIN_TARGET, number_targets},
    target_rules::{Schemes, TargetRules},
    tickets::{Admission, Spending, Ticket, VisitCount},
    visitor::{Country, Device, Language, System, Visitor},
};
