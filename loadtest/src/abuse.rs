//! What one owner can do to a service, within its limits. All of it aims at a process on loopback.

use std::{
    future::pending,
    io::{Cursor, Write},
};

use anyhow::{Result, ensure};
use axum::{Router, body::Bytes, http::StatusCode};
use futures_util::future::try_join_all;
use linklet_testkit::{ADMIN_KEY, Service, client};
use reqwest::{Client, Method};
use serde_json::{Map, Value, json};
use tokio::{
    io::AsyncWriteExt,
    net::{TcpListener, TcpStream},
};
use zip::{ZipWriter, write::SimpleFileOptions};

#[derive(Debug, Clone, Copy)]
pub(crate) enum Abuse {
    LongPaths,
    WideQueries,
    LargeLists,
    LargeEdits,
    LargeCreates,
    BadFiles,
    StalledUploads,
    UnreadAnswers,
    DryRuns,
    PasswordGuesses,
}

pub(crate) struct Abuser<'a> {
    linklet: &'a Service,
    client: Client,
    key: String,
}

const URL: &str = "https://example.com/";

impl Abuse {
    pub(crate) const ALL: [Self; 10] = [
        Self::LongPaths,
        Self::WideQueries,
        Self::LargeLists,
        Self::LargeEdits,
        Self::LargeCreates,
        Self::BadFiles,
        Self::StalledUploads,
        Self::UnreadAnswers,
        Self::DryRuns,
        Self::PasswordGuesses,
    ];
}

impl<'a> Abuser<'a> {
    /// Makes so many links near every size limit, and a webhook that refuses all of the owner's events.
    pub(crate) async fn prepare(linklet: &'a Service, large_links: usize) -> Result<Self> {
        let key = linklet.post("/v1/keys", json!({ "owner": "abuser", "role": "manager" }));
        let key = key.key(ADMIN_KEY).await.expect(201).field("key");
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let webhook = json!({ "url": format!("http://{}", listener.local_addr()?), "events": ["link.created", "link.updated"] });
        let refuse = Router::new().fallback(async |_: Bytes| StatusCode::UNPROCESSABLE_ENTITY);
        tokio::spawn(axum::serve(listener, refuse).into_future());
        linklet.post("/v1/webhooks", webhook).key(&key).await.expect(201);
        for link in [
            json!({ "alias": "go", "longUrl": format!("{URL}{}", "{path}".repeat(10)), "forwardPath": true }),
            json!({ "alias": "ruled", "longUrl": URL, "rules": rules(0) }),
            json!({ "alias": "locked", "longUrl": URL, "password": "right" }),
        ] {
            linklet.post("/v1/urls", link).key(&key).await.expect(201);
        }
        let link = json!({ "longUrl": long_url(8000), "tags": ["large"], "title": "t".repeat(1024), "rules": rules(1500) });
        for _ in 0..large_links.div_ceil(50) {
            let made = linklet
                .post("/v1/bulk", json!({ "items": vec![&link; 50.min(large_links)] }))
                .key(&key)
                .await;
            ensure!(made.items()[0]["code"].is_string(), "{:.300}", made.text());
        }
        Ok(Self { linklet, client: client(), key })
    }

    /// Ends only if the service takes no connection. The abuser's own requests may wait until they time out.
    pub(crate) async fn keep_doing(&self, abuses: &[Abuse]) -> Result<()> {
        try_join_all(abuses.iter().map(|abuse| self.keep_at(*abuse))).await.map(drop)
    }

