//! `linklet doctor`: checks an installation, and changes nothing in its store.

use std::{
    io::{Write, stdout},
    time::Duration,
};

use anyhow::{Result, ensure};
use linklet_core::{
    Time,
    links::Position,
    store::{
        Finding::{self, Problem, Warning},
        Store, StoreError,
    },
};
use linklet_setup::{Backends, Settings};
use reqwest::Method;
use serde_json::Value;

use crate::client::api::Api;

/// Versions and expiry times come from each machine's own clock.
const MAX_SKEW: Duration = Duration::from_secs(1);
const WEB_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) async fn run(settings: &Settings) -> Result<()> {
    let (store, redis, web, sign_in) =
        tokio::join!(store(settings), redis(settings), public_url(settings), sign_in(settings));
    let mut problems = 0;
    for (subject, findings) in
        [("Store", store), ("Redis", redis), ("Public URL", web), ("Sign-in", sign_in)]
    {
        for finding in findings {
            problems += usize::from(matches!(finding, Problem(_)));
            let (verdict, text) = match finding {
                Finding::Ok(text) => ("ok", text),
                Warning(text) => ("warning", text),
                Problem(text) => ("problem", text),
            };
            writeln!(stdout(), "{verdict:<8} {subject}: {text}")?;
        }
    }
    ensure!(problems == 0, "{problems} of these need attention");
    Ok(())
}

async fn sign_in(settings: &Settings) -> Vec<Finding> {
    match linklet_shortener::check_provider(settings).await {
        Ok(()) if settings.sign_in.is_none() => Vec::new(),
        Ok(()) => {
            vec![Finding::Ok(format!("It is {}", linklet_shortener::sign_in_summary(settings)))]
        }
        Err(why) => {
            vec![Problem(format!("{why:#}. Check LINKLET_OIDC_ISSUER, to the last slash."))]
        }
    }
}

async fn store(settings: &Settings) -> Vec<Finding> {
    let store = match Backends::existing_store(settings).await {
        Ok(store) => store,
        Err(why) => {
            return vec![Problem(format!("{why:#}. Check the address, and that the store runs."))];
        }
    };
    let failed =
        |why: StoreError| Problem(format!("A check failed: {why}. Mend that, and run this again."));
    let (migrations, shards, clock, particulars) =
        tokio::join!(migrations(&*store), shards(&*store), clock(&*store), store.examine());
    let mut findings = vec![Finding::Ok(format!(
        "{} answers, in a format that this release reads.",
        settings.store_url
    ))];
    findings.extend([migrations, shards, clock].map(|finding| finding.unwrap_or_else(failed)));
    findings.extend(particulars.unwrap_or_else(|why| vec![failed(why)]));
    store.close().await;
    findings
}

async fn migrations(store: &dyn Store) -> Result<Finding, StoreError> {
    Ok(match store.pending_migrations().await?.len() {
        0 => Finding::Ok("No migration is pending.".into()),
        count => Warning(format!("Migrations pending: {count}. Run `linklet migrate`.")),
    })
}

async fn shards(store: &dyn Store) -> Result<Finding, StoreError> {
    // The read also tells `mongos` how far each shard has written.
    store.changes(&Position::start_of(Time::now()), Time::MAX, 1).await?;
    match store.committed_until().await {
        Ok(_) => Ok(Finding::Ok("All of it answers, and its writes commit.".into())),
        Err(StoreError::Unavailable(_)) => Ok(Problem(
            "A shard has no primary, or its writes reach no majority. Run rs.status() on each, and \
             bring back the members that are down or behind."
                .into(),
        )),
        Err(error) => Err(error),
    }
}

async fn clock(store: &dyn Store) -> Result<Finding, StoreError> {
    let (before, theirs, after) = (Time::now(), store.clock().await?, Time::now());
    Ok(judge_clock(theirs.since(after).max(before.since(theirs))))
}

fn judge_clock(skew: Duration) -> Finding {
    if skew <= MAX_SKEW {
        return Finding::Ok("Its clock agrees with this machine's.".into());
    }
    Problem(format!("Its clock differs from this machine's by {skew:.1?}. Run NTP on both."))
}

async fn redis(settings: &Settings) -> Vec<Finding> {
    match Backends::redis(settings).await {
        Ok(Some(redis)) => redis.examine().await,
        Ok(None) => vec![Finding::Ok("None is set, and none is needed.".into())],
        Err(why) => vec![Problem(format!("{why:#}. Mend it, and percent-encode the password."))],
    }
}

async fn public_url(settings: &Settings) -> Vec<Finding> {
    let url = &settings.public_url;
    let get = async |path| -> Result<(u16, Value)> {
        let api = Api::new(url.clone(), None)?;
        let answer = api.request(Method::GET, path).timeout(WEB_TIMEOUT).send().await?;
        Ok((answer.status().as_u16(), answer.json().await.unwrap_or_default()))
    };
    let mut findings =
        Vec::from_iter(settings.refuse_loops().err().map(|why| Problem(format!("{why}."))));
    findings.push(match get("/robots.txt").await {
        Ok((200, _)) => Finding::Ok(format!("{url} leads to a redirector.")),
        Ok((status, _)) => Problem(format!("{url}/robots.txt answers {status}. Send short URLs to the redirectors.")),
        Err(why) => {
            let cause = why.root_cause();
            return [findings, vec![Problem(format!("{url} cannot be reached ({cause}). Start Linklet, and check DNS, the gateway and LINKLET_PUBLIC_URL."))]].concat();
        }
    });
    let me = get("/v1/me").await.map(|(_, me)| me).unwrap_or_default();
    findings.push(match me["publicUrl"].as_str() {
        Some(theirs) if theirs == url.to_string() => {
            Finding::Ok("The API there hands out this URL.".into())
        }
        Some(theirs) => Problem(format!(
            "The API there hands out {theirs}. Give every process the same LINKLET_PUBLIC_URL."
        )),
        None => Warning(
            "The API is not there. Unless that is meant, send /v1/ to the shorteners.".into(),
        ),
    });
    if url.origin().starts_with("http:") && !url.is_loopback() {
        findings.push(Warning(
            "It is plain http, so keys travel in the clear. Put TLS in front of it.".into(),
        ));
    }
    findings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clock_that_is_off_by_seconds_is_a_problem() {
        assert!(matches!(judge_clock(Duration::from_millis(900)), Finding::Ok(_)));
        assert!(
            matches!(judge_clock(Duration::from_secs(3)), Problem(text) if text.contains("by 3.0s"))
        );
    }
}
