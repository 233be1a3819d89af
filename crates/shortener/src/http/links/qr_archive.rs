//! `GET /v1/qr`.

use std::{
    collections::HashSet,
    io::{Cursor, Write},
    time::{Duration, Instant},
};

use axum::{
    extract::State,
    http::header::{CONTENT_DISPOSITION, CONTENT_TYPE},
    response::IntoResponse,
};
use linklet_app::{Context, Failure, links::Search};
use linklet_core::{domains::PublicUrl, links::Link, store::Weighed};
use linklet_serve::{Kind, Problem};
use linklet_transfer::to_csv;
use serde::Deserialize;
use tokio::task::spawn_blocking;
use utoipa::IntoParams;
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

use super::qr::{Format, check_size, draw};
use crate::http::{
    api::{Api, Shared},
    body::File,
    budget::MAX_BODY_BYTES,
    caller::Caller,
    params::Query,
    problem::Result,
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(crate) struct ArchiveQuery {
    /// In any case.
    #[param(min_length = 1)]
    tag: String,
    /// Only links on this domain. Without it, those on all.
    domain: Option<String>,
    /// For admins: another owner, or `*` for all links.
    owner: Option<String>,
    #[param(inline, required = false)]
    #[serde(default)]
    format: Format,
    /// The width of each in pixels, with the margin.
    #[param(minimum = 64, maximum = 4096)]
    size: Option<usize>,
}

const MAX_LINKS: usize = 5000;
const MAX_BYTES: usize = 48 << 20;
const SEARCH_TIME: Duration = Duration::from_secs(10);

/// Get the QR codes of a tag's links, as one ZIP archive
///
/// Its `links.csv` says which file is which link.
#[utoipa::path(get, path = "/v1/qr", operation_id = "getQrCodes", tag = "links", params(ArchiveQuery),
    responses((status = 200, description = "Of up to 5,000 links that are not deleted",
        content((File = "application/zip"), (File = "application/octet-stream")))))]
pub(crate) async fn archive(
    State(api): Shared,
    Caller(cx, _): Caller,
    Query(ArchiveQuery { tag, domain, owner, format, size }): Query<ArchiveQuery>,
) -> Result<impl IntoResponse> {
    check_size(size)?;
    if tag.is_empty() {
        return Err(Failure::invalid("tag", "must be given").into());
    }
    let links = api.find_all(&cx, api.search_all(domain, Some(tag), owner).await?).await?;
    // It takes turns with large bulk requests, since it needs as much memory and time.
    let turn = api.budget.start_work(&cx, MAX_BODY_BYTES).await?;
    let packed =
        spawn_blocking(move || (pack(&links, &api.public_url, format, size), turn).0).await;
    let headers = [
        (CONTENT_TYPE, "application/zip"),
        (CONTENT_DISPOSITION, "attachment; filename=\"qr-codes.zip\""),
    ];
    Ok((headers, packed.map_err(failed)??))
}

impl Api {
    async fn find_all(&self, cx: &Context, mut search: Search) -> Result<Vec<Link>, Failure> {
        let (mut links, mut bytes, started) = (Vec::new(), 0, Instant::now());
        search.limit = 1000;
        loop {
            let page = self.app.links.find(cx, search.clone()).await?;
            for link in page.links {
                let (target, title) = (link.target.clone(), link.title.clone());
                bytes += links
                    .push_mut(Link { target, title, tags: Vec::new(), ..link.into_outline() })
                    .bytes();
            }
            check_bytes(bytes)?;
            search.before = page.next;
            if links.len() > MAX_LINKS || started.elapsed() > SEARCH_TIME {
                let why = format!(
                    "An archive may have {MAX_LINKS} links, found within {SEARCH_TIME:?}. Name an owner or a domain, or use another tag."
                );
                return Err(Failure::TooWide(why));
            }
            if search.before.is_none() && links.is_empty() {
                return Err(Failure::invalid("tag", "is on none of these links"));
            }
            if search.before.is_none() {
                return Ok(links);
            }
        }
    }
}

fn pack(
    links: &[Link],
    public_url: &PublicUrl,
    format: Format,
    size: Option<usize>,
) -> Result<Vec<u8>> {
    let (mut zip, mut taken) = (ZipWriter::new(Cursor::new(Vec::new())), HashSet::new());
    let mut bytes = 0;
    let mut add = |name: &str, content: &[u8]| -> Result<()> {
        bytes += content.len();
        check_bytes(bytes)?;
        zip.start_file(
            name,
            SimpleFileOptions::default().compression_method(CompressionMethod::Stored),
        )
        .map_err(failed)?;
        Ok(zip.write_all(content).map_err(failed)?)
    };
    let mut index = vec![["file", "shortUrl", "longUrl", "title"].map(String::from).to_vec()];
    for link in links {
        let (short_url, stem) = (public_url.short_url(&link.code), file_stem(link));
        let ending = if matches!(format, Format::Svg) { "svg" } else { "png" };
        let mut names = (1..).map(|n| {
            if n == 1 { format!("{stem}.{ending}") } else { format!("{stem} ({n}).{ending}") }
        });
        // Windows and macOS take names that differ only in case for the same.
        let name = names.find(|name| taken.insert(name.to_lowercase())).unwrap_or_default();
        add(&name, &draw(&short_url, format, size)?)?;
        let title = link.title.as_ref().map(ToString::to_string).unwrap_or_default();
        index.push(vec![name, short_url, link.target.to_string(), title]);
    }
    add("links.csv", &to_csv(index).map_err(failed)?)?;
    Ok(zip.finish().map_err(failed)?.into_inner())
}

fn check_bytes(bytes: usize) -> Result<(), Failure> {
    let why = || {
        format!(
            "An archive may have {MAX_BYTES} bytes. Ask for fewer links, a smaller size or SVG."
        )
    };
    if bytes > MAX_BYTES { Err(Failure::TooWide(why())) } else { Ok(()) }
}

/// A code may hold slashes, and whatever else an import brought.
fn file_stem(link: &Link) -> String {
    let is_safe = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_' | '.' | '@');
    let stem: String =
        link.code.as_str().chars().take(60).map(|c| if is_safe(c) { c } else { '_' }).collect();
    if stem.starts_with(['.', '-']) { format!("_{stem}") } else { stem }
}

fn failed(error: impl std::fmt::Display) -> Problem {
    Problem::new(Kind::Internal, format!("No archive: {error}."))
}
