//! The description of the API, and the reference page that shows it.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::State,
    http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE},
    response::{IntoResponse, Redirect},
    routing::get,
};
use linklet_core::domains::PublicUrl;
use linklet_serve::{Kind, Problem};
use utoipa::{
    OpenApi as _,
    openapi::{
        Content, OpenApi, Ref, ResponseBuilder, Server,
        security::{Http, HttpAuthScheme, SecurityScheme},
    },
};
use utoipa_swagger_ui::Config;

use super::{
    api::{Api, Shared},
    links::options,
    page,
    params::{NoQuery, TextInPath},
    problem::Result,
};

#[derive(utoipa::OpenApi)]
#[openapi(
    info(title = "Linklet", version = "1", description = "Makes and manages short links. \
        Bodies are JSON, times are RFC 3339, and an unknown field or parameter is an error."),
    security(("key" = [])),
    components(schemas(Problem))
)]
struct Outline;

const POLICY: &str = "default-src 'self'; img-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'";

/// What the handlers' own descriptions are added to.
pub(crate) fn outline() -> OpenApi {
    let mut outline = Outline::openapi();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    outline.components.get_or_insert_default().add_security_scheme("key", bearer);
    outline
}

pub(crate) fn routes(mut description: OpenApi, public_url: &PublicUrl) -> Router<Arc<Api>> {
    description.servers = Some(vec![Server::new(match public_url.prefix() {
        "" => "/",
        prefix => prefix,
    })]);
    add_problems(&mut description);
    let mut description = serde_json::json!(description);
    let schemas = &mut description["components"]["schemas"];
    options::describe(schemas);
    // A whole link is a public one too, which `oneOf` would forbid.
    if let Some(view) = schemas["LinkView"].as_object_mut() {
        view.remove("oneOf").map(|views| view.insert("anyOf".into(), views));
    }
    Router::new()
        .route("/v1/openapi.json", get(async move |_: NoQuery| Json(description)))
        .route("/-/docs", get(async || Redirect::to("docs/")))
        .route("/-/docs/", get(reference))
        .route("/-/docs/{file}", get(swagger_file))
}

/// Every operation fails in the same way.
fn add_problems(description: &mut OpenApi) {
    let failures = [("4XX", "The request was refused"), ("5XX", "The store cannot serve it now")];
    for path in description.paths.paths.values_mut() {
        for operation in
            [&mut path.get, &mut path.post, &mut path.put, &mut path.patch, &mut path.delete]
                .into_iter()
                .flatten()
        {
            for (statuses, meaning) in failures {
                let problem = Content::new(Some(Ref::from_schema_name("Problem")));
                let response = ResponseBuilder::new()
                    .description(meaning)
                    .content("application/problem+json", problem);
                operation.responses.responses.insert(statuses.into(), response.into());
            }
        }
    }
}

async fn reference(State(api): Shared) -> impl IntoResponse {
    ([(CONTENT_SECURITY_POLICY, POLICY)], page::html("reference/index.html", &api.public_url))
}

async fn swagger_file(TextInPath(file): TextInPath) -> Result<impl IntoResponse> {
    // Without this, its own `index.html` would ask a site on the internet for a badge.
    let config = Config::from("../../v1/openapi.json").validator_url("none").use_base_layout();
    let file = utoipa_swagger_ui::serve(&file, config.into()).ok().flatten();
    let file =
        file.ok_or_else(|| Problem::new(Kind::NotFound, "The reference has no such file."))?;
    Ok(([(CONTENT_TYPE, file.content_type), (CONTENT_SECURITY_POLICY, POLICY.into())], file.bytes))
}
