//! `POST /v1/urls/{code}/test`.

use std::collections::BTreeMap;

use axum::{Json, extract::State};
use linklet_app::InField;
use linklet_core::links::{Choice, Decision, Intent, Language, Visit, Visitor, decide};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::options::OptionFields;
use crate::http::{
    api::Shared,
    body::JsonBody,
    caller::Caller,
    domains::manage::DomainQuery,
    params::{CodeInPath, Query, optional},
    problem::Result,
};

/// What is left out is not known of the visitor, and meets no condition.
#[derive(Deserialize, ToSchema)]
#[schema(example = json!({"device": "mobile", "os": "ios", "language": "de-DE"}))]
#[serde(deny_unknown_fields)]
pub(crate) struct TestVisit {
    /// `desktop`, `mobile` or `tablet`.
    device: Option<String>,
    /// `android`, `ios`, `windows`, `macos`, `linux` or `chromeos`.
    os: Option<String>,
    country: Option<String>,
    /// A tag, or a whole `Accept-Language` header.
    language: Option<String>,
    query: Option<BTreeMap<String, String>>,
    /// What follows the code and a slash.
    path: Option<String>,
    /// The time of the visit. Without it, now.
    #[schema(format = DateTime)]
    at: Option<String>,
    /// Any text. Each stands for another person in a split.
    visitor: Option<String>,
    /// Changes to try out, which are not saved.
    draft: Option<Draft>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Draft {
    long_url: Option<String>,
    #[serde(flatten)]
    #[schema(ignore)]
    options: OptionFields,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TestResult {
    outcome: Outcome,
    /// Null if the visitor is sent nowhere.
    #[schema(required)]
    long_url: Option<String>,
    /// The place of the rule that matched, counted from 0.
    #[schema(required)]
    rule: Option<u8>,
    /// The place of the visitor's share of the split, counted from 0.
    #[schema(required)]
    split: Option<u8>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
enum Outcome {
    Redirect,
    Fallback,
    NotFound,
    Gone,
    TooLong,
    Unavailable,
}

/// See where a made-up visitor would go
///
/// The visitor is taken to be signed in, to know the password and to press the button. Nothing is counted or spent.
#[utoipa::path(post, path = "/v1/urls/{code}/test", operation_id = "testLink", tag = "links",
    params(("code" = String, Path), DomainQuery), request_body = TestVisit,
    responses((status = 200, description = "Where, and by which rule", body = TestResult)))]
pub(crate) async fn test(
    State(api): Shared,
    CodeInPath(code): CodeInPath,
    Caller(cx, _): Caller,
    Query(query): Query<DomainQuery>,
    JsonBody(body): JsonBody<TestVisit>,
) -> Result<Json<TestResult>> {
    let mut link = api.app.links.readable(&cx, &api.on_domain(code, query.domain).await?).await?;
    if let Some(Draft { long_url, options }) = body.draft {
        options.refuse_unknown(&["longUrl"])?;
        options.check(&api.targets(), &[])?.apply(&mut link);
        let target =
            long_url.map(|url| api.targets().check(&url)).transpose().in_field("longUrl")?;
        link.target = target.unwrap_or(link.target);
    }
    let query = serde_urlencoded::to_string(body.query.unwrap_or_default()).unwrap_or_default();
    let visit = Visit {
        visitor: Visitor {
            device: optional(body.device, "device")?,
            os: optional(body.os, "os")?,
            country: optional(body.country, "country")?,
            language: body.language.as_deref().and_then(Language::preferred_in),
            address: None,
            agent: body.visitor.as_deref().unwrap_or_default().as_bytes(),
        },
        intent: Intent::Submit,
        path: body.path.as_deref().map_or("", |path| path.strip_prefix('/').unwrap_or(path)),
        query: Some(&query),
        click_id: None,
        wants_card: false,
        is_admitted: true,
        gave_the_password: true,
        is_spent: api.app.links.visits_left([&link]).await?.get(&link.id) == Some(&0),
    };
    let (route, now) = (link.route(), optional(body.at, "at")?.unwrap_or_else(|| api.app.now()));
    let (outcome, long_url, choice) = match decide(&route, &visit, now) {
        _ if !visit.path.is_empty() && !route.forwards_paths() => {
            (Outcome::NotFound, None, Choice::Main)
        }
        Decision::Redirect(to, _) | Decision::Fallback(to)
            if api.app.domains.known.block(&to)
                || api.targets().blocklist.covering(&to).is_some() =>
        {
            (Outcome::Gone, None, Choice::Main)
        }
        Decision::Redirect(to, choice) => (Outcome::Redirect, Some(to.to_string()), choice),
        Decision::Fallback(to) => (Outcome::Fallback, Some(to.to_string()), Choice::Main),
        Decision::NotFound => (Outcome::NotFound, None, Choice::Main),
        Decision::Gone => (Outcome::Gone, None, Choice::Main),
        Decision::TooLong => (Outcome::TooLong, None, Choice::Main),
        _ => (Outcome::Unavailable, None, Choice::Main),
    };
    let (rule, split) = match choice {
        Choice::Main => (None, None),
        Choice::Rule(place) => (Some(place), None),
        Choice::Share(place) => (None, Some(place)),
    };
    Ok(Json(TestResult { outcome, long_url, rule, split }))
}
