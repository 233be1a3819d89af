//! A visit's query, as rules ask about it.

use std::{borrow::Cow, cell::OnceCell};

use foldhash::HashSet;
use url::form_urlencoded;

/// It is parsed once, when the first rule asks, so rules and a query cost their sum and not their product.
pub(super) struct Query<'a> {
    text: &'a str,
    parsed: OnceCell<Parsed<'a>>,
}

struct Parsed<'a> {
    keys: HashSet<Cow<'a, str>>,
    pairs: HashSet<(Cow<'a, str>, Cow<'a, str>)>,
}

impl<'a> Query<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { text, parsed: OnceCell::new() }
    }

    /// `None` is any value.
    pub(super) fn has(&self, key: &str, value: Option<&str>) -> bool {
        let Parsed { keys, pairs } = self.parsed.get_or_init(|| {
            let pairs: HashSet<_> = form_urlencoded::parse(self.text.as_bytes()).collect();
            Parsed { keys: pairs.iter().map(|(key, _)| key.clone()).collect(), pairs }
        });
        match value {
            Some(value) => pairs.contains(&(key.into(), value.into())),
            None => keys.contains(key),
        }
    }
}
