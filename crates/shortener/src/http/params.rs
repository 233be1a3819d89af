//! What a request says in its path and its query.

use std::{fmt::Display, str::FromStr};

use axum::{
    extract::{FromRequestParts, Path},
    http::request::Parts,
};
use linklet_app::{Failure, InField};
use linklet_core::{Host, Invalid, Owner, access::KeyId, links::Code};
use linklet_serve::{Kind, Problem};
use serde::de::DeserializeOwned;

use super::{
    problem::{Refusal, Result},
    trace::Trace,
};

pub(crate) struct Query<T>(pub(crate) T);

/// Refuses every query parameter, since one that is ignored would mislead its sender.
pub(crate) struct NoQuery;

pub(crate) struct CodeInPath(pub(crate) Code);

pub(crate) struct KeyInPath(pub(crate) KeyId);

pub(crate) struct HostInPath(pub(crate) Host);

pub(crate) struct OwnerInPath(pub(crate) Owner);

/// The last part of the path that varies. Empty if there is none, or it is not text.
pub(crate) struct TextInPath(pub(crate) String);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self> {
        let query = serde_urlencoded::Deserializer::new(pairs(request));
        serde_path_to_error::deserialize(query).map(Self).map_err(|error| misread(&error))
    }
}

impl<S: Sync> FromRequestParts<S> for NoQuery {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self> {
        let Some((name, _)) = pairs(request).next() else { return Ok(Self) };
        let detail =
            format!("{name:.64} is not a query parameter of this route, which takes none.");
        Err(Problem::new(Kind::InvalidInput, detail).at(name).into())
    }
}

impl<S: Send + Sync> FromRequestParts<S> for CodeInPath {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self> {
        let code = in_path(request).await.and_then(|code| code.parse().ok());
        let code = code.ok_or(Failure::NoSuchLink)?;
        Trace::of(&request.extensions).concerns(&code);
        Ok(Self(code))
    }
}

impl<S: Send + Sync> FromRequestParts<S> for KeyInPath {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self> {
        Ok(Self(KeyId::from_stored(&in_path(request).await.ok_or(Failure::NoSuchKey)?)))
    }
}

impl<S: Send + Sync> FromRequestParts<S> for HostInPath {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self> {
        Ok(Self(Host::of_reference(&in_path(request).await.unwrap_or_default()).in_field("host")?))
    }
}

impl<S: Send + Sync> FromRequestParts<S> for TextInPath {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self> {
        Ok(Self(in_path(request).await.unwrap_or_default()))
    }
}

impl<S: Send + Sync> FromRequestParts<S> for OwnerInPath {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self> {
        Ok(Self(
            all_in_path(request)
                .await
                .first()
                .map_or("", String::as_str)
                .parse()
                .in_field("owner")?,
        ))
    }
}

async fn in_path(request: &mut Parts) -> Option<String> {
    all_in_path(request).await.pop()
}

async fn all_in_path(request: &mut Parts) -> Vec<String> {
    Path::from_request_parts(request, &()).await.map_or(Vec::new(), |Path(parts)| parts)
}

fn pairs(request: &Parts) -> form_urlencoded::Parse<'_> {
    form_urlencoded::parse(request.uri.query().unwrap_or_default().as_bytes())
}

/// Checks a field that may be absent.
pub(crate) fn optional<T: FromStr<Err = Invalid>>(
    text: Option<impl AsRef<str>>,
    field: &'static str,
) -> Result<Option<T>, Failure> {
    text.map(|text| text.as_ref().parse()).transpose().in_field(field)
}

/// Serde's own words, which name a missing or unknown field, with the path to a mistyped one.
pub(crate) fn misread<E: Display>(error: &serde_path_to_error::Error<E>) -> Refusal {
    let cause = error.inner().to_string();
    let cause = cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause);
    let field = match error.path().iter().next() {
        Some(field) => field.to_string(),
        None => cause.split('`').nth(1).unwrap_or("body").to_owned(),
    };
    Problem::new(Kind::InvalidInput, format!("{field:.64}: {cause:.400}.")).at(field).into()
}
