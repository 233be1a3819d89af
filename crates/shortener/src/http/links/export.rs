//! `GET /v1/export`.

use axum::{
    BoxError,
    body::Body,
    extract::State,
    http::header::{CONTENT_DISPOSITION, CONTENT_TYPE},
    response::IntoResponse,
};
use futures_util::{StreamExt, stream};
use linklet_app::{Context, Failure, links::Search};
use linklet_core::store::StoreError;
use linklet_transfer::Table;
use tokio::runtime::Handle;

use super::list::ListQuery;
use crate::http::{
    api::{Api, Shared},
    caller::Caller,
    params::Query,
    problem::Result,
};

const PAGE: usize = 1000;

/// Export a list as CSV
///
/// All links that the same list would give, in the columns of `linklet export`. If the store fails
/// halfway, or cannot read a link's clicks, the answer breaks off.
#[utoipa::path(get, path = "/v1/export", operation_id = "exportLinks", tag = "links", params(ListQuery),
    responses((status = 200, description = "Safe to open in a spreadsheet", body = String, content_type = "text/csv")))]
pub(crate) async fn export(
    State(api): Shared,
    Caller(cx, _): Caller,
    Query(query): Query<ListQuery>,
) -> Result<impl IntoResponse> {
    let search = Search { limit: PAGE, ..api.search(query).await? };
    // Before the status is sent, so that a refusal is an ordinary problem.
    let (start, next) = page(&api, &cx, search, true).await?;
    // On the API's threads, wherever the answer is written.
    let threads = Handle::current();
    let rest = stream::try_unfold(next, move |next| {
        let (api, cx) = (api.clone(), cx.clone());
        let page =
            next.map(|search| threads.spawn(async move { page(&api, &cx, search, false).await }));
        async move {
            let Some(page) = page else { return Ok::<_, BoxError>(None) };
            Ok(Some(page.await??))
        }
    });
    let headers = [
        (CONTENT_TYPE, "text/csv; charset=utf-8"),
        (CONTENT_DISPOSITION, "attachment; filename=\"links.csv\""),
    ];
    Ok((headers, Body::from_stream(stream::iter([Ok(start)]).chain(rest))))
}

/// Some rows, and the search for the next ones.
async fn page(
    api: &Api,
    cx: &Context,
    search: Search,
    is_first: bool,
) -> Result<(Vec<u8>, Option<Search>), Failure> {
    let page = api.app.links.find(cx, search.clone()).await?;
    let totals = api.app.stats.all_clicks_of(&page.links).await?;
    let left = api.app.links.visits_left(&page.links).await?;
    // Without a byte-order mark, Excel reads the file in the system's own encoding.
    let mut rows = Vec::from(if is_first { "\u{feff}" } else { "" });
    let mut write = || {
        let (out, public_url) = (&mut rows, &api.public_url);
        let mut table =
            if is_first { Table::new(out, public_url)? } else { Table::continued(out, public_url) };
        page.links.iter().zip(&totals).try_for_each(|(link, clicks)| {
            table.write(
                &api.app.domains.with_audience(link.clone()),
                *clicks,
                left.get(&link.id).copied(),
            )
        })?;
        table.finish()
    };
    write().map_err(|why| StoreError::Internal(why.to_string()))?;
    Ok((rows, page.next.map(|before| Search { before: Some(before), ..search })))
}
