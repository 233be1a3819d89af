//! `linklet import --verify`: asks a running instance for each code, with `HEAD`, which is no click.

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use linklet_core::{Link, State, Time};
use reqwest::{Method, StatusCode, header::LOCATION};

use super::{import::Batch, outcome::Outcome, read::Place, row::Item};
use crate::client::api::Api;

pub(super) async fn verify(instance: &Api, batch: Batch) -> Result<Vec<(Place, Outcome)>> {
    let links = batch.into_iter().filter_map(|(place, item)| match item {
        Ok(Item::Link(incoming)) => Some((place, Ok(incoming.link))),
        Ok(Item::Key(_)) => None,
        Err(why) => Some((place, Err(why))),
    });
    let checks = links.map(async |(place, link)| {
        let difference = match link {
            Ok(link) => difference(instance, &link).await?,
            Err(why) => Some(format!("{why:#}")),
        };
        Ok((place, difference.map_or(Outcome::Same, Outcome::Refused)))
    });
    stream::iter(checks).buffered(16).try_collect().await
}

async fn difference(instance: &Api, link: &Link) -> Result<Option<String>> {
    let url = instance.server().short_url(&link.code);
    let answer = instance.exchange(instance.to(Method::HEAD, &url)).await?;
    let (status, location) =
        (answer.status(), answer.headers().get(LOCATION).and_then(|to| to.to_str().ok()));
    let leads_there = status.is_redirection() && location == Some(link.target.as_str());
    let got = location.map_or_else(|| status.to_string(), |to| format!("{} {to}", status.as_u16()));
    Ok(match link.state(Time::now()) {
        State::Active if !leads_there => {
            Some(format!("{url} answers {got}, not a redirect to {}", link.target))
        }
        State::Active => None,
        State::Disabled if status == StatusCode::NOT_FOUND => {
            Some(format!("{url} answers {got}; it was not imported"))
        }
        _ => (leads_there || status.is_server_error())
            .then(|| format!("{url} answers {got}, but should have ended")),
    })
}
