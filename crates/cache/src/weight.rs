//! How much memory a held route takes.

use linklet_core::{
    links::{Code, Route},
    store::Weighed,
};

/// What an entry costs beside its text: the route, its place in the tables, and their slack.
const OVERHEAD: usize = 170;

pub(crate) fn weigh(code: &Code, route: Option<&Route>) -> usize {
    OVERHEAD + code.as_str().len() + route.map_or(0, Route::bytes)
}
