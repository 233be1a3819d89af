//! How much memory a held route takes.

use linklet_core::links::{Code, Route};

/// What an entry costs beside its text: the route, its place in the tables, and their slack.
const OVERHEAD: usize = 170;

pub(crate) fn weigh(code: &Code, route: Option<&Route>) -> usize {
    let policy = route.and_then(|route| route.policy.as_ref()).map_or(0, |policy| policy.bytes());
    OVERHEAD + code.as_str().len() + route.map_or(0, |route| route.target.as_str().len()) + policy
}
