//! The API of YOURLS, as its clients use it, over the same use cases, keys and limits.

use std::collections::HashMap;

use axum::{
    Json,
    body::Bytes,
    extract::{Request, State},
    http::{StatusCode, header::CONTENT_TYPE, request::Parts},
    response::{IntoResponse, Response},
};
use futures_util::stream;
use linklet_core::{Code, Link, RedirectStatus, Title};
use linklet_serve::{Kind, Problem};
use serde_json::{Value, json};

use super::{Api, Result, Shared, body, params::optional};
use crate::{
    access::Client,
    create::{Asked, NewLink},
    failure::{Failure, InField},
    manage::Seen,
};

/// Those that are not empty.
struct Parameters(HashMap<String, String>);

/// The whole answer, and the one line that `format=simple` gives of it.
struct Answer(Value, String);

/// The release whose API this follows. Clients compare it with the oldest that they support.
const VERSION: &str = "1.9.2";

pub(super) async fn call(State(api): Shared, request: Request) -> Response {
    let (request, body) = request.into_parts();
    let mut parameters = Parameters(HashMap::new());
    parameters.add_form(request.uri.query().unwrap_or_default().as_bytes());
    let outcome = async {
        parameters.add_body(&request, body::read(body, body::MAX_BYTES).await?).await?;
        act(&api, &request, &parameters).await
    }
    .await;
    let format = parameters.get("format").unwrap_or("xml");
    let problem = match outcome {
        Ok(answer) => return answer.write(format),
        Err(problem) => problem,
    };
    let (status, code) = match problem.status() {
        // Clients look for this in the body of a 200, where those that read bare text cannot.
        StatusCode::CONFLICT if format != "simple" => (StatusCode::OK, "error:keyword"),
        StatusCode::UNAUTHORIZED => (StatusCode::FORBIDDEN, "error:auth"),
        status => (status, "error:request"),
    };
    let (number, message) = (status.as_u16(), &problem.detail);
    let fields = json!({ "status": "fail", "code": code, "message": message, "statusCode": number, "errorCode": number });
    (status, problem.dress(Answer(fields, message.clone()).write(format))).into_response()
}

async fn act(api: &Api, request: &Parts, parameters: &Parameters) -> Result<Answer> {
    // Always with a key: this API writes on GET, which any page can make a browser send.
    let key = parameters.get("signature").or(parameters.get("password"));
    let no_key =
        || Problem::new(Kind::Forbidden, "Send a Linklet key as signature or as password.");
    let client = api.client(request, Some(key.ok_or_else(no_key)?.into())).await?;
    client.key("use this API")?;
    let success = |mut fields: Value, line: String| {
        fields["message"] = "success".into();
        fields["statusCode"] = 200.into();
        Answer(fields, line)
    };
    match parameters.get("action") {
        Some("shorturl") => {
            let link = api.shortener.create(&client, new_link(api, parameters)?, None).await?.link;
            let (short_url, title) = (api.public_url.short_url(&link.code), title(&link));
            let url = json!({ "keyword": link.code.as_str(), "url": link.target.as_str(), "title": title, "date": date(&link), "ip": "" });
            Ok(success(
                json!({ "status": "success", "title": title, "shorturl": short_url, "url": url }),
                short_url,
            ))
        }
        Some("expand") => {
            let seen = find(api, &client, parameters).await?;
            let (Seen::Whole(link) | Seen::Public(link)) = &seen;
            let title =
                if matches!(seen, Seen::Whole(_)) { title(link) } else { link.target.as_str() };
            let (keyword, short_url) = (link.code.as_str(), api.public_url.short_url(&link.code));
            let fields = json!({ "keyword": keyword, "shorturl": short_url, "longurl": link.target.as_str(), "title": title });
            Ok(success(fields, link.target.to_string()))
        }
        Some("url-stats") => {
            let (Seen::Whole(link) | Seen::Public(link)) = find(api, &client, parameters).await?;
            let clicks = api.shortener.tally(&client, &link.code).await?.clicks;
            let link = json!({
                "shorturl": api.public_url.short_url(&link.code), "url": link.target.as_str(), "title": title(&link),
                "timestamp": date(&link), "ip": "", "clicks": clicks,
            });
            Ok(success(json!({ "link": link }), clicks.to_string()))
        }
        Some("version") => Ok(Answer(json!({ "version": VERSION }), VERSION.into())),
        _ => {
            Err(Failure::invalid("action", "must be shorturl, expand, url-stats or version").into())
        }
    }
}

