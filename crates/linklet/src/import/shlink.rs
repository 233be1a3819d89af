//! Shlink's REST API, read as one file: its domains, and then its links, page after page.

use std::{
    env,
    io::{self, Cursor, Read},
};

use anyhow::{Context, Result, bail, ensure};
use linklet_core::domains::PublicUrl;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Method, header::LOCATION};
use serde_json::Value;
use tokio::runtime::Handle;

use crate::client::api::Api;

pub(super) struct ShlinkPages {
    api: Api,
    key: String,
    /// The next to fetch. Page 0 is the domains.
    next: Option<u64>,
    unread: Cursor<Vec<u8>>,
    /// Links that Shlink has listed so far, and that it first said it has.
    seen: u64,
    expected: Option<u64>,
}

const KEY_VARIABLE: &str = "SHLINK_API_KEY";
const LINKS_PER_PAGE: u64 = 500;

impl ShlinkPages {
    pub(super) fn of(url: &PublicUrl) -> Result<Self> {
        let key = env::var(KEY_VARIABLE).unwrap_or_default().trim().to_owned();
        ensure!(!key.is_empty(), "put an API key of that Shlink in {KEY_VARIABLE}");
        let api = Api::new(url.clone(), None)?;
        Ok(Self { api, key, next: Some(0), unread: Cursor::default(), seen: 0, expected: None })
    }

    async fn fetch(&mut self, page: u64) -> Result<Vec<u8>> {
        if page == 0 {
            self.next = Some(1);
            return Ok(self.get("domains").await?.to_string().into());
        }
        // Oldest first, so that a link which is made meanwhile moves no other to another page.
        let query = format!("page={page}&itemsPerPage={LINKS_PER_PAGE}&orderBy=dateCreated-ASC");
        let answer = self.get(&format!("short-urls?{query}")).await?;
        let (list, pagination) = (&answer["shortUrls"]["data"], &answer["shortUrls"]["pagination"]);
        let (links, pages) =
            list.as_array().zip(pagination["pagesCount"].as_u64()).context(NOT_SHLINK)?;
        self.next = (page < pages && !links.is_empty()).then_some(page + 1);
        self.seen += links.len() as u64;
        self.expected = self.expected.or(pagination["totalItems"].as_u64());
        let mut links = links.clone();
        for link in links.iter_mut().filter(|link| link["hasRedirectRules"] == true) {
            link["redirectRules"] = self.rules_of(link).await?;
        }
        Ok(Value::from(links).to_string().into())
    }

    /// Shlink lists them in the order in which it tries them.
    async fn rules_of(&self, link: &Value) -> Result<Value> {
        let escaped = |text| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
        let code = link["shortCode"].as_str().context(NOT_SHLINK)?;
        let code = code.split('/').map(escaped).collect::<Vec<_>>().join("/");
        let domain = link["domain"].as_str().map(|host| format!("?domain={}", escaped(host)));
        let path = format!("short-urls/{code}/redirect-rules{}", domain.unwrap_or_default());
        Ok(self.get(&path).await?["redirectRules"].take())
    }

    async fn get(&self, path: &str) -> Result<Value> {
        let request = self.api.request(Method::GET, &format!("/rest/v3/{path}"));
        let answer = self.api.exchange(request.header("x-api-key", &self.key)).await?;
        match answer.status().as_u16() {
            200 => answer.json().await.context(NOT_SHLINK),
            401 | 403 => bail!("Shlink refuses the key in {KEY_VARIABLE}"),
            300..=399 => bail!(
                "it redirects to {:?}; give that address",
                answer.headers().get(LOCATION).context(NOT_SHLINK)?
            ),
            404 => bail!(NOT_SHLINK),
            status => bail!("Shlink answers {status} for {path}; run this again to go on"),
        }
    }
}

const NOT_SHLINK: &str =
    "this is not a Shlink with version 3 of its API, which came with Shlink 3.3";

/// It blocks, so it is for a thread of its own.
impl Read for ShlinkPages {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.position() == self.unread.get_ref().len() as u64 {
            if let Some(page) = self.next {
                let fetched = Handle::current().block_on(self.fetch(page));
                self.unread =
                    Cursor::new(fetched.map_err(|why| io::Error::other(format!("{why:#}")))?);
            } else if Some(self.seen) < self.expected {
                return Err(io::Error::other(
                    "links were deleted meanwhile, so others may have been missed; run this again",
                ));
            }
        }
        self.unread.read(buffer)
    }
}
