//! Shlink's REST API: its domains, and then its links with their rules.

use anyhow::{Context, Result, bail};
use linklet_core::domains::PublicUrl;
use linklet_setup::Settings;
use reqwest::{Method, header::LOCATION};
use serde_json::Value;

use super::listing::{Listing, Page, key_in};
use crate::client::api::{Api, in_path};

pub(super) struct Shlink {
    api: Api,
    key: String,
    domains: Option<Value>,
    /// Rules came with 4.0, but only from 4.3 on does the list say which links have any.
    may_have_rules: bool,
    pages_read: u64,
}

const KEY_VARIABLE: &str = "SHLINK_API_KEY";
const NOT_SHLINK: &str =
    "this is not a Shlink with version 3 of its API, which came with Shlink 3.3";
/// None of Shlink's orders is free of ties. Each has its own size of page, so that the pages part elsewhere.
const ORDERS: [(&str, u64); 4] = [
    ("shortCode-ASC", 500),
    ("dateCreated-DESC", 499),
    ("shortCode-DESC", 491),
    ("longUrl-ASC", 487),
];
const LINKS_TO_PROBE: usize = 5;

impl Shlink {
    pub(super) async fn at(url: &PublicUrl, settings: &Settings) -> Result<Self> {
        let (key, api) = (key_in(KEY_VARIABLE)?, Api::new(url.clone(), None, settings)?);
        let health = api.exchange(api.request(Method::GET, "/rest/health")).await?;
        let health: Value = health.json().await.unwrap_or_default();
        let may_have_rules = !health["version"].as_str().is_some_and(|it| it.starts_with("3."));
        let mut shlink = Self { api, key, domains: None, may_have_rules, pages_read: 0 };
        shlink.domains = Some(shlink.get("domains").await?.context(NOT_SHLINK)?);
        Ok(shlink)
    }

    /// Its API does not tell its mode, so this asks for some links in other letters. `HEAD` is no visit to Shlink.
    pub(super) async fn ignores_case(&self) -> Result<bool> {
        let newest = self.list("itemsPerPage=100&orderBy=dateCreated-DESC").await?.0;
        let probes = newest.iter().filter(|link| link["domain"].is_null()).filter_map(|link| {
            let code = link["shortCode"].as_str()?;
            let other =
                [code.to_uppercase(), code.to_lowercase()].into_iter().find(|it| it != code)?;
            let is_a_link = newest.iter().any(|it| it["shortCode"] == *other);
            Some((other, link["longUrl"].as_str()?)).filter(|_| !is_a_link)
        });
        for (code, target) in probes.take(LINKS_TO_PROBE) {
            let answer = self
                .api
                .exchange(self.api.to(Method::HEAD, &self.api.server().with_path(&code)))
                .await?;
            // An unknown code may be redirected too, and by chance to the same page.
            if answer.headers().get(LOCATION).is_some_and(|to| to == target)
                && !self.is_fallback(target)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_fallback(&self, target: &str) -> bool {
        self.domains
            .as_ref()
            .is_some_and(|all| all.to_string().contains(&Value::from(target).to_string()))
    }

    /// With its pagination.
    async fn list(&self, query: &str) -> Result<(Vec<Value>, Value)> {
        let mut answer = self.get(&format!("short-urls?{query}")).await?.context(NOT_SHLINK)?;
        let mut part = |path| answer.pointer_mut(path).map(Value::take).context(NOT_SHLINK);
        Ok((
            serde_json::from_value(part("/shortUrls/data")?).context(NOT_SHLINK)?,
            part("/shortUrls/pagination")?,
        ))
    }

    /// `None` for what is not there.
    async fn get(&self, path: &str) -> Result<Option<Value>> {
        let request = self.api.request(Method::GET, &format!("/rest/v3/{path}"));
        let answer = self.api.exchange(request.header("x-api-key", &self.key)).await?;
        match answer.status().as_u16() {
            200 => answer.json().await.context(NOT_SHLINK),
            401 | 403 => bail!("Shlink refuses the key in {KEY_VARIABLE}"),
            300..=399 => bail!(
                "it redirects to {:?}; give that address",
                answer.headers().get(LOCATION).context(NOT_SHLINK)?
            ),
            404 => Ok(None),
            status => bail!("Shlink answers {status} for {path}; run this again to go on"),
        }
    }
}

impl Listing for Shlink {
    const KEY: &[&str] = &["domain", "shortCode"];

    fn start(&mut self) -> Option<Value> {
        self.domains.take()
    }

    async fn page(&mut self, pass: usize) -> Result<Page> {
        let ((order, size), page) = (ORDERS[pass % ORDERS.len()], self.pages_read + 1);
        let (links, pagination) =
            self.list(&format!("page={page}&itemsPerPage={size}&orderBy={order}")).await?;
        let [pages, total] = ["pagesCount", "totalItems"].map(|name| pagination[name].as_u64());
        let is_last = page >= pages.context(NOT_SHLINK)? || links.is_empty();
        self.pages_read = if is_last { 0 } else { page };
        Ok(Page { links, total: is_last.then_some(total.context(NOT_SHLINK)?) })
    }

    /// Shlink lists the rules in the order in which it tries them.
    async fn complete(&self, mut link: Value) -> Result<Value> {
        if !link["hasRedirectRules"].as_bool().unwrap_or(self.may_have_rules) {
            return Ok(link);
        }
        let code = link["shortCode"].as_str().context(NOT_SHLINK)?;
        let code = code.split('/').map(|it| in_path(it).to_string()).collect::<Vec<_>>().join("/");
        let domain = link["domain"].as_str().map(|host| format!("?domain={}", in_path(host)));
        let rules = self
            .get(&format!("short-urls/{code}/redirect-rules{}", domain.unwrap_or_default()))
            .await?;
        link["redirectRules"] = rules.map(|mut it| it["redirectRules"].take()).unwrap_or_default();
        Ok(link)
    }
}