fn new_link(api: &Api, parameters: &Parameters) -> Result<NewLink, Failure> {
    Ok(NewLink {
        target: api
            .shortener
            .targets
            .check(parameters.get("url").unwrap_or_default())
            .in_field("url")?,
        alias: optional(parameters.get("keyword"), "keyword")?,
        title: Title::optional(parameters.get("title").unwrap_or_default()).in_field("title")?,
        expiry: Asked::Default(None),
        status: RedirectStatus::default(),
        forward_query: false,
        tags: Vec::new(),
        reuse: false,
    })
}

/// Clients ask for a keyword as they typed it, so this finds a link as a visit would.
async fn find(api: &Api, client: &Client, parameters: &Parameters) -> Result<Seen, Failure> {
    let given =
        parameters.get("shorturl").ok_or_else(|| Failure::invalid("shorturl", "is missing"))?;
    let below = |url: &str| url.split_once("://").map_or(url, |(_, rest)| rest).to_owned();
    let path = below(given)
        .strip_prefix(&format!("{}/", below(&api.public_url.to_string())))
        .map(str::to_owned);
    let code = Code::from_visit(path.as_deref().unwrap_or(given)).ok_or(Failure::NoSuchLink)?;
    let found = match (api.shortener.look_up(client, &code).await, code.lower_case()) {
        (Err(Failure::NoSuchLink), Some(lower)) => {
            match api.shortener.look_up(client, &lower).await? {
                Seen::Whole(link) | Seen::Public(link) if !link.is_alias => {
                    Err(Failure::NoSuchLink)
                }
                alias => Ok(alias),
            }
        }
        (found, _) => found,
    };
    found.map_err(
        |failure| if matches!(failure, Failure::Gone) { Failure::NoSuchLink } else { failure },
    )
}

/// YOURLS gives the URL where it has no title.
fn title(link: &Link) -> &str {
    link.title.as_ref().map_or(link.target.as_str(), Title::as_str)
}

fn date(link: &Link) -> String {
    link.created_at.timestamp().strftime("%F %T").to_string()
}

impl Parameters {
    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    fn add_form(&mut self, form: &[u8]) {
        self.0.extend(form_urlencoded::parse(form).into_owned());
    }

    async fn add_body(&mut self, request: &Parts, body: Bytes) -> Result<()> {
        let content_type = request.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let Some(boundary) = content_type.and_then(|value| multer::parse_boundary(value).ok())
        else {
            self.add_form(&body);
            return Ok(());
        };
        let broken = |error: multer::Error| {
            Problem::new(Kind::InvalidInput, format!("The form is malformed: {error}."))
        };
        let mut form =
            multer::Multipart::new(stream::iter([Ok::<_, std::io::Error>(body)]), boundary);
        while let Some(field) = form.next_field().await.map_err(broken)? {
            self.0.insert(
                field.name().unwrap_or_default().to_owned(),
                field.text().await.map_err(broken)?,
            );
        }
        Ok(())
    }
}

impl Answer {
    fn write(self, format: &str) -> Response {
        match format {
            "json" => Json(self.0).into_response(),
            "simple" => self.1.into_response(),
            _ => {
                let document = format!(
                    r#"<?xml version="1.0" encoding="UTF-8"?><root>{}</root>"#,
                    xml(&self.0)
                );
                ([(CONTENT_TYPE, "application/xml; charset=utf-8")], document).into_response()
            }
        }
    }
}

fn xml(value: &Value) -> String {
    match value {
        Value::Object(fields) => {
            fields.iter().map(|(name, value)| format!("<{name}>{}</{name}>", xml(value))).collect()
        }
        Value::String(text) => text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
        other => other.to_string(),
    }
}
