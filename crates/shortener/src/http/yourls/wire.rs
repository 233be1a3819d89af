//! How YOURLS clients send their parameters, and the formats in which they read an answer.

use std::collections::HashMap;

use axum::{
    Json,
    body::Bytes,
    http::{header::CONTENT_TYPE, request::Parts},
    response::{IntoResponse, Response},
};
use futures_util::stream;
use linklet_serve::{Kind, Problem};
use serde_json::Value;

use crate::http::problem::Result;

/// Those that are not empty.
#[derive(Default)]
pub(super) struct Parameters(HashMap<String, String>);

/// The whole answer, and the one line that `format=simple` gives of it.
pub(super) struct Answer(pub(super) Value, pub(super) String);

pub(super) const FORMATS: [&str; 3] = ["xml", "json", "simple"];

impl Parameters {
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub(super) fn add_form(&mut self, form: &[u8]) {
        self.0.extend(form_urlencoded::parse(form).into_owned());
    }

    pub(super) async fn add_body(&mut self, request: &Parts, body: Bytes) -> Result<()> {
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
    pub(super) fn write(self, format: &str) -> Response {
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
