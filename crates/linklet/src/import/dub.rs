//! Dub's API: the links that are in no folder, and then those of each folder, archived ones too.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use linklet_core::domains::PublicUrl;
use linklet_setup::Settings;
use reqwest::{Method, StatusCode};
use serde_json::Value;
use tokio::time::sleep;

use super::listing::{Listing, Page, key_in};
use crate::client::api::Api;

pub(super) struct Dub {
    api: Api,
    /// The first is `None`, for the links that are in no folder.
    folders: Vec<Option<String>>,
    at: Position,
}

#[derive(Default)]
struct Position {
    folder: usize,
    pages_read: u64,
    last_id: Option<String>,
    /// Dub limits the number of a page, and then goes on only from an id.
    is_past_pages: bool,
    total: u64,
}

pub(super) const ADDRESS: &str = "https://api.dub.co";
const KEY_VARIABLE: &str = "DUB_API_KEY";
const NOT_DUB: &str = "this is not Dub's API";
const LINKS_PER_PAGE: usize = 100;
const FOLDERS_PER_PAGE: usize = 50;
/// Its rate limit is by the minute, and some releases give a time where `Retry-After` needs seconds.
const PAUSE: Duration = Duration::from_secs(10);
const PAUSES: usize = 12;

impl Dub {
    pub(super) async fn at(url: &PublicUrl, settings: &Settings) -> Result<Self> {
        let api = Api::new(url.clone(), Some(key_in(KEY_VARIABLE)?), settings)?;
        let mut dub = Self { api, folders: vec![None], at: Position::default() };
        for page in 1.. {
            let query = [("page", page.to_string()), ("pageSize", FOLDERS_PER_PAGE.to_string())];
            let folders = match dub.get("/folders", &query).await? {
                Ok(folders) => folders.as_array().cloned().context(NOT_DUB)?,
                // A plan without folders, or a release from before them.
                Err((StatusCode::FORBIDDEN, why)) if why.contains("plan") => break,
                Err((StatusCode::NOT_FOUND, _)) => break,
                Err((status, why)) => bail!("Dub answers {status} for its folders: {why}"),
            };
            dub.folders
                .extend(folders.iter().filter_map(|it| Some(Some(it["id"].as_str()?.to_owned()))));
            if folders.len() < FOLDERS_PER_PAGE {
                break;
            }
        }
        Ok(dub)
    }

    /// The inner error is Dub's refusal.
    async fn get(
        &self,
        path: &str,
        query: &[(&str, String)],
    ) -> Result<Result<Value, (StatusCode, String)>> {
        for _ in 0..PAUSES {
            let answer =
                self.api.exchange(self.api.request(Method::GET, path).query(query)).await?;
            match answer.status() {
                StatusCode::OK => return answer.json().await.map(Ok).context(NOT_DUB),
                StatusCode::UNAUTHORIZED => bail!("Dub refuses the key in {KEY_VARIABLE}"),
                StatusCode::TOO_MANY_REQUESTS => sleep(PAUSE).await,
                status => {
                    let refusal: Value = answer.json().await.unwrap_or_default();
                    return Ok(Err((
                        status,
                        refusal["error"]["message"].as_str().unwrap_or(NOT_DUB).into(),
                    )));
                }
            }
        }
        bail!("Dub's rate limit does not lift; run this again when other programs use the key less")
    }
}

impl Listing for Dub {
    const KEY: &[&str] = &["id"];

    fn start(&mut self) -> Option<Value> {
        None
    }

    async fn page(&mut self, pass: usize) -> Result<Page> {
        let folder = self.folders[self.at.folder].clone().map(|id| ("folderId", id));
        let filter: Vec<_> = [("showArchived", "true".into())].into_iter().chain(folder).collect();
        let refused = |(status, why)| anyhow::anyhow!("Dub answers {status}: {why}");
        let links = loop {
            let place = match self.at.last_id.clone().filter(|_| self.at.is_past_pages) {
                Some(id) => ("startingAfter", id),
                None => ("page", (self.at.pages_read + 1).to_string()),
            };
            let order = ("sortOrder", ["asc", "desc"][pass % 2].into());
            let query =
                [&filter[..], &[place, order, ("pageSize", LINKS_PER_PAGE.to_string())]].concat();
            match self.get("/links", &query).await? {
                Err((status, _))
                    if status.is_client_error()
                        && self.at.pages_read > 0
                        && !self.at.is_past_pages =>
                {
                    self.at.is_past_pages = true;
                }
                links => {
                    break serde_json::from_value::<Vec<Value>>(links.map_err(refused)?)
                        .context(NOT_DUB)?;
                }
            }
        };
        if links.len() == LINKS_PER_PAGE {
            self.at.pages_read += 1;
            self.at.last_id = links.last().and_then(|it| it["id"].as_str()).map(str::to_owned);
            return Ok(Page { links, total: None });
        }
        let count =
            self.get("/links/count", &filter).await?.map_err(refused)?.as_u64().context(NOT_DUB)?;
        let (folder, total) = (self.at.folder + 1, self.at.total + count);
        let is_last = folder == self.folders.len();
        self.at = if is_last {
            Position::default()
        } else {
            Position { folder, total, ..Position::default() }
        };
        Ok(Page { links, total: is_last.then_some(total) })
    }

    async fn complete(&self, link: Value) -> Result<Value> {
        Ok(link)
    }
}