    async fn keep_at(&self, abuse: Abuse) -> Result<()> {
        let get = |path: &str| (Method::GET, path.to_owned(), Bytes::new());
        let post = |path: &str, body: Vec<u8>| (Method::POST, path.to_owned(), body.into());
        let edit = |change: Value, dry_run: bool| {
            let body = json!({ "filter": { "tag": "large" }, "change": change, "dryRun": dry_run });
            post("/v1/bulk/edit", body.to_string().into())
        };
        let split = |bytes| json!({ "split": vec![json!({ "longUrl": long_url(bytes), "weight": 1 }); 10] });
        let (at_once, requests) = match abuse {
            Abuse::LongPaths => {
                (4, [3200, 60_000].map(|bytes| get(&format!("/go/{}", "x".repeat(bytes)))).into())
            }
            Abuse::WideQueries => {
                let keys: String = (0..8000).map(|key| format!("k{key}&")).collect();
                (4, vec![get(&format!("/ruled?{keys}"))])
            }
            Abuse::LargeLists => {
                (16, ["/v1/urls?limit=1000", "/v1/events?limit=1000", "/v1/export"].map(get).into())
            }
            Abuse::LargeEdits => (2, vec![edit(split(8000), false), edit(split(7999), false)]),
            Abuse::LargeCreates => {
                let rules =
                    vec![json!({ "when": { "language": vec!["de"; 20] }, "longUrl": URL }); 50];
                let items = vec![json!({ "longUrl": URL, "rules": rules }); 1000];
                (4, vec![post("/v1/bulk", json!({ "items": items }).to_string().into())])
            }
            Abuse::BadFiles => {
                let open_quote = format!("url,title\n{URL},\"{}", "x".repeat(10_000_000));
                (
                    2,
                    vec![
                        post("/v1/import", bloated_workbook()?),
                        post("/v1/import", open_quote.into()),
                    ],
                )
            }
            Abuse::StalledUploads => return self.stall(&["POST /v1/bulk"], 10 << 20).await,
            Abuse::UnreadAnswers => {
                return self.stall(&["GET /v1/qr?tag=large", "GET /v1/urls?limit=1000"], 0).await;
            }
            Abuse::DryRuns => (2, vec![edit(split(7000), true)]),
            Abuse::PasswordGuesses => {
                (16, (0..100).map(|it| post("/locked", format!("password={it}").into())).collect())
            }
        };
        // Only admins may import.
        let key = if matches!(abuse, Abuse::BadFiles) { ADMIN_KEY } else { &self.key };
        let send_again_and_again = async |first: usize| {
            for (method, path, body) in requests.iter().cycle().skip(first) {
                let request = self.client.request(method.clone(), self.linklet.url() + path);
                match request.bearer_auth(key).body(body.clone()).send().await {
                    Ok(mut answer) => while let Ok(Some(_)) = answer.chunk().await {},
                    Err(error) => ensure!(!error.is_connect(), error),
                }
            }
            anyhow::Ok(())
        };
        try_join_all((0..at_once).map(send_again_and_again)).await.map(drop)
    }

    /// Sends each head 32 times, and then neither sends nor reads.
    async fn stall(&self, requests: &[&str], body_bytes: usize) -> Result<()> {
        let mut open = Vec::new();
        for request in requests.repeat(32) {
            let head = format!(
                "{request} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}\r\nContent-Length: {body_bytes}\r\n\r\n",
                self.key
            );
            let stream = open.push_mut(TcpStream::connect(("127.0.0.1", self.linklet.port)).await?);
            stream.write_all(head.as_bytes()).await?;
        }
        pending().await
    }
}

fn long_url(bytes: usize) -> String {
    format!("{URL:x<bytes$}")
}

/// As many rules and query keys as a link may have. None matches, by its last key.
fn rules(url_bytes: usize) -> Vec<Value> {
    let keys = (0..19).map(|key| format!("k{key}")).chain(["z".into()]);
    let query: Map<_, _> = keys.map(|key| (key, true.into())).collect();
    vec![json!({ "when": { "query": query }, "longUrl": long_url(url_bytes) }); 50]
}

/// A small file with three million texts.
fn bloated_workbook() -> Result<Vec<u8>> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file("xl/sharedStrings.xml", SimpleFileOptions::default())?;
    zip.write_all(format!("<sst>{}</sst>", "<si><t/></si>".repeat(3_000_000)).as_bytes())?;
    Ok(zip.finish()?.into_inner())
}
