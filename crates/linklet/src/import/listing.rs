//! Another shortener's list of links, read as one file of JSON.
//!
//! Pages shift while they are read, and an order need not be the same from one page to the next. So a list of
//! several pages is read again in another order, and each link is given when it is first seen.

use std::{
    collections::HashSet,
    hash::{BuildHasher, RandomState},
    io::{self, Cursor, Read},
};

use anyhow::{Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::Value;
use tokio::runtime::Handle;

pub(super) trait Listing {
    /// The fields that tell a link from all others.
    const KEY: &[&str];

    /// What comes before the links.
    fn start(&mut self) -> Option<Value>;

    /// The next page of this pass through the list, counted from 0. After the last, the next pass begins.
    async fn page(&mut self, pass: usize) -> Result<Page>;

    /// Adds what the list leaves out.
    async fn complete(&self, link: Value) -> Result<Value>;
}

pub(super) struct Page {
    pub(super) links: Vec<Value>,
    /// On the last page, how many links the source now counts.
    pub(super) total: Option<u64>,
}

pub(super) struct Pages<L> {
    listing: L,
    /// `None` once all is read.
    pass: Option<usize>,
    pages: usize,
    seen: HashSet<u64>,
    hasher: RandomState,
    unread: Cursor<Vec<u8>>,
}

const MAX_PASSES: usize = 4;
const CALLS_AT_ONCE: usize = 4;

impl<L: Listing> Pages<L> {
    pub(super) fn of(mut listing: L) -> Self {
        let unread =
            Cursor::new(listing.start().map(|it| it.to_string().into()).unwrap_or_default());
        Self {
            listing,
            pass: Some(0),
            pages: 0,
            seen: HashSet::new(),
            hasher: RandomState::new(),
            unread,
        }
    }

    async fn fetch(&mut self, pass: usize) -> Result<Vec<u8>> {
        let Page { mut links, total } = self.listing.page(pass).await?;
        links.retain(|link| {
            let key: Vec<_> = L::KEY.iter().map(|field| link[field].as_str()).collect();
            self.seen.insert(self.hasher.hash_one(key))
        });
        self.pages += 1;
        if let Some(total) = total {
            let seen = self.seen.len() as u64;
            let is_done = seen >= total && (pass > 0 || self.pages == 1);
            ensure!(
                is_done || pass + 1 < MAX_PASSES,
                "it counts {total} links, but lists only {seen}; run this again"
            );
            self.pass = (!is_done).then_some(pass + 1);
        }
        let whole =
            stream::iter(links).map(|link| self.listing.complete(link)).buffered(CALLS_AT_ONCE);
        Ok(Value::Array(whole.try_collect().await?).to_string().into())
    }
}

/// It blocks, so it is for a thread of its own.
impl<L: Listing> Read for Pages<L> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(pass) =
            self.pass.filter(|_| self.unread.position() == self.unread.get_ref().len() as u64)
        {
            let fetched = Handle::current().block_on(self.fetch(pass));
            self.unread = Cursor::new(fetched.map_err(|why| io::Error::other(format!("{why:#}")))?);
        }
        self.unread.read(buffer)
    }
}

pub(super) fn key_in(variable: &str) -> Result<String> {
    let key = std::env::var(variable).unwrap_or_default().trim().to_owned();
    ensure!(!key.is_empty(), "put its API key in {variable}");
    Ok(key)
}
