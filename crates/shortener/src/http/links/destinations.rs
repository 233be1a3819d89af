//! `GET /v1/urls/{code}/destinations`.

use axum::{Json, extract::State};
use linklet_app::{Failure, links::View};
use linklet_core::{
    Unfit,
    links::{Visit, destinations},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::http::{
    api::Shared,
    caller::Caller,
    params::{CodeInPath, Query},
    problem::Result,
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(crate) struct VisitQuery {
    /// The link's domain, unless it is the default one.
    domain: Option<String>,
    /// What follows the code and a slash in the short URL, as it is written there.
    path: Option<String>,
    /// What follows the `?` there.
    query: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Destinations {
    /// One, or else those of the link's split.
    items: Vec<Destination>,
    /// Rules send some visitors to yet other places.
    has_rules: bool,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Destination {
    long_url: String,
    weight: u32,
}

/// See where a short URL leads
///
/// For whoever may read the link. It follows a split, and a path or a query that the link forwards.
#[utoipa::path(get, path = "/v1/urls/{code}/destinations", operation_id = "getDestinations", tag = "links",
    params(("code" = String, Path), VisitQuery), security((), ("key" = [])),
    responses((status = 200, description = "Where the visitors go whom no rule takes", body = Destinations)))]
pub(crate) async fn list(
    State(api): Shared,
    CodeInPath(code): CodeInPath,
    Caller(cx, _): Caller,
    Query(VisitQuery { domain, path, query }): Query<VisitQuery>,
) -> Result<Json<Destinations>> {
    let code = api.on_domain(code, domain).await?;
    let view = api.app.links.look_up_even_if_deleted(&cx, &code).await?;
    let route = view.link().route();
    let visit = Visit {
        path: path.as_deref().unwrap_or_default(),
        query: query.as_deref(),
        ..Visit::default()
    };
    if !visit.path.is_empty() && !route.forwards_paths() {
        return Err(Failure::NoSuchLink.into());
    }
    let mut all = destinations(&route, &visit).map_err(|unfit| match unfit {
        Unfit::Climbs => Failure::NoSuchLink,
        Unfit::TooLong => Failure::invalid("path", "would make the address too long"),
    })?;
    if let View::Public(_) = view {
        let domains = api.app.domains.current().await?;
        all.retain(|(url, _)| domains.blocking(url).is_none());
        if all.is_empty() {
            return Err(Failure::Gone.into());
        }
    }
    let items =
        all.into_iter().map(|(url, weight)| Destination { long_url: url.to_string(), weight });
    Ok(Json(Destinations { items: items.collect(), has_rules: !route.policy().rules.is_empty() }))
}
