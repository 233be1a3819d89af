//! A file that arrives in parts, since a gateway limits a request. The parts wait in the store, so that
//! each may reach another shortener.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD as BASE64};
use linklet_core::{
    Digest, Time,
    store::{Record, Recorded, StoreError},
};
use serde::{Deserialize, Serialize};

use tokio::time::{Instant, sleep};

use super::outages::PAUSE;
use crate::{App, Context, Failure, Result, access::Action, jobs::Step};

/// Small enough to arrive in time over a slow line.
pub const PART_BYTES: usize = 1 << 20;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Upload {
    id: String,
    party: String,
    started_at: Time,
    /// It is raised before a part is written, so that none is ever left behind.
    pub parts: u32,
    /// Set before its parts are removed, so that a part which arrives meanwhile removes itself.
    is_ending: bool,
}

impl Recorded for Upload {
    const KIND: &str = "upload";
}

const PART: &str = "upload-part";
const MAX_PARTS: u32 = 1 << 10;
const MAX_PARTS_OF_ADMINS: u32 = 1 << 16;
/// One more ends the oldest.
const MAX_PER_PARTY: usize = 4;
const KEPT: Duration = Duration::from_hours(24);

impl App {
    /// Parts come in order, from 0. One that is sent again is left as it is.
    pub async fn add_part(
        &self,
        cx: &Context,
        name: &str,
        number: u32,
        bytes: &[u8],
    ) -> Result<()> {
        self.access.authorize(cx, Action::Upload)?;
        let most = if cx.is_admin() { MAX_PARTS_OF_ADMINS } else { MAX_PARTS };
        if number >= most {
            return Err(Failure::invalid(
                "part",
                format!("is one too many; a file may have {most} parts of 1 MiB"),
            ));
        }
        let id = id_of(cx, name);
        let counted = |old: Option<Upload>| {
            let new = || Upload {
                id: id.clone(),
                party: cx.party(),
                started_at: self.now(),
                parts: 0,
                is_ending: false,
            };
            let upload = old.unwrap_or_else(new);
            if upload.is_ending {
                return Err(ended());
            } else if number > upload.parts {
                return Err(Failure::invalid(
                    "part",
                    format!("must be {}, which is the next", upload.parts),
                ));
            }
            Ok(Some(Upload { parts: upload.parts.max(number + 1), ..upload }))
        };
        let upload = self.records.write(&id, counted).await?.ok_or_else(Failure::contended)?;
        if number == 0 {
            let mut others =
                self.records.all(|it: &Upload| it.party == upload.party && it.id != id).await?;
            others.sort_by_key(|it| it.started_at);
            for oldest in others.iter().rev().skip(MAX_PER_PARTY - 1) {
                self.remove_upload(oldest).await?;
            }
        }
        self.put_part(&upload, number, Some(format!("\"{}\"", BASE64.encode(bytes)))).await?;
        let now = self.records.get::<Upload>(&id).await?;
        if now.is_some_and(|it| it.started_at == upload.started_at && !it.is_ending) {
            return Ok(());
        }
        self.put_part(&upload, number, None).await.and(Err(ended()))
    }

    pub async fn upload(&self, cx: &Context, name: &str) -> Result<Upload> {
        self.records
            .get::<Upload>(&id_of(cx, name))
            .await?
            .filter(|it| !it.is_ending)
            .ok_or_else(ended)
    }

    pub async fn read_part(&self, upload: &Upload, number: u32) -> Result<Vec<u8>> {
        let (id, started) = (upload.id_of_part(number), Instant::now());
        let json = loop {
            match self.records.store.record(PART, &id).await {
                Err(StoreError::Unavailable(_)) if self.is_patient(started) => sleep(PAUSE).await,
                found => break found?.and_then(|it| it.json),
            }
        };
        let bytes = json.and_then(|json| BASE64.decode(json.trim_matches('"')).ok());
        bytes.ok_or_else(|| {
            Failure::invalid("upload", format!("lacks part {number}; send the file again"))
        })
    }

    pub async fn remove_upload(&self, upload: &Upload) -> Result<()> {
        let is_same = |it: &Upload| it.started_at == upload.started_at;
        let end = |now: Option<Upload>| {
            Ok(now.map(|it| Upload { is_ending: it.is_ending || is_same(&it), ..it }))
        };
        let Some(ending) = self.records.write(&upload.id, end).await?.filter(is_same) else {
            return Ok(());
        };
        for number in 0..ending.parts {
            self.put_part(&ending, number, None).await?;
        }
        self.records.write(&upload.id, |now| Ok(now.filter(|it| !is_same(it)))).await.map(drop)
    }

    pub(crate) async fn remove_old_uploads(self) -> Result<Step> {
        for old in self.records.all(|it: &Upload| it.started_at + KEPT < self.now()).await? {
            self.remove_upload(&old).await?;
        }
        Ok(Step::CaughtUp(Duration::from_hours(1)))
    }

    /// `None` removes it.
    async fn put_part(&self, upload: &Upload, number: u32, json: Option<String>) -> Result<()> {
        let first = upload.started_at.millis();
        let expected = json.is_none().then_some(first);
        let version = first + i64::from(json.is_none());
        let record = Record { kind: PART, id: upload.id_of_part(number), version, json };
        match self.records.store.put_record(record, expected, None).await {
            Err(StoreError::Conflict) => Ok(()),
            written => Ok(written?),
        }
    }
}

impl Upload {
    fn id_of_part(&self, number: u32) -> String {
        format!("{} {} {number}", self.id, self.started_at.millis())
    }
}

fn ended() -> Failure {
    Failure::invalid("upload", "is not one of yours, or has been imported; send the file again")
}

/// Only the caller who began an upload can name it.
fn id_of(cx: &Context, name: &str) -> String {
    Digest::of(&[cx.to_string().as_bytes(), name.as_bytes()]).to_string()
}
